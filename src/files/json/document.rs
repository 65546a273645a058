//! The structure of a JSON save as serde parses it, before its meaning is checked.
//!
//! A `Plain` is a JSON value whose type is not known yet, stored as CBOR. Escapes such as
//! `{"$id": …}` stay ordinary objects in it until `unescape` converts them.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{DeserializeOwned, Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::id::EntityId;
use crate::reflect::cbor::Decoder;
use crate::reflect::{Plain, Policies, StoredKind};

/// A whole JSON save.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a Stillframe save")]
pub struct Document {
    /// The format version.
    pub(super) stillframe: Integer<u64>,
    /// How the world makes ids and GUIDs.
    #[serde(default)]
    pub(super) policies: Policies,
    /// The version in which the values of each component name are written.
    #[serde(default)]
    pub(super) versions: Fields<Integer<u32>>,
    #[serde(default)]
    pub(super) resources: Fields<Plain>,
    #[serde(default)]
    pub(super) entities: Vec<EntityRecord>,
    #[serde(default)]
    pub(super) allocator: Allocator,
}

/// One entity of a save. A link in the hierarchy may be given by the parent, the child or both.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an entity, as an object with an \"id\"")]
pub struct EntityRecord {
    pub id: EntityId,
    pub guid: Option<String>,
    pub parent: Option<EntityId>,
    #[serde(default)]
    pub children: Vec<EntityId>,
    #[serde(default)]
    pub components: Fields<Plain>,
}

/// What a world needs, beside its entities, to go on issuing the same ids and GUIDs.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Allocator {
    /// How many GUIDs have been drawn from the seeded sequence.
    pub guids_drawn: Integer<u64>,
    /// Indexes with their latest generations, where the living entities do not imply those.
    #[serde(rename = "slots")]
    pub latest: Vec<(Integer<u32>, Integer<u32>)>,
    /// The free indexes, in the order in which they will be reused.
    pub queue: Vec<Integer<u32>>,
    /// Ids that occur in values, but that the world has not issued yet.
    pub unissued: BTreeSet<EntityId>,
    /// The kinds of entity, in the order of their numbers.
    pub kinds: Vec<KindRecord>,
}

/// A [`StoredKind`], whose numbers may be written as inside a component.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KindRecord {
    group: Integer<u8>,
    types: BTreeSet<String>,
    others: BTreeSet<String>,
    spawns: Integer<u32>,
    blocks: Vec<Integer<u32>>,
}

impl From<KindRecord> for StoredKind {
    fn from(KindRecord { group, types, others, spawns, blocks }: KindRecord) -> Self {
        let blocks = blocks.into_iter().map(|Integer(block)| block).collect();
        Self { group: group.0, types, others, spawns: spawns.0, blocks }
    }
}

/// An integer that is read by the same rules as inside a component, so `1.0` is accepted too.
#[derive(Default)]
pub struct Integer<T>(pub T);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Integer<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = Plain::deserialize(deserializer)?.unescape().map_err(D::Error::custom)?;
        let max_depth = 1;
        Decoder::new(&bytes, max_depth).decode().map(Self).map_err(D::Error::custom)
    }
}

/// The entries of a JSON object, in the order of the file. Duplicate keys are kept, so that they
/// can be reported.
pub struct Fields<V>(pub Vec<(String, V)>);

// Deriving this would require `V: Default`.
impl<V> Default for Fields<V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Fields<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

/// An empty `Fields` is its own visitor, and fills itself.
impl<'de, V: Deserialize<'de>> Visitor<'de> for Fields<V> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object whose keys are component names")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Self, A::Error> {
        while let Some(entry) = access.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
