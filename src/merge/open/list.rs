//! What a user sees of the conflicts that are stored in a world.

use std::fmt::{self, Display};

use crate::change::Side;
use crate::id::EntityId;
use crate::merge::conflict::Choice;
use crate::reflect::reserved::{Displaced, StoredConflict, Unsettled};
use crate::world::World;

/// A conflict that a merge has stored in a world, for a person to
/// [settle](crate::Registry::settle).
///
/// ```
/// use stillframe::{Choice, World};
///
/// # let mut registry = stillframe::Registry::new();
/// # registry.register::<u32>("hp")?;
/// let base = World::new();
/// let [ours, theirs] = [1_u32, 2].map(|hp| base.edit(|draft| draft.set_resource(hp)));
/// let merged = registry.merge_leaving_conflicts(&base, &ours, &theirs)?;
/// let conflict = merged.open_conflicts().next().unwrap();
/// assert_eq!((conflict.number, conflict.has), (1, Choice::Ours));
/// # Ok::<(), stillframe::RegistryError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OpenConflict {
    /// The number by which it is settled. It stays the same while others are settled.
    pub number: usize,
    /// What the sides disagree about, for people. `Display` prints it too.
    pub description: String,
    /// The answer that the world holds for now.
    pub has: Choice,
    /// Whether it can be settled with [`Choice::Both`].
    pub can_keep_both: bool,
}

/// An entity that has a new id, because a conflict was settled so that another has its index.
///
/// ```
/// use stillframe::{Choice, World};
///
/// # let registry = stillframe::Registry::new();
/// let base = World::new();
/// let side = base.edit(|draft| _ = draft.spawn(()));
/// let mut merged = registry.merge_leaving_conflicts(&base, &side, &side)?.draft();
/// let moved = registry.settle(&mut merged, [1], Choice::Both)?.remove(0);
/// assert!(merged.ids().eq([moved.before, moved.after]));
/// # Ok::<(), stillframe::RegistryError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Renumbered {
    /// The side that the entity comes from.
    pub side: Side,
    /// Its id on that side.
    pub before: EntityId,
    /// Its id from now on.
    pub after: EntityId,
}

impl World {
    /// The conflicts that a [merge](crate::Registry::merge_files) has left open in this world.
    pub fn open_conflicts(&self) -> impl Iterator<Item = OpenConflict> {
        self.resource::<Unsettled>().into_iter().flat_map(|open| &open.0).map(OpenConflict::of)
    }
}

impl OpenConflict {
    fn of(stored: &StoredConflict) -> Self {
        // The answer that the world holds needs no edit.
        let has = match stored {
            StoredConflict { both: Some(edits), displaced, .. }
                if edits.is_empty() && !displaced.is_empty() =>
            {
                Choice::Both
            }
            _ if stored.theirs.is_empty() && !stored.ours.is_empty() => Choice::Theirs,
            _ => Choice::Ours,
        };
        let description = stored.conflict.clone();
        Self { number: stored.number, description, has, can_keep_both: stored.both.is_some() }
    }
}

impl Display for OpenConflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "conflict {}: {}", self.number, self.description)
    }
}

impl Renumbered {
    pub(in crate::merge) fn of(&Displaced { is_ours, before, after }: &Displaced) -> Self {
        Self { side: if is_ours { Side::Ours } else { Side::Theirs }, before, after }
    }
}
