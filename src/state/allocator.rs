//! Issues spawned ids, and remembers enough never to issue one twice.

use std::collections::BTreeMap;

use super::free_list::FreeList;
use crate::id::{EntityId, Group, IdPolicy, Key, PAGE_LEN};
use crate::storage::{Column, Leaf, Meter};

/// For each spawned index: the latest generation that it has seen, and whether it is free.
///
/// The latest generation never falls. It is kept apart from the occupant's, which is older when
/// an entity has been brought back.
#[derive(Clone)]
pub struct Allocator {
    policy: IdPolicy,
    /// For each group up to the last that was used, how many of its first indexes have all been
    /// used. The index after those, which never was, is the group's *fresh* one.
    used: Vec<u32>,
    /// Latest generations, which count on where those of `Packed24x8` wrap. An index that `used`
    /// counts and that has none here is at 0, so this is empty until an index is reused.
    latest: Column<u32>,
    pub(super) free: FreeList,
}

impl Allocator {
    pub fn new(policy: IdPolicy) -> Self {
        Self { policy, used: Vec::new(), latest: Column::default(), free: FreeList::new(policy) }
    }

    #[inline]
    pub fn policy(&self) -> IdPolicy {
        self.policy
    }

    /// The next id from the start of a group on, or `None` if the policy has none left there.
    #[inline]
    pub fn issue(&mut self, group: Group) -> Option<EntityId> {
        // While a world is first filled, each group just counts up.
        if self.policy == IdPolicy::Generational
            && self.latest.is_empty()
            && self.free.is_empty()
            && let Some(used) = self.used.get_mut(group.number())
            && *used < 1 << Group::INDEX_BITS
        {
            *used += 1;
            return Some(EntityId::spawned(group.first_index() + (*used - 1), 0));
        }
        self.issue_in_any_state(group)
    }

    #[inline(never)]
    fn issue_in_any_state(&mut self, group: Group) -> Option<EntityId> {
        let group = self.policy.group(group);
        let fresh = self.fresh_from(group);
        if let Some(key) = self.free.next(Key::spawned(group.first_index()), fresh) {
            return Some(self.reissue(key));
        }
        self.advance(fresh?, 1);
        Some(fresh?.id(0))
    }

    /// Issues all the ids of a page that was never used, if they are the next. Returns its number.
    pub fn issue_page(&mut self, group: Group) -> Option<u64> {
        let group = self.policy.group(group);
        let fresh = self.fresh_from(group).filter(|fresh| fresh.offset() == 0)?;
        let last = Key::new(fresh.page(), PAGE_LEN - 1).spawned_index();
        let is_next = self.policy != IdPolicy::Unique
            && last <= *self.policy.indexes().end()
            && self.free.next(Key::spawned(group.first_index()), Some(fresh)).is_none()
            && self.latest.page(fresh.page()).is_none_or(Leaf::is_empty);
        is_next.then(|| {
            self.advance(fresh, PAGE_LEN as u32);
            fresh.page()
        })
    }

    /// Whether so many spawns are sure to find an id, whatever their groups: the policy's last
    /// indexes were never used.
    pub fn has_room_for(&self, count: usize) -> bool {
        let last = *self.policy.indexes().end();
        let Some(first) = u32::try_from(count).ok().and_then(|count| last.checked_sub(count))
        else {
            return false;
        };
        Group::of(first) == Group::of(last)
            && self.fresh(Group::of(first)) <= first.into()
            && self.latest.first_from(Key::spawned(first)).is_none()
    }

    #[inline(never)]
    fn reissue(&mut self, key: Key) -> EntityId {
        self.free.remove(key);
        let generation = match self.latest.get_mut(key) {
            Some(latest) => {
                *latest = latest.wrapping_add(1);
                *latest
            }
            // A free index has been used, so it was at 0.
            None => {
                self.latest.set(key, 1);
                1
            }
        };
        key.id(generation & self.policy.max_generation())
    }

    /// Notes that a spawned id, issued here or elsewhere, now occupies its index.
    pub fn occupy(&mut self, id: EntityId) {
        self.raise(id.key(), id.generation());
        self.free.remove(id.key());
    }

    /// Notes that an index that has been used is vacant.
    #[inline(always)]
    pub fn vacate(&mut self, key: Key) {
        if !self.latest.is_empty() && self.is_retired(key) {
            self.free.remove(key);
        } else {
            self.free.insert(key);
        }
    }

    /// Raises each index to the generation that `other` has seen, at the cost of what differs.
    pub fn catch_up_with(&mut self, other: &Self, is_occupied: impl Fn(Key) -> bool) {
        let ours = self.clone();
        for (key, generation) in other.ahead_of(&ours) {
            if self.raise(key, generation) && !is_occupied(key) {
                self.vacate(key);
            }
        }
    }

    /// For each index that has gone further here than in `base`, the first id after the base's.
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

    /// The indexes whose latest generations differ, in ascending order, with that of each side.
    pub fn differences<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (Key, Option<u32>, Option<u32>)> {
        let mut keys = Vec::from_iter(self.latest.as_any().keys_unlike(&other.latest));
        for group in Group::first(self.used.len().max(other.used.len())) {
            let a = self.fresh(group);
            let b = other.fresh(group);
            keys.extend((a.min(b)..a.max(b)).map(|index| Key::spawned(index as u32)));
        }
        keys.sort();
        keys.dedup();
        let both = keys.into_iter().map(|key| (key, self.latest(key), other.latest(key)));
        both.filter(|(_, ours, theirs)| ours != theirs)
    }

    /// Whether the two go on to issue the same ids.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let queued = self.free.queue_differences(&other.free);
        self.policy == other.policy
            && self.differences(other).next().is_none()
            && queued.into_iter().all(|(_, ours, theirs)| ours == theirs)
    }

    /// Sets the latest generation of an index, even to a lower one or to none, and vacates it.
    pub fn restore(&mut self, key: Key, latest: Option<u32>) {
        let group = Group::of(key.spawned_index());
        while latest.is_none() && self.fresh(group) > key.spawned_index().into() {
            let last = Key::spawned((self.fresh(group) - 1) as u32);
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

    /// The latest generation of a spawned index. `None` if it was never used.
    #[inline]
    pub fn latest(&self, key: Key) -> Option<u32> {
        let index = key.spawned_index();
        let is_counted = || u64::from(index) < self.fresh(Group::of(index));
        self.latest.get(key).copied().or_else(|| is_counted().then_some(0))
    }

    #[inline]
    fn is_retired(&self, key: Key) -> bool {
        self.latest.get(key) == Some(&self.policy.max_generation())
            && self.policy != IdPolicy::Packed24x8
    }

    /// Raises the latest generation of an index to this one. Tells whether it was lower.
    fn raise(&mut self, key: Key, generation: u32) -> bool {
        if self.latest(key) >= Some(generation) {
            return false;
        }
        let index = key.spawned_index();
        let is_fresh = u64::from(index) == self.fresh(Group::of(index));
        if generation > 0 || !is_fresh {
            self.latest.set(key, generation);
        }
        if is_fresh {
            self.advance(key, 1);
        }
        true
    }

    /// The lowest index of a group that was never used. If all were, the next group's first.
    #[inline]
    fn fresh(&self, group: Group) -> u64 {
        let first = group.first_index().max(*self.policy.indexes().start());
        u64::from(first) + u64::from(self.used.get(group.number()).copied().unwrap_or(0))
    }

    /// The lowest index that was never used, from the start of a group on.
    #[inline]
    fn fresh_from(&self, mut group: Group) -> Option<Key> {
        loop {
            let index = u32::try_from(self.fresh(group)).ok()?;
            if Group::of(index) == group {
                return (index <= *self.policy.indexes().end()).then(|| Key::spawned(index));
            }
            group = Group::of(index);
        }
    }

    /// Counts so many indexes from a fresh one on as used, and those after them that inserted
    /// entities have used ahead of their turn.
    #[inline]
    fn advance(&mut self, fresh: Key, count: u32) {
        let index = fresh.spawned_index();
        let group = Group::of(fresh.spawned_index());
        if self.used.len() <= group.number() {
            self.used.resize(group.number() + 1, 0);
        }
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
        use std::collections::BTreeSet;

        let mut used = BTreeSet::from_iter(self.latest.as_any().check());
        for group in Group::first(self.used.len()) {
            let fresh = self.fresh(group);
            let counted = fresh - u64::from(self.used[group.number()])..fresh;
            used.extend(counted.map(|index| Key::spawned(index as u32)));
            assert_eq!(self.fresh_from(group).and_then(|key| self.latest(key)), None);
        }
        for id in occupants {
            assert!(self.latest(id.key()) >= Some(id.generation()), "{id} is ahead of its index");
            used.remove(&id.key());
        }
        used.retain(|&key| !self.is_retired(key));
        assert_eq!(self.free.check(), Vec::from_iter(used));
    }
}
