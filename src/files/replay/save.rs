//! Writing a replay: all at once, or as it runs.

use std::fs::File;
use std::io::Write;
use std::mem;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::log::Names;
use crate::files::disk::Replacement;
use crate::files::recording::Recorder;
use crate::reflect::{FileError, Limits, Registry, Result};
use crate::simulation::replay::hooks::{Entry, Journal};
use crate::simulation::replay::{Checkpoint, Digest, Replay, ReplayError};
use crate::time::{Frame, Stage};

/// So many ticks share a block, whose head would otherwise outweigh an input.
const TICKS_IN_A_BLOCK: usize = 4096;
/// A save has at most so many worlds, beside the start, the last and the edited ones.
const MOST_WORLDS: u64 = 16;
/// A replay that is written as it runs cannot know its length, and has a world at this interval.
const WORLD_INTERVAL: u64 = 4096;

struct Writer<W> {
    recorder: Recorder<W>,
    names: Names,
    limits: Limits,
    path: PathBuf,
    first_tick: u64,
}

/// What a file has beside the start, the inputs and the edits.
#[derive(Clone, Copy, PartialEq)]
enum Extras {
    None,
    HashesAndWorlds,
}

impl<I: Clone + Serialize> Replay<I> {
    /// Writes a bug report: the start, the inputs, the edits, a hash for each tick and up to 17
    /// more worlds. It is a recording, which the `stillframe` command opens without your program.
    ///
    /// Ticks that have no hash are first simulated again, which [`check_with`](Self::check_with)
    /// spares. If one of them fails or comes out otherwise, the hashes end there.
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
    /// As [`Registry::save`], which treats the path alike, and if an input cannot be encoded.
    pub fn save(&mut self, registry: &Registry, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let saved = self
            .complete_hashes(registry)
            .and_then(|()| self.replace_file(registry, path, Extras::HashesAndWorlds));
        saved.map_err(|error| error.in_file(path))
    }

    /// Like [`save`](Self::save), with only the start, the inputs and the edits. It simulates
    /// nothing, and a build whose systems have changed can tell only at an edit.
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
    /// [finishes](Self::finish_saving) any file that was being saved.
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
            let recorder = Recorder::create(registry, path)?;
            self.write_all(recorder, registry, path, Extras::HashesAndWorlds)
        };
        let writer = start().map_err(|error| error.in_file(path))?;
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
    pub(crate) fn encode(&mut self, registry: &Registry) -> Result<Vec<u8>> {
        self.complete_hashes(registry)?;
        let recorder = Recorder::new(registry, Vec::new())?;
        self.write_all(recorder, registry, Path::new(""), Extras::HashesAndWorlds)?.recorder.close()
    }

    fn complete_hashes(&mut self, registry: &Registry) -> Result<()> {
        let was_checking = self.hasher.is_some();
        self.hasher.get_or_insert_with(|| Box::new(registry.fingerprinter()));
        let hashed = self.first_tick() + self.hashes.first_missing() as u64;
        let played = self.play(hashed..=self.last_tick(), |_, _| None::<()>);
        self.hasher.take_if(|_| !was_checking);
        only_file_errors(played)
    }

    fn replace_file(&self, registry: &Registry, path: &Path, extras: Extras) -> Result<()> {
        let mut file = Replacement::begin(path)?;
        let recorder = Recorder::new(registry, &mut file)?;
        self.write_all(recorder, registry, path, extras)?.recorder.close()?;
        Ok(file.commit()?)
    }

    fn write_all<W: Write>(
        &self,
        recorder: Recorder<W>,
        registry: &Registry,
        path: &Path,
        extras: Extras,
    ) -> Result<Writer<W>> {
        let (first_tick, len) = (self.first_tick(), self.inputs.len());
        let (names, limits) = (Names::default(), registry.limits);
        let mut writer = Writer { recorder, names, limits, path: path.into(), first_tick };
        let start = frame(first_tick, self.checkpoints.at_or_before(first_tick).1);
        writer.append::<I>(first_tick.saturating_add(1), (&[], None), &[], Some(start))?;

        // In the order of ticks, so that a file that is cut holds the start of the same run.
        let interval = (len as u64).div_ceil(MOST_WORLDS).next_power_of_two();
        let (mut inputs, mut digests) = (Vec::new(), Vec::new());
        for (at, input) in self.inputs.iter().enumerate() {
            let (place, tick) = (at as u64 + 1, first_tick + at as u64 + 1);
            inputs.push(input);
            digests.extend((extras != Extras::None).then(|| self.hashes.get(at)));
            let is_extra = place.is_multiple_of(interval) || tick == self.checkpoints.last().0;
            let world = self.checkpoints.get(tick);
            let world =
                world.filter(|it| it.unedited.is_some() || is_extra && extras != Extras::None);
            if world.is_some() || inputs.len() == TICKS_IN_A_BLOCK || at + 1 == len {
                let (inputs, digests) = (mem::take(&mut inputs), mem::take(&mut digests));
                let digests = Vec::from_iter(digests.iter().map(Option::as_ref));
                let from = tick - (inputs.len() as u64 - 1);
                writer.append(from, (&inputs, None), &digests, world.map(|it| frame(tick, it)))?;
            }
        }
        if let Some(failed) = &self.failed {
            writer.append(self.last_tick().saturating_add(1), (&[], Some(failed)), &[], None)?;
        }
        Ok(writer)
    }
}

impl<W: Write> Writer<W> {
    fn append<I: Serialize>(
        &mut self,
        tick: u64,
        inputs: (&[&I], Option<&I>),
        digests: &[Option<&Digest>],
        frame: Option<Frame>,
    ) -> Result<()> {
        let body = self.names.encode(tick, inputs, digests, &self.limits)?;
        self.recorder.append_log(tick, &body, frame)
    }
}

impl<I: Serialize> Journal<I> for Writer<File> {
    fn write(&mut self, entry: Entry<I>) -> Result<(), ReplayError> {
        let Entry { tick, input, digest, failed, checkpoint } = entry;
        let due = checkpoint.filter(|(tick, it)| {
            it.unedited.is_some() || (tick - self.first_tick).is_multiple_of(WORLD_INTERVAL)
        });
        let (inputs, frame) = ((input.as_slice(), failed), due.map(|(tick, it)| frame(tick, it)));
        let appended = self.append(tick, inputs, digest.map(Some).as_slice(), frame);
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
