//! Stores the open conflicts of a merge in the merged world, and settles them later.
//!
//! A file with conflicts must still load. So the merge provisionally gives each conflict to one
//! side, and stores an [`UnresolvedConflict`] in the [`Unsettled`] resource. That entry holds the
//! edits ([`Settlement`]s) that switch the world to the other side.
//!
//! The two sides are "ours" and "theirs", and the *base* is their common ancestor. The *owner* of a
//! value is its entity, or `WORLD` for a resource.

use std::collections::BTreeSet;

use crate::change::{Conflict, Plan, Side};
use crate::id::{EntityId, WORLD};
use crate::merge::FieldConflict::{self, Structure};
use crate::merge::MergeOutcome;
use crate::reflect::path::without;
use crate::reflect::reserved::{Settlement, UnresolvedConflict, Unsettled};
use crate::reflect::{Registry, Result, Subject, invalid, set_field};
use crate::scene::Keep;
use crate::world::{Draft, World};

/// The side that provisionally wins a conflict: the side that still has the value or the entity,
/// or ours if both do. Switching to the other side then takes only a small edit.
pub fn lossless_side(conflict: &FieldConflict) -> Side {
    match conflict {
        FieldConflict::Field { ours: None, .. } => Side::Theirs,
        _ => conflict.despawned().map_or(Side::Ours, |(_, by)| by.other()),
    }
}

/// Adds an [`UnresolvedConflict`] for each conflict of `outcome` to the conflicts that are already
/// open in `draft`.
///
/// The merge must have given each conflict to its [`lossless_side`].
pub fn store_conflicts(draft: &mut Draft, outcome: &MergeOutcome) {
    let despawns = outcome.conflicts.iter().filter_map(|(conflict, _)| conflict.despawned());
    let disputed = BTreeSet::from_iter(despawns.map(|(id, _)| id));
    let Unsettled(mut open) = draft.remove_resource().unwrap_or_default();
    let mut number = open.iter().map(|stored| stored.number).max().unwrap_or(0);
    for (conflict, _) in &outcome.conflicts {
        let edits = Vec::from_iter(edit_for_other_side(conflict, &outcome.inputs, &disputed));
        let (ours, theirs) = match lossless_side(conflict) {
            Side::Ours => (Vec::new(), edits),
            Side::Theirs => (edits, Vec::new()),
        };
        // The highest number so far came from a file, and may be anything.
        number = number.saturating_add(1);
        open.push(UnresolvedConflict { number, conflict: conflict.to_string(), ours, theirs });
    }
    if !open.is_empty() {
        draft.set_resource(Unsettled(open));
    }
}

/// Settles the conflicts with the given `numbers` in favour of `side`, or all conflicts if
/// `numbers` is empty. Fails if a number is not that of an open conflict.
pub fn settle(registry: &Registry, world: &World, side: Side, numbers: &[usize]) -> Result<World> {
    let mut draft = world.draft();
    let Unsettled(mut open) = draft.remove_resource().unwrap_or_default();
    let is_open = |number| open.iter().any(|stored| stored.number == number);
    if let Some(number) = numbers.iter().find(|&&number| !is_open(number)) {
        return Err(invalid(format!("it has no open conflict {number}")));
    }
    let is_selected =
        |stored: &mut UnresolvedConflict| numbers.is_empty() || numbers.contains(&stored.number);
    for UnresolvedConflict { number, ours, theirs, .. } in open.extract_if(.., is_selected) {
        for edit in if side == Side::Ours { ours } else { theirs } {
            apply(registry, &mut draft, edit)
                .map_err(|error| error.in_context(format_args!("conflict {number}")))?;
        }
    }
    if !open.is_empty() {
        draft.set_resource(Unsettled(open));
    }
    Ok(draft.finish())
}

/// Prepares a merge base that has open conflicts itself, by blanking out whatever they dispute.
///
/// After two branches have merged each other, git builds the base by merging two commits. The
/// provisional winner of a conflict in that base must not count as the common ancestor: the side
/// that agrees with it would look unchanged, and would silently lose.
pub fn blank_out_conflicts(registry: &Registry, base: &World) -> Result<World> {
    let mut draft = base.draft();
    let Unsettled(open) = draft.remove_resource().unwrap_or_default();
    for edit in open.into_iter().flat_map(|stored| stored.ours.into_iter().chain(stored.theirs)) {
        let blanking = match edit {
            Settlement::Set { owner, component, field, .. }
            | Settlement::Remove { owner, component, field } => {
                // Set the field to a value that neither side has. If the component's type rejects
                // that, remove the whole component.
                let subject = Subject::of(owner);
                let marked =
                    set_field(registry, &mut draft, subject, &component, &field, "(unsettled)");
                if marked.is_err() && subject.exists(&draft) {
                    registry.put_value(&mut draft, owner, &component, None)?;
                }
                continue;
            }
            Settlement::Despawn(_) => edit,
            Settlement::Parents(parents) => Settlement::Parents(all_unset(parents)),
            Settlement::Guids(guids) => Settlement::Guids(all_unset(guids)),
            // Children always have some order, so it cannot be blanked out.
            Settlement::Order { .. } => continue,
        };
        apply(registry, &mut draft, blanking)?;
    }
    Ok(draft.finish())
}

/// Keeps the entities, but replaces the parent or the GUID of each with `None`.
fn all_unset<T>(assignments: Vec<(EntityId, Option<T>)>) -> Vec<(EntityId, Option<T>)> {
    assignments.into_iter().map(|(id, _)| (id, None)).collect()
}

/// The edit that switches `conflict` from its [`lossless_side`] to the other side.
///
/// `disputed` has every entity whose despawn is a conflict.
fn edit_for_other_side(
    conflict: &FieldConflict,
    [base, ours, theirs]: &[World; 3],
    disputed: &BTreeSet<EntityId>,
) -> Option<Settlement> {
    if let Some((root, by)) = conflict.despawned() {
        // Also despawn the descendants that the side despawned with the entity, except for those
        // that have a conflict of their own. This walks the subtree breadth first.
        let despawner = if by == Side::Ours { ours } else { theirs };
        let goes_too = |id: &EntityId| !despawner.contains(*id) && !disputed.contains(id);
        let mut ids = vec![root];
        let mut next = 0;
        while let Some(&parent) = ids.get(next) {
            ids.extend(base.children(parent).filter(goes_too));
            next += 1;
        }
        return Some(Settlement::Despawn(ids));
    }
    let their_parents = |ids: &[EntityId]| ids.iter().map(|&id| (id, theirs.parent(id))).collect();
    Some(match conflict.clone() {
        FieldConflict::Field { id, component, path: field, ours, theirs, .. } => {
            match (id.unwrap_or(WORLD), ours, theirs) {
                (owner, Some(_), Some(value)) => Settlement::Set { owner, component, field, value },
                // The world has the field from the side that kept it. The other side removed it.
                (owner, ..) => Settlement::Remove { owner, component, field },
            }
        }
        // In the remaining conflicts the world has our side, so the edit switches to theirs.
        Structure(Conflict::Guid { id }) => Settlement::Guids(vec![(id, theirs.guid(id))]),
        Structure(Conflict::DuplicateGuid { guid, ours, theirs }) => {
            Settlement::Guids(vec![(ours, None), (theirs, Some(guid))])
        }
        Structure(Conflict::Parent { id }) => Settlement::Parents(their_parents(&[id])),
        Structure(Conflict::Cycle { ids }) => Settlement::Parents(their_parents(&ids)),
        Structure(Conflict::Order { id }) => {
            Settlement::Order { parent: id, children: theirs.children(id).collect() }
        }
        // No other kind occurs: a merge by field reports conflicts over values as `Field`, and
        // resolves id clashes by renumbering.
        _ => return None,
    })
}

/// Makes one edit. Entities that were despawned after the merge are skipped, except that setting a
/// field of such an entity is an error.
fn apply(registry: &Registry, draft: &mut Draft, edit: Settlement) -> Result<()> {
    match edit {
        Settlement::Set { owner, component, field, value } => {
            set_field(registry, draft, Subject::of(owner), &component, &field, &value)?;
        }
        Settlement::Remove { owner, component, field } => {
            let Some(old) = registry.value(draft, owner, &component)? else { return Ok(()) };
            // An empty path removes the whole component.
            let rest = (!field.is_empty()).then(|| without(&old.bytes, &field));
            let new = rest.as_deref().map(|bytes| (old.version, bytes));
            registry.put_value(draft, owner, &component, new)?;
        }
        Settlement::Despawn(mut ids) => {
            ids.retain(|&id| draft.contains(id));
            ids.into_iter().for_each(|id| draft.state_mut().despawn_alone(id));
        }
        Settlement::Guids(mut guids) => {
            guids.retain(|&(id, _)| draft.contains(id));
            let guids = &Vec::from_iter(guids.into_iter().map(|(id, guid)| (id.key(), guid)));
            // A `Plan` is a batch of edits. It changes all GUIDs at once, so a GUID can move from
            // one entity to another.
            *draft = Plan { guids, ..Plan::default() }.apply(draft.snapshot())?;
        }
        Settlement::Parents(mut parents) => {
            parents.retain(|&(id, _)| draft.contains(id));
            // Detach all before attaching any, or an old link and a new one could form a cycle.
            parents.iter().for_each(|&(id, _)| draft.state_mut().detach(id));
            for (id, parent) in parents {
                if let Some(parent) = parent.filter(|&parent| draft.contains(parent)) {
                    draft.attach(id, parent, Keep::Local).map_err(invalid)?;
                }
            }
        }
        Settlement::Order { parent, children } => {
            draft.reorder_children(parent, children.into_iter());
        }
    }
    Ok(())
}
