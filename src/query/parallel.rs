//! A query as a rayon iterator.

use std::any::type_name;
use std::fmt::{self, Debug};
use std::{mem, vec};

use rayon::iter::plumbing::UnindexedConsumer;
use rayon::prelude::*;

use super::matches::Matches;
use super::opened::Opened;
use super::run::{Items, Run};
use super::term::Term;
use super::{LaneOf, Query, QueryIter, RunOf};
use crate::id::BLOCK_PAGES;
use crate::storage::BlockMask;
use crate::threads::apart;

/// A query that runs on rayon's threads, split by pages. Needs the feature `rayon`.
///
/// Making it costs a mask per page. A shared block is copied by the thread that opens it.
/// It is not indexed, so it has no `enumerate` or `zip`, but `collect` keeps ascending id order.
/// For a sum of floats that does not depend on the threads, use [`QueryIter::par_fold`].
/// Inside a store's update it runs on [threads of its own](crate::Store#with-rayon).
///
/// ```
/// use rayon::prelude::*;
///
/// # let mut draft = stillframe::Draft::new();
/// draft.spawn_batch((0..1000_u32).map(|n| (n,)));
/// draft.query_mut::<&mut u32>().into_par_iter().for_each(|n| *n *= 2);
/// assert_eq!(draft.query::<&u32>().into_par_iter().max(), Some(&1998));
/// ```
#[must_use = "a query does nothing until it is iterated"]
pub struct ParQueryIter<'w, Q: Query> {
    /// What is left of a block from which items were taken, page by page.
    started: Vec<Vec<Q::Item<'w>>>,
    unopened: Vec<(BlockMask, <Q::Term<'w> as Term<'w>>::Block)>,
}

/// The items of one page.
struct PageIter<'w, Q: Query> {
    /// The items that were taken out beforehand, for a page of a started block.
    taken: vec::IntoIter<Q::Item<'w>>,
    /// What is left of `whole` once it has been started.
    started: Items<RunOf<'w, Q>>,
    /// The page, if it is one run of which nothing was taken.
    whole: RunOf<'w, Q>,
    rest: Matches<LaneOf<'w, Q>>,
}

impl<'w, Q: Query> QueryIter<'w, Q> {
    /// A parallel fold whose result, floats included, is the same on any number of threads. Needs
    /// the feature `rayon`.
    ///
    /// Each aligned group of 128 consecutive indexes is folded in id order, starting from
    /// `identity()`. The results are then combined in id order on this thread.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// draft.spawn_batch(vec![(0.5_f32,); 1000]);
    /// let mass = draft.query::<&f32>().par_fold(|| 0.0, |sum, mass| sum + mass, |a, b| a + b);
    /// assert_eq!(mass, 500.0);
    /// ```
    pub fn par_fold<B: Send>(
        self,
        identity: impl Fn() -> B + Sync,
        fold: impl Fn(B, Q::Item<'w>) -> B + Sync,
        combine: impl FnMut(B, B) -> B,
    ) -> B {
        let pages = self.into_par_iter().pages();
        let results: Vec<B> = apart(|| pages.map(|page| page.fold(identity(), &fold)).collect());
        results.into_iter().reduce(combine).unwrap_or_else(identity)
    }
}

impl<'w, Q: Query> IntoParallelIterator for QueryIter<'w, Q> {
    type Iter = ParQueryIter<'w, Q>;
    type Item = Q::Item<'w>;

    fn into_par_iter(mut self) -> ParQueryIter<'w, Q> {
        // The items that are left are the last matches of the block, so count those out backwards.
        let mut left = self.left_in_block();
        let mut lens = Vec::new();
        for page in (0..BLOCK_PAGES).rev() {
            let len = self.matches_of_block().page(page).len().min(left);
            lens.extend(Some(len).filter(|&len| len > 0));
            left -= len;
        }
        let started = lens.iter().rev().map(|&len| self.by_ref().take(len).collect()).collect();

        let mut join = self.into_parts().1.join;
        let mut unopened = Vec::new();
        let mut matches = BlockMask::EMPTY;
        while join.next_matches(&mut matches) {
            unopened.push((matches.clone(), join.take(&matches)));
        }
        ParQueryIter { started, unopened }
    }
}

impl<'w, Q: Query> ParQueryIter<'w, Q> {
    fn pages(self) -> impl ParallelIterator<Item = PageIter<'w, Q>> {
        let lanes = self.unopened.into_par_iter().flat_map(|(matches, block)| {
            let mut block = Q::Term::open(block, &matches);
            let pages = (0..BLOCK_PAGES).filter(|&page| !matches.page(page).is_empty());
            let lane = |page| (matches.page(page), block.page(matches.first_page() + page as u64));
            Vec::from_iter(pages.map(lane))
        });
        let opened = lanes.map(|(matched, lane)| {
            let mut page = PageIter::of_items(Vec::new());
            page.whole = Matches::begin(&mut page.rest, matched, lane).unwrap_or_default();
            page
        });
        self.started.into_par_iter().map(PageIter::of_items).chain(opened)
    }
}

impl<'w, Q: Query> PageIter<'w, Q> {
    #[inline]
    fn of_items(items: Vec<Q::Item<'w>>) -> Self {
        Self {
            taken: items.into_iter(),
            started: RunOf::<Q>::default().items(),
            whole: Default::default(),
            rest: Matches::default(),
        }
    }
}

impl<'w, Q: Query> ParallelIterator for ParQueryIter<'w, Q> {
    type Item = Q::Item<'w>;

    fn drive_unindexed<C: UnindexedConsumer<Self::Item>>(self, consumer: C) -> C::Result {
        apart(|| self.pages().flatten_iter().drive_unindexed(consumer))
    }
}

impl<Q: Query> Debug for ParQueryIter<'_, Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ParQueryIter<{}>", type_name::<Q>())
    }
}

impl<'w, Q: Query> Iterator for PageIter<'w, Q> {
    type Item = Q::Item<'w>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.started.next().or_else(|| {
            self.started = mem::take(&mut self.whole).items();
            self.started.next().or_else(|| self.rest.next_single()).or_else(|| self.taken.next())
        })
    }

    #[inline]
    fn fold<B, F: FnMut(B, Self::Item) -> B>(mut self, init: B, mut f: F) -> B {
        let acc = self.started.fold(self.taken.fold(init, &mut f), &mut f);
        let acc = self.whole.fold(acc, &mut f);
        if self.rest.is_empty() { acc } else { self.rest.fold(acc, &mut f) }
    }
}
