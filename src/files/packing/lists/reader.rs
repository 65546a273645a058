//! Keeps the pages of paged lists as they are encoded, and decodes those that have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use super::splice::{splice, write_edit};
use crate::files::delta::{ListEdit, ListValue, Section, owner};
use crate::files::packing::bits::malformed;
use crate::id::{Key, PAGE_LEN};
use crate::paged::exchange::{Edit, List, with_edits};
use crate::reflect::cbor::{Decoder, Token};
use crate::reflect::{RegisteredType, Registry, Result};
use crate::storage::BoxedValue;
use crate::world::{Draft, World};

/// A name, a version and an owner.
type Place = (String, u32, Key);

/// The values with lists that have been read since the keyframe.
#[derive(Default)]
pub struct ListReader {
    values: BTreeMap<Place, Value>,
    /// Those that have changed, and are not yet in the world.
    pending: BTreeSet<Place>,
}

struct Value {
    pieces: Vec<Vec<u8>>,
    lists: Vec<Pages>,
}

#[derive(Default)]
struct Pages {
    item_count: usize,
    encoded: Vec<Box<[u8]>>,
    /// The list as it was last decoded, and the pages that have changed since.
    decoded: Option<List>,
    changed: BTreeSet<usize>,
}

impl ListReader {
    pub fn read(&mut self, (name, version, owner, pieces, edits): ListValue) -> Result<()> {
        let place = (name.to_string(), version, Key(owner));
        let old = self.values.remove(&place).map_or(Vec::new(), |it| it.lists);
        self.pending.remove(&place);
        if pieces.is_empty() && edits.is_empty() {
            return Ok(());
        }
        let mut bases = Vec::from_iter(old.into_iter().map(Some));
        let lists = edits.into_iter().map(|edit| Pages::edited(&mut bases, edit));
        let lists = lists.collect::<Option<Vec<_>>>().filter(|it| it.len() + 1 == pieces.len());
        let lists =
            lists.ok_or_else(|| malformed("the pages of a list do not fit").in_component(&name))?;
        let pieces = pieces.iter().map(|piece| piece.to_vec()).collect();
        self.pending.insert(place.clone());
        self.values.insert(place, Value { pieces, lists });
        Ok(())
    }

    /// Puts in the waiting values whose types take them page by page, and returns the others.
    pub fn complete(
        &mut self,
        registry: &Registry,
        world: World,
    ) -> Result<(World, Vec<Section<'static>>)> {
        let mut draft = Draft::from(world);
        let mut sections = Vec::<Section>::new();
        for place in mem::take(&mut self.pending) {
            let value = self.values.get_mut(&place).expect("a pending value is kept");
            let (name, version, key) = place;
            let entry = registry.entry(&name);
            if let Some(entry) = entry.filter(|it| *it.name == name && it.is_current(version))
                && let Some(decoded) = value.decode(entry, registry.limits.depth)
            {
                let state = draft.state_mut();
                state.set_value(owner(state, key)?, decoded);
                continue;
            }
            let bytes = value.expand().into();
            sections.push(Section {
                name: name.into(),
                version,
                removed: Vec::new(),
                owners: vec![key],
                bytes,
            });
        }
        Ok((draft.finish(), sections))
    }
}

impl Value {
    /// `None` unless the type reads each list as a paged one.
    fn decode(&mut self, entry: &RegisteredType, depth: usize) -> Option<BoxedValue> {
        let edits = Vec::from_iter(self.lists.iter_mut().map(Pages::take_edit));
        let bytes = splice(&self.pieces, |at, out| {
            let pages = edits[at].pages.iter().map(|&number| &*self.lists[at].encoded[number]);
            write_edit(at, &edits[at], pages, out);
        });
        let mut input = Decoder::new(&bytes, depth.saturating_add(1));
        let (value, lists) = with_edits(edits, || entry.codec.decode(&mut input))?;
        let value = value.ok().filter(|_| input.finish().is_ok())?;
        self.lists.iter_mut().zip(lists).for_each(|(pages, list)| pages.decoded = Some(list));
        Some(value)
    }

    /// The encoding that any other value has.
    fn expand(&self) -> Vec<u8> {
        splice(&self.pieces, |at, out| {
            Token::List(self.lists[at].item_count).write(out);
            self.lists[at].encoded.iter().for_each(|items| out.extend_from_slice(items));
        })
    }
}

impl Pages {
    /// A base serves once, so that the lists never hold more than the blocks did.
    fn edited(bases: &mut [Option<Self>], (item_count, base, pages): ListEdit) -> Option<Self> {
        let mut list = base.map_or(Some(Self::default()), |base| bases.get_mut(base)?.take())?;
        let count = item_count.div_ceil(PAGE_LEN);
        for (number, items) in pages {
            if number == list.encoded.len() {
                list.encoded.push(Box::default());
            }
            *list.encoded.get_mut(number)? = items.0.into();
            list.changed.extend(list.decoded.is_some().then_some(number));
        }
        list.encoded.truncate(count);
        list.changed.split_off(&count);
        (list.encoded.len() == count).then_some(Self { item_count, ..list })
    }

    fn take_edit(&mut self) -> Edit {
        let base = self.decoded.take();
        let changed = mem::take(&mut self.changed);
        let pages = if base.is_some() {
            Vec::from_iter(changed)
        } else {
            (0..self.encoded.len()).collect()
        };
        Edit::new(base, self.item_count, pages)
    }
}
