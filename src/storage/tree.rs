//! A persistent, path-compressed radix tree from page numbers to pages.

use std::ops::Range;
use std::{mem, slice};

use triomphe::{Arc, HeaderSlice};

use super::cow::{Array, array_from, array_of, make_mut};
use super::mask::Mask;
use super::meter::Meter;
use crate::id::{Group, Key, PAGE_LEN};

/// The bits of a page number that one level consumes. Five puts a million entities three
/// pointers from the root, and keeps the path that an edit copies near 2 KiB.
const LEVEL_BITS: u32 = 5;
pub(super) const FANOUT: usize = 1 << LEVEL_BITS;
/// The bits of a page number within a group. A level begins there, so that the first 32 groups
/// hang from one branch.
const GROUP_BITS: u32 = Group::INDEX_BITS - PAGE_LEN.ilog2();

/// A page as the tree sees it. The default one is empty, and an empty one counts as absent.
pub trait Leaf {
    fn mask(&self) -> &Mask;

    /// Where the page keeps what its mask does not say. Pages that agree in both are equal.
    fn address(&self) -> usize;

    /// Visits what the page points to.
    fn measure(&self, meter: &mut Meter);

    #[inline]
    fn is_empty(&self) -> bool {
        Mask::is_empty(*self.mask())
    }
}

/// A tree or one of its subtrees. It is at most 12 levels deep, so recursion is safe.
#[derive(Clone)]
pub enum Tree<P> {
    Twig(Twig<P>),
    /// `None` is the empty tree. As a third variant it would add a word to every child.
    Branch(Option<Arc<Branch<P>>>),
}

/// Consecutive pages, after the number of the first. Their masks lie here, so they are read and
/// cleared without touching values.
///
/// A twig is an aligned stretch of 1, 2, 4 and so on up to [`FANOUT`] pages, so that scattered ids
/// and small groups do not pay for more than they use.
pub type Twig<P> = Array<P>;

/// At least two subtrees, whose page numbers first differ in the digit at `shift`.
#[derive(Clone)]
#[repr(C)] // so that a look-up finds `shift` in the cache line of the `Arc`'s count
pub struct Branch<P> {
    first: u64,
    shift: u32,
    /// One bit for each child that is not empty.
    in_use: u32,
    pub(super) children: [Tree<P>; FANOUT],
}

impl<P> Branch<P> {
    /// One bit for each child that is in use and does not end before page `number`.
    #[inline]
    pub(super) fn children_from(&self, number: u64) -> u32 {
        let passed = number.saturating_sub(self.first) >> self.shift;
        // A branch begins at child 0, except at the level that `level_above` cuts short.
        let passed = (self.digit(self.first) as u64 + passed).min(FANOUT as u64);
        (u64::from(self.in_use) >> passed << passed) as u32
    }

    #[inline]
    fn digit(&self, number: u64) -> usize {
        (number >> self.shift) as usize % FANOUT
    }

    #[inline]
    fn child_mut(&mut self, number: u64) -> &mut Tree<P> {
        &mut self.children[self.digit(number)]
    }

    #[inline]
    fn child_to_fill(&mut self, number: u64) -> &mut Tree<P> {
        self.in_use |= 1 << self.digit(number);
        self.child_mut(number)
    }
}

impl<P> Default for Tree<P> {
    fn default() -> Self {
        Self::Branch(None)
    }
}

impl<P> Tree<P> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Branch(None))
    }

    /// The page of this number, which may be an empty one.
    #[inline]
    pub fn page(&self, number: u64) -> Option<&P> {
        // Branches are followed on trust. The twig at the end checks the whole number.
        let mut node = self;
        loop {
            match node {
                Self::Twig(twig) => return twig.slice.get(distance(twig.header, number)),
                Self::Branch(branch) => {
                    let branch = branch.as_ref()?;
                    node = &branch.children[branch.digit(number)];
                }
            }
        }
    }

    /// Like [`page`](Self::page), if no other version shares the way to it. That is the usual case
    /// for a draft, and takes half the instructions of being ready to copy.
    #[inline]
    pub fn page_in_place(&mut self, number: u64) -> Option<&mut P> {
        let mut node = self;
        loop {
            match node {
                Self::Twig(twig) => return page_in(Arc::get_mut(twig)?, number),
                Self::Branch(branch) => node = Arc::get_mut(branch.as_mut()?)?.child_mut(number),
            }
        }
    }

    /// The first twig that ends after page `number`.
    pub fn twig_from(&self, number: u64) -> Option<&Twig<P>> {
        match self {
            Self::Twig(twig) => (number < twig_span(twig).end).then_some(twig),
            Self::Branch(branch) => {
                let branch = branch.as_ref()?;
                let mut left = branch.children_from(number);
                let mut children = std::iter::from_fn(|| take_lowest(&mut left));
                children.find_map(|at| branch.children[at].twig_from(number))
            }
        }
    }

    /// The page numbers that this node has room for.
    #[inline]
    pub(super) fn span(&self) -> Range<u64> {
        match self {
            Self::Twig(twig) => twig_span(twig),
            Self::Branch(None) => 0..0,
            Self::Branch(Some(branch)) => {
                branch.first..branch.first + (1 << level_above(branch.shift))
            }
        }
    }
}

impl<P: Leaf + Clone + Default> Tree<P> {
    #[inline]
    pub fn contains(&self, key: Key) -> bool {
        self.page_containing(key).is_some()
    }

    /// The page of a key, if it holds that key.
    #[inline]
    pub fn page_containing(&self, key: Key) -> Option<&P> {
        self.page(key.page()).filter(|page| page.mask().contains(key.offset()))
    }

    /// The same for writing. Copies nothing if there is no such key.
    #[inline]
    pub fn page_containing_mut(&mut self, key: Key) -> Option<&mut P> {
        let mut node = self;
        loop {
            match node {
                Self::Twig(twig) => {
                    let at = distance(twig.header, key.page());
                    if !twig.slice.get(at)?.mask().contains(key.offset()) {
                        return None;
                    }
                    return make_mut(twig).slice.get_mut(at);
                }
                Self::Branch(branch) => {
                    let branch = branch.as_mut()?;
                    if !branch.is_unique() {
                        return Self::unshare_way_to(branch, key);
                    }
                    node = Arc::get_mut(branch)?.child_mut(key.page());
                }
            }
        }
    }

    /// The same, for where [`page_in_place`](Self::page_in_place) has given up.
    #[cold]
    #[inline(never)]
    pub fn unshare_page_containing(&mut self, key: Key) -> Option<&mut P> {
        self.contains(key).then(|| self.entry(key.page()))
    }

    #[cold]
    #[inline(never)]
    fn unshare_way_to(branch: &mut Arc<Branch<P>>, key: Key) -> Option<&mut P> {
        let is_held = branch.children[branch.digit(key.page())].contains(key);
        is_held.then(|| make_mut(branch).child_mut(key.page()).entry(key.page()))
    }

    /// The page of this number, made if need be. The caller must not leave its twig empty.
    #[inline(never)]
    pub fn entry(&mut self, number: u64) -> &mut P {
        if !self.span().contains(&number) {
            self.widen(number);
        }
        match self {
            Self::Twig(twig) => page_in(make_mut(twig), number).expect("there is room"),
            Self::Branch(branch) => {
                let branch = branch.as_mut().expect("there is room");
                make_mut(branch).child_to_fill(number).entry(number)
            }
        }
    }

    /// Frees the nodes that are no longer needed now that this page is empty.
    #[cold]
    pub fn prune(&mut self, number: u64) {
        match self {
            Self::Twig(twig) => {
                let mut in_use = (0..).zip(&twig.slice).filter(|(_, page)| !page.is_empty());
                match (in_use.next(), in_use.next()) {
                    (None, _) => *self = Self::default(),
                    (Some((at, only)), None) => {
                        *twig = array_of(twig.header + at, slice::from_ref(only));
                    }
                    _ => {}
                }
            }
            Self::Branch(None) => {}
            Self::Branch(Some(branch)) => {
                let branch = make_mut(branch);
                let child = branch.child_mut(number);
                child.prune(number);
                branch.in_use &= !(u32::from(child.is_empty()) << branch.digit(number));
                if branch.in_use.is_power_of_two() {
                    *self = mem::take(&mut branch.children[branch.in_use.ilog2() as usize]);
                }
            }
        }
    }

    /// Replaces this node by the smallest one that has room for `number` as well.
    #[cold]
    #[inline(never)]
    fn widen(&mut self, number: u64) {
        let start = if self.is_empty() { number } else { self.span().start };
        *self = match Room::for_both(start, number) {
            Room::Twig { first, len } => {
                let mut page = |at| self.page(first + at as u64).cloned().unwrap_or_default();
                Self::Twig(array_from(first, len, &mut page))
            }
            Room::Branch { first, shift } => {
                let children = [const { Self::Branch(None) }; FANOUT];
                let mut branch = Branch { first, shift, in_use: 0, children };
                *branch.child_to_fill(start) = mem::take(self);
                Self::Branch(Some(Arc::new(branch)))
            }
        };
    }

    /// The pages from `number` on that are not empty, with their numbers, in ascending order.
    pub fn pages_from(&self, mut number: u64) -> impl Iterator<Item = (u64, &P)> {
        let mut pages = [].iter();
        std::iter::from_fn(move || {
            loop {
                let Some(page) = pages.next() else {
                    let twig = self.twig_from(number)?;
                    number = number.max(twig.header);
                    pages = twig.slice[distance(twig.header, number)..].iter();
                    continue;
                };
                number += 1;
                if !page.is_empty() {
                    return Some((number - 1, page));
                }
            }
        })
    }

    /// The lowest key that a page holds, from `key` on.
    #[inline]
    pub fn first_from(&self, key: Key) -> Option<Key> {
        self.pages_from(key.page()).find_map(|(number, page)| {
            let from = if number == key.page() { key.offset() } else { 0 };
            let left = *page.mask() & Mask::starting_at(from);
            (!left.is_empty()).then(|| Key::new(number, left.lowest()))
        })
    }
}

impl<P: Leaf> Tree<P> {
    /// The highest key that a page holds, below `key`.
    pub fn last_before(&self, key: Key) -> Option<Key> {
        match self {
            Self::Twig(twig) => twig_span(twig).rev().find_map(|number| {
                let held = *twig.slice[distance(twig.header, number)].mask();
                let below = (key.0.checked_sub(Key::new(number, 0).0)?).min(PAGE_LEN as u64);
                Some(Key::new(number, (held & !Mask::starting_at(below as usize)).highest()?))
            }),
            Self::Branch(branch) => {
                let children = branch.as_ref()?.children.iter().rev();
                let mut earlier = children.filter(|child| child.span().start <= key.page());
                earlier.find_map(|child| child.last_before(key))
            }
        }
    }
}

/// Clears the lowest bit that is set, and returns its position.
#[inline]
pub(super) fn take_lowest(bits: &mut u32) -> Option<usize> {
    let lowest = (*bits != 0).then(|| bits.trailing_zeros() as usize)?;
    *bits &= *bits - 1;
    Some(lowest)
}

/// The shape of the smallest node that has room for two pages.
enum Room {
    Twig { first: u64, len: usize },
    Branch { first: u64, shift: u32 },
}

impl Room {
    fn for_both(a: u64, b: u64) -> Self {
        let bits = u64::BITS - (a ^ b).leading_zeros();
        if bits <= LEVEL_BITS {
            return Self::Twig { first: a >> bits << bits, len: 1 << bits };
        }
        let base = if bits > GROUP_BITS { GROUP_BITS } else { 0 };
        let shift = base + (bits - 1 - base) / LEVEL_BITS * LEVEL_BITS;
        Self::Branch { first: a >> level_above(shift) << level_above(shift), shift }
    }
}

/// The shift of the next level. The last one within a group is cut short.
#[inline]
fn level_above(shift: u32) -> u32 {
    if shift < GROUP_BITS { GROUP_BITS.min(shift + LEVEL_BITS) } else { shift + LEVEL_BITS }
}

#[inline]
fn page_in<P>(twig: &mut HeaderSlice<u64, [P]>, number: u64) -> Option<&mut P> {
    twig.slice.get_mut(distance(twig.header, number))
}

#[inline]
pub(super) fn twig_span<P>(twig: &Twig<P>) -> Range<u64> {
    twig.header..twig.header + twig.slice.len() as u64
}

/// How far page `number` lies after page `first`. One before it is out of any bounds.
#[inline]
pub(super) fn distance(first: u64, number: u64) -> usize {
    usize::try_from(number.wrapping_sub(first)).unwrap_or(usize::MAX)
}
