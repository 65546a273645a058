//! An opened block: the values that a query's terms have for its matches, unshared where they are
//! written.

use std::ops::Range;

use super::lane::{Lane, MaybeLane};
use super::run::{IdRun, MaybeRun};
use crate::component::Component;
use crate::id::{BLOCK_LEN, BLOCK_PAGES, IdSequence, Key, PAGE_LEN};
use crate::state::BlockDetails;
use crate::storage::{BlockMask, Mask, OpenValues, Page, PageMut, Values};
use crate::tuples::for_each_tuple;

pub type RunIn<O> = <<O as Opened>::Lane as Lane>::Run;

/// A block from which either runs or pages are taken, in ascending order.
pub trait Opened: Send + Sync {
    type Lane: Lane;

    /// Whether consecutive matches make long runs: each term has nearly all its values in one list,
    /// and no optional term comes or goes.
    fn has_long_runs(&self) -> bool;

    /// How many of `len` matches from the key `first` on make one run, if the block has long runs.
    #[inline]
    fn limit(&mut self, _first: Key, len: usize) -> usize {
        len
    }

    /// Takes a run whose length [`limit`](Self::limit) has just allowed.
    fn run(&mut self, first: Key, len: usize) -> RunIn<Self>;

    /// Takes a page that has a match.
    fn page(&mut self, number: u64) -> Self::Lane;
}

/// The ids of a block's occupants.
pub struct BlockIds<'w> {
    details: &'w BlockDetails,
    /// Whether any index has been reused. Each page then has its own list of generations.
    has_generations: bool,
}

impl<'w> BlockIds<'w> {
    #[inline]
    pub fn new(details: &'w BlockDetails) -> Self {
        Self { details, has_generations: details.has_generations() }
    }
}

impl<'w> Opened for BlockIds<'w> {
    type Lane = IdRun<'w>;

    #[inline]
    fn has_long_runs(&self) -> bool {
        true
    }

    #[inline]
    fn limit(&mut self, first: Key, len: usize) -> usize {
        if self.has_generations { len.min(PAGE_LEN - first.offset()) } else { len }
    }

    #[inline]
    fn run(&mut self, first: Key, len: usize) -> IdRun<'w> {
        static ZEROS: [u32; BLOCK_LEN] = [0; BLOCK_LEN];

        let generations = match self.has_generations {
            true => &self.details.page(first.page()).generations()[first.offset()..],
            false => &ZEROS,
        };
        IdRun { ids: IdSequence::starting_at(first), generations: &generations[..len] }
    }

    #[inline]
    fn page(&mut self, number: u64) -> IdRun<'w> {
        self.run(Key::new(number, 0), PAGE_LEN)
    }
}

/// The values of a block, for reading.
pub struct ReadValues<'w, T> {
    values: &'w Values<T>,
    /// The list that has nearly all values, the first for the key `first`. Empty if there is none.
    list: &'w [T],
    first: u64,
    /// The next consecutive keys whose values lie beside the list.
    edited: Range<u64>,
}

impl<'w, T: Component> ReadValues<'w, T> {
    #[inline]
    pub fn new(values: &'w Values<T>) -> Self {
        let (list, first) = values.main_list().map_or((&[][..], 0), |all| (&all.values, all.first));
        let edited = if values.plain().is_some() { u64::MAX..u64::MAX } else { 0..0 };
        Self { values, list, first, edited }
    }
}

impl<'w, T: Component> Opened for ReadValues<'w, T> {
    type Lane = Page<'w, T>;

    #[inline]
    fn has_long_runs(&self) -> bool {
        !self.list.is_empty()
    }

    #[inline]
    fn limit(&mut self, first: Key, len: usize) -> usize {
        if first.0 >= self.edited.end {
            self.edited = self.values.next_edited(first);
        }
        let end = if first.0 < self.edited.start { self.edited.start } else { self.edited.end };
        (end - first.0).min(len as u64) as usize
    }

    #[inline]
    fn run(&mut self, first: Key, len: usize) -> &'w [T] {
        let from_first = match first.0 < self.edited.start {
            true => &self.list[(first.0 - self.first) as usize..],
            false => self.values.packed_from(first),
        };
        &from_first[..len]
    }

    #[inline]
    fn page(&mut self, number: u64) -> Page<'w, T> {
        self.values.page(number)
    }
}

impl<'w, T: Component> Opened for OpenValues<'w, T> {
    type Lane = PageMut<'w, T>;

    #[inline]
    fn has_long_runs(&self) -> bool {
        self.is_spread()
    }

    #[inline]
    fn run(&mut self, first: Key, len: usize) -> &'w mut [T] {
        self.take_run(first, len)
    }

    #[inline]
    fn page(&mut self, number: u64) -> PageMut<'w, T> {
        self.take_page(number)
    }
}

/// Which of a block's matches an optional term matches too, if it matches any.
pub enum Among {
    All,
    Some(Box<BlockMask>),
}

impl Among {
    /// `present` are those of `wanted` that the term matches. `None` if there are none.
    pub fn of(present: &BlockMask, wanted: &BlockMask) -> Option<Self> {
        if present.is_empty() {
            return None;
        }
        Some(if present.includes(wanted) { Self::All } else { Self::Some(present.clone().into()) })
    }

    /// The keys that the term matches, given all matches of the block.
    #[inline]
    pub fn keys<'a>(&'a self, wanted: &'a BlockMask) -> &'a BlockMask {
        match self {
            Self::All => wanted,
            Self::Some(present) => present,
        }
    }

    /// The offsets of a page that the term matches, as far as they are matches of the block.
    #[inline]
    pub fn page(&self, number: u64) -> Mask {
        match self {
            Self::All => Mask::FULL,
            Self::Some(present) => present.page(number as usize % BLOCK_PAGES),
        }
    }
}

/// The block of an optional term.
impl<O: Opened> Opened for Option<(Among, O)> {
    type Lane = MaybeLane<O::Lane>;

    #[inline]
    fn has_long_runs(&self) -> bool {
        self.as_ref()
            .is_none_or(|(among, inner)| matches!(among, Among::All) && inner.has_long_runs())
    }

    #[inline]
    fn limit(&mut self, first: Key, len: usize) -> usize {
        self.as_mut().map_or(len, |(_, inner)| inner.limit(first, len))
    }

    #[inline]
    fn run(&mut self, first: Key, len: usize) -> RunIn<Self> {
        let inner = self.as_mut().map(|(_, inner)| inner.run(first, len));
        MaybeRun { len, inner: inner.unwrap_or_default() }
    }

    #[inline]
    fn page(&mut self, number: u64) -> Self::Lane {
        let lane = self.as_mut().and_then(|(among, inner)| {
            let present = among.page(number);
            (!present.is_empty()).then(|| MaybeLane { present, lane: inner.page(number) })
        });
        lane.unwrap_or_default()
    }
}

macro_rules! opened {
    ($($O:ident $o:ident),+) => {
        impl<$($O: Opened),+> Opened for ($($O,)+) {
            type Lane = ($($O::Lane,)+);

            #[inline]
            fn has_long_runs(&self) -> bool {
                let ($($o,)+) = self;
                $($o.has_long_runs())&&+
            }

            #[inline]
            fn limit(&mut self, first: Key, mut len: usize) -> usize {
                let ($($o,)+) = self;
                $(len = $o.limit(first, len);)+
                len
            }

            #[inline]
            fn run(&mut self, first: Key, len: usize) -> RunIn<Self> {
                let ($($o,)+) = self;
                ($($o.run(first, len),)+)
            }

            #[inline]
            fn page(&mut self, number: u64) -> Self::Lane {
                let ($($o,)+) = self;
                ($($o.page(number),)+)
            }
        }
    };
}

for_each_tuple!(opened);
