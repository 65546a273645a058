//! The values of one page of a column, borrowed, whichever way its block lays them out.
//!
//! A value's *rank* is its index among those that the page has stored.

use std::{array, mem, ptr};

use super::mask::{ByteList, Mask};
use super::packed::Packed;
use super::slice::{Slice, SliceMut, is_inline};
use crate::id::PAGE_LEN;

/// The values of one page, for reading. Only the offsets that the block holds may be asked for.
pub struct Page<'a, T> {
    values: Slice<'a, T>,
    /// The offsets that `values` has, if they are packed. Otherwise each rank is the offset.
    packed: Option<&'a Mask>,
    /// Values that replace some of those in `values`. Their ranks begin at [`PAGE_LEN`].
    edits: Option<&'a Packed<T>>,
}

impl<T> Clone for Page<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Page<'_, T> {}

impl<T> Default for Page<'_, T> {
    #[inline]
    fn default() -> Self {
        Self { values: Slice::default(), packed: None, edits: None }
    }
}

impl<'a, T> Page<'a, T> {
    /// `spread` is the page's part of the block's spread values.
    #[inline]
    pub(super) fn new(spread: &'a [T], packed: Option<&'a Packed<T>>) -> Self {
        match packed {
            Some(page) if spread.is_empty() => {
                Self { values: page.values(), packed: Some(page.offsets()), edits: None }
            }
            edits => Self { values: Slice { inline: spread, boxed: &[] }, packed: None, edits },
        }
    }

    /// The offsets whose values lie apart from their neighbours'.
    #[inline]
    pub fn edited(&self) -> Mask {
        self.edits.map_or(Mask::EMPTY, |edits| *edits.offsets())
    }

    #[inline]
    pub fn value(&self, offset: usize) -> &'a T {
        match self.edits {
            Some(edits) if edits.offsets().contains(offset) => edits.value(offset),
            _ => self.values.at(rank(self.packed, offset)),
        }
    }

    /// The inline values of `len` offsets from `start` on, which are all edited or all not.
    #[inline]
    pub fn run(&self, start: usize, len: usize) -> &'a [T] {
        let (values, packed) = match self.edits {
            Some(edits) if edits.offsets().contains(start) => {
                (edits.values().inline, Some(edits.offsets()))
            }
            _ => (self.values.inline, self.packed),
        };
        &values[rank(packed, start)..][..len]
    }

    /// The value with a rank that [`ranks_of`](Self::ranks_of) or a table of [`Ranks`] has given.
    #[inline(always)]
    pub fn at(&self, rank: usize) -> &'a T {
        if const { !is_inline::<T>() } {
            return self.values.at(rank);
        }
        self.values.inline.get(rank).unwrap_or_else(|| edit_at(self.edits, rank))
    }

    pub fn ranks_of(&self, offsets: Mask) -> ByteList {
        let mut list = offsets.to_list();
        if self.packed.is_some() || self.edits.is_some() {
            let mut ranks = Ranks::default();
            self.fill_ranks(&mut ranks);
            list.map(|offset| ranks.of(offset));
        }
        list
    }

    #[inline]
    pub fn fill_ranks(&self, ranks: &mut Ranks) {
        ranks.fill(self.packed, self.edits.map(Packed::offsets));
    }

    /// The offsets at which this page and another may have values that are not one in memory.
    pub fn unshared(&self, other: &Self) -> Mask {
        let is_shared = if const { is_inline::<T>() } {
            ptr::eq(self.values.inline, other.values.inline)
        } else {
            ptr::eq(self.values.boxed, other.values.boxed)
        };
        if !is_shared {
            Mask::FULL
        } else if self.edits.map(Packed::address) == other.edits.map(Packed::address) {
            Mask::EMPTY
        } else {
            self.edited() | other.edited()
        }
    }

    /// Rules out offsets at which two spread pages are equal, in one loop with no calls.
    #[inline(never)]
    pub fn maybe_unequal(&self, other: &Self) -> Mask
    where
        T: PartialEq,
    {
        let whole = |page: &Self| {
            page.values.inline.first_chunk::<PAGE_LEN>().filter(|_| page.packed.is_none())
        };
        let Some((ours, theirs)) = whole(self).zip(whole(other)) else { return Mask::FULL };
        Mask::from_fn(|offset| ours[offset] != theirs[offset]) | self.edited() | other.edited()
    }
}

#[cold]
#[inline(never)]
fn edit_at<T>(edits: Option<&Packed<T>>, rank: usize) -> &T {
    edits.expect("the rank is that of an edit").values().at(rank - PAGE_LEN)
}

/// The values of one page, for writing. They are handed out in ascending order.
pub struct PageMut<'a, T> {
    rest: SliceMut<'a, T>,
    /// How long `rest` was before anything was split off its front.
    len: usize,
    /// The offsets that have a value, if those are packed. Otherwise each rank is the offset.
    packed: Option<&'a Mask>,
}

impl<T> Default for PageMut<'_, T> {
    #[inline]
    fn default() -> Self {
        Self { rest: SliceMut::default(), len: 0, packed: None }
    }
}

impl<'a, T: Clone> PageMut<'a, T> {
    #[inline]
    pub(super) fn new(values: SliceMut<'a, T>, packed: Option<&'a Mask>) -> Self {
        Self { len: values.len(), rest: values, packed }
    }

    #[inline]
    pub fn take(&mut self, offset: usize) -> &'a mut T {
        self.take_at(rank(self.packed, offset))
    }

    /// Takes the inline values of `len` offsets from `start` on.
    #[inline]
    pub fn take_run(&mut self, start: usize, len: usize) -> &'a mut [T] {
        let skip = self.before(rank(self.packed, start));
        let run;
        (run, self.rest.inline) = mem::take(&mut self.rest.inline)[skip..].split_at_mut(len);
        run
    }

    /// Takes the value with a rank that a table of [`Ranks`] has given.
    #[inline(always)]
    pub fn take_at(&mut self, rank: usize) -> &'a mut T {
        self.rest.take_nth(self.before(rank))
    }

    #[inline]
    pub fn fill_ranks(&self, ranks: &mut Ranks) {
        ranks.fill(self.packed, None);
    }

    /// How many values of `rest` lie before a rank.
    #[inline(always)]
    fn before(&self, rank: usize) -> usize {
        rank + self.rest.len() - self.len
    }
}

#[inline]
fn rank(packed: Option<&Mask>, offset: usize) -> usize {
    packed.map_or(offset, |packed| packed.rank(offset))
}

/// A table of the rank of each offset of a page, which spares all counting.
pub struct Ranks {
    ranks: [u8; PAGE_LEN],
    /// Whether each rank is the offset. The table then serves for the next spread page too.
    is_plain: bool,
}

impl Ranks {
    #[inline(always)]
    pub fn of(&self, offset: usize) -> usize {
        self.ranks[offset].into()
    }

    #[inline]
    fn fill(&mut self, packed: Option<&Mask>, edited: Option<&Mask>) {
        if !self.is_plain || packed.is_some() || edited.is_some() {
            self.refill(packed, edited);
        }
    }

    #[inline(never)]
    fn refill(&mut self, packed: Option<&Mask>, edited: Option<&Mask>) {
        self.is_plain = packed.is_none() && edited.is_none();
        match packed {
            Some(packed) => packed.fill_ranks(&mut self.ranks),
            None => self.ranks = array::from_fn(|offset| offset as u8),
        }
        for (rank, offset) in (PAGE_LEN..).zip(edited.copied().unwrap_or_default().offsets()) {
            self.ranks[offset] = rank as u8;
        }
    }
}

impl Default for Ranks {
    #[inline]
    fn default() -> Self {
        Self { ranks: [0; PAGE_LEN], is_plain: false }
    }
}
