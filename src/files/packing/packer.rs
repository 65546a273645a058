//! The writer's side of packing: turns the difference between two worlds into a block's delta.
//!
//! Each changed page of a type is split into *lanes*, where lane n has the nth 32-bit word of every
//! value. Only the changes to those lanes are written. A value that has no fixed shape, such as one
//! with text, goes to the [`ListWriter`] or into an ordinary section of the delta.
//!
//! Values have the same *shape* if they differ only in their numbers, and a *pattern* is the
//! encoding that they have in common. Each type has a *table* of its patterns and packed pages. The
//! *members* of a page are the offsets, out of 128, whose values are packed. A *keyframe* is a
//! block that holds a whole world.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;

use super::bits::{write_set, write_varint};
use super::lane::{Members, UNCHANGED, ZEROS};
use super::lists::ListWriter;
use super::pattern::Pattern;
use super::tables::{MAX_SHAPES, PackedPage, PackedTables};
use crate::change::PageChange;
use crate::files::delta::{Bytes, Delta, Section};
use crate::id::{Key, PAGE_LEN, WORLD};
use crate::reflect::cbor::{Decoder, Form};
use crate::reflect::flat::{Lane, Rows, Shape};
use crate::reflect::{
    Limits, Policies, RegisteredType, Registry, Result, Selection, streams_except,
};
use crate::storage::{AnyColumn, AnyValue, Mask};
use crate::world::World;

/// A lane takes as much memory for one value as for 128, so a page with fewer values than this does
/// not start to be packed.
const MIN_PACKED: usize = 8;

/// The packed values that a writer has written since the last keyframe. After an error they no
/// longer match the file, and the next block must be a keyframe.
pub struct Packer {
    tables: PackedTables,
    types: BTreeMap<TypeId, TypePatterns>,
    lists: ListWriter,
    /// Scratch space for the words of one page.
    rows: Box<Rows>,
}

/// The table and the patterns of one component type.
#[derive(Default)]
struct TypePatterns {
    /// The number of the type's table, or `None` until the type has a pattern.
    table: Option<usize>,
    /// The shapes that have been seen, each with its pattern, or `None` if it cannot be packed.
    shapes: Vec<(Shape, Option<KnownPattern>)>,
}

/// A pattern that has been written to the file.
#[derive(Clone, Copy)]
struct KnownPattern {
    /// The position of the pattern in its table.
    number: u32,
    /// Splitting a value into words includes a quick check of its round trip, which reads fields by
    /// position. A real reader goes by their names. If this is false the two may disagree, so each
    /// value must be encoded and decoded in full.
    names_match_positions: bool,
}

/// The delta of one block, with counts from which its reading time is estimated.
#[derive(Default)]
pub struct PackedBlock {
    pub delta: Delta<'static>,
    /// How many packed values have changed.
    pub values: usize,
    /// How many words the changed values have.
    pub words: usize,
    /// How many pages and lanes a reader has to unpack.
    pub lanes: usize,
    /// The records of the changed pages, until they are sorted into `delta.pages`.
    bytes: Vec<u8>,
    /// The page number and the table of each record, with its range of `bytes`.
    records: Vec<((u64, usize), Range<usize>)>,
}

/// What one block does to one page of a table. The values' own words are in [`Packer::rows`].
struct PageUpdate {
    /// The page number and the table.
    place: (u64, usize),
    /// The offsets that stop being members.
    gone: Mask,
    /// The offsets that become members, or that now belong to a different entity.
    fresh: Mask,
    /// The number of each value's pattern.
    patterns: Lane,
    /// How many lanes each value has, including `patterns`. It is 0 where no value was read.
    lane_counts: Lane,
}

/// A page of one type that differs between the two worlds.
struct ChangedPage<'a> {
    limits: &'a Limits,
    entry: &'a RegisteredType,
    change: &'a PageChange<'a>,
}

impl Packer {
    pub fn new() -> Self {
        let tables = PackedTables::default();
        Self { tables, types: BTreeMap::new(), lists: ListWriter::default(), rows: Rows::new() }
    }

    /// Forgets all earlier blocks, and packs a whole world as a keyframe.
    pub fn whole(&mut self, registry: &Registry, world: &World) -> Result<PackedBlock> {
        // The rows are large scratch space, and are kept.
        self.tables = PackedTables::default();
        self.types.clear();
        self.lists = ListWriter::default();
        let policies = Policies::of(world);
        let mut block = self.between(registry, &policies.empty_world()?, world)?;
        block.delta.start = Some(policies);
        Ok(block)
    }

    /// Like [`Delta::between`], but packs what it can. `old` must be the last world that was
    /// packed.
    pub fn between(
        &mut self,
        registry: &Registry,
        old: &World,
        new: &World,
    ) -> Result<PackedBlock> {
        if Policies::of(old) != Policies::of(new) {
            return self.whole(registry, new);
        }
        let diff = old.diff(new);
        let mut block =
            PackedBlock { delta: Delta::without_values(registry, &diff), ..Default::default() };
        self.lists.forget(None, block.delta.despawned.iter().copied());
        // Pack the pages first. The streams, which list the changed values of each name and
        // version, then yield only the values that were not packed.
        let streams = streams_except(registry, &diff, |entry, change| {
            self.pack(&ChangedPage { limits: &registry.limits, entry, change }, &mut block)
        })?;
        block.finish_pages();
        for stream in streams {
            let name = stream.name;
            let version = stream.version;
            block.delta.values.extend(Section::of(registry, new, stream, |owner, value, out| {
                // Skip a despawned entity. Its key may have a new owner, whose lists must stay.
                if owner != WORLD && !new.contains(owner) {
                    return Ok(false);
                }
                self.lists.encode((name, version, owner.key()), value, out, registry.limits.depth)
            })?);
        }
        block.delta.lists = mem::take(&mut self.lists.changes);
        Ok(block)
    }

    /// Packs the changed values of a page, as far as they can be packed. Returns their offsets.
    fn pack(&mut self, source: &ChangedPage, block: &mut PackedBlock) -> Result<Mask> {
        let ChangedPage { limits, entry, change } = *source;
        let number = change.number;
        let [was_present, present] = change.masks();
        let known = self.types.entry(entry.component).or_default();
        let page = known.table.and_then(|table| self.tables.list[table].pages.get(&number));
        let members = page.map_or(Mask::EMPTY, |page| page.members);
        if members.is_empty() && present.len() < MIN_PACKED {
            return Ok(Mask::EMPTY);
        }

        // Split the changed values into words, and find the pattern of each.
        let mut packed = change.offsets & present;
        let mut patterns = ZEROS;
        let mut lane_counts = ZEROS;
        if !packed.is_empty() {
            let values = Selection { column: source.column(), number, offsets: packed };
            entry.codec.fill_rows(values, &mut self.rows, limits.depth);
            packed = packed & !self.rows.without_row;
            let mut unverified = self.rows.unverified;
            for (Range { start, end }, (shape, words)) in self.rows.shape_runs() {
                let same_shape = Mask::starting_at(start) ^ Mask::starting_at(end);
                let Some(pattern) = known.pattern(shape, source, start, &mut self.tables, block)?
                else {
                    packed = packed & !same_shape;
                    continue;
                };
                patterns[start..end].fill(pattern.number);
                lane_counts[start..end].fill(1 + words as u32);
                if !pattern.names_match_positions {
                    unverified = unverified | same_shape;
                }
            }
            (packed & unverified).offsets().try_for_each(|at| source.verify(at).map(drop))?;
        }
        // A member leaves the table if its value was removed, or can no longer be packed.
        let gone = members & change.offsets & !packed;
        let Some(table) = known.table.filter(|_| !(packed | gone).is_empty()) else {
            return Ok(Mask::EMPTY);
        };
        // If a new page would exceed the size limit, its values go into ordinary sections.
        let Ok(page) = self.tables.page(table, number, limits) else { return Ok(Mask::EMPTY) };

        // The offsets at which a different entity has taken the place of the old one.
        let recycled = change.recycled();
        let fresh = packed & (!members | recycled);
        // A value is never both in a table and among the lists.
        self.lists.forget(Some(&entry.name), fresh.offsets().map(|at| Key::new(number, at)));
        (!packed).offsets().for_each(|at| lane_counts[at % PAGE_LEN] = 0);
        let update = PageUpdate { place: (number, table), gone, fresh, patterns, lane_counts };
        let changed = block.write_page(page, &update, &self.rows);
        if page.members.is_empty() {
            self.tables.list[table].pages.remove(&number);
        }
        // A value that only moves from a section into the table does not count as changed.
        let moved = fresh & was_present & !recycled;
        block.values += changed.len() - moved.offsets().filter(|&at| source.is_same(at)).count();
        Ok(packed)
    }
}

impl TypePatterns {
    /// The pattern for `shape`, or `None` if values of that shape cannot be packed. A new pattern
    /// is made from the value at `offset`, and is added to `tables` and to `block`.
    fn pattern(
        &mut self,
        shape: Shape,
        source: &ChangedPage,
        offset: usize,
        tables: &mut PackedTables,
        block: &mut PackedBlock,
    ) -> Result<Option<KnownPattern>> {
        let known = self.shapes.iter().find(|&&(seen, _)| seen == shape);
        if known.is_some() || self.shapes.len() == MAX_SHAPES {
            return Ok(known.and_then(|&(_, pattern)| pattern));
        }
        let names_match_positions = source.is_read_in_order(&source.verify(offset)?);
        let RegisteredType { name, version, .. } = source.entry;
        let bytes = source.encode(source.value(offset), &Form::Pattern)?;
        // A pattern that exceeds a limit is no error. Its values are just not packed.
        let mut known = None;
        if let Ok(pattern) = Pattern::parse(&bytes, source.limits.depth)
            && let Ok(table) = tables.add_pattern((name, *version), pattern, source.limits)
        {
            self.table = Some(table);
            block.delta.shapes.push((name.to_string().into(), *version, Bytes(bytes.into())));
            let number = tables.list[table].patterns.len() as u32 - 1;
            known = Some(KnownPattern { number, names_match_positions });
        }
        self.shapes.push((shape, known));
        Ok(known)
    }
}

impl ChangedPage<'_> {
    /// The type's column in the newer world.
    fn column(&self) -> &dyn AnyColumn {
        self.change.columns[1].expect("the newer world has values there")
    }

    /// The newer world's value at `offset`, which must exist.
    fn value(&self, offset: usize) -> &dyn AnyValue {
        self.column().get_any(Key::new(self.change.number, offset)).expect("it has a value")
    }

    fn encode(&self, value: &dyn AnyValue, form: &Form) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.entry.codec.encode_as(form, value, &mut bytes, self.limits.depth).map(|()| bytes)
    }

    /// Encodes the value at `offset`, and fails unless it survives a round trip.
    fn verify(&self, offset: usize) -> Result<Vec<u8>> {
        let RegisteredType { codec, name, .. } = self.entry;
        let value = self.value(offset);
        self.encode(value, &Form::Plain)
            .and_then(|bytes| codec.verify(value, &bytes, self.limits.depth).map(|()| bytes))
            .map_err(|error| error.in_value(self.change.newer_id(offset), name))
    }

    /// Whether the type declares its fields for reading in the order in which `encoded` has them.
    fn is_read_in_order(&self, encoded: &[u8]) -> bool {
        let mut input = Decoder::new(encoded, self.limits.depth).checking_order();
        self.entry.codec.decode(&mut input).is_ok()
            && input.take_doubts().is_none_or(|doubts| !doubts.has_fields_out_of_order)
    }

    /// Whether the value at `offset` has the same encoding in both worlds.
    fn is_same(&self, offset: usize) -> bool {
        let key = Key::new(self.change.number, offset);
        let encode = |column: &dyn AnyColumn| self.encode(column.get_any(key)?, &Form::Plain).ok();
        let [before, after] = self.change.columns;
        before.and_then(encode) == after.and_then(encode)
    }
}

impl PackedBlock {
    /// Applies an update to `page`, and writes a record of it unless nothing changes. Returns the
    /// offsets whose values have changed or are fresh.
    fn write_page(&mut self, page: &mut PackedPage, update: &PageUpdate, rows: &Rows) -> Mask {
        let &PageUpdate { place, gone, fresh, ref patterns, ref lane_counts } = update;
        page.members = page.members & !gone | fresh;
        let out = &mut self.bytes;
        let start = out.len();
        write_set(gone, out);
        write_set(fresh, out);
        // The count of lanes is filled in below, since unchanged lanes at the end are left out.
        let count_at = out.len();
        out.push(0);
        let mut end = out.len();

        // Counts are compared as `i32`, which the default x86 target can do in vectors.
        page.widen(lane_counts.iter().fold(0, |most, &count| most.max(count as i32)) as usize);
        let mut members = None;
        let mut change = ZEROS;
        let mut changed = ZEROS;
        let lanes = [patterns].into_iter().chain(&rows.lanes).zip(&mut page.lanes);
        for (count, (words, lane)) in (1..).zip(lanes) {
            let mut any = 0;
            for at in 0..PAGE_LEN {
                // A word stays as it is if its value was not read, or has fewer words.
                let has_word = if lane_counts[at] as i32 >= count { u32::MAX } else { 0 };
                change[at] = words[at].wrapping_sub(lane.words[at]) & has_word;
                any |= change[at];
            }
            if any == 0 {
                out.push(UNCHANGED);
                continue;
            }
            let members = members.get_or_insert_with(|| Members::new(page.members, fresh));
            lane.pack(&change, members, out);
            (0..PAGE_LEN).for_each(|at| changed[at] |= change[at]);
            out[count_at] = count as u8;
            end = out.len();
            self.lanes += 1;
        }
        let changed = Mask::from_fn(|at| changed[at] != 0) | fresh;
        if (changed | gone).is_empty() {
            out.truncate(start);
        } else {
            out.truncate(end);
            self.records.push((place, start..end));
            self.lanes += 1;
            self.words += changed.len() * page.lanes.len().saturating_sub(1);
        }
        changed
    }

    /// Moves the records into the delta, sorted by page. The types of one page then lie together,
    /// so that compression can find a field that repeats a field of another type.
    fn finish_pages(&mut self) {
        let bytes = mem::take(&mut self.bytes);
        self.records.sort_by_key(|&(place, _)| place);
        // The two varints before each record take about 4 bytes.
        let mut out = Vec::with_capacity(bytes.len() + 4 * self.records.len());
        let mut last = 0;
        for ((number, table), span) in self.records.drain(..) {
            write_varint(number - mem::replace(&mut last, number), &mut out);
            write_varint(table as u64, &mut out);
            out.extend_from_slice(&bytes[span]);
        }
        self.delta.pages = Bytes(out.into());
    }
}
