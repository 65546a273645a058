//! Merging parents and sibling order.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;

use super::{Changes, Conflict, Merger, Side};
use crate::change::{Difference, Placement};
use crate::id::EntityId;

/// Parents that are to replace those that our side has.
type Moves = BTreeMap<EntityId, Option<EntityId>>;

impl Merger<'_> {
    pub(super) fn merge_hierarchy(
        &mut self,
        changes: &Changes,
        arrivals: &[EntityId],
    ) -> Vec<Placement> {
        let mut moves: Moves =
            arrivals.iter().map(|&id| (id, self.parent_on(Side::Theirs, id))).collect();
        // The parents whose children are to be put in order, and their newcomers.
        let mut families = BTreeMap::<EntityId, BTreeSet<EntityId>>::new();
        for &change in changes {
            match change {
                Difference::Order { id } => _ = families.entry(id).or_default(),
                Difference::Parent { id, before, after } => {
                    let ours = self.ours.parent(id);
                    if ours == after
                        || self.takes_theirs([before, ours, after], Conflict::Parent { id })
                    {
                        moves.insert(id, self.parent_on(Side::Theirs, id));
                    }
                }
                _ => {}
            }
        }
        self.break_cycles(&mut moves);

        let mut places = Vec::new();
        for (&id, &parent) in &moves {
            places.push(Placement::new(id, None, None));
            if let Some(parent) = parent {
                families.entry(parent).or_default().insert(id);
            }
        }
        for (parent, mut children) in families {
            let stays = |&id: &_| !moves.contains_key(&id) && self.survives(Side::Ours, id);
            if self.survives(Side::Ours, parent) {
                children.extend(self.ours.children(parent).filter(stays));
            }
            let mut previous = None;
            for child in self.sibling_order(parent, &children) {
                places.push(Placement::new(child, Some(parent), previous.replace(child)));
            }
        }
        places
    }

    /// The entity's parent on one side, if that is in the result.
    fn parent_on(&self, side: Side, id: EntityId) -> Option<EntityId> {
        self.side(side).parent(id).filter(|&parent| self.survives(side, parent))
    }

    fn break_cycles(&mut self, moves: &mut Moves) {
        let (mut rooted, mut overruled) = (BTreeSet::new(), BTreeSet::new());
        let mut pending: Vec<_> = moves.keys().rev().copied().collect();
        while let Some(start) = pending.pop() {
            let Some(cycle) = self.cycle_above(start, moves, &mut rooted) else { continue };
            let side = self.decide(Conflict::Cycle { ids: cycle.clone() });
            for id in cycle.into_iter().filter(|&id| self.survives(side, id)) {
                let parent = self.parent_on(side, id);
                if parent != self.planned_parent(id, moves) {
                    // One that is overruled twice becomes a root, so that any resolver ends.
                    let is_first_time = overruled.insert(id);
                    moves.insert(id, parent.filter(|_| is_first_time));
                    pending.push(id);
                }
            }
            pending.push(start);
        }
    }

    /// Climbs to a cycle, or to a root. `rooted` remembers the entities that lead to a root.
    fn cycle_above(
        &self,
        start: EntityId,
        moves: &Moves,
        rooted: &mut BTreeSet<EntityId>,
    ) -> Option<Vec<EntityId>> {
        let climb = |from| successors(Some(from), |&id| self.planned_parent(id, moves));
        let mut passed = BTreeSet::new();
        let mut path = climb(start).take_while(|id| !rooted.contains(id));
        let Some(first) = path.find(|&id| !passed.insert(id)) else {
            rooted.extend(passed);
            return None;
        };
        let rest = climb(first).skip(1).take_while(|&id| id != first);
        Some([first].into_iter().chain(rest).collect())
    }

    fn planned_parent(&self, id: EntityId, moves: &Moves) -> Option<EntityId> {
        moves.get(&id).copied().unwrap_or_else(|| self.parent_on(Side::Ours, id))
    }

    /// The children that both sides have come in the order of the side that changed it. A child that
    /// only one side has stays behind the nearest common child that precedes it there.
    fn sibling_order(&mut self, parent: EntityId, children: &BTreeSet<EntityId>) -> Vec<EntityId> {
        let (base, sides) = (self.base, [self.ours, self.theirs]);
        let is_common = |&id: &EntityId| {
            children.contains(&id) && sides.iter().all(|side| side.parent(id) == Some(parent))
        };
        let [ours, theirs] =
            sides.map(|side| Vec::from_iter(side.children(parent).filter(is_common)));
        let is_reordered = |order: &[EntityId]| {
            let old = order.iter().copied().filter(|&id| base.parent(id) == Some(parent));
            old.ne(base.children(parent).filter(is_common))
        };
        let winner = match (is_reordered(&ours), is_reordered(&theirs)) {
            (true, false) => Side::Ours,
            (false, true) => Side::Theirs,
            _ if ours == theirs => Side::Ours,
            _ => self.decide(Conflict::Order { id: parent }),
        };
        let common = if winner == Side::Ours { ours } else { theirs };

        let mut newcomers = BTreeMap::<Option<EntityId>, [Vec<EntityId>; 2]>::new();
        for (at, side) in sides.into_iter().enumerate() {
            let mut anchor = None;
            for id in side.children(parent).filter(|id| children.contains(id)) {
                if is_common(&id) {
                    anchor = Some(id);
                } else {
                    newcomers.entry(anchor).or_default()[at].push(id);
                }
            }
        }
        let anchors = [None].into_iter().chain(common.into_iter().map(Some));
        let with_followers = anchors.flat_map(|anchor| {
            let mut newcomers = newcomers.remove(&anchor).unwrap_or_default();
            // By id, so that it does not matter which side is ours.
            newcomers.sort();
            anchor.into_iter().chain(newcomers.into_iter().flatten())
        });
        with_followers.collect()
    }
}
