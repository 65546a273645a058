//! Walks over the pages of a tree in ascending order, skipping what is absent.

use std::mem;

use super::cow::make_mut;
use super::mask::Mask;
use super::tree::{Leaf, Tree, offset};
use crate::id::Key;

/// What a cursor found at one page number.
#[derive(Clone, Copy)]
pub struct Probe {
    /// The slots that match.
    pub mask: Mask,
    /// No page between the probed one and this one matches.
    pub next: u64,
}

impl Probe {
    /// Beyond every page number.
    pub const END: u64 = u64::MAX;

    /// A result that tells nothing about the pages after `number`.
    #[inline]
    pub fn at(number: u64, mask: Mask) -> Self {
        let next = number + 1;
        Self { mask, next }
    }

    #[inline]
    fn gap_until(next: u64) -> Self {
        let mask = Mask::EMPTY;
        Self { mask, next }
    }

    /// What matches both.
    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self { mask: self.mask & other.mask, next: self.next.max(other.next) }
    }
}

/// Reads the pages of a tree. The numbers that it is given must never fall.
pub struct Cursor<'a, P> {
    root: Option<&'a Tree<P>>,
    /// The pages of the twig that was last reached, and the number of the first.
    twig: (u64, &'a [P]),
    /// The next page that is not empty, as far as the last search found.
    gap_end: u64,
}

impl<'a, P: Leaf> Cursor<'a, P> {
    #[inline]
    pub fn new(root: Option<&'a Tree<P>>) -> Self {
        Self { root, twig: (0, &[]), gap_end: 0 }
    }

    #[inline]
    pub fn probe(&mut self, number: u64) -> Probe {
        match self.page(number) {
            Some(page) => Probe::at(number, *page.mask()),
            None => Probe::gap_until(self.gap_end),
        }
    }

    /// The page of this number, unless it is empty.
    #[inline]
    pub fn page(&mut self, number: u64) -> Option<&'a P> {
        let (first, pages) = self.twig;
        match pages.get(offset(first, number)) {
            Some(page) if !page.is_empty() => Some(page),
            _ if number < self.gap_end => None,
            _ => self.search(number),
        }
    }

    #[inline(never)]
    fn search(&mut self, number: u64) -> Option<&'a P> {
        self.gap_end = Probe::END;
        let (found, twig) = self.root?.seek(number)?;
        self.gap_end = found;
        self.twig = twig.pages();
        twig.page(number).filter(|_| found == number)
    }
}

/// Hands out the pages of a tree for writing. The numbers that it is given must never fall.
///
/// Probing copies nothing. Taking a page unshares the path to it, but not its values.
pub struct CursorMut<'a, P> {
    /// What is left of the twig that was last opened, and the number of its first page.
    twig: (u64, &'a mut [P]),
    /// The subtrees after it, nearest last.
    unopened: Vec<&'a mut Tree<P>>,
    /// The next page that is not empty, as far as the last search found.
    gap_end: u64,
}

impl<'a, P: Leaf> CursorMut<'a, P> {
    #[inline]
    pub fn new(root: Option<&'a mut Tree<P>>) -> Self {
        Self { twig: (0, &mut []), unopened: Vec::from_iter(root), gap_end: 0 }
    }

    #[inline]
    pub fn probe(&mut self, number: u64) -> Probe {
        match self.twig.1.get(offset(self.twig.0, number)) {
            Some(page) => Probe::at(number, *page.mask()),
            None if number < self.gap_end => Probe::gap_until(self.gap_end),
            None => self.search(number),
        }
    }

    /// Takes a page that a probe has found.
    #[inline]
    pub fn take(&mut self, number: u64) -> &'a mut P {
        if offset(self.twig.0, number) >= self.twig.1.len() {
            self.open(number);
        }
        let (first, pages) = mem::take(&mut self.twig);
        let (passed, rest) = pages.split_at_mut(offset(first, number) + 1);
        self.twig = (number + 1, rest);
        &mut passed[offset(first, number)]
    }

    #[inline(never)]
    fn search(&mut self, number: u64) -> Probe {
        while let Some(subtree) = self.unopened.last() {
            if let Some((found, twig)) = subtree.seek(number) {
                self.gap_end = found;
                return match twig.page(number) {
                    Some(page) if found == number => Probe::at(number, *page.mask()),
                    _ => Probe::gap_until(found),
                };
            }
            self.unopened.pop();
        }
        self.gap_end = Probe::END;
        Probe::gap_until(Probe::END)
    }

    #[inline(never)]
    fn open(&mut self, number: u64) {
        while let Some(subtree) = self.unopened.pop() {
            if !subtree.span().contains(&number) {
                continue;
            }
            let Tree::Branch(branch) = subtree else {
                self.twig = subtree.pages_mut();
                return;
            };
            let children = make_mut(branch).children.iter_mut();
            self.unopened.extend(children.rev().filter(|child| !child.is_empty()));
        }
    }
}

impl<P: Leaf> Tree<P> {
    /// The pages that are not empty, with their numbers, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &P)> {
        let mut cursor = Cursor::new(Some(self));
        let mut next = 0;
        std::iter::from_fn(move || {
            while next != Probe::END {
                let number = next;
                next = cursor.probe(number).next;
                if let Some(page) = cursor.page(number) {
                    return Some((number, page));
                }
            }
            None
        })
    }

    /// The keys that the pages hold, in ascending order.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.iter()
            .flat_map(|(number, page)| page.mask().slots().map(move |slot| Key::new(number, slot)))
    }
}
