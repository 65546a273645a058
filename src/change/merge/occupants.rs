//! The first phase of a merge: decides which entity, if any, occupies each key of the result.
//!
//! A *key* is an id without its generation. Wherever a side has spawned or despawned, the result
//! takes that key whole from one side, the *winner*, unless both sides did the same. The result
//! starts as a copy of our world, so only the keys that their side wins need an edit.

use std::collections::{BTreeMap, BTreeSet};

use super::{Conflict, Side, Sides, WorldMerger};
use crate::change::Difference;
use crate::id::{EntityId, Key};
use crate::world::World;

impl WorldMerger<'_> {
    /// Fills in [`Sides::winners`]. Returns the keys of our entities that must be despawned, and
    /// the ids of their entities that must be inserted. The changes are those since the base, and
    /// ours leave out the values. The entities in `wanted` count as edited on both sides, so
    /// despawning one on just one side is a conflict.
    pub(super) fn merge_occupants(
        &mut self,
        our_changes: &[Difference],
        their_changes: &[Difference],
        wanted: &BTreeSet<EntityId>,
    ) -> (Vec<Key>, Vec<EntityId>) {
        let Sides { base: base_world, ours: our_world, theirs: their_world, .. } = self.sides;
        // Our changes to values matter only on the entities that their side has despawned.
        let mut written = wanted.clone();
        written.extend(their_changes.iter().filter_map(|change| match *change {
            Difference::Despawned { id } if our_world.contains(id) => {
                (!our_world.state().has_values_of(base_world.state(), id)).then_some(id)
            }
            _ => None,
        }));
        let our_edits = edited(our_changes, &written, our_world, their_world);
        let their_edits = edited(their_changes, wanted, their_world, our_world);
        let clashes = issued_by_both(&self.sides);

        let mut keys = BTreeSet::from_iter(clashes.keys().copied());
        for change in our_changes.iter().chain(their_changes) {
            if let Difference::Spawned { id } | Difference::Despawned { id } = change {
                keys.insert(id.key());
            }
        }
        let mut disputed = BTreeSet::new();
        // The entities that one side despawned but the result keeps, each with the side that has
        // it.
        let mut rescued = Vec::new();
        for key in keys {
            let base = occupant(base_world, key);
            let ours = occupant(our_world, key);
            let theirs = occupant(their_world, key);
            let conflict = match (base, clashes.get(&key)) {
                // The base's entity is alive on both sides, so its changes are combined later.
                (Some(_), _) if ours == base && theirs == base => continue,
                (_, Some(&id)) => Some(Conflict::IdClash { id }),
                // One side edited the base's entity, and the other side despawned it.
                (Some(id), _) if ours == base && our_edits.contains(&id) => {
                    Some(Conflict::Despawned { id, by: Side::Theirs })
                }
                (Some(id), _) if theirs == base && their_edits.contains(&id) => {
                    Some(Conflict::Despawned { id, by: Side::Ours })
                }
                // Only one side changed the occupant.
                _ if ours == base || theirs == base => None,
                // Both sides despawned the entity, or both inserted the same one.
                _ if ours == theirs && ours.is_none_or(|id| self.is_same_on_both(id)) => continue,
                // Both sides changed the occupant, which conflicts only if both have an entity
                // there.
                _ => theirs.and(ours).map(|id| Conflict::IdClash { id }),
            };
            let winner = match conflict.clone() {
                Some(conflict) => {
                    disputed.insert(key);
                    self.resolver.decide(conflict)
                }
                // The side that made the change wins. If both did, the side that has an entity
                // wins.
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

        let mut despawned = Vec::new();
        let mut arrivals = Vec::new();
        for (&key, _) in self.sides.winners.iter().filter(|&(_, &side)| side == Side::Theirs) {
            despawned.extend(occupant(our_world, key).map(EntityId::key));
            arrivals.extend(occupant(their_world, key));
        }
        (despawned, arrivals)
    }

    /// Keeps the descendants that were despawned along with the `rescued` entities, each of which
    /// comes with the side that still has it. A descendant is not kept if the other side has reused
    /// its key, or if that key is `disputed`: the subject of a conflict of its own.
    fn rescue_descendants(&mut self, mut rescued: Vec<(EntityId, Side)>, disputed: &BTreeSet<Key>) {
        while let Some((parent, side)) = rescued.pop() {
            for child in self.sides.world(side).children(parent) {
                let key = child.key();
                let is_vacated = occupant(self.sides.world(side.other()), key).is_none();
                if is_vacated && self.sides.base.contains(child) && !disputed.contains(&key) {
                    self.sides.winners.insert(key, side);
                    rescued.push((child, side));
                }
            }
        }
    }

    /// Whether the entity has the same components, GUID and parent on both sides.
    fn is_same_on_both(&self, id: EntityId) -> bool {
        self.sides.ours.entity(id) == self.sides.theirs.entity(id)
            && self.sides.ours.parent(id) == self.sides.theirs.parent(id)
    }
}

/// The living entity at `key`, if any.
fn occupant(world: &World, key: Key) -> Option<EntityId> {
    world.state().roster().occupant(key)
}

/// The keys that both sides have spawned into since the base, even if the entities have since been
/// despawned. Each comes with the first id that our side issued there.
fn issued_by_both(sides: &Sides) -> BTreeMap<Key, EntityId> {
    let base = sides.base.state().roster().allocator();
    let mut ours = sides.ours.state().roster().allocator().issued_since(base);
    let theirs = sides.theirs.state().roster().allocator().issued_since(base);
    ours.retain(|key, _| theirs.contains_key(key));
    ours
}

/// The entities that `side` has changed, moved or given a child according to its `changes`, and
/// those in `wanted`. It is a conflict if the `other` side has despawned any of them.
fn edited(
    changes: &[Difference],
    wanted: &BTreeSet<EntityId>,
    side: &World,
    other: &World,
) -> BTreeSet<EntityId> {
    let mut ids = wanted.clone();
    for change in changes {
        ids.extend(change.id());
        if let Difference::Parent { after, .. } = *change {
            ids.extend(after);
        }
    }
    // If the other side has despawned an edited entity, the ancestors that it despawned too count
    // as edited, so that a resolver can bring the entity back in its place.
    for lost in Vec::from_iter(ids.iter().copied().filter(|&id| !other.contains(id))) {
        for ancestor in side.ancestors(lost) {
            if other.contains(ancestor) || !ids.insert(ancestor) {
                break;
            }
        }
    }
    ids
}
