//! A world inside a serde structure of the user's.

use std::fmt;

use serde::de::{self, Error as _, Visitor};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::delta::Delta;
use super::error::Result;
use super::json::{Document, Writer, doubt_of_version};
use super::refuse_warnings;
use super::save::{Format, decode, encode};
use crate::reflect::cbor::{Decoder, Token};
use crate::reflect::{Plain, Registry};
use crate::world::World;

/// A world in encoded form, which any serde format can hold without a [`Registry`] at hand.
///
/// A format that is readable by humans gets the structure of a JSON save, and must have nulls. Any
/// other gets the bytes of a binary one. Serializing and deserializing keep to the default
/// [`Limits`](crate::Limits). Your format parses the numbers, and may round an integer of over 64
/// bits that is not written as `{"$int": "…"}`.
///
/// ```
/// use serde::{Deserialize, Serialize};
/// use stillframe::{Draft, Embedded, Registry, Transform};
///
/// #[derive(Serialize, Deserialize)]
/// struct Project { title: String, scene: Embedded }
///
/// let registry = Registry::new();
/// let mut draft = Draft::new();
/// draft.spawn((Transform::IDENTITY,));
/// let text = serde_json::to_string(&Project { title: "Demo".into(), scene: registry.embed(&draft)? })?;
///
/// let project: Project = serde_json::from_str(&text)?;
/// assert_eq!(registry.extract(&project.scene)?, *draft);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Embedded {
    /// As a registry without the user's types has it.
    world: World,
    /// Whether it was read from text, which a person may have edited.
    was_text: bool,
}

impl PartialEq for Embedded {
    fn eq(&self, other: &Self) -> bool {
        self.world == other.world
    }
}

/// See [`Registry::embed`].
pub fn embed(registry: &Registry, world: &World) -> Result<Embedded> {
    let world = Delta::whole(registry, world)?.apply(&without_types(registry), None)?;
    Ok(Embedded { world, was_text: false })
}

/// See [`Registry::extract`].
pub fn extract(registry: &Registry, embedded: &Embedded) -> Result<World> {
    let delta = Delta::whole(&without_types(registry), &embedded.world)?;
    for section in delta.values.iter().filter(|_| embedded.was_text) {
        if let Some(doubt) = doubt_of_version(registry, section) {
            return Err(doubt.in_component(&section.name).into());
        }
    }
    Ok(delta.apply(registry, None)?)
}

/// A registry with the same limits that knows only the crate's own types.
fn without_types(registry: &Registry) -> Registry {
    let mut untyped = Registry::new();
    untyped.limits = registry.limits;
    untyped
}

impl Serialize for Embedded {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let registry = Registry::new();
        if serializer.is_human_readable() {
            Writer::new(&registry, &self.world)
                .map_err(S::Error::custom)?
                .tree()
                .serialize(serializer)
        } else {
            let bytes = encode(&registry, &self.world, Format::Binary).map_err(S::Error::custom)?;
            serializer.serialize_bytes(&bytes)
        }
    }
}

impl<'de> Deserialize<'de> for Embedded {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return deserializer.deserialize_byte_buf(SaveVisitor);
        }
        let tree = Plain::deserialize(deserializer)?;
        // Serde's buffer for a tagged enum claims to be readable by humans, whatever the format.
        if let Token::Bytes(save) = Token::take(&mut &*tree.0) {
            return SaveVisitor.visit_bytes(save);
        }
        Ok(Self { world: from_tree(tree).map_err(D::Error::custom)?, was_text: true })
    }
}

/// The tree was written as maps, which a format such as RON does not read as a document's structs.
/// Our own decoder does.
fn from_tree(Plain(tree): Plain) -> Result<World> {
    let registry = Registry::new();
    let document = Decoder::new(&tree, usize::MAX).decode::<Document>()?;
    Ok(document.load(&registry).and_then(refuse_warnings)?)
}

struct SaveVisitor;

impl Visitor<'_> for SaveVisitor {
    type Value = Embedded;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the bytes of a Stillframe save")
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Embedded, E> {
        Ok(Embedded { world: decode(&Registry::new(), bytes).map_err(E::custom)?, was_text: false })
    }
}
