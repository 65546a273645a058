//! The encoded difference of two worlds: the contents of a save, a patch, or a block of a
//! recording.

mod apply;
mod between;
mod blame;
mod dropped;
mod wire;

use std::borrow::Cow;

pub use apply::owner;
#[cfg(feature = "live")]
pub use between::count_changes;
use serde::{Deserialize, Serialize};
use uuid::Uuid;
pub use wire::Bytes;

use crate::change::Placement;
use crate::id::Key;
use crate::reflect::{Policies, Result, cbor};

/// The delta's own lists nest no deeper than this. Values are bytes to it.
const DEPTH: usize = 8;

/// The fields are applied in this order. Lists of keys ascend.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Delta<'a> {
    /// Present if the older world is a new one with these policies, and not the one at hand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<Policies>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guids_drawn: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty", with = "wire::keys")]
    pub despawned: Vec<Key>,
    /// Spawned indexes with their latest generations, where `spawned` does not imply those.
    #[serde(skip_serializing_if = "Vec::is_empty", rename = "slots")]
    pub latest: Vec<(u32, Option<u32>)>,
    #[serde(skip_serializing_if = "Vec::is_empty", with = "wire::keys")]
    pub spawned: Vec<Key>,
    /// One for each of `spawned`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub generations: Vec<u32>,
    /// Free indexes that go to the front of the queue, in turn.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub front: Vec<u32>,
    /// Free indexes that go to the back of the queue, in this order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub queue: Vec<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty", with = "wire::guids")]
    pub guids: Vec<(Key, Option<Uuid>)>,
    /// Each comes after the sibling that it names, if that is listed too.
    #[serde(skip_serializing_if = "Vec::is_empty", with = "wire::places")]
    pub places: Vec<Placement>,
    #[serde(skip_serializing_if = "Vec::is_empty", with = "wire::sections", borrow)]
    pub values: Vec<Section<'a>>,

    // Only a recording has the rest, which `packing` writes and reads.
    /// A name and a version, with a pattern for their values.
    #[serde(skip_serializing_if = "Vec::is_empty", borrow)]
    pub shapes: Vec<(Cow<'a, str>, u32, Bytes<'a>)>,
    #[serde(skip_serializing_if = "<[u8]>::is_empty", borrow)]
    pub pages: Bytes<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty", borrow)]
    pub lists: Vec<ListValue<'a>>,
}

/// A name, a version and an owner's key; the pieces of the value around its paged lists; and those.
/// With no pieces, the owner no longer has such a value.
pub type ListValue<'a> = (Cow<'a, str>, u32, u64, Vec<Bytes<'a>>, Vec<ListEdit<'a>>);

/// A list's length, the position of the earlier list that it is made from, and its new pages.
pub type ListEdit<'a> = (usize, Option<usize>, Vec<(usize, Bytes<'a>)>);

/// The changed values of one name and version.
#[derive(Default)]
pub struct Section<'a> {
    pub name: Cow<'a, str>,
    /// By default, unstated.
    pub version: u32,
    pub removed: Vec<Key>,
    pub owners: Vec<Key>,
    /// An encoded value for each of `owners`.
    pub bytes: Cow<'a, [u8]>,
}

impl<'a> Delta<'a> {
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self> {
        Ok(cbor::decode(bytes, DEPTH)?)
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let values = self.unpacked_bytes() + self.pages.len();
        let mut bytes = Vec::with_capacity(values + 2 * self.changes() + 256);
        cbor::encode(self, &mut bytes, DEPTH)?;
        Ok(bytes)
    }

    /// How many entities, GUIDs, places and values it changes, apart from those in `pages`.
    pub fn changes(&self) -> usize {
        let values: usize = self.values.iter().map(|it| it.removed.len() + it.owners.len()).sum();
        let values = values + self.lists.iter().filter(|(.., lists)| !lists.is_empty()).count();
        self.despawned.len() + self.spawned.len() + self.guids.len() + self.places.len() + values
    }

    /// The size of those values.
    pub fn unpacked_bytes(&self) -> usize {
        let lists = self.lists.iter().flat_map(|(.., pieces, lists)| {
            lists.iter().flat_map(|(.., pages)| pages).map(|(_, items)| items).chain(pieces)
        });
        self.values.iter().map(|it| it.bytes.len()).chain(lists.map(|it| it.len())).sum()
    }
}
