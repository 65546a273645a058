//! Merging components, resources and GUIDs.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::{Changes, Conflict, Merger, Side};
use crate::change::{Diff, Difference};
use crate::component::print_alike;
use crate::entity::ComponentRef;
use crate::id::{EntityId, Key, WORLD};
use crate::state::{ComponentKey, State};
use crate::storage::Likeness;

/// One component of an entity, or one resource of [`WORLD`].
type Taken<'a> = (EntityId, ComponentKey<'a>);

impl Merger<'_> {
    /// The values that are to be as their side has them.
    pub(super) fn merge_values<'d>(&mut self, changes: &Changes<'d>) -> Vec<Taken<'d>> {
        let mut taken = Vec::new();
        for &change in changes {
            let (Difference::Component { before, after, .. }
            | Difference::Resource { before, after }) = change
            else {
                continue;
            };
            let Some(value) = before.or(after) else { continue };
            let name = value.type_name();
            let unknown_name = value.unknown_name().map(String::from);
            let conflict = match change.id() {
                Some(id) => Conflict::Component { id, component: name, unknown_name },
                None => Conflict::Resource { resource: name, unknown_name },
            };
            let owner = change.id().unwrap_or(WORLD);
            let ours = self.sides.ours.state().value(owner, value.0.key()).map(ComponentRef);
            if self.judge.takes_theirs([before, ours, after], conflict) {
                taken.push((owner, value.0.key()));
            }
        }
        taken
    }

    /// The values that their side has written though `==` finds them equal to the base's, and that
    /// our side has left alone.
    pub(super) fn edits_that_equality_ignores<'d>(&self, their_diff: &'d Diff) -> Vec<Taken<'d>> {
        let mut taken = Vec::new();
        for (owner, [base, theirs]) in their_diff.written_but_equal() {
            if (owner == WORLD || self.sides.is_merged(owner))
                && let Some(ours) = self.sides.ours.state().value(owner, base.key())
                && (ours.is_like(base, Likeness::Shared)
                    || ours == base && !print_alike(&base, &theirs) && print_alike(&base, &ours))
            {
                taken.push((owner, base.key()));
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
pub fn copy_values(from: &State, to: &mut State, arrivals: &[EntityId], taken: &[Taken]) {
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
