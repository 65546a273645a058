//! Where in storage an id lives.

use std::num::NonZeroU64;

use super::{EntityId, GENERATION_BITS};

/// The slots of a page, which is the unit of copying.
///
/// Larger pages iterate faster and make each kept edit dearer. This is the largest size at which
/// one edit of a 12-byte value among a million stays under 4 KiB, and its mask is one `u128`.
pub(crate) const PAGE_SLOTS: usize = 128;

/// An id without its generation: its origin and index. Keys order as their ids do.
///
/// Its number is part of the file format. Any number is safe to look up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(pub u64);

impl Key {
    #[inline]
    pub fn new(page: u64, slot: usize) -> Self {
        Self(page * PAGE_SLOTS as u64 + slot as u64)
    }

    /// The key that all generations of a spawned index share.
    #[inline]
    pub fn spawned(index: u32) -> Self {
        EntityId::spawned(index, 0).key()
    }

    /// The inverse of [`Key::spawned`].
    #[inline]
    pub fn spawned_index(self) -> u32 {
        self.0 as u32
    }

    #[inline]
    pub fn page(self) -> u64 {
        self.0 / PAGE_SLOTS as u64
    }

    #[inline]
    pub fn slot(self) -> usize {
        (self.0 % PAGE_SLOTS as u64) as usize
    }

    /// The id of this key in the given generation, which is 0 unless the key is a spawned one.
    #[inline]
    pub fn id(self, generation: u32) -> EntityId {
        let bits = match self.0 >> (u64::BITS - 1) {
            0 => self.0 << GENERATION_BITS | u64::from(generation),
            _ => self.0,
        };
        EntityId(NonZeroU64::new(bits).unwrap_or(EntityId::DEAD.0))
    }
}

impl EntityId {
    #[inline]
    pub(crate) fn key(self) -> Key {
        Key(self.to_bits() >> self.generation_bits())
    }
}
