//! A set of the slots of one page.

use std::ops::{BitAnd, BitOr, Not};

use crate::id::PAGE_SLOTS;

const _: () = assert!(PAGE_SLOTS == u128::BITS as usize);

/// One bit for each slot of a page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask(u128);

impl Mask {
    pub const EMPTY: Self = Self(0);
    pub const FULL: Self = Self(u128::MAX);

    #[inline]
    pub fn only(slot: usize) -> Self {
        Self(1 << slot)
    }

    /// The slots from `slot` on, which may be one past the last.
    #[inline]
    pub fn starting_at(slot: usize) -> Self {
        Self(u128::MAX.unbounded_shl(slot as u32))
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    #[inline]
    pub fn contains(self, slot: usize) -> bool {
        self.0 >> slot & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, slot: usize) {
        *self = *self | Self::only(slot);
    }

    #[inline]
    pub fn remove(&mut self, slot: usize) {
        *self = *self & !Self::only(slot);
    }

    /// How many slots of the set lie below `slot`.
    #[inline]
    pub fn rank(self, slot: usize) -> usize {
        (self & !Self::starting_at(slot)).len()
    }

    /// The lowest slot, or [`PAGE_SLOTS`] if there is none.
    #[inline]
    pub fn lowest(self) -> usize {
        self.0.trailing_zeros() as usize
    }

    /// The slots at which a run of the set begins, or has just ended.
    #[inline]
    pub fn edges(self) -> Self {
        Self(self.0 ^ self.0 << 1)
    }

    /// The slots in ascending order.
    #[inline]
    pub fn slots(self) -> Slots {
        Slots(self.0)
    }
}

impl BitAnd for Mask {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Mask {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for Mask {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

/// The slots of a [`Mask`].
pub struct Slots(u128);

impl Iterator for Slots {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let slot = self.0.trailing_zeros() as usize;
        self.0 &= self.0.checked_sub(1)?;
        Some(slot)
    }

    /// Goes word by word, which takes half the instructions of 128-bit arithmetic.
    #[inline]
    fn fold<B, F: FnMut(B, usize) -> B>(self, mut acc: B, mut f: F) -> B {
        for base in [0, 64] {
            let mut word = (self.0 >> base) as u64;
            while word != 0 {
                acc = f(acc, base + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
        acc
    }
}
