//! [`Delta`]: the encoded difference between an older world and a newer one. It is the body of a
//! save, of a patch, and of each block of a recording.
//!
//! A delta names entities by *key*, which is an id without its generation. The *owner* of a value
//! is its entity, or `WORLD` if the value is a resource.
//!
//! A key's *index* is reused after a despawn, with a higher generation. The world's *allocator*
//! keeps the latest generation of each index, and so decides which ids are issued next. A world's
//! *policies* say how it makes ids and GUIDs.

mod apply;
mod between;
mod blame;
mod dropped;
mod edits;
mod store;
mod wire;

use std::borrow::Cow;

#[cfg(feature = "live")]
pub use between::count_changes;
use serde::{Deserialize, Serialize};
pub use store::owner;
use uuid::Uuid;
pub use wire::Bytes;

use crate::change::Placement;
use crate::id::Key;
use crate::reflect::{Policies, Result, StoredKinds, cbor};

/// The nesting limit for a delta's own CBOR. Values do not count, since they are byte strings here.
const DEPTH: usize = 8;

/// The changes from an older world to a newer one. The fields are applied in the order in which
/// they are declared. Every list of keys is in ascending order.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Delta<'a> {
    /// If present, the delta holds a whole world: it applies to an empty world with these policies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<Policies>,
    /// How many GUIDs the newer world has drawn from its seeded sequence, if that has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guids_drawn: Option<u64>,
    /// The changes to the kinds of entity, and to the blocks of indexes that they own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kinds: Option<StoredKinds>,
    #[serde(skip_serializing_if = "Vec::is_empty", with = "wire::keys")]
    pub despawned: Vec<Key>,
    /// The allocator's indexes whose latest generation has changed, unless `spawned` implies the
    /// change. `None` marks an index as never used.
    #[serde(skip_serializing_if = "Vec::is_empty", rename = "slots")]
    pub latest: Vec<(u32, Option<u32>)>,
    #[serde(skip_serializing_if = "Vec::is_empty", with = "wire::keys")]
    pub spawned: Vec<Key>,
    /// The generation of each entity in `spawned`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub generations: Vec<u32>,
    /// Free indexes that move to the front of the allocator's reuse queue, one after another.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub front: Vec<u32>,
    /// Free indexes that move to the back of the reuse queue, in this order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub queue: Vec<u32>,
    /// The entities whose GUID has changed, each with its new GUID or none.
    #[serde(skip_serializing_if = "Vec::is_empty", with = "wire::guids")]
    pub guids: Vec<(Key, Option<Uuid>)>,
    /// The entities that have moved in the hierarchy. If an entry's previous sibling is listed too,
    /// the sibling comes first.
    #[serde(skip_serializing_if = "Vec::is_empty", with = "wire::places")]
    pub places: Vec<Placement>,
    /// The components and resources that were set or removed.
    #[serde(skip_serializing_if = "Vec::is_empty", borrow)]
    pub values: Vec<Section<'a>>,

    /// Only in a patch: the values that are [`edits`] of older ones, each as the position of its
    /// section and its owner's key, in ascending order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edited: Vec<(usize, u64)>,

    // Only a recording has the remaining fields. The module `packing` writes and reads them.
    /// New patterns for packed values, each with the name and the version of its component. A
    /// pattern is the encoding shared by values that differ only in their numbers.
    #[serde(skip_serializing_if = "Vec::is_empty", borrow)]
    pub shapes: Vec<(Cow<'a, str>, u32, Bytes<'a>)>,
    /// The bit-packed changes to pages of values.
    #[serde(skip_serializing_if = "<[u8]>::is_empty", borrow)]
    pub pages: Bytes<'a>,
    /// The changes to values that contain long `PagedVec`s.
    #[serde(skip_serializing_if = "Vec::is_empty", borrow)]
    pub lists: Vec<ListValue<'a>>,
}

/// A change to a value that contains paged lists: `(name, version, owner's key, pieces, edits)`.
///
/// The pieces are the value's encoding before, between and after its lists, and there is one edit
/// for each list. No pieces means that the owner no longer has a value with paged lists.
pub type ListValue<'a> = (Cow<'a, str>, u32, u64, Vec<Bytes<'a>>, Vec<ListEdit<'a>>);

/// How to make one paged list: `(item count, base, changed pages)`.
///
/// The base is the position, in the value's previous state, of the list to start from. Each changed
/// page is a page number with the page's encoded items.
pub type ListEdit<'a> = (usize, Option<usize>, Vec<(usize, Bytes<'a>)>);

/// The changed values of one component name and version.
#[derive(Default)]
pub struct Section<'a> {
    pub name: Cow<'a, str>,
    /// The default of 0 means that the file does not state the version.
    pub version: u32,
    /// The owners that lose their value.
    pub removed: Vec<Key>,
    /// The owners that get a new value.
    pub owners: Vec<Key>,
    /// The encoded value of each of `owners`, one after another.
    pub bytes: Cow<'a, [u8]>,
}

impl<'a> Delta<'a> {
    /// Decodes the body of a block. The values stay encoded, and borrow from `bytes`.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self> {
        Ok(cbor::decode(bytes, DEPTH)?)
    }

    /// Encodes the delta as the body of a block.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let values = self.unpacked_bytes() + self.pages.len();
        // An estimate, to avoid regrowing: the values, about two bytes per key, and field names.
        let mut bytes = Vec::with_capacity(values + 2 * self.changes() + 256);
        cbor::encode(self, &mut bytes, DEPTH)?;
        Ok(bytes)
    }

    /// How many entities, GUIDs, places and values the delta changes, not counting `pages`.
    pub fn changes(&self) -> usize {
        let sections =
            self.values.iter().map(|section| section.removed.len() + section.owners.len());
        let lists = self.lists.iter().filter(|(.., edits)| !edits.is_empty());
        let values = sections.sum::<usize>() + lists.count();
        self.despawned.len() + self.spawned.len() + self.guids.len() + self.places.len() + values
    }

    /// The size of the values that are not bit-packed: those in `values` and `lists`.
    pub fn unpacked_bytes(&self) -> usize {
        let lists = self.lists.iter().flat_map(|(.., pieces, edits)| {
            edits.iter().flat_map(|(.., pages)| pages).map(|(_, items)| items).chain(pieces)
        });
        let sections = self.values.iter().map(|section| section.bytes.len());
        sections.chain(lists.map(|bytes| bytes.len())).sum()
    }
}
