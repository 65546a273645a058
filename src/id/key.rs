//! Keys: where an entity's values lie in storage.
//!
//! A *key* is an id without its generation, so all entities that use one index have the same key. A
//! *column* holds the values of one component type by key. Keys are divided into *blocks* of
//! [`BLOCK_LEN`], and those into *pages* of [`PAGE_LEN`]. A key's *offset* is its position in its
//! page.

use std::num::NonZeroU64;

use super::{EntityId, GENERATION_BITS};

/// The number of consecutive keys in a page, which is the unit that diffs, hashes and recordings
/// work in. It is part of the file format. One `u128` says which of a page's offsets are in use.
pub(crate) const PAGE_LEN: usize = 128;

/// The number of consecutive keys in a block, whose values of one type share an allocation. With
/// much shorter blocks, a program that keeps its versions spends its time in the allocator.
pub(crate) const BLOCK_LEN: usize = 4096;

/// The number of pages in a block.
pub(crate) const BLOCK_PAGES: usize = BLOCK_LEN / PAGE_LEN;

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

    /// The number of the block that contains the key.
    #[inline]
    pub fn block(self) -> u64 {
        self.0 / BLOCK_LEN as u64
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

/// Computes the ids of consecutive keys of one block. It needs only an addition for each id,
/// whereas [`Key::id`] has to branch on the origin.
#[derive(Clone, Copy)]
pub struct IdSequence {
    /// The bits that all the ids have, which name their origin. With them an id needs no test for
    /// 0.
    origin: NonZeroU64,
    /// The bits of the next id, in generation 0.
    bits: u64,
    /// How much the bits grow from one key to the next.
    step: u64,
}

impl IdSequence {
    #[inline]
    pub fn starting_at(key: Key) -> Self {
        let first = key.id(0);
        let origin =
            NonZeroU64::new(first.to_bits() & !super::MAX_INDEX).unwrap_or(EntityId::DEAD.0);
        Self { origin, bits: first.to_bits(), step: 1 << first.generation_bits() }
    }

    #[inline]
    pub fn skip(&mut self, count: usize) {
        self.bits = self.bits.wrapping_add(self.step * count as u64);
    }

    /// The id of the next key in this generation. It cannot panic, so a loop that does not use an
    /// id does not work it out.
    #[inline]
    pub fn next(&mut self, generation: u32) -> EntityId {
        let bits = self.bits | u64::from(generation);
        self.skip(1);
        EntityId(self.origin | bits)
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
