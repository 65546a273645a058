//! Issues spawned ids, and remembers enough never to issue one twice.

use std::collections::BTreeMap;

use super::column::{AnyColumn, Column};
use super::free_list::FreeList;
use super::key_set::KeySet;
use super::meter::Meter;
use crate::id::{EntityId, IdPolicy, Key};

/// For each spawned index: the latest generation that it has seen, and whether it is free.
///
/// The latest generation never falls. It is kept apart from the occupant's, which is older when
/// an entity has been brought back.
#[derive(Clone)]
pub struct Allocator {
    policy: IdPolicy,
    /// The lowest index that was never used. One past `u32::MAX` when all were.
    fresh: u64,
    /// Latest generations, not wrapped. An index below `fresh` that has none here is at 0, so
    /// this is empty until a slot is reused.
    latest: Column<u32>,
    free: FreeList,
}

impl Allocator {
    pub fn new(policy: IdPolicy) -> Self {
        Self {
            policy,
            fresh: u64::from(*policy.indexes().start()),
            latest: Column::default(),
            free: FreeList::new(policy),
        }
    }

    #[inline]
    pub fn policy(&self) -> IdPolicy {
        self.policy
    }

    /// The next id, or `None` if the policy is full.
    #[inline]
    pub fn issue(&mut self) -> Option<EntityId> {
        let in_range = self.fresh <= u64::from(*self.policy.indexes().end());
        let fresh = in_range.then(|| Key::spawned(self.fresh as u32));
        if let Some(key) = self.free.next(fresh) {
            return Some(self.reissue(key));
        }
        let id = fresh?.id(0);
        self.advance_fresh();
        Some(id)
    }

    #[inline(never)]
    fn reissue(&mut self, key: Key) -> EntityId {
        let generation = self.latest(key).map_or(0, |latest| latest.wrapping_add(1));
        self.free.remove(key);
        self.latest.set(key, generation);
        key.id(generation & self.policy.max_generation())
    }

    /// Notes that a spawned id, issued here or elsewhere, now occupies its slot.
    pub fn occupy(&mut self, id: EntityId) {
        self.raise(id.key(), id.generation());
        self.free.remove(id.key());
    }

    /// Notes that a slot that has been used is vacant.
    #[inline]
    pub fn vacate(&mut self, key: Key) {
        if self.is_retired(key) {
            self.free.remove(key);
        } else {
            self.free.insert(key);
        }
    }

    /// Raises each slot to the generation that `other` has seen, at the cost of what differs.
    pub fn absorb(&mut self, other: &Self, alive: &KeySet) {
        let ours = self.clone();
        for (key, generation) in other.ahead_of(&ours) {
            if self.raise(key, generation) && !alive.contains(key) {
                self.vacate(key);
            }
        }
    }

    /// For each slot that has gone further here than in `base`, the first id after the base's.
    pub fn issued_since(&self, base: &Self) -> BTreeMap<Key, EntityId> {
        let next = |key| base.latest(key).map_or(0, |latest| latest.wrapping_add(1));
        let first = |key: Key| (key, key.id(next(key) & self.policy.max_generation()));
        self.ahead_of(base).map(|(key, _)| first(key)).collect()
    }

    /// The generations that this allocator has seen and `other` has not.
    fn ahead_of<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (Key, u32)> {
        let ahead = self.differences(other).filter(|(_, ours, theirs)| ours > theirs);
        ahead.filter_map(|(key, ours, _)| Some((key, ours?)))
    }

    /// The slots whose latest generations differ, in ascending order, with that of each side.
    pub fn differences<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (Key, Option<u32>, Option<u32>)> {
        let first_used = self.fresh.min(other.fresh)..self.fresh.max(other.fresh);
        let mut keys = self.latest.keys_unlike(Some(&other.latest));
        keys.extend(first_used.map(|index| Key::spawned(index as u32)));
        keys.sort();
        keys.dedup();
        let both = keys.into_iter().map(|key| (key, self.latest(key), other.latest(key)));
        both.filter(|(_, ours, theirs)| ours != theirs)
    }

    /// Whether the two go on to issue the same ids.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let places = self.free.queue_differences(&other.free);
        self.policy == other.policy
            && self.differences(other).next().is_none()
            && places.into_iter().all(|(_, ours, theirs)| ours == theirs)
    }

    /// Sets a slot's latest generation, even to a lower one or to none, and takes it to be vacant.
    pub fn restore(&mut self, key: Key, latest: Option<u32>) {
        while latest.is_none() && self.fresh > key.spawned_index().into() {
            let last = Key::spawned((self.fresh - 1) as u32);
            self.latest.put(last, self.latest(last));
            self.fresh -= 1;
        }
        self.latest.remove(key);
        match latest {
            Some(generation) => {
                self.raise(key, generation);
                self.vacate(key);
            }
            None => self.free.remove(key),
        }
    }

    pub fn free_list(&self) -> &FreeList {
        &self.free
    }

    pub fn requeue(&mut self, key: Key) {
        self.free.requeue(key);
    }

    pub fn measure(&self, meter: &mut Meter) {
        self.latest.measure(meter);
        self.free.measure(meter);
    }

    /// `None` for a slot that was never used.
    #[inline]
    fn latest(&self, key: Key) -> Option<u32> {
        let below_fresh = u64::from(key.spawned_index()) < self.fresh;
        self.latest.get(key).copied().or(below_fresh.then_some(0))
    }

    #[inline]
    fn is_retired(&self, key: Key) -> bool {
        self.latest.get(key) == Some(&self.policy.max_generation())
            && self.policy != IdPolicy::Packed24x8
    }

    /// Tells whether the generation is news.
    fn raise(&mut self, key: Key, generation: u32) -> bool {
        if self.latest(key) >= Some(generation) {
            return false;
        }
        let is_fresh = u64::from(key.spawned_index()) == self.fresh;
        if generation > 0 || !is_fresh {
            self.latest.set(key, generation);
        }
        if is_fresh {
            self.advance_fresh();
        }
        true
    }

    /// Steps over the indexes that inserted entities have used ahead of their turn.
    #[inline]
    fn advance_fresh(&mut self) {
        self.fresh += 1;
        while let Ok(index) = u32::try_from(self.fresh)
            && self.latest.get(Key::spawned(index)).is_some()
        {
            self.fresh += 1;
        }
    }

    /// Panics unless each used slot is exactly one of occupied, free and retired.
    #[cfg(test)]
    pub fn check(&self, occupants: &[EntityId]) {
        use std::collections::BTreeSet;

        AnyColumn::check(&self.latest);
        let below_fresh = u64::from(*self.policy.indexes().start())..self.fresh;
        let mut used: BTreeSet<_> = below_fresh.map(|index| Key::spawned(index as u32)).collect();
        used.extend(self.latest.keys());
        for id in occupants {
            assert!(self.latest(id.key()) >= Some(id.generation()), "{id} is ahead of its slot");
            used.remove(&id.key());
        }
        used.retain(|&key| !self.is_retired(key));
        assert_eq!(self.free.check(), Vec::from_iter(used));
        assert_eq!(self.latest(Key::spawned(self.fresh as u32)), None);
    }
}
