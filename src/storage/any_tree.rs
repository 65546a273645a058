//! Walks over whole trees, with the type of their pages erased.
//!
//! These cost a virtual call for each node and page. In return they are compiled once, and not
//! again in a user's crate for each component type.

use std::cmp::{Ordering, Reverse};
use std::ops::Range;

use super::mask::Mask;
use super::meter::Meter;
use super::tree::{Leaf, Tree};
use crate::id::Key;

/// A node of a tree of any pages.
pub trait AnyTree {
    fn outline(&self) -> Outline;

    /// A child of a branch or a page of a twig, in ascending order. `None` after the last.
    fn part(&self, at: usize) -> Option<Part<'_>>;
}

#[derive(Default)]
pub struct Outline {
    /// The page numbers that the node has room for. Empty if the tree is.
    span: Range<u64>,
    address: usize,
    bytes: usize,
}

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Absent,
    Node(&'a dyn AnyTree),
    Page(u64, &'a dyn Leaf),
}

impl<P: Leaf> AnyTree for Tree<P> {
    fn outline(&self) -> Outline {
        let (address, bytes) = match self {
            Self::Twig(twig) => (twig.heap_ptr().addr(), size_of_val(&**twig)),
            Self::Branch(Some(branch)) => (branch.heap_ptr().addr(), size_of_val(&**branch)),
            Self::Branch(None) => (0, 0),
        };
        Outline { span: self.span(), address, bytes }
    }

    fn part(&self, at: usize) -> Option<Part<'_>> {
        Some(match self {
            Self::Twig(twig) => Part::Page(twig.header + at as u64, twig.slice.get(at)?),
            Self::Branch(branch) => match branch.as_ref()?.children.get(at)? {
                Self::Branch(None) => Part::Absent,
                child => Part::Node(child),
            },
        })
    }
}

impl<'t> dyn AnyTree + 't {
    fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        (0..).map_while(|at| self.part(at))
    }

    /// The masks that are not empty, with their page numbers, in ascending order.
    pub fn masks(&self) -> impl Iterator<Item = (u64, Mask)> {
        let mut pending = Pending::new(self);
        std::iter::from_fn(move || {
            loop {
                pending.nearest()?;
                if let Some((number, page)) = pending.advance().filter(|it| !it.1.is_empty()) {
                    return Some((number, *page.mask()));
                }
            }
        })
    }

    /// The keys that the pages hold, in ascending order.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.masks().flat_map(|(number, mask)| mask.keys(number))
    }

    /// The numbers of the pages that may differ between the two trees, in ascending order. The
    /// cost follows the number of nodes that they do not share.
    pub fn unshared<'a>(&'a self, other: &'a dyn AnyTree) -> Unshared<'a> {
        Unshared([Pending::new(self), Pending::new(other)])
    }

    /// Visits the nodes, and the pages of those that `meter` enters.
    pub fn measure(&self, meter: &mut Meter) {
        let Outline { span, address, bytes } = self.outline();
        if span.is_empty() || !meter.enter_at(address, bytes) {
            return;
        }
        for part in self.parts() {
            match part {
                Part::Absent => {}
                Part::Node(child) => child.measure(meter),
                Part::Page(_, page) => page.measure(meter),
            }
        }
    }

    /// Panics unless every node is needed and lies where its page numbers say.
    #[cfg(test)]
    pub fn check(&self) {
        let span = self.outline().span;
        let (mut children, mut pages, mut from) = (0, 0, span.start);
        for part in self.parts() {
            match part {
                Part::Absent => {}
                Part::Page(_, page) => pages += usize::from(!page.is_empty()),
                Part::Node(child) => {
                    let inner = child.outline().span;
                    assert!(from <= inner.start && inner.end <= span.end, "a node is misplaced");
                    child.check();
                    (children, from) = (children + 1, inner.end);
                }
            }
        }
        if !span.is_empty() {
            assert!(pages >= 1 || children >= 2, "a node is not needed");
            assert_eq!(span.start % (span.end - span.start), 0, "a node is not aligned");
        }
    }
}

/// What is still to be visited of one tree.
struct Pending<'a> {
    nearest: Option<Part<'a>>,
    /// The nodes above it, with the number of the next part in each.
    path: Vec<(&'a dyn AnyTree, usize)>,
}

impl<'a> Pending<'a> {
    fn new(root: &'a dyn AnyTree) -> Self {
        Self { nearest: Some(Part::Node(root)), path: Vec::new() }
    }

    fn nearest(&mut self) -> Option<Part<'a>> {
        while matches!(self.nearest, None | Some(Part::Absent)) {
            let (node, at) = self.path.last_mut()?;
            (self.nearest, *at) = (node.part(*at), *at + 1);
            if self.nearest.is_none() {
                self.path.pop();
            }
        }
        self.nearest
    }

    /// Takes the nearest part if it is a page, and otherwise replaces it by its contents.
    fn advance(&mut self) -> Option<(u64, &'a dyn Leaf)> {
        match self.nearest.take()? {
            Part::Page(number, page) => return Some((number, page)),
            Part::Node(node) => self.path.push((node, 0)),
            Part::Absent => {}
        }
        None
    }
}

/// Walks two trees side by side, skipping what they share.
pub struct Unshared<'a>([Pending<'a>; 2]);

impl Iterator for Unshared<'_> {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        let [left, right] = &mut self.0;
        loop {
            let order = match (left.nearest().map(position), right.nearest().map(position)) {
                (None, None) => return None,
                (Some((_, a)), Some((_, b))) if a != 0 && a == b => {
                    (left.nearest, right.nearest) = (None, None);
                    continue;
                }
                (Some((a, _)), Some((b, _))) => a.cmp(&b),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
            };
            let a = order.is_le().then(|| left.advance()).flatten();
            let b = order.is_ge().then(|| right.advance()).flatten();
            let [in_left, in_right] = [a, b].map(|page| {
                page.map(|(_, page)| (*page.mask(), page.address())).filter(|it| !it.0.is_empty())
            });
            if in_left != in_right {
                return a.or(b).map(|(number, _)| number);
            }
        }
    }
}

/// Orders parts by where they start, and a node before anything that it might contain. With that
/// comes the address of a node, or else 0.
fn position(part: Part) -> ((u64, Reverse<u64>), usize) {
    match part {
        Part::Node(node) => {
            let Outline { span, address, .. } = node.outline();
            ((span.start, Reverse(span.end)), address)
        }
        Part::Page(number, _) => ((number, Reverse(number)), 0),
        Part::Absent => unreachable!("absent children are stepped over"),
    }
}
