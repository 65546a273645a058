//! The spawned indexes that may be used again, in the order that a policy takes them.

use imbl::OrdMap;

use super::column::Column;
use super::key_set::KeySet;
use super::meter::{Meter, map_entry_bytes};
use crate::id::{IdPolicy, Key};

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

impl FreeList {
    pub fn new(policy: IdPolicy) -> Self {
        match policy {
            IdPolicy::Packed24x8 => Self::OldestFirst(Box::default()),
            _ => Self::LowestFirst(KeySet::default()),
        }
    }

    /// The key to reuse, unless `fresh`, the lowest that was never used, comes first.
    #[inline]
    pub fn next(&self, fresh: Option<Key>) -> Option<Key> {
        match self {
            Self::LowestFirst(keys) if keys.is_empty() => None,
            Self::LowestFirst(keys) => keys.first().filter(|&key| fresh.is_none_or(|f| key < f)),
            Self::OldestFirst(queue) => queue.next(),
        }
    }

    /// A key that is waiting already keeps its place.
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
            Self::LowestFirst(keys) => drop(keys.remove(key)),
            Self::OldestFirst(queue) => queue.remove(key),
        }
    }

    pub fn measure(&self, meter: &mut Meter) {
        match self {
            Self::LowestFirst(keys) => keys.measure(meter),
            Self::OldestFirst(queue) => {
                meter.add(size_of::<Queue>());
                queue.tickets.measure_indexed(meter, map_entry_bytes::<u64, Key>());
            }
        }
    }

    /// Panics unless the list is well formed. Returns its keys in ascending order.
    #[cfg(test)]
    pub fn check(&self) -> Vec<Key> {
        match self {
            Self::LowestFirst(keys) => {
                keys.check();
                keys.keys().collect()
            }
            Self::OldestFirst(queue) => {
                assert_eq!(queue.by_ticket.len(), queue.tickets.keys().count());
                for (ticket, &key) in &queue.by_ticket {
                    assert_eq!(queue.tickets.get(key), Some(ticket));
                }
                queue.tickets.keys().collect()
            }
        }
    }
}

impl Queue {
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
