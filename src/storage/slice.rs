//! Consecutive values of a page, whether they are inline or boxed.

use std::mem;
use std::sync::Arc as Boxed;

/// A larger value is boxed, so that copying a block never moves more than 2 MiB.
const MAX_INLINE_BYTES: usize = 512;

/// Whether values of `T` lie side by side. Other values are boxed, so that a copy of their
/// neighbours never clones them, and so that unused room never keeps anything alive.
pub const fn is_inline<T>() -> bool {
    !mem::needs_drop::<T>() && size_of::<T>() <= MAX_INLINE_BYTES
}

/// Only the field that [`is_inline`] selects is in use.
pub struct Slice<'a, T> {
    pub inline: &'a [T],
    pub boxed: &'a [Boxed<T>],
}

/// The mutable form of [`Slice`].
pub struct SliceMut<'a, T> {
    pub inline: &'a mut [T],
    pub boxed: &'a mut [Boxed<T>],
}

impl<T> Clone for Slice<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slice<'_, T> {}

impl<T> Default for Slice<'_, T> {
    #[inline]
    fn default() -> Self {
        Self { inline: &[], boxed: &[] }
    }
}

impl<T> Default for SliceMut<'_, T> {
    #[inline]
    fn default() -> Self {
        Self { inline: &mut [], boxed: &mut [] }
    }
}

impl<'a, T> Slice<'a, T> {
    #[inline(always)]
    pub fn at(&self, rank: usize) -> &'a T {
        if const { is_inline::<T>() } { &self.inline[rank] } else { &self.boxed[rank] }
    }
}

impl<'a, T: Clone> SliceMut<'a, T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        if const { is_inline::<T>() } { self.inline.len() } else { self.boxed.len() }
    }

    /// Drops `skip` values from the front, and takes the next. A shared box is cloned.
    #[inline(always)]
    pub fn take_nth(&mut self, skip: usize) -> &'a mut T {
        if const { is_inline::<T>() } {
            take_nth(&mut self.inline, skip)
        } else {
            Boxed::make_mut(take_nth(&mut self.boxed, skip))
        }
    }
}

/// Drops `skip` items from the front, and takes the next.
#[inline(always)]
pub(super) fn take_nth<'a, T>(items: &mut &'a mut [T], skip: usize) -> &'a mut T {
    // Checked first, so that `items` is not written twice.
    assert!(skip < items.len(), "the item lies ahead");
    let (passed, rest) = mem::take(items).split_at_mut(skip + 1);
    *items = rest;
    &mut passed[skip]
}

/// How far `number` lies after `first`. One before it is out of any bounds.
#[inline]
pub fn distance(first: u64, number: u64) -> usize {
    usize::try_from(number.wrapping_sub(first)).unwrap_or(usize::MAX)
}
