//! Walks two trees side by side, skipping the subtrees that they share.

use std::cmp::{Ordering, Reverse};

use super::tree::{Leaf, Tree, numbered};

/// A subtree or a page that is still to be visited.
enum Part<'a, P> {
    Node(&'a Tree<P>),
    Page(u64, &'a P),
}

impl<P: Leaf> Part<'_, P> {
    /// Orders parts by where they start, and a node before anything that it might contain.
    fn position(&self) -> (u64, Reverse<u64>) {
        match self {
            Self::Node(node) => (node.span().start, Reverse(node.span().end)),
            Self::Page(number, _) => (*number, Reverse(*number)),
        }
    }
}

/// The parts of one tree that are still to be visited, nearest last.
struct Pending<'a, P>(Vec<Part<'a, P>>);

impl<'a, P: Leaf> Pending<'a, P> {
    /// Takes the nearest part if it is a page, and otherwise replaces it by its contents.
    fn advance(&mut self) -> Option<(u64, &'a P)> {
        match self.0.pop()? {
            Part::Page(number, page) => return Some((number, page)),
            Part::Node(Tree::Branch(branch)) => {
                let children = branch.children.iter().filter(|child| !child.is_empty());
                self.0.extend(children.rev().map(Part::Node));
            }
            Part::Node(twig) => {
                let (first, pages) = twig.pages();
                let pages = numbered(first, pages).map(|(number, page)| Part::Page(number, page));
                self.0.extend(pages.rev());
            }
        }
        None
    }
}

impl<P: Leaf> Tree<P> {
    /// Every page that may differ between the two trees, in ascending order: its number, and the
    /// page in each. The cost follows the number of nodes that they do not share.
    pub fn unshared<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (u64, Option<&'a P>, Option<&'a P>)> {
        let [mut left, mut right] = [self, other].map(|root| Pending(vec![Part::Node(root)]));
        std::iter::from_fn(move || {
            loop {
                let order = match (left.0.last(), right.0.last()) {
                    (None, None) => return None,
                    (Some(Part::Node(a)), Some(Part::Node(b))) if a.ptr_eq(b) => {
                        left.0.pop();
                        right.0.pop();
                        continue;
                    }
                    (Some(a), Some(b)) => a.position().cmp(&b.position()),
                    (Some(_), None) => Ordering::Less,
                    (None, Some(_)) => Ordering::Greater,
                };
                let a = order.is_le().then(|| left.advance()).flatten();
                let b = order.is_ge().then(|| right.advance()).flatten();
                if let Some((number, _)) = a.or(b) {
                    return Some((number, a.map(|a| a.1), b.map(|b| b.1)));
                }
            }
        })
    }
}
