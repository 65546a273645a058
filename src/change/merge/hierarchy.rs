//! Merging parents.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;

use super::family::Family;
use super::sides::Moves;
use super::{Changes, Conflict, Merger, Side};
use crate::change::order::Relinked;
use crate::change::{Difference, Placement};
use crate::id::EntityId;

impl Merger<'_> {
    pub(super) fn merge_hierarchy(
        &mut self,
        changes: &Changes,
        arrivals: &[EntityId],
        relinked: &Relinked,
    ) -> Vec<Placement> {
        let mut moves: Moves =
            arrivals.iter().map(|&id| (id, self.sides.parent_on(Side::Theirs, id))).collect();
        // The parents whose children are to be put in order, and their newcomers.
        let mut families = BTreeMap::<EntityId, BTreeSet<EntityId>>::new();
        for &change in changes {
            match change {
                Difference::Order { id } => _ = families.entry(id).or_default(),
                Difference::Parent { id, before, after } => {
                    let ours = self.sides.ours.parent(id);
                    let theirs = self.sides.parent_on(Side::Theirs, id);
                    if ours == after {
                        // If both spawned that parent, the id means the one that won.
                        moves.insert(id, theirs.or(self.sides.parent_on(Side::Ours, id)));
                    } else if self
                        .judge
                        .takes_theirs([before, ours, after], Conflict::Parent { id })
                    {
                        moves.insert(id, theirs);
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
        for (&parent, newcomers) in &families {
            let family = Family { sides: &self.sides, parent, moves: &moves, newcomers, relinked };
            let winner = family.winner();
            let winner =
                winner.unwrap_or_else(|| self.judge.decide(Conflict::Order { id: parent }));
            family.place(winner, &mut places);
        }
        places
    }

    fn break_cycles(&mut self, moves: &mut Moves) {
        let mut rooted = BTreeSet::new();
        let mut overruled = BTreeSet::new();
        let mut pending: Vec<_> = moves.keys().rev().copied().collect();
        while let Some(start) = pending.pop() {
            let Some(cycle) = self.cycle_above(start, moves, &mut rooted) else { continue };
            let side = self.judge.decide(Conflict::Cycle { ids: cycle.clone() });
            for id in cycle.into_iter().filter(|&id| self.sides.survives(side, id)) {
                let parent = self.sides.parent_on(side, id);
                if parent != self.sides.planned_parent(id, moves) {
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
        let climb = |from| successors(Some(from), |&id| self.sides.planned_parent(id, moves));
        let mut passed = BTreeSet::new();
        let mut path = climb(start).take_while(|id| !rooted.contains(id));
        let Some(first) = path.find(|&id| !passed.insert(id)) else {
            rooted.extend(passed);
            return None;
        };
        let rest = climb(first).skip(1).take_while(|&id| id != first);
        Some([first].into_iter().chain(rest).collect())
    }
}
