//! Walks over whole trees, with the type of their payload erased.
//!
//! These cost a virtual call for each node and page. In return they are compiled once, and not
//! again in a user's crate for each component type.

use std::cmp::{Ordering, Reverse};
use std::iter;
use std::ops::Range;

use super::mask::Mask;
use super::masks::Masks;
use super::meter::Meter;
use super::tree::{Payload, Tree};
use crate::id::Key;

/// A node of a tree with any payload.
pub trait AnyTree {
    fn outline(&self) -> Outline<'_>;

    /// A child of a branch, in ascending order. It may be empty. `None` after the last.
    fn child(&self, at: usize) -> Option<&dyn AnyTree>;

    /// For a block: see [`Payload::page_addresses`].
    fn page_addresses(&self, number: u64) -> [usize; 2];

    /// Counts the node's own memory, or all of a block's. Returns whether to visit its children.
    fn enter(&self, meter: &mut Meter) -> bool;
}

pub struct Outline<'a> {
    /// The block numbers that the node has room for. Empty if the tree is.
    span: Range<u64>,
    /// All that the node points to. Nodes that agree in these are equal.
    addresses: [usize; 3],
    /// `None` for a branch.
    masks: Option<&'a Masks>,
}

impl<P: Payload> AnyTree for Tree<P> {
    fn outline(&self) -> Outline<'_> {
        let (addresses, masks) = match self {
            Self::Block(block) => (block.addresses(), Some(&block.masks)),
            Self::Branch(Some(branch)) => ([branch.heap_ptr().addr(), 0, 0], None),
            Self::Branch(None) => ([0; 3], None),
        };
        Outline { span: self.span(), addresses, masks }
    }

    fn child(&self, at: usize) -> Option<&dyn AnyTree> {
        let Self::Branch(Some(branch)) = self else { return None };
        Some(branch.slice.get(at)?)
    }

    fn page_addresses(&self, number: u64) -> [usize; 2] {
        let Self::Block(block) = self else { return [0; 2] };
        block.payload.page_addresses(number)
    }

    fn enter(&self, meter: &mut Meter) -> bool {
        match self {
            Self::Block(block) => {
                block.masks.measure(meter);
                block.payload.measure(meter);
                false
            }
            Self::Branch(Some(branch)) => meter.enter(&**branch),
            Self::Branch(None) => false,
        }
    }
}

impl<'t> dyn AnyTree + 't {
    fn children(&self) -> impl Iterator<Item = &dyn AnyTree> {
        (0..).map_while(|at| self.child(at))
    }

    /// The masks of each block, in ascending order.
    pub fn blocks(&self) -> impl Iterator<Item = &Masks> {
        let mut pending = Pending::new(self);
        iter::from_fn(move || {
            loop {
                pending.nearest()?;
                if let Some((_, masks)) = pending.advance() {
                    return Some(masks);
                }
            }
        })
    }

    /// The masks that are not empty, with their page numbers, in ascending order.
    pub fn masks(&self) -> impl Iterator<Item = (u64, Mask)> {
        self.blocks().flat_map(Masks::in_use)
    }

    /// The keys that the blocks hold, in ascending order.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.masks().flat_map(|(number, mask)| mask.keys(number))
    }

    /// The numbers of the pages that may differ between the two trees, in ascending order. The
    /// cost follows the number of nodes that they do not share.
    pub fn unshared<'a>(&'a self, other: &'a dyn AnyTree) -> impl Iterator<Item = u64> {
        let mut trees = [Pending::new(self), Pending::new(other)];
        iter::from_fn(move || next_unshared(&mut trees)).flat_map(unshared_pages)
    }

    /// Whether the two trees are one in memory.
    pub fn is_shared_with(&self, other: &dyn AnyTree) -> bool {
        self.outline().addresses == other.outline().addresses
    }

    /// Visits the nodes, and the children of those that `meter` enters.
    pub fn measure(&self, meter: &mut Meter) {
        if self.enter(meter) {
            self.children().for_each(|child| child.measure(meter));
        }
    }

    /// Panics unless every node is needed and lies where its block numbers say.
    #[cfg(test)]
    pub fn check(&self) {
        let Outline { span, masks, .. } = self.outline();
        if let Some(masks) = masks {
            assert!(masks.count() > 0, "a block is not needed");
            assert_eq!(masks.count(), masks.in_use().map(|(_, mask)| mask.len()).sum::<usize>());
            assert_eq!(Key::new(masks.span().end - 1, 0).block(), span.start);
            return;
        }
        let mut count = 0;
        let mut from = span.start;
        for child in self.children().filter(|child| !child.outline().span.is_empty()) {
            let inner = child.outline().span;
            assert!(from <= inner.start && inner.end <= span.end, "a node is misplaced");
            child.check();
            count += 1;
            from = inner.end;
        }
        if !span.is_empty() {
            assert!(count >= 2, "a branch is not needed");
            assert_eq!(span.start % (span.end - span.start), 0, "a node is not aligned");
        }
    }
}

/// A node that is a block, with its masks.
type AnyBlock<'a> = (&'a dyn AnyTree, &'a Masks);

/// What is still to be visited of one tree.
struct Pending<'a> {
    nearest: Option<(&'a dyn AnyTree, Outline<'a>)>,
    /// The branches above it, with the index of the next child in each.
    path: Vec<(&'a dyn AnyTree, usize)>,
}

impl<'a> Pending<'a> {
    fn new(root: &'a dyn AnyTree) -> Self {
        Self { nearest: Some((root, root.outline())), path: Vec::new() }
    }

    /// The outline of the next node that is not empty.
    fn nearest(&mut self) -> Option<&Outline<'a>> {
        while self.nearest.as_ref().is_none_or(|(_, outline)| outline.span.is_empty()) {
            let (branch, at) = self.path.last_mut()?;
            self.nearest = branch.child(*at).map(|child| (child, child.outline()));
            *at += 1;
            if self.nearest.is_none() {
                self.path.pop();
            }
        }
        self.nearest.as_ref().map(|(_, outline)| outline)
    }

    /// Takes the nearest node if it is a block, and otherwise replaces it by its children.
    fn advance(&mut self) -> Option<AnyBlock<'a>> {
        let (node, outline) = self.nearest.take()?;
        if outline.masks.is_none() && !outline.span.is_empty() {
            self.path.push((node, 0));
        }
        Some((node, outline.masks?))
    }
}

/// Walks two trees side by side to the next block that they do not share. One of them may lack it.
fn next_unshared<'a>([left, right]: &mut [Pending<'a>; 2]) -> Option<[Option<AnyBlock<'a>>; 2]> {
    // Orders nodes by where they start, and a branch before anything that it might contain.
    let position = |node: &Outline| (node.span.start, Reverse(node.span.end));
    loop {
        let order = match (left.nearest(), right.nearest()) {
            (None, None) => return None,
            (Some(ours), Some(theirs)) if ours.addresses == theirs.addresses => {
                left.nearest = None;
                right.nearest = None;
                continue;
            }
            (Some(ours), Some(theirs)) => position(ours).cmp(&position(theirs)),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
        };
        let ours = order.is_le().then(|| left.advance()).flatten();
        let theirs = order.is_ge().then(|| right.advance()).flatten();
        if ours.is_some() || theirs.is_some() {
            return Some([ours, theirs]);
        }
    }
}

/// The numbers of the pages in which two versions of one block may differ.
fn unshared_pages(blocks: [Option<AnyBlock<'_>>; 2]) -> impl Iterator<Item = u64> {
    let spans = blocks.into_iter().flatten().map(|(_, masks)| masks.span());
    let span = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
    span.unwrap_or_default().filter(move |&number| {
        let [ours, theirs] = blocks.map(|block| {
            let (node, masks) = block?;
            let mask = masks.of_page(number);
            (!mask.is_empty()).then(|| (mask, node.page_addresses(number)))
        });
        ours != theirs
    })
}
