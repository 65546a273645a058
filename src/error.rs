//! Why an edit was refused.

use std::fmt::{self, Display};

use uuid::Uuid;

use crate::id::{EntityId, IdPolicy};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an edit of an entity, a world or a draft was refused. A refused edit changes nothing.
///
/// ```
/// use stillframe::Error;
///
/// # let mut draft = stillframe::Draft::new();
/// let lamp = draft.spawn(("lamp",));
/// draft.despawn(lamp)?;
/// assert!(matches!(draft.set(lamp, "lit"), Err(Error::NoSuchEntity { id, .. }) if id == lamp));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The id is dead, stale or was never issued.
    #[error("entity {id} is not in this world: it was despawned, or never added")]
    #[non_exhaustive]
    NoSuchEntity {
        /// The id that was given.
        id: EntityId,
    },

    /// `add` was given a type that the entity has.
    #[error("entity {id} already has a `{component}`: use `set` to replace it")]
    #[non_exhaustive]
    DuplicateComponent {
        /// The entity.
        id: EntityId,
        /// The name of the type.
        component: &'static str,
    },

    /// A living entity has this id, or another generation of it.
    #[error("cannot insert entity {id}: its index is taken by entity {occupant}")]
    #[non_exhaustive]
    IdTaken {
        /// The id that was given.
        id: EntityId,
        /// The entity at its index.
        occupant: EntityId,
    },

    /// The id is [`EntityId::DEAD`], or a spawned id outside the range of the world's policy.
    #[error("cannot insert entity {id}: a world under the {policy:?} policy cannot hold that id")]
    #[non_exhaustive]
    InvalidId {
        /// The id that was given.
        id: EntityId,
        /// The world's policy.
        policy: IdPolicy,
    },

    /// The policy has no id left.
    #[error(
        "cannot spawn: the {policy:?} id policy is full, \
         with every index in use, retired or not yet ready for reuse"
    )]
    #[non_exhaustive]
    IdsExhausted {
        /// The world's policy.
        policy: IdPolicy,
    },

    /// One id was given where two different entities are needed.
    #[error("entity {id} was given twice, where two different entities are needed")]
    #[non_exhaustive]
    SameEntity {
        /// The id that was given twice.
        id: EntityId,
    },

    /// The entity lacks a component that the query requires.
    #[error("entity {id} lacks a component that the query `{query}` requires")]
    #[non_exhaustive]
    QueryMismatch {
        /// The entity.
        id: EntityId,
        /// The name of the query's type.
        query: &'static str,
    },

    /// Another entity has the GUID.
    #[error("cannot give entity {id} the GUID {guid}: entity {holder} has it")]
    #[non_exhaustive]
    DuplicateGuid {
        /// The entity that was to get it.
        id: EntityId,
        /// The GUID.
        guid: Uuid,
        /// The entity that has it.
        holder: EntityId,
    },

    /// An entity would be its own ancestor.
    #[error("the parents would form a cycle: {}", Cycle(ids))]
    #[non_exhaustive]
    Cycle {
        /// Each would be a child of the next, and the last a child of the first.
        ids: Vec<EntityId>,
    },

    /// A place beside a root was asked for.
    #[error("entity {id} has no parent, so there is no place before or after it")]
    #[non_exhaustive]
    NoParent {
        /// The root.
        id: EntityId,
    },

    /// No transform can undo a scale of zero.
    #[error("cannot give entity {id} that world pose: entity {ancestor} above it has a zero scale")]
    #[non_exhaustive]
    ZeroScale {
        /// The entity that was to be placed.
        id: EntityId,
        /// The entity with a scale of zero along some axis.
        ancestor: EntityId,
    },

    /// The pose, seen from the parent, has axes that are not at right angles.
    #[error(
        "cannot give entity {id} that world pose: it needs shear, which a `Transform` cannot hold; \
         a rotation below an uneven scale makes shear"
    )]
    #[non_exhaustive]
    Shear {
        /// The entity that was to be placed.
        id: EntityId,
    },

    /// The pose, seen from the parent, holds a NaN or an infinity.
    #[error("cannot give entity {id} that world pose: its transform would not be finite")]
    #[non_exhaustive]
    NotFinite {
        /// The entity that was to be placed.
        id: EntityId,
    },

    /// A registry was to remap the ids in a value that does not survive being encoded.
    #[error("cannot remap the ids in a copy of entity {id}: {cause}")]
    #[non_exhaustive]
    NotRemappable {
        /// The entity that was to be copied.
        id: EntityId,
        /// The component, and what went wrong.
        cause: String,
    },

    /// No slot has the number.
    #[error("there is no slot {slot}")]
    #[non_exhaustive]
    NoSuchSlot {
        /// The number that was given.
        slot: u32,
    },

    /// A slot would be its own ancestor.
    #[error("slot {parent} cannot be the parent of slot {slot}: that would form a cycle")]
    #[non_exhaustive]
    SlotCycle {
        /// The slot.
        slot: u32,
        /// The parent that it was to get.
        parent: u32,
    },

    /// A registry was to look for the ids in a value that cannot be encoded.
    #[error("cannot look for the ids in {}: {cause}", owner(*id))]
    #[non_exhaustive]
    NotSearchable {
        /// The entity that has the value. `None` for a resource.
        id: Option<EntityId>,
        /// The component, and what went wrong.
        cause: String,
    },

    /// The world has no resource of the type.
    #[error("there is no resource of type `{resource}`: it was never set, or is removed or lent")]
    #[non_exhaustive]
    NoSuchResource {
        /// The name of the type.
        resource: &'static str,
    },

    /// A resource was set while it was [lent](crate::Draft::lend_resource), so there were two.
    #[error("the resource `{resource}` was set while it was lent: assign to the lent one instead")]
    #[non_exhaustive]
    ResourceSetWhileLent {
        /// The name of the type.
        resource: &'static str,
    },
}

fn owner(id: Option<EntityId>) -> String {
    id.map_or("a resource".into(), |id| format!("entity {id}"))
}

/// Prints a cycle of parents, or the start of a long one.
pub(crate) struct Cycle<'a>(pub &'a [EntityId]);

impl Display for Cycle<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 8;

        for id in self.0.iter().take(SHOWN) {
            write!(f, "{id} under ")?;
        }
        if self.0.len() > SHOWN {
            write!(f, "{} more under ", self.0.len() - SHOWN)?;
        }
        self.0.first().map_or(Ok(()), |first| first.fmt(f))
    }
}
