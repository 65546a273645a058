//! Which ids are alive in a world.

use super::allocator::Allocator;
use super::column::{AnyColumn, Column};
use super::key_set::KeySet;
use super::mask::Mask;
use super::meter::Meter;
use crate::error::Error;
use crate::id::{EntityId, IdPolicy, Key, Origin};

/// The living ids, and the allocator of new ones.
#[derive(Clone)]
pub struct Roster {
    alive: KeySet,
    len: usize,
    /// The generation of each slot's occupant, where that is not 0. It lingers in a vacant slot.
    generations: Column<u32>,
    allocator: Allocator,
}

impl Roster {
    pub fn new(policy: IdPolicy) -> Self {
        Self {
            alive: KeySet::default(),
            len: 0,
            generations: Column::default(),
            allocator: Allocator::new(policy),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn policy(&self) -> IdPolicy {
        self.allocator.policy()
    }

    #[inline]
    pub fn alive(&self) -> &KeySet {
        &self.alive
    }

    #[inline]
    pub fn generations(&self) -> &Column<u32> {
        &self.generations
    }

    #[inline]
    pub fn contains(&self, id: EntityId) -> bool {
        self.owns_slot(id) && self.alive.contains(id.key())
    }

    /// Whether any values at the id's key are its own. Columns hold values only for the living,
    /// so this is all that a read must check. It walks no tree until a slot has been reused.
    #[inline]
    pub fn owns_slot(&self, id: EntityId) -> bool {
        self.generation(id.key()) == id.generation()
    }

    #[inline]
    pub fn occupant(&self, key: Key) -> Option<EntityId> {
        self.alive.contains(key).then(|| key.id(self.generation(key)))
    }

    #[inline]
    pub fn spawn(&mut self) -> Result<EntityId, Error> {
        let policy = self.policy();
        let id = if policy == IdPolicy::Unique {
            self.unused_unique()
        } else {
            self.allocator.issue().ok_or(Error::IdsExhausted { policy })?
        };
        self.enter(id);
        Ok(id)
    }

    pub fn insert(&mut self, id: EntityId) -> Result<(), Error> {
        let policy = self.policy();
        if !policy.admits(id) {
            return Err(Error::InvalidId { id, policy });
        }
        if let Some(occupant) = self.occupant(id.key()) {
            return Err(Error::IdTaken { id, occupant });
        }
        if id.origin() == Origin::Spawned {
            self.allocator.occupy(id);
        }
        self.enter(id);
        Ok(())
    }

    /// Removes an id that [owns its slot](Self::owns_slot). Tells whether it was alive.
    #[inline]
    pub fn remove(&mut self, id: EntityId) -> bool {
        let was_alive = self.alive.remove(id.key());
        if was_alive {
            self.len -= 1;
            if id.origin() == Origin::Spawned {
                self.allocator.vacate(id.key());
            }
        }
        was_alive
    }

    /// The slots whose occupants differ, in ascending order, with the occupant on each side.
    pub fn differences<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (Option<EntityId>, Option<EntityId>)> {
        let toggled = self.alive.unshared(&other.alive).flat_map(|(number, a, b)| {
            let [a, b] = [a, b].map(|mask| mask.copied().unwrap_or(Mask::EMPTY));
            ((a | b) & !(a & b)).slots().map(move |slot| Key::new(number, slot))
        });
        let recycled = self.generations.differences(&other.generations).map(|(key, ..)| key);
        let mut keys: Vec<Key> = toggled.chain(recycled).collect();
        keys.sort();
        keys.dedup();
        (keys.into_iter())
            .map(|key| (self.occupant(key), other.occupant(key)))
            .filter(|(ours, theirs)| ours != theirs)
    }

    /// Makes sure that no id that `other` has issued is issued here. Costs what differs between
    /// the two allocators. Rosters of different policies have nothing to tell each other.
    pub fn absorb_allocator(&mut self, other: &Self) {
        if self.policy() == other.policy() {
            self.allocator.absorb(&other.allocator, &self.alive);
        }
    }

    /// Like [`absorb_allocator`](Self::absorb_allocator), where `later` has seen every id that this
    /// roster has. Costs only what differs among the living, however far the allocators are apart.
    pub fn adopt_allocator(&mut self, later: &Self) {
        if self.policy() != later.policy() {
            return;
        }
        let mut allocator = later.allocator.clone();
        for occupants in self.differences(later) {
            match occupants {
                (Some(id), _) if id.origin() == Origin::Spawned => allocator.occupy(id),
                (None, Some(id)) if id.origin() == Origin::Spawned => allocator.vacate(id.key()),
                _ => {}
            }
        }
        self.allocator = allocator;
    }

    pub fn allocator(&self) -> &Allocator {
        &self.allocator
    }

    /// Sets a slot's latest generation as a file gives it, though not below its occupant's. Tells
    /// whether the policy has such a slot.
    pub fn restore_slot(&mut self, index: u32, latest: Option<u32>) -> bool {
        let (policy, key) = (self.policy(), Key::spawned(index));
        let fits = latest <= Some(policy.max_generation()) || policy == IdPolicy::Packed24x8;
        if !fits || !policy.indexes().contains(&index) {
            return false;
        }
        self.allocator.restore(key, latest);
        if let Some(occupant) = self.occupant(key) {
            self.allocator.occupy(occupant);
        }
        true
    }

    /// Sends a free slot to the back of the queue, if the policy has one.
    pub fn requeue(&mut self, key: Key) {
        self.allocator.requeue(key);
    }

    pub fn measure(&self, meter: &mut Meter) {
        self.alive.measure(meter);
        self.generations.measure(meter);
        self.allocator.measure(meter);
    }

    #[inline]
    fn generation(&self, key: Key) -> u32 {
        self.generations.get(key).copied().unwrap_or(0)
    }

    #[inline]
    fn enter(&mut self, id: EntityId) {
        if !self.owns_slot(id) {
            self.set_generation(id);
        }
        self.alive.insert(id.key());
        self.len += 1;
    }

    #[inline(never)]
    fn set_generation(&mut self, id: EntityId) {
        match id.generation() {
            0 => drop(self.generations.remove(id.key())),
            generation => self.generations.set(id.key(), generation),
        }
    }

    /// An id parsed from text may lie just ahead of the counter.
    fn unused_unique(&self) -> EntityId {
        loop {
            let id = EntityId::unique();
            if !self.alive.contains(id.key()) {
                return id;
            }
        }
    }

    /// Panics unless the count and the allocator agree with the living ids.
    #[cfg(test)]
    pub fn check(&self) {
        self.alive.check();
        AnyColumn::check(&self.generations);
        let mut ids: Vec<_> = self.alive.keys().filter_map(|key| self.occupant(key)).collect();
        assert_eq!(ids.len(), self.len);
        assert!(ids.iter().all(|&id| self.policy().admits(id)));
        ids.retain(|id| id.origin() == Origin::Spawned);
        self.allocator.check(&ids);
    }
}

impl PartialEq for Roster {
    fn eq(&self, other: &Self) -> bool {
        self.len == other.len && self.differences(other).next().is_none()
    }
}
