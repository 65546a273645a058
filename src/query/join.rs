//! Intersects the terms and filters of a query, page by page.

use std::any::TypeId;

use super::source::Source;
use super::term::Term;
use crate::component::Component;
use crate::storage::{Cursor, Mask, Probe};

/// Each participant names the next page at which it could match, and the join leaps to the
/// furthest of those. So the rarest one sets the pace.
pub struct Join<'w, T> {
    term: T,
    source: Source<'w>,
    filters: Vec<Filter<'w>>,
    alive: Cursor<'w, Mask>,
    next: u64,
}

struct Filter<'w> {
    component: TypeId,
    wanted: bool,
    probe: Box<dyn FnMut(u64) -> Probe + Send + Sync + 'w>,
}

impl<'w, T: Term<'w>> Join<'w, T> {
    #[inline]
    pub fn new(mut source: Source<'w>) -> Self {
        Self {
            term: T::new(&mut source),
            filters: Vec::new(),
            alive: Cursor::new(Some(source.roster.alive())),
            source,
            next: 0,
        }
    }

    /// Keeps the entities that have a `C` if `wanted`, and otherwise those that have none.
    #[track_caller]
    pub fn filter<C: Component>(&mut self, wanted: bool) {
        assert!(self.next == 0, "call `with` and `without` before taking items from a query");
        let mut cursor = Cursor::new(self.source.claims.read::<C>());
        self.filters.push(Filter {
            component: TypeId::of::<C>(),
            wanted,
            probe: Box::new(move |number| cursor.probe(number)),
        });
    }

    /// The number of the next page with a match, and the slots that match. Copies nothing.
    #[inline]
    pub fn next_match(&mut self) -> Option<(u64, Mask)> {
        while self.next != Probe::END {
            let number = self.next;
            let mut found = self.term.probe(number);
            if !T::REQUIRES_VALUE {
                found = found.and(self.alive.probe(number));
            }
            if !self.filters.is_empty() {
                found = found.and(self.probe_filters(number));
            }
            self.next = found.next;
            if !found.mask.is_empty() {
                return Some((number, found.mask));
            }
        }
        None
    }

    /// The slots that match in the next page with a match, and that page, unopened.
    #[inline]
    pub fn next_page(&mut self) -> Option<(Mask, T::Page)> {
        let (number, matched) = self.next_match()?;
        Some((matched, self.term.take(number, matched)))
    }

    #[inline(never)]
    fn probe_filters(&mut self, number: u64) -> Probe {
        let mut all = Probe::at(number, Mask::FULL);
        for filter in &mut self.filters {
            let written = self.term.probe_written(filter.component, number);
            let found = written.unwrap_or_else(|| (filter.probe)(number));
            all = all.and(if filter.wanted { found } else { Probe::at(number, !found.mask) });
        }
        all
    }
}
