//! Keys: where an entity's values lie in storage.
//!
//! A *key* is an id without its generation, so all entities that use one index have the same key. A
//! *column* holds the values of one component type. It stores them by key, in *pages* of
//! [`PAGE_LEN`] consecutive keys. A key's *offset* is its position within its page.

use std::num::NonZeroU64;

use super::{EntityId, GENERATION_BITS};

/// The number of consecutive keys in a page, which is the unit that a write copies.
///
/// Larger pages iterate faster, but each edit that is kept costs more memory. This is the largest
/// size at which one edit of a 12-byte value among a million stays under 4 KiB. It also lets one
/// `u128` say which of a page's offsets are in use.
pub(crate) const PAGE_LEN: usize = 128;

/// An id without its generation: only its origin (spawned, custom or unique) and its index. Keys
/// sort as their ids do.
///
/// The number is part of the file format. Any number is safe to look up, even if no id has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(pub u64);

impl Key {
    /// The key at `offset` in the page with the number `page`.
    #[inline]
    pub fn new(page: u64, offset: usize) -> Self {
        Self(page * PAGE_LEN as u64 + offset as u64)
    }

    /// The key that all generations of a spawned index share.
    #[inline]
    pub fn spawned(index: u32) -> Self {
        EntityId::spawned(index, 0).key()
    }

    /// The index of a spawned id's key: the inverse of [`Key::spawned`]. The cast drops the origin.
    #[inline]
    pub fn spawned_index(self) -> u32 {
        self.0 as u32
    }

    /// The number of the page that contains the key.
    #[inline]
    pub fn page(self) -> u64 {
        self.0 / PAGE_LEN as u64
    }

    /// The key's position within its page.
    #[inline]
    pub fn offset(self) -> usize {
        (self.0 % PAGE_LEN as u64) as usize
    }

    /// The id with this key and generation. The generation must be 0 unless the key is that of a
    /// spawned id. Key 0, which no id has, gives `DEAD` in generation 0.
    #[inline]
    pub fn id(self, generation: u32) -> EntityId {
        // The top bit marks a custom or unique id, whose key is the id itself.
        let bits = match self.0 >> (u64::BITS - 1) {
            0 => self.0 << GENERATION_BITS | u64::from(generation),
            _ => self.0,
        };
        EntityId(NonZeroU64::new(bits).unwrap_or(EntityId::DEAD.0))
    }
}

/// Computes the ids of one page's keys. It needs only arithmetic for each id, whereas [`Key::id`]
/// has to branch on the origin.
#[derive(Clone, Copy)]
pub struct PageIds {
    /// The bits of the page's first id, in generation 0.
    first: u64,
    /// The difference between the bits of two neighbouring ids of one generation.
    step: u64,
}

impl PageIds {
    /// The ids of the page with this number.
    #[inline]
    pub fn new(number: u64) -> Self {
        let first = Key::new(number, 0).id(0);
        Self { first: first.to_bits(), step: 1 << first.generation_bits() }
    }

    /// The id at `offset`. The generation must be 0 unless the page holds spawned ids. As in
    /// [`Key::id`], bits that are all zero give `DEAD`.
    #[inline]
    pub fn id(self, offset: usize, generation: u32) -> EntityId {
        let bits = (self.first + self.step * offset as u64) | u64::from(generation);
        EntityId(NonZeroU64::new(bits).unwrap_or(EntityId::DEAD.0))
    }
}

impl EntityId {
    /// The key under which the entity's values are stored.
    #[inline]
    pub(crate) fn key(self) -> Key {
        if self.has_generation() { self.spawned_key() } else { Key(self.to_bits()) }
    }

    /// Like [`key`](Self::key), without the branch. The id must [have a
    /// generation](Self::has_generation).
    #[inline]
    pub(crate) fn spawned_key(self) -> Key {
        Key(self.to_bits() >> GENERATION_BITS)
    }
}
