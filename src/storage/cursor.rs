//! Steps through the twigs of a tree in ascending order, skipping what is absent.

use std::mem;
use std::ops::Range;

use super::cow::make_mut;
use super::mask::Mask;
use super::slice::take_nth;
use super::tree::{FANOUT, Leaf, Tree, Twig, distance, take_lowest, twig_span};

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
    span: Range<u64>,
    pages: &'a [P],
    /// The subtrees after the present twig.
    siblings: Subtrees<&'a [Tree<P>]>,
    /// And those after each branch above them, nearest last.
    uncles: Vec<Subtrees<&'a [Tree<P>]>>,
}

/// Some children of a branch. Where ids are scattered most children are empty, so a cursor goes from
/// one to the next by their bits.
struct Subtrees<S> {
    /// The last children of the branch, among which are all that are left.
    children: S,
    /// One bit for each child that is left, by its position in the branch.
    left: u32,
}

impl<S> Subtrees<S> {
    /// A root, as if it were the last child of a branch.
    #[inline]
    fn of_root(children: S, is_there: bool) -> Self {
        Self { children, left: u32::from(is_there) << (FANOUT - 1) }
    }

    /// The position of the next child among the last `len` of the branch.
    #[inline]
    fn next_among(&mut self, len: usize) -> Option<usize> {
        Some(take_lowest(&mut self.left)? + len - FANOUT)
    }
}

impl<'a, P> Cursor<'a, P> {
    #[inline]
    pub fn new(root: Option<&'a Tree<P>>) -> Self {
        let siblings =
            Subtrees::of_root(root.map_or(&[][..], std::slice::from_ref), root.is_some());
        Self { span: 0..0, pages: &[], siblings, uncles: Vec::new() }
    }

    /// A page of the present twig.
    #[inline]
    pub fn page(&self, number: u64) -> Option<&'a P> {
        self.pages.get(distance(self.span.start, number))
    }

    #[inline(never)]
    fn advance(&mut self, number: u64) {
        (self.span, self.pages) = (END, &[]);
        loop {
            let Some(at) = self.siblings.next_among(self.siblings.children.len()) else {
                let Some(uncles) = self.uncles.pop() else { return };
                self.siblings = uncles;
                continue;
            };
            match &self.siblings.children[at] {
                Tree::Twig(twig) if number < twig_span(twig).end => {
                    (self.span, self.pages) = (twig_span(twig), &twig.slice);
                    return;
                }
                Tree::Branch(Some(branch)) => {
                    let left = branch.children_from(number);
                    let children = Subtrees { children: &branch.children[..], left };
                    let uncles = mem::replace(&mut self.siblings, children);
                    if uncles.left != 0 {
                        self.uncles.push(uncles);
                    }
                }
                _ => {}
            }
        }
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
    siblings: Subtrees<&'a mut [Tree<P>]>,
    /// And those after each branch above them, nearest last.
    uncles: Vec<Subtrees<&'a mut [Tree<P>]>>,
}

impl<'a, P: Leaf + Clone> CursorMut<'a, P> {
    #[inline]
    pub fn new(root: Option<&'a mut Tree<P>>) -> Self {
        let is_there = root.is_some();
        let siblings = Subtrees::of_root(root.map_or(&mut [][..], std::slice::from_mut), is_there);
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
            let Some(at) = self.siblings.next_among(self.siblings.children.len()) else {
                let Some(uncles) = self.uncles.pop() else { return };
                self.siblings = uncles;
                continue;
            };
            let node = take_nth(&mut self.siblings.children, at);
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
                    let left = branch.children_from(number);
                    let children = Subtrees { children: &mut branch.children[..], left };
                    let uncles = mem::replace(&mut self.siblings, children);
                    if uncles.left != 0 {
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
