//! The vacant entity indexes that may be reused, in the order in which the id policy reuses them.
//!
//! Each index is stored as its [`Key`], which is an id without the generation.

use std::collections::BTreeSet;
use std::iter::successors;

use super::stretches::Owner;
use crate::id::{IdPolicy, Key};
use crate::storage::{AnyTree, Column, KeySet, Mask, Meter};

/// How many indexes must be queued before [`IdPolicy::Packed24x8`] reuses the oldest. Its 8-bit
/// generation wraps, so this delay is what keeps an id from returning within 256 × 1,024 spawns.
const MIN_QUEUED: usize = 1024;

/// The ticket of the first key in an empty queue. It leaves room on both sides for more keys than a
/// program can ever push.
const FIRST_TICKET: Ticket = Key(1 << 62);

/// The free indexes. The id policy decides which variant a world uses.
#[derive(Clone)]
pub enum FreeList {
    /// Reuses the lowest index, which keeps the pages of a world densely filled. Each key is
    /// [`tagged`] with the owner of its block, so that the keys of one owner are neighbours.
    LowestFirst(KeySet),
    /// Reuses the index that has been free the longest. Only `Packed24x8` does this.
    OldestFirst(Box<ReuseQueue>),
}

/// A persistent FIFO queue of keys. A key can also be removed from the middle, which happens when
/// its old entity is inserted again.
#[derive(Clone, Default)]
pub struct ReuseQueue {
    /// The queued key that holds each ticket.
    by_ticket: Column<Key>,
    /// The inverse of `by_ticket`.
    tickets: Column<Ticket>,
    len: usize,
}

/// A position in a queue, with lower tickets nearer the front. Tickets need not be consecutive. It
/// is a `Key` only so that it can index a column.
type Ticket = Key;

/// An end of a queue.
#[derive(Clone, Copy)]
pub enum End {
    Front,
    Back,
}

/// The key just ahead of a given key in a queue, or `None` at the front. Two queues that are in the
/// same order agree on every predecessor, even if their tickets differ.
type Predecessor = Option<Key>;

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

    /// The key to reuse next. `LowestFirst` gives the lowest of this owner, from `start` on. A
    /// queue ignores both, and gives its oldest key once it is long enough.
    #[inline]
    pub fn next(&self, owner: Owner, start: Key) -> Option<Key> {
        match self {
            Self::LowestFirst(keys) if keys.is_empty() => None,
            Self::LowestFirst(keys) => {
                let found = keys.first_from(tagged(owner, start))?;
                let key = Key::spawned(found.spawned_index());
                (found == tagged(owner, key)).then_some(key)
            }
            Self::OldestFirst(queue) => queue.reusable(),
        }
    }

    /// Adds a key, whose block has this owner. A key that is already queued keeps its position.
    #[inline]
    pub fn insert(&mut self, owner: Owner, key: Key) {
        match self {
            Self::LowestFirst(keys) => keys.insert(tagged(owner, key)),
            Self::OldestFirst(queue) => queue.push(key, End::Back),
        }
    }

    #[inline]
    pub fn remove(&mut self, owner: Owner, key: Key) {
        match self {
            Self::LowestFirst(keys) => keys.remove(tagged(owner, key)),
            Self::OldestFirst(queue) => queue.remove(key),
        }
    }

    /// Removes the next keys of an owner that lie in one page, at most `count`. Returns the number
    /// of that page and their offsets, or `None` if there are none or this is a queue.
    pub fn take_from_page(&mut self, owner: Owner, count: usize) -> Option<(u64, Mask)> {
        let first = self.next(owner, Key::spawned(0))?;
        let Self::LowestFirst(keys) = self else { return None };
        Some((first.page(), keys.take_from_page(tagged(owner, first), count)))
    }

    /// Moves a key to one end of the queue. Does nothing unless this is a queue that has the key.
    pub fn requeue(&mut self, key: Key, end: End) {
        if let Self::OldestFirst(queue) = self
            && queue.tickets.contains(key)
        {
            queue.remove(key);
            queue.push(key, end);
        }
    }

    /// The moves that give the keys of `older` this queue's order: the keys to
    /// [`requeue`](Self::requeue) at the front, and then the keys to requeue at the back, each list
    /// in the order of the calls. Both lists are empty unless both free lists are queues. Files and
    /// replays store these moves in place of the whole queue.
    pub fn queued_since(&self, older: &Self) -> [Vec<Key>; 2] {
        let (Self::OldestFirst(queue), Self::OldestFirst(older)) = (self, older) else {
            return Default::default();
        };
        let Some((first, last)) = queue.first().zip(queue.last()) else {
            return Default::default();
        };
        // The keys that have moved cut the queue into ranges of tickets whose keys have not.
        let moved = queue.moved_since(older).filter_map(|key| Some(queue.tickets.get(key)?.0));
        let mut cuts = Vec::from_iter(moved.chain([first.0 - 1, last.0 + 1]));
        cuts.sort_unstable();
        let ranges = cuts.windows(2).map(|pair| Key(pair[0] + 1)..Key(pair[1]));

        // The widest range that has a key stays in place, and all other keys are requeued around
        // it.
        let first_from = |start| queue.by_ticket.first_from(start).unwrap_or(Key(u64::MAX));
        let kept = ranges
            .filter(|range| range.contains(&first_from(range.start)))
            .max_by_key(|range| range.end.0 - range.start.0)
            .unwrap_or(first..first);
        let key_at = |ticket| queue.key_at(ticket);
        let before = queue.tickets_from(first).take_while(|&ticket| ticket < kept.start);
        let mut front = Vec::from_iter(before.map(key_at));
        // The key that is pushed last ends up first.
        front.reverse();
        [front, queue.tickets_from(kept.end).map(key_at).collect()]
    }

    /// The keys whose predecessors may differ between two queues. Each item is the key, its
    /// predecessor here and its predecessor in `other`, with `None` for a queue that lacks the key.
    /// The list is empty unless both free lists are queues. Checksums use this, and so does the
    /// test whether two worlds will issue the same ids.
    pub fn queue_differences(
        &self,
        other: &Self,
    ) -> Vec<(Key, Option<Predecessor>, Option<Predecessor>)> {
        let (Self::OldestFirst(a), Self::OldestFirst(b)) = (self, other) else { return Vec::new() };
        // A key that has moved also changes the predecessor of the key behind it in each queue.
        let affected = |key| [Some(key), a.successor(key), b.successor(key)];
        let keys = BTreeSet::from_iter(a.moved_since(b).flat_map(affected).flatten());
        keys.into_iter().map(|key| (key, a.predecessor(key), b.predecessor(key))).collect()
    }

    pub fn measure(&self, meter: &mut Meter) {
        match self {
            Self::LowestFirst(keys) => <dyn AnyTree>::measure(keys, meter),
            Self::OldestFirst(queue) => {
                meter.add(size_of::<ReuseQueue>());
                queue.tickets.as_any().tree().measure(meter);
                queue.by_ticket.as_any().tree().measure(meter);
            }
        }
    }

    /// Panics unless the list is well formed. Returns its keys in ascending order. `owner_of` gives
    /// the owner of a key's block.
    #[cfg(test)]
    pub fn check(&self, owner_of: impl Fn(Key) -> Owner) -> Vec<Key> {
        match self {
            Self::LowestFirst(keys) => {
                <dyn AnyTree>::check(keys);
                let untagged = <dyn AnyTree>::keys(keys).map(|found| {
                    let key = Key::spawned(found.spawned_index());
                    assert_eq!(found, tagged(owner_of(key), key), "a free key has the wrong owner");
                    key
                });
                BTreeSet::from_iter(untagged).into_iter().collect()
            }
            Self::OldestFirst(queue) => {
                let tickets = queue.by_ticket.as_any().check();
                assert_eq!([tickets.len(), queue.tickets.as_any().count()], [queue.len; 2]);
                for ticket in tickets {
                    assert_eq!(queue.tickets.get(queue.key_at(ticket)), Some(&ticket));
                }
                queue.tickets.as_any().check()
            }
        }
    }
}

/// A spawned key with an owner in its upper half.
#[inline]
fn tagged(owner: Owner, key: Key) -> Key {
    Key(u64::from(owner) << u32::BITS | u64::from(key.spawned_index()))
}

impl ReuseQueue {
    /// The keys that only one of the queues has, or that have a different ticket in each.
    fn moved_since<'a>(&'a self, older: &'a Self) -> impl Iterator<Item = Key> {
        self.tickets.as_any().keys_unlike(&older.tickets)
    }

    fn first(&self) -> Option<Ticket> {
        self.by_ticket.first_from(Key(0))
    }

    fn last(&self) -> Option<Ticket> {
        self.by_ticket.last_before(Key(u64::MAX))
    }

    /// The tickets in use that are not below `start`, in ascending order.
    fn tickets_from(&self, start: Ticket) -> impl Iterator<Item = Ticket> {
        let next = |ticket: &Ticket| self.by_ticket.first_from(Key(ticket.0 + 1));
        successors(self.by_ticket.first_from(start), next)
    }

    fn key_at(&self, ticket: Ticket) -> Key {
        *self.by_ticket.get(ticket).expect("the ticket is in use")
    }

    /// The predecessor of `key`. Returns `None` if `key` is not queued.
    fn predecessor(&self, key: Key) -> Option<Predecessor> {
        let ticket = *self.tickets.get(key)?;
        Some(self.by_ticket.last_before(ticket).map(|ahead| self.key_at(ahead)))
    }

    /// The key just behind `key`. Returns `None` if `key` is the last, or is not queued.
    fn successor(&self, key: Key) -> Option<Key> {
        let ticket = *self.tickets.get(key)?;
        Some(self.key_at(self.by_ticket.first_from(Key(ticket.0 + 1))?))
    }

    /// The key at the front, if the queue is long enough for it to be reused.
    fn reusable(&self) -> Option<Key> {
        if self.len < MIN_QUEUED { None } else { Some(self.key_at(self.first()?)) }
    }

    /// Adds a key at one end, unless it is already queued.
    fn push(&mut self, key: Key, end: End) {
        if !self.tickets.contains(key) {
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
