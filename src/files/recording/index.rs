//! Finds the blocks and ticks of a recording by reading only the head and note of each block.
//!
//! The file may still be growing, or its writer may have crashed. After a power cut, a file system
//! can also leave zeros in place of the last writes. None of these counts as damage.
//!
//! A block's *head* has its length and flags, and its *note* is a short text. A tick has a block
//! for each *stage* (a world from partway through the tick), and then one for its final world. A
//! *keyframe* is a block that holds a whole world, and so depends on no earlier block. A tick whose
//! number is not above the last one is a *rollback*, which drops the earlier ticks from that number
//! on.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use crate::files::FORMAT_3;
use crate::files::block::{BlockHead, BlockRole, FileKind, HEAD_LEN, HEADER_LEN, VERSION_NOTE};
use crate::files::error::{FileError, Result, invalid};
use crate::reflect::{FileErrorKind, Limits};

/// The shortest run of trailing zeros that is taken for lost writes. Fewer may well be real data.
const MIN_ZEROS: u64 = 16;
/// The longest file that may count as a recording whose header was lost to zeros. A longer file
/// without a header is taken for something else, and is not read to find out.
const MAX_HEADLESS_BYTES: u64 = 1 << 24;
/// How many of the last blocks are read again to detect an overwritten file. Each costs a seek at
/// every refresh.
const RECHECKED_BLOCKS: usize = 64;

/// How a recording ends.
///
/// ```
/// use stillframe::{Ending, Recorder, Recording, World};
///
/// # let registry = stillframe::Registry::new();
/// let mut recorder = Recorder::new(&registry, Vec::new())?;
/// recorder.record(0, World::new())?;
/// recorder.record(1, World::new())?;
/// let mut bytes = recorder.into_inner();
/// bytes.pop(); // the writer was killed
///
/// let recording = Recording::new(&registry, std::io::Cursor::new(bytes))?;
/// assert!(matches!(recording.ending(), Ending::Cut { .. }));
/// assert_eq!(recording.frame_infos().len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ending {
    /// The file ends with a complete tick, or has no ticks at all.
    Complete,
    /// The file ends in the middle of a tick: its writer was stopped, or is still writing. After a
    /// power cut, zeros may stand in place of the rest.
    #[non_exhaustive]
    Cut {
        /// The length of the file up to the end of the last complete tick.
        whole_bytes: u64,
    },
    /// The file has bytes that are not a valid block. Any ticks after them cannot be found.
    #[non_exhaustive]
    Damaged {
        /// The length of the file up to the end of the last complete tick.
        whole_bytes: u64,
    },
}

/// What is known about a recorded tick without decoding its world.
///
/// ```
/// use stillframe::{Recorder, Recording, World};
///
/// # let registry = stillframe::Registry::new();
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("file");
/// Recorder::create(&registry, &path)?.record(7, World::new())?;
/// let recording = Recording::open(&registry, &path)?;
/// assert!(recording.frame_infos().map(|info| info.tick).eq([7]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FrameInfo {
    /// The number of the tick.
    pub tick: u64,
    /// The tick's label, which may be empty.
    pub label: String,
    /// How many entities, GUIDs, places and values changed since the tick written before it.
    pub changes: u64,
}

/// A block that has been found in a file. Its body has not been read.
pub struct IndexedBlock {
    pub head: BlockHead,
    /// The offset of the stored body in the file.
    body_at: u64,
    /// The name of the block's stage, or the label of its tick.
    pub note: Box<str>,
    /// The position in [`BlockIndex::blocks`] of the last keyframe at or before this block.
    pub keyframe: usize,
}

impl IndexedBlock {
    /// Reads the body, checks it against its checksum, and decompresses it.
    pub fn read_body(&self, reader: &mut (impl Read + Seek), limits: &Limits) -> Result<Vec<u8>> {
        self.head.check_lengths(limits)?;
        let mut stored = vec![0; self.head.stored_len as usize];
        reader.seek(SeekFrom::Start(self.body_at))?;
        let read = reader.read_exact(&mut stored).map_err(FileError::from);
        let body = read.and_then(|()| self.head.body(stored.into()));
        // If the file was overwritten, report that rather than damage.
        if body.is_err() {
            self.check_present(reader)?;
        }
        Ok(body?.into_owned())
    }

    /// Fails unless the file still has this block's head in the same place.
    fn check_present(&self, reader: &mut (impl Read + Seek)) -> Result<()> {
        let mut bytes = Vec::new();
        reader.seek(SeekFrom::Start(self.body_at - (HEAD_LEN + self.head.note_span()) as u64))?;
        reader.take(HEAD_LEN as u64).read_to_end(&mut bytes)?;
        let head = bytes.first_chunk().and_then(|bytes| BlockHead::read(bytes).ok());
        if head == Some(self.head) { Ok(()) } else { Err(replaced()) }
    }
}

/// The error for a file that is no longer the one that was indexed.
pub fn replaced() -> FileError {
    invalid("the recording has been replaced, or has shrunk, since it was opened: open it again")
}

/// The blocks and ticks that have been found in a file so far. By default the file is a recording.
#[derive(Default)]
pub struct BlockIndex {
    kind: FileKind,
    /// The blocks that hold worlds, in file order. This includes ticks that a rollback has dropped.
    pub blocks: Vec<IndexedBlock>,
    /// The blocks that hold the log of a replay, in file order.
    pub log: Vec<IndexedBlock>,
    /// The ticks that no rollback has dropped, in ascending order, each with its range of `blocks`.
    pub frames: Vec<(u64, Range<usize>)>,
    /// The offset at which the last complete tick ends. It is 0 until the header is complete.
    pub whole_bytes: u64,
    /// The version that the header states. It is 0 until the header is complete.
    pub format_version: u16,
    /// Whether a closing block follows the last complete tick.
    pub is_closed: bool,
    /// How many of `blocks` belong to complete ticks. All do, except during a scan.
    complete_blocks: usize,
    /// How many blocks of `log` are complete. All are, except during a scan.
    complete_log: usize,
}

impl BlockIndex {
    /// An empty index for any kind of file that grows by blocks.
    pub fn of(kind: FileKind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// Indexes the ticks that have been completed since the last scan, and tells how the file ends.
    /// Fails on an I/O error, on a wrong header, and if the file has been overwritten.
    pub fn scan(&mut self, reader: &mut (impl Read + Seek)) -> Result<Ending> {
        let len = reader.seek(SeekFrom::End(0))?;
        self.check_same_file(reader, len)?;
        if self.whole_bytes == 0 && !self.scan_header(reader, len)? {
            return Ok(Ending::Cut { whole_bytes: 0 });
        }
        let zeros_at = start_of_zeros(reader, self.whole_bytes..len)?;
        let zeros_at = if len - zeros_at < MIN_ZEROS { len } else { zeros_at };
        reader.seek(SeekFrom::Start(self.whole_bytes))?;
        let scanned = self.scan_blocks(&mut BufReader::new(reader), zeros_at..len);
        // Forget the stages of an incomplete tick. The next scan will read them again.
        self.blocks.truncate(self.complete_blocks);
        self.log.truncate(self.complete_log);
        let whole_bytes = self.whole_bytes;
        match scanned {
            Ok(()) if whole_bytes == len => Ok(Ending::Complete),
            Ok(()) => Ok(Ending::Cut { whole_bytes }),
            Err(error) if error.kind() == FileErrorKind::Io => Err(error),
            Err(_) => Ok(Ending::Damaged { whole_bytes }),
        }
    }

    /// Fails if the file has shrunk or has been overwritten. A file carries no id of its run, so
    /// this compares a sample of block heads with the index.
    fn check_same_file(&self, reader: &mut (impl Read + Seek), len: u64) -> Result<()> {
        if len < self.whole_bytes {
            return Err(replaced());
        }
        let keyframe = self.blocks.last().map(|last| &self.blocks[last.keyframe]);
        let latest = self.blocks.iter().rev().take(RECHECKED_BLOCKS).chain(self.log.last());
        let mut sample = latest.chain(keyframe).chain(self.blocks.first());
        sample.try_for_each(|block| block.check_present(reader))
    }

    /// Reads and checks the header. Returns `false` if only a part of it has been written so far.
    fn scan_header(&mut self, reader: &mut (impl Read + Seek), len: u64) -> Result<bool> {
        let written = if len <= MAX_HEADLESS_BYTES { start_of_zeros(reader, 0..len)? } else { len };
        let mut header = Vec::new();
        reader.rewind()?;
        reader.take(written.min(HEADER_LEN as u64)).read_to_end(&mut header)?;
        let mut valid = self.kind.versions().iter().map(|&version| self.kind.header(version));
        if header.len() < HEADER_LEN && valid.any(|whole| whole.starts_with(&header)) {
            return Ok(false);
        }
        self.format_version = self.kind.check_header(&header)?;
        self.whole_bytes = HEADER_LEN as u64;
        Ok(true)
    }

    /// Adds blocks until the file ends or a block is incomplete. Fails at a damaged block.
    ///
    /// `zeros` is the run of zeros at the end of the file, and may be empty. A block that reaches
    /// into it and fails a checksum counts as incomplete, not as damaged.
    fn scan_blocks(
        &mut self,
        reader: &mut BufReader<impl Read + Seek>,
        zeros: Range<u64>,
    ) -> Result<()> {
        let mut at = self.whole_bytes;
        while at + HEAD_LEN as u64 <= zeros.end {
            let mut bytes = [0; HEAD_LEN];
            reader.read_exact(&mut bytes)?;
            let head = match BlockHead::read(&bytes) {
                Err(_) if at + HEAD_LEN as u64 > zeros.start => break,
                head => head?,
            };
            at += head.block_len();
            if at > zeros.end {
                break;
            }
            let mut span = vec![0; head.note_span()];
            reader.read_exact(&mut span)?;
            // Skip the body, unless it reaches into the zeros. Then only its checksum can tell
            // whether those zeros are its own.
            if at <= zeros.start {
                reader.seek_relative(head.stored_len.into())?;
            } else if head.note(&span).is_err() || !head.is_body_intact(&mut *reader)? {
                break;
            }
            self.add(head, String::from_utf8_lossy(head.note(&span)?).into(), at)?;
        }
        Ok(())
    }

    /// Adds a block that ends at the offset `end`. Fails if no such block may stand there.
    fn add(&mut self, head: BlockHead, note: Box<str>, end: u64) -> Result<()> {
        let BlockRole { is_keyframe, is_stage, is_closing, is_log, tick, .. } = head.role;
        // Closing and log blocks stand only between ticks, and a closing block is only a head.
        let is_within_tick =
            self.blocks.len() > self.complete_blocks || self.log.len() > self.complete_log;
        if (is_closing || is_log) && is_within_tick
            || is_closing && head.block_len() > HEAD_LEN as u64
        {
            return Err(invalid("a block is out of place"));
        }
        // The header has no checksum, so a file of version 3 repeats its version in its first
        // block.
        let repeats_version = is_log && *note == *VERSION_NOTE;
        let is_first = self.blocks.is_empty() && self.log.is_empty();
        if is_first && repeats_version != (self.format_version == FORMAT_3) {
            return Err(invalid("the header has another version than the first block"));
        }
        if !is_closing {
            let keyframe = match self.blocks.last() {
                Some(last) if !is_keyframe => last.keyframe,
                _ => self.blocks.len(),
            };
            let body_at = end - u64::from(head.stored_len);
            let list = if is_log { &mut self.log } else { &mut self.blocks };
            list.push(IndexedBlock { head, body_at, note, keyframe });
        }
        if is_stage {
            return Ok(());
        }

        // This block completes a tick, or stands between ticks. A new log block and a new tick each
        // roll the recording back to their own tick.
        if let Some(logged) = self.log.get(self.complete_log) {
            self.drop_ticks_from(logged.head.role.tick);
        }
        if self.blocks.len() > self.complete_blocks {
            self.drop_ticks_from(tick);
            self.frames.push((tick, self.complete_blocks..self.blocks.len()));
        }
        self.complete_blocks = self.blocks.len();
        self.complete_log = self.log.len();
        self.whole_bytes = end;
        self.is_closed = is_closing;
        Ok(())
    }

    fn drop_ticks_from(&mut self, first: u64) {
        self.frames.truncate(self.frames.partition_point(|&(tick, _)| tick < first));
    }

    /// The positions in `blocks` of a tick's stages and final world, if the tick is recorded.
    pub fn blocks_of(&self, tick: u64) -> Option<Range<usize>> {
        let at = self.frames.binary_search_by_key(&tick, |(tick, _)| *tick).ok()?;
        Some(self.frames[at].1.clone())
    }

    /// The first block of the tick that precedes the tick of `block`. If there is no earlier tick,
    /// the first block of its own tick.
    pub fn start_of_tick_before(&self, block: usize) -> usize {
        let earlier = self.frames.partition_point(|(_, blocks)| blocks.end <= block);
        let (_, blocks) = &self.frames[earlier.saturating_sub(1)];
        blocks.start
    }

    /// For each of `frames`, whether the block before it belongs to a tick that was rolled back.
    /// The debugging tools need this, since such a tick's recorded count of changes is not relative
    /// to the tick before it.
    #[cfg(feature = "live")]
    pub fn follow_rollbacks(&self) -> impl Iterator<Item = bool> {
        let ends = [0].into_iter().chain(self.frames.iter().map(|(_, blocks)| blocks.end));
        self.frames.iter().zip(ends).map(|((_, blocks), end)| blocks.start != end)
    }
}

/// The offset at which the trailing zeros of a part of the file begin, or the end of the part if it
/// has none. Reads backwards.
fn start_of_zeros(reader: &mut (impl Read + Seek), mut part: Range<u64>) -> io::Result<u64> {
    let mut buffer = [0; 4096];
    while !part.is_empty() {
        let start = part.end.saturating_sub(buffer.len() as u64).max(part.start);
        let bytes = &mut buffer[..(part.end - start) as usize];
        reader.seek(SeekFrom::Start(start))?;
        reader.read_exact(bytes)?;
        if let Some(last) = bytes.iter().rposition(|&byte| byte != 0) {
            return Ok(start + last as u64 + 1);
        }
        part.end = start;
    }
    Ok(part.start)
}
