//! Which entity a merge leaves in each index.

use std::collections::{BTreeMap, BTreeSet};

use super::{Changes, Conflict, Merger, Side};
use crate::change::Difference;
use crate::id::{EntityId, Key};
use crate::world::World;

impl Merger<'_> {
    /// Settles the winners, and returns the keys of our entities that go, and the
    /// entities that come from their side.
    pub(super) fn merge_occupants(
        &mut self,
        our_changes: &Changes,
        their_changes: &Changes,
        wanted: &BTreeSet<EntityId>,
    ) -> (Vec<Key>, Vec<EntityId>) {
        let our_edits = edited(our_changes, wanted, self.sides.ours, self.sides.theirs);
        let their_edits = edited(their_changes, wanted, self.sides.theirs, self.sides.ours);
        let clashes = self.issued_by_both();

        let mut keys = BTreeSet::from_iter(clashes.keys().copied());
        keys.extend(our_changes.iter().chain(their_changes).filter_map(|change| match change {
            Difference::Spawned { id } | Difference::Despawned { id } => Some(id.key()),
            _ => None,
        }));
        let mut disputed = BTreeSet::new();
        let mut rescued = Vec::new();
        for key in keys {
            let [base, ours, theirs] =
                [self.sides.base, self.sides.ours, self.sides.theirs].map(|it| occupant(it, key));
            let conflict = match (base, clashes.get(&key)) {
                (Some(_), _) if ours == base && theirs == base => continue,
                (_, Some(&id)) => Some(Conflict::IdClash { id }),
                (Some(id), _) if ours == base && our_edits.contains(&id) => {
                    Some(Conflict::Despawned { id, by: Side::Theirs })
                }
                (Some(id), _) if theirs == base && their_edits.contains(&id) => {
                    Some(Conflict::Despawned { id, by: Side::Ours })
                }
                _ if ours == base || theirs == base => None,
                _ if ours == theirs && ours.is_none_or(|id| self.is_same_on_both(id)) => continue,
                _ => theirs.and(ours).map(|id| Conflict::IdClash { id }),
            };
            let winner = match conflict.clone() {
                Some(conflict) => {
                    disputed.insert(key);
                    self.judge.decide(conflict)
                }
                None if ours == base || (ours.is_none() && theirs != base) => Side::Theirs,
                None => Side::Ours,
            };
            self.sides.winners.insert(key, winner);
            if let Some(Conflict::Despawned { id, by }) = conflict
                && winner != by
            {
                rescued.push((id, winner));
            }
        }
        self.rescue_descendants(rescued, &disputed);

        let theirs = self.sides.winners.iter().filter(|&(_, &winner)| winner == Side::Theirs);
        let keys = theirs.map(|(&key, _)| key);
        let going = keys.clone().filter(|&key| occupant(self.sides.ours, key).is_some());
        (going.collect(), keys.filter_map(|key| occupant(self.sides.theirs, key)).collect())
    }

    /// Keeps what was despawned along with the entities that a side has kept by winning a conflict.
    fn rescue_descendants(&mut self, mut rescued: Vec<(EntityId, Side)>, disputed: &BTreeSet<Key>) {
        while let Some((parent, side)) = rescued.pop() {
            for child in self.sides.side(side).children(parent) {
                let is_vacated = occupant(self.sides.side(side.other()), child.key()).is_none();
                if is_vacated && self.sides.base.contains(child) && !disputed.contains(&child.key())
                {
                    self.sides.winners.insert(child.key(), side);
                    rescued.push((child, side));
                }
            }
        }
    }

    /// The first id that our side issued in each index that both sides spawned into.
    fn issued_by_both(&self) -> BTreeMap<Key, EntityId> {
        let base = self.sides.base.state().roster().allocator();
        let issued = |side: &World| side.state().roster().allocator().issued_since(base);
        let mut ours = issued(self.sides.ours);
        let theirs = issued(self.sides.theirs);
        ours.retain(|key, _| theirs.contains_key(key));
        ours
    }

    fn is_same_on_both(&self, id: EntityId) -> bool {
        self.sides.ours.entity(id) == self.sides.theirs.entity(id)
            && self.sides.ours.parent(id) == self.sides.theirs.parent(id)
    }
}

fn occupant(world: &World, key: Key) -> Option<EntityId> {
    world.state().roster().occupant(key)
}

/// The entities that a side changed or moved, or gave a child. Where the other side has despawned
/// one, its despawned ancestors count too, so that a resolver can bring it back in its place.
fn edited(
    changes: &Changes,
    wanted: &BTreeSet<EntityId>,
    side: &World,
    other: &World,
) -> BTreeSet<EntityId> {
    let new_parents = changes.iter().filter_map(|change| match change {
        Difference::Parent { after, .. } => *after,
        _ => None,
    });
    let mut ids = BTreeSet::from_iter(changes.iter().filter_map(Difference::id).chain(new_parents));
    ids.extend(wanted);
    for lost in Vec::from_iter(ids.iter().copied().filter(|&id| !other.contains(id))) {
        for above in side.ancestors(lost) {
            if other.contains(above) || !ids.insert(above) {
                break;
            }
        }
    }
    ids
}
