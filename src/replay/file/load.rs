//! Loading a replay from its file.
//!
//! The file has a *digest* for each tick: a short hash of the world, and of the values of each
//! type. If a type's *layout* (its fields, number widths or version) has changed since the file was
//! written, equal values of it now have other hashes. Loading detects such types, mostly by the
//! *schemas* in which the file describes their layouts, so that their stored hashes are ignored.
//!
//! A *checkpoint* is a world that the replay has cached. An *edit* is a change made to a tick's
//! world after its systems have run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::change::WorldEdit;
use crate::files::{Ending, FORMAT_2, FileError, Recording, Result};
use crate::hash::Fingerprinter;
use crate::reflect::{FileErrorKind, Registry, Schema};
use crate::replay::checkpoints::Checkpoint;
use crate::replay::edits::ReplayEdit;
use crate::replay::hashes::PREFAB_NAMES;
use crate::replay::hooks::Hasher;
use crate::replay::run::Replay;
use crate::simulation::Schedule;
use crate::world::World;

/// A world from the file whose tick has a hash becomes a checkpoint only at this interval of ticks,
/// which keeps seeks short. The others are simulated when they are asked for, which checks that the
/// systems still reproduce the file.
const CHECKPOINT_INTERVAL: u64 = 1024;

impl<I: Clone + PartialEq + Debug + Serialize + DeserializeOwned> Replay<I> {
    /// Reads a file that [`save`](Self::save) or [`start_saving`](Self::start_saving) wrote. The
    /// replay [checks with](Self::check_with) the registry. If a crash has truncated the file, the
    /// replay has the ticks that were complete.
    ///
    /// Loading simulates nothing. If the systems have changed, [`verify`](Self::verify) tells at
    /// which tick they diverge from the file. To play the inputs with the new systems anyway, make
    /// an empty [`edit`](Self::edit) at the error's `last_equal_tick`.
    ///
    /// If a type's fields, number widths, version or name have changed, the file's hashes of it are
    /// useless. That type is then checked only against the worlds in the file. The other types are
    /// still checked at each tick.
    ///
    /// The worlds that come from the file lack transient components.
    ///
    /// # Errors
    ///
    /// As [`Recording::open`] and [`Recording::at`]. Also if the file is not a replay or is
    /// damaged, or if an input in it is not an `I` or has a field that `I` lacks.
    pub fn load(
        registry: &Registry,
        schedule: Schedule<I>,
        path: impl AsRef<Path>,
    ) -> Result<Self> {
        let recording = Recording::open(registry, &path)?;
        Self::read(registry, schedule, recording).map_err(|error| error.in_file(path.as_ref()))
    }

    /// Does the work of [`load`](Self::load). Its errors do not name the file.
    fn read(registry: &Registry, schedule: Schedule<I>, mut recording: Recording) -> Result<Self> {
        if let Ending::Damaged { whole_bytes } = recording.ending() {
            let cause = format!(
                "the replay is damaged after byte {whole_bytes}: cut it there to load what comes before"
            );
            return Err(FileError::new(FileErrorKind::Damaged, cause));
        }
        let Some(log) = recording.log()? else {
            let cause = "it has no inputs: it is a plain recording, or was cut before the first";
            return Err(FileError::new(FileErrorKind::WrongKind, cause));
        };

        // The empty start is a placeholder, which the file's first world replaces below.
        let mut replay = Self::starting_at(schedule, log.first_tick, World::new());
        replay.check_with(registry);
        replay.inputs = log.inputs;
        replay.failed = log.failed;
        for edit in log.edits.into_values().flatten() {
            replay.checkpoints.add_edit(edit.tick, edit.load(registry)?);
        }

        let mut changed_names = changed_schemas(registry, &log.schemas);
        let is_format_2 = recording.index().format_version <= FORMAT_2;
        let mut fingerprinter = Fingerprinter::new(registry);
        // Any world may reveal a changed layout, and then all worlds are needed as checkpoints. So
        // keep each at first, as far as the limit allows, and note the ticks that need none.
        let mut unneeded_ticks = Vec::new();
        let ticks = recording.frame_infos().map(|info| info.tick);
        for tick in Vec::from_iter(ticks.filter(|&tick| tick <= replay.last_tick())) {
            let checkpoint = replay.read_checkpoint(&mut recording, tick)?;
            let offset = tick - log.first_tick;
            let tick_digest =
                offset.checked_sub(1).and_then(|index| log.hashes.get(index as usize));
            // A world that no longer has the digest that was written with it reveals changes that a
            // schema cannot, such as one inside a tagged enum. A world that cannot be hashed at all
            // is reported later, when a tick is simulated.
            if let Some(written) = if offset == 0 { &log.start_digest } else { &tick_digest }
                && let Ok(digest) = fingerprinter.digest(checkpoint.before_edits())
            {
                changed_names.extend(digest.differing_names(written));
            }
            // Systems that use prefabs now write other marks than they did in format version 2.
            if is_format_2 && checkpoint.world.prefab_names().next().is_some() {
                changed_names.extend(PREFAB_NAMES.map(String::from));
            }
            if tick_digest.is_some() && !offset.is_multiple_of(CHECKPOINT_INTERVAL) {
                unneeded_ticks.push(tick);
            }
            replay.keep(tick, checkpoint);
        }
        if changed_names.is_empty() {
            unneeded_ticks.into_iter().for_each(|tick| replay.checkpoints.remove(tick - 1, tick));
            replay.hashes = log.hashes;
        } else {
            replay.hashes = log.hashes.into_outdated(changed_names);
        }
        replay.enforce_limit();
        Ok(replay)
    }

    /// Reads the world of a tick that the recording has. A file of format version 2 has no edits in
    /// its log, so there this also recovers the tick's edit from its worlds, and adds it.
    fn read_checkpoint(&mut self, recording: &mut Recording, tick: u64) -> Result<Checkpoint> {
        let recovers_edits = recording.index().format_version <= FORMAT_2;
        // An edit is recovered from the pages that its two worlds do not share. Only the slower
        // `frame` makes sure that they share all others.
        let read = if recovers_edits { Recording::frame } else { Recording::unshared_frame };
        let frame = read(recording, tick)?.expect("the recording lists it");
        // Only an edited tick has stages, which are worlds from partway through the tick. The first
        // is the world before the edits.
        let unedited = frame.stages.into_iter().next().map(|stage| stage.world);
        if recovers_edits && let Some(unedited) = &unedited {
            let changes = Arc::new(WorldEdit::between(unedited, &frame.world));
            self.checkpoints.add_edit(tick, ReplayEdit { changes, is_observed: false, redo: None });
        }
        Ok(Checkpoint { world: frame.world, unedited })
    }
}

/// The names of the types that no longer fit their schemas from a file: those that have another
/// layout or another name, or are not registered.
fn changed_schemas(registry: &Registry, schemas: &BTreeMap<String, Schema>) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for (name, schema) in schemas {
        let entry = registry.entry(name);
        if entry.is_none_or(|entry| *entry.name != **name || !entry.schema().extends(schema)) {
            // A fingerprint depends on the name too, so a renamed type counts under both names.
            names.insert(name.clone());
            names.extend(entry.map(|entry| entry.name.to_string()));
        }
    }
    names
}
