//! Where the ticks of a recording lie, found from the heads of its blocks.

use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use crate::files::block::{HEAD_LEN, HEADER_LEN, Head, Kind};
use crate::reflect::{FileErrorKind, Result, invalid};

/// How a recording ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ending {
    /// With a complete tick, or with none at all.
    Complete,
    /// In the middle of a tick: its writer was stopped, or is still at it.
    #[non_exhaustive]
    Cut {
        /// The bytes up to the end of the last complete tick.
        whole_bytes: u64,
    },
    /// With bytes that are not a block. Whatever lies beyond them cannot be found.
    #[non_exhaustive]
    Damaged {
        /// The bytes up to the end of the last complete tick.
        whole_bytes: u64,
    },
}

/// What a recording says of a tick without decoding it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FrameInfo {
    /// The number of the tick.
    pub tick: u64,
    /// Its label, which may be empty.
    pub label: String,
    /// How many entities, GUIDs, places and values changed since the tick written before it.
    pub changes: u64,
}

pub struct Block {
    pub head: Head,
    pub body_at: u64,
    pub note: Box<str>,
    /// The latest block up to this one that holds a whole world.
    pub keyframe: usize,
}

#[derive(Default)]
pub struct Index {
    /// Those of complete ticks, in the order of the file.
    pub blocks: Vec<Block>,
    /// The ticks that no rollback has dropped, ascending, with their blocks.
    pub frames: Vec<(u64, Range<usize>)>,
    /// Where the last complete tick ends. 0 until the header is complete.
    pub whole_bytes: u64,
}

impl Index {
    /// Takes in the ticks that have been completed since the last call.
    pub fn scan(&mut self, reader: &mut (impl Read + Seek)) -> Result<Ending> {
        let len = reader.seek(SeekFrom::End(0))?;
        if len < self.whole_bytes {
            return Err(invalid("the recording has shrunk since it was opened"));
        }
        reader.seek(SeekFrom::Start(self.whole_bytes))?;
        let mut reader = BufReader::new(reader);
        if self.whole_bytes == 0 {
            let mut header = Vec::new();
            reader.by_ref().take(len.min(HEADER_LEN as u64)).read_to_end(&mut header)?;
            if header.len() < HEADER_LEN && Kind::Recording.header().starts_with(&header) {
                return Ok(Ending::Cut { whole_bytes: 0 });
            }
            Kind::Recording.check_header(&header)?;
            self.whole_bytes = HEADER_LEN as u64;
        }
        let scanned = self.scan_blocks(&mut reader, len);
        self.blocks.truncate(self.complete_blocks());
        let whole_bytes = self.whole_bytes;
        match scanned {
            Ok(()) if whole_bytes == len => Ok(Ending::Complete),
            Ok(()) => Ok(Ending::Cut { whole_bytes }),
            Err(error) if error.kind() == FileErrorKind::Io => Err(error),
            Err(_) => Ok(Ending::Damaged { whole_bytes }),
        }
    }

    fn complete_blocks(&self) -> usize {
        self.frames.last().map_or(0, |(_, blocks)| blocks.end)
    }

    fn scan_blocks(&mut self, reader: &mut BufReader<impl Read + Seek>, len: u64) -> Result<()> {
        let mut at = self.whole_bytes;
        while at + HEAD_LEN as u64 <= len {
            let mut bytes = [0; HEAD_LEN];
            reader.read_exact(&mut bytes)?;
            let head = Head::read(&bytes)?;
            at += head.block_len();
            if at > len {
                break;
            }
            let mut span = vec![0; head.note_span()];
            reader.read_exact(&mut span)?;
            reader.seek_relative(head.stored_len.into())?;

            let note = String::from_utf8_lossy(head.note(&span)?).into();
            let keyframe = match self.blocks.last() {
                Some(last) if !head.role.is_keyframe => last.keyframe,
                _ => self.blocks.len(),
            };
            let body_at = at - u64::from(head.stored_len);
            self.blocks.push(Block { head, body_at, note, keyframe });
            if !head.role.is_stage {
                let (tick, blocks) = (head.role.tick, self.complete_blocks()..self.blocks.len());
                self.frames.truncate(self.frames.partition_point(|(earlier, _)| *earlier < tick));
                self.frames.push((tick, blocks));
                self.whole_bytes = at;
            }
        }
        Ok(())
    }

    pub fn blocks_of(&self, tick: u64) -> Option<Range<usize>> {
        let at = self.frames.binary_search_by_key(&tick, |(tick, _)| *tick).ok()?;
        Some(self.frames[at].1.clone())
    }

    pub fn info(&self, (tick, blocks): &(u64, Range<usize>)) -> FrameInfo {
        let changes = self.blocks[blocks.clone()].iter().map(|it| u64::from(it.head.role.changes));
        let label = self.blocks[blocks.end - 1].note.to_string();
        FrameInfo { tick: *tick, label, changes: changes.sum() }
    }
}
