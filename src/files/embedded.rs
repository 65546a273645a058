//! A world inside a serde structure of the user's.

use std::fmt;

use serde::de::{self, Error as _, Visitor};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::delta::Delta;
use super::json::{Document, Writer};
use super::save::Format;
use crate::reflect::cbor::Decoder;
use crate::reflect::{Plain, Registry, Result};
use crate::world::World;

/// A world in encoded form, which any serde format can hold without a [`Registry`] at hand.
///
/// A format that is readable by humans gets the structure of a JSON save, and must have nulls. Any
/// other gets the bytes of a binary one. Serializing and deserializing keep to the default
/// [`Limits`](crate::Limits).
///
/// ```
/// use serde::{Deserialize, Serialize};
/// use stillframe::{Draft, Embedded, Registry, Transform};
///
/// #[derive(Serialize, Deserialize)]
/// struct Project { title: String, scene: Embedded }
///
/// let (registry, mut draft) = (Registry::new(), Draft::new());
/// draft.spawn((Transform::IDENTITY,));
/// let text = serde_json::to_string(&Project { title: "Demo".into(), scene: registry.embed(&draft)? })?;
///
/// let project: Project = serde_json::from_str(&text)?;
/// assert_eq!(registry.extract(&project.scene)?, *draft);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Embedded(
    /// As a registry without the user's types has it.
    World,
);

impl Registry {
    /// Encodes a world, to be a field of your own serde structure. Linear in the world.
    ///
    /// # Errors
    ///
    /// As [`encode`](Self::encode).
    pub fn embed(&self, world: &World) -> Result<Embedded> {
        Delta::whole(self, world)?.apply(&self.without_types(), None).map(Embedded)
    }

    /// The inverse of [`embed`](Self::embed).
    ///
    /// # Errors
    ///
    /// If a value does not fit its type, or is too new.
    pub fn extract(&self, embedded: &Embedded) -> Result<World> {
        Delta::whole(&self.without_types(), &embedded.0)?.apply(self, None)
    }

    fn without_types(&self) -> Self {
        let mut registry = Self::new();
        registry.limits = self.limits;
        registry
    }
}

impl Serialize for Embedded {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let registry = Registry::new();
        if serializer.is_human_readable() {
            Writer::new(&registry, &self.0).map_err(S::Error::custom)?.tree().serialize(serializer)
        } else {
            let bytes = registry.encode(&self.0, Format::Binary).map_err(S::Error::custom)?;
            serializer.serialize_bytes(&bytes)
        }
    }
}

impl<'de> Deserialize<'de> for Embedded {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            from_tree(Plain::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
        } else {
            deserializer.deserialize_byte_buf(SaveVisitor)
        }
    }
}

/// The tree was written as maps, which a format such as RON does not read as a document's structs.
/// Our own decoder does.
fn from_tree(Plain(tree): Plain) -> Result<World> {
    let (registry, document) =
        (Registry::new(), Decoder::new(&tree, usize::MAX).decode::<Document>()?);
    document.into_delta(&registry)?.apply(&registry, None)
}

struct SaveVisitor;

impl Visitor<'_> for SaveVisitor {
    type Value = Embedded;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the bytes of a Stillframe save")
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Embedded, E> {
        Registry::new().decode(bytes).map(Embedded).map_err(E::custom)
    }
}
