//! Reading a replay.

use std::path::Path;

use serde::de::DeserializeOwned;

use super::log::Log;
use crate::files::recording::{Ending, Recording};
use crate::reflect::{FileErrorKind, Registry, Result};
use crate::simulation::Schedule;
use crate::simulation::replay::{Checkpoint, Replay};

/// Of the worlds whose ticks have hashes, only those at this interval are taken. The others are
/// simulated when they are asked for, which tests the systems.
const TAKEN_INTERVAL: u64 = 1024;

impl<I: Clone + DeserializeOwned> Replay<I> {
    /// Reads what [`save`](Self::save) or [`start_saving`](Self::start_saving) wrote, and
    /// [checks with](Self::check_with) the registry. A file that a crash has cut gives its complete
    /// ticks.
    ///
    /// It simulates nothing. If the systems have changed, [`verify`](Self::verify) tells at which
    /// tick they part from the file. To play the inputs with them all the same,
    /// [`edit`](Self::edit) the error's `last_equal_tick` and change nothing. That drops the later
    /// edits.
    ///
    /// The worlds that come from the file lack transient components.
    ///
    /// # Errors
    ///
    /// As [`Recording::open`] and [`Recording::at`], and if the file is no replay, is damaged, or
    /// has an input that is no `I`.
    pub fn load(
        registry: &Registry,
        schedule: Schedule<I>,
        path: impl AsRef<Path>,
    ) -> Result<Self> {
        let recording = Recording::open(registry, &path)?;
        let mut replay = Self::read(schedule, recording).map_err(|it| it.in_file(path.as_ref()))?;
        replay.check_with(registry);
        Ok(replay)
    }

    fn read(schedule: Schedule<I>, mut recording: Recording) -> Result<Self> {
        if let Ending::Damaged { whole_bytes } = recording.ending() {
            return Err(FileErrorKind::Damaged.because(format!(
                "the replay is damaged after byte {whole_bytes}: cut it there to load what comes before"
            )));
        }
        let cause = "it has no inputs: it is a plain recording, or was cut before the first";
        let log = recording.log()?.ok_or_else(|| FileErrorKind::WrongKind.because(cause))?;
        let Log { first_tick, inputs, failed, hashes, .. } = log;

        let start = recording.at(first_tick)?.expect("the recording begins there");
        let mut replay = Self::starting_at(schedule, first_tick, start);
        (replay.inputs, replay.failed, replay.hashes) = (inputs, failed, hashes);
        let ticks =
            recording.frame_infos().map(|it| it.tick).filter(|&it| it <= replay.last_tick());
        for tick in Vec::from_iter(ticks) {
            let place = tick - first_tick;
            if recording.has_stages(tick)
                || place.is_multiple_of(TAKEN_INTERVAL)
                || replay.hashes.get(place as usize - 1).is_none()
            {
                let mut frame = recording.passing_frame(tick)?.expect("the recording lists it");
                let unedited = frame.stages.drain(..).next().map(|stage| stage.world);
                replay.keep(tick, Checkpoint { world: frame.world, unedited });
            }
        }
        Ok(replay)
    }
}
