//! Saving a replay to a file: all at once, or by appending each change as the replay runs.
//!
//! The file is a recording of a few worlds, with a *log* of the inputs, edits and hashes between
//! them. A *checkpoint* is a world that the replay has cached. A *digest* is a short hash of one
//! tick's world, with a shorter hash for each component name. The *journal* is the open file that
//! changes are appended to.

use std::fmt::Debug;
use std::io::Write;
use std::mem;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::log::{LogWriter, frame_of};
use crate::files::{FORMAT_3, FileError, Recorder, Replacement, Result};
use crate::hash::Fingerprinter;
use crate::reflect::{Registry, Storable};
use crate::replay::checkpoints::Checkpoint;
use crate::replay::error::ReplayError;
use crate::replay::hooks::{Hasher, Journal, LogEntry};
use crate::replay::run::Replay;
use crate::storage::Likeness;

/// Up to this many ticks share a log block, whose head would otherwise be larger than an input.
const MAX_TICKS_PER_BLOCK: usize = 4096;
/// A save has at most this many evenly spaced worlds, beside the start, the latest world and the
/// edited ones. Worlds are what makes the file large.
const MAX_WORLDS: u64 = 16;
/// A replay that is saved as it runs cannot know its final length, so it writes a world at this
/// fixed interval of ticks.
const WORLD_INTERVAL: u64 = 4096;

/// What a file holds beside the start, the inputs and the edits.
#[derive(Clone, Copy, PartialEq)]
enum Extras {
    None,
    HashesAndWorlds,
}

impl<I: Clone + PartialEq + Debug + Serialize + DeserializeOwned> Replay<I> {
    /// Writes a file that serves as a bug report: the start, the inputs, the edits, a hash for each
    /// tick, the edited worlds and up to 17 more worlds. The file is a recording, which the
    /// `stillframe` command opens without your program.
    ///
    /// Ticks that have no hash are first simulated again. Call [`check_with`](Self::check_with)
    /// early to avoid that. If one of those ticks fails or gives a different world than before, the
    /// file's hashes end there. After a save, the replay checks its seeks by those hashes, and by
    /// this registry's fingerprints.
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
    /// As [`Registry::save`], which treats the path in the same way. Also if an input would not
    /// survive a round trip through its encoding.
    pub fn save(&mut self, registry: &Registry, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let saved = self
            .complete_hashes(registry)
            .and_then(|()| self.replace_file(registry, path, Extras::HashesAndWorlds));
        saved.map_err(|error| error.in_file(path))
    }

    /// Like [`save`](Self::save), but writes only the start, the inputs and the edits, and
    /// simulates nothing. With no hashes, a program that loads the file cannot tell if its systems
    /// differ.
    ///
    /// # Errors
    ///
    /// As [`save`](Self::save).
    pub fn save_inputs(&self, registry: &Registry, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        self.replace_file(registry, path, Extras::None).map_err(|error| error.in_file(path))
    }

    /// Like [`save`](Self::save), and from now on appends each change to the file before making it.
    /// After a crash the file has all complete ticks, and the input of the tick that crashed as the
    /// [failed input](Self::failed_input).
    ///
    /// It also calls [`check_with`](Self::check_with) with the registry, and
    /// [finishes](Self::finish_saving) any file that was being saved. An existing file at the path
    /// stays until the new one has all the ticks so far.
    ///
    /// If a later write fails, the method that caused it changes nothing and returns
    /// [`ReplayError::File`]. Saving then stops, and the run can go on.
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
        let mut create = || -> Result<_> {
            self.complete_hashes(registry)?;
            // Encode in memory first, so that an error leaves a file at the path untouched.
            let (recorder, log) =
                self.write_all(registry, Vec::new(), Extras::HashesAndWorlds, &[])?;
            let recorder = recorder.move_to(path)?;
            Ok(FileJournal { recorder, log, first_tick: self.first_tick() })
        };
        let journal = create().map_err(|error| error.in_file(path))?;
        self.finish_saving()?;
        self.journal = Some(Box::new(journal));
        self.check_with(registry);
        Ok(())
    }

    /// Ends the file that is [being saved](Self::start_saving), if there is one. It writes the last
    /// tick's world, and marks the run as [finished](crate::Recording::is_closed).
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn finish_saving(&mut self) -> Result<()> {
        if self.journal.is_some() {
            // If the past was changed, the last ticks may not have been simulated again yet.
            only_file_errors(self.seek(self.last_tick()))?;
        }
        only_file_errors(self.close_journal())
    }

    /// Returns the bytes that [`save`](Self::save) would write.
    /// It also has the worlds of the tick `around` and of the one before.
    #[cfg(feature = "live")]
    pub(crate) fn encode(&mut self, registry: &Registry, around: Option<u64>) -> Result<Vec<u8>> {
        self.complete_hashes(registry)?;
        let shown = around.map_or(Vec::new(), |tick| vec![tick.saturating_sub(1), tick]);
        let (recorder, _) =
            self.write_all(registry, Vec::new(), Extras::HashesAndWorlds, &shown)?;
        recorder.close()
    }

    /// Simulates again from the first tick that has no hash, so that every tick gets one. It stops
    /// without an error at a tick that fails or diverges.
    fn complete_hashes(&mut self, registry: &Registry) -> Result<()> {
        self.compare_with(registry);
        let was_hashing_each_tick = mem::replace(&mut self.hashes_each_tick, true);
        let last_hashed = self.first_tick() + self.hashes.first_missing() as u64;
        let played = self.play(Likeness::Equal, last_hashed..=self.last_tick(), |_, _| None::<()>);
        self.hashes_each_tick = was_hashing_each_tick;
        only_file_errors(played)
    }

    /// Writes a complete file, which replaces any file at `path` only if all of it was written.
    fn replace_file(&self, registry: &Registry, path: &Path, extras: Extras) -> Result<()> {
        let mut file = Replacement::begin(path)?;
        let (recorder, _) = self.write_all(registry, &mut file, extras, &[])?;
        recorder.close()?;
        Ok(file.commit()?)
    }

    /// Writes the replay to `out`. Returns the open recorder and its log, to append to or to close.
    fn write_all<W: Write>(
        &self,
        registry: &Registry,
        out: W,
        extras: Extras,
        wanted_worlds: &[u64],
    ) -> Result<(Recorder<W>, LogWriter)> {
        let mut recorder = Recorder::of_version(registry, out, FORMAT_3)?;
        let mut log = LogWriter::new(registry);
        let has_extras = extras == Extras::HashesAndWorlds;

        let (first_tick, start) = self.checkpoints.at_or_before(self.first_tick());
        // The start's digest only helps a loader to detect changed types, so it is left out if the
        // start cannot be hashed.
        let hashed = has_extras.then(|| Fingerprinter::new(registry).digest(start.before_edits()));
        let entry = LogEntry::<I> {
            start_digest: hashed.as_ref().and_then(|digest| digest.as_ref().ok()),
            edits: self.checkpoints.edits_at(first_tick),
            checkpoint: Some(start),
            ..LogEntry::after(first_tick)
        };
        log.append(&mut recorder, &entry)?;

        // A power of two, since those are the ticks that are likeliest to have checkpoints.
        let interval = (self.inputs.len() as u64).div_ceil(MAX_WORLDS).next_power_of_two();
        // Edited or wanted worlds that have been evicted are simulated in a fork, until a tick
        // fails. They are only for the `stillframe` command to show, since the log has the edits
        // themselves.
        let mut fork = None;
        let mut can_simulate = true;
        // The inputs and digests that are waiting for the next block.
        let mut inputs = Vec::new();
        let mut digests = Vec::new();
        // Write in the order of ticks, so that a truncated file holds a prefix of the same run.
        for (index, input) in self.inputs.iter().enumerate() {
            let offset = index as u64 + 1;
            let tick = first_tick + offset;
            inputs.push(input);
            digests.extend(has_extras.then(|| self.hashes.get(index)));

            let edits = self.checkpoints.edits_at(tick);
            let is_edited = !edits.is_empty();
            let is_wanted = is_edited || wanted_worlds.contains(&tick);
            let is_due = offset.is_multiple_of(interval) || tick == self.checkpoints.latest().0;
            let checkpoint = match self.checkpoints.get(tick) {
                Some(kept) if has_extras && (is_due || is_wanted) => Some(Checkpoint::clone(kept)),
                None if has_extras && is_wanted && can_simulate => {
                    let simulated = fork.get_or_insert_with(|| self.fork()).checkpoint_at(tick);
                    can_simulate = simulated.is_ok();
                    simulated.ok()
                }
                _ => None,
            };
            // A block can hold the world and the edits of only one tick, which is its last.
            let is_full = inputs.len() == MAX_TICKS_PER_BLOCK;
            if checkpoint.is_some() || is_edited || is_full || tick == self.last_tick() {
                let entry = LogEntry {
                    from_tick: tick - (inputs.len() as u64 - 1),
                    inputs: &inputs,
                    digests: &digests,
                    edits,
                    checkpoint: checkpoint.as_ref(),
                    ..LogEntry::at(tick)
                };
                log.append(&mut recorder, &entry)?;
                inputs.clear();
                digests.clear();
            }
        }
        if let failed @ Some(_) = self.failed.as_ref() {
            log.append(&mut recorder, &LogEntry { failed, ..LogEntry::after(self.last_tick()) })?;
        }
        Ok((recorder, log))
    }
}

impl<I> Replay<I> {
    /// Like [`finish_saving`](Self::finish_saving), but simulates nothing. The file ends with the
    /// latest world that has been simulated.
    pub(crate) fn close_journal(&mut self) -> Result<(), ReplayError> {
        let (tick, latest) = self.checkpoints.latest();
        self.journal.take().map_or(Ok(()), |journal| journal.close(tick, latest))
    }
}

/// The open file of a replay that is being saved as it runs.
struct FileJournal {
    recorder: Recorder,
    log: LogWriter,
    /// The tick from which [`WORLD_INTERVAL`] is counted.
    first_tick: u64,
}

impl<I: Storable> Journal<I> for FileJournal {
    fn write(&mut self, mut entry: LogEntry<I>) -> Result<(), ReplayError> {
        // The replay offers every new world. Write only the edited ones, and one in each interval.
        let is_due = (entry.tick - self.first_tick).is_multiple_of(WORLD_INTERVAL);
        entry.checkpoint = entry.checkpoint.filter(|offered| is_due || offered.unedited.is_some());
        let appended = self.log.append(&mut self.recorder, &entry);
        Ok(appended.map_err(|error| self.recorder.name_file(error))?)
    }

    fn close(self: Box<Self>, tick: u64, latest: &Checkpoint) -> Result<(), ReplayError> {
        let mut recorder = self.recorder;
        recorder.record_frame(frame_of(tick, latest))?;
        Ok(recorder.close().map(drop)?)
    }
}

/// Passes on an error from hashing or writing, and ignores a tick that fails or diverges. Such a
/// tick is no reason to refuse to save: it is often what the file is meant to report.
fn only_file_errors<T>(result: Result<T, ReplayError>) -> Result<()> {
    let Err(ReplayError::File(error)) = result else { return Ok(()) };
    Err(*error.downcast::<FileError>().expect("`ReplayError::File` holds a `FileError`"))
}
