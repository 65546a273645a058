//! Entity ids, and the policies by which a world issues them.
//!
//! An id is 64 bits. The top two are its *origin*, which says where the id came from, and the other
//! 62 are its *payload*:
//!
//! | Origin | Top bits | Payload |
//! |---|---|---|
//! | dead | `00` | One fixed value, that of [`EntityId::DEAD`] |
//! | spawned | `01` | A 32-bit index, then a 30-bit generation |
//! | custom | `10` | A number that the user chose |
//! | unique | `11` | A number from a process-wide counter |
//!
//! Files store these bits, so the layout must not change. A new way to issue ids is a variant of
//! [`IdPolicy`], which `state/allocator.rs` carries out.

mod group;
mod guid;
mod key;
mod policy;
#[cfg(feature = "serde")]
mod serde;
mod text;
mod unique;

use std::num::NonZeroU64;

pub use group::Group;
pub use guid::GuidPolicy;
pub(crate) use key::{BLOCK_LEN, BLOCK_PAGES, IdSequence, Key, PAGE_LEN};
pub use policy::IdPolicy;
pub(crate) use policy::UNREPEATABLE;
pub use text::ParseIdError;

#[cfg(feature = "files")]
pub(crate) use self::serde::SERDE_NEWTYPE;

/// The position of the two origin bits, which is also the width of the payload.
const ORIGIN_SHIFT: u32 = 62;
/// The width of a spawned id's generation: what the payload has left beside a 32-bit index.
pub(crate) const GENERATION_BITS: u32 = 30;
/// The largest generation, and so the mask of the generation bits.
const MAX_GENERATION: u32 = (1 << GENERATION_BITS) - 1;
/// The largest index of a custom or unique id, and so the mask of the payload.
const MAX_INDEX: u64 = (1 << ORIGIN_SHIFT) - 1;
/// The last 2³² unique indexes, which begin here, are reserved for [stand-ins](EntityId::stand_in).
/// No process counts that far.
const FIRST_STAND_IN: u64 = MAX_INDEX - u32::MAX as u64;

/// Where an id came from. The discriminant is the value of the id's top two bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Dead = 0,
    Spawned = 1,
    Custom = 2,
    Unique = 3,
}

/// The identity of an entity, the same in all of its versions.
///
/// An id is 8 bytes, and so is an `Option<EntityId>`. It has one of three origins, which never
/// collide and can all live in one world:
///
/// | Origin | Made by | Prints as |
/// |---|---|---|
/// | spawned | [`Draft::spawn`](crate::Draft::spawn), by the world's [`IdPolicy`] | `7v2` (index 7, generation 2) |
/// | custom | [`EntityId::custom`] | `custom:42` |
/// | unique | [`Entity::new`](crate::Entity::new), or `spawn` under a [`History`](crate::History) or [`IdPolicy::Unique`] | `unique:1c0ffee5ca1ab1e5` |
///
/// Ids order by origin (as listed), then index, then generation. That is the order of queries.
/// Every method takes O(1) time.
///
/// ```
/// use stillframe::EntityId;
///
/// let id = EntityId::custom(42);
/// assert_eq!(id.to_string(), "custom:42");
/// assert_eq!("custom:42".parse(), Ok(id));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityId(NonZeroU64);

/// The id that stands for the world itself, as the owner of the resources. It lets code treat a
/// resource like a component of an entity.
pub(crate) const WORLD: EntityId = EntityId::DEAD;

impl EntityId {
    /// An id that is alive in no world. It prints as `dead` and orders before every other id.
    pub const DEAD: Self = Self::from_parts(Origin::Dead, (u32::MAX as u64) << GENERATION_BITS);

    /// The bits that are all clear in a spawned id of generation 0: the generation, and the top
    /// bit, which marks a custom or unique id. One test of these bits lets a look-up take its fast
    /// path.
    pub(crate) const GENERATION_AND_TOP_BITS: u64 = 1 << (u64::BITS - 1) | MAX_GENERATION as u64;

    /// An id whose number you choose, such as one from a server or a database.
    pub const fn custom(n: u32) -> Self {
        Self::from_parts(Origin::Custom, n as u64)
    }

    /// Like [`custom`](Self::custom), for numbers of up to 62 bits. `None` if `n` is larger.
    pub const fn try_custom(n: u64) -> Option<Self> {
        Self::try_from_parts(Origin::Custom, n)
    }

    /// The index of a spawned id, or the number of a custom or unique id. Spawned entities reuse an
    /// index, each with its own [`generation`](Self::generation).
    #[inline]
    pub const fn index(self) -> u64 {
        (self.to_bits() & MAX_INDEX) >> self.generation_bits()
    }

    /// Distinguishes the entities that have used the same index. Always 0 for custom and unique
    /// ids.
    #[inline]
    pub const fn generation(self) -> u32 {
        if self.generation_bits() == 0 { 0 } else { self.to_bits() as u32 & MAX_GENERATION }
    }

    /// The id as a number. The number is never 0, sorts in the same order as the ids, and means the
    /// same in every release.
    #[inline]
    pub const fn to_bits(self) -> u64 {
        self.0.get()
    }

    /// The inverse of [`to_bits`](Self::to_bits). `None` if no id has these bits.
    #[inline]
    pub const fn from_bits(bits: u64) -> Option<Self> {
        match NonZeroU64::new(bits) {
            Some(id) if bits > MAX_INDEX || bits == Self::DEAD.to_bits() => Some(Self(id)),
            _ => None,
        }
    }

    /// The unique id that lies `distance` after the index of `self`. With a hash as the distance it
    /// collides no more often than a random id, but every process gets the same, and neighbours
    /// give neighbours.
    #[cfg(feature = "files")]
    pub(crate) fn derived(self, distance: u64) -> Self {
        Self::from_parts(
            Origin::Unique,
            (self.index() + distance % FIRST_STAND_IN) % FIRST_STAND_IN,
        )
    }

    /// An id that, like [`DEAD`](Self::DEAD), refers to no entity, but differs for each `number`.
    /// It is for dead references that must stay distinct, such as the keys of one map.
    pub(crate) const fn stand_in(number: u32) -> Self {
        Self::from_parts(Origin::Unique, FIRST_STAND_IN + number as u64)
    }

    /// Whether the id is [`DEAD`](Self::DEAD) or a [stand-in](Self::stand_in). Such a reference is
    /// dead on purpose, so it is not reported as dangling, or as cut by a copy.
    pub(crate) fn is_never_alive(self) -> bool {
        self == Self::DEAD || self >= Self::stand_in(0)
    }

    /// The spawned id with this index and generation.
    #[inline]
    pub(crate) const fn spawned(index: u32, generation: u32) -> Self {
        debug_assert!(generation <= MAX_GENERATION);
        let payload = (index as u64) << GENERATION_BITS | generation as u64;
        Self::from_parts(Origin::Spawned, payload)
    }

    /// Where the id came from.
    #[inline]
    pub(crate) const fn origin(self) -> Origin {
        match self.to_bits() >> ORIGIN_SHIFT {
            0 => Origin::Dead,
            1 => Origin::Spawned,
            2 => Origin::Custom,
            _ => Origin::Unique,
        }
    }

    /// Whether the payload ends in a generation. It does in spawned ids and in `DEAD`, but not in
    /// custom or unique ids.
    #[inline]
    pub(crate) const fn has_generation(self) -> bool {
        // Tests that the top bit is clear.
        self.to_bits().cast_signed() >= 0
    }

    /// How many of this id's low bits are its generation.
    #[inline]
    const fn generation_bits(self) -> u32 {
        if self.has_generation() { GENERATION_BITS } else { 0 }
    }

    /// Assembles an id. The payload must fit in 62 bits.
    #[inline]
    const fn from_parts(origin: Origin, payload: u64) -> Self {
        let bits = (origin as u64) << ORIGIN_SHIFT | payload;
        Self(NonZeroU64::new(bits).expect("an id has an origin or a payload"))
    }

    /// Assembles an id, or returns `None` if the payload does not fit in 62 bits.
    const fn try_from_parts(origin: Origin, payload: u64) -> Option<Self> {
        if payload <= MAX_INDEX { Some(Self::from_parts(origin, payload)) } else { None }
    }
}
