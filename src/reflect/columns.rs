//! Unknown components side by side, for tools that only read a world.
//!
//! [`UnknownComponents`](super::UnknownComponents) follows its entity through any edit, at the
//! price of an allocation for each value. Here a page's values lie in one, which takes far less
//! memory. Only a file's delta keeps these in step with the entities.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Debug};
use std::sync::Arc;

use super::unknown::EncodedValue;
use crate::change::{Diff, Pair, pairs};
use crate::id::{Key, PAGE_LEN};
use crate::storage::{Column, Likeness, Mask, Meter};

/// A longer value has an allocation of its own, so that a change to its neighbours does not copy
/// it.
const LONGEST_INLINE: usize = 256;

/// The resource that holds them: for each name and version, a sheet by the number of its page.
#[derive(Clone, Default)]
pub struct UnknownColumns(BTreeMap<Arc<str>, BTreeMap<u32, Column<Sheet>>>);

/// The encoded values of one page.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sheet {
    inline: Mask,
    /// For each of those, where it ends in `bytes`.
    ends: Box<[u16]>,
    bytes: Box<[u8]>,
    long: BTreeMap<usize, Arc<[u8]>>,
}

impl UnknownColumns {
    pub fn get(&self, name: &str, key: Key) -> Option<&[u8]> {
        self.0.get(name)?.values().find_map(|column| column.get(Key(key.page()))?.get(key.offset()))
    }

    /// The keys that have a value of this name, ascending within each version.
    pub fn keys(&self, name: &str) -> impl Iterator<Item = Key> {
        let columns = self.0.get(name).into_iter().flat_map(BTreeMap::values);
        columns.flat_map(|column| {
            let numbers = column.as_any().tree().keys();
            numbers.flat_map(|it| column.get(it).map_or(Mask::EMPTY, Sheet::mask).keys(it.0))
        })
    }

    /// Copies of one entity's values.
    pub fn values(&self, key: Key) -> impl Iterator<Item = EncodedValue> {
        self.columns().filter_map(move |((name, version), column)| {
            let bytes = column.get(Key(key.page()))?.get(key.offset())?.into();
            Some(EncodedValue { name: name.clone(), version, bytes })
        })
    }

    /// Sets values of one page, in place of any of another version.
    pub fn set(&mut self, name: &Arc<str>, version: u32, values: &[(Key, &[u8])]) {
        let Some(number) = values.first().map(|(key, _)| key.page()) else { return };
        let replaced = mask(values.iter().map(|&(key, _)| key));
        let versions = self.0.entry(name.clone()).or_default();
        versions.entry(version).or_default();
        for (&other, column) in versions {
            rewrite(column, number, replaced, if other == version { values } else { &[] });
        }
    }

    /// Removes the values of one name, or of all. The keys ascend.
    pub fn remove(&mut self, name: Option<&str>, keys: &[Key]) {
        let named = self.0.iter_mut().filter(|(other, _)| name.is_none_or(|it| it == &***other));
        for column in named.flat_map(|(_, versions)| versions.values_mut()) {
            for keys in keys.chunk_by(|a, b| a.page() == b.page()) {
                rewrite(column, keys[0].page(), mask(keys.iter().copied()), &[]);
            }
        }
    }

    /// For each name and version, the values that differ between two worlds, by ascending owner.
    pub fn changes(
        diff: &Diff,
    ) -> impl Iterator<Item = (&str, u32, impl Iterator<Item = Pair<&[u8]>>)> {
        let sides = [diff.older(), diff.newer()].map(|world| world.resource::<Self>());
        let all = sides.into_iter().flatten().flat_map(Self::columns).map(|(named, _)| named);
        BTreeSet::from_iter(all).into_iter().map(move |(name, version)| {
            let columns = sides.map(|side| side?.0.get(name)?.get(&version));
            let pages = unshared(columns).into_iter().flat_map(move |number| {
                let sheets = columns.map(|column| column?.get(number));
                changes_in_page(diff, number.0, sheets)
            });
            (&**name, version, pages)
        })
    }

    pub fn measure(this: &dyn Any, meter: &mut Meter) {
        let this: &Self = this.downcast_ref().expect("a weight is found by its type");
        this.columns().for_each(|(_, column)| column.as_any().tree().measure(meter));
    }

    fn columns(&self) -> impl Iterator<Item = ((&Arc<str>, u32), &Column<Sheet>)> {
        self.0.iter().flat_map(|(name, versions)| {
            versions.iter().map(move |(&version, column)| ((name, version), column))
        })
    }
}

impl PartialEq for UnknownColumns {
    fn eq(&self, other: &Self) -> bool {
        let same =
            |((_, a), (_, b)): ((_, &Column<Sheet>), (_, &Column<Sheet>))| a.as_any().same(b);
        let [ours, theirs] = [self, other].map(|it| it.columns().map(|(named, _)| named));
        ours.eq(theirs) && self.columns().zip(other.columns()).all(same)
    }
}

impl Debug for UnknownColumns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

impl Sheet {
    pub fn owned_bytes(&self) -> usize {
        let long: usize = self.long.values().map(|value| value.len()).sum();
        size_of_val(&*self.ends) + self.bytes.len() + long
    }

    fn mask(&self) -> Mask {
        self.long.keys().fold(self.inline, |mask, &offset| mask | Mask::only(offset))
    }

    fn get(&self, offset: usize) -> Option<&[u8]> {
        if !self.inline.contains(offset) {
            return self.long.get(&offset).map(|value| &**value);
        }
        let rank = self.inline.rank(offset);
        let start = rank.checked_sub(1).map_or(0, |before| self.ends[before]);
        Some(&self.bytes[start.into()..self.ends[rank].into()])
    }

    /// By offset. Quicker than a `get` for each.
    fn inline_values(&self) -> [Option<&[u8]>; PAGE_LEN] {
        let (mut values, mut start) = ([None; PAGE_LEN], 0);
        for (offset, &end) in self.inline.offsets().zip(&self.ends) {
            values[offset] = Some(&self.bytes[start..end.into()]);
            start = end.into();
        }
        values
    }

    /// The same, with the long ones.
    fn values(&self) -> [Option<&[u8]>; PAGE_LEN] {
        let mut values = self.inline_values();
        self.long.iter().for_each(|(&offset, value)| values[offset] = Some(value));
        values
    }

    fn rewritten(&self, removed: Mask, added: &[(Key, &[u8])]) -> Self {
        let (mut inline, mut long) = (self.inline_values(), self.long.clone());
        long.retain(|&offset, _| !removed.contains(offset));
        removed.offsets().for_each(|offset| inline[offset] = None);
        for &(key, value) in added {
            if value.len() <= LONGEST_INLINE {
                inline[key.offset()] = Some(value);
            } else {
                long.insert(key.offset(), value.into());
            }
        }
        let values = || inline.iter().flatten();
        let mut bytes = Vec::with_capacity(values().map(|value| value.len()).sum());
        let mut ends = Vec::with_capacity(values().count());
        for value in values() {
            bytes.extend_from_slice(value);
            ends.push(u16::try_from(bytes.len()).expect("a page of inline values is short"));
        }
        let inline = Mask::from_fn(|offset| inline[offset].is_some());
        Self { inline, ends: ends.into(), bytes: bytes.into(), long }
    }
}

fn mask(keys: impl Iterator<Item = Key>) -> Mask {
    keys.fold(Mask::EMPTY, |mask, key| mask | Mask::only(key.offset()))
}

fn rewrite(column: &mut Column<Sheet>, number: u64, removed: Mask, added: &[(Key, &[u8])]) {
    let blank = Sheet::default();
    let old = column.get(Key(number)).unwrap_or(&blank);
    if !added.is_empty() || !(old.mask() & removed).is_empty() {
        let new = old.rewritten(removed, added);
        column.put(Key(number), (!new.mask().is_empty()).then_some(new));
    }
}

/// The keys of the sheets that two columns do not share.
fn unshared(columns: [Option<&Column<Sheet>>; 2]) -> Vec<Key> {
    let blank = Column::default();
    let [older, newer] = columns.map(|column| column.unwrap_or(&blank).as_any());
    older.pages_unlike(newer, Likeness::Shared).flat_map(|(page, it)| it.keys(page)).collect()
}

fn changes_in_page<'a>(
    diff: &'a Diff,
    number: u64,
    sheets: [Option<&'a Sheet>; 2],
) -> Vec<Pair<&'a [u8]>> {
    let worlds = [diff.older(), diff.newer()];
    let occupants = worlds.map(|world| world.state().roster().occupants().page(number));
    let values = sheets.map(|sheet| sheet.map_or([None; PAGE_LEN], Sheet::values));
    let offsets = sheets.into_iter().flatten().fold(Mask::EMPTY, |all, sheet| all | sheet.mask());
    let recycled = occupants[0].zip(occupants[1]).map_or(offsets, |(a, b)| a.offsets_unlike(b));
    let mut changes = Vec::with_capacity(PAGE_LEN);
    for key in offsets.keys(number) {
        let both = [values[0][key.offset()], values[1][key.offset()]];
        if both[0] != both[1] || recycled.contains(key.offset()) {
            let held = |side: usize| both[side].and_then(|it| Some((occupants[side]?.id(key), it)));
            pairs([held(0), held(1)]).for_each(|pair| changes.push(pair));
        }
    }
    changes
}
