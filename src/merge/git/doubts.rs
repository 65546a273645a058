//! Finds the ids that may mean one entity on our side and another on theirs.
//!
//! A counted id without a GUID is *unproven*. That does no harm while at most one side has to do with
//! the entity. It becomes a *doubt* if both sides have changed the entity, or if one has changed it
//! and the other has made a *link* to it: a reference, or a child. A doubt is a conflict with three
//! answers. The entity is as our side has it, without their links; or the reverse; or it is one
//! entity after all, and everything is merged.
//!
//! Until then the file has our entity, and their references lead to a *placeholder* id that is not
//! alive. Arrays of two are ordered ours, theirs.

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};

use crate::change::{Diff, Difference, Side};
use crate::id::{EntityId, Group, Origin, WORLD};
use crate::merge::changed::changed_values;
use crate::merge::conflict::FieldReference;
use crate::merge::dangling::references;
use crate::merge::open::{OpenMerge, apply, change};
use crate::reflect::reserved::{Settlement, StoredConflict};
use crate::reflect::{
    Ancestor, EncodedSides, Registry, Result, Subject, ValueMerge, ids_in, inspect_components,
};
use crate::scene::Part;
use crate::state::EncodedValue;
use crate::world::{Draft, World};

/// The end of the description of each conflict that a GUID would have made plain.
const UNPROVEN: &str = ". It has no GUID, so the sides may mean different entities: \
    run `stillframe guids FILE` on each branch";

/// The remark for a conflict over the entity `id`.
pub fn remark_if_unproven(worlds: &[World; 3], id: EntityId) -> &'static str {
    let lacks_guid = |world: &World| world.contains(id) && world.identifying_guid(id).is_none();
    if is_counted(id) && worlds[1..].iter().any(lacks_guid) { UNPROVEN } else { "" }
}

/// Draws the conclusions that GUIDs allow, by changing the base in `worlds`.
pub fn use_guids(registry: &Registry, worlds: &mut [World; 3]) -> Result<()> {
    let [base, ours, theirs] = &worlds.clone();
    for (side, other) in [(ours, theirs), (theirs, ours)] {
        for id in
            base.diff(side).guid_changes().map(|change| change.id).filter(|&id| is_counted(id))
        {
            let Some(guid) = side.identifying_guid(id).filter(|_| worlds[0].contains(id)) else {
                continue;
            };
            match base.identifying_guid(id) {
                // To be given a GUID is no edit, so it does not stand in the way of a despawn.
                None if !other.contains(id) => _ = worlds[0].state_mut().set_guid(id, guid),
                // The side has another entity under this id. If the base's entity is to stay too,
                // because the other side has changed it, the two clash like two spawns.
                Some(old)
                    if other.guid(id) == Some(old) && !agree(registry, [base, other], id)? =>
                {
                    worlds[0].state_mut().despawn_alone(id);
                }
                _ => {}
            }
        }
    }
    Ok(())
}

/// Adds a conflict for each doubt to `merge`, and gives it its provisional answer.
pub fn add_doubts(registry: &Registry, merge: &mut OpenMerge) -> Result<()> {
    let OpenMerge { draft, conflicts, outcome } = merge;
    let doubts = find_doubts(registry, &outcome.inputs)?;
    let [_, ours, theirs] = &outcome.inputs;
    let mut theirs = theirs.draft();
    for (&id, doubt) in &doubts {
        for world in [&mut *draft, &mut theirs] {
            doubt.hold_back_their_references(registry, world, id)?;
        }
    }
    let merged = draft.snapshot();
    // All moves are one edit, so that no cycle arises halfway through them.
    let mut moves = Vec::new();
    for (&id, doubt) in &doubts {
        for edit in edits_between(registry, [&merged, ours], id)? {
            match edit {
                Settlement::Parents(parents) => moves.extend(parents),
                edit => apply(registry, draft, edit)?,
            }
        }
        moves.extend(doubt.children[1].iter().map(|&child| (child, ours.parent(child))));
    }
    apply(registry, draft, Settlement::Parents(moves))?;
    for (&id, doubt) in &doubts {
        conflicts.push(doubt.conflict(registry, id, [ours, &theirs, &merged, draft])?);
    }
    Ok(())
}

/// What the two sides have to do with one unproven entity.
struct Doubt {
    is_changed: [bool; 2],
    /// The fields in which each side has made a reference to the entity.
    references: [BTreeSet<FieldReference>; 2],
    /// The entities that each side has made its children.
    children: [Vec<EntityId>; 2],
    placeholder: EntityId,
}

/// The doubts of a merge, by the id that they are about.
fn find_doubts(registry: &Registry, worlds: &[World; 3]) -> Result<BTreeMap<EntityId, Doubt>> {
    let [base, ours, theirs] = worlds;
    let diffs = [base.diff(ours), base.diff(theirs)];
    let mut changed = diffs.each_ref().map(changed_entities);
    for id in &changed[0] | &changed[1] {
        let [old, our_guid, their_guid] = worlds.each_ref().map(|world| world.identifying_guid(id));
        let is_proven =
            our_guid.is_some() && our_guid == their_guid && old.or(our_guid) == our_guid;
        // An entity that one side lacks is a conflict already, if the other side needs it.
        if is_proven
            || !ours.contains(id)
            || !theirs.contains(id)
            || agree(registry, [ours, theirs], id)?
        {
            changed[0].remove(&id);
            changed[1].remove(&id);
        }
    }

    let new_doubt = |id| Doubt {
        is_changed: changed.each_ref().map(|ids| ids.contains(&id)),
        references: Default::default(),
        children: Default::default(),
        placeholder: EntityId::unique(Group::default()),
    };
    let mut doubts =
        BTreeMap::from_iter(changed[0].intersection(&changed[1]).map(|&id| (id, new_doubt(id))));
    for (side, other) in
        [(0, 1), (1, 0)].into_iter().filter(|&(_, other)| !changed[other].is_empty())
    {
        let other_world = diffs[other].newer();
        let is_suspect = |id| changed[other].contains(&id);
        for (owner, value) in changed_values(registry, &diffs[side])? {
            // The mark of a prefab's part refers to its root, but that link is also one of a child.
            let is_mark = registry
                .entry(value.name())
                .is_some_and(|entry| entry.component == TypeId::of::<Part>());
            if is_mark || !ids_in(&value.bytes).any(is_suspect) {
                continue;
            }
            // A reference is no news if the base or the other side has it too.
            let mut made = references(owner, &value, is_suspect);
            for world in [base, other_world] {
                if let Some(known) = registry.value(world, owner, value.name())? {
                    made = &made - &references(owner, &known, is_suspect);
                }
            }
            for (id, field) in made {
                doubts.entry(id).or_insert_with(|| new_doubt(id)).references[side].insert(field);
            }
        }
        for (child, _, parent) in diffs[side].parent_changes() {
            if let Some(id) =
                parent.filter(|&id| is_suspect(id) && other_world.parent(child) != parent)
            {
                doubts.entry(id).or_insert_with(|| new_doubt(id)).children[side].push(child);
            }
        }
    }
    Ok(doubts)
}

/// The counted ids whose components or parent `diff` changes, or whose GUID it replaces.
fn changed_entities(diff: &Diff) -> BTreeSet<EntityId> {
    let changed = diff.differences().filter_map(|difference| match difference {
        Difference::Component { id, .. } | Difference::Parent { id, .. } => Some(id),
        Difference::Guid { id, .. } => {
            has_other_guid([diff.older(), diff.newer()], id).then_some(id)
        }
        _ => None,
    });
    changed.filter(|&id| is_counted(id)).collect()
}

impl Doubt {
    /// Replaces `id` by the placeholder, in the components in which their side has referred to it.
    fn hold_back_their_references(
        &self,
        registry: &Registry,
        draft: &mut Draft,
        id: EntityId,
    ) -> Result<()> {
        for (owner, name) in self.holders(1) {
            if let Some(value) = registry.value(draft, owner, name)? {
                let bytes = value.with_ids(|held| if held == id { self.placeholder } else { held });
                registry.put_value(draft, owner, name, Some((value.version, &bytes)))?;
            }
        }
        Ok(())
    }

    /// The owner and the name of each value in which a side has made a reference.
    fn holders(&self, side: usize) -> BTreeSet<(EntityId, &str)> {
        let fields = self.references[side].iter();
        fields.map(|field| (field.id.unwrap_or(WORLD), &*field.component)).collect()
    }

    /// The stored form of the doubt. `provisional` is the world that the edits will start from.
    fn conflict(
        &self,
        registry: &Registry,
        id: EntityId,
        [ours, theirs, merged, provisional]: [&World; 4],
    ) -> Result<StoredConflict> {
        let mut their_links = Vec::new();
        if !self.children[1].is_empty() {
            let children = self.children[1].iter().map(|&child| (child, Some(id)));
            their_links.push(Settlement::Parents(children.collect()));
        }
        if !self.references[1].is_empty() {
            their_links.push(Settlement::Renumber(vec![(self.placeholder, id)]));
        }
        let mut for_ours = Vec::new();
        for holder in self.holders(1) {
            for_ours.extend(unlink(registry, holder, self.placeholder, [provisional, ours])?);
        }
        let mut for_theirs = Vec::new();
        if !self.children[0].is_empty() {
            let children = self.children[0].iter().map(|&child| (child, theirs.parent(child)));
            for_theirs.push(Settlement::Parents(children.collect()));
        }
        for holder in self.holders(0) {
            for_theirs.extend(unlink(registry, holder, id, [provisional, theirs])?);
        }
        for_theirs.extend(edits_between(registry, [ours, theirs], id)?);
        for_theirs.extend(their_links.clone());
        let for_both = [edits_between(registry, [ours, merged], id)?, their_links].concat();

        let are_two = has_other_guid([ours, theirs], id);
        let remark = if are_two {
            ". Its GUIDs show that the sides mean different entities"
        } else {
            UNPROVEN
        };
        Ok(StoredConflict {
            conflict: format!("{}{remark}", self.describe(id)),
            ours: for_ours,
            theirs: for_theirs,
            both: (!are_two).then_some(for_both),
            ..StoredConflict::default()
        })
    }

    fn describe(&self, id: EntityId) -> String {
        let (linker, changer, side) = match self.is_changed {
            [true, true] => return format!("both sides changed entity {id}"),
            [true, false] => ("theirs", "our", 1),
            _ => ("ours", "their", 0),
        };
        let references =
            self.references[side].iter().map(|field| format!("refers to it in {field}"));
        let children = self.children[side].iter().map(|child| format!("gave it the child {child}"));
        let links = Vec::from_iter(references.chain(children)).join(", and ");
        format!("{changer} side changed entity {id}, and {linker} {links}")
    }
}

/// The edit that takes back the references to `target` in one value of `provisional`. Each such field
/// becomes as `winner` has it. If `winner` lacks the owner, the references become dead.
fn unlink(
    registry: &Registry,
    (owner, name): (EntityId, &str),
    target: EntityId,
    [provisional, winner]: [&World; 2],
) -> Result<Option<Settlement>> {
    let Some(linked) = registry.value(provisional, owner, name)? else { return Ok(None) };
    if !Subject::of(owner).exists(winner) {
        return Ok(Some(Settlement::Sever { owner, component: name.into(), target }));
    }
    let plain = registry.value(winner, owner, name)?;
    let sides = [None, Some(&*linked.bytes), plain.as_ref().map(|value| &*value.bytes)];
    let mut decide = |_: &str, [_, field, _]: EncodedSides| {
        let refers = field.is_some_and(|field| ids_in(field).any(|id| id == target));
        if refers { Side::Theirs } else { Side::Ours }
    };
    let bytes = ValueMerge::new(registry, name, Ancestor::Unknown).run(sides, &mut decide);
    let unlinked = bytes.map(|bytes| EncodedValue { bytes: bytes.into(), ..linked.clone() });
    Ok(change(owner, Some(&linked), unlinked.as_ref()))
}

/// The edits that give the entity `id` of one world the components, parent and GUID of another.
fn edits_between(
    registry: &Registry,
    [from, to]: [&World; 2],
    id: EntityId,
) -> Result<Vec<Settlement>> {
    let values = [inspect_components(registry, from, id)?, inspect_components(registry, to, id)?];
    let mut edits = Vec::new();
    for name in BTreeSet::from_iter(values.iter().flatten().map(EncodedValue::name)) {
        let [old, new] = values.each_ref().map(|all| all.iter().find(|value| value.name() == name));
        edits.extend(change(id, old, new));
    }
    if from.parent(id) != to.parent(id) {
        edits.push(Settlement::Parents(vec![(id, to.parent(id))]));
    }
    if from.guid(id) != to.guid(id) {
        edits.push(Settlement::Guids(vec![(id, to.guid(id))]));
    }
    Ok(edits)
}

/// Whether nothing tells the entities `id` of two worlds apart.
fn agree(registry: &Registry, [first, second]: [&World; 2], id: EntityId) -> Result<bool> {
    Ok(first.parent(id) == second.parent(id)
        && !has_other_guid([first, second], id)
        && inspect_components(registry, first, id)? == inspect_components(registry, second, id)?)
}

/// Whether GUIDs show that `id` means a different entity in each of two worlds.
fn has_other_guid(worlds: [&World; 2], id: EntityId) -> bool {
    matches!(worlds.map(|world| world.identifying_guid(id)), [Some(a), Some(b)] if a != b)
}

fn is_counted(id: EntityId) -> bool {
    id.origin() == Origin::Spawned
}
