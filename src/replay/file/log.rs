//! The blocks of a recording that hold a replay's inputs, edits and hashes.

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::num::{NonZeroU16, NonZeroU32};

use serde::{Deserialize, Serialize};

use super::edit::SavedEdit;
use crate::files::{Bytes, FileError, Recording, Result, invalid};
use crate::paged::PagedVec;
use crate::reflect::cbor::{self, Decoder};
use crate::reflect::{
    Limits, Registry, RegistryError, Schema, Storable, decode_whole, encode_verified,
};
use crate::replay::edits::KeptEdit;
use crate::replay::hashes::{Digest, Hashes};

/// The body's own lists nest no deeper than this. Inputs and values are bytes to it.
const DEPTH: usize = 8;

/// `docs/format.md` says what each field means.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Body<'a> {
    /// Those that no earlier block has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    names: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty", borrow)]
    schemas: Vec<Bytes<'a>>,
    #[serde(skip_serializing_if = "<[u8]>::is_empty", borrow)]
    start: Bytes<'a>,
    #[serde(skip_serializing_if = "<[u8]>::is_empty", borrow)]
    inputs: Bytes<'a>,
    #[serde(skip_serializing_if = "<[u8]>::is_empty", borrow)]
    hashes: Bytes<'a>,
    #[serde(skip_serializing_if = "<[u8]>::is_empty", borrow)]
    failed: Bytes<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unedited: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    edits: Vec<SavedEdit>,
}

/// What one block is to say of the ticks from `tick` on.
pub struct Block<'a, I> {
    pub tick: u64,
    /// The digest of the first world, before any edit.
    pub start: Option<&'a Digest>,
    pub inputs: &'a [&'a I],
    pub digests: &'a [Option<&'a Digest>],
    pub failed: Option<&'a I>,
    /// A tick whose edits are removed.
    pub unedited: Option<u64>,
    /// Edits that are added, with their tick.
    pub edits: (u64, &'a [KeptEdit]),
}

impl<I> Block<'_, I> {
    pub fn at(tick: u64) -> Self {
        let (start, inputs, digests, failed, unedited, edits) = Default::default();
        Self { tick, start, inputs, digests, failed, unedited, edits }
    }
}

/// The names that a file's blocks have stated, in the order of their hashes.
#[derive(Default)]
pub struct Names(Vec<String>);

impl Names {
    /// The body of a block.
    pub fn encode<I: Storable>(
        &mut self,
        registry: &Registry,
        block: &Block<I>,
    ) -> Result<Vec<u8>> {
        let stated = self.0.len();
        let digests = block.start.iter().chain(block.digests.iter().flatten());
        for name in digests.flat_map(|digest| digest.names.keys()) {
            if !self.0.contains(name) {
                self.0.push(name.clone());
            }
        }
        let names = self.0[stated..].to_vec();
        let schema = |name: &String| registry.entry(name).map(|entry| entry.schema().to_bytes());
        let schemas = names.iter().map(|name| Bytes(schema(name).unwrap_or_default().into()));
        let encode = |inputs: &[&I]| {
            let mut bytes = Vec::new();
            for (input, tick) in inputs.iter().zip(block.tick..=u64::MAX) {
                encode_verified(*input, &mut bytes, registry.limits.depth)
                    .map_err(of_input(tick))?;
            }
            Ok::<_, FileError>(Bytes(bytes.into()))
        };
        let (edited_tick, edits) = block.edits;
        let edits = edits.iter().map(|edit| SavedEdit::new(registry, edited_tick, edit));
        let body = Body {
            schemas: schemas.collect(),
            names,
            start: self.rows(block.start.map(Some).as_slice()),
            inputs: encode(block.inputs)?,
            hashes: self.rows(block.digests),
            failed: encode(block.failed.as_slice())?,
            unedited: block.unedited,
            edits: edits.collect::<Result<_, _>>()?,
        };
        let mut bytes = Vec::new();
        cbor::encode(&body, &mut bytes, DEPTH)?;
        Ok(bytes)
    }

    fn rows(&self, digests: &[Option<&Digest>]) -> Bytes<'static> {
        let mut rows = Vec::new();
        for digest in digests {
            rows.extend(digest.map_or(0, |digest| digest.whole.get()).to_le_bytes());
            for name in &self.0 {
                let part = digest.and_then(|digest| digest.names.get(name));
                rows.extend(part.map_or(0, |part| part.get()).to_le_bytes());
            }
        }
        Bytes(rows.into())
    }

    /// The inverse of [`rows`](Self::rows), for one. `None` if its tick has no hash.
    fn digest(&self, row: &[u8]) -> Option<Digest> {
        let (whole, parts) = row.split_first_chunk()?;
        let parts =
            parts.as_chunks().0.iter().map(|&part| NonZeroU16::new(u16::from_le_bytes(part)));
        let names = self.0.iter().zip(parts).filter_map(|(name, part)| Some((name.clone(), part?)));
        Some(Digest { whole: NonZeroU32::new(u32::from_le_bytes(*whole))?, names: names.collect() })
    }
}

/// What all of a file's blocks say together.
pub struct Log<I> {
    /// The tick of the first world. The inputs and the hashes begin with the one after it.
    pub first_tick: u64,
    pub inputs: PagedVec<I>,
    pub failed: Option<I>,
    pub hashes: Hashes,
    /// The digest of the first world.
    pub start: Option<Digest>,
    pub schemas: BTreeMap<String, Schema>,
    pub edits: BTreeMap<u64, Vec<SavedEdit>>,
    names: Names,
    /// The size of the bodies so far.
    read_bytes: u64,
}

#[cfg(feature = "live")]
impl<I> Log<I> {
    #[cfg(feature = "cli")]
    pub fn last_tick(&self) -> u64 {
        self.first_tick + self.inputs.len() as u64
    }

    /// The first tick for which both have a hash and those differ, with the names that do.
    #[cfg(feature = "cli")]
    pub fn parting(&self, other: &Self) -> Option<(u64, Vec<String>)> {
        let digest = |log: &Self, before: u64| log.hashes.get((before - log.first_tick) as usize);
        (self.first_tick.max(other.first_tick)..self.last_tick().min(other.last_tick())).find_map(
            |before| {
                Some((before + 1, digest(self, before)?.differences(&digest(other, before)?)?))
            },
        )
    }
}

impl<R: Read + Seek> Recording<R> {
    /// `None` unless it is the file of a replay.
    pub(crate) fn log<I: Clone + Storable>(&mut self) -> Result<Option<Log<I>>> {
        let Some(first_tick) = self.frame_infos().next().map(|it| it.tick) else { return Ok(None) };
        let mut log = None;
        self.visit_log(|tick, body, limits| {
            log.get_or_insert_with(|| Log::new(first_tick)).read(tick, body, limits)
        })?;
        Ok(log)
    }
}

impl<I: Clone + Storable> Log<I> {
    fn new(first_tick: u64) -> Self {
        let (inputs, failed, hashes, start, schemas, edits, names, read_bytes) = Default::default();
        Self { first_tick, inputs, failed, hashes, start, schemas, edits, names, read_bytes }
    }

    fn read(&mut self, tick: u64, body: &[u8], limits: &Limits) -> Result<()> {
        self.read_bytes += body.len() as u64;
        limits.check_decompressed(self.read_bytes)?;
        let Body { names, schemas, start: start_row, inputs, hashes, failed, unedited, edits } =
            cbor::decode(body, DEPTH)?;
        let start = tick.checked_sub(self.first_tick).and_then(|it| it.checked_sub(1));
        let start = start.filter(|&it| it <= self.inputs.len() as u64);
        let start =
            start.ok_or_else(|| invalid(format!("no input leads up to tick {tick}")))? as usize;
        let schemas = schemas.iter().map(|bytes| Schema::from_bytes(bytes));
        self.schemas.extend(names.iter().cloned().zip(schemas));
        self.names.0.extend(names);
        self.start = self.start.take().or_else(|| self.names.digest(&start_row));

        let mut decoder = Decoder::new(&inputs, limits.depth);
        for (tick, at) in (tick..=u64::MAX).zip(start..) {
            if decoder.is_at_end() {
                break;
            }
            let input = decode_whole(&mut decoder, limits.depth).map_err(of_input(tick))?;
            if at < self.inputs.len() {
                self.inputs[at] = input;
            } else {
                self.inputs.push(input);
                self.failed = None;
                self.check_size(limits)?;
            }
        }
        decoder.finish()?;
        if !failed.is_empty() {
            let failed = decode_whole(&mut Decoder::new(&failed, limits.depth), limits.depth);
            self.failed = Some(failed.map_err(of_input(tick))?);
        }
        self.read_edits(unedited, edits)?;
        self.check_size(limits)?;
        self.read_hashes(start, &hashes)
    }

    fn read_edits(&mut self, unedited: Option<u64>, edits: Vec<SavedEdit>) -> Result<()> {
        if let Some(tick) = unedited {
            self.edits.remove(&tick);
        }
        for edit in edits {
            let place = edit.tick.checked_sub(self.first_tick);
            if place.is_none_or(|place| place > self.inputs.len() as u64) {
                return Err(invalid(format!("there is no tick {} to edit", edit.tick)));
            }
            self.edits.entry(edit.tick).or_default().push(edit);
        }
        Ok(())
    }

    fn read_hashes(&mut self, start: usize, bytes: &[u8]) -> Result<()> {
        let rows = bytes.chunks_exact(self.row_len());
        if !rows.remainder().is_empty() || start + rows.len() > self.inputs.len() {
            return Err(invalid("the hashes do not fit the inputs"));
        }
        self.hashes.truncate(start);
        for (row, at) in rows.zip(start..) {
            if let Some(digest) = self.names.digest(row) {
                self.hashes.insert(at, digest);
            }
        }
        Ok(())
    }

    fn row_len(&self) -> usize {
        size_of::<u32>() + size_of::<u16>() * self.names.0.len()
    }

    /// Each tick takes room for every name, however few bytes the file spends on it.
    fn check_size(&self, limits: &Limits) -> Result<()> {
        let per_tick = (size_of::<I>() + self.row_len()) as u64;
        Ok(limits.check_decompressed(per_tick.saturating_mul(self.inputs.len() as u64))?)
    }
}

fn of_input(tick: u64) -> impl Fn(RegistryError) -> RegistryError {
    move |error| error.in_context(format_args!("the input of tick {tick}"))
}
