//! The blocks of a recording that hold a replay's inputs and hashes.

use std::io::{Read, Seek};
use std::num::{NonZeroU16, NonZeroU32};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::files::delta::Bytes;
use crate::files::recording::Recording;
use crate::paged::PagedVec;
use crate::reflect::cbor::{self, Decoder};
use crate::reflect::{FileError, Limits, Result, invalid};
use crate::simulation::replay::{Digest, Hashes};

/// The body's own lists nest no deeper than this. Inputs are bytes to it.
const DEPTH: usize = 2;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Body<'a> {
    /// Those that no earlier block has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    names: Vec<String>,
    #[serde(skip_serializing_if = "<[u8]>::is_empty", borrow)]
    inputs: Bytes<'a>,
    #[serde(skip_serializing_if = "<[u8]>::is_empty", borrow)]
    hashes: Bytes<'a>,
    #[serde(skip_serializing_if = "<[u8]>::is_empty", borrow)]
    failed: Bytes<'a>,
}

/// The names that a file's blocks have stated, in the order of their hashes.
#[derive(Default)]
pub struct Names(Vec<String>);

impl Names {
    /// The body of a block for the ticks from `tick` on.
    pub fn encode<I: Serialize>(
        &mut self,
        tick: u64,
        (inputs, failed): (&[&I], Option<&I>),
        digests: &[Option<&Digest>],
        limits: &Limits,
    ) -> Result<Vec<u8>> {
        let stated = self.0.len();
        for name in digests.iter().flatten().flat_map(|digest| digest.names.keys()) {
            if !self.0.contains(name) {
                self.0.push(name.clone());
            }
        }
        let mut hashes = Vec::new();
        for digest in digests {
            hashes.extend(digest.map_or(0, |it| it.whole.get()).to_le_bytes());
            let parts = self.0.iter().map(|name| digest.and_then(|it| it.names.get(name)));
            hashes.extend(parts.flat_map(|part| part.map_or(0, |it| it.get()).to_le_bytes()));
        }
        let encode = |inputs: &[&I]| {
            let mut bytes = Vec::new();
            for (input, tick) in inputs.iter().zip(tick..=u64::MAX) {
                cbor::encode(input, &mut bytes, limits.depth).map_err(of_input(tick))?;
            }
            Ok::<_, FileError>(Bytes(bytes.into()))
        };
        let (names, hashes) = (self.0[stated..].into(), Bytes(hashes.into()));
        let body =
            Body { names, inputs: encode(inputs)?, hashes, failed: encode(failed.as_slice())? };
        let mut bytes = Vec::new();
        cbor::encode(&body, &mut bytes, DEPTH)?;
        Ok(bytes)
    }
}

/// What all of a file's blocks say together.
pub struct Log<I> {
    /// The tick of the first world. The inputs and the hashes begin with the one after it.
    pub first_tick: u64,
    pub inputs: PagedVec<I>,
    pub failed: Option<I>,
    pub hashes: Hashes,
    names: Names,
    /// The size of the bodies so far.
    read_bytes: u64,
}

#[cfg(feature = "live")]
impl<I> Log<I> {
    pub fn last_tick(&self) -> u64 {
        self.first_tick + self.inputs.len() as u64
    }

    /// The first tick for which both have a hash and those differ, with the names that do.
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
    pub(crate) fn log<I: Clone + DeserializeOwned>(&mut self) -> Result<Option<Log<I>>> {
        let Some(first_tick) = self.frame_infos().next().map(|it| it.tick) else { return Ok(None) };
        let mut log = None;
        self.visit_log(|tick, body, limits| {
            let (inputs, failed, hashes, names, read_bytes) = Default::default();
            log.get_or_insert(Log { first_tick, inputs, failed, hashes, names, read_bytes })
                .read(tick, body, limits)
        })?;
        Ok(log)
    }
}

impl<I: Clone + DeserializeOwned> Log<I> {
    fn read(&mut self, tick: u64, body: &[u8], limits: &Limits) -> Result<()> {
        self.read_bytes += body.len() as u64;
        limits.check_decompressed(self.read_bytes)?;
        let Body { names, inputs, hashes, failed } = cbor::decode(body, DEPTH)?;
        let start = tick.checked_sub(self.first_tick).and_then(|it| it.checked_sub(1));
        let start = start.filter(|&it| it <= self.inputs.len() as u64);
        let start =
            start.ok_or_else(|| invalid(format!("no input leads up to tick {tick}")))? as usize;
        self.names.0.extend(names);

        let mut decoder = Decoder::new(&inputs, limits.depth);
        for (tick, at) in (tick..=u64::MAX).zip(start..) {
            if decoder.is_at_end() {
                break;
            }
            let input = decoder.decode().map_err(of_input(tick))?;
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
            self.failed =
                Some(Decoder::new(&failed, limits.depth).decode().map_err(of_input(tick))?);
        }
        self.check_size(limits)?;
        self.read_hashes(start, &hashes)
    }

    fn read_hashes(&mut self, start: usize, bytes: &[u8]) -> Result<()> {
        let rows = bytes.chunks_exact(self.row_len());
        if !rows.remainder().is_empty() || start + rows.len() > self.inputs.len() {
            return Err(invalid("the hashes do not fit the inputs"));
        }
        self.hashes.truncate(start);
        for (row, at) in rows.zip(start..) {
            let (whole, parts) = row.split_first_chunk().expect("a row begins with the whole");
            let Some(whole) = NonZeroU32::new(u32::from_le_bytes(*whole)) else { continue };
            let parts =
                parts.as_chunks().0.iter().map(|&it| NonZeroU16::new(u16::from_le_bytes(it)));
            let names =
                self.names.0.iter().zip(parts).filter_map(|(name, it)| Some((name.clone(), it?)));
            self.hashes.insert(at, Digest { whole, names: names.collect() });
        }
        Ok(())
    }

    fn row_len(&self) -> usize {
        size_of::<u32>() + size_of::<u16>() * self.names.0.len()
    }

    /// Each tick takes room for every name, however few bytes the file spends on it.
    fn check_size(&self, limits: &Limits) -> Result<()> {
        let per_tick = (size_of::<I>() + self.row_len()) as u64;
        limits.check_decompressed(per_tick.saturating_mul(self.inputs.len() as u64))
    }
}

fn of_input(tick: u64) -> impl Fn(cbor::Fault) -> FileError {
    move |fault| FileError::from(fault).within(format_args!("the input of tick {tick}"))
}
