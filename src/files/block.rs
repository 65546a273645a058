//! The container of all binary files: a header, and then compressed and checksummed blocks.
//!
//! The *header* gives the file's format version and kind. Each *block* has a *head* of fixed
//! length, an optional *note* (such as a tick's label), and a *body*. Each of the three has its own
//! CRC-32.
//!
//! In a recording, a tick has a block for each of its *stages*, which are worlds from partway
//! through the tick, and then a block for its final world. The recording of a replay also has *log
//! blocks*, which hold inputs, edits and hashes instead of a world.

use std::borrow::Cow;
use std::io::{self, BufRead};

use super::delta::Delta;
use super::error::{FileError, Result, damaged, invalid};
use super::{FORMAT_1, FORMAT_2, FORMAT_3, check_format_version};
use crate::reflect::{FileErrorKind, Limits, Registry};

/// The first bytes of a binary file. No text begins with them, and they do not survive a transfer
/// that rewrites line endings.
pub const MAGIC: [u8; 8] = *b"\x89STF\r\n\x1A\n";
/// The length of a file's header: the magic bytes, two for the version and one for the kind.
pub const HEADER_LEN: usize = MAGIC.len() + 3;
/// The length of an encoded [`BlockHead`].
pub const HEAD_LEN: usize = 31;
/// The note of the first block in a recording of format version 3. Such a file is a replay, and
/// always begins with a log block. The header has no checksum, and one flipped bit turns version 2
/// into 3, so the note repeats the version.
pub const VERSION_NOTE: &str = "3";
const CRC_LEN: usize = 4;
/// LZ4 cannot decompress a byte to more than this many bytes.
const MAX_EXPANSION: u64 = 255;

/// What a binary file holds. The discriminant is the last byte of the header.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum FileKind {
    Save = b'W' as isize,
    Patch = b'P' as isize,
    #[default]
    Recording = b'R' as isize,
    History = b'H' as isize,
}

impl FileKind {
    /// The word for this kind in error messages, such as "recording".
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The format versions in which a file of this kind can be read, in ascending order.
    pub fn versions(self) -> &'static [u16] {
        match self {
            Self::Recording | Self::Patch => &[FORMAT_1, FORMAT_2, FORMAT_3],
            Self::Save | Self::History => &[FORMAT_1, FORMAT_2],
        }
    }

    /// Encodes the header of a file of this kind.
    pub fn header(self, version: u16) -> Vec<u8> {
        [&MAGIC[..], &version.to_le_bytes(), &[self as u8]].concat()
    }

    /// Fails unless `bytes` begin with a header of this kind. Returns the format version.
    pub fn check_header(self, bytes: &[u8]) -> Result<u16> {
        // Compare only the bytes that are there, to tell a foreign file from a truncated one.
        if !bytes.iter().zip(MAGIC).all(|(&found, expected)| found == expected) {
            return Err(invalid(format!("it is not a Stillframe {}", self.name())));
        }
        let &[.., low, high, kind_byte] =
            bytes.first_chunk::<HEADER_LEN>().ok_or_else(truncated)?;
        let version = u16::from_le_bytes([low, high]);
        let kinds = [Self::Save, Self::Patch, Self::Recording, Self::History];
        let found = kinds.into_iter().find(|&kind| kind as u8 == kind_byte);
        // The version goes first, since a newer format may have kinds that are unknown here.
        check_format_version(version.into(), found.unwrap_or(self).versions())?;
        let found = found.ok_or_else(|| damaged_in("its header"))?;
        if found != self {
            let cause =
                format!("it is a Stillframe {}, not a Stillframe {}", found.name(), self.name());
            return Err(FileError::new(FileErrorKind::WrongKind, cause));
        }
        Ok(version)
    }

    /// Encodes a save or a patch: a header and a single block, which holds `note` and `delta`.
    pub fn encode(
        self,
        version: u16,
        note: &[u8],
        delta: Delta,
        registry: &Registry,
    ) -> Result<Vec<u8>> {
        // A delta has `start` if it holds a whole world.
        let role = BlockRole { is_keyframe: delta.start.is_some(), ..BlockRole::default() };
        let body = delta.to_bytes()?;
        // The delta is about as large as the body, so free it before compressing.
        drop(delta);
        let mut file = self.header(version);
        role.write(note, &body, &registry.limits, &mut file)?;
        registry.limits.check_file(file.len() as u64)?;
        Ok(file)
    }

    /// Checks a file that has a single block, and returns its note and its decompressed body.
    pub fn decode<'a>(self, file: &'a [u8], limits: &Limits) -> Result<(&'a [u8], Cow<'a, [u8]>)> {
        let head = self.first_head(file, limits)?;
        let mut rest = &file[HEADER_LEN + HEAD_LEN..];
        let note = head.note(rest.split_off(..head.note_span()).ok_or_else(truncated)?)?;
        let stored = rest.split_off(..head.stored_len as usize).ok_or_else(truncated)?;
        if !rest.is_empty() {
            return Err(damaged("there are bytes after the end of the file"));
        }
        Ok((note, head.body(stored.into())?))
    }

    /// Checks the header and the first block's head, and returns that head. `file` need not hold
    /// more than those two. So a reader of a stream can learn the length before it reads on.
    pub fn first_head(self, file: &[u8], limits: &Limits) -> Result<BlockHead> {
        self.check_header(file)?;
        let head = BlockHead::read(file[HEADER_LEN..].first_chunk().ok_or_else(truncated)?)?;
        limits.check_file(HEADER_LEN as u64 + head.block_len())?;
        head.check_lengths(limits)?;
        Ok(head)
    }
}

/// The part of a block's head that says what the block means to a recording.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct BlockRole {
    /// The block holds a whole world, and depends on no earlier block.
    pub is_keyframe: bool,
    /// More blocks of the same tick follow, and this block counts only once they are there. A log
    /// block has this flag if it is written together with a tick.
    pub is_stage: bool,
    /// The block marks the run as finished. It has no tick and no body.
    pub is_closing: bool,
    /// The block holds a replay's inputs and hashes instead of a delta.
    pub is_log: bool,
    /// The block is a stage whose system ran at once with that of the stage before.
    pub is_beside: bool,
    pub tick: u64,
    /// How many entities, GUIDs, places in the hierarchy and values changed. Only for display.
    pub changes: u32,
}

impl BlockRole {
    /// Appends a whole block with this role to `out`. Fails if the block exceeds a limit.
    pub fn write(self, note: &[u8], body: &[u8], limits: &Limits, out: &mut Vec<u8>) -> Result<()> {
        let Ok(note_len) = u16::try_from(note.len()) else {
            let cause = "a label or the name of a stage is over 65,535 bytes";
            return Err(FileError::new(FileErrorKind::Limit, cause));
        };
        limits.check_decompressed(body.len() as u64)?;
        // A reader takes equal lengths to mean that the body is not compressed.
        let compressed = lz4_flex::block::compress(body);
        let stored = if compressed.len() < body.len() { &compressed } else { body };

        let start = out.len();
        // One bit for each flag, starting with the lowest.
        let flags = [self.is_keyframe, self.is_stage, self.is_closing, self.is_log, self.is_beside];
        out.push(flags.into_iter().rfold(0, |bits, flag| bits << 1 | u8::from(flag)));
        out.extend(note_len.to_le_bytes());
        out.extend(self.tick.to_le_bytes());
        let words = [self.changes, stored.len() as u32, body.len() as u32, crc32fast::hash(stored)];
        out.extend(words.map(u32::to_le_bytes).as_flattened());
        out.extend(crc32fast::hash(&out[start..]).to_le_bytes());
        if !note.is_empty() {
            out.extend(note);
            out.extend(crc32fast::hash(note).to_le_bytes());
        }
        out.extend(stored);
        Ok(limits.check_file((out.len() - start) as u64)?)
    }
}

/// The start of a block. It gives the block's length, so a reader can skip to the next block.
#[derive(Clone, Copy, PartialEq)]
pub struct BlockHead {
    pub role: BlockRole,
    note_len: u16,
    /// The length of the body in the file, where it may be compressed.
    pub stored_len: u32,
    /// The length of the body after decompression.
    body_len: u32,
    /// The checksum of the body as it is stored.
    crc: u32,
}

impl BlockHead {
    /// Decodes a head. Fails if its checksum is wrong or its flags are unknown.
    pub fn read(bytes: &[u8; HEAD_LEN]) -> Result<Self> {
        let mut fields = strip_crc(bytes, "the head of a block")?;
        // Reads the next little-endian number of `len` bytes.
        let mut field = |len| {
            let bytes = fields.split_off(..len).expect("a head has a fixed length");
            bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
        };
        let flags = field(1);
        let note_len = field(2) as u16;
        let tick = field(8);
        let [changes, stored_len, body_len, crc] = [4; 4].map(|len| field(len) as u32);
        // The flags are 1 for a keyframe, 2 for a stage, 4 for a closing block, 8 for a log block
        // and 16 for a stage beside the one before. A stage may also be a keyframe or a log block.
        if !matches!(flags, 0..=4 | 8 | 10 | 18 | 19) {
            return Err(invalid("a block has unknown flags"));
        }
        let [is_keyframe, is_stage, is_closing, is_log, is_beside] =
            [1, 2, 4, 8, 16].map(|flag| flags & flag != 0);
        let role =
            BlockRole { is_keyframe, is_stage, is_closing, is_log, is_beside, tick, changes };
        Ok(Self { role, note_len, stored_len, body_len, crc })
    }

    /// The length of the note together with its checksum. An empty note has no checksum.
    pub fn note_span(&self) -> usize {
        if self.note_len == 0 { 0 } else { usize::from(self.note_len) + CRC_LEN }
    }

    /// The length of the whole block in the file.
    pub fn block_len(&self) -> u64 {
        (HEAD_LEN + self.note_span()) as u64 + u64::from(self.stored_len)
    }

    /// Fails if a stated length is impossible or over a limit. Call it before allocating the body.
    pub fn check_lengths(&self, limits: &Limits) -> Result<()> {
        limits.check_file(self.block_len())?;
        limits.check_decompressed(self.body_len.into())?;
        if u64::from(self.body_len) > MAX_EXPANSION * u64::from(self.stored_len) {
            return Err(invalid("a block claims more than its bytes can hold"));
        }
        Ok(())
    }

    /// Checks and returns the note, given the [`note_span`](Self::note_span) bytes after the head.
    pub fn note<'a>(&self, span: &'a [u8]) -> Result<&'a [u8]> {
        if span.is_empty() { Ok(span) } else { strip_crc(span, "the note of a block") }
    }

    /// Streams the stored body from `reader`, and tells whether it matches its checksum. A scan
    /// uses this on a block that reaches into zeros at the end of a file, to tell whether a power
    /// cut has torn the block.
    pub fn is_body_intact(&self, reader: impl BufRead) -> io::Result<bool> {
        let mut stored = reader.take(self.stored_len.into());
        let mut crc = crc32fast::Hasher::new();
        while let bytes @ [_, ..] = stored.fill_buf()? {
            let len = bytes.len();
            crc.update(bytes);
            stored.consume(len);
        }
        Ok(crc.finalize() == self.crc)
    }

    /// Checks the stored body against its checksum, and decompresses it.
    pub fn body<'a>(&self, stored: Cow<'a, [u8]>) -> Result<Cow<'a, [u8]>> {
        if crc32fast::hash(&stored) != self.crc {
            return Err(damaged_in("the body of a block"));
        }
        if self.stored_len == self.body_len {
            return Ok(stored);
        }
        let mut body = vec![0; self.body_len as usize];
        match lz4_flex::block::decompress_into(&stored, &mut body) {
            Ok(len) if len == body.len() => Ok(body.into()),
            _ => Err(invalid("a block does not decompress")),
        }
    }
}

/// Checks the CRC-32 that ends `bytes`, and returns what precedes it. `part` names it in the error.
fn strip_crc<'a>(bytes: &'a [u8], part: &str) -> Result<&'a [u8]> {
    match bytes.split_last_chunk() {
        Some((front, &crc)) if crc32fast::hash(front) == u32::from_le_bytes(crc) => Ok(front),
        _ => Err(damaged_in(part)),
    }
}

fn damaged_in(part: &str) -> FileError {
    damaged(format!("the file is damaged in {part}"))
}

fn truncated() -> FileError {
    damaged("the file is cut short")
}
