//! The tree of a paged list. Every page but the last is full, so an index spells its own path.

use std::ops::Deref;
#[cfg(feature = "files")]
use std::ops::Range;
use std::sync::OnceLock;

use triomphe::Arc;

use crate::component::{Component, print_alike, same};
#[cfg(feature = "files")]
use crate::id::PAGE_LEN;
use crate::storage::{Meter, make_mut};

/// A write copies a branch on each level, and a million items have three levels.
const LEVEL_BITS: u32 = 5;
const FANOUT: usize = 1 << LEVEL_BITS;

/// The contents of a node, with a note that lasts until they are next written.
#[derive(Clone)]
pub struct Noted<C> {
    /// The sum of the hashes of the pages below, once a fingerprint has needed it. A node never
    /// moves within its list, so those may depend on its position.
    note: OnceLock<[u8; 16]>,
    contents: Vec<C>,
}

impl<C> Deref for Noted<C> {
    type Target = [C];

    #[inline]
    fn deref(&self) -> &[C] {
        &self.contents
    }
}

pub fn noted<C>(contents: Vec<C>) -> Arc<Noted<C>> {
    Arc::new(Noted { note: OnceLock::new(), contents })
}

/// The one route to writing a node.
#[inline]
pub fn open<C: Clone>(node: &mut Arc<Noted<C>>) -> &mut Vec<C> {
    let node = make_mut(node);
    node.note.take();
    &mut node.contents
}

pub enum Node<T> {
    Page(Arc<Noted<T>>),
    /// With how many bits of a page number each child spans.
    Branch(u32, Arc<Noted<Node<T>>>),
}

impl<T> Clone for Node<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Page(items) => Self::Page(items.clone()),
            Self::Branch(shift, children) => Self::Branch(*shift, children.clone()),
        }
    }
}

impl<T> Node<T> {
    /// The items of a page that exists.
    #[inline]
    pub fn page(&self, number: usize) -> &[T] {
        self.leaf(number)
    }

    #[inline]
    fn leaf(&self, number: usize) -> &Noted<T> {
        let mut node = self;
        loop {
            match node {
                Self::Page(items) => return items,
                Self::Branch(shift, children) => node = &children[(number >> shift) % FANOUT],
            }
        }
    }

    /// The node of a page that exists, with the way to it unshared.
    #[inline]
    pub fn page_mut(&mut self, number: usize) -> &mut Arc<Noted<T>> {
        let mut node = self;
        loop {
            match node {
                Self::Page(items) => return items,
                Self::Branch(shift, children) => {
                    node = &mut open(children)[(number >> *shift) % FANOUT];
                }
            }
        }
    }

    /// Adds a page after the last.
    pub fn push_page(&mut self, number: usize, page: Self) {
        if number >> self.bits() != 0 {
            *self = Self::Branch(self.bits(), noted(vec![self.clone()]));
        }
        let mut node = self;
        while let Self::Branch(shift, children) = node {
            let children = open(children);
            let at = (number >> *shift) % FANOUT;
            if at == children.len() {
                let above = |child, shift| Self::Branch(shift, noted(vec![child]));
                return children.push((0..*shift).step_by(LEVEL_BITS as usize).fold(page, above));
            }
            node = &mut children[at];
        }
    }

    /// Removes the pages after this one. They are returned, since dropping an item may panic.
    pub fn split_after(&mut self, last: usize) -> Vec<Self> {
        let mut removed = Vec::new();
        let mut node = &mut *self;
        while let Self::Branch(shift, children) = node {
            let children = open(children);
            let at = (last >> *shift) % FANOUT;
            removed.extend(children.drain(at + 1..));
            node = &mut children[at];
        }
        while let Self::Branch(_, children) = self
            && let [only] = &children[..]
        {
            *self = only.clone();
        }
        removed
    }

    /// Calls `visit` with the pages here that `other` lacks or does not share, in ascending order,
    /// for as long as it returns `true`. Tells whether it always did.
    pub fn all_unshared(&self, other: &Self, visit: &mut impl FnMut(usize) -> bool) -> bool {
        self.all_unshared_from(0, Some(other), visit)
    }

    fn all_unshared_from(
        &self,
        first: usize,
        mut other: Option<&Self>,
        visit: &mut impl FnMut(usize) -> bool,
    ) -> bool {
        while let Some(taller @ Self::Branch(_, children)) = other
            && taller.bits() > self.bits()
        {
            other = children.first();
        }
        if other.is_some_and(|other| other.address() == self.address()) {
            return true;
        }
        let Self::Branch(shift, children) = self else { return visit(first) };
        children.iter().enumerate().all(|(at, child)| {
            let other = match other {
                Some(Self::Branch(theirs, children)) if theirs == shift => children.get(at),
                shorter => shorter.filter(|_| at == 0),
            };
            child.all_unshared_from(first + (at << shift), other, visit)
        })
    }

    /// Visits the nodes, and calls `entered` with each page that `meter` enters.
    pub fn measure(&self, first: usize, meter: &mut Meter, entered: &mut dyn FnMut(usize)) {
        match self {
            Self::Page(items) if meter.enter(&**items) => {
                meter.add(items.contents.capacity() * size_of::<T>());
                entered(first);
            }
            Self::Branch(shift, children) if meter.enter(&**children) => {
                meter.add(children.contents.capacity() * size_of::<Self>());
                for (at, child) in children.iter().enumerate() {
                    child.measure(first + (at << shift), meter, entered);
                }
            }
            _ => {}
        }
    }

    /// The sum of the pages' notes. If some have none, they are added to `blank` instead.
    #[cfg(feature = "files")]
    pub fn sum_of_notes(&self, first: usize, blank: &mut Vec<usize>) -> Option<u128> {
        if let Some(&note) = self.note().get() {
            return Some(u128::from_le_bytes(note));
        }
        let Self::Branch(shift, children) = self else {
            blank.push(first);
            return None;
        };
        let sums = children.iter().enumerate();
        let sums = sums.map(|(at, child)| child.sum_of_notes(first + (at << shift), blank));
        let sum = sums.reduce(|a, b| Some(a?.wrapping_add(b?)))??;
        _ = self.note().set(sum.to_le_bytes());
        Some(sum)
    }

    #[cfg(feature = "files")]
    pub fn set_note(&self, number: usize, note: u128) {
        _ = self.leaf(number).note.set(note.to_le_bytes());
    }

    fn note(&self) -> &OnceLock<[u8; 16]> {
        match self {
            Self::Page(items) => &items.note,
            Self::Branch(_, children) => &children.note,
        }
    }

    pub fn address(&self) -> usize {
        (&raw const *self.note()).addr()
    }

    /// How many bits of a page number it spans.
    fn bits(&self) -> u32 {
        match self {
            Self::Page(_) => 0,
            Self::Branch(shift, _) => shift + LEVEL_BITS,
        }
    }
}

impl<T: Component> Node<T> {
    /// Replaces each subtree by that of `older` if their items are equal and print alike.
    pub fn share_equal(&mut self, older: &Self) {
        if self.address() == older.address() {
            return;
        }
        let is_equal = match (&mut *self, older) {
            (Self::Page(ours), Self::Page(theirs)) => {
                same_items(ours, theirs) && print_alike(&ours.contents, &theirs.contents)
            }
            (Self::Branch(a, ours), Self::Branch(b, theirs)) if a == b => {
                open(ours).iter_mut().zip(theirs.iter()).for_each(|(a, b)| a.share_equal(b));
                ours.iter().map(Self::address).eq(theirs.iter().map(Self::address))
            }
            (ours, Self::Branch(_, theirs)) if ours.bits() < older.bits() => {
                return ours.share_equal(&theirs[0]);
            }
            (Self::Branch(_, ours), _) => return open(ours)[0].share_equal(older),
            (Self::Page(_), _) => false,
        };
        if is_equal {
            *self = older.clone();
        }
    }
}

pub fn same_items<T: Component>(a: &[T], b: &[T]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
}

/// The indexes that a page has in a list of `len` items.
#[cfg(feature = "files")]
pub fn indexes(number: usize, len: usize) -> Range<usize> {
    number * PAGE_LEN..len.min((number + 1) * PAGE_LEN)
}
