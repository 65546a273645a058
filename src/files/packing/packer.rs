//! The writer's side: from two worlds to a block.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::ops::Range;

use super::bits::{write_set, write_varint};
use super::lane::{Members, UNCHANGED, ZEROS};
use super::lists::ListWriter;
use super::pattern::Pattern;
use super::tables::{MAX_SHAPES, Page, Tables};
use crate::change::PageChange;
use crate::files::delta::{Bytes, Delta, Section};
use crate::id::{Key, PAGE_LEN, WORLD};
use crate::reflect::cbor::{Decoder, Form};
use crate::reflect::flat::{Lane, Rows, Shape};
use crate::reflect::{Policies, RegisteredType, Registry, Result, Selection, streams_except};
use crate::storage::{AnyColumn, Mask};
use crate::world::World;

/// A lane takes as much memory for one value as for 128, so a page with fewer is not packed.
const MIN_PACKED: usize = 8;

/// What a writer remembers since the last keyframe. After an error it is out of step with the file.
pub struct Packer {
    tables: Tables,
    types: BTreeMap<TypeId, Known>,
    lists: ListWriter,
    rows: Box<Rows>,
}

/// One type's place in the tables.
#[derive(Default)]
struct Known {
    /// `None` until it has a pattern.
    table: Option<usize>,
    /// The shapes that were met, each with its pattern if it got one.
    shapes: Vec<(Shape, Option<KnownPattern>)>,
}

#[derive(Clone, Copy)]
struct KnownPattern {
    number: u32,
    /// A value is read back from its words by position, but a reader goes by names. If this is
    /// false, the two may differ, so each value has to be read back from its encoding.
    names_match_positions: bool,
}

/// A delta, with counts of what is packed in it.
#[derive(Default)]
pub struct Packed {
    pub delta: Delta<'static>,
    /// How many values have changed.
    pub values: usize,
    /// How many words those have.
    pub words: usize,
    /// How many pages and lanes there are to unpack.
    pub lanes: usize,
}

/// The packed part of a block, while it is being written.
#[derive(Default)]
struct Block {
    packed: Packed,
    bytes: Vec<u8>,
    /// A page number and a table, with the place of the page's changes in `bytes`.
    records: Vec<((u64, usize), Range<usize>)>,
}

/// For each row, the number of its pattern, and how many lanes it has with the lane for that.
struct Heads {
    patterns: Lane,
    lanes: Lane,
}

/// A page of one type that differs between the two worlds.
struct Source<'a> {
    registry: &'a Registry,
    entry: &'a RegisteredType,
    change: &'a PageChange<'a>,
}

impl Packer {
    pub fn new() -> Self {
        let (tables, types, lists) = Default::default();
        Self { tables, types, lists, rows: Rows::new() }
    }

    /// A keyframe. It forgets all before.
    pub fn whole(&mut self, registry: &Registry, world: &World) -> Result<Packed> {
        (self.tables, self.types, self.lists) = Default::default();
        let policies = Policies::of(world);
        let mut packed = self.between(registry, &policies.empty_world()?, world)?;
        packed.delta.start = Some(policies);
        Ok(packed)
    }

    /// Like [`Delta::between`]. `older` is the last world that it packed.
    pub fn between(&mut self, registry: &Registry, older: &World, newer: &World) -> Result<Packed> {
        if Policies::of(older) != Policies::of(newer) {
            return self.whole(registry, newer);
        }
        let diff = older.diff(newer);
        let mut block = Block::default();
        block.packed.delta = Delta::without_values(&diff);
        let Delta { despawned, lists, .. } = &mut block.packed.delta;
        self.lists.forget(None, despawned.iter().copied(), lists);
        let streams = streams_except(registry, &diff, |entry, change| {
            self.pack(&Source { registry, entry, change }, &mut block)
        })?;
        let mut packed = block.finish();
        for stream in streams {
            let name = stream.name;
            let version = stream.version;
            let section = Section::of(registry, newer, stream, |owner, value, out| {
                // A despawned entity's key may have a new owner, whose list is not to be touched.
                if owner != WORLD && !newer.contains(owner) {
                    return Ok(false);
                }
                let edits = &mut packed.delta.lists;
                self.lists.encode(registry, (name, version, owner.key()), value, out, edits)
            })?;
            packed.delta.values.extend(section);
        }
        Ok(packed)
    }

    /// Returns the offsets whose values it has dealt with.
    fn pack(&mut self, source: &Source, block: &mut Block) -> Result<Mask> {
        let Source { registry, entry, change } = *source;
        let number = change.number;
        let present = change.masks()[1];
        let known = self.types.entry(entry.component).or_default();
        let page = known.table.and_then(|table| self.tables.list[table].pages.get(&number));
        let held = page.map_or(Mask::EMPTY, |page| page.mask);
        if held.is_empty() && present.len() < MIN_PACKED {
            return Ok(Mask::EMPTY);
        }

        let mut taken = change.offsets & present;
        let mut heads = Heads { patterns: ZEROS, lanes: ZEROS };
        if !taken.is_empty() {
            let values = Selection { column: source.column(), number, offsets: taken };
            entry.codec.fill_rows(values, &mut self.rows, registry.limits.depth);
            taken = taken & !self.rows.unfit;
            let mut unproven = self.rows.unproven;
            for (offsets, (shape, words)) in self.rows.stretches() {
                let Range { start, end } = offsets;
                let stretch = Mask::starting_at(start) ^ Mask::starting_at(end);
                let Some(pattern) = known.pattern(shape, source, start, &mut self.tables, block)?
                else {
                    taken = taken & !stretch;
                    continue;
                };
                heads.patterns[start..end].fill(pattern.number);
                heads.lanes[start..end].fill(1 + words as u32);
                if !pattern.names_match_positions {
                    unproven = unproven | stretch;
                }
            }
            (taken & unproven).offsets().try_for_each(|offset| source.verify(offset))?;
        }
        let gone = held & change.offsets & !taken;
        let Some(table) = known.table.filter(|_| !(taken | gone).is_empty()) else {
            return Ok(Mask::EMPTY);
        };
        // Past the limit, values are left to their sections.
        let Ok(page) = self.tables.page(table, number, &registry.limits) else {
            return Ok(Mask::EMPTY);
        };

        let recycled = change.recycled();
        let fresh = taken & (!held | recycled);
        let keys = fresh.offsets().map(|offset| Key::new(number, offset));
        self.lists.forget(Some(&entry.name), keys, &mut block.packed.delta.lists);
        let changed =
            block.write_page((number, table), page, [gone, fresh, taken], &mut heads, &self.rows);
        if page.mask.is_empty() {
            self.tables.list[table].pages.remove(&number);
        }
        let joined = fresh & change.masks()[0] & !recycled;
        block.packed.values +=
            changed.len() - joined.offsets().filter(|&it| source.is_unchanged(it)).count();
        Ok(taken)
    }
}

impl Known {
    /// The pattern of the value at `offset`, which is stated if it is new.
    fn pattern(
        &mut self,
        shape: Shape,
        source: &Source,
        offset: usize,
        tables: &mut Tables,
        block: &mut Block,
    ) -> Result<Option<KnownPattern>> {
        let known = self.shapes.iter().find(|(it, _)| *it == shape);
        if known.is_some() || self.shapes.len() == MAX_SHAPES {
            return Ok(known.and_then(|&(_, pattern)| pattern));
        }
        source.verify(offset)?;
        let names_match_positions = source.is_read_in_order(offset)?;
        let RegisteredType { name, version, .. } = source.entry;
        let limits = &source.registry.limits;
        let bytes = source.encode(source.column(), offset, &Form::Pattern)?;
        let table = Pattern::parse(&bytes, limits.depth)
            .and_then(|pattern| tables.add_pattern((name, *version), pattern, limits));
        let pattern = table.ok().map(|table| {
            self.table = Some(table);
            block.packed.delta.shapes.push((
                name.to_string().into(),
                *version,
                Bytes(bytes.into()),
            ));
            let number = tables.list[table].patterns.len() as u32 - 1;
            KnownPattern { number, names_match_positions }
        });
        self.shapes.push((shape, pattern));
        Ok(pattern)
    }
}

impl Source<'_> {
    fn column(&self) -> &dyn AnyColumn {
        self.change.columns[1].expect("the newer world has values there")
    }

    fn encode(&self, column: &dyn AnyColumn, offset: usize, form: &Form) -> Result<Vec<u8>> {
        let value = column.get_any(Key::new(self.change.number, offset)).expect("it has a value");
        let mut bytes = Vec::new();
        self.entry
            .codec
            .encode_as(form, value, &mut bytes, self.registry.limits.depth)
            .map(|()| bytes)
    }

    /// Fails unless the value comes back from its encoding.
    fn verify(&self, offset: usize) -> Result<()> {
        let value =
            self.column().get_any(Key::new(self.change.number, offset)).expect("it has a value");
        let bytes = self.encode(self.column(), offset, &Form::Plain);
        let verified =
            bytes.and_then(|it| self.entry.codec.verify(value, &it, self.registry.limits.depth));
        verified.map_err(|error| {
            error.in_entity(self.change.newer_id(offset)).in_component(&self.entry.name)
        })
    }

    /// Whether the type reads each field under the name that it writes in that position.
    fn is_read_in_order(&self, offset: usize) -> Result<bool> {
        let bytes = self.encode(self.column(), offset, &Form::Plain)?;
        let mut input = Decoder::new(&bytes, self.registry.limits.depth).checking_order();
        let is_read = self.entry.codec.decode(&mut input).is_ok();
        Ok(is_read && input.take_doubts().is_none_or(|doubts| !doubts.has_fields_out_of_order))
    }

    fn is_unchanged(&self, offset: usize) -> bool {
        let [before, after] =
            self.change.columns.map(|it| self.encode(it?, offset, &Form::Plain).ok());
        before == after
    }
}

impl Block {
    /// Brings a page up to date with the `taken` rows. Returns the offsets that changed.
    fn write_page(
        &mut self,
        place: (u64, usize),
        page: &mut Page,
        [gone, fresh, taken]: [Mask; 3],
        Heads { patterns, lanes: lens }: &mut Heads,
        rows: &Rows,
    ) -> Mask {
        page.mask = page.mask & !gone | fresh;
        let start = self.bytes.len();
        let out = &mut self.bytes;
        let mut members = None;
        write_set(gone, out);
        write_set(fresh, out);
        let count_at = out.len();
        out.push(0);

        // A word that a value does not have, or that was not read, stays as it is.
        (!taken).offsets().for_each(|at| lens[at % PAGE_LEN] = 0);
        page.widen(lens.iter().fold(0, |most, &len| most.max(len as i32)) as usize);
        let mut change = ZEROS;
        let mut changed = ZEROS;
        let mut end = out.len();
        let lanes = [&*patterns].into_iter().chain(&rows.lanes).zip(&mut page.tracks);
        for (count, (words, track)) in (1..).zip(lanes) {
            let mut any = 0;
            for at in 0..PAGE_LEN {
                let has = if lens[at] as i32 >= count { u32::MAX } else { 0 };
                change[at] = words[at].wrapping_sub(track.words[at]) & has;
                any |= change[at];
            }
            if any == 0 {
                out.push(UNCHANGED);
                continue;
            }
            let members = members.get_or_insert_with(|| Members::new(page.mask, fresh));
            track.pack(&change, members, out);
            (0..PAGE_LEN).for_each(|at| changed[at] |= change[at]);
            (out[count_at], end) = (count as u8, out.len());
            self.packed.lanes += 1;
        }
        let changed = Mask::from_fn(|at| changed[at] != 0) | fresh;
        if (changed | gone).is_empty() {
            out.truncate(start);
        } else {
            out.truncate(end);
            self.records.push((place, start..end));
            self.packed.lanes += 1;
            self.packed.words += changed.len() * page.tracks.len().saturating_sub(1);
        }
        changed
    }

    /// The types of one page go together, so that compression finds a field that repeats another.
    fn finish(self) -> Packed {
        let Self { mut packed, bytes, mut records } = self;
        records.sort_by_key(|&(place, _)| place);
        let mut out = Vec::with_capacity(bytes.len() + 4 * records.len());
        let mut last = 0;
        for ((number, table), span) in records {
            write_varint(number - std::mem::replace(&mut last, number), &mut out);
            write_varint(table as u64, &mut out);
            out.extend_from_slice(&bytes[span]);
        }
        packed.delta.pages = Bytes(out.into());
        packed
    }
}
