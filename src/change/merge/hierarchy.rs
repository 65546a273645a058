//! The last phase of a merge: decides the parent of each entity, breaks any cycles that the moves
//! of both sides form together, and has [`SiblingMerge`] put each affected parent's children in
//! order.
//!
//! The result starts as a copy of our world. `moves` holds the new parents that are planned so far,
//! and any other entity keeps the parent that it has on our side.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::{once, successors};

use super::siblings::SiblingMerge;
use super::sides::NewParents;
use super::{Conflict, Side, WorldMerger};
use crate::change::order::Relinked;
use crate::change::{Difference, Placement};
use crate::id::EntityId;

impl WorldMerger<'_> {
    /// The moves that turn our hierarchy into the result's.
    ///
    /// `changes` are their side's changes to the entities that both sides keep, `arrivals` are the
    /// entities that come whole from their side, and `relinked` lists the children whose parent or
    /// previous sibling either side changed.
    pub(super) fn merge_hierarchy(
        &mut self,
        changes: &[Difference],
        arrivals: &[EntityId],
        relinked: &Relinked,
    ) -> Vec<Placement> {
        let mut moves: NewParents =
            arrivals.iter().map(|&id| (id, self.sides.parent_on(Side::Theirs, id))).collect();
        // The parents whose children must be put in order, each with the children that `moves` puts
        // under it.
        let mut to_order = BTreeMap::<EntityId, BTreeSet<EntityId>>::new();
        for &change in changes {
            if let Difference::Order { id } = change {
                to_order.insert(id, BTreeSet::new());
            } else if let Difference::Parent { id, before, after } = change {
                let ours = self.sides.ours.parent(id);
                let theirs = self.sides.parent_on(Side::Theirs, id);
                let conflict = Conflict::Parent { id };
                if ours == after {
                    // Both sides chose the same parent id. If each spawned its own entity under
                    // that id, the child goes to whichever of the two is in the result.
                    moves.insert(id, theirs.or(self.sides.parent_on(Side::Ours, id)));
                } else if self.resolver.takes_theirs([before, ours, after], conflict) {
                    moves.insert(id, theirs);
                }
            }
        }
        self.break_cycles(&mut moves);

        // Every moved entity first becomes a root. The loop after this one attaches it again.
        let mut places = Vec::new();
        for (&id, &parent) in &moves {
            places.push(Placement::new(id, None, None));
            if let Some(parent) = parent {
                to_order.entry(parent).or_default().insert(id);
            }
        }
        let sides = &self.sides;
        for (&parent, reattached) in &to_order {
            let siblings = SiblingMerge { sides, parent, moves: &moves, reattached, relinked };
            let ask = || self.resolver.decide(Conflict::Order { id: parent });
            siblings.place(siblings.winner().unwrap_or_else(ask), &mut places);
        }
        places
    }

    /// Changes `moves` until the planned parents form no cycle. Each cycle is a conflict, and its
    /// entities get the parents that they have on the chosen side.
    fn break_cycles(&mut self, moves: &mut NewParents) {
        let mut rooted = BTreeSet::new();
        let mut overruled = BTreeSet::new();
        // Our own hierarchy has no cycle, so every cycle passes through a moved entity. The stack
        // is reversed so that conflicts are found in ascending order of ids.
        let mut pending: Vec<_> = moves.keys().rev().copied().collect();
        while let Some(start) = pending.pop() {
            let Some(cycle) = self.cycle_above(start, moves, &mut rooted) else { continue };
            let side = self.resolver.decide(Conflict::Cycle { ids: cycle.clone() });
            for id in cycle.into_iter().filter(|&id| self.sides.survives(side, id)) {
                let parent = self.sides.parent_on(side, id);
                if parent != self.sides.planned_parent(id, moves) {
                    // An entity that is overruled a second time becomes a root. Otherwise a
                    // resolver that alternates between the sides could keep this loop going for
                    // ever.
                    let is_first_time = overruled.insert(id);
                    moves.insert(id, if is_first_time { parent } else { None });
                    pending.push(id);
                }
            }
            // The new parents may form another cycle above `start`.
            pending.push(start);
        }
    }

    /// Follows the planned parents upwards from `start`, and returns the cycle that they run into,
    /// or `None` if they reach a root. `rooted` caches the entities that are known to lead to a
    /// root.
    fn cycle_above(
        &self,
        start: EntityId,
        moves: &NewParents,
        rooted: &mut BTreeSet<EntityId>,
    ) -> Option<Vec<EntityId>> {
        let climb = |from| successors(Some(from), |&id| self.sides.planned_parent(id, moves));
        let mut visited = BTreeSet::new();
        for id in climb(start).take_while(|id| !rooted.contains(id)) {
            if !visited.insert(id) {
                let rest = climb(id).skip(1).take_while(|&above| above != id);
                return Some(once(id).chain(rest).collect());
            }
        }
        rooted.extend(visited);
        None
    }
}
