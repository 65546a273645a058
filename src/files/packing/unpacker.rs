//! The reader's side: from blocks to a world.

use std::collections::BTreeMap;
use std::mem;

use super::bits::{Input, malformed};
use super::lane::{Members, ZEROS};
use super::lists::ListReader;
use super::pattern::Pattern;
use super::tables::{Table, Tables};
use crate::files::delta::{Delta, Section};
use crate::id::{Key, PAGE_LEN};
use crate::reflect::{Limits, Registry, Result};
use crate::storage::Mask;
use crate::world::World;

/// What a reader remembers since the last keyframe. After an error it is out of step with the file.
#[derive(Default)]
pub struct Unpacker {
    tables: Tables,
    /// By table and page, the values that have changed and are not yet in the world.
    pending: BTreeMap<(usize, u64), Mask>,
    lists: ListReader,
}

impl Unpacker {
    /// Like [`Delta::apply`], but the packed values wait for [`complete`](Self::complete).
    pub fn apply(
        &mut self,
        registry: &Registry,
        mut delta: Delta,
        base: Option<World>,
    ) -> Result<World> {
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
        let mut input = Input(&pages);
        let mut number = 0_u64;
        while !input.0.is_empty() {
            number = number.saturating_add(input.varint()?);
            let table =
                usize::try_from(input.varint()?).ok().filter(|&it| it < self.tables.list.len());
            let table = table.filter(|_| number <= Key(u64::MAX).page());
            let table = table.ok_or_else(|| malformed("there is no such page or table"))?;
            self.read_page(table, number, &mut input, limits)
                .map_err(|error| error.in_component(&self.tables.list[table].name))?;
        }
        mem::take(&mut delta.lists).into_iter().try_for_each(|value| self.lists.read(value))?;
        delta.apply(registry, base)
    }

    /// Decodes the values that are waiting, into the world of the last [`apply`](Self::apply).
    pub fn complete(&mut self, registry: &Registry, world: World) -> Result<World> {
        let (world, mut values) = self.lists.complete(registry, world)?;
        let pending = Vec::from_iter(mem::take(&mut self.pending));
        for pages in pending.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            let table = &self.tables.list[pages[0].0.0];
            let pages = pages.iter().map(|&((_, number), offsets)| (number, offsets));
            values.push(section(table, pages).map_err(|error| error.in_component(&table.name))?);
        }
        if values.is_empty() {
            return Ok(world);
        }
        Delta { values, ..Delta::default() }.apply(registry, Some(world))
    }

    fn read_page(
        &mut self,
        table: usize,
        number: u64,
        input: &mut Input,
        limits: &Limits,
    ) -> Result<()> {
        let gone = input.set()?;
        let fresh = input.set()?;
        let lanes = input.byte()?.into();
        if lanes > self.tables.list[table].lanes {
            return Err(malformed("a page has more lanes than its shapes"));
        }
        let page = self.tables.page(table, number, limits)?;
        page.mask = page.mask & !gone | fresh;
        page.widen(lanes);
        let members = Members::new(page.mask, fresh);
        let mut changed = ZEROS;
        page.tracks[..lanes]
            .iter_mut()
            .try_for_each(|it| it.unpack(input, &members, &mut changed))?;
        if page.mask.is_empty() {
            self.tables.list[table].pages.remove(&number);
            self.pending.remove(&(table, number));
        } else {
            let pending = self.pending.entry((table, number)).or_default();
            *pending = (*pending | fresh | Mask::from_fn(|at| changed[at] != 0)) & page.mask;
        }
        Ok(())
    }
}

/// Some values of a table, in the encoding that any other has.
fn section(table: &Table, pages: impl Iterator<Item = (u64, Mask)>) -> Result<Section<'_>> {
    let mut owners = Vec::new();
    let mut bytes = Vec::new();
    for (number, offsets) in pages {
        let tracks = &table.pages[&number].tracks;
        for offset in offsets.offsets() {
            let mut tracks = tracks.iter();
            let mut word = || tracks.next().map_or(0, |track| track.words[offset % PAGE_LEN]);
            let pattern = table.patterns.get(word() as usize);
            pattern.ok_or_else(|| malformed("there is no such shape"))?.fill(word, &mut bytes)?;
            owners.push(Key::new(number, offset));
        }
    }
    let name = table.name.as_str().into();
    let version = table.version;
    Ok(Section { name, version, removed: Vec::new(), owners, bytes: bytes.into() })
}
