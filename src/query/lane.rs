//! The second phase of a query: an opened page.

use std::{mem, slice};

use super::run::{IdPage, IdRun, MaybeRun, Run};
use crate::component::Component;
use crate::id::{EntityId, PAGE_LEN};
use crate::storage::{Leaf, Mask, Page, Slice, SliceMut, is_inline};
use crate::tuples::for_each_tuple;

pub type ItemOf<L> = <<L as Lane>::Run as Run>::Item;

/// An opened page, from which runs and single items are taken in ascending order. The default one
/// has none.
pub trait Lane: Default + Send + Sync {
    type Run: Run;
    /// Tables of where each offset's value lies, which spare [`listed`](Self::listed) all counting.
    type Tables: Default + Send + Sync;

    /// Whether there are runs. Boxed values are taken one by one.
    const IS_INLINE: bool;

    /// The offsets at which a run must end, because an optional term comes or goes.
    #[inline]
    fn edges(&self) -> Mask {
        Mask::EMPTY
    }

    /// Takes every offset. They all match, with no edge between them.
    fn whole(self) -> Self::Run;

    /// Takes `len` matching offsets from `start` on, with no edge between them.
    fn run(&mut self, start: usize, len: usize) -> Self::Run;

    /// Takes one matching offset.
    fn single(&mut self, offset: usize) -> ItemOf<Self>;

    fn fill_tables(&self, tables: &mut Self::Tables);

    /// Takes one matching offset as a run, once the tables are filled.
    fn listed(&mut self, offset: usize, tables: &Self::Tables) -> Self::Run;
}

/// The rank of each offset in a mask. It is kept from page to page, since all dense ones share it.
pub struct Ranks {
    mask: Mask,
    ranks: [u8; PAGE_LEN],
}

impl Ranks {
    /// For a page with this mask and room for `len` values.
    fn fill(&mut self, mask: &Mask, len: usize) {
        let stored = if len == PAGE_LEN { &Mask::FULL } else { mask };
        if self.mask != *stored {
            self.mask = *stored;
            stored.fill_ranks(&mut self.ranks);
        }
    }

    #[inline(always)]
    fn of(&self, offset: usize) -> usize {
        self.ranks[offset].into()
    }
}

impl Default for Ranks {
    #[inline]
    fn default() -> Self {
        Self { mask: Mask::EMPTY, ranks: [0; PAGE_LEN] }
    }
}

/// Where the value of an offset lies, in a page with this mask and room for `len` values.
#[inline]
fn rank(mask: &Mask, len: usize, offset: usize) -> usize {
    if len == PAGE_LEN || offset == 0 { offset } else { mask.rank(offset) }
}

impl<'w> Lane for IdPage<'w> {
    type Run = IdRun<'w>;
    type Tables = ();

    const IS_INLINE: bool = true;

    #[inline]
    fn whole(mut self) -> IdRun<'w> {
        self.run(0, PAGE_LEN)
    }

    #[inline]
    fn run(&mut self, start: usize, len: usize) -> IdRun<'w> {
        IdRun { page: *self, offsets: start..start + len }
    }

    fn single(&mut self, offset: usize) -> EntityId {
        self.id(offset)
    }

    fn fill_tables(&self, (): &mut ()) {}

    #[inline(always)]
    fn listed(&mut self, offset: usize, (): &()) -> IdRun<'w> {
        self.run(offset, 1)
    }
}

pub struct ReadLane<'w, T> {
    mask: &'w Mask,
    values: Slice<'w, T>,
}

impl<'w, T: Component> ReadLane<'w, T> {
    #[inline]
    pub fn new(page: &'w Page<T>) -> Self {
        Self { mask: page.mask(), values: page.values() }
    }
}

impl<T: Component> Default for ReadLane<'_, T> {
    #[inline]
    fn default() -> Self {
        Self { mask: &Mask::EMPTY, values: Slice::default() }
    }
}

impl<'w, T: Component> Lane for ReadLane<'w, T> {
    type Run = &'w [T];
    type Tables = Ranks;

    const IS_INLINE: bool = is_inline::<T>();

    #[inline]
    fn whole(self) -> Self::Run {
        self.values.inline
    }

    #[inline]
    fn run(&mut self, start: usize, len: usize) -> Self::Run {
        &self.values.inline[rank(self.mask, self.values.len(), start)..][..len]
    }

    #[inline]
    fn single(&mut self, offset: usize) -> &'w T {
        self.values.at(rank(self.mask, self.values.len(), offset))
    }

    #[inline]
    fn fill_tables(&self, ranks: &mut Ranks) {
        ranks.fill(self.mask, self.values.len());
    }

    #[inline(always)]
    fn listed(&mut self, offset: usize, ranks: &Ranks) -> Self::Run {
        slice::from_ref(self.values.at(ranks.of(offset)))
    }
}

pub struct WriteLane<'w, T> {
    mask: &'w Mask,
    /// How long `rest` was before anything was split off its front.
    len: usize,
    rest: SliceMut<'w, T>,
}

impl<'w, T: Component> WriteLane<'w, T> {
    #[inline]
    pub fn new(page: &'w mut Page<T>) -> Self {
        let (mask, rest) = page.open();
        Self { mask, len: rest.len(), rest }
    }

    /// How many values of `rest` lie before a rank.
    #[inline(always)]
    fn before(&self, rank: usize) -> usize {
        rank + self.rest.len() - self.len
    }
}

impl<T: Component> Default for WriteLane<'_, T> {
    #[inline]
    fn default() -> Self {
        Self { mask: &Mask::EMPTY, len: 0, rest: SliceMut::default() }
    }
}

impl<'w, T: Component> Lane for WriteLane<'w, T> {
    type Run = &'w mut [T];
    type Tables = Ranks;

    const IS_INLINE: bool = is_inline::<T>();

    #[inline]
    fn whole(self) -> Self::Run {
        self.rest.inline
    }

    #[inline]
    fn run(&mut self, start: usize, len: usize) -> Self::Run {
        let skip = self.before(rank(self.mask, self.len, start));
        let run;
        (run, self.rest.inline) = mem::take(&mut self.rest.inline)[skip..].split_at_mut(len);
        run
    }

    #[inline]
    fn single(&mut self, offset: usize) -> &'w mut T {
        self.rest.take_nth(self.before(rank(self.mask, self.len, offset)))
    }

    #[inline]
    fn fill_tables(&self, ranks: &mut Ranks) {
        ranks.fill(self.mask, self.len);
    }

    #[inline(always)]
    fn listed(&mut self, offset: usize, ranks: &Ranks) -> Self::Run {
        slice::from_mut(self.rest.take_nth(self.before(ranks.of(offset))))
    }
}

#[derive(Default)]
pub struct MaybeLane<L> {
    /// The offsets at which the inner lane matches.
    pub present: Mask,
    pub lane: L,
}

impl<L: Lane> Lane for MaybeLane<L> {
    type Run = MaybeRun<L::Run>;
    type Tables = L::Tables;

    const IS_INLINE: bool = L::IS_INLINE;

    #[inline]
    fn edges(&self) -> Mask {
        self.present.edges() | self.lane.edges()
    }

    #[inline]
    fn whole(self) -> Self::Run {
        let inner = if self.present.is_empty() { L::Run::default() } else { self.lane.whole() };
        MaybeRun { len: PAGE_LEN, inner }
    }

    #[inline]
    fn run(&mut self, start: usize, len: usize) -> Self::Run {
        let inner = self.present.contains(start).then(|| self.lane.run(start, len));
        MaybeRun { len, inner: inner.unwrap_or_default() }
    }

    #[inline]
    fn single(&mut self, offset: usize) -> ItemOf<Self> {
        self.present.contains(offset).then(|| self.lane.single(offset))
    }

    #[inline]
    fn fill_tables(&self, tables: &mut L::Tables) {
        if !self.present.is_empty() {
            self.lane.fill_tables(tables);
        }
    }

    #[inline(always)]
    fn listed(&mut self, offset: usize, tables: &L::Tables) -> Self::Run {
        let is_present = self.present.contains(offset);
        let inner = if is_present { self.lane.listed(offset, tables) } else { L::Run::default() };
        MaybeRun { len: 1, inner }
    }
}

macro_rules! lane {
    ($($L:ident $l:ident),+) => {
        #[allow(non_snake_case)]
        impl<$($L: Lane),+> Lane for ($($L,)+) {
            type Run = ($($L::Run,)+);
            type Tables = ($($L::Tables,)+);

            const IS_INLINE: bool = $($L::IS_INLINE)&&+;

            #[inline]
            fn edges(&self) -> Mask {
                let ($($l,)+) = self;
                $($l.edges())|+
            }

            #[inline]
            fn whole(self) -> Self::Run {
                let ($($l,)+) = self;
                ($($l.whole(),)+)
            }

            #[inline]
            fn run(&mut self, start: usize, len: usize) -> Self::Run {
                let ($($l,)+) = self;
                ($($l.run(start, len),)+)
            }

            #[inline]
            fn single(&mut self, offset: usize) -> ItemOf<Self> {
                let ($($l,)+) = self;
                ($($l.single(offset),)+)
            }

            #[inline]
            fn fill_tables(&self, ($($L,)+): &mut Self::Tables) {
                let ($($l,)+) = self;
                $($l.fill_tables($L);)+
            }

            #[inline(always)]
            fn listed(&mut self, offset: usize, ($($L,)+): &Self::Tables) -> Self::Run {
                let ($($l,)+) = self;
                ($($l.listed(offset, $L),)+)
            }
        }
    };
}

for_each_tuple!(lane);
