//! The container of binary files: a header, and then compressed and checksummed blocks.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io::{self, BufRead};

use super::error::{FileError, Result, invalid};
use super::{FIRST_VERSION, SECOND_VERSION, THIRD_VERSION, check_format_version};
use crate::reflect::{FileErrorKind, Limits};

/// No text begins so, and a transfer that rewrites line ends spoils it.
pub const MAGIC: [u8; 8] = *b"\x89STF\r\n\x1A\n";
pub const HEADER_LEN: usize = MAGIC.len() + 3;
pub const HEAD_LEN: usize = 31;
/// A header has no checksum, and one flipped bit turns version 2 into 3. So a file of version 3
/// repeats it as the note of its first block, which is of the log.
pub const VERSION_NOTE: &str = "3";
const CRC_LEN: usize = 4;
/// LZ4 cannot expand a byte to more than this many.
const MAX_EXPANSION: u64 = 255;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    Save = b'W' as isize,
    Patch = b'P' as isize,
    #[default]
    Recording = b'R' as isize,
    History = b'H' as isize,
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a Stillframe {}", format!("{self:?}").to_lowercase())
    }
}

impl Kind {
    pub fn versions(self) -> &'static [u16] {
        match self {
            Self::Recording => &[FIRST_VERSION, SECOND_VERSION, THIRD_VERSION],
            Self::Save | Self::Patch | Self::History => &[FIRST_VERSION, SECOND_VERSION],
        }
    }

    pub fn header(self, version: u16) -> Vec<u8> {
        [&MAGIC[..], &version.to_le_bytes(), &[self as u8]].concat()
    }

    /// Fails unless `bytes` begin with a header of this kind. Returns its version.
    pub fn check_header(self, bytes: &[u8]) -> Result<u16> {
        if !bytes.iter().zip(MAGIC).all(|(&found, expected)| found == expected) {
            return Err(invalid(format!("it is not {self}")));
        }
        let Some(&[.., low, high, kind]) = bytes.first_chunk::<HEADER_LEN>() else {
            return Err(cut());
        };
        let version = u16::from_le_bytes([low, high]);
        let kinds = [Self::Save, Self::Patch, Self::Recording, Self::History];
        let found = kinds.into_iter().find(|&it| it as u8 == kind);
        check_format_version(version.into(), found.unwrap_or(self).versions())?;
        match found {
            Some(found) if found == self => Ok(version),
            Some(found) => {
                Err(FileError::new(FileErrorKind::WrongKind, format!("it is {found}, not {self}")))
            }
            None => Err(damaged("its header")),
        }
    }

    /// A file of this kind with one block.
    pub fn wrap(
        self,
        version: u16,
        role: Role,
        note: &[u8],
        body: &[u8],
        limits: &Limits,
    ) -> Result<Vec<u8>> {
        let mut file = self.header(version);
        role.write_block(note, body, limits, &mut file)?;
        limits.check_file(file.len() as u64)?;
        Ok(file)
    }

    /// The inverse of [`wrap`](Self::wrap): the note and the body.
    pub fn unwrap<'a>(self, file: &'a [u8], limits: &Limits) -> Result<(&'a [u8], Cow<'a, [u8]>)> {
        let head = self.first_head(file, limits)?;
        let mut rest = &file[HEADER_LEN + HEAD_LEN..];
        let note = head.note(rest.split_off(..head.note_span()).ok_or_else(cut)?)?;
        let stored = rest.split_off(..head.stored_len as usize).ok_or_else(cut)?;
        if !rest.is_empty() {
            return Err(FileError::new(
                FileErrorKind::Damaged,
                "there are bytes after the end of the file",
            ));
        }
        Ok((note, head.body(stored)?))
    }

    /// Checks as much of a file as its first bytes tell.
    pub fn first_head(self, file: &[u8], limits: &Limits) -> Result<Head> {
        self.check_header(file)?;
        let head = Head::read(file[HEADER_LEN..].first_chunk().ok_or_else(cut)?)?;
        limits.check_file(HEADER_LEN as u64 + head.block_len())?;
        head.check(limits)?;
        Ok(head)
    }
}

/// What a block is to a recording.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Role {
    /// It holds a whole world.
    pub is_keyframe: bool,
    /// It is not the last of its tick.
    pub is_stage: bool,
    /// It has no tick and no body, and says that the run has finished.
    pub is_closing: bool,
    /// It holds inputs and hashes of a replay, in place of a delta.
    pub is_log: bool,
    pub tick: u64,
    pub changes: u32,
}

impl Role {
    pub fn write_block(
        self,
        note: &[u8],
        body: &[u8],
        limits: &Limits,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let note_len = u16::try_from(note.len()).map_err(|_| {
            FileError::new(
                FileErrorKind::Limit,
                "a label or the name of a stage is over 65,535 bytes",
            )
        })?;
        limits.check_decompressed(body.len() as u64)?;
        let compressed = lz4_flex::block::compress(body);
        let stored = if compressed.len() < body.len() { &compressed } else { body };

        let start = out.len();
        let flags = [self.is_keyframe, self.is_stage, self.is_closing, self.is_log];
        out.push(flags.into_iter().rfold(0, |bits, flag| bits << 1 | u8::from(flag)));
        out.extend(note_len.to_le_bytes());
        out.extend(self.tick.to_le_bytes());
        for word in [self.changes, stored.len() as u32, body.len() as u32, crc32fast::hash(stored)]
        {
            out.extend(word.to_le_bytes());
        }
        out.extend(crc32fast::hash(&out[start..]).to_le_bytes());
        if !note.is_empty() {
            out.extend(note);
            out.extend(crc32fast::hash(note).to_le_bytes());
        }
        out.extend(stored);
        Ok(limits.check_file((out.len() - start) as u64)?)
    }
}

/// The start of a block, from which a reader can skip to the next.
#[derive(Clone, Copy, PartialEq)]
pub struct Head {
    pub role: Role,
    note_len: u16,
    pub stored_len: u32,
    body_len: u32,
    crc: u32,
}

impl Head {
    pub fn read(bytes: &[u8; HEAD_LEN]) -> Result<Self> {
        let mut fields = checked(bytes, "the head of a block")?;
        let mut field = |len| {
            let bytes = fields.split_off(..len).expect("a head has a fixed length");
            bytes.iter().rfold(0, |n, &byte| n << 8 | u64::from(byte))
        };
        let flags = field(1);
        let note_len = field(2) as u16;
        let tick = field(8);
        let [changes, stored_len, body_len, crc] = [4; 4].map(|len| field(len) as u32);
        if !matches!(flags, 0..=4 | 8 | 10) {
            return Err(invalid("a block has unknown flags"));
        }
        let [is_keyframe, is_stage, is_closing, is_log] =
            [1, 2, 4, 8].map(|flag| flags & flag != 0);
        let role = Role { is_keyframe, is_stage, is_closing, is_log, tick, changes };
        Ok(Self { role, note_len, stored_len, body_len, crc })
    }

    /// The bytes of the note and its checksum.
    pub fn note_span(&self) -> usize {
        if self.note_len == 0 { 0 } else { usize::from(self.note_len) + CRC_LEN }
    }

    pub fn block_len(&self) -> u64 {
        (HEAD_LEN + self.note_span()) as u64 + u64::from(self.stored_len)
    }

    /// Call it before reading the body.
    pub fn check(&self, limits: &Limits) -> Result<()> {
        limits.check_file(self.block_len())?;
        limits.check_decompressed(self.body_len.into())?;
        if u64::from(self.body_len) > MAX_EXPANSION * u64::from(self.stored_len) {
            return Err(invalid("a block claims more than its bytes can hold"));
        }
        Ok(())
    }

    pub fn note<'a>(&self, span: &'a [u8]) -> Result<&'a [u8]> {
        if span.is_empty() { Ok(span) } else { checked(span, "the note of a block") }
    }

    /// Reads the body as stored, and tells whether it has its checksum.
    pub fn is_intact(&self, reader: impl BufRead) -> io::Result<bool> {
        let mut stored = reader.take(self.stored_len.into());
        let mut crc = crc32fast::Hasher::new();
        while let bytes @ [_, ..] = stored.fill_buf()? {
            let len = bytes.len();
            crc.update(bytes);
            stored.consume(len);
        }
        Ok(crc.finalize() == self.crc)
    }

    pub fn body<'a>(&self, stored: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        if crc32fast::hash(stored) != self.crc {
            return Err(damaged("the body of a block"));
        }
        if self.stored_len == self.body_len {
            return Ok(stored.into());
        }
        let mut body = vec![0; self.body_len as usize];
        match lz4_flex::block::decompress_into(stored, &mut body) {
            Ok(len) if len == body.len() => Ok(body.into()),
            _ => Err(invalid("a block does not decompress")),
        }
    }
}

/// What comes before a checksum of it.
fn checked<'a>(bytes: &'a [u8], what: &str) -> Result<&'a [u8]> {
    match bytes.split_last_chunk() {
        Some((front, &crc)) if crc32fast::hash(front) == u32::from_le_bytes(crc) => Ok(front),
        _ => Err(damaged(what)),
    }
}

fn damaged(what: &str) -> FileError {
    FileError::new(FileErrorKind::Damaged, format!("the file is damaged in {what}"))
}

fn cut() -> FileError {
    FileError::new(FileErrorKind::Damaged, "the file is cut short")
}
