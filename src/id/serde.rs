//! Ids in serde's data model.
//!
//! An id is a newtype struct. It contains the id's text in human-readable formats, and the id's
//! bits in compact formats.

use std::fmt;

use serde::de::{self, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::EntityId;

/// The name of the newtype struct, by which a serializer can tell an id from any other string or
/// number. RON requires the name to be an identifier.
pub const SERDE_NEWTYPE: &str = "StillframeEntityId";

impl Serialize for EntityId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(SERDE_NEWTYPE, &TextOrBits(*self))
    }
}

/// The field of the newtype struct, which is written as text or as bits. It is a type of its own so
/// that the field's serializer makes that choice: some of the crate's serializers claim to be
/// human-readable everywhere except inside an id, so as to get its bits.
struct TextOrBits(EntityId);

impl Serialize for TextOrBits {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(&self.0)
        } else {
            serializer.serialize_u64(self.0.to_bits())
        }
    }
}

impl<'de> Deserialize<'de> for EntityId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(SERDE_NEWTYPE, IdVisitor)
    }
}

/// Accepts an id as text or as bits, inside the newtype struct or bare.
struct IdVisitor;

impl<'de> Visitor<'de> for IdVisitor {
    type Value = EntityId;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an entity id")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<EntityId, D::Error> {
        if inner.is_human_readable() {
            // Serde buffers the contents of a tagged enum. The buffer claims to be human-readable
            // whatever the real format is, so it may hold the bits.
            inner.deserialize_any(self)
        } else {
            inner.deserialize_u64(self)
        }
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<EntityId, E> {
        text.parse().map_err(E::custom)
    }

    /// Some formats store every integer as a signed one if it fits.
    fn visit_i64<E: de::Error>(self, bits: i64) -> Result<EntityId, E> {
        let negative = |_| E::invalid_value(Unexpected::Signed(bits), &Self);
        self.visit_u64(bits.try_into().map_err(negative)?)
    }

    fn visit_u64<E: de::Error>(self, bits: u64) -> Result<EntityId, E> {
        EntityId::from_bits(bits).ok_or_else(|| E::invalid_value(Unexpected::Unsigned(bits), &self))
    }
}
