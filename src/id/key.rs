//! Where in storage an id lives.

use std::num::NonZeroU64;

use super::{EntityId, GENERATION_BITS};

/// How many consecutive keys make a page, which is the unit of copying.
///
/// Larger pages iterate faster and make each kept edit dearer. This is the largest size at which
/// one edit of a 12-byte value among a million stays under 4 KiB, and its mask is one `u128`.
pub(crate) const PAGE_LEN: usize = 128;

/// An id without its generation: its origin and index. Keys order as their ids do.
///
/// Its number is part of the file format. Any number is safe to look up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(pub u64);

impl Key {
    #[inline]
    pub fn new(page: u64, offset: usize) -> Self {
        Self(page * PAGE_LEN as u64 + offset as u64)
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
        self.0 / PAGE_LEN as u64
    }

    /// Where in its page it lies.
    #[inline]
    pub fn offset(self) -> usize {
        (self.0 % PAGE_LEN as u64) as usize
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

/// The ids of a page. It makes each by arithmetic, where [`Key::id`] has to
/// look at the origin.
#[derive(Clone, Copy)]
pub struct PageIds {
    /// The bits of the first, in generation 0.
    first: u64,
    step: u64,
}

impl PageIds {
    #[inline]
    pub fn new(number: u64) -> Self {
        let first = Key::new(number, 0).id(0);
        Self { first: first.to_bits(), step: 1 << first.generation_bits() }
    }

    #[inline]
    pub fn id(self, offset: usize, generation: u32) -> EntityId {
        let bits = (self.first + self.step * offset as u64) | u64::from(generation);
        EntityId(NonZeroU64::new(bits).unwrap_or(EntityId::DEAD.0))
    }
}

impl EntityId {
    #[inline]
    pub(crate) fn key(self) -> Key {
        if self.has_generation() { self.spawned_key() } else { Key(self.to_bits()) }
    }

    /// The key of an id that [has a generation](Self::has_generation).
    #[inline]
    pub(crate) fn spawned_key(self) -> Key {
        Key(self.to_bits() >> GENERATION_BITS)
    }
}
