//! Issues the ids of spawned entities, and remembers enough never to issue an id twice.
//!
//! A spawned id is an index and a generation. Its *key* is the id without the generation, so here a
//! key stands for an index. An index is in one of four conditions:
//!
//! - *fresh*: it has never been used;
//! - *occupied*: a living entity has it, which only the *roster*, the set of living ids, records;
//! - *free*: it is vacant, and will be issued again with the next generation;
//! - *retired*: it is vacant, and its generations have run out.
//!
//! This file keeps those books, and `placement.rs` chooses the index of each spawn.

use std::collections::BTreeMap;

use super::free_list::FreeList;
use super::kinds::Kinds;
use super::stretches::{Owner, Stretches};
use crate::id::{EntityId, IdPolicy, Key};
use crate::storage::{Column, Meter};

/// Records for each index its *latest* generation, the highest that it has ever had, and whether
/// the index is free.
///
/// Only [`restore`](Self::restore) lowers a latest generation. The occupant's generation is stored
/// separately, in the roster, because it is lower when an old entity has been inserted again.
#[derive(Clone)]
pub struct Allocator {
    policy: IdPolicy,
    /// Whether the world's holder wants unique ids. It is not saved, and the policy has the last
    /// word.
    pub(super) prefers_unique: bool,
    /// The *used prefix* of each stretch of indexes, and its owner.
    pub(super) stretches: Stretches,
    /// Empty unless the policy is `ByKind`.
    pub(super) kinds: Kinds,
    /// The latest generations. An index in a used prefix that has no entry is at generation 0, so
    /// this is empty until an index is reused or an entity is inserted beyond the prefix. Under the
    /// policy `Packed24x8` these numbers keep counting after the 8-bit generation in an id has
    /// wrapped.
    pub(super) latest: Column<u32>,
    /// No latest generation is higher. It spares a despawn the look-up of whether its index
    /// retires.
    generation_bound: u32,
    pub(super) free: FreeList,
}

impl Allocator {
    pub fn new(policy: IdPolicy) -> Self {
        Self {
            policy,
            prefers_unique: false,
            stretches: Stretches::new(policy),
            kinds: Kinds::default(),
            latest: Column::default(),
            generation_bound: 0,
            free: FreeList::new(policy),
        }
    }

    /// An allocator under `policy` that has issued the same ids as this one, and that takes every
    /// index for vacant. Fails with an issued id that `policy` cannot hold.
    pub fn converted_to(&self, policy: IdPolicy) -> Result<Self, EntityId> {
        let mut converted = Self { prefers_unique: self.prefers_unique, ..Self::new(policy) };
        for (key, latest) in self.ahead_of(&Self::new(self.policy)) {
            let id = key.id(latest & self.policy.max_generation());
            if !policy.admits(id) {
                return Err(id);
            }
            converted.restore(key, Some(id.generation()));
        }
        Ok(converted)
    }

    /// Whether spawns take unique ids, and leave this allocator alone.
    #[inline]
    pub fn is_unique(&self) -> bool {
        self.policy.spawns_unique(self.prefers_unique)
    }

    pub fn prefers_unique(&self) -> bool {
        self.prefers_unique
    }

    #[inline]
    pub fn policy(&self) -> IdPolicy {
        self.policy
    }

    /// Takes a key off the free list, and returns its id in the next generation.
    #[inline(never)]
    pub(super) fn reissue(&mut self, key: Key) -> EntityId {
        self.free.remove(self.owner_of(key), key);
        self.next_generation(key)
    }

    /// Returns the id of a used index in the next generation, and records that as the latest.
    #[inline]
    pub(super) fn next_generation(&mut self, key: Key) -> EntityId {
        let generation = match self.latest.get_mut(key) {
            Some(latest) => {
                *latest = latest.wrapping_add(1);
                *latest
            }
            // A free index has been used before, so without an entry it was at generation 0.
            None => {
                self.latest.set(key, 1);
                1
            }
        };
        self.generation_bound = self.generation_bound.max(generation);
        key.id(generation & self.policy.max_generation())
    }

    /// Records that the spawned id `id`, which another world may have issued, is now alive.
    pub fn occupy(&mut self, id: EntityId) {
        self.raise(id.key(), id.generation());
        self.free.remove(self.owner_of(id.key()), id.key());
    }

    /// Records that a used index is now vacant. It becomes free, unless it is retired.
    #[inline(always)]
    pub fn vacate(&mut self, key: Key) {
        if self.generation_bound >= self.policy.max_generation() && self.is_retired(key) {
            self.free.remove(self.owner_of(key), key);
        } else {
            self.free.insert(self.owner_of(key), key);
        }
    }

    /// Raises the latest generation of each index to that in `other`, wherever `other` is ahead. An
    /// index that rises becomes free or retired, unless `is_occupied` says that a living entity has
    /// it. The cost is proportional to the difference between the two.
    pub fn catch_up_with(&mut self, other: &Self, is_occupied: impl Fn(Key) -> bool) {
        // The comparison is lazy, so it needs a snapshot that the loop does not change.
        let snapshot = self.clone();
        for (key, generation) in other.ahead_of(&snapshot) {
            if self.raise(key, generation) && !is_occupied(key) {
                self.vacate(key);
            }
        }
    }

    /// For each index whose latest generation is higher here than in `base`, the first id that was
    /// issued there after `base`. A merge uses this to find the indexes that both sides have
    /// spawned into.
    pub fn issued_since(&self, base: &Self) -> BTreeMap<Key, EntityId> {
        let next = |key| base.latest(key).map_or(0, |latest| latest.wrapping_add(1));
        let first_id = |key: Key| key.id(next(key) & self.policy.max_generation());
        self.ahead_of(base).map(|(key, _)| (key, first_id(key))).collect()
    }

    /// The indexes whose latest generation is higher here than in `other`, with that generation.
    fn ahead_of<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (Key, u32)> {
        let ahead = self.differences(other).filter(|(_, ours, theirs)| ours > theirs);
        ahead.filter_map(|(key, ours, _)| Some((key, ours?)))
    }

    /// The indexes whose latest generations differ, in ascending order. Each item is the key, its
    /// latest generation here, and its latest generation in `other`.
    pub fn differences<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (Key, Option<u32>, Option<u32>)> {
        // An index can differ only if its entries in `latest` do, or just one prefix includes it.
        let mut keys = Vec::from_iter(self.latest.as_any().keys_unlike(&other.latest));
        keys.extend(self.stretches.differences(&other.stretches).map(Key::spawned));
        keys.sort();
        keys.dedup();
        let candidates = keys.into_iter().map(|key| (key, self.latest(key), other.latest(key)));
        candidates.filter(|(_, ours, theirs)| ours != theirs)
    }

    /// Whether the two allocators will issue the same ids, given that the same ids are alive.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let queued = self.free.queue_differences(&other.free);
        self.policy == other.policy
            && self.differences(other).next().is_none()
            && self.kinds.changes_since(&other.kinds).is_none()
            && queued.into_iter().all(|(_, ours, theirs)| ours == theirs)
    }

    /// Overwrites the latest generation of an index, even with a lower one, and marks the index as
    /// vacant. `None` makes it fresh again. Loading and replaying use this to reproduce a saved
    /// allocator.
    pub fn restore(&mut self, key: Key, latest: Option<u32>) {
        // A used prefix cannot contain a fresh index. Shrink the prefix until it ends before `key`,
        // and give each index that leaves it an entry in `latest`.
        let index = key.spawned_index();
        while latest.is_none() && self.stretches.prefix(index).end > index.into() {
            let last = Key::spawned((self.stretches.prefix(index).end - 1) as u32);
            self.latest.put(last, self.latest(last));
            self.stretches.get_mut(index).used -= 1;
        }
        self.latest.remove(key);
        match latest {
            Some(generation) => {
                self.raise(key, generation);
                self.vacate(key);
            }
            None => self.free.remove(self.owner_of(key), key),
        }
    }

    pub fn free_list(&self) -> &FreeList {
        &self.free
    }

    pub fn kinds(&self) -> &Kinds {
        &self.kinds
    }

    /// The kind that owns the block of a spawned key.
    #[inline]
    pub(super) fn owner_of(&self, key: Key) -> Owner {
        self.stretches.get(key.spawned_index()).owner
    }

    pub fn measure(&self, meter: &mut Meter) {
        self.stretches.measure(meter);
        self.kinds.measure(meter);
        self.latest.as_any().tree().measure(meter);
        self.free.measure(meter);
    }

    /// The latest generation of a spawned index, or `None` if the index is fresh.
    #[inline]
    pub fn latest(&self, key: Key) -> Option<u32> {
        let index = key.spawned_index();
        let is_in_prefix = || u64::from(index) < self.stretches.prefix(index).end;
        self.latest.get(key).copied().or_else(|| is_in_prefix().then_some(0))
    }

    /// Whether an index has had its last generation. `Packed24x8` wraps around instead of retiring.
    #[inline]
    fn is_retired(&self, key: Key) -> bool {
        self.latest.get(key) == Some(&self.policy.max_generation())
            && self.policy != IdPolicy::Packed24x8
    }

    /// Raises the latest generation of an index to at least `generation`. Returns whether it rose.
    fn raise(&mut self, key: Key, generation: u32) -> bool {
        if self.latest(key) >= Some(generation) {
            return false;
        }
        let index = key.spawned_index();
        self.generation_bound = self.generation_bound.max(generation);
        let joins_prefix = u64::from(index) == self.stretches.prefix(index).end;
        // Generation 0 inside the used prefix needs no entry.
        if generation > 0 || !joins_prefix {
            self.latest.set(key, generation);
        }
        if joins_prefix {
            self.extend_used_prefix(key, 1);
        }
        true
    }

    /// Marks `count` indexes as used, starting at `first`, the lowest fresh key of its stretch.
    #[inline]
    pub(super) fn extend_used_prefix(&mut self, first: Key, count: u32) {
        let index = first.spawned_index();
        // The prefix must end at a fresh index, so it also takes in any indexes right after it that
        // inserted entities have already used.
        let mut end = u64::from(index) + u64::from(count);
        while !self.latest.is_empty()
            && end < self.stretches.range(index).end
            && self.latest.contains(Key::spawned(end as u32))
        {
            end += 1;
        }
        self.stretches.get_mut(index).used += (end - u64::from(index)) as u32;
    }

    /// Panics unless each used index is exactly one of occupied, free and retired.
    #[cfg(test)]
    pub fn check(&self, occupants: &[EntityId]) {
        let mut used = std::collections::BTreeSet::from_iter(self.latest.as_any().check());
        for index in self.stretches.differences(&Stretches::new(self.policy)) {
            used.insert(Key::spawned(index));
            let end = self.stretches.prefix(index).end;
            let is_fresh = || self.latest(Key::spawned(end as u32)).is_none();
            assert!(end == self.stretches.range(index).end || is_fresh(), "a prefix ends too soon");
        }
        for id in occupants {
            assert!(self.latest(id.key()) >= Some(id.generation()), "{id} is ahead of its index");
            used.remove(&id.key());
        }
        used.retain(|&key| !self.is_retired(key));
        assert_eq!(self.free.check(|key| self.owner_of(key)), Vec::from_iter(used));
        self.check_owners();
    }
}
