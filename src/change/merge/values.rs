//! Merging components, resources and GUIDs.

use std::any::TypeId;
use std::collections::BTreeSet;
use std::ptr;

use uuid::Uuid;

use super::{Changes, Conflict, Merger, Side};
use crate::change::walk::boxed_value_of;
use crate::change::{Diff, Difference, WORLD, put, value_of};
use crate::component::print_alike;
use crate::entity::ComponentRef;
use crate::id::{EntityId, Key};
use crate::state::State;

impl Merger<'_> {
    /// The owners and types whose values are to be as their side has them.
    pub(super) fn merge_values(&mut self, changes: &Changes) -> Vec<(EntityId, TypeId)> {
        let mut taken = Vec::new();
        for &change in changes {
            let (Difference::Component { before, after, .. }
            | Difference::Resource { before, after }) = change
            else {
                continue;
            };
            let Some(value) = before.or(after) else { continue };
            let (name, component) = (value.type_name(), value.0.component_id());
            let (owner, conflict) = match change.id() {
                Some(id) => (id, Conflict::Component { id, component: name }),
                None => (WORLD, Conflict::Resource { resource: name }),
            };
            let ours = value_of(self.sides.ours.state(), owner, component).map(ComponentRef);
            if self.judge.takes_theirs([before, ours, after], conflict) {
                taken.push((owner, component));
            }
        }
        taken
    }

    /// The same for values that their side has written, though they are equal to the base's.
    pub(super) fn edits_that_equality_ignores(&self, their_diff: &Diff) -> Vec<(EntityId, TypeId)> {
        let mut taken = Vec::new();
        for (owner, [base, theirs]) in their_diff.written_but_equal() {
            if (owner == WORLD || self.sides.is_merged(owner))
                && let Some(ours) = value_of(self.sides.ours.state(), owner, base.component_id())
                && (ptr::addr_eq(ours, base)
                    || ours.same(base) && !print_alike(base, theirs) && print_alike(base, ours))
            {
                taken.push((owner, base.component_id()));
            }
        }
        taken
    }

    pub(super) fn merge_guids(
        &mut self,
        changes: &Changes,
        arrivals: &[EntityId],
    ) -> Vec<(Key, Option<Uuid>)> {
        let mut ids = arrivals.to_vec();
        for &change in changes {
            if let Difference::Guid { id, before, after } = change
                && self
                    .judge
                    .takes_theirs([before, self.sides.ours.guid(id), after], Conflict::Guid { id })
            {
                ids.push(id);
            }
        }
        let (changing, mut guids, mut losers) = (BTreeSet::from_iter(&ids), Vec::new(), Vec::new());
        for &id in &ids {
            let mut chosen = self.sides.theirs.guid(id);
            if let Some(guid) = chosen
                && let Some(ours) = self.sides.ours.find_guid(guid)
                && self.sides.survives(Side::Ours, ours)
                && !changing.contains(&ours)
            {
                match self.judge.decide(Conflict::DuplicateGuid { guid, ours, theirs: id }) {
                    Side::Ours => chosen = None,
                    Side::Theirs => losers.push((ours.key(), None)),
                }
            }
            guids.push((id.key(), chosen));
        }
        [guids, losers].concat()
    }
}

/// Copies all the values of `arrivals`, and the single ones that are `taken`.
pub fn copy_values(
    from: &State,
    to: &mut State,
    arrivals: &[EntityId],
    taken: &[(EntityId, TypeId)],
) {
    for &id in arrivals {
        from.columns().values(id.key()).for_each(|it| put(to, id, it.component_id(), Some(it)));
    }
    for &(owner, component) in taken {
        put(to, owner, component, boxed_value_of(from, owner, component));
    }
}
