//! Tells changes of parent and of sibling order from changes of links.

use std::collections::BTreeSet;
use std::iter::successors;

use super::difference::Difference;
use super::walk::Pair;
use crate::id::EntityId;
use crate::world::World;

/// `relinked` has each entity whose link differs, with its parent on each side.
pub fn differences<'a>(
    older: &World,
    newer: &World,
    relinked: impl Iterator<Item = Pair<EntityId>>,
) -> impl Iterator<Item = Difference<'a>> {
    let (mut moved, mut reordered) = (Vec::new(), BTreeSet::new());
    for (id, before, after) in relinked {
        if before != after {
            moved.push(Difference::Parent { id, before, after });
        } else if stayer_before(id, older, newer) != stayer_before(id, newer, older) {
            reordered.extend(after);
        }
    }
    moved.into_iter().chain(reordered.into_iter().map(|id| Difference::Order { id }))
}

/// The nearest sibling before `id` that has the same parent in `other`. Those that it passes have
/// all changed, and no other search passes them, so the cost follows the change.
fn stayer_before(id: EntityId, world: &World, other: &World) -> Option<EntityId> {
    let earlier = successors(Some(id), |&id| world.state().hierarchy().link(id)?.previous);
    earlier.skip(1).find(|&sibling| other.parent(sibling) == world.parent(id))
}
