//! Why an edit was refused.

use crate::id::{EntityId, IdPolicy};

/// Why an edit of an entity, a world or a draft was refused. A refused edit changes nothing.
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
    #[error("cannot insert entity {id}: its place is taken by entity {occupant}")]
    #[non_exhaustive]
    IdTaken {
        /// The id that was given.
        id: EntityId,
        /// The entity in its place.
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
}
