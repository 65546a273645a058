//! Groups: ranges of indexes that keep the entities of one kind together in memory.

#[cfg(feature = "files")]
use super::{EntityId, Origin};

/// The range of indexes in which [`Draft::spawn_in`](crate::Draft::spawn_in) puts an entity.
///
/// If each kind of entity has its own group, the components of one kind lie side by side in memory,
/// even when spawns of different kinds are interleaved. That makes queries several times faster,
/// and versions smaller.
///
/// Group `n` begins at index `n` × 2²⁴. [`spawn`](crate::Draft::spawn) uses group 0, the default. A
/// group therefore decides an entity's id, and so the order in which queries visit the entity. It
/// has no other meaning: an entity of any group can have any components.
///
/// Where ids are unique, each group has its own counter. The two 32-bit policies ignore groups.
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
    /// The low bits of a 32-bit index give its position within a group. The high 8 are the group.
    pub(crate) const INDEX_BITS: u32 = 24;
    /// The number of groups.
    pub(crate) const COUNT: usize = 1 << u8::BITS;

    /// Group number `n`. O(1).
    #[inline]
    pub const fn new(n: u8) -> Self {
        Self(n)
    }

    /// The group that contains `index`.
    #[inline]
    pub(crate) fn of(index: u32) -> Self {
        Self((index >> Self::INDEX_BITS) as u8)
    }

    /// The id's own group if it is a spawned id, and otherwise the default group. A merge that
    /// renumbers an entity, or a prefab that is instantiated, spawns there so that the new entity
    /// lies with others of its kind.
    #[cfg(feature = "files")]
    pub(crate) fn like(id: EntityId) -> Self {
        if id.origin() == Origin::Spawned { Self::of(id.index() as u32) } else { Self::new(0) }
    }

    /// Groups 0 to `count - 1`, in order.
    pub(crate) fn first(count: usize) -> impl Iterator<Item = Self> {
        (0..=u8::MAX).take(count).map(Self)
    }

    /// The group's number, for indexing a table of groups.
    #[inline]
    pub(crate) fn number(self) -> usize {
        self.0.into()
    }

    /// The lowest index in the group.
    #[inline]
    pub(crate) fn first_index(self) -> u32 {
        u32::from(self.0) << Self::INDEX_BITS
    }

    /// The highest index in the group.
    #[inline]
    pub(crate) fn last_index(self) -> u32 {
        self.first_index() | ((1 << Self::INDEX_BITS) - 1)
    }
}
