//! Writing a recording.

use std::fmt::{self, Debug};
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use super::chain::Chain;
use super::index::{Ending, Index};
use crate::files::block::{Kind, Role};
use crate::files::disk::{Handover, begin_afresh, open_exclusive, sync};
use crate::files::error::{FileError, Result};
use crate::files::{FIRST_VERSION, SECOND_VERSION, THIRD_VERSION};
use crate::reflect::{FileErrorKind, Registry};
use crate::time::{Frame, Stage};
use crate::world::World;

/// Appends ticks to a recording, which a [`Recording`](crate::Recording) reads.
///
/// Each tick is handed to the writer whole and flushed, so killing the process loses at most the
/// one being written. To outlast a power cut as well, call `sync_data` on
/// [`get_ref`](Self::get_ref).
///
/// It holds the last world, and up to three more copies of the numbers in it to predict from.
///
/// ```
/// use std::io::Cursor;
/// use stillframe::{Draft, Recorder, Recording, Registry, Transform};
///
/// let registry = Registry::new();
/// let mut draft = Draft::new();
/// let mut recorder = Recorder::new(&registry, Vec::new())?;
/// for tick in 0..10 {
///     draft.spawn((Transform::IDENTITY,));
///     recorder.record(tick, draft.snapshot())?;
/// }
///
/// let mut recording = Recording::new(&registry, Cursor::new(recorder.into_inner()))?;
/// assert_eq!(recording.at(4)?.unwrap().len(), 5);
/// # Ok::<(), stillframe::FileError>(())
/// ```
pub struct Recorder<W = File> {
    registry: Registry,
    output: Output<W>,
    chain: Chain,
}

struct Output<W> {
    writer: W,
    /// A write has failed, and may have left part of a tick.
    is_broken: bool,
    /// Until the first tick is written, an older file stays at the path.
    handover: Option<Handover>,
    /// Whether a tick has been offered, whether or not it could be encoded.
    was_given_a_tick: bool,
}

impl Recorder {
    /// Starts a recording in a file. Any that is there stays until the first tick is written or the
    /// recorder is [closed](Self::close). It is then replaced, and its readers learn of that.
    ///
    /// # Errors
    ///
    /// Those of the file system, and if the path leads to a read-only file or to something else
    /// than a regular file. On Unix, also if another recorder has the file open.
    pub fn create(registry: &Registry, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let create = || -> Result<Self> {
            let (file, handover) = begin_afresh(path)?;
            let mut recorder = Self::new(registry, file)?;
            recorder.output.handover = handover;
            Ok(recorder)
        };
        create().map_err(|error| error.in_file(path))
    }

    /// Goes on with a recording, or starts one if the file is missing. A tick that was cut is
    /// removed. To find the world to go on from, open it as a [`Recording`](crate::Recording).
    ///
    /// A file of format version 1 is first made one of version 2, which changes one byte of its
    /// header and none of its ticks. A file that was closed counts as such until a tick is added.
    ///
    /// ```
    /// use stillframe::{Recorder, Recording, World};
    ///
    /// # let registry = stillframe::Registry::new();
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("file");
    /// Recorder::create(&registry, &path)?.record(0, World::new())?;
    /// Recorder::append(&registry, &path)?.record(1, World::new())?;
    /// assert_eq!(Recording::open(&registry, &path)?.frame_infos().len(), 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`create`](Self::create). If the file is no recording or its ending is
    /// [damaged](Ending::Damaged), it is left as it is.
    pub fn append(registry: &Registry, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let open = || {
            let mut file = open_exclusive(path)?;
            let mut index = Index::default();
            if let Ending::Damaged { whole_bytes } = index.scan(&mut file)? {
                return Err(FileError::new(
                    FileErrorKind::Damaged,
                    format!(
                        "the recording is damaged after byte {whole_bytes}, and appending would lose \
                     what follows: cut it there, or record to another file"
                    ),
                ));
            }
            // A replay that is cut after its header is not yet one.
            let is_bare = index.format_version == THIRD_VERSION && index.log.is_empty();
            file.set_len(if is_bare { 0 } else { index.whole_bytes })?;
            if index.format_version == FIRST_VERSION {
                upgrade(&mut file)?;
            }
            if file.seek(SeekFrom::End(0))? == 0 {
                Self::new(registry, file)
            } else {
                Ok(Self::resume(registry, file))
            }
        };
        open().map_err(|error: FileError| error.in_file(path))
    }
}

/// Makes a recording of format version 1 one of version 2, in which all its blocks are valid too.
///
/// The two headers differ in one byte, so a crash leaves one or the other. The new header reaches
/// the disk before any block that version 1 lacks.
fn upgrade(file: &mut File) -> io::Result<()> {
    file.rewind()?;
    file.write_all(&Kind::Recording.header(SECOND_VERSION))?;
    sync(file)
}

impl Recorder<Vec<u8>> {
    /// Puts what has been recorded at a path, and goes on there. A file that is there stays until
    /// the new one has all of that.
    pub(crate) fn move_to(self, path: &Path) -> Result<Recorder> {
        let Self { registry, output: recorded, chain } = self;
        let (file, handover) = begin_afresh(path)?;
        let mut output =
            Output { writer: file, is_broken: false, handover, was_given_a_tick: true };
        output.write(&recorded.writer)?;
        Ok(Recorder { registry, output, chain })
    }
}

impl<W: Write> Recorder<W> {
    /// Starts a recording in any writer, with a clone of the registry.
    ///
    /// # Errors
    ///
    /// Those of the writer.
    pub fn new(registry: &Registry, writer: W) -> Result<Self> {
        Self::of_version(registry, writer, SECOND_VERSION)
    }

    pub(crate) fn of_version(registry: &Registry, writer: W, version: u16) -> Result<Self> {
        let mut recorder = Self::resume(registry, writer);
        recorder.output.write(&Kind::Recording.header(version))?;
        Ok(recorder)
    }

    fn resume(registry: &Registry, writer: W) -> Self {
        let output = Output { writer, is_broken: false, handover: None, was_given_a_tick: false };
        Self { registry: registry.clone(), output, chain: Chain::default() }
    }

    /// Appends `world` as `tick`. An old tick is a rollback: readers drop it and the later ones.
    /// Costs the pages that changed, and now and then a whole save.
    ///
    /// # Errors
    ///
    /// Those of [`Registry::encode`] write nothing, and the recorder goes on. After one of the
    /// writer it refuses more: go on with [`append`](Recorder::append).
    pub fn record(&mut self, tick: u64, world: World) -> Result<()> {
        self.record_frame(Frame::new(tick, world))
    }

    /// Like [`record`](Self::record), with a label and stages.
    ///
    /// # Errors
    ///
    /// As [`record`](Self::record), and if a label or a name is too long.
    pub fn record_frame(&mut self, frame: Frame) -> Result<()> {
        self.write_frame(Vec::new(), frame)
    }

    /// Appends a block of a replay's log. With a frame, readers take both or neither.
    pub(crate) fn append_log(
        &mut self,
        tick: u64,
        note: &str,
        body: &[u8],
        frame: Option<Frame>,
    ) -> Result<()> {
        let role = Role { is_log: true, is_stage: frame.is_some(), tick, ..Role::default() };
        let mut bytes = Vec::new();
        role.write_block(note.as_bytes(), body, &self.registry.limits, &mut bytes)?;
        match frame {
            Some(frame) => self.write_frame(bytes, frame),
            None => Ok(self.output.write(&bytes)?),
        }
    }

    /// Writes `bytes` and the frame at once.
    fn write_frame(&mut self, mut bytes: Vec<u8>, frame: Frame) -> Result<()> {
        self.output.was_given_a_tick = true;
        let Frame { tick, world, label, stages } = frame;
        let mut links = self.chain.begin_tick();
        let stages = stages.into_iter().map(|stage| (stage, true));
        for (Stage { name, world }, is_stage) in stages.chain([(Stage::new(label, world), false)]) {
            let (role, body) = links.advance(&self.registry, world)?;
            let role = Role { is_stage, tick, ..role };
            role.write_block(name.as_bytes(), &body, &self.registry.limits, &mut bytes)?;
        }
        self.output.write(&bytes)?;
        links.commit();
        Ok(())
    }

    /// The writer.
    pub fn get_ref(&self) -> &W {
        &self.output.writer
    }

    /// Gives the writer back. Every tick is readable, but the run does not count as finished.
    pub fn into_inner(self) -> W {
        self.output.writer
    }

    /// Marks the run as finished, for [`Recording::is_closed`](crate::Recording::is_closed), and
    /// gives the writer back.
    ///
    /// # Errors
    ///
    /// Those of the writer, now or earlier. Also if every tick has failed, and there is an older
    /// file at the path. That stays.
    pub fn close(mut self) -> Result<W> {
        if self.output.was_given_a_tick && self.output.handover.is_some() {
            let cause = "no tick could be recorded, so the file that was there is left as it is";
            return Err(FileError::new(FileErrorKind::Unsavable, cause));
        }
        let mut bytes = Vec::new();
        let role = Role { is_closing: true, ..Role::default() };
        role.write_block(&[], &[], &self.registry.limits, &mut bytes)?;
        self.output.write(&bytes)?;
        Ok(self.into_inner())
    }
}

impl<W: Write> Output<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if std::mem::replace(&mut self.is_broken, true) {
            return Err(io::Error::other("an earlier write to this recording failed"));
        }
        self.writer.write_all(bytes)?;
        self.writer.flush()?;
        self.handover.take().map_or(Ok(()), Handover::make)?;
        self.is_broken = false;
        Ok(())
    }
}

impl<W> Debug for Recorder<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder")
            .field("is_broken", &self.output.is_broken)
            .finish_non_exhaustive()
    }
}
