//! Steps through the twigs of a tree in ascending order, skipping what is absent.

use std::mem;
use std::ops::Range;

use super::cow::make_mut;
use super::mask::Mask;
use super::slice::take_nth;
use super::tree::{Leaf, Tree, Twig, distance, twig_span};

/// The span of the twig after the last: beyond every page number.
pub const END: Range<u64> = u64::MAX..u64::MAX;

/// A cursor, as far as finding matches goes. The numbers that it is given must never fall.
pub trait Masks {
    /// Moves to the first twig that ends after page `number`. Returns its span, or [`END`].
    fn seek(&mut self, number: u64) -> Range<u64>;

    /// The mask of a page, which is empty unless the page lies in that twig.
    fn mask(&self, number: u64) -> Mask;
}

/// Reads the pages of a tree.
pub struct Cursor<'a, P> {
    root: Option<&'a Tree<P>>,
    span: Range<u64>,
    pages: &'a [P],
}

impl<'a, P> Cursor<'a, P> {
    #[inline]
    pub fn new(root: Option<&'a Tree<P>>) -> Self {
        Self { root, span: 0..0, pages: &[] }
    }

    /// A page of the present twig.
    #[inline]
    pub fn page(&self, number: u64) -> Option<&'a P> {
        self.pages.get(distance(self.span.start, number))
    }

    #[inline(never)]
    fn advance(&mut self, number: u64) {
        (self.span, self.pages) = match self.root.and_then(|root| root.twig_from(number)) {
            Some(twig) => (twig_span(twig), &twig.slice),
            None => (END, &[][..]),
        };
    }
}

impl<P: Leaf> Masks for Cursor<'_, P> {
    #[inline]
    fn seek(&mut self, number: u64) -> Range<u64> {
        if number >= self.span.end {
            self.advance(number);
        }
        self.span.clone()
    }

    #[inline]
    fn mask(&self, number: u64) -> Mask {
        self.page(number).map_or(Mask::EMPTY, |page| *page.mask())
    }
}

/// Hands out the pages of a tree for writing.
///
/// It unshares the branches that it enters, and a twig when it first takes a page from it.
pub struct CursorMut<'a, P> {
    span: Range<u64>,
    /// The present twig, while it is shared and no page has been taken.
    closed: Option<&'a mut Twig<P>>,
    /// Otherwise its last pages, which have not been passed yet.
    open: &'a mut [P],
    /// The subtrees after the twig.
    siblings: &'a mut [Tree<P>],
    /// And those after each branch above them, nearest last.
    uncles: Vec<&'a mut [Tree<P>]>,
}

impl<'a, P: Leaf + Clone> CursorMut<'a, P> {
    #[inline]
    pub fn new(root: Option<&'a mut Tree<P>>) -> Self {
        let siblings = root.map_or(&mut [][..], std::slice::from_mut);
        Self { span: 0..0, closed: None, open: &mut [], siblings, uncles: Vec::new() }
    }

    /// Takes a page of the present twig.
    #[inline]
    pub fn take(&mut self, number: u64) -> &'a mut P {
        let mut at = self.among_open(number);
        if at >= self.open.len() {
            at = self.open_twig(number);
        }
        take_nth(&mut self.open, at)
    }

    /// Where a page lies among those that are open.
    #[inline]
    fn among_open(&self, number: u64) -> usize {
        distance(self.span.end, number.wrapping_add(self.open.len() as u64))
    }

    #[cold]
    #[inline(never)]
    fn open_twig(&mut self, number: u64) -> usize {
        self.open = &mut make_mut(self.closed.take().expect("the page lies in the twig")).slice;
        self.among_open(number)
    }

    #[cold]
    #[inline(never)]
    fn closed_mask(&self, number: u64) -> Mask {
        let page =
            self.closed.as_ref().and_then(|twig| twig.slice.get(distance(twig.header, number)));
        page.map_or(Mask::EMPTY, |page| *page.mask())
    }

    #[inline(never)]
    fn advance(&mut self, number: u64) {
        (self.span, self.closed, self.open) = (END, None, &mut []);
        loop {
            let Some(node) = self.siblings.split_off_first_mut() else {
                let Some(uncles) = self.uncles.pop() else { return };
                self.siblings = uncles;
                continue;
            };
            let span = node.span();
            match node {
                _ if span.end <= number => {}
                Tree::Twig(twig) => {
                    self.span = span;
                    if twig.is_unique() {
                        self.open = &mut make_mut(twig).slice;
                    } else {
                        self.closed = Some(twig);
                    }
                    return;
                }
                Tree::Branch(branch) => {
                    let Some(branch) = branch.as_mut().map(make_mut) else { continue };
                    let children = branch.children_from(number);
                    let uncles = mem::replace(&mut self.siblings, &mut branch.children[children]);
                    if !uncles.is_empty() {
                        self.uncles.push(uncles);
                    }
                }
            }
        }
    }
}

impl<P: Leaf + Clone> Masks for CursorMut<'_, P> {
    #[inline]
    fn seek(&mut self, number: u64) -> Range<u64> {
        if number >= self.span.end {
            self.advance(number);
        }
        self.span.clone()
    }

    #[inline]
    fn mask(&self, number: u64) -> Mask {
        match self.open.get(self.among_open(number)) {
            Some(page) => *page.mask(),
            None => self.closed_mask(number),
        }
    }
}
