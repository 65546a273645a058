//! The policies by which a world issues ids, and the 32-bit forms that two of them offer.
//!
//! This file gives each policy's limits. `state/allocator.rs` does the issuing.

use std::ops::RangeInclusive;

use super::{EntityId, Group, MAX_GENERATION, Origin};

/// Why a replay or a study refuses a world under [`IdPolicy::Unique`].
pub const UNREPEATABLE: &str = "a world under `IdPolicy::Unique` spawns other ids in each run: \
    call `set_id_policy(IdPolicy::ByKind)` on a draft of it, which keeps the ids that it has";

/// Decides how a world issues ids to the entities that it spawns.
///
/// The id allocator is part of the world, so it rewinds and forks with the world. Custom and unique
/// ids can be inserted under every policy. Every method takes O(1) time.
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
    /// Like [`ByKind`](Self::ByKind), but every spawn takes the lowest free index. So until
    /// something is despawned, queries visit entities in the order of their spawns. Where kinds are
    /// spawned in turn, queries are several times slower. Under a [`History`](crate::History),
    /// spawns take unique ids by kind, unless it is made
    /// [`with_counted_ids`](crate::History::with_counted_ids).
    Generational,
    /// Ids come from the process-wide counter that [`Entity::new`](crate::Entity::new) uses. Two
    /// forks never issue the same id. Nor do two runs, so a [`Replay`](crate::Replay) refuses it.
    Unique,
    /// Ids pack into 32 bits: the index in the low 24, and a generation that wraps in the high 8.
    ///
    /// Freed indexes wait in a queue, and are reused only while the queue holds at least 1,024.
    /// Under plain spawns and despawns, an id therefore cannot recur within 256 × 1,024 spawns.
    Packed24x8,
    /// Ids pack into 32 bits: the index in the low 16, and the generation, or *salt*, in the high
    /// 16.
    ///
    /// Indexes 0, 65534 and 65535 are reserved, so at most 65,533 spawned entities live at once. A
    /// spawn takes the lowest free index. An index whose salts have run out is retired.
    Salted16x16,
    /// The default. A 32-bit index and a 30-bit generation. Entities that are spawned with the same
    /// set of types, their *kind*, get neighbouring indexes, so that their components lie side by
    /// side in memory.
    ///
    /// The first 128 ids come in order. After those, a kind that is spawned more than a few times
    /// gets blocks of 4,096 indexes, and takes the lowest free index in its blocks. An index whose
    /// generations have run out is retired, so a stale id stays dead. A replay issues the same ids
    /// as the original run, and so do a fork and a loaded save.
    ///
    /// Since an editor's forks must not collide, a world that a [`History`](crate::History) holds
    /// spawns unique ids instead.
    #[default]
    ByKind,
}

impl IdPolicy {
    /// The spawned id with this index and generation, or `None` if the policy never issues it.
    pub fn id(self, index: u32, generation: u32) -> Option<EntityId> {
        let issued = self != Self::Unique
            && self.indexes().contains(&index)
            && generation <= self.max_generation();
        issued.then(|| EntityId::spawned(index, generation))
    }

    /// Packs `id` into 32 bits. Returns `None` if the policy has no 32-bit form, or never issues
    /// this id.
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
        let index = id.index() as u32;
        // Rebuilding the id checks its origin, and that its index and generation are in range.
        (self.id(index, id.generation())? == id).then(|| id.generation() << index_bits | index)
    }

    /// The inverse of [`pack`](Self::pack).
    pub fn unpack(self, bits: u32) -> Option<EntityId> {
        let index_bits = self.packed_index_bits()?;
        self.id(bits & ((1 << index_bits) - 1), bits >> index_bits)
    }

    /// Whether a world under this policy can hold `id`. This is the check for an entity that is
    /// inserted under its own id, which the policy need not have issued.
    pub(crate) fn admits(self, id: EntityId) -> bool {
        match id.origin() {
            Origin::Dead => false,
            Origin::Spawned => self.packed_index_bits().is_none() || self.pack(id).is_some(),
            Origin::Custom | Origin::Unique => true,
        }
    }

    /// Whether a world under this policy spawns unique ids, given whether its holder prefers them.
    /// A `History` does, and a `Schedule` does not.
    #[inline]
    pub(crate) fn spawns_unique(self, is_preferred: bool) -> bool {
        match self {
            Self::ByKind | Self::Generational => is_preferred,
            Self::Unique => true,
            Self::Packed24x8 | Self::Salted16x16 => false,
        }
    }

    /// The indexes that a spawned id may have under this policy.
    #[inline]
    pub(crate) fn indexes(self) -> RangeInclusive<u32> {
        match self {
            Self::ByKind | Self::Generational | Self::Unique => 0..=u32::MAX,
            Self::Packed24x8 => 0..=0xFF_FFFF,
            Self::Salted16x16 => 1..=65_533,
        }
    }

    /// The group in which a spawn really happens when `asked` is requested. The 32-bit policies
    /// ignore groups.
    #[inline]
    pub(crate) fn group(self, asked: Group) -> Group {
        if self.packed_index_bits().is_none() { asked } else { Group::default() }
    }

    /// The largest generation. It is always one less than a power of two, so it also serves as a
    /// mask.
    #[inline]
    pub(crate) fn max_generation(self) -> u32 {
        match self {
            Self::ByKind | Self::Generational | Self::Unique => MAX_GENERATION,
            Self::Packed24x8 => 0xFF,
            Self::Salted16x16 => 0xFFFF,
        }
    }

    /// The width of the index in the 32-bit form. `None` if the policy has no such form.
    #[inline]
    fn packed_index_bits(self) -> Option<u32> {
        match self {
            Self::ByKind | Self::Generational | Self::Unique => None,
            Self::Packed24x8 => Some(24),
            Self::Salted16x16 => Some(16),
        }
    }
}
