//! The packed values since the last keyframe. The writer and a reader of a recording both hold
//! these tables, and change them in the same way with each block.
//!
//! Values have the same *shape* if they differ only in their numbers, which are kept as 32-bit
//! *words*. A *pattern* is the encoding that such values have in common. A *lane* is the nth word
//! of each of the 128 values of a page. A *keyframe* is a block that holds a whole world, and so
//! depends on no earlier block.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::bits::malformed;
use super::lane::LaneState;
use super::pattern::Pattern;
use crate::id::PAGE_LEN;
use crate::reflect::{Limits, Result};
use crate::storage::Mask;

/// The most patterns that the format allows in a table. A type with more shapes, such as a list of
/// varying length, has no fixed shape to gain from. Values of its further shapes are not packed.
pub const MAX_SHAPES: usize = 256;

/// A table for each component name and version.
#[derive(Default)]
pub struct PackedTables {
    /// The tables by number, which is the order in which they got their first patterns.
    pub list: Vec<PackedTable>,
    /// The number of the table of each name and version.
    numbers: BTreeMap<(String, u32), usize>,
    /// What the tables count against the limit on decompressed bytes. It never shrinks, so writer
    /// and reader agree on it although they visit the pages of a block in different orders.
    weight: u64,
}

/// The packed values of one component name and version.
#[derive(Default)]
pub struct PackedTable {
    pub name: String,
    pub version: u32,
    pub patterns: Vec<Pattern>,
    /// The pages that have members, by page number.
    pub pages: BTreeMap<u64, PackedPage>,
    /// By page number, the members that have changed but are not yet decoded. Only for a reader.
    pub pending: BTreeMap<u64, Mask>,
    /// The most lanes that a page can need.
    pub max_lanes: usize,
    /// The greatest [weight](Pattern::weight) of any pattern.
    max_weight: usize,
    /// How many pages have been created, including those that were removed again.
    pages_created: u64,
}

/// The packed values of 128 consecutive keys.
#[derive(Default)]
pub struct PackedPage {
    /// The offsets that have a packed value.
    pub members: Mask,
    /// Lane 0 has the number of each member's pattern, and the later lanes have its words. A lane
    /// that is missing counts as all zeros.
    pub lanes: Vec<LaneState>,
}

impl PackedTables {
    /// Adds a pattern to the table of a name and version, which is created if need be. Returns the
    /// number of the table. Fails if the table is full or the size limit would be exceeded.
    pub fn add_pattern(
        &mut self,
        (name, version): (&str, u32),
        pattern: Pattern,
        limits: &Limits,
    ) -> Result<usize> {
        let number = *self.numbers.entry((name.into(), version)).or_insert(self.list.len());
        if number == self.list.len() {
            self.list.push(PackedTable { name: name.into(), version, ..PackedTable::default() });
        }
        let table = &mut self.list[number];
        if table.patterns.len() == MAX_SHAPES {
            return Err(malformed("a name has too many shapes"));
        }
        // Any page may come to hold the heaviest pattern, so charge all of them for an increase.
        let increase = pattern.weight().saturating_sub(table.max_weight);
        charge(&mut self.weight, table.pages_created, increase, limits)?;
        table.max_weight += increase;
        table.max_lanes = table.max_lanes.max(1 + pattern.words);
        table.patterns.push(pattern);
        Ok(number)
    }

    /// Finds or creates a page of an existing table. Fails if a new page would exceed the size
    /// limit.
    pub fn page(&mut self, table: usize, number: u64, limits: &Limits) -> Result<&mut PackedPage> {
        let PackedTable { pages, max_weight, pages_created, .. } = &mut self.list[table];
        let entry = pages.entry(number);
        if let Entry::Vacant(_) = entry {
            charge(&mut self.weight, 1, *max_weight, limits)?;
            *pages_created += 1;
        }
        Ok(entry.or_default())
    }
}

/// Adds `weight` for each value of `pages` full pages to `total`, unless that exceeds the limit.
fn charge(total: &mut u64, pages: u64, weight: usize, limits: &Limits) -> Result<()> {
    let sum = *total + pages * (PAGE_LEN * weight) as u64;
    limits.check_decompressed(sum).map(|()| *total = sum)
}

impl PackedPage {
    /// Adds empty lanes until there are at least `count`.
    pub fn widen(&mut self, count: usize) {
        let missing = count.saturating_sub(self.lanes.len());
        // A lane takes over 512 bytes, so spare capacity would be costly.
        self.lanes.reserve_exact(missing);
        self.lanes.extend((0..missing).map(|_| LaneState::default()));
    }
}
