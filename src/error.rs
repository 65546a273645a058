//! The error that says why an edit was refused.
//!
//! A new reason to refuse an edit is a variant of [`Error`] that carries the offending values.

use std::fmt::{self, Display};

use uuid::Uuid;

use crate::id::{EntityId, IdPolicy};

/// A `Result` whose error is [`Error`] by default.
pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an edit of an entity, a world or a draft was refused. A refused edit changes nothing, except
/// in the case of [`ResourceSetWhileLent`](Self::ResourceSetWhileLent).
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
    /// The id is not alive: its entity was despawned, or was never in this world.
    #[error("entity {id} is not in this world: it was despawned, or never added")]
    #[non_exhaustive]
    NoSuchEntity {
        /// The id that was given.
        id: EntityId,
    },

    /// `add` was given a component of a type that the entity already has.
    #[error("entity {id} already has a `{component}`: use `set` to replace it")]
    #[non_exhaustive]
    DuplicateComponent {
        /// The entity.
        id: EntityId,
        /// The name of the type.
        component: &'static str,
    },

    /// An entity cannot be inserted, because a living entity has the same id, or another generation
    /// of the same index.
    #[error("cannot insert entity {id}: its index is taken by entity {occupant}")]
    #[non_exhaustive]
    IdTaken {
        /// The id that was given.
        id: EntityId,
        /// The living entity that has the index.
        occupant: EntityId,
    },

    /// The id is [`EntityId::DEAD`], or a spawned id outside the range of the policy.
    #[error("a world under the {policy:?} policy cannot hold the id {id}")]
    #[non_exhaustive]
    InvalidId {
        /// The id that was given, or that the world has issued.
        id: EntityId,
        /// The world's policy, or the policy that it was to get.
        policy: IdPolicy,
    },

    /// The world's id policy has no id left to issue.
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

    /// Another entity already has the GUID.
    #[error("cannot give entity {id} the GUID {guid}: entity {holder} has it")]
    #[non_exhaustive]
    DuplicateGuid {
        /// The entity that was to get the GUID.
        id: EntityId,
        /// The GUID.
        guid: Uuid,
        /// The entity that already has the GUID.
        holder: EntityId,
    },

    /// An entity would be its own ancestor.
    #[error("the parents would form a cycle: {}", Cycle(ids))]
    #[non_exhaustive]
    Cycle {
        /// The entities of the cycle. Each would be a child of the next, and the last a child of
        /// the first.
        ids: Vec<EntityId>,
    },

    /// A place before or after a root entity was requested. Roots have no sibling order.
    #[error("entity {id} has no parent, so there is no place before or after it")]
    #[non_exhaustive]
    NoParent {
        /// The root.
        id: EntityId,
    },

    /// An entity cannot be given a world pose below an ancestor with a zero scale, because no
    /// transform can undo that scale.
    #[error("cannot give entity {id} that world pose: entity {ancestor} above it has a zero scale")]
    #[non_exhaustive]
    ZeroScale {
        /// The entity that was to be placed.
        id: EntityId,
        /// The ancestor whose scale is zero along some axis.
        ancestor: EntityId,
    },

    /// Relative to the parent, the requested pose has axes that are not at right angles. A
    /// [`Transform`](crate::Transform) cannot express such a pose.
    #[error(
        "cannot give entity {id} that world pose: it needs shear, which a `Transform` cannot hold; \
         a rotation below an uneven scale makes shear"
    )]
    #[non_exhaustive]
    Shear {
        /// The entity that was to be placed.
        id: EntityId,
    },

    /// Relative to the parent, the requested pose contains a NaN or an infinity.
    #[error("cannot give entity {id} that world pose: its transform would not be finite")]
    #[non_exhaustive]
    NotFinite {
        /// The entity that was to be placed.
        id: EntityId,
    },

    /// A registry remaps the ids in a value by encoding and decoding it, and this value did not
    /// survive the round trip.
    #[error("cannot remap the ids in a copy of entity {id}: {cause}")]
    #[non_exhaustive]
    NotRemappable {
        /// The entity that was to be copied.
        id: EntityId,
        /// The component, and what went wrong.
        cause: String,
    },

    /// The [`Slots`](crate::Slots) have no slot with this number.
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
        /// The parent that the slot was to get.
        parent: u32,
    },

    /// A registry finds the ids in a value by encoding it, and this value cannot be encoded.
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

    /// A resource was set while another of its type was [lent](crate::Draft::lend_resource). The
    /// new resource stays, as do the other edits that were made during the loan.
    #[error("the resource `{resource}` was set while it was lent: assign to the lent one instead")]
    #[non_exhaustive]
    ResourceSetWhileLent {
        /// The name of the type.
        resource: &'static str,
    },
}

/// Describes the owner of a value in a message. `None` stands for a resource.
fn owner(id: Option<EntityId>) -> String {
    id.map_or("a resource".into(), |id| format!("entity {id}"))
}

/// Prints a cycle of parents as `a under b under a`. A long cycle is abbreviated.
pub(crate) struct Cycle<'a>(pub &'a [EntityId]);

impl Display for Cycle<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// Enough ids to recognise the cycle, and few enough for a message.
        const SHOWN: usize = 8;

        for id in self.0.iter().take(SHOWN) {
            write!(f, "{id} under ")?;
        }
        if self.0.len() > SHOWN {
            write!(f, "{} more under ", self.0.len() - SHOWN)?;
        }
        // Repeat the first id, to close the cycle.
        self.0.first().map_or(Ok(()), |first| first.fmt(f))
    }
}
