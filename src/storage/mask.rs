//! A set of the slots of one page.

use std::ops::{BitAnd, BitOr, Not};

use crate::id::PAGE_SLOTS;

const WORD: usize = u64::BITS as usize;
const _: () = assert!(PAGE_SLOTS == 2 * WORD);

/// One bit for each slot of a page. As two words, so that one slot is one instruction away.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask([u64; 2]);

impl Mask {
    pub const EMPTY: Self = Self([0; 2]);
    pub const FULL: Self = Self([u64::MAX; 2]);

    #[inline]
    pub fn only(slot: usize) -> Self {
        Self::from_bits(1 << slot)
    }

    /// The slots from `slot` on, which may be one past the last.
    #[inline]
    pub fn starting_at(slot: usize) -> Self {
        Self::from_bits(u128::MAX.unbounded_shl(slot as u32))
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0[0] | self.0[1] == 0
    }

    #[inline]
    pub fn is_full(self) -> bool {
        self.0[0] & self.0[1] == u64::MAX
    }

    #[inline]
    pub fn has_several(self) -> bool {
        self.bits() & self.bits().wrapping_sub(1) != 0
    }

    #[inline]
    pub fn len(self) -> usize {
        self.bits().count_ones() as usize
    }

    #[inline]
    pub fn contains(&self, slot: usize) -> bool {
        self.0[slot / WORD] >> (slot % WORD) & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, slot: usize) {
        self.0[slot / WORD] |= 1 << (slot % WORD);
    }

    #[inline]
    pub fn remove(&mut self, slot: usize) {
        self.0[slot / WORD] &= !(1 << (slot % WORD));
    }

    /// How many slots of the set lie below `slot`.
    #[inline]
    pub fn rank(self, slot: usize) -> usize {
        (self & !Self::starting_at(slot)).len()
    }

    /// The lowest slot, or [`PAGE_SLOTS`] if there is none.
    #[inline]
    pub fn lowest(self) -> usize {
        self.bits().trailing_zeros() as usize
    }

    /// Removes the lowest slot, which there must be.
    #[inline]
    pub fn take_lowest(&mut self) -> usize {
        let at = usize::from(self.0[0] == 0);
        let word = self.0[at];
        self.0[at] = word & word.wrapping_sub(1);
        at * WORD + word.trailing_zeros() as usize
    }

    /// The slots at which a run of the set begins, or has just ended.
    #[inline]
    pub fn edges(self) -> Self {
        Self::from_bits(self.bits() ^ self.bits() << 1)
    }

    /// The slots in ascending order.
    #[inline]
    pub fn slots(self) -> Slots {
        Slots(self.bits())
    }

    #[inline]
    fn bits(self) -> u128 {
        u128::from(self.0[1]) << WORD | u128::from(self.0[0])
    }

    #[inline]
    fn from_bits(bits: u128) -> Self {
        Self([bits as u64, (bits >> WORD) as u64])
    }
}

impl BitAnd for Mask {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self::from_bits(self.bits() & other.bits())
    }
}

impl BitOr for Mask {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self::from_bits(self.bits() | other.bits())
    }
}

impl Not for Mask {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self::from_bits(!self.bits())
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
        for base in [0, WORD] {
            let mut word = (self.0 >> base) as u64;
            while word != 0 {
                acc = f(acc, base + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
        acc
    }
}
