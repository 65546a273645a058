//! The compact serde forms of a delta's fields.
//!
//! A *key* is an entity's id without its generation. Keys are written as differences from other
//! keys, which are mostly small and so take few bytes. Each module here is for `#[serde(with)]`.

use std::borrow::Cow;
use std::ops::Deref;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use uuid::Uuid;

use super::Section;
use crate::change::Placement;
use crate::id::Key;

/// Bytes that serialize as a byte string. Serde would write a plain `[u8]` as a list of numbers.
#[derive(Clone, Default, PartialEq)]
pub struct Bytes<'a>(pub Cow<'a, [u8]>);

impl Deref for Bytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Bytes<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(|bytes| Self(bytes.into()))
    }
}

/// Strictly ascending keys. Each is written as its difference from the previous key, or from 0.
pub mod keys {
    use super::*;

    pub fn serialize<S: Serializer>(keys: &[Key], serializer: S) -> Result<S::Ok, S::Error> {
        let mut last = 0;
        serializer.collect_seq(keys.iter().map(|key| key.0 - std::mem::replace(&mut last, key.0)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Key>, D::Error> {
        let mut last = 0_u64;
        let keys = Vec::<u64>::deserialize(input)?.into_iter().map(|step| {
            last = last.checked_add(step)?;
            (step > 0).then_some(Key(last))
        });
        keys.collect::<Option<_>>().ok_or_else(|| D::Error::custom("keys do not ascend"))
    }
}

/// Writes [`keys`] inside a tuple, where no attribute can be put.
#[derive(Serialize)]
#[serde(transparent)]
struct KeySlice<'a>(#[serde(with = "keys")] &'a [Key]);

/// Reads [`keys`] inside a tuple.
#[derive(Deserialize)]
#[serde(transparent)]
struct KeyVec(#[serde(with = "keys")] Vec<Key>);

/// Changes of GUIDs, as two lists of equal length: the keys, and 16 bytes or null for each.
pub mod guids {
    use super::*;

    type Changes = Vec<(Key, Option<Uuid>)>;

    pub fn serialize<S: Serializer>(changes: &Changes, serializer: S) -> Result<S::Ok, S::Error> {
        let (keys, guids): (Vec<_>, Vec<_>) = changes
            .iter()
            .map(|(key, guid)| (*key, guid.as_ref().map(|guid| Bytes(guid.as_bytes().into()))))
            .unzip();
        (KeySlice(&keys), guids).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Changes, D::Error> {
        let (KeyVec(keys), guids) = <(_, Vec<Option<Bytes>>)>::deserialize(input)?;
        if keys.len() != guids.len() {
            return Err(D::Error::custom("the GUIDs are not as many as their keys"));
        }
        let parse = |bytes: Bytes| Uuid::from_slice(&bytes).map_err(D::Error::custom);
        let pairs = keys.into_iter().zip(guids);
        pairs.map(|(key, guid)| Ok((key, guid.map(parse).transpose()?))).collect()
    }
}

/// Places in the hierarchy. Each child is written relative to the child before it, and its parent
/// and previous sibling relative to the child. The differences are signed, and wrap.
pub mod places {
    use super::*;

    pub fn serialize<S: Serializer>(list: &[Placement], serializer: S) -> Result<S::Ok, S::Error> {
        let mut last = Key(0);
        serializer.collect_seq(list.iter().map(|&Placement { child, parent, previous }| {
            let from_child = |key: Key| key.0.wrapping_sub(child.0) as i64;
            let step = child.0.wrapping_sub(std::mem::replace(&mut last, child).0) as i64;
            (step, parent.map(from_child), previous.map(from_child))
        }))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Placement>, D::Error> {
        let mut child = Key(0);
        let places = Vec::<(i64, Option<i64>, Option<i64>)>::deserialize(input)?;
        let places = places.into_iter().map(|(step, parent, previous)| {
            child = Key(child.0.wrapping_add_signed(step));
            let from_child = |offset| Key(child.0.wrapping_add_signed(offset));
            Placement { child, parent: parent.map(from_child), previous: previous.map(from_child) }
        });
        Ok(places.collect())
    }
}

/// A section is written as a tuple of its fields, without their names.
impl Serialize for Section<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { name, version, removed, owners, bytes } = self;
        let bytes = Bytes(Cow::Borrowed(bytes));
        (name, version, KeySlice(removed), KeySlice(owners), bytes).serialize(serializer)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Section<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (name, version, KeyVec(removed), KeyVec(owners), Bytes(bytes)) =
            Deserialize::deserialize(deserializer)?;
        Ok(Self { name: Cow::Borrowed(name), version, removed, owners, bytes })
    }
}
