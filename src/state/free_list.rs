//! The spawned indexes that may be used again, in the order that a policy takes them.

use std::collections::BTreeSet;
use std::iter::successors;

use crate::id::{IdPolicy, Key};
use crate::storage::{AnyTree, Column, KeySet, Meter};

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
    by_ticket: Column<Key>,
    tickets: Column<Ticket>,
    len: usize,
}

/// A turn in a queue. Lower ones come first.
type Ticket = Key;

/// Leaves room for more keys than a program can ever put before it, or after.
const FIRST_TICKET: Ticket = Key(1 << 62);

/// An end of a queue.
#[derive(Clone, Copy)]
pub enum End {
    Front,
    Back,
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
            Self::OldestFirst(queue) => queue.insert(key, End::Back),
        }
    }

    #[inline]
    pub fn remove(&mut self, key: Key) {
        match self {
            Self::LowestFirst(keys) => keys.remove(key),
            Self::OldestFirst(queue) => queue.remove(key),
        }
    }

    /// Sends a waiting key to an end, if this is a queue.
    pub fn requeue(&mut self, key: Key, end: End) {
        if let Self::OldestFirst(queue) = self
            && queue.tickets.get(key).is_some()
        {
            queue.remove(key);
            queue.insert(key, end);
        }
    }

    /// The keys to [`requeue`](Self::requeue) in turn, at the front and at the back, to get this
    /// queue's order from `older`'s. The longest stretch of keys that have not moved stays put.
    pub fn queued_since(&self, older: &Self) -> [Vec<Key>; 2] {
        let (Self::OldestFirst(queue), Self::OldestFirst(older)) = (self, older) else {
            return Default::default();
        };
        let Some((first, last)) = queue.first().zip(queue.last()) else {
            return Default::default();
        };
        let moved = queue.moved_since(older).filter_map(|key| Some(queue.tickets.get(key)?.0));
        let mut bounds = Vec::from_iter(moved.chain([first.0 - 1, last.0 + 1]));
        bounds.sort_unstable();
        let stretches = bounds.windows(2).map(|pair| Key(pair[0] + 1)..Key(pair[1]));
        let used = stretches.filter(|it| queue.from(it.start).next().is_some_and(|at| at < it.end));
        let kept = used.max_by_key(|it| it.end.0 - it.start.0).unwrap_or(first..first);

        let key = |ticket| queue.key(ticket);
        let mut front =
            Vec::from_iter(queue.from(first).take_while(|&it| it < kept.start).map(key));
        front.reverse();
        [front, queue.from(kept.end).map(key).collect()]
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
            Self::LowestFirst(keys) => <dyn AnyTree>::measure(keys, meter),
            Self::OldestFirst(queue) => {
                meter.add(size_of::<Queue>());
                queue.tickets.as_any().tree().measure(meter);
                queue.by_ticket.as_any().tree().measure(meter);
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
                let tickets = queue.by_ticket.as_any().check();
                assert_eq!([tickets.len(), queue.tickets.as_any().count()], [queue.len; 2]);
                for ticket in tickets {
                    assert_eq!(queue.tickets.get(queue.key(ticket)), Some(&ticket));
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

    fn first(&self) -> Option<Ticket> {
        self.by_ticket.first_from(Key(0))
    }

    fn last(&self) -> Option<Ticket> {
        self.by_ticket.last_before(Key(u64::MAX))
    }

    /// The tickets in use, from this one on.
    fn from(&self, ticket: Ticket) -> impl Iterator<Item = Ticket> {
        successors(self.by_ticket.first_from(ticket), |it| self.by_ticket.first_from(Key(it.0 + 1)))
    }

    fn key(&self, ticket: Ticket) -> Key {
        *self.by_ticket.get(ticket).expect("the ticket is in use")
    }

    fn ahead(&self, key: Key) -> Option<Ahead> {
        Some(self.by_ticket.last_before(*self.tickets.get(key)?).map(|it| self.key(it)))
    }

    fn behind(&self, key: Key) -> Option<Key> {
        Some(self.key(self.by_ticket.first_from(Key(self.tickets.get(key)?.0 + 1))?))
    }

    fn next(&self) -> Option<Key> {
        if self.len < MIN_QUEUED { None } else { Some(self.key(self.first()?)) }
    }

    fn insert(&mut self, key: Key, end: End) {
        if self.tickets.get(key).is_none() {
            let ticket = match end {
                End::Front => self.first().map_or(FIRST_TICKET, |first| Key(first.0 - 1)),
                End::Back => self.last().map_or(FIRST_TICKET, |last| Key(last.0 + 1)),
            };
            self.by_ticket.set(ticket, key);
            self.tickets.set(key, ticket);
            self.len += 1;
        }
    }

    fn remove(&mut self, key: Key) {
        if let Some(ticket) = self.tickets.take(key) {
            self.by_ticket.remove(ticket);
            self.len -= 1;
        }
    }
}
