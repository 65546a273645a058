//! Conflicts as a file keeps them, and settling them there.

use std::collections::BTreeSet;

use crate::change::{Conflict, Plan, Side};
use crate::id::{EntityId, WORLD};
use crate::merge::{FieldConflict, Merged};
use crate::reflect::path::without;
use crate::reflect::reserved::{Choice, Settlement, Unsettled};
use crate::reflect::{Registry, Result, Subject, invalid, set_field};
use crate::scene::Keep;
use crate::world::{Draft, World};

/// The side from which the other can be had by a small edit: that which has the value or the
/// entity.
pub fn lossless_side(conflict: &FieldConflict) -> Side {
    match conflict {
        FieldConflict::Field { ours: None, .. } => Side::Theirs,
        _ => conflict.despawned().map_or(Side::Ours, |(_, by)| by.other()),
    }
}

/// For a merge in which each conflict went to its [`lossless_side`].
pub fn choices(merged: &Merged) -> Vec<Choice> {
    let conflicts = || merged.conflicts.iter().map(|(conflict, _)| conflict);
    let disputed =
        BTreeSet::from_iter(conflicts().filter_map(FieldConflict::despawned).map(|(id, _)| id));
    let choices = conflicts().zip(1..).map(|(conflict, number)| {
        let edits = Vec::from_iter(other_side(conflict, &merged.sides, &disputed));
        let (ours, theirs) = match lossless_side(conflict) {
            Side::Ours => (Vec::new(), edits),
            Side::Theirs => (edits, Vec::new()),
        };
        Choice { number, conflict: conflict.to_string(), ours, theirs }
    });
    choices.collect()
}

/// Settles the conflicts of these numbers for one side, or all if there are none.
pub fn settle(registry: &Registry, world: &World, side: Side, numbers: &[usize]) -> Result<World> {
    let mut draft = world.draft();
    let Unsettled(all) = draft.remove_resource().unwrap_or_default();
    if let Some(number) = numbers.iter().find(|&&number| all.iter().all(|it| it.number != number)) {
        return Err(invalid(format!("it has no open conflict {number}")));
    }
    let (chosen, open): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|it| numbers.is_empty() || numbers.contains(&it.number));
    for Choice { number, ours, theirs, .. } in chosen {
        for edit in if side == Side::Ours { ours } else { theirs } {
            apply(registry, &mut draft, edit)
                .map_err(|it| it.in_context(format_args!("conflict {number}")))?;
        }
    }
    if !open.is_empty() {
        draft.set_resource(Unsettled(open));
    }
    Ok(draft.finish())
}

/// After merges both ways, git makes a base by merging two. What was a conflict there must not
/// count as the common past, or the side that agrees with it would lose without a word.
pub fn undecided(registry: &Registry, base: &World) -> Result<World> {
    let mut draft = base.draft();
    let Unsettled(open) = draft.remove_resource().unwrap_or_default();
    for edit in open.into_iter().flat_map(|it| it.ours.into_iter().chain(it.theirs)) {
        match edit {
            Settlement::Set { owner, component, field, .. }
            | Settlement::Remove { owner, component, field } => {
                let subject = Subject::of(owner);
                let marked =
                    set_field(registry, &mut draft, subject, &component, &field, "(unsettled)");
                if marked.is_err() && subject.exists(&draft) {
                    registry.put_value(&mut draft, owner, &component, None)?;
                }
            }
            Settlement::Despawn(_) => apply(registry, &mut draft, edit)?,
            Settlement::Parents(all) => apply(
                registry,
                &mut draft,
                Settlement::Parents(all.into_iter().map(|it| (it.0, None)).collect()),
            )?,
            Settlement::Guids(all) => apply(
                registry,
                &mut draft,
                Settlement::Guids(all.into_iter().map(|it| (it.0, None)).collect()),
            )?,
            Settlement::Order { .. } => {}
        }
    }
    Ok(draft.finish())
}

fn other_side(
    conflict: &FieldConflict,
    [base, ours, theirs]: &[World; 3],
    disputed: &BTreeSet<EntityId>,
) -> Option<Settlement> {
    if let Some((id, by)) = conflict.despawned() {
        let despawner = if by == Side::Ours { ours } else { theirs };
        let mut ids = vec![id];
        let went_along = |id: &EntityId| !despawner.contains(*id) && !disputed.contains(id);
        let mut next = 0;
        while let Some(&parent) = ids.get(next) {
            ids.extend(base.children(parent).filter(went_along));
            next += 1;
        }
        return Some(Settlement::Despawn(ids));
    }
    let parents = |ids: &[EntityId]| {
        Settlement::Parents(ids.iter().map(|&id| (id, theirs.parent(id))).collect())
    };
    Some(match conflict.clone() {
        FieldConflict::Field { id, component, path: field, ours, theirs, .. } => {
            match (id.unwrap_or(WORLD), ours.and(theirs)) {
                (owner, Some(value)) => Settlement::Set { owner, component, field, value },
                (owner, None) => Settlement::Remove { owner, component, field },
            }
        }
        FieldConflict::Structure(Conflict::Guid { id }) => {
            Settlement::Guids(vec![(id, theirs.guid(id))])
        }
        FieldConflict::Structure(Conflict::DuplicateGuid { guid, ours, theirs }) => {
            Settlement::Guids(vec![(ours, None), (theirs, Some(guid))])
        }
        FieldConflict::Structure(Conflict::Parent { id }) => parents(&[id]),
        FieldConflict::Structure(Conflict::Cycle { ids }) => parents(&ids),
        FieldConflict::Structure(Conflict::Order { id }) => {
            Settlement::Order { parent: id, children: theirs.children(id).collect() }
        }
        // Values are conflicts of fields here, and ids are renumbered.
        _ => return None,
    })
}

/// An entity that has gone since is passed over, unless a value is to be set in it.
fn apply(registry: &Registry, draft: &mut Draft, edit: Settlement) -> Result<()> {
    match edit {
        Settlement::Set { owner, component, field, value } => {
            set_field(registry, draft, Subject::of(owner), &component, &field, &value)?;
        }
        Settlement::Remove { owner, component, field } => {
            if let Some(old) = registry.value(draft, owner, &component)? {
                let rest = (!field.is_empty()).then(|| without(&old.bytes, &field));
                registry.put_value(
                    draft,
                    owner,
                    &component,
                    rest.as_deref().map(|it| (old.version, it)),
                )?;
            }
        }
        Settlement::Despawn(mut ids) => {
            ids.retain(|&id| draft.contains(id));
            ids.into_iter().for_each(|id| draft.state_mut().despawn_alone(id));
        }
        Settlement::Guids(guids) => {
            let guids = &Vec::from_iter(
                guids
                    .into_iter()
                    .filter(|it| draft.contains(it.0))
                    .map(|(id, guid)| (id.key(), guid)),
            );
            *draft = Plan { guids, ..Plan::default() }.apply(draft.snapshot())?;
        }
        Settlement::Parents(mut parents) => {
            parents.retain(|&(id, _)| draft.contains(id));
            parents.iter().for_each(|&(id, _)| draft.state_mut().detach(id));
            for (id, parent) in parents {
                let parent = parent.filter(|&parent| draft.contains(parent));
                parent
                    .map_or(Ok(()), |parent| draft.attach(id, parent, Keep::Local))
                    .map_err(invalid)?;
            }
        }
        Settlement::Order { parent, children } => draft.arrange(parent, children.into_iter()),
    }
    Ok(())
}
