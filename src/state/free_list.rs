//! The spawned indexes that may be used again, in the order that a policy takes them.

use std::collections::BTreeSet;

use imbl::OrdMap;

use crate::id::{IdPolicy, Key};
use crate::storage::{AnyTree, Column, KeySet, Meter, map_entry_bytes};

/// How many indexes must be waiting before [`IdPolicy::Packed24x8`] reuses the oldest.
const MIN_QUEUED: usize = 1024;

#[derive(Clone)]
pub enum FreeList {
    LowestFirst(KeySet),
    OldestFirst(Box<Queue>),
}

/// A FIFO queue from which a key can also be withdrawn, when its old entity is inserted again.
#[derive(Clone, Default)]
pub struct Queue {
    by_ticket: OrdMap<u64, Key>,
    tickets: Column<u64>,
}

/// The key just ahead of another in a queue. Two queues in one order agree on this, though their
/// tickets may differ.
type Ahead = Option<Key>;

impl FreeList {
    pub fn new(policy: IdPolicy) -> Self {
        match policy {
            IdPolicy::Packed24x8 => Self::OldestFirst(Box::default()),
            _ => Self::LowestFirst(KeySet::default()),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        match self {
            Self::LowestFirst(keys) => keys.is_empty(),
            Self::OldestFirst(queue) => queue.tickets.is_empty(),
        }
    }

    /// The key to reuse from `start` on, unless `fresh`, the lowest that was never used, comes
    /// first.
    #[inline]
    pub fn next(&self, start: Key, fresh: Option<Key>) -> Option<Key> {
        match self {
            Self::LowestFirst(keys) if keys.is_empty() => None,
            Self::LowestFirst(keys) => {
                keys.first_from(start).filter(|&key| fresh.is_none_or(|fresh| key < fresh))
            }
            Self::OldestFirst(queue) => queue.next(),
        }
    }

    /// A key that is waiting already keeps its turn.
    #[inline]
    pub fn insert(&mut self, key: Key) {
        match self {
            Self::LowestFirst(keys) => keys.insert(key),
            Self::OldestFirst(queue) => queue.insert(key),
        }
    }

    #[inline]
    pub fn remove(&mut self, key: Key) {
        match self {
            Self::LowestFirst(keys) => keys.remove(key),
            Self::OldestFirst(queue) => queue.remove(key),
        }
    }

    /// Sends a waiting key to the back, if this is a queue.
    pub fn requeue(&mut self, key: Key) {
        if let Self::OldestFirst(queue) = self
            && queue.tickets.get(key).is_some()
        {
            queue.remove(key);
            queue.insert(key);
        }
    }

    /// The keys to [`requeue`](Self::requeue), in order, to get this queue's order from `older`'s.
    pub fn queued_since(&self, older: &Self) -> Vec<Key> {
        let (Self::OldestFirst(queue), Self::OldestFirst(older)) = (self, older) else {
            return Vec::new();
        };
        let first = queue.moved_since(older).filter_map(|key| queue.tickets.get(key)).min();
        let rest = first.into_iter().flat_map(|&first| queue.by_ticket.range(first..));
        rest.map(|(_, &key)| key).collect()
    }

    /// The keys whose neighbour ahead may differ, with it in each queue that has the key.
    pub fn queue_differences(&self, other: &Self) -> Vec<(Key, Option<Ahead>, Option<Ahead>)> {
        let (Self::OldestFirst(a), Self::OldestFirst(b)) = (self, other) else { return Vec::new() };
        let moved = a.moved_since(b);
        let with_followers = moved.flat_map(|key| [Some(key), a.behind(key), b.behind(key)]);
        let keys = BTreeSet::from_iter(with_followers.flatten());
        keys.into_iter().map(|key| (key, a.ahead(key), b.ahead(key))).collect()
    }

    pub fn measure(&self, meter: &mut Meter) {
        match self {
            Self::LowestFirst(keys) => <dyn AnyTree>::measure(keys, meter, 0),
            Self::OldestFirst(queue) => {
                meter.add(size_of::<Queue>());
                queue.tickets.as_any().tree().measure(meter, map_entry_bytes::<u64, Key>());
            }
        }
    }

    /// Panics unless the list is well formed. Returns its keys in ascending order.
    #[cfg(test)]
    pub fn check(&self) -> Vec<Key> {
        match self {
            Self::LowestFirst(keys) => {
                <dyn AnyTree>::check(keys);
                <dyn AnyTree>::keys(keys).collect()
            }
            Self::OldestFirst(queue) => {
                assert_eq!(queue.by_ticket.len(), queue.tickets.as_any().count());
                for (ticket, &key) in &queue.by_ticket {
                    assert_eq!(queue.tickets.get(key), Some(ticket));
                }
                queue.tickets.as_any().check()
            }
        }
    }
}

impl Queue {
    /// The keys whose tickets differ.
    fn moved_since<'a>(&'a self, older: &'a Self) -> impl Iterator<Item = Key> {
        self.tickets.as_any().keys_unlike(&older.tickets)
    }

    fn ahead(&self, key: Key) -> Option<Ahead> {
        let earlier = self.tickets.get(key)?.checked_sub(1);
        Some(earlier.and_then(|ticket| Some(*self.by_ticket.get_prev(&ticket)?.1)))
    }

    fn behind(&self, key: Key) -> Option<Key> {
        Some(*self.by_ticket.get_next(&(self.tickets.get(key)? + 1))?.1)
    }

    fn next(&self) -> Option<Key> {
        let &(_, oldest) = self.by_ticket.get_min()?;
        (self.by_ticket.len() >= MIN_QUEUED).then_some(oldest)
    }

    fn insert(&mut self, key: Key) {
        if self.tickets.get(key).is_none() {
            let ticket = self.by_ticket.get_max().map_or(0, |(last, _)| last + 1);
            self.by_ticket.insert(ticket, key);
            self.tickets.set(key, ticket);
        }
    }

    fn remove(&mut self, key: Key) {
        if let Some(ticket) = self.tickets.take(key) {
            self.by_ticket.remove(&ticket);
        }
    }
}
