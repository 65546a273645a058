//! Stretches of indexes that keep entities of one kind together.

#[cfg(feature = "files")]
use super::{EntityId, Origin};

/// Where [`Draft::spawn_in`](crate::Draft::spawn_in) puts an entity. Give each kind of entity a
/// group of its own, and its components lie side by side however spawns are interleaved. That
/// makes queries several times quicker, and versions smaller.
///
/// Group `n` begins at index `n` × 2²⁴, and [`spawn`](crate::Draft::spawn) uses group 0, the
/// default. So a group decides an entity's id, and with that its turn in the order of queries. It
/// means nothing else: an entity of any group can have any components.
///
/// Under [`IdPolicy::Unique`](crate::IdPolicy::Unique) each group has a counter of its own. The
/// two 32-bit policies ignore groups.
///
/// ```
/// use stillframe::{Draft, Group};
///
/// const SHIPS: Group = Group::new(1);
/// const SHOTS: Group = Group::new(2);
///
/// let mut draft = Draft::new();
/// draft.spawn_in(SHOTS, ("shot",));
/// draft.spawn_in(SHIPS, ("ship",));
/// draft.spawn_in(SHOTS, ("another shot",));
/// assert!(draft.query::<&&str>().eq(&["ship", "shot", "another shot"]));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Group(u8);

impl Group {
    /// The bits of an index within its group.
    pub(crate) const INDEX_BITS: u32 = 24;
    pub(crate) const COUNT: usize = 1 << u8::BITS;

    /// Group number `n`. O(1).
    #[inline]
    pub const fn new(n: u8) -> Self {
        Self(n)
    }

    /// The group in which an index lies.
    #[inline]
    pub(crate) fn of(index: u32) -> Self {
        Self((index >> Self::INDEX_BITS) as u8)
    }

    /// The group in which to spawn an entity that takes the place of this one.
    #[cfg(feature = "files")]
    pub(crate) fn like(id: EntityId) -> Self {
        if id.origin() == Origin::Spawned { Self::of(id.index() as u32) } else { Self::new(0) }
    }

    /// The first `count` groups.
    pub(crate) fn first(count: usize) -> impl Iterator<Item = Self> {
        (0..=u8::MAX).take(count).map(Self)
    }

    #[inline]
    pub(crate) fn number(self) -> usize {
        self.0.into()
    }

    #[inline]
    pub(crate) fn first_index(self) -> u32 {
        u32::from(self.0) << Self::INDEX_BITS
    }

    #[inline]
    pub(crate) fn last_index(self) -> u32 {
        self.first_index() | ((1 << Self::INDEX_BITS) - 1)
    }
}
