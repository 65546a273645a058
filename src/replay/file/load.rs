//! Reading a replay.

use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::layouts::ChangedLayouts;
use super::log::Log;
use crate::change::Edit;
use crate::files::{Ending, FileError, Recording, Result, SECOND_VERSION};
use crate::reflect::{FileErrorKind, Registry};
use crate::replay::checkpoints::Checkpoint;
use crate::replay::edits::KeptEdit;
use crate::replay::run::Replay;
use crate::simulation::Schedule;

/// Of the worlds whose ticks have hashes, only those at this interval are taken. The others are
/// simulated when they are asked for, which tests the systems.
const TAKEN_INTERVAL: u64 = 1024;

impl<I: Clone + PartialEq + Debug + Serialize + DeserializeOwned> Replay<I> {
    /// Reads what [`save`](Self::save) or [`start_saving`](Self::start_saving) wrote, and
    /// [checks with](Self::check_with) the registry. A file that a crash has cut gives its complete
    /// ticks.
    ///
    /// It simulates nothing. If the systems have changed, [`verify`](Self::verify) tells at which
    /// tick they part from the file. To play the inputs with them all the same,
    /// [`edit`](Self::edit) the error's `last_equal_tick` and change nothing.
    ///
    /// A type whose fields, widths, version or name have changed has other fingerprints than the
    /// file holds. It is then checked only at the file's worlds, and the other types at each tick.
    ///
    /// The worlds that come from the file lack transient components.
    ///
    /// # Errors
    ///
    /// As [`Recording::open`] and [`Recording::at`], and if the file is no replay, is damaged, or
    /// has an input that is no `I` or has a field that `I` lacks.
    pub fn load(
        registry: &Registry,
        schedule: Schedule<I>,
        path: impl AsRef<Path>,
    ) -> Result<Self> {
        let recording = Recording::open(registry, &path)?;
        let mut replay =
            Self::read(registry, schedule, recording).map_err(|it| it.in_file(path.as_ref()))?;
        replay.check_with(registry);
        Ok(replay)
    }

    fn read(registry: &Registry, schedule: Schedule<I>, mut recording: Recording) -> Result<Self> {
        if let Ending::Damaged { whole_bytes } = recording.ending() {
            return Err(FileError::new(
                FileErrorKind::Damaged,
                format!(
                    "the replay is damaged after byte {whole_bytes}: cut it there to load what comes before"
                ),
            ));
        }
        let cause = "it has no inputs: it is a plain recording, or was cut before the first";
        let log =
            recording.log()?.ok_or_else(|| FileError::new(FileErrorKind::WrongKind, cause))?;
        let Log { first_tick, inputs, failed, hashes, start: start_digest, schemas, edits, .. } =
            log;

        let start = recording.at(first_tick)?.expect("the recording begins there");
        let mut replay = Self::starting_at(schedule, first_tick, start);
        replay.inputs = inputs;
        replay.failed = failed;
        for (tick, edits) in edits {
            for edit in edits {
                replay.checkpoints.add_edit(tick, edit.load(registry)?);
            }
        }

        let ticks = recording.frame_infos().map(|info| info.tick);
        let ticks = Vec::from_iter(ticks.filter(|&tick| tick <= replay.last_tick()));
        let has_edits_as_stages = recording.index().format_version <= SECOND_VERSION;
        let mut layouts = ChangedLayouts::new(registry, &schemas);
        // Any world may show that a layout has changed, and then all are needed. So each is kept
        // at first, as far as the limit allows.
        let mut spare_ticks = Vec::new();
        for tick in ticks {
            // An edit is found by what its two worlds do not share.
            let frame = if has_edits_as_stages {
                recording.frame(tick)
            } else {
                recording.passing_frame(tick)
            };
            let mut frame = frame?.expect("the recording lists it");
            let unedited = frame.stages.drain(..).next().map(|stage| stage.world);
            if let Some(unedited) = unedited.as_ref().filter(|_| has_edits_as_stages) {
                let changes = Arc::new(Edit::between(unedited, &frame.world));
                replay.checkpoints.add_edit(tick, KeptEdit { changes, is_observed: false });
            }
            let checkpoint = Checkpoint { world: frame.world, unedited };

            let place = tick - first_tick;
            let written = place.checked_sub(1).and_then(|at| hashes.get(at as usize));
            if let Some(written) = if place == 0 { &start_digest } else { &written } {
                layouts.check(checkpoint.outcome(), written);
            }
            if written.is_some() && !place.is_multiple_of(TAKEN_INTERVAL) {
                spare_ticks.push(tick);
            }
            replay.keep(tick, checkpoint);
        }
        if layouts.names.is_empty() {
            spare_ticks.into_iter().for_each(|tick| replay.checkpoints.remove(tick - 1, tick));
            replay.hashes = hashes;
        } else {
            replay.hashes = hashes.into_outdated(layouts.names);
        }
        replay.keep_to_limit();
        Ok(replay)
    }
}
