//! The tree behind a [`PagedVec`](super::PagedVec).
//!
//! The leaves are *pages* of up to `PAGE_LEN` items, numbered from 0. All pages lie at the same
//! depth, and every page but the last is full. So the digits of a page number, in base [`FANOUT`],
//! are the path from the root to that page.
//!
//! Clones of a list share nodes. A node is copied when it is written while it is shared.

use std::ops::Deref;
use std::sync::OnceLock;

use triomphe::Arc;

use crate::component::{Component, print_alike, same};
use crate::storage::{Meter, make_mut};

/// How many bits of a page number each level of the tree consumes. A write copies one branch on
/// each level. With 5 bits a branch is cheap to copy, and a million items need only three levels.
const LEVEL_BITS: u32 = 5;
/// The most children that a branch can have.
const FANOUT: usize = 1 << LEVEL_BITS;

/// The items of a page or the children of a branch, with a cached hash. `C` is the type of an item
/// or of a child.
#[derive(Clone)]
pub struct NodeData<C> {
    /// The sum of the hashes of the pages in this subtree. Hashing a world for its fingerprint
    /// fills it in, so that the next version need hash only its new pages. A write clears it. A
    /// node never moves within its list, so a page's hash may depend on its number.
    hash: OnceLock<[u8; 16]>,
    contents: Vec<C>,
}

impl<C> NodeData<C> {
    /// Allocates a node's data, with no hash yet.
    pub fn new(contents: Vec<C>) -> Arc<Self> {
        Arc::new(Self { hash: OnceLock::new(), contents })
    }
}

impl<C> Deref for NodeData<C> {
    type Target = [C];

    #[inline]
    fn deref(&self) -> &[C] {
        &self.contents
    }
}

/// The only way to write a node. It copies the node if that is shared, and clears the cached hash.
#[inline]
pub fn contents_mut<C: Clone>(node: &mut Arc<NodeData<C>>) -> &mut Vec<C> {
    let node = make_mut(node);
    node.hash.take();
    &mut node.contents
}

/// A subtree of a list.
pub enum ListNode<T> {
    Page(Arc<NodeData<T>>),
    /// A *shift* and the children. Each child has room for `1 << shift` pages.
    Branch(u32, Arc<NodeData<Self>>),
}

// The derive would require `T: Clone`.
impl<T> Clone for ListNode<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Page(items) => Self::Page(items.clone()),
            Self::Branch(shift, children) => Self::Branch(*shift, children.clone()),
        }
    }
}

impl<T> ListNode<T> {
    /// The page with this number, which must exist.
    #[inline]
    pub fn page(&self, number: usize) -> &NodeData<T> {
        let mut node = self;
        loop {
            match node {
                Self::Page(items) => return items,
                Self::Branch(shift, children) => node = &children[(number >> shift) % FANOUT],
            }
        }
    }

    /// The pointer to the page with this number, which must exist. Shared branches above the page
    /// are copied. The page itself is not copied, so that the caller can replace it cheaply.
    #[inline]
    pub fn page_mut(&mut self, number: usize) -> &mut Arc<NodeData<T>> {
        let mut node = self;
        loop {
            match node {
                Self::Page(items) => return items,
                Self::Branch(shift, children) => {
                    node = &mut contents_mut(children)[(number >> *shift) % FANOUT];
                }
            }
        }
    }

    /// Appends `page` to the tree of which this is the root. `number` is the number of pages so
    /// far.
    pub fn push_page(&mut self, number: usize, page: Self) {
        // If the tree is full, add a level on top.
        if number >> self.bits() != 0 {
            *self = self.clone().under_branch();
        }
        let mut node = self;
        while let Self::Branch(shift, children) = node {
            let children = contents_mut(children);
            let position = (number >> *shift) % FANOUT;
            if position == children.len() {
                // The page begins a new subtree, which must be as tall as its siblings.
                let levels = 0..*shift / LEVEL_BITS;
                return children.push(levels.fold(page, |subtree, _| subtree.under_branch()));
            }
            node = &mut children[position];
        }
    }

    /// A new branch that has this node as its only child.
    fn under_branch(self) -> Self {
        Self::Branch(self.bits(), NodeData::new(vec![self]))
    }

    /// Removes the pages after page `last`. The removed subtrees are returned rather than dropped,
    /// because dropping an item may panic, and the caller must first correct the list's length.
    pub fn split_after(&mut self, last: usize) -> Vec<Self> {
        let mut removed = Vec::new();
        let mut node = &mut *self;
        while let Self::Branch(shift, children) = node {
            let children = contents_mut(children);
            let position = (last >> *shift) % FANOUT;
            removed.extend(children.drain(position + 1..));
            node = &mut children[position];
        }
        // Remove needless levels from the top, so that the height depends only on the length.
        while let Self::Branch(_, children) = self
            && let [only] = &children[..]
        {
            *self = only.clone();
        }
        removed
    }

    /// Calls `visit` with the number of each page that `other` lacks or does not share, in
    /// ascending order. Like [`Iterator::all`], it stops and returns `false` as soon as `visit`
    /// does.
    ///
    /// `first` is the number of the first page of both subtrees, which is 0 for roots.
    pub fn all_unshared(
        &self,
        first: usize,
        mut other: Option<&Self>,
        visit: &mut impl FnMut(usize) -> bool,
    ) -> bool {
        // A shorter tree lines up with the leftmost subtree of a taller one.
        while let Some(taller @ Self::Branch(_, children)) = other
            && taller.bits() > self.bits()
        {
            other = children.first();
        }
        if other.is_some_and(|other| other.address() == self.address()) {
            return true;
        }
        let Self::Branch(shift, children) = self else { return visit(first) };
        children.iter().enumerate().all(|(position, child)| {
            // The subtree of `other` that covers the same pages as `child`. If `other` is shorter,
            // it lies wholly under the first child.
            let counterpart = match other {
                Some(Self::Branch(their_shift, theirs)) if their_shift == shift => {
                    theirs.get(position)
                }
                shorter => shorter.filter(|_| position == 0),
            };
            child.all_unshared(first + (position << shift), counterpart, visit)
        })
    }

    /// Counts the bytes of the nodes on `meter`, which skips a node that it has already counted for
    /// another version. The numbers of the pages that it did not skip are added to `entered`.
    ///
    /// `first` is the number of this subtree's first page.
    pub fn measure(&self, first: usize, meter: &mut Meter, entered: &mut Vec<usize>) {
        match self {
            Self::Page(items) if meter.enter(&**items) => {
                meter.add(items.contents.capacity() * size_of::<T>());
                entered.push(first);
            }
            Self::Branch(shift, children) if meter.enter(&**children) => {
                meter.add(children.contents.capacity() * size_of::<Self>());
                for (position, child) in children.iter().enumerate() {
                    child.measure(first + (position << shift), meter, entered);
                }
            }
            _ => {}
        }
    }

    /// The cell for this node's cached hash.
    fn hash(&self) -> &OnceLock<[u8; 16]> {
        match self {
            Self::Page(items) => &items.hash,
            Self::Branch(_, children) => &children.hash,
        }
    }

    /// Identifies the node's allocation: two nodes are shared exactly if their addresses are equal.
    pub fn address(&self) -> usize {
        (&raw const *self.hash()).addr()
    }

    /// How many bits of a page number this subtree spans. It has room for `1 << bits` pages.
    fn bits(&self) -> u32 {
        match self {
            Self::Page(_) => 0,
            Self::Branch(shift, _) => shift + LEVEL_BITS,
        }
    }
}

#[cfg(feature = "files")]
impl<T> ListNode<T> {
    /// The wrapping sum of the cached hashes of this subtree's pages. If some pages have no hash,
    /// their numbers are added to `unhashed`, and the result is `None`.
    ///
    /// `first` is the number of this subtree's first page.
    pub fn sum_of_hashes(&self, first: usize, unhashed: &mut Vec<usize>) -> Option<u128> {
        if let Some(&hash) = self.hash().get() {
            return Some(u128::from_le_bytes(hash));
        }
        let Self::Branch(shift, children) = self else {
            unhashed.push(first);
            return None;
        };
        // Visit every child even after one has failed, so that `unhashed` is complete.
        let mut sum = Some(0_u128);
        for (position, child) in children.iter().enumerate() {
            let part = child.sum_of_hashes(first + (position << shift), unhashed);
            sum = sum.zip(part).map(|(sum, part)| sum.wrapping_add(part));
        }
        let bytes = sum?.to_le_bytes();
        // Cache the sum. If another thread was first, it has stored the same number.
        self.hash().get_or_init(|| bytes);
        sum
    }

    /// Caches the hash of the page with this number, unless the page already has one.
    pub fn set_page_hash(&self, number: usize, hash: u128) {
        self.page(number).hash.get_or_init(|| hash.to_le_bytes());
    }
}

impl<T: Component> ListNode<T> {
    /// Replaces each subtree with its counterpart in `older`, if their items are equal and have the
    /// same `Debug` text. The texts are compared so as not to undo an edit that `==` ignores, such
    /// as from `0.0` to `-0.0`.
    pub fn share_equal(&mut self, older: &Self) {
        if self.address() == older.address() {
            return;
        }
        let is_equal = match (&mut *self, older) {
            (Self::Page(ours), Self::Page(theirs)) => {
                same_items(ours, theirs) && print_alike(&ours.contents, &theirs.contents)
            }
            (Self::Branch(shift, ours), Self::Branch(older_shift, theirs))
                if shift == older_shift =>
            {
                let pairs = contents_mut(ours).iter_mut().zip(theirs.iter());
                pairs.for_each(|(child, older_child)| child.share_equal(older_child));
                // The branches are equal if all their children are now shared.
                ours.iter().map(Self::address).eq(theirs.iter().map(Self::address))
            }
            // The heights differ. The shorter tree lines up with the taller one's first child.
            (ours, Self::Branch(_, theirs)) if ours.bits() < older.bits() => {
                return ours.share_equal(&theirs[0]);
            }
            (Self::Branch(_, ours), _) => return contents_mut(ours)[0].share_equal(older),
            (Self::Page(_), _) => false,
        };
        if is_equal {
            *self = older.clone();
        }
    }
}

/// Like `a == b`, but compares the items as components, so that a NaN equals its copy.
pub fn same_items<T: Component>(a: &[T], b: &[T]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
}

/// The indexes of the items on page `number`, in a list of `len` items.
#[cfg(feature = "files")]
pub fn page_indexes(number: usize, len: usize) -> std::ops::Range<usize> {
    use crate::id::PAGE_LEN;

    number * PAGE_LEN..len.min((number + 1) * PAGE_LEN)
}
