//! A persistent, path-compressed radix tree from block numbers to blocks.

use std::mem;
use std::ops::Range;

use triomphe::Arc;

use super::cow::{Array, array_from, make_mut};
use super::mask::Mask;
use super::masks::Masks;
use super::meter::Meter;
use crate::id::{BLOCK_LEN, BLOCK_PAGES, Group, Key};

/// The bits of a block number that one level consumes. Five puts a million entities two branches
/// from the root, and keeps the path that an edit copies under 2 KiB.
const LEVEL_BITS: u32 = 5;
const FANOUT: usize = 1 << LEVEL_BITS;
/// The bits of a block number within a group. A level begins there, so that the first 32 groups
/// hang from one branch.
const GROUP_BITS: u32 = Group::INDEX_BITS - BLOCK_LEN.ilog2();

/// What a block has beside its masks. A clone shares all that it points to.
pub trait Payload: Clone + Default {
    /// Where the contents of a page lie. Pages that agree in their masks and in this are equal.
    fn page_addresses(&self, number: u64) -> [usize; 2];

    /// The same for the whole block.
    fn addresses(&self) -> [usize; 2];

    /// Visits what the payload points to.
    fn measure(&self, meter: &mut Meter);
}

/// A tree or one of its subtrees. It is at most 11 levels deep, so recursion is safe.
#[derive(Clone)]
pub enum Tree<P> {
    Block(Block<P>),
    /// `None` is the empty tree. As a third variant it would add a word to every child.
    Branch(Option<Branch<P>>),
}

/// The keys that a tree holds among 4,096 consecutive ones, and what it has for them. It holds at
/// least one.
#[derive(Clone)]
pub struct Block<P> {
    pub masks: Masks,
    pub payload: P,
}

/// At least two subtrees, each at the index that is its [digit](Level::digit). The list ends with
/// the last that was ever used, so that a small tree is quick to copy.
pub type Branch<P> = Array<Level, Tree<P>>;

/// Which blocks a branch has room for, and how it tells them apart.
#[derive(Clone, Copy)]
#[repr(C)] // so that a look-up finds `shift` in the cache line of the `Arc`'s count
pub struct Level {
    /// The position of the digit in which the numbers of the branch's subtrees first differ.
    shift: u32,
    /// One bit for each child that is not empty.
    in_use: u32,
    first: u64,
}

impl Level {
    /// The level of the smallest branch that has room for two different blocks.
    fn for_both(a: u64, b: u64) -> Self {
        let highest_bit = (a ^ b).ilog2();
        let base = if highest_bit >= GROUP_BITS { GROUP_BITS } else { 0 };
        let shift = base + (highest_bit - base) / LEVEL_BITS * LEVEL_BITS;
        Self { shift, in_use: 0, first: a >> level_above(shift) << level_above(shift) }
    }

    /// The index of the child that has room for a block, if this branch has.
    #[inline]
    fn digit(&self, number: u64) -> usize {
        (number >> self.shift) as usize % FANOUT
    }

    /// One bit for each child that is in use and does not end before block `number`.
    #[inline]
    pub(super) fn children_from(&self, number: u64) -> u32 {
        let passed = number.saturating_sub(self.first) >> self.shift;
        // A branch begins at child 0, except at the level that `level_above` cuts short.
        let passed = (self.digit(self.first) as u64 + passed).min(FANOUT as u64);
        (u64::from(self.in_use) >> passed << passed) as u32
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

    /// The only block that can be the one of this number. Branches are followed on trust, so it may
    /// be another. Its masks, and any other list of its pages, check the whole number.
    #[inline]
    pub fn candidate(&self, number: u64) -> Option<&Block<P>> {
        let mut node = self;
        loop {
            match node {
                Self::Block(block) => return Some(block),
                Self::Branch(branch) => {
                    let branch = branch.as_ref()?;
                    node = branch.slice.get(branch.header.digit(number))?;
                }
            }
        }
    }

    /// The block of this number, if there is one.
    pub fn block(&self, number: u64) -> Option<&Block<P>> {
        self.candidate(number).filter(|block| block.masks.block() == number)
    }

    /// The block that has room for a page, if there is one.
    #[inline]
    pub fn block_of_page(&self, number: u64) -> Option<&Block<P>> {
        let block = self.candidate(number / BLOCK_PAGES as u64);
        block.filter(|block| block.masks.span().contains(&number))
    }

    /// The block of a key, if it holds that key.
    #[inline]
    pub fn block_containing(&self, key: Key) -> Option<&Block<P>> {
        self.candidate(key.block()).filter(|block| block.masks.contains(key))
    }

    #[inline]
    pub fn contains(&self, key: Key) -> bool {
        self.block_containing(key).is_some()
    }

    /// The offsets that the tree holds in a page.
    #[inline(never)]
    pub fn mask(&self, number: u64) -> Mask {
        let block = self.candidate(number / BLOCK_PAGES as u64);
        block.map_or(Mask::EMPTY, |block| block.masks.of_page(number))
    }

    /// The first block whose number is at least `number`.
    pub fn block_from(&self, number: u64) -> Option<&Block<P>> {
        match self {
            Self::Block(block) => (number <= block.masks.block()).then_some(block),
            Self::Branch(branch) => {
                let branch = branch.as_ref()?;
                let mut left = branch.header.children_from(number);
                let mut children = std::iter::from_fn(|| take_lowest(&mut left));
                children.find_map(|at| branch.slice[at].block_from(number))
            }
        }
    }

    /// The lowest key from `key` on.
    #[inline]
    pub fn first_from(&self, key: Key) -> Option<Key> {
        let in_first = self.block_from(key.block())?.masks.first_from(key);
        in_first.or_else(|| self.block_from(key.block() + 1)?.masks.first_from(key))
    }

    /// The highest key below `key`.
    pub fn last_before(&self, key: Key) -> Option<Key> {
        match self {
            Self::Block(block) => block.masks.last_before(key),
            Self::Branch(branch) => {
                let children = branch.as_ref()?.slice.iter().rev();
                let mut earlier = children.filter(|child| child.span().start <= key.block());
                earlier.find_map(|child| child.last_before(key))
            }
        }
    }

    /// The block numbers that this node has room for.
    #[inline]
    pub(super) fn span(&self) -> Range<u64> {
        match self {
            Self::Block(block) => block.masks.block()..block.masks.block() + 1,
            Self::Branch(None) => 0..0,
            Self::Branch(Some(branch)) => {
                let Level { first, shift, .. } = branch.header;
                first..first + (1 << level_above(shift))
            }
        }
    }
}

impl<P: Payload> Block<P> {
    /// All that the block points to. Blocks that agree in these are equal.
    pub fn addresses(&self) -> [usize; 3] {
        let [first, second] = self.payload.addresses();
        [self.masks.address(), first, second]
    }
}

impl<P: Payload> Tree<P> {
    /// Sets the block of this number, or removes it.
    pub fn put_block(&mut self, number: u64, block: Option<Block<P>>) {
        match block {
            Some(block) => *self.entry(Key(number * BLOCK_LEN as u64)) = block,
            None if self.block(number).is_some() => self.prune(number),
            None => {}
        }
    }

    /// The block of a key, for writing, if it holds that key. Otherwise nothing is copied.
    #[inline]
    pub fn block_containing_mut(&mut self, key: Key) -> Option<&mut Block<P>> {
        let mut node = self;
        loop {
            match node {
                Self::Block(block) => return block.masks.contains(key).then_some(block),
                Self::Branch(branch) => {
                    let branch = branch.as_mut()?;
                    if !branch.is_unique() {
                        return Self::unshare_way_to(branch, key);
                    }
                    let branch = Arc::get_mut(branch)?;
                    node = branch.slice.get_mut(branch.header.digit(key.block()))?;
                }
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn unshare_way_to(branch: &mut Branch<P>, key: Key) -> Option<&mut Block<P>> {
        let digit = branch.header.digit(key.block());
        let is_held = branch.slice.get(digit)?.contains(key);
        is_held.then(|| make_mut(branch).slice[digit].entry(key))
    }

    /// The block that has room for a key, if there is one and no other version shares the way to
    /// it. That is the usual case for a draft, and takes half the instructions of `entry`.
    #[inline]
    pub fn block_in_place(&mut self, key: Key) -> Option<&mut Block<P>> {
        let mut node = self;
        loop {
            match node {
                Self::Block(block) => return (block.masks.block() == key.block()).then_some(block),
                Self::Branch(branch) => {
                    let branch = Arc::get_mut(branch.as_mut()?)?;
                    node = branch.slice.get_mut(branch.header.digit(key.block()))?;
                }
            }
        }
    }

    /// The block that has room for a key, made if need be. The caller must not leave it empty.
    #[inline(never)]
    pub fn entry(&mut self, key: Key) -> &mut Block<P> {
        let number = key.block();
        if !self.span().contains(&number) {
            self.widen(key);
        }
        match self {
            Self::Block(block) => block,
            Self::Branch(branch) => {
                Self::child_to_fill(branch.as_mut().expect("there is room"), number).entry(key)
            }
        }
    }

    /// Removes a block that has lost its last key, and the branches that are no longer needed.
    #[cold]
    pub fn prune(&mut self, number: u64) {
        let Self::Branch(Some(branch)) = self else { return *self = Self::default() };
        let branch = make_mut(branch);
        let digit = branch.header.digit(number);
        branch.slice[digit].prune(number);
        branch.header.in_use &= !(u32::from(branch.slice[digit].is_empty()) << digit);
        if branch.header.in_use.is_power_of_two() {
            *self = mem::take(&mut branch.slice[branch.header.in_use.ilog2() as usize]);
        }
    }

    /// Replaces this node by the smallest one that has room for `key` as well.
    #[cold]
    #[inline(never)]
    fn widen(&mut self, key: Key) {
        if self.is_empty() {
            *self = Self::Block(Block { masks: Masks::new(key.page()), payload: P::default() });
            return;
        }
        let start = self.span().start;
        let level = Level::for_both(start, key.block());
        let len = level.digit(start.max(key.block())) + 1;
        let mut branch = array_from(level, len, &mut |_| Self::default());
        *Self::child_to_fill(&mut branch, start) = mem::take(self);
        *self = Self::Branch(Some(branch));
    }

    /// The child that has room for block `number`, which counts as in use from now on.
    #[inline(never)]
    fn child_to_fill(branch: &mut Branch<P>, number: u64) -> &mut Self {
        let digit = branch.header.digit(number);
        if digit >= branch.slice.len() {
            let child = &mut |at| branch.slice.get(at).cloned().unwrap_or_default();
            *branch = array_from(branch.header, digit + 1, child);
        }
        let branch = make_mut(branch);
        branch.header.in_use |= 1 << digit;
        &mut branch.slice[digit]
    }
}

/// Clears the lowest bit that is set, and returns its position.
#[inline]
pub(super) fn take_lowest(bits: &mut u32) -> Option<usize> {
    let lowest = (*bits != 0).then(|| bits.trailing_zeros() as usize)?;
    *bits &= *bits - 1;
    Some(lowest)
}

/// The shift of the next level. The last one within a group is cut short.
#[inline]
fn level_above(shift: u32) -> u32 {
    if shift < GROUP_BITS { GROUP_BITS.min(shift + LEVEL_BITS) } else { shift + LEVEL_BITS }
}
