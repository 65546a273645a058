//! [`Embedded`]: a world as a field of one of the user's own serde structures.

use std::fmt;

use serde::de::{self, Error as _, Visitor};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::delta::Delta;
use super::error::{Result, refuse_warnings};
use super::json::{Document, JsonWriter, missing_version_warning};
use super::prefabs::migrate_prefabs;
use super::save::{Format, decode, encode};
use crate::reflect::cbor::{Decoder, Token};
use crate::reflect::{Plain, Registry};
use crate::world::World;

/// A world in encoded form, which any serde format can hold without a [`Registry`] at hand.
///
/// A human-readable format gets the structure of a JSON save, and must support nulls. Any other
/// format gets the bytes of a binary save. Serializing and deserializing obey the default
/// [`Limits`](crate::Limits). Numbers are parsed by your format, which may round an integer of over
/// 64 bits unless it is written as `{"$int": "…"}`.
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
/// let project = Project { title: "Demo".into(), scene: registry.embed(&draft)? };
/// let text = serde_json::to_string(&project)?;
///
/// let project: Project = serde_json::from_str(&text)?;
/// assert_eq!(registry.extract(&project.scene)?, *draft);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Embedded {
    /// The world, with the values of the user's types still encoded, as if it had been loaded by a
    /// registry that lacks those types.
    world: World,
    /// Whether it was read from text, which a person may have edited.
    was_text: bool,
}

impl PartialEq for Embedded {
    fn eq(&self, other: &Self) -> bool {
        self.world == other.world
    }
}

/// Replaces each value of a user's type by its encoding. See [`Registry::embed`].
pub fn embed(registry: &Registry, world: &World) -> Result<Embedded> {
    let world = Delta::whole(registry, world)?.apply(&without_types(registry), None)?;
    Ok(Embedded { world, was_text: false })
}

/// Decodes the values of an embedded world into their types. See [`Registry::extract`].
pub fn extract(registry: &Registry, embedded: &Embedded) -> Result<World> {
    let delta = Delta::whole(&without_types(registry), &embedded.world)?;
    for section in &delta.values {
        // Text was parsed without the user's types, so a missing version shows only now.
        if embedded.was_text
            && let Some(warning) = missing_version_warning(registry, section)
        {
            return Err(warning.in_component(&section.name).into());
        }
    }
    let mut world = delta.apply(registry, None)?;
    let warnings = migrate_prefabs(registry, &mut world);
    Ok(refuse_warnings((world, warnings))?)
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
            let writer = JsonWriter::new(&registry, &self.world).map_err(S::Error::custom)?;
            writer.tree().serialize(serializer)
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
        let Plain(tree) = Plain::deserialize(deserializer)?;
        // Inside a tagged enum, serde buffers the input and then claims to be human-readable,
        // whatever the format. So the bytes of a binary save can turn up here too.
        if let Token::Bytes(save) = Token::take(&mut &*tree) {
            return SaveVisitor.visit_bytes(save);
        }
        Ok(Self { world: load_tree(&tree).map_err(D::Error::custom)?, was_text: true })
    }
}

/// Loads the structure of a JSON save, which has been copied into CBOR.
///
/// The structure was serialized as maps. A format such as RON refuses to read a map as a struct, so
/// a [`Document`] cannot be deserialized from the user's format directly. The CBOR decoder can.
fn load_tree(tree: &[u8]) -> Result<World> {
    // No depth limit is needed here, since `load` applies the limit to each value.
    let document = Decoder::new(tree, usize::MAX).decode::<Document>()?;
    Ok(document.load(&Registry::new()).and_then(refuse_warnings)?)
}

/// Deserializes an [`Embedded`] from the bytes of a binary save.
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
