//! Merges the order of one parent's children. The cost follows the children that either side has
//! moved, not the number of children.
//!
//! A child is *common* if it has this parent on both sides and in the result. The common children
//! take the order of the side that reordered them. Every other child stays behind its *anchor*: the
//! nearest common child before it on its own side. An anchor of `None` is the start of the list.

use std::collections::BTreeSet;

use super::conflict::Side;
use super::sides::{NewParents, Sides};
use crate::change::Placement;
use crate::change::order::{Relinked, SiblingOrders, earlier_siblings, later_siblings};
use crate::id::EntityId;
use crate::world::World;

/// The inputs for merging the order of the children of `parent`.
pub struct SiblingMerge<'a> {
    pub sides: &'a Sides<'a>,
    pub parent: EntityId,
    /// The final parents of all entities that the merge moves.
    pub moves: &'a NewParents,
    /// The entities that `moves` gives to `parent`.
    pub reattached: &'a BTreeSet<EntityId>,
    /// The links that either side has changed.
    pub relinked: &'a Relinked,
}

impl SiblingMerge<'_> {
    /// The side whose order of the common children the result takes, or `None` for a conflict.
    pub fn winner(&self) -> Option<Side> {
        let Sides { base, ours, theirs, .. } = *self.sides;
        let was_child = |id| base.parent(id) == Some(self.parent);
        // Whether two worlds disagree on the order of the common children that pass `filter`.
        let disagree = |worlds, filter: &dyn Fn(EntityId) -> bool| {
            let is_member = |id| self.is_common(id) && filter(id);
            SiblingOrders::new(worlds, self.parent, self.relinked, is_member).differ()
        };
        // The base has no order for children that both sides have added, so the sides must agree.
        let added_by_both =
            self.reattached.iter().filter(|&&id| self.is_common(id) && !was_child(id));
        if added_by_both.count() > 1 && disagree([ours, theirs], &|id| !was_child(id)) {
            return None;
        }
        let has_reordered = [ours, theirs].map(|side| disagree([base, side], &was_child));
        match has_reordered {
            [true, false] => Some(Side::Ours),
            [false, true] => Some(Side::Theirs),
            _ if disagree([ours, theirs], &|_| true) => None,
            _ => Some(Side::Ours),
        }
    }

    /// Appends to `places` the moves that turn our side's children into the result's, with the
    /// common children in the order of `winner`.
    pub fn place(&self, winner: Side, places: &mut Vec<Placement>) {
        let order = self.sides.world(winner);
        let is_common = |id| self.is_common(id);
        // The common children to place again: those out of order, and those that the plan detaches.
        let worlds = [self.sides.ours, order];
        let mut moved =
            SiblingOrders::new(worlds, self.parent, self.relinked, is_common).displaced();
        moved.extend(self.reattached.iter().filter(|&&id| is_common(id)));

        // Rebuild the list behind each such anchor, up to the next common child that stays in
        // place.
        for mut anchor in self.anchors_of_changes(order, &moved) {
            let mut previous = anchor;
            loop {
                let next_common = self.after_anchor(order, anchor).find(|&id| is_common(id));
                let next_moved = next_common.filter(|id| moved.contains(id));
                for id in self.anchored_at(anchor).chain(next_moved) {
                    places.push(Placement::new(id, Some(self.parent), previous));
                    previous = Some(id);
                }
                let Some(next) = next_moved else { break };
                anchor = Some(next);
            }
        }
    }

    /// The anchors that stay in place, and right behind which a child must be placed. `order` is
    /// the world whose order wins, and `moved` holds the common children that do not stay in place.
    fn anchors_of_changes(
        &self,
        order: &World,
        moved: &BTreeSet<EntityId>,
    ) -> BTreeSet<Option<EntityId>> {
        let mut anchors = BTreeSet::new();
        for &id in moved {
            anchors.insert(earlier_siblings(order, id).find(|&other| self.is_common(other)));
        }
        for &id in self.reattached.iter().filter(|&&id| !self.is_common(id)) {
            let is_ours = self.sides.ours.parent(id) == Some(self.parent);
            let side = if is_ours { self.sides.ours } else { self.sides.theirs };
            // Of several reattached behind one anchor, only the first has to find the anchor. The
            // others stop at a newcomer, which is filtered out below.
            let stops =
                |other: &EntityId| self.is_common(*other) || self.reattached.contains(other);
            anchors.insert(earlier_siblings(side, id).find(stops));
        }
        anchors.retain(|anchor| anchor.is_none_or(|id| self.is_common(id) && !moved.contains(&id)));
        anchors
    }

    /// The children that are not common and have this anchor, in the order that the result gives
    /// them.
    fn anchored_at(&self, anchor: Option<EntityId>) -> impl Iterator<Item = EntityId> {
        let mut of_each_side = [self.sides.ours, self.sides.theirs].map(|side| {
            let behind = self.after_anchor(side, anchor).take_while(|&id| !self.is_common(id));
            Vec::from_iter(behind.filter(|&id| self.is_child_in_result(id)))
        });
        // The ids decide which side's list goes first, so that swapping the sides changes nothing.
        of_each_side.sort();
        of_each_side.into_iter().flatten()
    }

    /// The children that follow `anchor` in `side`, which for `None` is all of them.
    fn after_anchor(
        &self,
        side: &World,
        anchor: Option<EntityId>,
    ) -> impl Iterator<Item = EntityId> {
        let first = match anchor {
            Some(anchor) => later_siblings(side, anchor).next(),
            None => side.children(self.parent).next(),
        };
        std::iter::successors(first, |&id| side.state().hierarchy().next_sibling(id))
    }

    fn is_child_in_result(&self, id: EntityId) -> bool {
        let is_kept = self.moves.contains_key(&id) || self.sides.survives(Side::Ours, id);
        is_kept && self.sides.planned_parent(id, self.moves) == Some(self.parent)
    }

    fn is_common(&self, id: EntityId) -> bool {
        self.sides.ours.parent(id) == Some(self.parent)
            && self.sides.theirs.parent(id) == Some(self.parent)
            && self.is_child_in_result(id)
    }
}
