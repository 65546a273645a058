//! Intersects the terms and filters of a query: twig by twig, and then page by page.

use std::any::TypeId;
use std::ops::Range;

use super::term::{Borrows, Term, overlap};
use crate::component::Component;
use crate::state::{Occupants, Roster};
use crate::storage::{Cursor, END, Mask, Masks};

/// Each participant names the next twig in which it could match, and the join leaps to the
/// furthest of those. So the rarest one sets the pace.
pub struct Join<'w, T: Term<'w>> {
    /// The pages that are left of those that the present twigs have in common.
    pages: Range<u64>,
    term: T,
    alive: Cursor<'w, Occupants>,
    filters: Vec<Filter<'w>>,
    source: Borrows<'w, T::Writes>,
}

struct Filter<'w> {
    component: TypeId,
    wanted: bool,
    /// Finds nothing if a term has the column for writing.
    cursor: Box<dyn Masks + Send + Sync + 'w>,
}

impl<'w> Filter<'w> {
    #[inline]
    fn cursor<'a>(&'a mut self, term: &'a mut impl Term<'w>) -> &'a mut dyn Masks {
        term.written(self.component).unwrap_or(&mut *self.cursor)
    }
}

impl<'w, T: Term<'w>> Join<'w, T> {
    #[inline]
    pub fn new(mut source: Borrows<'w, T::Writes>) -> Self {
        Self {
            pages: 0..0,
            term: T::new(&mut source),
            alive: Cursor::new(Some(source.roster.occupants())),
            filters: Vec::new(),
            source,
        }
    }

    /// Keeps the entities that have a `C` if `wanted`, and otherwise those that have none.
    #[track_caller]
    pub fn filter<C: Component>(&mut self, wanted: bool) {
        self.assert_unstarted();
        let cursor = Box::new(Cursor::new(self.source.claims.read::<C>()));
        self.filters.push(Filter { component: TypeId::of::<C>(), wanted, cursor });
    }

    #[track_caller]
    pub fn assert_unstarted(&self) {
        let advice = "call `with`, `without` and `among` before taking items from a query";
        assert!(self.pages.end == 0, "{advice}");
    }

    pub fn roster(&self) -> &'w Roster {
        self.source.roster
    }

    /// Leaps to a later page. Returns those of some living `offsets` that match, if any do, and
    /// the page, unopened.
    pub fn take_some(&mut self, number: u64, offsets: Mask) -> Option<(Mask, T::Page)> {
        self.term.seek(number);
        for filter in &mut self.filters {
            filter.cursor(&mut self.term).seek(number);
        }
        let matched = offsets & self.term.mask(number) & self.filtered(number);
        (!matched.is_empty()).then(|| (matched, self.term.take(number, matched)))
    }

    /// The number of the next page with a match, and the offsets that match. Copies no values.
    #[inline(always)]
    pub fn next_match(&mut self) -> Option<(u64, Mask)> {
        loop {
            if self.pages.is_empty() && !self.next_twigs() {
                return None;
            }
            let number = self.pages.start;
            self.pages.start += 1;
            let mut matched = self.term.mask(number);
            if !T::REQUIRES_VALUE {
                matched = matched & self.alive.mask(number);
            }
            if !self.filters.is_empty() {
                matched = matched & self.filtered(number);
            }
            if !matched.is_empty() {
                return Some((number, matched));
            }
        }
    }

    /// The offsets that match in the next page with a match, and that page, unopened.
    #[inline(always)]
    pub fn next_page(&mut self) -> Option<(Mask, T::Page)> {
        let (number, matched) = self.next_match()?;
        Some((matched, self.term.take(number, matched)))
    }

    /// Moves on to the next pages for which every required term has a twig, if there are any.
    #[inline(never)]
    fn next_twigs(&mut self) -> bool {
        let mut from = self.pages.end;
        while from != END.start {
            let mut span = self.term.seek(from);
            if !T::REQUIRES_VALUE {
                span = overlap(span, self.alive.seek(from));
            }
            for filter in &mut self.filters {
                let found = filter.cursor(&mut self.term).seek(from);
                if filter.wanted {
                    span = overlap(span, found);
                }
            }
            if span.start <= from {
                self.pages = from..span.end;
                return true;
            }
            from = span.start;
        }
        self.pages = END;
        false
    }

    #[inline(never)]
    fn filtered(&mut self, number: u64) -> Mask {
        let mut all = Mask::FULL;
        for filter in &mut self.filters {
            let found = filter.cursor(&mut self.term).mask(number);
            all = all & if filter.wanted { found } else { !found };
        }
        all
    }
}
