//! What a JSON save says, before it is checked.

use std::collections::BTreeSet;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeOwned, Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::id::EntityId;
use crate::reflect::cbor::Decoder;
use crate::reflect::{Plain, Policies};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a Stillframe save")]
pub struct Document {
    pub(super) stillframe: Whole<u64>,
    #[serde(default)]
    pub(super) policies: Policies,
    #[serde(default)]
    pub(super) versions: Fields<Whole<u32>>,
    #[serde(default)]
    pub(super) resources: Fields<Plain>,
    #[serde(default)]
    pub(super) entities: Vec<Record>,
    #[serde(default)]
    pub(super) allocator: Allocator,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an entity, as an object with an \"id\"")]
pub struct Record {
    pub id: EntityId,
    pub guid: Option<String>,
    pub parent: Option<EntityId>,
    #[serde(default)]
    pub children: Vec<EntityId>,
    #[serde(default)]
    pub components: Fields<Plain>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Allocator {
    pub guids_drawn: Whole<u64>,
    #[serde(rename = "slots")]
    pub latest: Vec<(Whole<u32>, Whole<u32>)>,
    pub queue: Vec<Whole<u32>>,
    pub unissued: BTreeSet<EntityId>,
}

/// An integer, which may be written as `1.0`, as it may inside a component.
#[derive(Default)]
pub struct Whole<T>(pub T);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Whole<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = Plain::deserialize(deserializer)?.unescape().map_err(D::Error::custom)?;
        Decoder::new(&bytes, 1).decode().map(Self).map_err(D::Error::custom)
    }
}

/// An object in the order of the file, in which a key may appear twice.
pub struct Fields<V>(pub Vec<(String, V)>);

impl<V> Default for Fields<V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Fields<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(FieldsVisitor(PhantomData))
    }
}

struct FieldsVisitor<V>(PhantomData<V>);

impl<'de, V: Deserialize<'de>> Visitor<'de> for FieldsVisitor<V> {
    type Value = Fields<V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object whose keys are component names")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Fields<V>, A::Error> {
        std::iter::from_fn(|| access.next_entry().transpose()).collect::<Result<_, _>>().map(Fields)
    }
}
