//! The reader's side of packing: follows the blocks of a recording, and decodes values on demand.
//!
//! A *table* holds the packed values of one component name and version, in pages of 128. A value is
//! a row of 32-bit *words*, which fill the holes in a *pattern* to give its encoding. A *lane* is
//! the nth word of each value of a page, and the page's *members* are the offsets that have a
//! value. A value is *pending* if it has changed since it was last decoded.

use std::mem;

use super::bits::{PackedInput, malformed};
use super::lane::{Members, ZEROS};
use super::lists::ListReader;
use super::pattern::Pattern;
use super::tables::{PackedTable, PackedTables};
use crate::files::delta::{Delta, Section};
use crate::id::{Key, PAGE_LEN};
use crate::reflect::{Limits, Registry, Result};
use crate::storage::Mask;
use crate::world::World;

/// The packed values that a reader has seen since the last keyframe. After an error they no longer
/// match the file, and reading must start again at a keyframe.
#[derive(Default)]
pub struct Unpacker {
    tables: PackedTables,
    lists: ListReader,
}

impl Unpacker {
    /// Like [`Delta::apply`], but for a delta that may have packed values. Those are only noted, so
    /// the returned world is out of date until it has been through [`complete`](Self::complete).
    pub fn apply(
        &mut self,
        registry: &Registry,
        mut delta: Delta,
        base: Option<World>,
    ) -> Result<World> {
        // A keyframe holds a whole world, and builds on no earlier block.
        if delta.start.is_some() {
            *self = Self::default();
        }
        let limits = &registry.limits;
        for (name, version, bytes) in mem::take(&mut delta.shapes) {
            Pattern::parse(&bytes, limits.depth)
                .and_then(|pattern| self.tables.add_pattern((&name, version), pattern, limits))
                .map_err(|error| error.in_component(&name))?;
        }
        let pages = mem::take(&mut delta.pages);
        let mut input = PackedInput(&pages);
        // Each record gives its page number relative to that of the record before.
        let mut number = 0_u64;
        while !input.0.is_empty() {
            number = number.saturating_add(input.varint()?);
            let table = usize::try_from(input.varint()?).unwrap_or(usize::MAX);
            if table >= self.tables.list.len() || number > Key(u64::MAX).page() {
                return Err(malformed("there is no such page or table"));
            }
            self.read_page((number, table), &mut input, limits)
                .map_err(|error| error.in_component(&self.tables.list[table].name))?;
        }
        mem::take(&mut delta.lists).into_iter().try_for_each(|value| self.lists.read(value))?;
        delta.apply(registry, base)
    }

    /// Decodes the packed values that have changed since the last call, and stores them in `world`,
    /// which must be the result of the last [`apply`](Self::apply).
    pub fn complete(&mut self, registry: &Registry, world: World) -> Result<World> {
        let (world, mut values) = self.lists.complete(registry, world)?;
        for table in self.tables.list.iter_mut().filter(|table| !table.pending.is_empty()) {
            values.push(take_pending(table).map_err(|error| error.in_component(&table.name))?);
        }
        if values.is_empty() {
            return Ok(world);
        }
        Delta { values, ..Delta::default() }.apply(registry, Some(world))
    }

    /// Applies the record of one page of a table, and marks the values that it changes as pending.
    fn read_page(
        &mut self,
        (number, table): (u64, usize),
        input: &mut PackedInput,
        limits: &Limits,
    ) -> Result<()> {
        // The offsets that stop being members, and those that become members or get a new entity.
        let gone = input.set()?;
        let fresh = input.set()?;
        let lane_count = input.byte()?.into();
        if lane_count > self.tables.list[table].max_lanes {
            return Err(malformed("a page has more lanes than its shapes"));
        }
        let page = self.tables.page(table, number, limits)?;
        let mask = page.members & !gone | fresh;
        page.members = mask;
        page.widen(lane_count);
        let members = Members::new(mask, fresh);
        let mut changed = ZEROS;
        for lane in &mut page.lanes[..lane_count] {
            lane.unpack(input, &members, &mut changed)?;
        }
        let table = &mut self.tables.list[table];
        if mask.is_empty() {
            table.pages.remove(&number);
            table.pending.remove(&number);
        } else {
            let pending = table.pending.entry(number).or_default();
            *pending = (*pending | fresh | Mask::from_fn(|at| changed[at] != 0)) & mask;
        }
        Ok(())
    }
}

/// Turns the pending values of a table into a section with their ordinary CBOR encoding.
fn take_pending(table: &mut PackedTable) -> Result<Section<'static>> {
    let name = table.name.clone().into();
    let mut section = Section { name, version: table.version, ..Section::default() };
    let bytes = section.bytes.to_mut();
    for (number, offsets) in mem::take(&mut table.pending) {
        let lanes = &table.pages[&number].lanes;
        for offset in offsets.offsets() {
            let mut lanes = lanes.iter();
            let mut word = || lanes.next().map_or(0, |lane| lane.words[offset % PAGE_LEN]);
            // The first word selects the pattern, and the others fill its holes.
            let pattern = table.patterns.get(word() as usize);
            pattern.ok_or_else(|| malformed("there is no such shape"))?.fill(word, bytes)?;
            section.owners.push(Key::new(number, offset));
        }
    }
    Ok(section)
}
