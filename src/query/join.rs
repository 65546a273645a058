//! Intersects the terms and filters of a query, block by block.

use std::any::TypeId;

use super::term::{Borrows, Term};
use crate::component::Component;
use crate::state::{BlockDetails, Roster};
use crate::storage::{BlockMask, Cursor, END, MaskCursor};

/// Each participant names the next block in which it could match, and the join leaps to the
/// furthest of those. So the rarest one sets the pace.
pub struct Join<'w, T: Term<'w>> {
    /// The number of the first block that has not been passed.
    next: u64,
    term: T,
    alive: Cursor<'w, BlockDetails>,
    filters: Vec<Filter<'w>>,
    source: Borrows<'w, T::Writes>,
}

struct Filter<'w> {
    component: TypeId,
    wanted: bool,
    /// Finds nothing if a term has the column for writing.
    cursor: Box<dyn MaskCursor + Send + Sync + 'w>,
}

impl<'w> Filter<'w> {
    #[inline]
    fn cursor<'a>(&'a mut self, term: &'a mut impl Term<'w>) -> &'a mut dyn MaskCursor {
        term.written(self.component).unwrap_or(&mut *self.cursor)
    }
}

impl<'w, T: Term<'w>> Join<'w, T> {
    #[inline]
    pub fn new(mut source: Borrows<'w, T::Writes>) -> Self {
        Self {
            next: 0,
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
        let component = TypeId::of::<C>();
        let is_written = self.term.written(component).is_some();
        let column = if is_written { None } else { self.source.claims.read::<C>() };
        self.filters.push(Filter { component, wanted, cursor: Box::new(Cursor::new(column)) });
    }

    #[track_caller]
    pub fn assert_unstarted(&self) {
        let advice = "call `with`, `without` and `among` before taking items from a query";
        assert!(self.next == 0, "{advice}");
    }

    pub fn roster(&self) -> &'w Roster {
        self.source.roster
    }

    /// Moves on to the next block with a match, and leaves its matches in `matches`. At the end it
    /// returns `false`, and leaves none. Copies no values.
    #[inline(never)]
    pub fn next_matches(&mut self, matches: &mut BlockMask) -> bool {
        while self.next < END {
            let number = self.next;
            self.next = self.seek(number);
            if self.next == number {
                self.next += 1;
                matches.fill(number);
                self.restrict(matches);
                if !matches.is_empty() {
                    return true;
                }
            }
        }
        matches.clear();
        false
    }

    /// Leaps to the block of `keys`, and keeps those of them that match.
    pub fn leap(&mut self, keys: &mut BlockMask) {
        if self.seek(keys.block()) == keys.block() { self.restrict(keys) } else { keys.clear() }
    }

    /// Takes the present block, unopened, for its `matches`. There must be some.
    #[inline]
    pub fn take(&mut self, matches: &BlockMask) -> T::Block {
        self.term.take(matches)
    }

    /// Moves each cursor on to block `number`. Returns the number of a block before which nothing
    /// matches.
    #[inline]
    fn seek(&mut self, number: u64) -> u64 {
        let mut found = self.term.seek(number);
        if !T::REQUIRES_VALUE {
            found = found.max(self.alive.seek(number));
        }
        for filter in &mut self.filters {
            let next = filter.cursor(&mut self.term).seek(number);
            if filter.wanted {
                found = found.max(next);
            }
        }
        found
    }

    #[inline]
    fn restrict(&mut self, keys: &mut BlockMask) {
        if !T::REQUIRES_VALUE {
            keys.keep(self.alive.masks());
        }
        self.term.restrict(keys);
        for filter in &mut self.filters {
            let wanted = filter.wanted;
            let masks = filter.cursor(&mut self.term).masks();
            if wanted { keys.keep(masks) } else { keys.remove(masks) }
        }
    }
}
