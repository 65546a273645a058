//! A query as a rayon iterator.

use std::any::type_name;
use std::fmt::{self, Debug};
use std::{iter, mem};

use rayon::iter::plumbing::UnindexedConsumer;
use rayon::prelude::*;

use super::iter::Rest;
use super::matches::Matches;
use super::run::{Items, Run};
use super::term::Term;
use super::{LaneOf, Query, QueryIter, RunOf};
use crate::storage::Mask;
use crate::threads::apart;

/// A query that runs on rayon's threads, split by pages. Needs the feature `rayon`.
///
/// Making it costs a mask per page. A shared page is copied by the thread that visits it.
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
    /// What is left of a page from which items were taken.
    started: Option<PageIter<'w, Q>>,
    unopened: Vec<(Mask, <Q::Term<'w> as Term<'w>>::Page)>,
}

/// The items of one page.
struct PageIter<'w, Q: Query> {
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

    fn into_par_iter(self) -> ParQueryIter<'w, Q> {
        let (started, rest) = self.into_parts();
        let Rest { mut join, page } = *rest;
        let is_started = started.len() > 0 || !page.is_empty();
        let started =
            is_started.then(|| PageIter { started, whole: Default::default(), rest: page });
        ParQueryIter { started, unopened: iter::from_fn(|| join.next_page()).collect() }
    }
}

impl<'w, Q: Query> ParQueryIter<'w, Q> {
    fn pages(self) -> impl IndexedParallelIterator<Item = PageIter<'w, Q>> {
        let opened = self.unopened.into_par_iter().map(|(matched, page)| {
            let mut rest = Matches::default();
            let whole = rest.begin(matched, Q::Term::open(page)).unwrap_or_default();
            PageIter { started: RunOf::<Q>::default().items(), whole, rest }
        });
        self.started.into_par_iter().chain(opened)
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
            self.started.next().or_else(|| self.rest.next_single())
        })
    }

    #[inline]
    fn fold<B, F: FnMut(B, Self::Item) -> B>(mut self, init: B, mut f: F) -> B {
        let acc = self.whole.fold(self.started.fold(init, &mut f), &mut f);
        if self.rest.is_empty() { acc } else { self.rest.fold(acc, &mut f) }
    }
}
