//! Where the ticks of a recording lie, found from the heads of its blocks.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use crate::files::THIRD_VERSION;
use crate::files::block::{HEAD_LEN, HEADER_LEN, Head, Kind, Role, VERSION_NOTE};
use crate::files::error::{FileError, Result, invalid};
use crate::reflect::FileErrorKind;

/// Fewer zeros at the end of a file may well be a value's.
const MIN_ZEROS: u64 = 16;
/// A longer file without a header is not searched for zeros: it is something else.
const MAX_HEADLESS_BYTES: u64 = 1 << 24;
/// How many of the last blocks must still be there, for a file to count as the one that was read.
const WITNESSES: usize = 64;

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
    /// With a complete tick, or with none at all.
    Complete,
    /// In the middle of a tick: its writer was stopped, or is still at it. A power cut may have
    /// left zeros for the rest.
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

impl Block {
    /// Fails if the file has something else where this block was.
    pub fn check_present(&self, reader: &mut (impl Read + Seek)) -> Result<()> {
        let mut bytes = Vec::new();
        reader.seek(SeekFrom::Start(self.body_at - (HEAD_LEN + self.head.note_span()) as u64))?;
        reader.take(HEAD_LEN as u64).read_to_end(&mut bytes)?;
        let head = bytes.first_chunk().and_then(|bytes| Head::read(bytes).ok());
        if head == Some(self.head) { Ok(()) } else { Err(replaced()) }
    }
}

pub fn replaced() -> FileError {
    invalid("the recording has been replaced, or has shrunk, since it was opened: open it again")
}

#[derive(Default)]
pub struct Index {
    kind: Kind,
    /// Those of complete ticks, in the order of the file.
    pub blocks: Vec<Block>,
    /// Those that hold the log of a replay, in the order of the file.
    pub log: Vec<Block>,
    /// The ticks that no rollback has dropped, ascending, with their blocks.
    pub frames: Vec<(u64, Range<usize>)>,
    /// Where the last complete tick ends. 0 until the header is complete.
    pub whole_bytes: u64,
    pub format_version: u16,
    /// Whether a closing block follows the last complete tick.
    pub is_closed: bool,
    /// How many of `blocks` and of `log` belong to complete ticks. All do, except during a scan.
    complete: (usize, usize),
}

impl Index {
    /// For another kind of file that grows by blocks.
    pub fn of(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// Takes in the ticks that have been completed since the last call.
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
        self.blocks.truncate(self.complete.0);
        self.log.truncate(self.complete.1);
        let whole_bytes = self.whole_bytes;
        match scanned {
            Ok(()) if whole_bytes == len => Ok(Ending::Complete),
            Ok(()) => Ok(Ending::Cut { whole_bytes }),
            Err(error) if error.kind() == FileErrorKind::Io => Err(error),
            Err(_) => Ok(Ending::Damaged { whole_bytes }),
        }
    }

    /// A file has no name for its run, so one that was written over is told by its blocks.
    fn check_same_file(&self, reader: &mut (impl Read + Seek), len: u64) -> Result<()> {
        if len < self.whole_bytes {
            return Err(replaced());
        }
        let keyframe = self.blocks.last().map(|last| &self.blocks[last.keyframe]);
        let last = self.blocks.iter().rev().take(WITNESSES).chain(self.log.last());
        last.chain(keyframe).chain(self.blocks.first()).try_for_each(|it| it.check_present(reader))
    }

    /// Tells whether the header is complete.
    fn scan_header(&mut self, reader: &mut (impl Read + Seek), len: u64) -> Result<bool> {
        let written = if len <= MAX_HEADLESS_BYTES { start_of_zeros(reader, 0..len)? } else { len };
        let mut header = Vec::new();
        reader.rewind()?;
        reader.take(written.min(HEADER_LEN as u64)).read_to_end(&mut header)?;
        let mut headers = self.kind.versions().iter().map(|&version| self.kind.header(version));
        if header.len() < HEADER_LEN && headers.any(|whole| whole.starts_with(&header)) {
            return Ok(false);
        }
        self.format_version = self.kind.check_header(&header)?;
        self.whole_bytes = HEADER_LEN as u64;
        Ok(true)
    }

    /// The file ends in `zeros`. A block that reaches into those, and is not whole, is a cut one.
    fn scan_blocks(
        &mut self,
        reader: &mut BufReader<impl Read + Seek>,
        zeros: Range<u64>,
    ) -> Result<()> {
        let mut at = self.whole_bytes;
        while at + HEAD_LEN as u64 <= zeros.end {
            let mut bytes = [0; HEAD_LEN];
            reader.read_exact(&mut bytes)?;
            let head = match Head::read(&bytes) {
                Err(_) if at + HEAD_LEN as u64 > zeros.start => break,
                head => head?,
            };
            at += head.block_len();
            if at > zeros.end {
                break;
            }
            let mut span = vec![0; head.note_span()];
            reader.read_exact(&mut span)?;
            if at <= zeros.start {
                reader.seek_relative(head.stored_len.into())?;
            } else if head.note(&span).is_err() || !head.is_intact(&mut *reader)? {
                break;
            }

            self.add(head, String::from_utf8_lossy(head.note(&span)?).into(), at)?;
        }
        Ok(())
    }

    /// Takes in a block that ends at byte `end`.
    fn add(&mut self, head: Head, note: Box<str>, end: u64) -> Result<()> {
        let Role { is_keyframe, is_stage, is_closing, is_log, tick, .. } = head.role;
        let is_within_tick = (self.blocks.len(), self.log.len()) != self.complete;
        if (is_closing || is_log) && is_within_tick
            || is_closing && head.block_len() > HEAD_LEN as u64
        {
            return Err(invalid("a block is out of place"));
        }
        let repeats_version = is_log && *note == *VERSION_NOTE;
        let is_first = self.blocks.is_empty() && self.log.is_empty();
        if is_first && repeats_version != (self.format_version == THIRD_VERSION) {
            return Err(invalid("the header has another version than the first block"));
        }
        if !is_closing {
            let last = self.blocks.last().filter(|_| !is_keyframe);
            let keyframe = last.map_or(self.blocks.len(), |last| last.keyframe);
            let block = Block { head, body_at: end - u64::from(head.stored_len), note, keyframe };
            if is_log { self.log.push(block) } else { self.blocks.push(block) }
        }
        if is_stage {
            return Ok(());
        }
        let blocks = self.complete.0..self.blocks.len();
        let frame = (!blocks.is_empty()).then_some((tick, blocks));
        let logged = self.log.get(self.complete.1).map(|block| block.head.role.tick);
        for tick in logged.into_iter().chain(frame.as_ref().map(|_| tick)) {
            self.frames.truncate(self.frames.partition_point(|(earlier, _)| *earlier < tick));
        }
        self.frames.extend(frame);
        self.complete = (self.blocks.len(), self.log.len());
        (self.whole_bytes, self.is_closed) = (end, is_closing);
        Ok(())
    }

    pub fn blocks_of(&self, tick: u64) -> Option<Range<usize>> {
        let at = self.frames.binary_search_by_key(&tick, |(tick, _)| *tick).ok()?;
        Some(self.frames[at].1.clone())
    }

    /// The first block of the tick before the one that has `block`.
    pub fn start_of_tick_before(&self, block: usize) -> usize {
        let earlier = self.frames.partition_point(|(_, blocks)| blocks.end <= block);
        self.frames[earlier.saturating_sub(1)].1.start
    }

    /// For each frame, whether the block before it belongs to a tick that was dropped.
    #[cfg(feature = "live")]
    pub fn follow_rollbacks(&self) -> impl Iterator<Item = bool> {
        let ends = [0].into_iter().chain(self.frames.iter().map(|(_, blocks)| blocks.end));
        self.frames.iter().zip(ends).map(|((_, blocks), end)| blocks.start != end)
    }

    pub fn info(&self, (tick, blocks): &(u64, Range<usize>)) -> FrameInfo {
        let changes = self.blocks[blocks.clone()].iter().map(|it| u64::from(it.head.role.changes));
        let label = self.blocks[blocks.end - 1].note.to_string();
        FrameInfo { tick: *tick, label, changes: changes.sum() }
    }
}

/// Where the zeros begin with which a part of a file ends.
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
