//! Tells changes of parent and of sibling order from changes of links.

use std::collections::BTreeSet;
use std::iter::successors;

use super::{Change, Diff, Difference};
use crate::id::EntityId;
use crate::world::World;

impl Diff {
    pub(crate) fn hierarchy_differences(&self) -> impl Iterator<Item = Difference<'_>> {
        let (mut moved, mut reordered) = (Vec::new(), BTreeSet::new());
        for Change { id, before, after } in self.link_changes() {
            let [before, after] = [before, after].map(|link| Some(link?.parent));
            if before != after {
                moved.push(Difference::Parent { id, before, after });
            } else if stayer_before(id, &self.older, &self.newer)
                != stayer_before(id, &self.newer, &self.older)
            {
                reordered.extend(after);
            }
        }
        moved.into_iter().chain(reordered.into_iter().map(|id| Difference::Order { id }))
    }
}

/// The nearest sibling before `id` that has the same parent in `other`. Those that it passes have
/// all changed, and no other search passes them, so the cost follows the change.
fn stayer_before(id: EntityId, world: &World, other: &World) -> Option<EntityId> {
    let earlier = successors(Some(id), |&id| world.state().hierarchy.link(id)?.previous);
    earlier.skip(1).find(|&sibling| other.parent(sibling) == world.parent(id))
}
