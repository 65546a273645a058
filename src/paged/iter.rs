//! Iteration over a [`PagedVec`](super::PagedVec), one page at a time.

use std::fmt::{self, Debug};
use std::iter::{self, Flatten, FusedIterator};
use std::ops::Range;

use super::node::{ListNode, contents_mut};
use crate::id::PAGE_LEN;

/// An iterator over the items of a [`PagedVec`](crate::PagedVec), from its `iter` method.
///
/// ```
/// use stillframe::PagedVec;
///
/// let tiles = PagedVec::from_iter(0..1000);
/// assert_eq!(tiles.iter().rev().nth(1), Some(&998));
/// ```
#[must_use = "iterators are lazy"]
pub struct PagedIter<'a, T> {
    items: Flatten<Pages<'a, T>>,
    /// How many items are left, which `Flatten` cannot tell exactly.
    remaining: usize,
}

/// An iterator over the pages of a list.
struct Pages<'a, T> {
    /// The tree of the list, or `None` if the list is empty.
    root: Option<&'a ListNode<T>>,
    /// The numbers of the pages that are left.
    numbers: Range<usize>,
}

impl<'a, T> Iterator for Pages<'a, T> {
    type Item = &'a [T];

    fn next(&mut self) -> Option<&'a [T]> {
        Some(self.root?.page(self.numbers.next()?))
    }
}

impl<T> DoubleEndedIterator for Pages<'_, T> {
    fn next_back(&mut self) -> Option<Self::Item> {
        Some(self.root?.page(self.numbers.next_back()?))
    }
}

// The derive would require `T: Clone`.
impl<T> Clone for Pages<'_, T> {
    fn clone(&self) -> Self {
        Self { root: self.root, numbers: self.numbers.clone() }
    }
}

impl<'a, T> PagedIter<'a, T> {
    /// Iterates over a list that has this tree and `len` items.
    pub(super) fn new(root: Option<&'a ListNode<T>>, len: usize) -> Self {
        let pages = Pages { root, numbers: 0..len.div_ceil(PAGE_LEN) };
        Self { items: pages.flatten(), remaining: len }
    }
}

impl<'a, T> Iterator for PagedIter<'a, T> {
    type Item = &'a T;

    #[inline]
    fn next(&mut self) -> Option<&'a T> {
        self.items.next().inspect(|_| self.remaining -= 1)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }

    fn nth(&mut self, skipped: usize) -> Option<&'a T> {
        self.remaining = self.remaining.saturating_sub(skipped.saturating_add(1));
        self.items.nth(skipped)
    }

    #[inline]
    fn fold<B, F: FnMut(B, &'a T) -> B>(self, first: B, step: F) -> B {
        self.items.fold(first, step)
    }
}

impl<T> DoubleEndedIterator for PagedIter<'_, T> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.items.next_back().inspect(|_| self.remaining -= 1)
    }
}

impl<T> ExactSizeIterator for PagedIter<'_, T> {}

impl<T> FusedIterator for PagedIter<'_, T> {}

// The derive would require `T: Clone`.
impl<T> Clone for PagedIter<'_, T> {
    fn clone(&self) -> Self {
        Self { items: self.items.clone(), remaining: self.remaining }
    }
}

impl<T: Debug> Debug for PagedIter<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

/// The pages of a list, in order, for writing. `root` holds the list's tree, or nothing if the list
/// is empty. A shared page is copied only when the iterator reaches it.
pub fn pages_mut<T: Clone>(root: &mut [ListNode<T>]) -> impl Iterator<Item = &mut [T]> {
    // A depth-first walk. `path` holds the unvisited siblings on each level. It visits every child,
    // so it has no use for a branch's first field, which serves to find a page by number.
    let mut path = vec![root.iter_mut()];
    iter::from_fn(move || {
        loop {
            match path.last_mut()?.next() {
                Some(ListNode::Page(items)) => return Some(&mut contents_mut(items)[..]),
                Some(ListNode::Branch(_, children)) => path.push(contents_mut(children).iter_mut()),
                None => drop(path.pop()),
            }
        }
    })
}
