//! Merges the order of one parent's children. The cost follows the children that either side has
//! moved, not the number of children.
//!
//! A child is *common* if it has this parent on both sides and in the result. The common children
//! take the order of the side that reordered them. Every other child stays after its *anchor*: the
//! nearest common child before it on its own side. An anchor of `None` is the start of the list.
//!
//! The result starts as a copy of our world. The caller first detaches every entity in `moves`, and
//! the placements made here attach those that belong under this parent.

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
    /// The entities that `moves` puts under `parent`. Some may be its children on our side already,
    /// as when both sides moved them here, or when breaking a cycle gave them our parent back. They
    /// are detached like the others, so all need a placement.
    pub reattached: &'a BTreeSet<EntityId>,
    /// For each parent, the children whose parent or previous sibling either side has changed.
    pub relinked: &'a Relinked,
}

impl SiblingMerge<'_> {
    /// The side whose order of the common children the result takes, or `None` if the two orders
    /// conflict. This is unrelated to `Sides::winners`, which is about whole entities.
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
        let winning = self.sides.world(winner);
        let is_common = |id| self.is_common(id);
        // The common children to place again: those that our side has in another order than the
        // winning world, and those that are detached because they are in `moves`.
        let worlds = [self.sides.ours, winning];
        let mut to_place =
            SiblingOrders::new(worlds, self.parent, self.relinked, is_common).displaced();
        to_place.extend(self.reattached.iter().filter(|&&id| is_common(id)));

        // Wherever a child must be placed, rebuild the list from the common child before it that
        // stays in place, up to the next common child that stays in place.
        for mut anchor in self.anchors_of_changes(winning, &to_place) {
            let mut previous = anchor;
            loop {
                let next_common = self.after_anchor(winning, anchor).find(|&id| is_common(id));
                let next_to_place = next_common.filter(|id| to_place.contains(id));
                for id in self.anchored_at(anchor).chain(next_to_place) {
                    places.push(Placement::new(id, Some(self.parent), previous));
                    previous = Some(id);
                }
                let Some(next) = next_to_place else { break };
                anchor = Some(next);
            }
        }
    }

    /// The points from which `place` rebuilds the list. Each is an anchor that stays in place, and
    /// a child must be placed between it and the next common child that stays.
    ///
    /// `winning` is the world whose order wins, and `to_place` holds the common children that do
    /// not stay in place.
    fn anchors_of_changes(
        &self,
        winning: &World,
        to_place: &BTreeSet<EntityId>,
    ) -> BTreeSet<Option<EntityId>> {
        let mut anchors = BTreeSet::new();
        for &id in to_place {
            anchors.insert(earlier_siblings(winning, id).find(|&other| self.is_common(other)));
        }
        for &id in self.reattached.iter().filter(|&&id| !self.is_common(id)) {
            let is_ours = self.sides.ours.parent(id) == Some(self.parent);
            let side = if is_ours { self.sides.ours } else { self.sides.theirs };
            // If several reattached children follow one anchor, only the first has to find it. The
            // search of each other one stops early, at a reattached sibling. That sibling is no
            // anchor, so `retain` below drops it from the set.
            let stops =
                |other: &EntityId| self.is_common(*other) || self.reattached.contains(other);
            anchors.insert(earlier_siblings(side, id).find(stops));
        }
        anchors
            .retain(|anchor| anchor.is_none_or(|id| self.is_common(id) && !to_place.contains(&id)));
        anchors
    }

    /// The children that are not common and have this anchor, in the order that the result gives
    /// them.
    fn anchored_at(&self, anchor: Option<EntityId>) -> impl Iterator<Item = EntityId> {
        let mut of_each_side = [self.sides.ours, self.sides.theirs].map(|side| {
            let following = self.after_anchor(side, anchor).take_while(|&id| !self.is_common(id));
            Vec::from_iter(following.filter(|&id| self.is_child_in_result(id)))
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

    /// Whether the entity is in the result, as a child of `parent`.
    fn is_child_in_result(&self, id: EntityId) -> bool {
        // `moves` lists only entities of the result, and all that come from their side alone.
        let is_kept = self.moves.contains_key(&id) || self.sides.survives(Side::Ours, id);
        is_kept && self.sides.planned_parent(id, self.moves) == Some(self.parent)
    }

    /// Whether the entity is a child of `parent` on both sides and in the result.
    fn is_common(&self, id: EntityId) -> bool {
        self.sides.ours.parent(id) == Some(self.parent)
            && self.sides.theirs.parent(id) == Some(self.parent)
            && self.is_child_in_result(id)
    }
}
