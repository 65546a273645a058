//! One page of an opened block, where that cannot be visited in long runs.

use std::slice;

use super::run::{IdRun, MaybeRun, Run};
use crate::component::Component;
use crate::id::EntityId;
use crate::storage::{Mask, Page, PageMut, Ranks, is_inline};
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

    /// The offsets at which a run must end, because an optional term comes or goes, or because the
    /// next value lies elsewhere.
    #[inline]
    fn edges(&self) -> Mask {
        Mask::EMPTY
    }

    /// Takes `len` matching offsets from `start` on, with no edge between them.
    fn run(&mut self, start: usize, len: usize) -> Self::Run;

    /// Takes one matching offset.
    fn single(&mut self, offset: usize) -> ItemOf<Self>;

    fn fill_tables(&self, tables: &mut Self::Tables);

    /// Takes one matching offset as a run, once the tables are filled.
    fn listed(&mut self, offset: usize, tables: &Self::Tables) -> Self::Run;
}

/// The ids of a page are a run from its start.
impl<'w> Lane for IdRun<'w> {
    type Run = IdRun<'w>;
    type Tables = ();

    const IS_INLINE: bool = true;

    #[inline]
    fn run(&mut self, start: usize, len: usize) -> IdRun<'w> {
        let mut ids = self.ids;
        ids.skip(start);
        IdRun { ids, generations: &self.generations[start..start + len] }
    }

    fn single(&mut self, offset: usize) -> EntityId {
        self.run(offset, 1).ids.next(self.generations[offset])
    }

    fn fill_tables(&self, (): &mut ()) {}

    #[inline(always)]
    fn listed(&mut self, offset: usize, (): &()) -> IdRun<'w> {
        self.run(offset, 1)
    }
}

impl<'w, T: Component> Lane for Page<'w, T> {
    type Run = &'w [T];
    type Tables = Ranks;

    const IS_INLINE: bool = is_inline::<T>();

    #[inline]
    fn edges(&self) -> Mask {
        self.edited().edges()
    }

    #[inline]
    fn run(&mut self, start: usize, len: usize) -> Self::Run {
        Page::run(self, start, len)
    }

    #[inline]
    fn single(&mut self, offset: usize) -> &'w T {
        self.value(offset)
    }

    #[inline]
    fn fill_tables(&self, ranks: &mut Ranks) {
        self.fill_ranks(ranks);
    }

    #[inline(always)]
    fn listed(&mut self, offset: usize, ranks: &Ranks) -> Self::Run {
        slice::from_ref(self.at(ranks.of(offset)))
    }
}

impl<'w, T: Component> Lane for PageMut<'w, T> {
    type Run = &'w mut [T];
    type Tables = Ranks;

    const IS_INLINE: bool = is_inline::<T>();

    #[inline]
    fn run(&mut self, start: usize, len: usize) -> Self::Run {
        self.take_run(start, len)
    }

    #[inline]
    fn single(&mut self, offset: usize) -> &'w mut T {
        self.take(offset)
    }

    #[inline]
    fn fill_tables(&self, ranks: &mut Ranks) {
        self.fill_ranks(ranks);
    }

    #[inline(always)]
    fn listed(&mut self, offset: usize, ranks: &Ranks) -> Self::Run {
        slice::from_mut(self.take_at(ranks.of(offset)))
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
