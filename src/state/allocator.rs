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
//! The indexes are divided into [`Group`]s of 2²⁴. A spawn into a full group overflows into the
//! next.

use std::collections::BTreeMap;

use super::free_list::FreeList;
use crate::id::{EntityId, Group, IdPolicy, Key, PAGE_LEN};
use crate::storage::{Column, Leaf, Meter};

/// Records for each index its *latest* generation, the highest that it has ever had, and whether
/// the index is free.
///
/// Only [`restore`](Self::restore) lowers a latest generation. The occupant's generation is stored
/// separately, in the roster, because it is lower when an old entity has been inserted again.
#[derive(Clone)]
pub struct Allocator {
    policy: IdPolicy,
    /// Whether the world's holder wants unique ids. It is not saved, and the policy has the last word.
    pub(super) prefers_unique: bool,
    /// For each group, the length of its *used prefix*: how many indexes come before its lowest
    /// fresh index. Groups past the end of the list have an empty prefix.
    used: Vec<u32>,
    /// The latest generations. An index in a used prefix that has no entry is at generation 0, so
    /// this is empty until an index is reused or an entity is inserted beyond the prefix. Under the
    /// policy `Packed24x8` these numbers keep counting after the 8-bit generation in an id has
    /// wrapped.
    latest: Column<u32>,
    pub(super) free: FreeList,
}

impl Allocator {
    pub fn new(policy: IdPolicy) -> Self {
        Self {
            policy,
            prefers_unique: false,
            used: Vec::new(),
            latest: Column::default(),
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

    /// Issues the next id in `group` or a later group. Returns `None` if there is none left.
    #[inline]
    pub fn issue(&mut self, group: Group) -> Option<EntityId> {
        // Fast path: until something is despawned, each group just counts up.
        if self.policy == IdPolicy::Generational
            && self.latest.is_empty()
            && self.free.is_empty()
            && let Some(used) = self.used.get_mut(group.number())
            && *used < 1 << Group::INDEX_BITS
        {
            *used += 1;
            return Some(EntityId::spawned(group.first_index() + (*used - 1), 0));
        }
        self.issue_slow(group)
    }

    /// The general case of `issue`: takes a free index if the policy prefers one, or else a fresh
    /// one.
    #[inline(never)]
    fn issue_slow(&mut self, group: Group) -> Option<EntityId> {
        let group = self.policy.group(group);
        let fresh = self.next_fresh_key(group);
        if let Some(key) = self.free.next(Key::spawned(group.first_index()), fresh) {
            return Some(self.reissue(key));
        }
        let key = fresh?;
        self.extend_used_prefix(key, 1);
        Some(key.id(0))
    }

    /// Issues a whole page of fresh ids at once, and returns the page number. Returns `None` unless
    /// repeated calls of [`issue`](Self::issue) would have issued exactly those ids.
    pub fn issue_page(&mut self, group: Group) -> Option<u64> {
        let group = self.policy.group(group);
        let first = self.next_fresh_key(group).filter(|key| key.offset() == 0)?;
        let last_index = Key::new(first.page(), PAGE_LEN - 1).spawned_index();
        let is_next = !self.is_unique()
            && last_index <= *self.policy.indexes().end()
            && self.free.next(Key::spawned(group.first_index()), Some(first)).is_none()
            && self.latest.page(first.page()).is_none_or(Leaf::is_empty);
        if !is_next {
            return None;
        }
        self.extend_used_prefix(first, PAGE_LEN as u32);
        Some(first.page())
    }

    /// Whether `count` more spawns are certain to succeed, in any groups. A `false` proves nothing.
    ///
    /// Every group overflows towards the policy's highest indexes, so it is enough that the highest
    /// `count` indexes are fresh.
    pub fn has_room_for(&self, count: usize) -> bool {
        let last = *self.policy.indexes().end();
        let first = u32::try_from(count).ok().and_then(|count| last.checked_sub(count));
        first.is_some_and(|first| {
            Group::of(first) == Group::of(last)
                && self.lowest_fresh(Group::of(first)) <= first.into()
                && self.latest.first_from(Key::spawned(first)).is_none()
        })
    }

    /// Takes a key off the free list, and returns its id in the next generation.
    #[inline(never)]
    fn reissue(&mut self, key: Key) -> EntityId {
        self.free.remove(key);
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
        key.id(generation & self.policy.max_generation())
    }

    /// Records that the spawned id `id`, which another world may have issued, is now alive.
    pub fn occupy(&mut self, id: EntityId) {
        self.raise(id.key(), id.generation());
        self.free.remove(id.key());
    }

    /// Records that a used index is now vacant. It becomes free, unless it is retired.
    #[inline(always)]
    pub fn vacate(&mut self, key: Key) {
        if !self.latest.is_empty() && self.is_retired(key) {
            self.free.remove(key);
        } else {
            self.free.insert(key);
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
        for group in Group::first(self.used.len().max(other.used.len())) {
            let ours = self.lowest_fresh(group);
            let theirs = other.lowest_fresh(group);
            let between = ours.min(theirs)..ours.max(theirs);
            keys.extend(between.map(|index| Key::spawned(index as u32)));
        }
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
            && queued.into_iter().all(|(_, ours, theirs)| ours == theirs)
    }

    /// Overwrites the latest generation of an index, even with a lower one, and marks the index as
    /// vacant. `None` makes it fresh again. Loading and replaying use this to reproduce a saved
    /// allocator.
    pub fn restore(&mut self, key: Key, latest: Option<u32>) {
        // A used prefix cannot contain a fresh index. Shrink the prefix until it ends before `key`,
        // and give each index that leaves it an entry in `latest`.
        let group = Group::of(key.spawned_index());
        while latest.is_none() && self.lowest_fresh(group) > key.spawned_index().into() {
            let last = Key::spawned((self.lowest_fresh(group) - 1) as u32);
            self.latest.put(last, self.latest(last));
            self.used[group.number()] -= 1;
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

    pub fn measure(&self, meter: &mut Meter) {
        meter.add(self.used.capacity() * size_of::<u32>());
        self.latest.as_any().tree().measure(meter);
        self.free.measure(meter);
    }

    /// The latest generation of a spawned index, or `None` if the index is fresh.
    #[inline]
    pub fn latest(&self, key: Key) -> Option<u32> {
        let index = key.spawned_index();
        let is_in_prefix = || u64::from(index) < self.lowest_fresh(Group::of(index));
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
        let joins_prefix = u64::from(index) == self.lowest_fresh(Group::of(index));
        // Generation 0 inside the used prefix needs no entry.
        if generation > 0 || !joins_prefix {
            self.latest.set(key, generation);
        }
        if joins_prefix {
            self.extend_used_prefix(key, 1);
        }
        true
    }

    /// The lowest fresh index of a group. For a full group it is the first index of the next group,
    /// which may be 2³², hence the `u64`.
    #[inline]
    fn lowest_fresh(&self, group: Group) -> u64 {
        let first = group.first_index().max(*self.policy.indexes().start());
        u64::from(first) + u64::from(self.used.get(group.number()).copied().unwrap_or(0))
    }

    /// The lowest fresh key in `group` or a later group, if the policy has one left.
    #[inline]
    fn next_fresh_key(&self, mut group: Group) -> Option<Key> {
        loop {
            let index = u32::try_from(self.lowest_fresh(group)).ok()?;
            if Group::of(index) == group {
                return (index <= *self.policy.indexes().end()).then(|| Key::spawned(index));
            }
            group = Group::of(index);
        }
    }

    /// Marks `count` indexes as used, starting at `first`, the lowest fresh key of its group.
    #[inline]
    fn extend_used_prefix(&mut self, first: Key, count: u32) {
        let index = first.spawned_index();
        let group = Group::of(index);
        if self.used.len() <= group.number() {
            self.used.resize(group.number() + 1, 0);
        }
        // The prefix must end at a fresh index, so it also takes in any indexes right after it that
        // inserted entities have already used.
        let mut last = index + (count - 1);
        while !self.latest.is_empty()
            && last < group.last_index()
            && self.latest.contains(Key::spawned(last + 1))
        {
            last += 1;
        }
        self.used[group.number()] += last - index + 1;
    }

    /// Panics unless each used index is exactly one of occupied, free and retired.
    #[cfg(test)]
    pub fn check(&self, occupants: &[EntityId]) {
        let mut used = std::collections::BTreeSet::from_iter(self.latest.as_any().check());
        for group in Group::first(self.used.len()) {
            let fresh = self.lowest_fresh(group);
            let prefix = fresh - u64::from(self.used[group.number()])..fresh;
            used.extend(prefix.map(|index| Key::spawned(index as u32)));
            assert_eq!(self.next_fresh_key(group).and_then(|key| self.latest(key)), None);
        }
        for id in occupants {
            assert!(self.latest(id.key()) >= Some(id.generation()), "{id} is ahead of its index");
            used.remove(&id.key());
        }
        used.retain(|&key| !self.is_retired(key));
        assert_eq!(self.free.check(), Vec::from_iter(used));
    }
}
