//! Writing a replay: all at once, or as it runs.

use std::fmt::Debug;
use std::fs::File;
use std::io::Write;
use std::mem;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::log::{Block, Names};
use crate::files::{FileError, Recorder, Replacement, Result, THIRD_VERSION, VERSION_NOTE};
use crate::hash::Fingerprinter;
use crate::reflect::{Registry, Storable};
use crate::replay::checkpoints::Checkpoint;
use crate::replay::error::ReplayError;
use crate::replay::hooks::{Entry, Hasher, Journal};
use crate::replay::run::Replay;
use crate::time::{Frame, Stage};

/// So many ticks share a block, whose head would otherwise outweigh an input.
const TICKS_IN_A_BLOCK: usize = 4096;
/// A save has at most so many worlds, beside the start, the last and the edited ones.
const MAX_WORLDS: u64 = 16;
/// A replay that is written as it runs cannot know its length, and has a world at this interval.
const WORLD_INTERVAL: u64 = 4096;

struct Writer<W> {
    recorder: Recorder<W>,
    names: Names,
    registry: Registry,
    path: PathBuf,
    first_tick: u64,
}

/// What a file has beside the start, the inputs and the edits.
#[derive(Clone, Copy, PartialEq)]
enum Extras {
    None,
    HashesAndWorlds,
}

impl<I: Clone + PartialEq + Debug + Serialize + DeserializeOwned> Replay<I> {
    /// Writes a bug report: the start, the inputs, the edits, a hash for each tick, the
    /// edited worlds and up to 17 more. It is a recording, which the `stillframe` command opens
    /// without your program.
    ///
    /// Ticks that have no hash are first simulated again, which [`check_with`](Self::check_with)
    /// spares. If one of them fails or comes out otherwise, the hashes end there. From then on
    /// the replay tests its seeks by those hashes, and by this registry's fingerprints.
    ///
    /// ```
    /// use stillframe::{Replay, World};
    ///
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("file");
    /// # let sum = || stillframe::Schedule::<u32>::new().system("sum", |draft, tick| {
    /// #     draft.set_resource(draft.resource::<u32>().unwrap_or(&0) + tick.input);
    /// #     Ok(())
    /// # });
    /// // `sum()` is a schedule that adds each input to the resource `u32`.
    /// let mut replay = Replay::new(sum(), World::new());
    /// let world = replay.advance(7)?;
    /// replay.save(&registry, &path)?;
    /// assert_eq!(Replay::load(&registry, sum(), &path)?.at(1)?, world);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`Registry::save`], which treats the path alike, and if an input would not come back
    /// as it is.
    pub fn save(&mut self, registry: &Registry, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let saved = self
            .complete_hashes(registry)
            .and_then(|()| self.replace_file(registry, path, Extras::HashesAndWorlds));
        saved.map_err(|error| error.in_file(path))
    }

    /// Like [`save`](Self::save), with only the start, the inputs and the edits. It simulates
    /// nothing, and a build whose systems have changed cannot tell.
    ///
    /// # Errors
    ///
    /// As [`save`](Self::save).
    pub fn save_inputs(&self, registry: &Registry, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        self.replace_file(registry, path, Extras::None).map_err(|error| error.in_file(path))
    }

    /// Like [`save`](Self::save), and from now on appends each change before it is made. So a crash
    /// leaves all complete ticks, and the input that it came with as the
    /// [failed one](Self::failed_input). It [checks with](Self::check_with) the registry, and
    /// [finishes](Self::finish_saving) any file that was being saved. A file that is at the path
    /// stays until the new one has all the ticks so far.
    ///
    /// If a later write fails, that call changes nothing and gives [`ReplayError::File`]. The
    /// file then ends, and the run can go on.
    ///
    /// ```
    /// use stillframe::{Replay, World};
    ///
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("file");
    /// # let sum = || stillframe::Schedule::<u32>::new().system("sum", |draft, tick| {
    /// #     draft.set_resource(draft.resource::<u32>().unwrap_or(&0) + tick.input);
    /// #     Ok(())
    /// # });
    /// // `sum()` is a schedule that adds each input to the resource `u32`.
    /// let mut replay = Replay::new(sum(), World::new());
    /// replay.start_saving(&registry, &path)?;
    /// let world = replay.advance(7)?;
    /// drop(replay); // as in a crash
    /// assert_eq!(Replay::load(&registry, sum(), &path)?.at(1)?, world);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`save`](Self::save) and [`Recorder::create`].
    pub fn start_saving(&mut self, registry: &Registry, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let mut start = || {
            self.complete_hashes(registry)?;
            let Writer { recorder, names, registry, path, first_tick } =
                self.write_all(Vec::new(), registry, path, Extras::HashesAndWorlds)?;
            Ok(Writer { recorder: recorder.move_to(&path)?, names, registry, path, first_tick })
        };
        let writer = start().map_err(|error: FileError| error.in_file(path))?;
        self.finish_saving()?;
        self.journal = Some(Box::new(writer));
        self.check_with(registry);
        Ok(())
    }

    /// Ends the file that is [being saved](Self::start_saving), if there is one, with the last
    /// tick's world and the mark of a [finished](crate::Recording::is_closed) run.
    ///
    /// # Errors
    ///
    /// Those of the file system.
    pub fn finish_saving(&mut self) -> Result<()> {
        if self.journal.is_some() {
            // A change of the past may have left the last ticks open.
            only_file_errors(self.seek(self.last_tick()))?;
        }
        only_file_errors(self.close_journal())
    }

    /// What [`save`](Self::save) would write.
    #[cfg(feature = "live")]
    pub(crate) fn encode(&mut self, registry: &Registry) -> Result<Vec<u8>> {
        self.complete_hashes(registry)?;
        self.write_all(Vec::new(), registry, Path::new(""), Extras::HashesAndWorlds)?
            .recorder
            .close()
    }

    fn complete_hashes(&mut self, registry: &Registry) -> Result<()> {
        self.compare_with(registry);
        let hashed_each_tick = mem::replace(&mut self.hashes_each_tick, true);
        let hashed = self.first_tick() + self.hashes.first_missing() as u64;
        let played = self.play(hashed..=self.last_tick(), |_, _| None::<()>);
        self.hashes_each_tick = hashed_each_tick;
        only_file_errors(played)
    }

    fn replace_file(&self, registry: &Registry, path: &Path, extras: Extras) -> Result<()> {
        let mut file = Replacement::begin(path)?;
        self.write_all(&mut file, registry, path, extras)?.recorder.close()?;
        Ok(file.commit()?)
    }

    fn write_all<W: Write>(
        &self,
        out: W,
        registry: &Registry,
        path: &Path,
        extras: Extras,
    ) -> Result<Writer<W>> {
        let first_tick = self.first_tick();
        let mut writer = Writer {
            recorder: Recorder::of_version(registry, out, THIRD_VERSION)?,
            names: Names::default(),
            registry: registry.clone(),
            path: path.into(),
            first_tick,
        };
        let edits_at = |tick| (tick, self.checkpoints.edits().at(tick));
        let has_extras = extras != Extras::None;

        let start = self.checkpoints.at_or_before(first_tick).1;
        let digest =
            has_extras.then(|| Fingerprinter::new(registry).digest(start.outcome()).ok()).flatten();
        let block = Block::<I>::at(first_tick.saturating_add(1));
        let block = Block { start: digest.as_ref(), edits: edits_at(first_tick), ..block };
        let body = writer.names.encode(registry, &block)?;
        let world = Some(frame(first_tick, start));
        writer.recorder.append_log(block.tick, VERSION_NOTE, &body, world)?;

        // In the order of ticks, so that a file that is cut holds the start of the same run.
        let len = self.inputs.len();
        let interval = (len as u64).div_ceil(MAX_WORLDS).next_power_of_two();
        let mut edited_worlds = EditedWorlds { replay: self, fork: None, has_failed: false };
        let mut inputs = Vec::new();
        let mut digests = Vec::new();
        for (at, input) in self.inputs.iter().enumerate() {
            let place = at as u64 + 1;
            let tick = first_tick + place;
            inputs.push(input);
            digests.extend(has_extras.then(|| self.hashes.get(at)));

            let edits = edits_at(tick);
            let is_edited = !edits.1.is_empty();
            let is_due = place.is_multiple_of(interval) || tick == self.checkpoints.last().0;
            let world = match self.checkpoints.get(tick) {
                Some(kept) if has_extras && (is_due || is_edited) => Some(frame(tick, kept)),
                None if has_extras && is_edited => edited_worlds.frame(tick),
                _ => None,
            };
            if world.is_some() || is_edited || inputs.len() == TICKS_IN_A_BLOCK || at + 1 == len {
                let from = tick - (inputs.len() as u64 - 1);
                let rows = Vec::from_iter(digests.iter().map(Option::as_ref));
                let block = Block { inputs: &inputs, digests: &rows, edits, ..Block::at(from) };
                writer.append(&block, world)?;
                inputs.clear();
                digests.clear();
            }
        }
        if let Some(failed) = &self.failed {
            let block = Block::at(self.last_tick().saturating_add(1));
            writer.append(&Block { failed: Some(failed), ..block }, None)?;
        }
        Ok(writer)
    }
}

/// Simulates the edited worlds that are no longer kept, in the order of their ticks. They are only
/// for the command to show, since the log has the edits themselves.
struct EditedWorlds<'a, I> {
    replay: &'a Replay<I>,
    fork: Option<Replay<I>>,
    has_failed: bool,
}

impl<I: Clone> EditedWorlds<'_, I> {
    /// `None` from the first tick on that cannot be simulated.
    fn frame(&mut self, tick: u64) -> Option<Frame> {
        if self.has_failed {
            return None;
        }
        let sought = self.fork.get_or_insert_with(|| self.replay.fork()).checkpoint_at(tick);
        self.has_failed = sought.is_err();
        Some(frame(tick, &sought.ok()?))
    }
}

impl<W: Write> Writer<W> {
    fn append<I: Storable>(&mut self, block: &Block<I>, frame: Option<Frame>) -> Result<()> {
        let body = self.names.encode(&self.registry, block)?;
        self.recorder.append_log(block.tick, "", &body, frame)
    }
}

impl<I: Storable> Journal<I> for Writer<File> {
    fn write(&mut self, entry: Entry<I>) -> Result<(), ReplayError> {
        let Entry { tick, input, digest, failed, edit, unedited, checkpoint } = entry;
        let due = checkpoint.filter(|(tick, checkpoint)| {
            checkpoint.unedited.is_some() || (tick - self.first_tick).is_multiple_of(WORLD_INTERVAL)
        });
        let digests = digest.map(Some);
        let block = Block {
            inputs: input.as_slice(),
            digests: digests.as_slice(),
            failed,
            unedited,
            edits: edit.map_or((tick, &[]), |(tick, edit)| (tick, std::slice::from_ref(edit))),
            ..Block::at(tick)
        };
        let appended = self.append(&block, due.map(|(tick, checkpoint)| frame(tick, checkpoint)));
        Ok(appended.map_err(|error| error.in_file(&self.path))?)
    }

    fn close(self: Box<Self>, tick: u64, last: &Checkpoint) -> Result<(), ReplayError> {
        let Self { mut recorder, path, .. } = *self;
        let closed = recorder.record_frame(frame(tick, last)).and_then(|()| recorder.close());
        Ok(closed.map(drop).map_err(|error| error.in_file(&path))?)
    }
}

/// An edit is a stage, so that the command tells it from the work of the systems.
fn frame(tick: u64, Checkpoint { world, unedited }: &Checkpoint) -> Frame {
    let mut frame = Frame::new(tick, world.clone());
    if let Some(unedited) = unedited {
        frame.stages =
            vec![Stage::new("systems", unedited.clone()), Stage::new("edit", world.clone())];
    }
    frame
}

/// A tick that fails is no reason to refuse the report of it.
fn only_file_errors<T>(result: Result<T, ReplayError>) -> Result<()> {
    match result {
        Err(ReplayError::File(error)) => {
            Err(*error.downcast::<FileError>().expect("the hooks are those of this module"))
        }
        _ => Ok(()),
    }
}
