//! The compact forms of a delta's lists. Keys are written as differences, which are mostly small.

use std::borrow::Cow;
use std::ops::Deref;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::id::Key;

/// Ascending keys, as the first and then the step to each next.
struct Steps<K>(K);

impl Serialize for Steps<&[Key]> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut last = 0;
        serializer.collect_seq(self.0.iter().map(|key| key.0 - std::mem::replace(&mut last, key.0)))
    }
}

impl<'de> Deserialize<'de> for Steps<Vec<Key>> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut last = 0_u64;
        let keys = Vec::<u64>::deserialize(deserializer)?.into_iter().map(|step| {
            last = last.checked_add(step).filter(|_| step > 0)?;
            Some(Key(last))
        });
        keys.collect::<Option<_>>().map(Self).ok_or_else(|| D::Error::custom("keys do not ascend"))
    }
}

/// A string of bytes, where serde would make a list.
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

pub mod keys {
    use super::*;

    pub fn serialize<S: Serializer>(keys: &[Key], serializer: S) -> Result<S::Ok, S::Error> {
        Steps(keys).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Key>, D::Error> {
        Steps::deserialize(deserializer).map(|Steps(keys)| keys)
    }
}

pub mod guids {
    use uuid::Uuid;

    use super::*;

    type Entry = (Key, Option<Uuid>);

    pub fn serialize<S: Serializer>(entries: &[Entry], serializer: S) -> Result<S::Ok, S::Error> {
        let (keys, guids): (Vec<_>, Vec<_>) = entries
            .iter()
            .map(|(key, guid)| (*key, guid.as_ref().map(|it| Bytes(it.as_bytes().into()))))
            .unzip();
        (Steps(&keys[..]), guids).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Entry>, D::Error> {
        let (Steps(keys), guids) =
            <(Steps<Vec<Key>>, Vec<Option<Bytes>>)>::deserialize(deserializer)?;
        if keys.len() != guids.len() {
            return Err(D::Error::custom("the GUIDs are not as many as their keys"));
        }
        let parse = |bytes: Bytes| Uuid::from_slice(&bytes).map_err(D::Error::custom);
        keys.into_iter()
            .zip(guids)
            .map(|(key, guid)| Ok((key, guid.map(parse).transpose()?)))
            .collect()
    }
}

pub mod places {
    use super::*;
    use crate::change::Placement;

    pub fn serialize<S: Serializer>(
        places: &[Placement],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let mut last = Key(0);
        serializer.collect_seq(places.iter().map(|&Placement { child, parent, previous }| {
            let from_child = |key: Key| key.0.wrapping_sub(child.0) as i64;
            let step = child.0.wrapping_sub(std::mem::replace(&mut last, child).0) as i64;
            (step, parent.map(from_child), previous.map(from_child))
        }))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<Placement>, D::Error> {
        let mut child = Key(0);
        let places = Vec::<(i64, Option<i64>, Option<i64>)>::deserialize(deserializer)?;
        let places = places.into_iter().map(|(step, parent, previous)| {
            child = Key(child.0.wrapping_add_signed(step));
            let from_child = |offset| Key(child.0.wrapping_add_signed(offset));
            Placement { child, parent: parent.map(from_child), previous: previous.map(from_child) }
        });
        Ok(places.collect())
    }
}

pub mod sections {
    use super::*;
    use crate::files::delta::Section;

    pub fn serialize<S: Serializer>(
        sections: &[Section],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(sections.iter().map(|it| {
            (
                &it.name,
                it.version,
                Steps(&it.removed[..]),
                Steps(&it.owners[..]),
                Bytes((*it.bytes).into()),
            )
        }))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<Section<'de>>, D::Error> {
        let sections = Vec::<(&str, _, _, _, _)>::deserialize(deserializer)?;
        let sections = sections.into_iter().map(
            |(name, version, Steps(removed), Steps(owners), Bytes(bytes))| Section {
                name: name.into(),
                version,
                removed,
                owners,
                bytes,
            },
        );
        Ok(sections.collect())
    }
}
