//! Merging components, resources and GUIDs.

use super::{Changes, Conflict, Merger, Side};
use crate::diff::Difference;
use crate::entity::ComponentRef;
use crate::id::EntityId;

impl Merger<'_> {
    pub(super) fn merge_values(&mut self, changes: &Changes) {
        let (ours, theirs) = (self.ours.state(), self.theirs.state());
        for &change in changes {
            let (Difference::Component { before, after, .. }
            | Difference::Resource { before, after }) = change
            else {
                continue;
            };
            let Some(value) = before.or(after) else { continue };
            let (name, kind) = (value.type_name(), value.0.component_id());
            if let Some(id) = change.id() {
                let our_value =
                    ours.columns.by_id(kind).and_then(|column| column.get_any(id.key()));
                let conflict = Conflict::Component { id, component: name };
                if self.takes_theirs([before, our_value.map(ComponentRef), after], conflict) {
                    let value =
                        theirs.columns.by_id(kind).and_then(|column| column.value(id.key()));
                    let row = self.draft.state_mut().row(id);
                    row.expect("only the changes of living entities are merged").put(kind, value);
                }
            } else {
                let our_value =
                    ours.resources.by_id(kind).map(|value| ComponentRef(value.as_dyn()));
                if self
                    .takes_theirs([before, our_value, after], Conflict::Resource { resource: name })
                {
                    self.draft
                        .state_mut()
                        .resources
                        .put(kind, theirs.resources.by_id(kind).cloned());
                }
            }
        }
    }

    pub(super) fn merge_guids(&mut self, changes: &Changes, arrivals: &[EntityId]) {
        let mut ids = arrivals.to_vec();
        for &change in changes {
            if let Difference::Guid { id, before, after } = change
                && self.takes_theirs([before, self.ours.guid(id), after], Conflict::Guid { id })
            {
                ids.push(id);
            }
        }
        // All go first, so that two entities can trade theirs.
        ids.iter().for_each(|id| self.draft.state_mut().guids.remove(id.key()));

        let mut losers = Vec::new();
        for &id in &ids {
            let Some(guid) = self.theirs.guid(id) else { continue };
            if let Some(ours) = self.draft.find_guid(guid) {
                if self.decide(Conflict::DuplicateGuid { guid, ours, theirs: id }) == Side::Ours {
                    continue;
                }
                self.draft.state_mut().guids.remove(ours.key());
                losers.push(ours);
            }
            self.draft.state_mut().guids.set(id, guid);
        }
        ids.into_iter().chain(losers).for_each(|id| self.draft.state_mut().guids.apply_policy(id));
    }
}
