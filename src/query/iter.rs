//! A query as an iterator.

use std::any::type_name;
use std::fmt::{self, Debug};
use std::iter::FusedIterator;

use super::join::Join;
use super::lane::Matches;
use super::run::Run;
use super::source::Source;
use super::term::Term;
use super::{LaneOf, Query, RunOf};
use crate::component::Component;

/// The entities that match a [`Query`], in ascending id order.
///
/// It comes from [`World::query`](crate::World::query) or
/// [`Draft::query_mut`](crate::Draft::query_mut). `for` and `for_each` are both fast on
/// consecutive entities; `for_each` is faster where matches are scattered. `count` reads only
/// masks, and copies nothing.
#[must_use = "a query does nothing until it is iterated"]
pub struct QueryIter<'w, Q: Query> {
    pub(super) run: RunOf<'w, Q>,
    /// Boxed, so that the address of `run` never escapes and a `for` loop keeps it in registers.
    pub(super) rest: Box<Rest<'w, Q>>,
}

/// What comes after the current run.
pub(super) struct Rest<'w, Q: Query> {
    /// The rest of the last page that was not one run.
    pub page: Option<Matches<LaneOf<'w, Q>>>,
    /// Whether that page is handed out slot by slot.
    singly: bool,
    pub join: Join<'w, Q::Term<'w>>,
}

impl<'w, Q: Query> QueryIter<'w, Q> {
    /// Always inlined, as its callers are: a loop must see that it starts with an empty run, or it
    /// keeps a counter and a null check for each term.
    #[inline(always)]
    pub(crate) fn new(source: Source<'w>) -> Self {
        Self { run: Run::empty(), rest: Rest::new(source) }
    }

    /// Keeps only the entities that have a `T`, without fetching it. Costs a mask per page.
    ///
    /// # Panics
    ///
    /// If an item has been taken already.
    #[track_caller]
    pub fn with<T: Component>(mut self) -> Self {
        self.rest.join.filter::<T>(true);
        self
    }

    /// Keeps only the entities that have no `T`. Costs a mask per page.
    ///
    /// # Panics
    ///
    /// If an item has been taken already.
    #[track_caller]
    pub fn without<T: Component>(mut self) -> Self {
        self.rest.join.filter::<T>(false);
        self
    }

    /// The items that are left in the current page.
    fn left_in_page(&self) -> usize {
        self.run.len() + self.rest.page.as_ref().map_or(0, Matches::len)
    }
}

impl<'w, Q: Query> Rest<'w, Q> {
    fn new(source: Source<'w>) -> Box<Self> {
        Box::new(Self { page: None, singly: false, join: Join::new(source) })
    }

    #[inline]
    fn open_next(&mut self) -> Option<Matches<LaneOf<'w, Q>>> {
        let (matched, page) = self.join.next_page()?;
        Some(Matches::new(matched, Q::Term::open(page)))
    }

    /// A run that is not empty. Those of a scattered page have one item each, so that the end of
    /// the loop over them is predictable.
    ///
    /// Kept out of `next`, so that the loop around it stays small.
    #[inline(never)]
    fn next_run(&mut self) -> Option<RunOf<'w, Q>> {
        match &mut self.page {
            Some(page) if self.singly && !page.is_empty() => Some(page.next_single()),
            _ => self.next_long_run(),
        }
    }

    /// A run that is not empty, and as long as its page allows.
    #[inline(never)]
    pub fn next_long_run(&mut self) -> Option<RunOf<'w, Q>> {
        if self.page.as_ref().is_none_or(Matches::is_empty) {
            let mut page = self.open_next()?;
            if let Some(run) = page.whole() {
                return Some(run);
            }
            self.singly = page.goes_singly();
            self.page = Some(page);
        }
        self.next_run_in_page()
    }

    #[inline(never)]
    fn next_run_in_page(&mut self) -> Option<RunOf<'w, Q>> {
        self.page.as_mut()?.next_run()
    }
}

impl<'w, Q: Query> Iterator for QueryIter<'w, Q> {
    type Item = Q::Item<'w>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.run.len() == 0 {
            let mut run = self.rest.next_run()?;
            // Shows the compiler that all terms have one length, so that it keeps one counter.
            self.run = run.split_off(0, run.len());
            assert!(self.run.len() > 0, "a run is never empty");
        }
        self.run.next()
    }

    #[inline]
    fn fold<B, F: FnMut(B, Self::Item) -> B>(mut self, init: B, mut f: F) -> B {
        let (mut acc, mut started) = (init, Some(self.run));
        while let Some(run) = started {
            acc = run.fold(acc, &mut f);
            started = self.rest.next_run_in_page();
        }
        while let Some(page) = &mut self.rest.open_next() {
            acc = page.fold(acc, &mut f);
        }
        acc
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left_in_page(), None)
    }

    fn count(mut self) -> usize {
        let mut count = self.left_in_page();
        while let Some((_, matched)) = self.rest.join.next_match() {
            count += matched.len();
        }
        count
    }
}

impl<Q: Query> FusedIterator for QueryIter<'_, Q> {}

impl<Q: Query> Debug for QueryIter<'_, Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "QueryIter<{}>", type_name::<Q>())
    }
}
