//! Settles the conflicts that are stored in a world.

use std::collections::{BTreeMap, BTreeSet};

use super::edits::{apply, set_one_value, try_set_together};
use super::list::Renumbered;
use crate::files::MAX_NESTING;
use crate::id::EntityId;
use crate::merge::conflict::Choice;
use crate::merge::prefabs::gather_roots;
use crate::merge::renumber::{IdMap, renumber};
use crate::prefab::change_prefab;
use crate::reflect::reserved::{Settlement, StoredConflict, Unsettled};
use crate::reflect::{FileErrorKind, Registry, Result, Subject, Value, invalid};
use crate::world::{Draft, World};

/// See [`Registry::settle`].
pub fn settle(
    registry: &Registry,
    draft: &mut Draft,
    numbers: BTreeSet<usize>,
    choice: Choice,
) -> Result<Vec<Renumbered>> {
    draft.try_edit(|draft| {
        let Unsettled(mut open) = draft.remove_resource().unwrap_or_default();
        let known = BTreeSet::from_iter(open.iter().map(|stored| stored.number));
        if let Some(number) = numbers.difference(&known).next() {
            return Err(
                FileErrorKind::Missing.because(format!("there is no open conflict {number}"))
            );
        }
        let chosen = Vec::from_iter(open.extract_if(.., |stored| numbers.contains(&stored.number)));
        let mut renumbered = Vec::new();
        for (prefab, conflicts) in by_prefab(chosen) {
            // The conflicts that stay open in the same world must follow any change of ids.
            let others = Vec::from_iter(open.extract_if(.., |stored| stored.prefab == prefab));
            let mut others = Unsettled(others);
            within(registry, draft, &prefab, &mut |draft| {
                renumbered.extend(settle_in(registry, draft, &conflicts, choice, &mut others)?);
                Ok(())
            })?;
            open.extend(others.0);
        }
        if !open.is_empty() {
            open.sort_by_key(|stored| stored.number);
            draft.set_resource(Unsettled(open));
        }
        Ok(renumbered)
    })
}

/// Settles `conflicts`, whose ids are those of `draft`. Returns the entities that keep a new id.
fn settle_in(
    registry: &Registry,
    draft: &mut Draft,
    conflicts: &[StoredConflict],
    choice: Choice,
    others: &mut Unsettled,
) -> Result<Vec<Renumbered>> {
    let context = |number: usize| format!("conflict {number}");
    // Each edit, with the number of its conflict.
    let mut edits = Vec::new();
    for stored in conflicts {
        let chosen = match choice {
            Choice::Ours => &stored.ours,
            Choice::Theirs => &stored.theirs,
            Choice::Both => stored.both.as_ref().ok_or_else(|| {
                let cause = "only one side can win it, so choose ours or theirs";
                invalid(cause).in_context(context(stored.number))
            })?,
        };
        edits.extend(chosen.iter().map(|edit| (stored.number, edit)));
    }
    let mut renumberings = Vec::new();
    for run in edits.chunk_by(|(_, first), (_, second)| set_one_value(first, second)) {
        if try_set_together(registry, draft, run.iter().map(|&(_, edit)| edit)) {
            continue;
        }
        for &(number, edit) in run {
            match edit {
                Settlement::Renumber(pairs) => renumberings.push(pairs),
                _ => apply(registry, draft, edit.clone())
                    .map_err(|error| error.in_context(context(number)))?,
            }
        }
    }

    // An entity cannot go back to its own id if another has taken the index since the merge.
    let mut taken = BTreeSet::new();
    let mut has_room = |&(old, new): &(EntityId, EntityId)| {
        !draft.contains(old)
            || (draft.state().roster().occupant(new.key()).is_none() && taken.insert(new.key()))
    };
    let possible = renumberings.into_iter().filter(|pairs| pairs.iter().all(&mut has_room));
    let ids = IdMap::from_iter(possible.flatten().copied());
    if !ids.is_empty() {
        // Compared with an empty world every value is new, so all references are updated.
        draft.set_resource(std::mem::take(others));
        *draft = renumber(registry, draft, &ids, &World::new())?.draft();
        *others = draft.remove_resource().unwrap_or_default();
    }
    let displaced = conflicts.iter().flat_map(|stored| &stored.displaced);
    Ok(displaced.filter(|moved| draft.contains(moved.after)).map(Renumbered::of).collect())
}

/// Prepares a merge base that has open conflicts itself, by blanking out whatever they dispute.
///
/// After two branches have merged each other, git builds the base by merging two commits. The
/// provisional winner of a conflict in that base must not count as the common ancestor: the side
/// that agrees with it would look unchanged, and would silently lose.
pub fn blank_out_conflicts(registry: &Registry, base: &World) -> Result<World> {
    let mut draft = base.draft();
    let Unsettled(open) = draft.remove_resource().unwrap_or_default();
    for (prefab, conflicts) in by_prefab(open) {
        within(registry, &mut draft, &prefab, &mut |draft| {
            let edits =
                conflicts.iter().flat_map(|stored| stored.ours.iter().chain(&stored.theirs));
            let edits = Vec::from_iter(edits.cloned().map(with_blank_field));
            for run in edits.chunk_by(set_one_value) {
                if !try_set_together(registry, draft, run) {
                    run.iter().try_for_each(|edit| blank_out(registry, draft, edit.clone()))?;
                }
            }
            Ok(())
        })?;
    }
    Ok(draft.finish())
}

/// Turns an edit of a field into one that gives the field a value which neither side has.
fn with_blank_field(edit: Settlement) -> Settlement {
    match edit {
        Settlement::Set { owner, component, field, .. }
        | Settlement::Remove { owner, component, field, .. } => {
            let value = Value::Text("(unsettled)".into());
            Settlement::Set { owner, component, field, value, version: None }
        }
        other => other,
    }
}

/// Leaves the thing that `edit` is about in a state that neither side has.
fn blank_out(registry: &Registry, draft: &mut Draft, edit: Settlement) -> Result<()> {
    let (owner, component) = match edit {
        Settlement::Set { .. } if apply(registry, draft, edit.clone()).is_ok() => return Ok(()),
        // If the component's type rejects a blank field, the whole component goes.
        Settlement::Set { owner, component, .. }
        | Settlement::Remove { owner, component, .. }
        | Settlement::Change { owner, component, .. } => (owner, component),
        Settlement::Despawn(_) => return apply(registry, draft, edit),
        Settlement::Parents(parents) => {
            return apply(registry, draft, Settlement::Parents(all_unset(parents)));
        }
        Settlement::Guids(guids) => {
            return apply(registry, draft, Settlement::Guids(all_unset(guids)));
        }
        // Children always have some order, and the other two only follow from an entity's fate.
        Settlement::Order { .. } | Settlement::Sever { .. } | Settlement::Renumber(_) => {
            return Ok(());
        }
    };
    match Subject::of(owner).exists(draft) {
        true => registry.put_value(draft, owner, &component, None),
        false => Ok(()),
    }
}

/// Keeps the entities, but replaces the parent or the GUID of each with `None`.
fn all_unset<T>(assignments: Vec<(EntityId, Option<T>)>) -> Vec<(EntityId, Option<T>)> {
    assignments.into_iter().map(|(id, _)| (id, None)).collect()
}

/// Groups conflicts by the prefab that they lie in. Those of the world itself come first.
fn by_prefab(conflicts: Vec<StoredConflict>) -> BTreeMap<Vec<String>, Vec<StoredConflict>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for stored in conflicts {
        groups.entry(stored.prefab.clone()).or_default().push(stored);
    }
    groups
}

/// Calls `edit` with the draft itself if `prefab` is empty. Otherwise `prefab` names a prefab of
/// the draft, then one that is nested in that, and so on. `edit` gets the last, and all instances
/// follow.
pub(super) fn within(
    registry: &Registry,
    draft: &mut Draft,
    prefab: &[String],
    edit: &mut dyn FnMut(&mut Draft) -> Result<()>,
) -> Result<()> {
    let Some((name, inner)) = prefab.split_first() else { return edit(draft) };
    if inner.len() > MAX_NESTING {
        return Err(invalid("a conflict lies deeper than prefabs can be nested"));
    }
    change_prefab(registry, draft, name, |prefab| {
        let root = prefab.roots().next();
        within(registry, prefab, inner, edit).map_err(|error| error.in_prefab(name))?;
        gather_roots(prefab, root)
    })
}
