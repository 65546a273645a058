//! The resources that the `stillframe merge` command stores in a merged file. Every registry knows
//! these types, so that any program can load and save such a file.
//!
//! Their serde names are part of the file format.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::value::Value;
use crate::id::EntityId;

/// The merge conflicts that the user has yet to resolve.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unsettled(pub Vec<UnresolvedConflict>);

/// One unresolved conflict, with the edits that resolve it in favour of each side. One of the two
/// lists is empty, since the file already holds that side's version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Choice")]
pub struct UnresolvedConflict {
    /// The number by which the user refers to the conflict.
    pub number: usize,
    /// A description of the conflict.
    pub conflict: String,
    /// The edits that make our side win.
    pub ours: Vec<Settlement>,
    /// The edits that make their side win.
    pub theirs: Vec<Settlement>,
}

/// One edit that helps to resolve a conflict. For a resource, `owner` is [`EntityId::DEAD`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Edit", rename_all = "snake_case")]
pub enum Settlement {
    /// Sets the field at the path `field` in a component.
    Set { owner: EntityId, component: String, field: String, value: Value },
    /// Removes the map entry at the path `field`, or the whole component if the path is empty.
    Remove { owner: EntityId, component: String, field: String },
    /// Despawns these entities. Any of their children that are not listed become roots.
    Despawn(Vec<EntityId>),
    /// Sets or clears the GUID of each entity.
    Guids(Vec<(EntityId, Option<Uuid>)>),
    /// Sets or clears the parent of each entity.
    Parents(Vec<(EntityId, Option<EntityId>)>),
    /// Reorders the children of an entity.
    Order { parent: EntityId, children: Vec<EntityId> },
}

/// The earlier files whose entities a merge has given new ids, oldest first. Git may still pass one
/// of those files as the base of a merge, as it does for the next commit of a rebase.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Renumberings(pub Vec<Renumbering>);

/// How the ids in one earlier file map to the ids in this file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Renumbering {
    /// A hash of the earlier file's bytes, by which a later merge recognises it.
    pub file: String,
    /// Pairs of an old id and a new id. They are text, so that they are not treated as references
    /// to entities.
    pub ids: Vec<[String; 2]>,
}
