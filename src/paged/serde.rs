//! A paged list in serde's data model: a sequence.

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
        #[cfg(feature = "files")]
        let (sequence, wanted) = super::exchange::offer(self, begin);
        #[cfg(not(feature = "files"))]
        let (sequence, wanted) = (begin(), None::<Vec<usize>>);
        let mut sequence = sequence?;
        let mut write =
            |number| self.page(number).iter().try_for_each(|it| sequence.serialize_element(it));
        match wanted {
            Some(pages) => pages.into_iter().try_for_each(&mut write)?,
            None => (0..self.len().div_ceil(PAGE_LEN)).try_for_each(&mut write)?,
        }
        sequence.end()
    }
}

impl<'de, T: Component + Deserialize<'de>> Deserialize<'de> for PagedVec<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Items(PhantomData))
    }
}

struct Items<T>(PhantomData<T>);

impl<'de, T: Component + Deserialize<'de>> de::Visitor<'de> for Items<T> {
    type Value = PagedVec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<PagedVec<T>, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect()
    }

    /// A recording hands over the changed pages of a list as a map.
    #[cfg(feature = "files")]
    fn visit_map<A: de::MapAccess<'de>>(self, mut entry: A) -> Result<PagedVec<T>, A::Error> {
        use super::exchange::{has_edits, make_edit};

        let entry = if has_edits() { entry.next_entry()? } else { None };
        let list = entry.and_then(|(position, items)| make_edit(position, items));
        list.ok_or_else(|| de::Error::invalid_type(de::Unexpected::Map, &self))
    }
}
