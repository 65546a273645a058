//! The traits of [`StoredWorld`], which is defined in `scene`. They are here because they need the
//! CBOR codec.

use std::fmt::{self, Debug};

use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::cbor::{RAW_NEWTYPE, Token, same};
use super::value::Value;
use crate::scene::StoredWorld;

impl PartialEq for StoredWorld {
    fn eq(&self, other: &Self) -> bool {
        same(Some(&self.0), Some(&other.0))
    }
}

impl Debug for StoredWorld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Value::decode(&self.0))
    }
}

/// Only the crate's own serializers ever see a prefab, so this need not suit any other.
impl Serialize for StoredWorld {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match Token::take(&mut &*self.0) {
            // A binary save, as version 1 has it, must keep the fingerprint of plain bytes.
            Token::Bytes(save) => serializer.serialize_bytes(save),
            _ => serializer.serialize_newtype_struct(RAW_NEWTYPE, &Bytes(&self.0)),
        }
    }
}

/// Serializes as a byte string, where a slice would be a list of numbers.
struct Bytes<'a>(&'a [u8]);

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

impl<'de> Deserialize<'de> for StoredWorld {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(RAW_NEWTYPE, EncodingVisitor)
    }
}

/// Takes the next value of the crate's own decoder as it is encoded.
struct EncodingVisitor;

impl<'de> Visitor<'de> for EncodingVisitor {
    type Value = StoredWorld;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a prefab's world")
    }

    fn visit_some<D: Deserializer<'de>>(self, checked: D) -> Result<StoredWorld, D::Error> {
        <&[u8]>::deserialize(checked).map(|bytes| StoredWorld(bytes.into()))
    }
}
