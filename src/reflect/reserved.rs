//! What the `merge` command leaves in a file. Every registry knows these, so that any program can
//! load and save it.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::value::Value;
use crate::id::EntityId;

/// The conflicts that a person has yet to settle.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unsettled(pub Vec<Choice>);

/// What settles a conflict for each side. One list is empty: the file has that side already.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub number: usize,
    pub conflict: String,
    pub ours: Vec<Settlement>,
    pub theirs: Vec<Settlement>,
}

/// A value's `owner` is the dead id for a resource.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Edit", rename_all = "snake_case")]
pub enum Settlement {
    Set {
        owner: EntityId,
        component: String,
        field: String,
        value: Value,
    },
    Remove {
        owner: EntityId,
        component: String,
        field: String,
    },
    /// Their other children become roots.
    Despawn(Vec<EntityId>),
    Guids(Vec<(EntityId, Option<Uuid>)>),
    Parents(Vec<(EntityId, Option<EntityId>)>),
    Order {
        parent: EntityId,
        children: Vec<EntityId>,
    },
}

/// The files whose entities have other ids in this one, oldest first. Git may yet give one of those
/// as the base of a merge, as it does for the next commit of a rebase.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Renumberings(pub Vec<Renumbering>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Renumbering {
    /// A hash of the file's bytes.
    pub file: String,
    /// Each id there, with that here. As text, since they are no references.
    pub ids: Vec<[String; 2]>,
}
