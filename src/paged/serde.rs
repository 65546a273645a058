//! A paged list in serde's data model: a sequence.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::de::{Error as _, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::exchange::{Edit, has_edits, make_edit, offer};
use super::list::PagedVec;
use super::node::{indexes, noted};
use crate::component::Component;
use crate::id::PAGE_LEN;

impl<T: Component + Serialize> Serialize for PagedVec<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let begin = || serializer.serialize_seq(Some(self.len()));
        let (sequence, wanted) = if self.len() > PAGE_LEN {
            offer(Arc::new(self.clone()), begin)
        } else {
            (begin(), None)
        };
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

impl<'de, T: Component + Deserialize<'de>> Visitor<'de> for Items<T> {
    type Value = PagedVec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<PagedVec<T>, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect()
    }

    /// That is how a recording hands over an [`Edit`].
    fn visit_map<A: MapAccess<'de>>(self, mut entry: A) -> Result<PagedVec<T>, A::Error> {
        let entry = if has_edits() { entry.next_entry()? } else { None };
        let list = entry.and_then(|(position, items)| make_edit(position, |it| edited(it, items)));
        list.ok_or_else(|| A::Error::invalid_type(Unexpected::Map, &self))
    }
}

fn edited<T: Component>(edit: &Edit, items: Vec<T>) -> Option<PagedVec<T>> {
    let (mut list, mut items) = (edit.base()?, items.into_iter());
    list.truncate(edit.item_count);
    for &number in &edit.pages {
        let span = indexes(number, edit.item_count);
        let page = Vec::from_iter(items.by_ref().take(span.len()));
        if page.is_empty() || page.len() < span.len() || list.len() < span.start {
            return None;
        }
        if list.len() < span.end {
            list.truncate(span.start);
            list.push_page(page);
        } else {
            *list.root.as_mut()?.page_mut(number) = noted(page);
        }
    }
    (list.len() == edit.item_count && items.next().is_none()).then_some(list)
}
