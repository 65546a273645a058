//! A persistent, path-compressed radix tree from page numbers to pages.

use std::ops::Range;
use std::{array, mem};

use triomphe::Arc;

use super::cow::{make_mut, make_mut_if};
use super::mask::Mask;
use super::meter::Meter;

/// The bits of a page number that one level consumes. Five puts a million entities three
/// pointers from the root, and keeps the path that an edit copies near 2 KiB.
const LEVEL_BITS: u32 = 5;
pub(super) const FANOUT: usize = 1 << LEVEL_BITS;

/// A page as the tree sees it. The default one is empty, and an empty one counts as absent.
pub trait Leaf: Clone + Default {
    fn mask(&self) -> &Mask;

    #[inline]
    fn is_empty(&self) -> bool {
        Mask::is_empty(*self.mask())
    }
}

/// A tree or one of its subtrees. It is at most 12 levels deep, so recursion is safe.
#[derive(Clone, Default)]
pub enum Tree<P> {
    #[default]
    Empty,
    /// A page without neighbours, so that scattered ids do not pay for a whole twig each.
    Lone(Arc<Twig<P, 1>>),
    Twig(Arc<Twig<P, FANOUT>>),
    Branch(Arc<Branch<P>>),
}

/// Consecutive pages. Their masks lie here, so they are read and cleared without touching values.
#[derive(Clone)]
pub struct Twig<P, const N: usize> {
    first: u64,
    pages: [P; N],
}

/// At least two subtrees, whose page numbers first differ in the digit at `shift`.
#[derive(Clone)]
pub struct Branch<P> {
    first: u64,
    shift: u32,
    pub(super) children: [Tree<P>; FANOUT],
}

impl<P> Branch<P> {
    #[inline]
    fn digit(&self, number: u64) -> usize {
        (number >> self.shift) as usize % FANOUT
    }

    #[inline]
    fn child_mut(&mut self, number: u64) -> &mut Tree<P> {
        &mut self.children[self.digit(number)]
    }
}

impl<P: Leaf, const N: usize> Twig<P, N> {
    #[inline]
    fn page_mut(&mut self, number: u64) -> Option<&mut P> {
        self.pages.get_mut(offset(self.first, number))
    }

    #[inline]
    fn page_holding(this: &mut Arc<Self>, number: u64, slot: usize) -> Option<&mut P> {
        let at = offset(this.first, number);
        if !this.pages.get(at)?.mask().contains(slot) {
            return None;
        }
        Some(&mut make_mut(this).pages[at])
    }
}

impl<P: Leaf> Tree<P> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    /// The page of this number, which may be an empty one.
    #[inline]
    pub fn page(&self, number: u64) -> Option<&P> {
        // Branches are followed on trust. The twig at the end checks the whole number.
        let mut node = self;
        while let Self::Branch(branch) = node {
            node = &branch.children[branch.digit(number)];
        }
        match node {
            Self::Twig(twig) => twig.pages.get(offset(twig.first, number)),
            Self::Lone(lone) => lone.pages.get(offset(lone.first, number)),
            _ => None,
        }
    }

    /// Like [`page`](Self::page), if no other version shares the way to it. That is the usual case
    /// for a draft, and takes half the instructions of being ready to copy.
    #[inline]
    pub fn page_in_place(&mut self, number: u64) -> Option<&mut P> {
        let mut node = self;
        while let Self::Branch(branch) = node {
            node = Arc::get_mut(branch)?.child_mut(number);
        }
        match node {
            Self::Twig(twig) => Arc::get_mut(twig)?.page_mut(number),
            Self::Lone(lone) => Arc::get_mut(lone)?.page_mut(number),
            _ => None,
        }
    }

    /// The page of this number, if it holds `slot`. Copies nothing otherwise.
    #[inline]
    pub fn page_holding(&mut self, number: u64, slot: usize) -> Option<&mut P> {
        let mut node = self;
        while let Self::Branch(branch) = node {
            let holds = move |branch: &Branch<P>| {
                let page = branch.children[branch.digit(number)].page(number);
                page.is_some_and(|page| page.mask().contains(slot))
            };
            node = make_mut_if(branch, holds)?.child_mut(number);
        }
        match node {
            Self::Twig(twig) => Twig::page_holding(twig, number, slot),
            Self::Lone(lone) => Twig::page_holding(lone, number, slot),
            _ => None,
        }
    }

    /// The page of this number, made if need be. The caller must leave it not empty.
    #[inline]
    pub fn entry(&mut self, number: u64) -> &mut P {
        let mut node = self;
        loop {
            let covered = match node {
                Self::Branch(branch) => (number ^ branch.first) >> branch.shift < FANOUT as u64,
                Self::Twig(twig) => number ^ twig.first < FANOUT as u64,
                Self::Lone(lone) => number == lone.first,
                Self::Empty => false,
            };
            match (covered, node) {
                (true, Self::Branch(branch)) => node = make_mut(branch).child_mut(number),
                (true, Self::Twig(twig)) => {
                    return &mut make_mut(twig).pages[number as usize % FANOUT];
                }
                (true, Self::Lone(lone)) => return &mut make_mut(lone).pages[0],
                (_, narrow) => {
                    narrow.widen(number);
                    node = narrow;
                }
            }
        }
    }

    /// Frees the nodes that are no longer needed now that this page is empty.
    #[cold]
    pub fn prune(&mut self, number: u64) {
        if let Self::Branch(branch) = self {
            let branch = make_mut(branch);
            let child = branch.child_mut(number);
            child.prune(number);
            if child.is_empty() {
                let mut left = branch.children.iter_mut().filter(|child| !child.is_empty());
                if let (Some(only), None) = (left.next(), left.next()) {
                    *self = mem::take(only);
                }
            }
            return;
        }
        let (first, pages) = self.pages();
        let (one, another) = {
            let mut left = numbered(first, pages);
            (left.next(), left.next())
        };
        *self = match (one, another) {
            (None, _) => Self::Empty,
            (Some((first, page)), None) => Self::lone(first, page.clone()),
            _ => return,
        };
    }

    /// The first page from `number` on that is not empty: its number, and the twig it lies in.
    pub fn seek(&self, number: u64) -> Option<(u64, &Self)> {
        let span = self.span();
        let from = number.max(span.start);
        if from >= span.end {
            return None;
        }
        if let Self::Branch(branch) = self {
            let children = &branch.children[branch.digit(from)..];
            return (children.iter().filter(|child| !child.is_empty()))
                .find_map(|child| child.seek(from));
        }
        let (first, pages) = self.pages();
        let (found, _) = numbered(from, &pages[offset(first, from)..]).next()?;
        Some((found, self))
    }

    /// The page numbers that this node has room for.
    #[inline]
    pub(super) fn span(&self) -> Range<u64> {
        match self {
            Self::Empty => 0..0,
            Self::Lone(lone) => lone.first..lone.first + 1,
            Self::Twig(twig) => twig.first..twig.first + FANOUT as u64,
            Self::Branch(branch) => branch.first..branch.first + ((FANOUT as u64) << branch.shift),
        }
    }

    /// The pages that lie in this very node, with the number of the first.
    #[inline]
    pub(super) fn pages(&self) -> (u64, &[P]) {
        match self {
            Self::Twig(twig) => (twig.first, &twig.pages),
            Self::Lone(lone) => (lone.first, &lone.pages),
            Self::Empty | Self::Branch(_) => (0, &[]),
        }
    }

    /// Like [`pages`](Self::pages). Unshares the node, but not the values of its pages.
    #[inline]
    pub(super) fn pages_mut(&mut self) -> (u64, &mut [P]) {
        match self {
            Self::Twig(twig) => (twig.first, &mut make_mut(twig).pages),
            Self::Lone(lone) => (lone.first, &mut make_mut(lone).pages),
            Self::Empty | Self::Branch(_) => (0, &mut []),
        }
    }

    /// Whether the two are one node in memory.
    pub(super) fn ptr_eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Lone(a), Self::Lone(b)) => Arc::ptr_eq(a, b),
            (Self::Twig(a), Self::Twig(b)) => Arc::ptr_eq(a, b),
            (Self::Branch(a), Self::Branch(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// Visits the nodes, and calls `page` for the pages of those that `meter` enters.
    pub fn measure_with(&self, meter: &mut Meter, page: &impl Fn(&P, &mut Meter)) {
        let entered = match self {
            Self::Empty => false,
            Self::Lone(lone) => meter.enter(&**lone),
            Self::Twig(twig) => meter.enter(&**twig),
            Self::Branch(branch) => meter.enter(&**branch),
        };
        match self {
            _ if !entered => {}
            Self::Branch(branch) => {
                branch.children.iter().for_each(|it| it.measure_with(meter, page));
            }
            _ => self.pages().1.iter().for_each(|it| page(it, meter)),
        }
    }

    fn lone(first: u64, page: P) -> Self {
        let pages = [page];
        Self::Lone(Arc::new(Twig { first, pages }))
    }

    /// Replaces this node by the smallest one that has room for `number` as well.
    #[cold]
    fn widen(&mut self, number: u64) {
        if self.is_empty() {
            *self = Self::lone(number, P::default());
            return;
        }
        let start = self.span().start;
        let shift = (start ^ number).ilog2() / LEVEL_BITS * LEVEL_BITS;
        let first = number >> (shift + LEVEL_BITS) << (shift + LEVEL_BITS);
        *self = if shift == 0 {
            let mut pages: [P; FANOUT] = array::from_fn(|_| P::default());
            pages[offset(first, start)] = self.pages().1[0].clone();
            Self::Twig(Arc::new(Twig { first, pages }))
        } else {
            let children = array::from_fn(|_| Self::Empty);
            let mut branch = Branch { first, shift, children };
            *branch.child_mut(start) = mem::take(self);
            Self::Branch(Arc::new(branch))
        };
    }

    /// Panics unless every node is needed and lies where its page numbers say.
    #[cfg(test)]
    pub fn check(&self) {
        let in_use = numbered(0, self.pages().1).count();
        match self {
            Self::Empty => {}
            Self::Lone(_) => assert_eq!(in_use, 1, "a lone page is empty"),
            Self::Twig(_) => assert!(in_use >= 1, "a twig is empty"),
            Self::Branch(branch) => {
                let children = branch.children.iter().enumerate();
                let children: Vec<_> = children.filter(|(_, child)| !child.is_empty()).collect();
                assert!(children.len() >= 2, "a branch is not needed");
                for (digit, child) in children {
                    let start = branch.first + ((digit as u64) << branch.shift);
                    let span = child.span();
                    assert!(start <= span.start && span.end <= start + (1 << branch.shift));
                    child.check();
                }
            }
        }
    }
}

/// The place of page `number` among pages that begin at `first`; out of bounds if it has none.
#[inline]
pub(super) fn offset(first: u64, number: u64) -> usize {
    usize::try_from(number.wrapping_sub(first)).unwrap_or(usize::MAX)
}

/// Those of `pages` that are not empty, numbered from `first`.
#[inline]
pub(super) fn numbered<P: Leaf>(
    first: u64,
    pages: &[P],
) -> impl DoubleEndedIterator<Item = (u64, &P)> {
    (pages.iter().enumerate())
        .filter(|(_, page)| !page.is_empty())
        .map(move |(at, page)| (first + at as u64, page))
}
