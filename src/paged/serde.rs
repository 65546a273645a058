//! A [`PagedVec`] in serde's data model: a sequence, like a `Vec`.
//!
//! The crate's own formats can also write and read only some pages. `exchange.rs` explains how.

use std::fmt;
use std::marker::PhantomData;

use serde::de;
use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::list::PagedVec;
use crate::component::Component;
use crate::id::PAGE_LEN;

impl<T: Component + Serialize> Serialize for PagedVec<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let begin = || serializer.serialize_seq(Some(self.len()));
        // `wanted` is the pages that the serializer asks for, or `None` for all of them.
        #[cfg(feature = "files")]
        let (sequence, wanted) = super::exchange::offer(self, begin);
        #[cfg(not(feature = "files"))]
        let (sequence, wanted) = (begin(), None::<Vec<usize>>);
        let mut sequence = sequence?;
        let write_page =
            |number| self.page(number).iter().try_for_each(|item| sequence.serialize_element(item));
        match wanted {
            Some(pages) => pages.into_iter().try_for_each(write_page)?,
            None => (0..self.len().div_ceil(PAGE_LEN)).try_for_each(write_page)?,
        }
        sequence.end()
    }
}

impl<'de, T: Component + Deserialize<'de>> Deserialize<'de> for PagedVec<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(ListVisitor(PhantomData))
    }
}

/// Builds a list from a sequence of all its items, or from an edit of an earlier list.
struct ListVisitor<T>(PhantomData<T>);

impl<'de, T: Component + Deserialize<'de>> de::Visitor<'de> for ListVisitor<T> {
    type Value = PagedVec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<PagedVec<T>, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect()
    }

    /// The decoder of a recording passes the changed pages of a list as a map with one entry. The
    /// key is the position of a [`PageEdit`](super::exchange::PageEdit) among those that the
    /// decoder has registered, and the value is the items of the edit's pages. Any other map is an
    /// error.
    #[cfg(feature = "files")]
    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<PagedVec<T>, A::Error> {
        let entry = if super::exchange::has_edits() { map.next_entry()? } else { None };
        let list = entry.and_then(|(position, items)| super::exchange::apply_edit(position, items));
        list.ok_or_else(|| de::Error::invalid_type(de::Unexpected::Map, &self))
    }
}
