//! A query as an iterator.

use std::any::type_name;
use std::fmt::{self, Debug};
use std::iter::FusedIterator;
use std::ops::Range;

use super::join::Join;
use super::matches::{Matches, are_short};
use super::opened::Opened;
use super::run::{Items, Run};
use super::term::Term;
use super::{BorrowsOf, LaneOf, OpenedOf, Query, RunOf};
use crate::component::Component;
use crate::id::{Key, PAGE_LEN};
use crate::storage::BlockMask;

/// The entities that match a [`Query`], in ascending id order.
///
/// It comes from [`World::query`](crate::World::query) or
/// [`Draft::query_mut`](crate::Draft::query_mut). It is quickest where its matches are neighbours,
/// as those of one kind are, and there the compiler can vectorise a `for_each`. `count`
/// reads only masks, and copies nothing.
///
/// ```
/// # let mut draft = stillframe::Draft::new();
/// draft.spawn_batch([(1_u32,), (2,), (3,)]);
/// assert_eq!(draft.query::<&u32>().filter(|&&n| n > 1).sum::<u32>(), 5);
/// ```
#[must_use = "a query does nothing until it is iterated"]
pub struct QueryIter<'w, Q: Query> {
    run: Items<RunOf<'w, Q>>,
    /// What is left of the list of a scattered page. This and `run` never both have items.
    listed: Range<usize>,
    /// Boxed, so that the address of `run` never escapes and a `for` loop keeps it in registers.
    rest: Box<Rest<'w, Q>>,
}

/// What comes after the current run.
pub(super) struct Rest<'w, Q: Query> {
    pub join: Join<'w, Q::Term<'w>>,
    /// The matches of the present block.
    matches: BlockMask,
    /// The position in that block before which all matches have been handed out, or lie in `page`.
    passed: usize,
    /// Where the consecutive matches from `passed` on end, if that is known to be later.
    run_end: usize,
    block: Option<OpenedOf<'w, Q>>,
    /// Whether that block is visited in long runs, and not page by page.
    is_in_runs: bool,
    /// The rest of the last page that was not one run.
    pub page: Matches<LaneOf<'w, Q>>,
}

impl<'w, Q: Query> QueryIter<'w, Q> {
    /// Always inlined, as its callers are: a loop must see that it starts with an empty run, or it
    /// keeps a counter and a null check for each term.
    #[inline(always)]
    pub(crate) fn new(source: BorrowsOf<'w, Q>) -> Self {
        Self { run: RunOf::<Q>::default().items(), listed: 0..0, rest: Rest::new(source) }
    }

    /// Keeps only the entities that have a `T`, without fetching it. Costs a mask per page.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// draft.spawn(("knight", 50_u32));
    /// draft.spawn(("stone",));
    /// assert!(draft.query::<&&str>().with::<u32>().eq(&["knight"]));
    /// ```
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
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// draft.spawn(("knight", 50_u32));
    /// draft.spawn(("stone",));
    /// assert!(draft.query::<&&str>().without::<u32>().eq(&["stone"]));
    /// ```
    ///
    /// # Panics
    ///
    /// If an item has been taken already.
    #[track_caller]
    pub fn without<T: Component>(mut self) -> Self {
        self.rest.join.filter::<T>(false);
        self
    }

    /// What is left of the current run, and all that comes after it.
    #[inline]
    pub(super) fn into_parts(mut self) -> (Items<RunOf<'w, Q>>, Box<Rest<'w, Q>>) {
        if !self.listed.is_empty() {
            self.rest.page.unlist(self.listed.start);
        }
        (self.run, self.rest)
    }

    /// The items that are left in the current run or page.
    fn left_in_page(&self) -> usize {
        self.run.len() + self.listed.len() + self.rest.page.len()
    }

    /// The items that are left in the current block.
    pub(super) fn left_in_block(&self) -> usize {
        self.left_in_page() + self.rest.matches.len_from(self.rest.passed)
    }

    /// The matches of the current block, taken or not.
    #[cfg(feature = "rayon")]
    pub(super) fn matches_of_block(&self) -> &BlockMask {
        &self.rest.matches
    }
}

impl<'w, Q: Query> Rest<'w, Q> {
    fn new(source: BorrowsOf<'w, Q>) -> Box<Self> {
        Box::new(Self {
            join: Join::new(source),
            matches: BlockMask::EMPTY,
            passed: 0,
            run_end: 0,
            block: None,
            is_in_runs: false,
            page: Matches::default(),
        })
    }

    /// Takes the next long run or page. A page that is not one run goes to `self.page`.
    #[inline(always)]
    pub fn open_next(&mut self) -> Option<Option<RunOf<'w, Q>>> {
        loop {
            if let Some(block) = &mut self.block {
                let first_page = self.matches.first_page();
                if self.is_in_runs {
                    if self.passed == self.run_end
                        && let Some(run) = self.matches.next_run(self.passed)
                    {
                        self.passed = run.start;
                        self.run_end = run.end;
                    }
                    if self.passed < self.run_end {
                        let first = Key::new(first_page, self.passed);
                        let len = block.limit(first, self.run_end - self.passed);
                        self.passed += len;
                        return Some(Some(block.run(first, len)));
                    }
                } else if let Some(page) = self.matches.next_page(self.passed / PAGE_LEN) {
                    self.passed = (page + 1) * PAGE_LEN;
                    let lane = block.page(first_page + page as u64);
                    return Some(self.page.begin(self.matches.page(page), lane));
                }
            }
            if !self.open_block() {
                return None;
            }
        }
    }

    /// Opens the next block with a match, if there is one.
    #[inline(never)]
    fn open_block(&mut self) -> bool {
        self.passed = 0;
        self.run_end = 0;
        if !self.join.next_matches(&mut self.matches) {
            return false;
        }
        let block = Q::Term::open(self.join.take(&self.matches), &self.matches);
        self.is_in_runs = block.has_long_runs() && {
            let (runs, matches) = self.matches.count_runs();
            !are_short(runs, matches)
        };
        self.block = Some(block);
        true
    }

    /// A run, or else the length of a list of scattered offsets. At the end both are empty.
    ///
    /// Kept out of `next`, so that the loop around it stays small.
    #[inline(never)]
    fn refill(&mut self) -> (RunOf<'w, Q>, usize) {
        if self.page.is_empty() {
            match self.open_next() {
                None => return Default::default(),
                Some(Some(whole)) => return (whole, 0),
                Some(None) => {}
            }
            if let listed @ 1.. = self.page.list_if_scattered() {
                return (Default::default(), listed);
            }
        }
        (self.page.next_run(), 0)
    }
}

impl<'w, Q: Query> Iterator for QueryIter<'w, Q> {
    type Item = Q::Item<'w>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        // Every item comes out of `run`, so that a loop addresses all terms by one counter.
        loop {
            if let Some(item) = self.run.next() {
                return Some(item);
            }
            seldom();
            if self.listed.is_empty() {
                let (run, listed) = self.rest.refill();
                (self.run, self.listed) = (run.items(), 0..listed);
                if self.run.len() > 0 {
                    continue;
                } else if listed == 0 {
                    return None;
                }
            }
            self.run = self.rest.page.listed(self.listed.start).items();
            self.listed.start += 1;
        }
    }

    #[inline]
    fn fold<B, F: FnMut(B, Self::Item) -> B>(self, init: B, mut f: F) -> B {
        let (started, mut rest) = self.into_parts();
        let mut acc = started.fold(init, &mut f);
        let mut opened = Some(None).filter(|_| !rest.page.is_empty());
        while let Some(whole) = opened.take().or_else(|| rest.open_next()) {
            acc = match whole {
                Some(run) => run.fold(acc, &mut f),
                None => rest.page.fold(acc, &mut f),
            };
        }
        acc
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left_in_page(), None)
    }

    fn count(mut self) -> usize {
        let mut count = self.left_in_block();
        let Rest { join, matches, .. } = &mut *self.rest;
        while join.next_matches(matches) {
            count += matches.len_from(0);
        }
        count
    }
}

/// Tells the compiler to lay the other path out straight, and to give it the registers.
#[cold]
#[inline]
fn seldom() {}

impl<Q: Query> FusedIterator for QueryIter<'_, Q> {}

impl<Q: Query> Debug for QueryIter<'_, Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "QueryIter<{}>", type_name::<Q>())
    }
}
