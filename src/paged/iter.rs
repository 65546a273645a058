//! Iteration over a [`PagedVec`](super::PagedVec), one page at a time.

use std::fmt::{self, Debug};
use std::iter::{self, Enumerate, FlatMap, FusedIterator, RepeatN};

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
    items: FlatMap<PageNumbers<'a, T>, &'a [T], PageLookup<'a, T>>,
    /// How many items are left, which `FlatMap` cannot tell exactly.
    remaining: usize,
}

/// The tree of a list, or `None` if the list is empty.
type Root<'a, T> = Option<&'a ListNode<T>>;
/// Each page number of a list, paired with the root from which to look the page up.
type PageNumbers<'a, T> = Enumerate<RepeatN<Root<'a, T>>>;
/// Gives the items of a page. It is a function pointer because a closure's type cannot be named.
type PageLookup<'a, T> = fn((usize, Root<'a, T>)) -> &'a [T];

impl<'a, T> PagedIter<'a, T> {
    /// Iterates over a list that has this tree and `len` items.
    pub(super) fn new(root: Root<'a, T>, len: usize) -> Self {
        let page: PageLookup<T> = |(number, root)| root.map_or(&[], |root| root.page(number));
        let items = iter::repeat_n(root, len.div_ceil(PAGE_LEN)).enumerate().flat_map(page);
        Self { items, remaining: len }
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

/// The pages below `roots`, in order, for writing. A shared page is copied only when the iterator
/// reaches it.
pub fn pages_mut<T: Clone>(roots: &mut [ListNode<T>]) -> impl Iterator<Item = &mut [T]> {
    // A depth-first walk. `path` holds the unvisited siblings on each level.
    let mut path = vec![roots.iter_mut()];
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
