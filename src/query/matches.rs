//! The matches of a page that is not one run: as several runs, or else one by one.

use super::lane::{ItemOf, Lane};
use super::run::Run;
use crate::id::PAGE_LEN;
use crate::storage::{ByteList, Mask};

/// A lane, with the matching offsets that are still to be visited.
pub struct Matches<L: Lane> {
    lane: L,
    left: Mask,
    /// What was left when the page turned out to be scattered.
    listed: ByteList,
    tables: L::Tables,
}

impl<L: Lane> Default for Matches<L> {
    #[inline]
    fn default() -> Self {
        let (lane, tables) = Default::default();
        Self { lane, left: Mask::EMPTY, listed: ByteList::EMPTY, tables }
    }
}

impl<L: Lane> Matches<L> {
    /// Goes on to another page. If that is one run from its start, it is returned and not kept.
    #[inline(always)]
    pub fn begin(&mut self, matched: Mask, mut lane: L) -> Option<L::Run> {
        if const { L::IS_INLINE }
            && (lane.edges() & matched & Mask::starting_at(1)).is_empty()
            && let Some(len) = matched.prefix_len()
        {
            return Some(lane.run(0, len));
        }
        (self.left, self.lane) = (matched, lane);
        None
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.left.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.left.is_empty()
    }

    /// Takes the next run of an inline lane. There must be an offset left.
    #[inline(never)]
    pub fn next_run(&mut self) -> L::Run {
        let (start, len) = take_run(&mut self.left, self.lane.edges());
        self.lane.run(start, len)
    }

    /// Takes the next offset, without a list.
    #[cfg(feature = "rayon")]
    #[inline]
    pub fn next_single(&mut self) -> Option<ItemOf<L>> {
        let offset = self.left.offsets().next()?;
        self.left.remove(offset);
        Some(self.lane.single(offset))
    }

    /// If what is left is scattered or boxed, moves it all to a list for [`listed`](Self::listed).
    /// Returns the length of that, or else 0.
    #[inline(never)]
    pub fn list_if_scattered(&mut self) -> usize {
        if const { L::IS_INLINE } && !is_scattered(self.left, self.lane.edges()) {
            return 0;
        }
        std::mem::take(&mut self.left).list(&mut self.listed);
        self.lane.fill_tables(&mut self.tables);
        self.listed.len()
    }

    /// Takes an offset of the list. They must be taken in order.
    #[inline(always)]
    pub fn listed(&mut self, at: usize) -> L::Run {
        self.lane.listed(self.listed.offset(at), &self.tables)
    }

    /// Undoes the listing of the offsets from `at` on.
    pub fn unlist(&mut self, at: usize) {
        self.listed[at..].iter().for_each(|&offset| self.left.insert(offset.into()));
    }

    /// Visits the rest: as slices where runs are long, and offset by offset where they are not.
    #[inline(never)]
    pub fn fold<B>(&mut self, mut acc: B, f: &mut impl FnMut(B, ItemOf<L>) -> B) -> B {
        let len = self.list_if_scattered();
        // As a local it stays in registers, whatever the items point to.
        let mut lane = std::mem::take(&mut self.lane);
        for at in 0..len {
            if let Some(item) = lane.listed(self.listed.offset(at), &self.tables).items().next() {
                acc = f(acc, item);
            }
        }
        self.lane = lane;
        while const { L::IS_INLINE } && !self.is_empty() {
            acc = self.next_run().fold(acc, f);
        }
        acc
    }
}

/// Removes the first run from `left`, and returns its start and length. It ends at any of `edges`.
#[inline(never)]
fn take_run(left: &mut Mask, edges: Mask) -> (usize, usize) {
    let start = left.lowest();
    let end = ((left.edges() | edges) & Mask::starting_at(start + 1)).lowest();
    *left = *left & Mask::starting_at(end);
    (start, end - start)
}

/// Whether the runs of a page [`are_short`].
#[inline(never)]
fn is_scattered(left: Mask, edges: Mask) -> bool {
    let starts = (left.edges() | edges) & left;
    // Counting is slow, so each count is made only if the answer depends on it.
    starts.has_several() && {
        let runs = starts.len();
        are_short(runs, PAGE_LEN) || are_short(runs, 0) && are_short(runs, left.len())
    }
}

/// Whether runs that have `matches` in all are so many that cutting them costs more than slices
/// save.
#[inline]
pub fn are_short(runs: usize, matches: usize) -> bool {
    /// Listing a page costs about as much as cutting this many runs.
    const FEW_RUNS: usize = 2;
    /// Cutting a run, and mispredicting its end, costs about as much as listing this many matches.
    const MATCHES_PER_RUN: usize = 12;

    runs > FEW_RUNS + matches / MATCHES_PER_RUN
}
