//! Merging the order of one parent's children, at the cost of those that either side has touched.
//!
//! The *common* children, which both sides have, come in the order of the side that changed it.
//! Each other child stays behind its *anchor*: the nearest common child before it on its own side.

use std::collections::BTreeSet;

use super::conflict::Side;
use super::sides::{Moves, Sides};
use crate::change::Placement;
use crate::change::order::{Orders, Relinked, earlier, later};
use crate::id::EntityId;
use crate::world::World;

pub struct Family<'a> {
    pub sides: &'a Sides<'a>,
    pub parent: EntityId,
    pub moves: &'a Moves,
    /// The `moves` that lead to this parent.
    pub newcomers: &'a BTreeSet<EntityId>,
    pub relinked: &'a Relinked,
}

impl Family<'_> {
    /// The side whose order of the common children stands. `None` for a conflict.
    pub fn winner(&self) -> Option<Side> {
        let Sides { base, ours, theirs, .. } = *self.sides;
        let was_child = |id| base.parent(id) == Some(self.parent);
        let differ = |worlds, also: &dyn Fn(EntityId) -> bool| {
            Orders::new(worlds, self.parent, self.relinked, |id| self.is_common(id) && also(id))
                .differ()
        };
        let added_by_both =
            self.newcomers.iter().filter(|&&id| self.is_common(id) && !was_child(id));
        match [ours, theirs].map(|side| differ([base, side], &was_child)) {
            _ if added_by_both.count() > 1 && differ([ours, theirs], &|id| !was_child(id)) => None,
            [true, false] => Some(Side::Ours),
            [false, true] => Some(Side::Theirs),
            _ => (!differ([ours, theirs], &|_| true)).then_some(Side::Ours),
        }
    }

    /// Adds what turns our side's children into the result's.
    pub fn place(&self, winner: Side, places: &mut Vec<Placement>) {
        let order = self.sides.side(winner);
        let is_common = |id| self.is_common(id);
        let worlds = [self.sides.ours, order];
        let mut moved = Orders::new(worlds, self.parent, self.relinked, is_common).displaced();
        moved.extend(self.newcomers.iter().filter(|&&id| is_common(id)));

        for start in self.anchors_of_changes(order, &moved) {
            let mut anchor = start;
            let mut previous = start;
            let mut append =
                |id| places.push(Placement::new(id, Some(self.parent), previous.replace(id)));
            loop {
                self.anchored_at(anchor).for_each(&mut append);
                let next = self.after(order, anchor).find(|&id| is_common(id));
                let Some(next) = next.filter(|id| moved.contains(id)) else { break };
                append(next);
                anchor = Some(next);
            }
        }
    }

    /// The common children that stay where they are, and behind which something changes. `None`
    /// stands for the start of the list.
    fn anchors_of_changes(
        &self,
        order: &World,
        moved: &BTreeSet<EntityId>,
    ) -> BTreeSet<Option<EntityId>> {
        let of_moved = moved.iter().map(|&id| earlier(order, id).find(|&it| self.is_common(it)));
        let of_newcomers = self.newcomers.iter().filter(|&&id| !self.is_common(id)).map(|&id| {
            let is_ours = self.sides.ours.parent(id) == Some(self.parent);
            let side = self.sides.side(if is_ours { Side::Ours } else { Side::Theirs });
            // Of several newcomers behind one anchor, only the first has to find it.
            earlier(side, id).find(|it| self.is_common(*it) || self.newcomers.contains(it))
        });
        let stays = |id: EntityId| self.is_common(id) && !moved.contains(&id);
        of_moved.chain(of_newcomers).filter(|anchor| anchor.is_none_or(stays)).collect()
    }

    fn anchored_at(&self, anchor: Option<EntityId>) -> impl Iterator<Item = EntityId> {
        let mut of_each_side = [self.sides.ours, self.sides.theirs].map(|side| {
            let behind = self.after(side, anchor).take_while(|&id| !self.is_common(id));
            Vec::from_iter(behind.filter(|&id| self.is_child(id)))
        });
        // By id, so that it does not matter which side is ours.
        of_each_side.sort();
        of_each_side.into_iter().flatten()
    }

    fn after(&self, side: &World, anchor: Option<EntityId>) -> impl Iterator<Item = EntityId> {
        let all = side.children(self.parent).take_while(move |_| anchor.is_none());
        all.chain(anchor.into_iter().flat_map(|anchor| later(side, anchor)))
    }

    /// Whether `id` is a child in the result.
    fn is_child(&self, id: EntityId) -> bool {
        let is_kept = self.moves.contains_key(&id) || self.sides.survives(Side::Ours, id);
        is_kept && self.sides.planned_parent(id, self.moves) == Some(self.parent)
    }

    fn is_common(&self, id: EntityId) -> bool {
        let both = [self.sides.ours, self.sides.theirs];
        both.iter().all(|side| side.parent(id) == Some(self.parent)) && self.is_child(id)
    }
}
