//! The values that have a fixed shape, as the writer and a reader of a recording both hold them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::bits::malformed;
use super::lane::Track;
use super::pattern::Pattern;
use crate::id::PAGE_LEN;
use crate::reflect::{Limits, Result};
use crate::storage::Mask;

/// A type with more shapes, such as a list of any length, has no fixed one.
pub const MAX_SHAPES: usize = 256;

#[derive(Default)]
pub struct Tables {
    /// In the order in which their first shapes were stated.
    pub list: Vec<Table>,
    numbers: BTreeMap<(String, u32), usize>,
    /// What counts against the limit on decompressed bytes. It only grows, so that the order within
    /// a block does not matter to it.
    weight: u64,
}

/// The values of one name and version.
#[derive(Default)]
pub struct Table {
    pub name: String,
    pub version: u32,
    pub patterns: Vec<Pattern>,
    pub pages: BTreeMap<u64, Page>,
    /// The most lanes that a page can need.
    pub lanes: usize,
    heaviest: usize,
    opened: u64,
}

#[derive(Default)]
pub struct Page {
    pub mask: Mask,
    /// The number of each value's pattern, and then its words. Those that are missing are zero.
    pub tracks: Vec<Track>,
}

impl Tables {
    /// Returns the number of the table.
    pub fn add_pattern(
        &mut self,
        (name, version): (&str, u32),
        pattern: Pattern,
        limits: &Limits,
    ) -> Result<usize> {
        let number = *self.numbers.entry((name.into(), version)).or_insert(self.list.len());
        if number == self.list.len() {
            self.list.push(Table { name: name.into(), version, ..Table::default() });
        }
        let table = &mut self.list[number];
        if table.patterns.len() == MAX_SHAPES {
            return Err(malformed("a name has too many shapes"));
        }
        let heavier = pattern.weight().saturating_sub(table.heaviest);
        charge(&mut self.weight, table.opened, heavier, limits)?;
        (table.heaviest, table.lanes) =
            (table.heaviest + heavier, table.lanes.max(1 + pattern.words));
        table.patterns.push(pattern);
        Ok(number)
    }

    /// A page of a table that exists. It is made if need be.
    pub fn page(&mut self, table: usize, number: u64, limits: &Limits) -> Result<&mut Page> {
        let Table { pages, heaviest, opened, .. } = &mut self.list[table];
        Ok(match pages.entry(number) {
            Entry::Occupied(page) => page.into_mut(),
            Entry::Vacant(place) => {
                charge(&mut self.weight, 1, *heaviest, limits)?;
                *opened += 1;
                place.insert(Page::default())
            }
        })
    }
}

fn charge(total: &mut u64, pages: u64, weight: usize, limits: &Limits) -> Result<()> {
    let sum = *total + pages * (PAGE_LEN * weight) as u64;
    limits.check_decompressed(sum).map(|()| *total = sum)
}

impl Page {
    /// Makes sure of so many lanes.
    pub fn widen(&mut self, lanes: usize) {
        let missing = lanes.saturating_sub(self.tracks.len());
        self.tracks.reserve_exact(missing);
        self.tracks.extend((0..missing).map(|_| Track::default()));
    }
}
