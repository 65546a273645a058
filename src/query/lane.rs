//! The second stage of a query: cutting an opened page into runs.

use super::run::{IdRun, MaybeRun, Run};
use crate::id::PAGE_SLOTS;
use crate::storage::{Mask, Page};
use crate::tuples::for_each_tuple;

/// An opened page, from which runs are taken in ascending order.
pub trait Lane: Send + Sync {
    type Run: Run;

    /// The slots at which a run must end, because an optional term comes or goes.
    #[inline]
    fn edges(&self) -> Mask {
        Mask::EMPTY
    }

    /// Whether every value is found by its slot.
    fn is_dense(&self) -> bool;

    /// Takes `len` matching slots from `start` on, with no edge between them.
    ///
    /// `DENSE` promises [`is_dense`](Self::is_dense), which lifts that test out of a loop.
    fn run<const DENSE: bool>(&mut self, start: usize, len: usize) -> Self::Run;

    /// Takes one matching slot.
    #[inline]
    fn item<const DENSE: bool>(&mut self, slot: usize) -> <Self::Run as Run>::Item {
        self.run::<DENSE>(slot, 1).next().expect("a run of one has an item")
    }
}

pub struct IdLane<'w> {
    pub number: u64,
    pub generations: Option<&'w Page<u32>>,
}

impl<'w> Lane for IdLane<'w> {
    type Run = IdRun<'w>;

    #[inline]
    fn is_dense(&self) -> bool {
        true
    }

    #[inline]
    fn run<const DENSE: bool>(&mut self, start: usize, len: usize) -> IdRun<'w> {
        IdRun { number: self.number, slots: start..start + len, generations: self.generations }
    }
}

pub struct ValueLane<V> {
    mask: Mask,
    dense: bool,
    /// How many values were split off the front of `rest`.
    taken: usize,
    rest: V,
}

impl<V> ValueLane<V> {
    #[inline]
    pub fn new(mask: Mask, dense: bool, values: V) -> Self {
        Self { mask, dense, taken: 0, rest: values }
    }
}

impl<V: Run> Lane for ValueLane<V> {
    type Run = V;

    #[inline]
    fn is_dense(&self) -> bool {
        self.dense
    }

    #[inline]
    fn run<const DENSE: bool>(&mut self, start: usize, len: usize) -> V {
        let index = if DENSE || self.dense { start } else { self.mask.rank(start) };
        let skip = index - self.taken;
        self.taken = index + len;
        self.rest.split_off(skip, len)
    }
}

/// The slots at which the inner lane matches, and that lane, unless there are none.
pub struct MaybeLane<L>(pub Option<(Mask, L)>);

impl<L: Lane> Lane for MaybeLane<L> {
    type Run = MaybeRun<L::Run>;

    #[inline]
    fn edges(&self) -> Mask {
        self.0.as_ref().map_or(Mask::EMPTY, |(present, lane)| present.edges() | lane.edges())
    }

    #[inline]
    fn is_dense(&self) -> bool {
        self.0.as_ref().is_none_or(|(_, lane)| lane.is_dense())
    }

    #[inline]
    fn run<const DENSE: bool>(&mut self, start: usize, len: usize) -> Self::Run {
        match &mut self.0 {
            Some((present, lane)) if present.contains(start) => {
                MaybeRun::Present(lane.run::<DENSE>(start, len))
            }
            _ => MaybeRun::Absent(len),
        }
    }
}

macro_rules! lane {
    ($($L:ident $l:ident),+) => {
        impl<$($L: Lane),+> Lane for ($($L,)+) {
            type Run = ($($L::Run,)+);

            #[inline]
            fn edges(&self) -> Mask {
                let ($($l,)+) = self;
                $($l.edges())|+
            }

            #[inline]
            fn is_dense(&self) -> bool {
                let ($($l,)+) = self;
                $($l.is_dense())&&+
            }

            #[inline(always)]
            fn run<const DENSE: bool>(&mut self, start: usize, len: usize) -> Self::Run {
                let ($($l,)+) = self;
                ($($l.run::<DENSE>(start, len),)+)
            }
        }
    };
}

for_each_tuple!(lane);

/// A lane, with the matching slots that are still to be visited.
pub struct Matches<L> {
    lane: L,
    left: Mask,
}

impl<L: Lane> Matches<L> {
    #[inline]
    pub fn new(matched: Mask, lane: L) -> Self {
        Self { lane, left: matched }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.left.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.left.is_empty()
    }

    /// The whole page as one run, if it is that. It is the usual case, and needs no counting.
    #[inline]
    pub fn whole(&mut self) -> Option<L::Run> {
        let inner_edges = self.lane.edges() & Mask::starting_at(1);
        if !self.left.is_full() || !inner_edges.is_empty() {
            return None;
        }
        self.left = Mask::EMPTY;
        // In a full page a value's rank is its slot.
        Some(self.lane.run::<true>(0, PAGE_SLOTS))
    }

    #[inline]
    fn edges(&self) -> Mask {
        self.left.edges() | self.lane.edges()
    }

    #[inline]
    pub fn next_run(&mut self) -> Option<L::Run> {
        if self.left.is_empty() {
            return None;
        }
        let start = self.left.lowest();
        let end = (self.edges() & Mask::starting_at(start + 1)).lowest();
        self.left = self.left & Mask::starting_at(end);
        Some(self.lane.run::<false>(start, end - start))
    }

    /// Whether the runs are so short that their mispredicted ends cost more than slices save.
    #[inline]
    fn is_scattered(&self) -> bool {
        const MAX_EDGES: usize = 8;
        self.edges().len() > MAX_EDGES
    }

    /// Whether [`next_single`](Self::next_single) can be used, and is quicker than long runs.
    #[inline]
    pub fn goes_singly(&self) -> bool {
        self.lane.is_dense() && self.is_scattered()
    }

    /// Takes a run of one. There must be a slot left.
    #[inline]
    pub fn next_single(&mut self) -> L::Run {
        let slot = self.left.take_lowest();
        self.lane.run::<true>(slot, 1)
    }

    /// Visits the rest: as slices where runs are long, and slot by slot where they are not. Taking
    /// `self` by value would cost a call of `memcpy` for each page.
    #[inline]
    pub fn fold<B>(&mut self, mut acc: B, f: &mut impl FnMut(B, <L::Run as Run>::Item) -> B) -> B {
        if let Some(run) = self.whole() {
            run.fold(acc, f)
        } else if !self.is_scattered() {
            while let Some(run) = self.next_run() {
                acc = run.fold(acc, f);
            }
            acc
        } else if self.lane.is_dense() {
            self.left.slots().fold(acc, |acc, slot| f(acc, self.lane.item::<true>(slot)))
        } else {
            self.left.slots().fold(acc, |acc, slot| f(acc, self.lane.item::<false>(slot)))
        }
    }
}
