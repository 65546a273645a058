//! The resources that a merge stores in the merged world. Every registry knows these types, so that
//! any program can load and save such a file.
//!
//! Their serde names are part of the file format.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::value::Value;
use crate::id::EntityId;

/// The merge conflicts that the user has yet to settle.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unsettled(pub Vec<StoredConflict>);

/// One open conflict, with the edits that settle it in each way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Choice")]
pub struct StoredConflict {
    /// The number by which the user refers to the conflict.
    pub number: usize,
    /// A description of the conflict.
    pub conflict: String,
    /// The edits that make our side win.
    pub ours: Vec<Settlement>,
    /// The edits that make their side win.
    pub theirs: Vec<Settlement>,
    /// The edits that keep the work of both sides, if that can be done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub both: Option<Vec<Settlement>>,
    /// The entities that wait under another id, since their own is disputed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub displaced: Vec<Displaced>,
    /// If the conflict lies in a prefab: its name, after those of the prefabs that it is nested in.
    /// All ids and edits are then the prefab's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prefab: Vec<String>,
}

/// An entity that has another id in the merged world than on its own side.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Displaced {
    /// Whether it comes from our side.
    pub is_ours: bool,
    pub before: EntityId,
    pub after: EntityId,
}

/// One edit that helps to settle a conflict. For a resource, `owner` is [`EntityId::DEAD`]. A
/// `version` is that of the component at the time of the merge. If it is missing, the component has
/// not been migrated since.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Edit", rename_all = "snake_case")]
pub enum Settlement {
    /// Sets the field at the path `field` in a component.
    Set {
        owner: EntityId,
        component: String,
        field: String,
        value: Value,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        version: Option<u32>,
    },
    /// Removes the map entry at the path `field`, or the whole component if the path is empty.
    Remove {
        owner: EntityId,
        component: String,
        field: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        version: Option<u32>,
    },
    /// Makes the changes that lead from one value of a component to another, and leaves its other
    /// fields as they are by then. `None` stands for no component.
    Change {
        owner: EntityId,
        component: String,
        from: Option<Value>,
        to: Option<Value>,
        version: Option<u32>,
    },
    /// Takes back the references to `target` in a component. Each field that has one becomes as it
    /// is in `instead`. Without that, or after a migration, the references become dead.
    Sever { owner: EntityId, component: String, target: EntityId, instead: Option<Instead> },
    /// Despawns these entities. Any of their children that are not listed become roots.
    Despawn(Vec<EntityId>),
    /// Sets or clears the GUID of each entity.
    Guids(Vec<(EntityId, Option<Uuid>)>),
    /// Sets or clears the parent of each entity.
    Parents(Vec<(EntityId, Option<EntityId>)>),
    /// Reorders the children of an entity.
    Order { parent: EntityId, children: Vec<EntityId> },
    /// Replaces the first id of each pair by the second, in all values and as an entity's id. This
    /// is done after all other edits.
    Renumber(Vec<(EntityId, EntityId)>),
}

/// A component as the winner of a conflict has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instead {
    /// `None` if the winner has no such component.
    pub value: Option<Value>,
    pub version: u32,
}

impl Unsettled {
    /// Notes that a load has migrated the values of `name` from `old_version`, and that they are
    /// now called `new_name`. The edits keep values of the old version, and must not be made
    /// blindly.
    pub fn note_migration(&mut self, name: &str, old_version: u32, new_name: &str) {
        let in_world = self.0.iter_mut().filter(|stored| stored.prefab.is_empty());
        for StoredConflict { ours, theirs, both, .. } in in_world {
            for edit in ours.iter_mut().chain(theirs).chain(both.iter_mut().flatten()) {
                match edit {
                    Settlement::Set { component, version, .. }
                    | Settlement::Remove { component, version, .. }
                    | Settlement::Change { component, version, .. }
                        if component == name =>
                    {
                        version.get_or_insert(old_version);
                        *component = new_name.into();
                    }
                    Settlement::Sever { component, .. } if component == name => {
                        *component = new_name.into();
                    }
                    _ => {}
                }
            }
        }
    }
}

/// A resource that only format version 2 wrote, and that nothing reads. It is kept when a file is
/// loaded, since stored patches and replays have hashed it. A merge drops it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Renumberings(Vec<Renumbering>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Renumbering {
    file: String,
    ids: Vec<[String; 2]>,
}
