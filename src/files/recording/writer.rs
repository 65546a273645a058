//! [`Recorder`]: creates a recording, or reopens one, and appends ticks to it.
//!
//! A *frame* is a tick with its final world, its label and its *stages*, which are worlds from
//! partway through the tick. Each world becomes one *block* of the file. A *keyframe* is a block
//! that holds a whole world, and so depends on no earlier block.

use std::fmt::{self, Debug};
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::chain::Chain;
use super::index::{BlockIndex, Ending};
use crate::files::appender::Appender;
use crate::files::block::{BlockRole, FileKind};
use crate::files::disk::{create_exclusive, open_exclusive, sync};
use crate::files::error::{FileError, Result, damaged, with_path};
use crate::files::{FORMAT_1, FORMAT_2, FORMAT_3};
use crate::reflect::{FileErrorKind, Registry};
use crate::time::Frame;
use crate::world::World;

/// Appends ticks to a recording, which a [`Recording`](crate::Recording) reads.
///
/// Each tick is handed to the writer in one piece and flushed, so killing the process loses at most
/// the tick that is being written. To survive a power cut as well, call `sync_data` on
/// [`get_ref`](Self::get_ref).
///
/// A recorder holds the last world that it wrote. To predict the next values, it also holds up to
/// three more copies of the numbers in that world.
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
    output: Appender<W>,
    /// For error messages. `None` if the recorder was given a writer.
    path: Option<PathBuf>,
    /// Encodes each world as its changes from the world before.
    chain: Chain,
    /// Whether the caller has tried to record a tick, even one that could not be encoded. With
    /// this, `close` tells a run whose ticks all failed from a run that had none.
    was_given_a_tick: bool,
}

impl Recorder {
    /// Starts a recording in a file. An existing file stays until the first tick is written or the
    /// recorder is [closed](Self::close). It is then replaced, and its readers get an error that
    /// says so.
    ///
    /// # Errors
    ///
    /// I/O errors, and if the path leads to a read-only file or to anything but a regular file. On
    /// Unix, also if another recorder has the file open.
    pub fn create(registry: &Registry, path: impl AsRef<Path>) -> Result<Self> {
        with_path(path.as_ref(), || {
            let (file, pending_rename) = create_exclusive(path.as_ref())?;
            let mut recorder = Self::new(registry, file)?;
            // Set only now, so that writing the header does not yet replace the old file.
            recorder.output.pending_rename = pending_rename;
            Ok(recorder.at(path.as_ref()))
        })
    }

    /// Continues a recording, or starts one if the file is missing. An incomplete last tick is
    /// removed. To find the world to continue from, open the file as a
    /// [`Recording`](crate::Recording).
    ///
    /// A file of format version 1 is first upgraded to version 2, which changes one byte of its
    /// header and none of its ticks. A closed recording stays closed until a tick is added.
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
    /// As [`create`](Self::create). Also if the file is not a recording or its ending is
    /// [damaged](Ending::Damaged). The file is then left unchanged.
    pub fn append(registry: &Registry, path: impl AsRef<Path>) -> Result<Self> {
        with_path(path.as_ref(), || {
            let mut file = open_exclusive(path.as_ref())?;
            let mut index = BlockIndex::default();
            if let Ending::Damaged { whole_bytes } = index.scan(&mut file)? {
                return Err(damaged(format!(
                    "the recording is damaged after byte {whole_bytes}, and appending would lose \
                     what follows: cut it there, or record to another file"
                )));
            }
            // Start over if the file has no complete header. Do so too for a replay that has only
            // its header, since version 3 must begin with a log block.
            let is_bare_replay = index.format_version == FORMAT_3 && index.log.is_empty();
            if index.whole_bytes == 0 || is_bare_replay {
                file.set_len(0)?;
                file.rewind()?;
                return Ok(Self::new(registry, file)?.at(path.as_ref()));
            }
            file.set_len(index.whole_bytes)?;
            // Blocks of version 1 are valid in version 2, so only the header needs an upgrade. One
            // byte changes, so a crash leaves either header. The new one must reach the disk before
            // any block that version 1 lacks.
            if index.format_version == FORMAT_1 {
                file.rewind()?;
                file.write_all(&FileKind::Recording.header(FORMAT_2))?;
                sync(&file)?;
            }
            file.seek(SeekFrom::End(0))?;
            Ok(Self::resume(registry, file).at(path.as_ref()))
        })
    }

    /// Notes where the file is, so that later errors name it.
    fn at(self, path: &Path) -> Self {
        Self { path: Some(path.into()), ..self }
    }
}

impl Recorder<Vec<u8>> {
    /// Writes an in-memory recording to `path`, and continues it there. An existing file stays
    /// until the new one holds everything recorded so far. A replay that starts saving uses this.
    pub(crate) fn move_to(self, path: &Path) -> Result<Recorder> {
        let (file, pending_rename) = create_exclusive(path)?;
        let mut output = Appender::new(FileKind::Recording, file);
        output.pending_rename = pending_rename;
        output.append(&self.output.writer)?;
        let Self { registry, chain, .. } = self;
        Ok(Recorder { registry, output, path: Some(path.into()), chain, was_given_a_tick: true })
    }
}

impl<W: Write> Recorder<W> {
    /// Starts a recording in any writer. The recorder keeps a clone of the registry.
    ///
    /// # Errors
    ///
    /// If the writer fails.
    pub fn new(registry: &Registry, writer: W) -> Result<Self> {
        Self::of_version(registry, writer, FORMAT_2)
    }

    /// Like [`new`](Self::new), but the header states the given format version. A replay needs
    /// version 3.
    pub(crate) fn of_version(registry: &Registry, writer: W, version: u16) -> Result<Self> {
        let mut recorder = Self::resume(registry, writer);
        recorder.output.append(&FileKind::Recording.header(version))?;
        Ok(recorder)
    }

    /// Makes a recorder without writing a header. Its first tick will be a keyframe.
    fn resume(registry: &Registry, writer: W) -> Self {
        let output = Appender::new(FileKind::Recording, writer);
        let registry = registry.clone();
        Self { registry, output, path: None, chain: Chain::default(), was_given_a_tick: false }
    }

    /// Appends `world` as `tick`. A tick that is not above the last one is a rollback: readers drop
    /// what was recorded for that tick and all later ones.
    ///
    /// Costs the pages that changed, and now and then as much as a whole save.
    ///
    /// # Errors
    ///
    /// After an error of [`Registry::encode`], nothing is written and the recorder stays usable.
    /// After the writer has failed, the recorder refuses to write more: continue with
    /// [`append`](Recorder::append).
    pub fn record(&mut self, tick: u64, world: World) -> Result<()> {
        self.record_frame(Frame::new(tick, world))
    }

    /// Like [`record`](Self::record), with a label and stages.
    ///
    /// # Errors
    ///
    /// As [`record`](Self::record), and if the label or a stage's name is over 65,535 bytes.
    pub fn record_frame(&mut self, frame: Frame) -> Result<()> {
        self.write_frame(Vec::new(), frame).map_err(|error| self.name_file(error))
    }

    /// Appends a block of a replay's log, and then `frame` if there is one. The log block is then
    /// marked as a stage of that frame, so that readers see both or neither.
    pub(crate) fn append_log(
        &mut self,
        tick: u64,
        note: &str,
        body: &[u8],
        frame: Option<Frame>,
    ) -> Result<()> {
        let role =
            BlockRole { is_log: true, is_stage: frame.is_some(), tick, ..Default::default() };
        let mut bytes = Vec::new();
        role.write(note.as_bytes(), body, &self.registry.limits, &mut bytes)?;
        match frame {
            Some(frame) => self.write_frame(bytes, frame),
            None => Ok(self.output.append(&bytes)?),
        }
    }

    /// Writes `bytes` followed by the blocks of `frame`, in a single write.
    fn write_frame(&mut self, mut bytes: Vec<u8>, frame: Frame) -> Result<()> {
        self.was_given_a_tick = true;
        self.chain.encode(&self.registry, frame, &mut bytes)?;
        Ok(self.output.append(&bytes)?)
    }

    /// The underlying writer.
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
    /// If the writer fails, or has failed before. Also if every tick has failed and an older file
    /// is at the path. The older file is then kept.
    pub fn close(mut self) -> Result<W> {
        self.write_closing().map_err(|error| self.name_file(error))?;
        Ok(self.into_inner())
    }

    fn write_closing(&mut self) -> Result<()> {
        if self.was_given_a_tick && self.output.pending_rename.is_some() {
            let cause = "no tick could be recorded, so the file that was there is left as it is";
            return Err(FileError::new(FileErrorKind::Unsavable, cause));
        }
        let mut bytes = Vec::new();
        let role = BlockRole { is_closing: true, ..BlockRole::default() };
        role.write(&[], &[], &self.registry.limits, &mut bytes)?;
        Ok(self.output.append(&bytes)?)
    }

    /// Names the recorder's file in an error, if it has one.
    pub(crate) fn name_file(&self, error: FileError) -> FileError {
        match &self.path {
            Some(path) => error.in_file(path),
            None => error,
        }
    }
}

impl<W> Debug for Recorder<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_broken = self.output.is_broken;
        f.debug_struct("Recorder").field("is_broken", &is_broken).finish_non_exhaustive()
    }
}
