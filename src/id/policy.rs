//! The id policies and their 32-bit packings.

use std::ops::RangeInclusive;

use super::{EntityId, Group, MAX_GENERATION, Origin};

/// How a world issues ids to the entities that it spawns.
///
/// The allocator is part of the world, so it rewinds and forks with it. Custom and unique ids can
/// be inserted under every policy. Every method takes O(1).
///
/// ```
/// use stillframe::{IdPolicy, World};
///
/// let policy = IdPolicy::Salted16x16;
/// let id = World::builder().ids(policy).build().draft().spawn(());
/// assert_eq!(policy.pack(id), Some(1));
/// assert_eq!(policy.unpack(1), Some(id));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IdPolicy {
    /// A 32-bit index and a 30-bit generation. The lowest free index is taken, and one whose
    /// generation runs out is retired, so a stale id stays dead. A replay issues the same ids.
    #[default]
    Generational,
    /// Ids from the process-wide counter of [`Entity::new`](crate::Entity::new). Forks never issue
    /// the same id, and neither does a replay.
    Unique,
    /// Packs into 32 bits: the index in the low 24, and a generation that wraps in the high 8.
    ///
    /// Freed indexes wait in a queue and are reused only while it holds at least 1,024. Under plain
    /// spawns and despawns an id therefore cannot return within 256 × 1,024 spawns.
    Packed24x8,
    /// Packs into 32 bits: the index in the low 16, and a salt in the high 16.
    ///
    /// Indexes 0, 65534 and 65535 are reserved, so at most 65,533 spawned entities live at once.
    /// The lowest free index is taken, and one whose salt runs out is retired.
    Salted16x16,
}

impl IdPolicy {
    /// The spawned id with this index and generation, or `None` if the policy never issues it.
    pub fn id(self, index: u32, generation: u32) -> Option<EntityId> {
        let issued = self != Self::Unique
            && self.indexes().contains(&index)
            && generation <= self.max_generation();
        issued.then(|| EntityId::spawned(index, generation))
    }

    /// The id in 32 bits. `None` if the policy has no such form, or never issues this id.
    ///
    /// ```
    /// use stillframe::{IdPolicy, World};
    ///
    /// let mut draft = World::builder().ids(IdPolicy::Packed24x8).build().draft();
    /// let id = draft.spawn(());
    /// let bits: u32 = IdPolicy::Packed24x8.pack(id).unwrap();
    /// assert_eq!(IdPolicy::Packed24x8.unpack(bits), Some(id));
    /// ```
    pub fn pack(self, id: EntityId) -> Option<u32> {
        let index_bits = self.packed_index_bits()?;
        (self.id(id.index() as u32, id.generation())? == id)
            .then(|| id.generation() << index_bits | id.index() as u32)
    }

    /// The inverse of [`pack`](Self::pack).
    pub fn unpack(self, bits: u32) -> Option<EntityId> {
        let index_bits = self.packed_index_bits()?;
        self.id(bits & ((1 << index_bits) - 1), bits >> index_bits)
    }

    /// Whether a world under this policy can hold `id`.
    pub(crate) fn admits(self, id: EntityId) -> bool {
        match id.origin() {
            Origin::Dead => false,
            Origin::Spawned => self.packed_index_bits().is_none() || self.pack(id).is_some(),
            Origin::Custom | Origin::Unique => true,
        }
    }

    #[inline]
    pub(crate) fn indexes(self) -> RangeInclusive<u32> {
        match self {
            Self::Generational | Self::Unique => 0..=u32::MAX,
            Self::Packed24x8 => 0..=0xFF_FFFF,
            Self::Salted16x16 => 1..=65_533,
        }
    }

    /// The group that stands for `asked`.
    #[inline]
    pub(crate) fn group(self, asked: Group) -> Group {
        if self.packed_index_bits().is_none() { asked } else { Group::default() }
    }

    /// Always one less than a power of two.
    #[inline]
    pub(crate) fn max_generation(self) -> u32 {
        match self {
            Self::Generational | Self::Unique => MAX_GENERATION,
            Self::Packed24x8 => 0xFF,
            Self::Salted16x16 => 0xFFFF,
        }
    }

    #[inline]
    fn packed_index_bits(self) -> Option<u32> {
        match self {
            Self::Generational | Self::Unique => None,
            Self::Packed24x8 => Some(24),
            Self::Salted16x16 => Some(16),
        }
    }
}
