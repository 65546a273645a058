//! Iteration over a paged list.

use std::fmt::{self, Debug};
use std::iter::{Flatten, FusedIterator};
use std::ops::Range;
use std::slice;

use super::node::{Node, open};
use crate::id::PAGE_LEN;

/// The items of a [`PagedVec`](crate::PagedVec), from its `iter`.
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
    left: usize,
}

struct Pages<'a, T> {
    root: Option<&'a Node<T>>,
    numbers: Range<usize>,
}

impl<'a, T> PagedIter<'a, T> {
    pub(super) fn new(root: Option<&'a Node<T>>, len: usize) -> Self {
        Self { items: Pages { root, numbers: 0..len.div_ceil(PAGE_LEN) }.flatten(), left: len }
    }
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

impl<'a, T> Iterator for PagedIter<'a, T> {
    type Item = &'a T;

    #[inline]
    fn next(&mut self) -> Option<&'a T> {
        self.items.next().inspect(|_| self.left -= 1)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }

    fn nth(&mut self, skipped: usize) -> Option<&'a T> {
        self.left = self.left.saturating_sub(skipped.saturating_add(1));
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
        self.items.next_back().inspect(|_| self.left -= 1)
    }
}

impl<T> ExactSizeIterator for PagedIter<'_, T> {}

impl<T> FusedIterator for PagedIter<'_, T> {}

impl<T> Clone for Pages<'_, T> {
    fn clone(&self) -> Self {
        Self { root: self.root, numbers: self.numbers.clone() }
    }
}

impl<T> Clone for PagedIter<'_, T> {
    fn clone(&self) -> Self {
        Self { items: self.items.clone(), left: self.left }
    }
}

impl<T: Debug> Debug for PagedIter<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

/// The pages below these nodes. Each is unshared when it is reached.
pub fn pages_mut<T: Clone>(roots: &mut [Node<T>]) -> impl Iterator<Item = &mut [T]> {
    let mut path: Vec<slice::IterMut<_>> = vec![roots.iter_mut()];
    std::iter::from_fn(move || {
        loop {
            match path.last_mut()?.next() {
                Some(Node::Page(items)) => return Some(&mut open(items)[..]),
                Some(Node::Branch(_, children)) => path.push(open(children).iter_mut()),
                None => drop(path.pop()),
            }
        }
    })
}
