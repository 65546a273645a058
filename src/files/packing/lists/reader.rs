//! Reads the values that contain paged lists. It keeps every page in encoded form, and decodes only
//! the pages that have changed.
//!
//! A *paged list* is a long `PagedVec`, whose items lie in pages of 128. A block of a recording
//! gives an *edit* for each list of a value: the list of the value's previous state to start from
//! (the *base*), and the pages to replace. The *owner* of a value is its entity, or the world for a
//! resource.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use super::splice::{begin_edit, splice};
use crate::files::delta::{Bytes, ListEdit, ListValue, Section, owner};
use crate::files::packing::bits::malformed;
use crate::id::{Key, PAGE_LEN};
use crate::paged::exchange::{List, PageEdit, with_edits};
use crate::reflect::cbor::{Decoder, Token};
use crate::reflect::{RegisteredType, Registry, Result};
use crate::storage::BoxedValue;
use crate::world::{Draft, World};

/// Identifies a value by its component name, its version and its owner.
type ValueKey = (String, u32, Key);

/// The values with paged lists that have been read since the last keyframe.
#[derive(Default)]
pub struct ListReader {
    values: BTreeMap<ValueKey, SplitValue>,
    /// The values that have changed, and are not yet decoded into the world.
    pending: BTreeSet<ValueKey>,
}

/// The encoding of a value, split at its paged lists.
struct SplitValue {
    /// The bytes before, between and after the lists.
    pieces: Vec<Bytes<'static>>,
    lists: Vec<EncodedList>,
}

/// One paged list of a value.
#[derive(Default)]
struct EncodedList {
    item_count: usize,
    /// The encoded items of each page.
    pages: Vec<Box<[u8]>>,
    /// The list as it was last decoded, with which the next decoding shares its unchanged pages.
    decoded: Option<List>,
    /// The numbers of the pages that differ from `decoded`. Empty while that is `None`.
    changed: BTreeSet<usize>,
}

impl ListReader {
    /// Applies a block's change to one value, without decoding anything.
    pub fn read(&mut self, (name, version, owner, pieces, edits): ListValue) -> Result<()> {
        let key = (name.to_string(), version, Key(owner));
        let old_lists = self.values.remove(&key).map_or(Vec::new(), |old| old.lists);
        self.pending.remove(&key);
        // The value is gone, or the block stores it in another way.
        if pieces.is_empty() && edits.is_empty() {
            return Ok(());
        }
        let mut bases = Vec::from_iter(old_lists.into_iter().map(Some));
        let lists = edits.into_iter().map(|edit| EncodedList::edited(&mut bases, edit));
        let lists = match lists.collect::<Option<Vec<_>>>() {
            Some(lists) if lists.len() + 1 == pieces.len() => lists,
            _ => return Err(malformed("the pages of a list do not fit").in_component(&name)),
        };
        let pieces = pieces.iter().map(|piece| Bytes(piece.to_vec().into())).collect();
        self.pending.insert(key.clone());
        self.values.insert(key, SplitValue { pieces, lists });
        Ok(())
    }

    /// Decodes the pending values into `world`, page by page.
    ///
    /// That needs a registered type with the same name and version, which reads each list as a
    /// `PagedVec`. Any other value is returned in its ordinary encoding, as a section of a delta,
    /// for the caller to apply.
    pub fn complete(
        &mut self,
        registry: &Registry,
        world: World,
    ) -> Result<(World, Vec<Section<'static>>)> {
        let mut draft = Draft::from(world);
        let mut sections = Vec::new();
        for value_key in mem::take(&mut self.pending) {
            let value = self.values.get_mut(&value_key).expect("a pending value is kept");
            let (name, version, key) = value_key;
            if let Some(entry) = registry.entry(&name)
                && *entry.name == name
                && entry.is_current(version)
                && let Some(decoded) = value.decode(entry, registry.limits.depth)
            {
                let state = draft.state_mut();
                let owner = owner(state, key)?;
                entry.check_owner(owner)?;
                state.set_value(owner, decoded);
            } else {
                let name = name.into();
                let bytes = value.whole_encoding().into();
                sections.push(Section { name, version, removed: vec![], owners: vec![key], bytes });
            }
        }
        Ok((draft.finish(), sections))
    }
}

impl SplitValue {
    /// Decodes the pieces and the changed pages, and reuses all other pages. Returns `None` if that
    /// fails, as it does when the type does not read each list as a `PagedVec`.
    fn decode(&mut self, entry: &RegisteredType, depth: usize) -> Option<BoxedValue> {
        let edits = Vec::from_iter(self.lists.iter_mut().map(EncodedList::take_edit));
        let bytes = splice(&self.pieces, |at, out| {
            begin_edit(at, &edits[at], out);
            edits[at].pages.iter().for_each(|&page| out.extend(&self.lists[at].pages[page]));
        });
        // An edit nests one level deeper than the list that it stands for.
        let mut input = Decoder::new(&bytes, depth.saturating_add(1));
        let (value, lists) = with_edits(edits, || entry.codec.decode(&mut input))?;
        input.finish().ok()?;
        let value = value.ok()?;
        for (list, decoded) in self.lists.iter_mut().zip(lists) {
            list.decoded = Some(decoded);
        }
        Some(value)
    }

    /// The ordinary encoding of the value, with all items of every list.
    fn whole_encoding(&self) -> Vec<u8> {
        splice(&self.pieces, |at, out| {
            Token::List(self.lists[at].item_count).write(out);
            self.lists[at].pages.iter().for_each(|items| out.extend_from_slice(items));
        })
    }
}

impl EncodedList {
    /// Makes a list from an edit. Returns `None` if the edit's base or pages do not fit.
    ///
    /// The base is taken out of `bases`, so it serves only once. Otherwise a small file could copy
    /// a list over and over, and exhaust the memory.
    fn edited(bases: &mut [Option<Self>], (item_count, base, pages): ListEdit) -> Option<Self> {
        let mut list = base.map_or(Some(Self::default()), |base| bases.get_mut(base)?.take())?;
        for (number, Bytes(items)) in pages {
            if number == list.pages.len() {
                list.pages.push(Box::default());
            }
            *list.pages.get_mut(number)? = items.into();
            if list.decoded.is_some() {
                list.changed.insert(number);
            }
        }
        // Drop the pages beyond the new length.
        let page_count = item_count.div_ceil(PAGE_LEN);
        list.pages.truncate(page_count);
        list.changed.split_off(&page_count);
        (list.pages.len() == page_count).then_some(Self { item_count, ..list })
    }

    /// Takes out the edit that brings the decoded list up to date. If there is no decoded list, the
    /// edit has every page.
    fn take_edit(&mut self) -> PageEdit {
        let pages = match self.decoded {
            Some(_) => Vec::from_iter(mem::take(&mut self.changed)),
            None => Vec::from_iter(0..self.pages.len()),
        };
        PageEdit::new(self.decoded.take(), self.item_count, pages)
    }
}
