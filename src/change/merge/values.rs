//! The middle phase of a merge: decides which components, resources and GUIDs to take from their
//! side.
//!
//! `changes` is always the list of their side's changes since the base, to the resources and to the
//! entities that both sides keep. `arrivals` are the entities that come whole from their side. The
//! result starts as a copy of our world, so whatever is not taken from their side stays as ours has
//! it.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::{Conflict, Side, WorldMerger};
use crate::change::{Diff, Difference};
use crate::component::print_alike;
use crate::entity::ComponentRef;
use crate::id::{EntityId, Key, WORLD};
use crate::state::{ComponentKey, State};
use crate::storage::Likeness;

/// Names one component of an entity, or with the id [`WORLD`], one resource.
type ValueKey<'a> = (EntityId, ComponentKey<'a>);

impl WorldMerger<'_> {
    /// The values that the result takes from their side, including those that their side has
    /// removed.
    pub(super) fn merge_values<'d>(&mut self, changes: &[Difference<'d>]) -> Vec<ValueKey<'d>> {
        let mut taken = Vec::new();
        for &change in changes {
            if let Difference::Component { before, after, .. }
            | Difference::Resource { before, after } = change
                && let Some(value) = before.or(after)
            {
                let unknown_name = value.unknown_name().map(String::from);
                let name = value.type_name();
                let conflict = match change.id() {
                    Some(id) => Conflict::Component { id, component: name, unknown_name },
                    None => Conflict::Resource { resource: name, unknown_name },
                };
                let owner = change.id().unwrap_or(WORLD);
                // `value.0.key()` is the type of the value, or its name if it has no type.
                let ours = self.sides.ours.state().value(owner, value.0.key()).map(ComponentRef);
                if self.resolver.takes_theirs([before, ours, after], conflict) {
                    taken.push((owner, value.0.key()));
                }
            }
        }
        taken
    }

    /// The values that their side has edited in a way that `==` ignores, such as from `0.0` to
    /// `-0.0`, and that our side has left alone. The result takes these too, and they never
    /// conflict. `diff` leads from the base to their side.
    pub(super) fn edits_that_equality_ignores<'d>(&self, diff: &'d Diff) -> Vec<ValueKey<'d>> {
        let mut taken = Vec::new();
        for (owner, [base, theirs]) in diff.written_but_equal() {
            // If our value still shares the base's memory, our side cannot have edited it.
            // Otherwise only `Debug` can show that their side has edited the value and ours has
            // not.
            if (owner == WORLD || self.sides.is_merged(owner))
                && let Some(ours) = self.sides.ours.state().value(owner, base.key())
                && (ours.is_like(base, Likeness::Shared)
                    || (ours == base && !print_alike(&base, &theirs) && print_alike(&base, &ours)))
            {
                taken.push((owner, base.key()));
            }
        }
        taken
    }

    /// The GUIDs to set or remove in our world, such that no two entities end up with the same
    /// GUID. Each comes with the key of its entity, which is the id without the generation.
    pub(super) fn merge_guids(
        &mut self,
        changes: &[Difference],
        arrivals: &[EntityId],
    ) -> Vec<(Key, Option<Uuid>)> {
        // First find the entities that are to have the GUID that they have on their side.
        let mut ids = arrivals.to_vec();
        for &change in changes {
            if let Difference::Guid { id, before, after } = change {
                let ours = self.sides.ours.guid(id);
                if self.resolver.takes_theirs([before, ours, after], Conflict::Guid { id }) {
                    ids.push(id);
                }
            }
        }
        // Such a GUID conflicts if one of our entities has it, stays, and is not getting another.
        let changing = BTreeSet::from_iter(&ids);
        let mut guids = Vec::new();
        let mut losers = Vec::new();
        for &id in &ids {
            let mut chosen = self.sides.theirs.guid(id);
            if let Some(guid) = chosen
                && let Some(ours) = self.sides.ours.find_guid(guid)
                && self.sides.survives(Side::Ours, ours)
                && !changing.contains(&ours)
            {
                match self.resolver.decide(Conflict::DuplicateGuid { guid, ours, theirs: id }) {
                    Side::Ours => chosen = None,
                    Side::Theirs => losers.push((ours.key(), None)),
                }
            }
            guids.push((id.key(), chosen));
        }
        [guids, losers].concat()
    }
}

/// Copies all components of the `arrivals`, and each of the `taken` values, from one state to
/// another. A taken value that `from` lacks is removed from `to`.
pub fn copy_values(from: &State, to: &mut State, arrivals: &[EntityId], taken: &[ValueKey]) {
    for &id in arrivals {
        from.columns().values(id.key()).for_each(|value| to.set_value(id, value));
    }
    for &(owner, component) in taken {
        match from.owned_value(owner, component) {
            Some(value) => to.set_value(owner, value),
            None => to.remove_value(owner, component),
        }
    }
}
