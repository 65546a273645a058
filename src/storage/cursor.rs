//! Steps through the blocks of a tree in ascending order, skipping what is absent.

use std::{mem, slice};

use super::cow::make_mut;
use super::masks::Masks;
use super::slice::take_nth;
use super::tree::{Block, Payload, Tree, take_lowest};

/// The number of the block after the last: beyond every real one.
pub const END: u64 = u64::MAX - 1;

/// A cursor, as far as finding matches goes. The numbers that it is given must never fall.
pub trait MaskCursor {
    /// Moves to the first block whose number is at least `number`. Returns its number, or [`END`].
    fn seek(&mut self, number: u64) -> u64;

    /// The masks of that block.
    fn masks(&self) -> Option<&Masks>;
}

/// Reads the blocks of a tree.
pub struct Cursor<'a, P> {
    /// The number after that of the present block, or 0 at the start.
    passed: u64,
    block: Option<&'a Block<P>>,
    /// The subtrees after the present block.
    siblings: Subtrees<&'a [Tree<P>]>,
    /// And those after each branch above them, nearest last.
    uncles: Vec<Subtrees<&'a [Tree<P>]>>,
}

/// Some children of a branch. Where ids are scattered most children are empty, so a cursor goes
/// from one to the next by their bits.
struct Subtrees<S> {
    children: S,
    /// One bit for each of `children` that is still to be visited.
    left: u32,
}

impl<'a, P> Cursor<'a, P> {
    #[inline]
    pub fn new(root: Option<&'a Tree<P>>) -> Self {
        let children = root.map_or(&[][..], slice::from_ref);
        let siblings = Subtrees { children, left: children.len() as u32 };
        Self { passed: 0, block: None, siblings, uncles: Vec::new() }
    }

    /// The payload of the present block, which must not be the end.
    #[inline]
    pub fn payload(&self) -> &'a P {
        &self.block.expect("the block matches").payload
    }

    #[inline(never)]
    fn advance(&mut self, number: u64) {
        loop {
            let Some(at) = take_lowest(&mut self.siblings.left) else {
                let Some(uncles) = self.uncles.pop() else { break };
                self.siblings = uncles;
                continue;
            };
            match &self.siblings.children[at] {
                Tree::Block(block) if number <= block.masks.block() => {
                    self.passed = block.masks.block() + 1;
                    self.block = Some(block);
                    return;
                }
                Tree::Branch(Some(branch)) => {
                    let left = branch.header.children_from(number);
                    let children = Subtrees { children: &branch.slice, left };
                    let uncles = mem::replace(&mut self.siblings, children);
                    if uncles.left != 0 {
                        self.uncles.push(uncles);
                    }
                }
                _ => {}
            }
        }
        self.passed = END + 1;
        self.block = None;
    }
}

impl<P> MaskCursor for Cursor<'_, P> {
    #[inline]
    fn seek(&mut self, number: u64) -> u64 {
        if number >= self.passed {
            self.advance(number);
        }
        self.passed - 1
    }

    #[inline]
    fn masks(&self) -> Option<&Masks> {
        Some(&self.block?.masks)
    }
}

/// Hands out the blocks of a tree for writing. It unshares the branches that it enters.
pub struct CursorMut<'a, P> {
    /// The number after that of the present block, or 0 at the start.
    passed: u64,
    masks: Option<&'a Masks>,
    /// The payload of the present block, until it is taken.
    payload: Option<&'a mut P>,
    /// The subtrees after the present block. Those that were visited are split off.
    siblings: Subtrees<&'a mut [Tree<P>]>,
    /// And those after each branch above them, nearest last.
    uncles: Vec<Subtrees<&'a mut [Tree<P>]>>,
}

impl<'a, P: Payload> CursorMut<'a, P> {
    #[inline]
    pub fn new(root: Option<&'a mut Tree<P>>) -> Self {
        let children = root.map_or(&mut [][..], slice::from_mut);
        let siblings = Subtrees { left: children.len() as u32, children };
        Self { passed: 0, masks: None, payload: None, siblings, uncles: Vec::new() }
    }

    /// Takes the present block, which must not be the end.
    #[inline]
    pub fn take(&mut self) -> (&'a Masks, &'a mut P) {
        self.masks.zip(self.payload.take()).expect("the block matches, and is taken once")
    }

    #[inline(never)]
    fn advance(&mut self, number: u64) {
        loop {
            let Some(at) = take_lowest(&mut self.siblings.left) else {
                let Some(uncles) = self.uncles.pop() else { break };
                self.siblings = uncles;
                continue;
            };
            let node = take_nth(&mut self.siblings.children, at);
            self.siblings.left = self.siblings.left >> at >> 1;
            let span = node.span();
            match node {
                _ if span.end <= number => {}
                Tree::Block(Block { masks, payload }) => {
                    self.passed = span.end;
                    self.masks = Some(masks);
                    self.payload = Some(payload);
                    return;
                }
                Tree::Branch(branch) => {
                    let Some(branch) = branch.as_mut().map(make_mut) else { continue };
                    let left = branch.header.children_from(number);
                    let children = Subtrees { children: &mut branch.slice, left };
                    let uncles = mem::replace(&mut self.siblings, children);
                    if uncles.left != 0 {
                        self.uncles.push(uncles);
                    }
                }
            }
        }
        self.passed = END + 1;
        self.masks = None;
    }
}

impl<P: Payload> MaskCursor for CursorMut<'_, P> {
    #[inline]
    fn seek(&mut self, number: u64) -> u64 {
        if number >= self.passed {
            self.advance(number);
        }
        self.passed - 1
    }

    #[inline]
    fn masks(&self) -> Option<&Masks> {
        self.masks
    }
}
