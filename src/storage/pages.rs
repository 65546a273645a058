//! An item for each of some consecutive pages of one block.

use std::ops::Range;

use triomphe::{Arc, HeaderSlice};

use super::cow::{Array, array_from, make_mut};
use super::meter::Meter;
use super::slice::distance;

/// It reaches only from the lowest page that was ever used to the highest, so that scattered ids
/// and small kinds do not pay for a whole block. A clone shares the items.
#[derive(Clone)]
pub struct Pages<P>(Array<Header, P>);

#[derive(Clone, Copy)]
struct Header {
    /// The number of the first page.
    first: u64,
    /// How many keys the items hold, if their owner counts those.
    count: u32,
    /// What `count` was when these pages were last copied from those of another version.
    inherited: u32,
}

impl<P> Pages<P> {
    /// The numbers of the pages that have an item.
    #[inline]
    pub fn span(&self) -> Range<u64> {
        self.0.header.first..self.0.header.first + self.0.slice.len() as u64
    }

    #[inline]
    pub fn items(&self) -> &[P] {
        &self.0.slice
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.0.header.count as usize
    }

    /// By how much the count has risen since another version last shared these pages.
    pub fn count_added(&self) -> usize {
        let Header { count, inherited, .. } = self.0.header;
        if self.0.is_unique() { count.saturating_sub(inherited) as usize } else { 0 }
    }

    #[inline]
    pub fn get(&self, number: u64) -> Option<&P> {
        self.0.slice.get(distance(self.0.header.first, number))
    }

    /// The item of a page and the count, if there is such an item and no other version shares it.
    #[inline]
    pub fn get_in_place(&mut self, number: u64) -> Option<(&mut P, &mut u32)> {
        item_in(Arc::get_mut(&mut self.0)?, number)
    }

    pub fn address(&self) -> usize {
        self.0.heap_ptr().addr()
    }

    /// Counts this allocation. Returns the items if they are to be visited too.
    pub fn measure(&self, meter: &mut Meter) -> &[P] {
        if meter.enter_at(self.address(), size_of_val(&*self.0)) { self.items() } else { &[] }
    }
}

impl<P: Clone + Default> Pages<P> {
    /// The default item for one page.
    pub fn new(number: u64) -> Self {
        Self(array_from(Header { first: number, count: 0, inherited: 0 }, 1, &mut |_| P::default()))
    }

    /// The item of a page, which is made if need be, and the count.
    #[inline(never)]
    pub fn entry(&mut self, number: u64) -> (&mut P, &mut u32) {
        self.unshare();
        let span = self.span();
        if !span.contains(&number) {
            let first = span.start.min(number);
            let len = distance(first, span.end.max(number + 1));
            let item = &mut |at| self.get(first + at as u64).cloned().unwrap_or_default();
            self.0 = array_from(Header { first, ..self.0.header }, len, item);
        }
        item_in(make_mut(&mut self.0), number).expect("there is room")
    }

    pub fn items_mut(&mut self) -> &mut [P] {
        self.unshare();
        &mut make_mut(&mut self.0).slice
    }

    #[inline]
    fn unshare(&mut self) {
        if !self.0.is_unique() {
            let header = &mut make_mut(&mut self.0).header;
            header.inherited = header.count;
        }
    }
}

#[inline]
fn item_in<P>(pages: &mut HeaderSlice<Header, [P]>, number: u64) -> Option<(&mut P, &mut u32)> {
    Some((pages.slice.get_mut(distance(pages.header.first, number))?, &mut pages.header.count))
}
