//! Finds the ids that may mean one entity on our side and another on theirs.
//!
//! A counted id without a GUID is *unproven*. That does no harm while at most one side has to do
//! with the entity. It becomes a *doubt* if both sides have changed the entity, or if one has
//! changed it and the other has made a *link* to it: a reference, or a child. Arrays of two are
//! ordered ours, theirs.

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};

use crate::change::{Diff, Difference};
use crate::id::{EntityId, Origin};
use crate::merge::changed::changed_values;
use crate::merge::conflict::FieldReference;
use crate::merge::dangling::references;
use crate::reflect::{Registry, Result, ids_in, inspect_components};
use crate::scene::Part;
use crate::world::World;

/// Ends the description of each conflict over an unproven entity.
pub const UNPROVEN: &str = ". It has no GUID, so the sides may mean different entities: \
    run `stillframe guids FILE` on each branch, for the commits that are yet to come";

/// What the two sides have to do with one unproven entity.
#[derive(Default)]
pub struct Doubt {
    pub is_changed: [bool; 2],
    /// The fields in which each side has made a reference to the entity.
    pub references: [BTreeSet<FieldReference>; 2],
    /// The entities that each side has made its children.
    pub children: [Vec<EntityId>; 2],
}

/// The remark for a conflict over the entity `id`.
pub fn remark_if_unproven(worlds: &[World; 3], id: EntityId) -> &'static str {
    let lacks_guid = |world: &World| world.contains(id) && world.identifying_guid(id).is_none();
    if is_counted(id) && worlds[1..].iter().any(lacks_guid) { UNPROVEN } else { "" }
}

/// Prepares the base in `worlds` for the GUIDs that a side has added or replaced, so that an added
/// one causes no conflict, and a replaced one shows a second entity.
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
    // If each side has given an entity a GUID of its own, that of the side which has changed the
    // entity wins, or else ours. Where both sides have to do with the entity, that is a doubt,
    // which decides.
    for id in base.diff(ours).guid_changes().map(|change| change.id).filter(|&id| is_counted(id)) {
        if base.contains(id)
            && base.identifying_guid(id).is_none()
            && has_other_guid([ours, theirs], id)
        {
            let is_ours_unchanged = agree(registry, [base, ours], id)?;
            let theirs_wins = is_ours_unchanged && !agree(registry, [base, theirs], id)?;
            let loser = if theirs_wins { ours } else { theirs };
            _ = worlds[0].state_mut().set_guid(id, loser.guid(id).expect("it has one"));
        }
    }
    Ok(())
}

/// The doubts of a merge, by the id that they are about.
pub fn find_doubts(registry: &Registry, worlds: &[World; 3]) -> Result<BTreeMap<EntityId, Doubt>> {
    let [base, ours, theirs] = worlds;
    let diffs = [base.diff(ours), base.diff(theirs)];
    // Each unproven entity that a side has changed is a doubt at first.
    let mut doubts = BTreeMap::<_, Doubt>::new();
    for (side, diff) in diffs.iter().enumerate() {
        for id in changed_entities(diff) {
            // An entity that one side lacks is a conflict already, if the other side needs it.
            let is_on_both = ours.contains(id) && theirs.contains(id);
            if is_on_both && !is_proven(worlds, id) && !agree(registry, [ours, theirs], id)? {
                doubts.entry(id).or_default().is_changed[side] = true;
            }
        }
    }
    if !doubts.is_empty() {
        add_links(registry, &mut doubts, 0, &diffs)?;
        add_links(registry, &mut doubts, 1, &diffs)?;
    }
    doubts.retain(|_, doubt| {
        let is_linked =
            |side: usize| !doubt.references[side].is_empty() || !doubt.children[side].is_empty();
        [0, 1].into_iter().all(|side| doubt.is_changed[side] || is_linked(side))
    });
    Ok(doubts)
}

/// Adds the links that `side` has made to the entities in `doubts`. A link that the base or the
/// other side has too does not count.
fn add_links(
    registry: &Registry,
    doubts: &mut BTreeMap<EntityId, Doubt>,
    side: usize,
    diffs: &[Diff; 2],
) -> Result<()> {
    let base = diffs[side].older();
    let other = diffs[1 - side].newer();
    for (owner, value) in changed_values(registry, &diffs[side])? {
        // The mark of a prefab's part refers to its root, but that link is also one of a child.
        let entry = registry.entry(value.name());
        let is_mark = entry.is_some_and(|entry| entry.component == TypeId::of::<Part>());
        let is_doubted = |id| doubts.contains_key(&id);
        if is_mark || !ids_in(&value.bytes).any(is_doubted) {
            continue;
        }
        let mut made = references(owner, &value, is_doubted);
        for world in [base, other] {
            if let Some(known) = registry.value(world, owner, value.name())? {
                made = &made - &references(owner, &known, is_doubted);
            }
        }
        for (id, field) in made {
            doubts.entry(id).or_default().references[side].insert(field);
        }
    }
    for (child, _, parent) in diffs[side].parent_changes() {
        let new_parent = parent.filter(|_| other.parent(child) != parent);
        if let Some(doubt) = new_parent.and_then(|id| doubts.get_mut(&id)) {
            doubt.children[side].push(child);
        }
    }
    Ok(())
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

/// Whether both sides have one GUID for `id`, and the base has no other.
fn is_proven(worlds: &[World; 3], id: EntityId) -> bool {
    let [base, ours, theirs] = worlds.each_ref().map(|world| world.identifying_guid(id));
    ours.is_some() && ours == theirs && base.or(ours) == ours
}

/// Whether nothing tells the entities `id` of two worlds apart.
pub fn agree(registry: &Registry, [first, second]: [&World; 2], id: EntityId) -> Result<bool> {
    Ok(first.parent(id) == second.parent(id)
        && !has_other_guid([first, second], id)
        && inspect_components(registry, first, id)? == inspect_components(registry, second, id)?)
}

/// Whether GUIDs show that `id` means a different entity in each of two worlds.
pub fn has_other_guid(worlds: [&World; 2], id: EntityId) -> bool {
    matches!(worlds.map(|world| world.identifying_guid(id)), [Some(a), Some(b)] if a != b)
}

fn is_counted(id: EntityId) -> bool {
    id.origin() == Origin::Spawned
}
