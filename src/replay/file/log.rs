//! Writes and reads a replay's *log*: the blocks of its file that hold inputs, edits and hashes.
//!
//! The log is append-only. Each block encodes one [`LogEntry`], which may override earlier ones.
//!
//! A *digest* is a short hash of one tick's world. It is stored as a *row*: 4 bytes for the hash of
//! the whole world, then 2 bytes for each component name that the log has declared so far. All are
//! little-endian, and 0 means no hash.
//!
//! *The block's tick* is the tick in a block's head, which is the entry's `from_tick`. A *schema*
//! describes the layout of a type, so that a loader can tell whether the type's hashes are still
//! valid. `I` is the type of a tick's input.

use std::collections::BTreeMap;
use std::io::{Read, Seek, Write};
use std::mem;
use std::num::{NonZeroU16, NonZeroU32};

use serde::{Deserialize, Serialize};

use super::edit::SavedEdit;
use crate::files::{Bytes, Recorder, Recording, Result, VERSION_NOTE, invalid};
use crate::paged::PagedVec;
use crate::reflect::cbor::{self, Decoder};
use crate::reflect::{
    Limits, Registry, RegistryError, Schema, Storable, decode_strictly, encode_verified,
};
use crate::replay::checkpoints::Checkpoint;
use crate::replay::hashes::{Digest, Hashes};
use crate::replay::hooks::LogEntry;
use crate::time::{Frame, Stage};

/// The nesting limit for the CBOR of a [`Body`]. A user's inputs and values do not count towards
/// it, since the body holds them as byte strings.
const DEPTH: usize = 12;

/// The body of a log block. The names of the fields are part of the format in `docs/format.md`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Body<'a> {
    /// The component names that this block declares, because no earlier block has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    names: Vec<String>,
    /// The schema of each of `names`.
    #[serde(skip_serializing_if = "Vec::is_empty", borrow)]
    schemas: Vec<Bytes<'a>>,
    /// The row of the first world's digest.
    #[serde(skip_serializing_if = "<[u8]>::is_empty", borrow)]
    start: Bytes<'a>,
    /// Encoded inputs, one after another, from the block's tick on.
    #[serde(skip_serializing_if = "<[u8]>::is_empty", borrow)]
    inputs: Bytes<'a>,
    /// A row for each tick from the block's tick on.
    #[serde(skip_serializing_if = "<[u8]>::is_empty", borrow)]
    hashes: Bytes<'a>,
    /// The encoded input of the block's tick, written before that tick is simulated. Unless a later
    /// block adds an input, the tick has failed or the process has ended during it.
    #[serde(skip_serializing_if = "<[u8]>::is_empty", borrow)]
    failed: Bytes<'a>,
    /// A tick whose edits are removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    unedited: Option<u64>,
    /// Edits that are added.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    edits: Vec<SavedEdit>,
}

/// Encodes the entries of one file's log.
pub struct LogWriter {
    registry: Registry,
    /// The component names declared so far, in the order of their hashes in a row.
    names: Vec<String>,
    /// The note for the next block. Only the first block has one, which repeats the format version.
    note: &'static str,
}

impl LogWriter {
    pub fn new(registry: &Registry) -> Self {
        Self { registry: registry.clone(), names: Vec::new(), note: VERSION_NOTE }
    }

    /// Appends an entry to the recording, as a log block followed by the entry's world, if any.
    pub fn append<I: Storable>(
        &mut self,
        recorder: &mut Recorder<impl Write>,
        entry: &LogEntry<I>,
    ) -> Result<()> {
        // Declare new names first, so that the rows of this block have room for them.
        let mut new_names = Vec::new();
        let mut schemas = Vec::new();
        let digests = entry.start_digest.into_iter().chain(entry.digests.iter().flatten());
        for name in digests.flat_map(|digest| digest.names.keys()) {
            if !self.names.contains(name) {
                self.names.push(name.clone());
                new_names.push(name.clone());
                let schema = self.registry.entry(name).map(|known| known.schema().to_bytes());
                schemas.push(Bytes(schema.unwrap_or_default().into()));
            }
        }
        let edits = entry.edits.iter().map(|edit| SavedEdit::new(&self.registry, entry.tick, edit));
        let body = Body {
            names: new_names,
            schemas,
            start: self.encode_rows(entry.start_digest.into_iter().map(Some)),
            inputs: self.encode_inputs(entry.from_tick, entry.inputs)?,
            hashes: self.encode_rows(entry.digests.iter().map(Option::as_ref)),
            failed: self.encode_inputs(entry.from_tick, entry.failed.as_slice())?,
            unedited: entry.removes_edits.then_some(entry.tick),
            edits: edits.collect::<Result<_, _>>()?,
        };
        let mut bytes = Vec::new();
        cbor::encode(&body, &mut bytes, DEPTH)?;
        let frame = entry.checkpoint.map(|checkpoint| frame_of(entry.tick, checkpoint));
        recorder.append_log(entry.from_tick, mem::take(&mut self.note), &bytes, frame)
    }

    /// Concatenates the inputs of consecutive ticks. Fails if one would not survive a round trip.
    fn encode_inputs<I: Storable>(&self, from_tick: u64, inputs: &[&I]) -> Result<Bytes<'static>> {
        let mut bytes = Vec::new();
        for (&input, tick) in inputs.iter().zip(from_tick..=u64::MAX) {
            encode_verified(input, &mut bytes, self.registry.limits.depth)
                .map_err(of_input(tick))?;
        }
        Ok(Bytes(bytes.into()))
    }

    /// Concatenates a row for each digest. The row of a missing digest is all zeros.
    fn encode_rows<'a>(&self, digests: impl Iterator<Item = Option<&'a Digest>>) -> Bytes<'static> {
        let mut rows = Vec::new();
        for digest in digests {
            rows.extend(digest.map_or(0, |digest| digest.whole.get()).to_le_bytes());
            for name in &self.names {
                let hash = digest.and_then(|digest| digest.names.get(name));
                rows.extend(hash.map_or(0, |hash| hash.get()).to_le_bytes());
            }
        }
        Bytes(rows.into())
    }
}

/// A checkpoint as a frame of the recording. An edited tick gets two stages, so that the
/// `stillframe` command can tell the edits from the work of the systems.
pub fn frame_of(tick: u64, Checkpoint { world, unedited }: &Checkpoint) -> Frame {
    let mut frame = Frame::new(tick, world.clone());
    if let Some(unedited) = unedited {
        frame.stages =
            vec![Stage::new("systems", unedited.clone()), Stage::new("edit", world.clone())];
    }
    frame
}

/// The contents of a file's log, after all its blocks have been applied in order.
pub struct ReplayLog<I> {
    /// The tick of the first world. The inputs and the hashes begin with the tick after it.
    pub first_tick: u64,
    pub inputs: PagedVec<I>,
    /// The input with which the tick after the last has failed, or was being simulated.
    pub failed: Option<I>,
    pub(super) hashes: Hashes,
    /// The digest of the first world, before any edit.
    pub(super) start_digest: Option<Digest>,
    /// The schema that each named type had when the file was written.
    pub(super) schemas: BTreeMap<String, Schema>,
    /// The edits of each tick, in the order in which they were made.
    pub(super) edits: BTreeMap<u64, Vec<SavedEdit>>,
    /// The component names declared so far, in the order of their hashes in a row.
    names: Vec<String>,
}

/// Questions that only the `stillframe` command asks.
#[cfg(feature = "cli")]
impl<I> ReplayLog<I> {
    pub fn last_tick(&self) -> u64 {
        self.first_tick + self.inputs.len() as u64
    }

    /// The first tick for which the two logs have different hashes, with the component names that
    /// differ. A tick is skipped unless both logs have a hash for it.
    pub fn first_hash_mismatch(&self, other: &Self) -> Option<(u64, Vec<String>)> {
        let first = self.first_tick.max(other.first_tick);
        let last = self.last_tick().min(other.last_tick());
        (first..last).find_map(|previous| {
            let digest = |log: &Self| log.hashes.get((previous - log.first_tick) as usize);
            Some((previous + 1, digest(self)?.differences(&digest(other)?)?))
        })
    }
}

impl<R: Read + Seek> Recording<R> {
    /// Reads the whole log. Returns `None` if the recording is not the file of a replay.
    pub(crate) fn log<I: Clone + Storable>(&mut self) -> Result<Option<ReplayLog<I>>> {
        let Some(first_frame) = self.frame_infos().next() else { return Ok(None) };
        let mut log = ReplayLog {
            first_tick: first_frame.tick,
            inputs: PagedVec::default(),
            failed: None,
            hashes: Hashes::default(),
            start_digest: None,
            schemas: BTreeMap::new(),
            edits: BTreeMap::new(),
            names: Vec::new(),
        };
        let mut total_bytes = 0;
        self.visit_log(|tick, body, limits| {
            // The whole log stays in memory, so the limit applies to all its blocks together.
            total_bytes += body.len() as u64;
            limits.check_decompressed(total_bytes)?;
            log.apply(tick, cbor::decode(body, DEPTH)?, limits)
        })?;
        // No valid body is empty, so there were no bytes only if there were no blocks.
        Ok((total_bytes > 0).then_some(log))
    }
}

impl<I: Clone + Storable> ReplayLog<I> {
    /// Applies the next block, whose tick is `tick`. Its inputs replace or add those from `tick`
    /// on, and any later inputs stay. All earlier hashes from `tick` on are dropped.
    fn apply(&mut self, tick: u64, body: Body, limits: &Limits) -> Result<()> {
        // The index of a tick's input and hash is the offset of the tick before it.
        let previous_tick = tick.checked_sub(1);
        let Some(first_index) = previous_tick.and_then(|previous| self.offset_of(previous)) else {
            return Err(invalid(format!("no input leads up to tick {tick}")));
        };
        let schemas = body.schemas.iter().map(|bytes| Schema::from_bytes(bytes));
        self.schemas.extend(body.names.iter().cloned().zip(schemas));
        self.names.extend(body.names);
        self.start_digest = self.start_digest.take().or_else(|| self.decode_row(&body.start));

        let mut decoder = Decoder::new(&body.inputs, limits.depth);
        for (tick, index) in (tick..=u64::MAX).zip(first_index..) {
            if decoder.is_at_end() {
                break;
            }
            let input = decode_strictly(&mut decoder, limits.depth).map_err(of_input(tick))?;
            if index < self.inputs.len() {
                self.inputs[index] = input;
            } else {
                // The run has advanced, so an earlier failure no longer applies.
                self.inputs.push(input);
                self.failed = None;
                self.check_size(limits)?;
            }
        }
        // Bytes are left over only if there are inputs beyond tick `u64::MAX`.
        decoder.finish()?;
        if !body.failed.is_empty() {
            let failed =
                decode_strictly(&mut Decoder::new(&body.failed, limits.depth), limits.depth);
            self.failed = Some(failed.map_err(of_input(tick))?);
        }

        if let Some(tick) = body.unedited {
            self.edits.remove(&tick);
        }
        for edit in body.edits {
            if self.offset_of(edit.tick).is_none() {
                return Err(invalid(format!("there is no tick {} to edit", edit.tick)));
            }
            self.edits.entry(edit.tick).or_default().push(edit);
        }
        // New names have made every row longer.
        self.check_size(limits)?;
        self.replace_hashes(first_index, &body.hashes)
    }

    /// The distance from `first_tick` to `tick`, or `None` if the log does not have `tick`.
    fn offset_of(&self, tick: u64) -> Option<usize> {
        let offset = usize::try_from(tick.checked_sub(self.first_tick)?).ok()?;
        (offset <= self.inputs.len()).then_some(offset)
    }

    /// Replaces all hashes from `first_index` on by the rows in `bytes`.
    fn replace_hashes(&mut self, first_index: usize, bytes: &[u8]) -> Result<()> {
        let rows = bytes.chunks_exact(self.row_len());
        if !rows.remainder().is_empty() || first_index + rows.len() > self.inputs.len() {
            return Err(invalid("the hashes do not fit the inputs"));
        }
        self.hashes.truncate(first_index);
        for (row, index) in rows.zip(first_index..) {
            if let Some(digest) = self.decode_row(row) {
                self.hashes.insert(index, digest);
            }
        }
        Ok(())
    }

    /// Decodes one row. Returns `None` if the row is absent, or says that its tick has no hash.
    fn decode_row(&self, row: &[u8]) -> Option<Digest> {
        let (whole, rest) = row.split_first_chunk()?;
        let (hashes, _) = rest.as_chunks();
        let names = self.names.iter().zip(hashes).filter_map(|(name, &hash)| {
            Some((name.clone(), NonZeroU16::new(u16::from_le_bytes(hash))?))
        });
        Some(Digest { whole: NonZeroU32::new(u32::from_le_bytes(*whole))?, names: names.collect() })
    }

    /// The bytes in a row, with the names that have been declared so far.
    fn row_len(&self) -> usize {
        size_of::<u32>() + size_of::<u16>() * self.names.len()
    }

    /// Fails if the inputs and hashes could take more memory than the limits allow. Each tick takes
    /// room for an input and a hash of every name, however few bytes the file spends on it.
    fn check_size(&self, limits: &Limits) -> Result<()> {
        let per_tick = (size_of::<I>() + self.row_len()) as u64;
        Ok(limits.check_decompressed(per_tick.saturating_mul(self.inputs.len() as u64))?)
    }
}

/// Returns a function that adds to an error which tick's input it is about.
fn of_input(tick: u64) -> impl Fn(RegistryError) -> RegistryError {
    move |error| error.in_context(format_args!("the input of tick {tick}"))
}
