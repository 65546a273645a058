//! Groups: ranges of indexes that a program hands out by itself.

#[cfg(feature = "files")]
use super::{EntityId, Origin};

/// The range of indexes in which [`Draft::spawn_in`](crate::Draft::spawn_in) puts an entity.
///
/// The ids that a group issues depend only on the spawns and despawns in that group. So in a game
/// with rollback, a group for each player keeps the ids that a player has predicted right. A group
/// also keeps entities together that are spawned bare, and get their components later.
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
    /// stays in the range that the program has chosen.
    #[cfg(feature = "files")]
    pub(crate) fn like(id: EntityId) -> Self {
        if id.origin() == Origin::Spawned { Self::of(id.index() as u32) } else { Self::new(0) }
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
}
