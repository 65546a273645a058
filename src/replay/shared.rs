//! Snapshots of a replay, through which the live viewer's threads follow a running program.
//!
//! The program publishes a [`SharedReplay`] at each tick. The viewer seeks in a fork of one, and
//! brings that fork up to date when a newer snapshot comes.
//!
//! A *fork* is an independent branch of a replay with the same past. A *checkpoint* is a world that
//! the replay has cached. `I` is the type of a tick's input.

use std::sync::{Arc, Weak};

use super::checkpoints::Checkpoint;
use super::error::Result;
use super::hooks::Watcher;
use super::run::Replay;
use crate::simulation::{StepError, TickCosts};
use crate::time::Frame;
use crate::world::Weights;

/// A replay as it stood at one moment. Unlike a fork, it copies neither the count of the memory in
/// use nor the hasher's cache, so it is cheap enough to make at each tick.
pub struct SharedReplay<I> {
    /// The copy, which has no byte limit.
    replay: Replay<I>,
    /// The limit of the original, for forks.
    byte_limit: Option<usize>,
}

/// How a later snapshot of a replay relates to an earlier one.
#[derive(Clone, Copy)]
pub enum SnapshotRelation {
    /// The later one has all the earlier one's ticks unchanged, and perhaps more.
    Continues,
    /// The past was changed. The two agree at least up to and including this tick.
    SharesUpTo(u64),
    /// They have no checkpoint in common, not even the start.
    Unrelated,
}

impl<I: Clone> SharedReplay<I> {
    /// Takes a snapshot. It copies a pointer for each checkpoint.
    pub fn of(original: &Replay<I>) -> Self {
        let (checkpoints, byte_limit) = original.checkpoints.without_limit();
        let hasher = original.hasher.as_ref().map(|hasher| hasher.without_cache());
        Self { replay: original.copy_with(checkpoints, hasher), byte_limit }
    }

    pub fn replay(&self) -> &Replay<I> {
        &self.replay
    }

    pub fn replay_mut(&mut self) -> &mut Replay<I> {
        &mut self.replay
    }

    /// A fork with the byte limit of the original. Setting a limit measures all the worlds.
    pub fn fork(&self) -> Replay<I> {
        let mut fork = self.replay.fork();
        fork.set_byte_limit(self.byte_limit);
        fork
    }

    /// Turns `fork`, which is a fork of the snapshot `earlier`, into a fork of this snapshot. The
    /// fork keeps those of its own checkpoints that are still valid.
    ///
    /// Returns how the two snapshots relate. If they are unrelated, `fork` is left unchanged.
    pub fn update(&self, fork: &mut Replay<I>, earlier: &Self) -> SnapshotRelation {
        let later = &self.replay;
        let (relation, last_valid) = if Arc::ptr_eq(&later.past_id, &earlier.replay.past_id) {
            (SnapshotRelation::Continues, earlier.replay.checkpoints.latest().0)
        } else if let Some(tick) = later.last_shared(&earlier.replay) {
            (SnapshotRelation::SharesUpTo(tick), tick)
        } else {
            return SnapshotRelation::Unrelated;
        };
        fork.inputs = later.inputs.clone();
        fork.failed = later.failed.clone();
        fork.hashes = later.hashes.clone();
        // The fork's own hasher, if it has one, has a warm cache.
        fork.hasher = fork.hasher.take().or_else(|| Some(later.hasher.as_ref()?.without_cache()));
        fork.hashes_each_tick = later.hashes_each_tick;
        fork.checkpoints.remove(last_valid, u64::MAX);
        fork.checkpoints.copy_edits_from(&later.checkpoints);
        for (tick, checkpoint) in later.checkpoints.range(last_valid..) {
            fork.keep(tick, checkpoint.clone());
        }
        // The program may have confirmed ticks, from which the inputs and the hashes now count.
        let (first, start) = later.checkpoints.at_or_before(later.first_tick());
        fork.checkpoints.start_at(first, start.clone());
        relation
    }
}

/// Methods that only the live viewer calls, on its forks.
impl<I: Clone> Replay<I> {
    pub(crate) fn set_watcher(&mut self, watcher: Option<Weak<dyn Watcher<I>>>) {
        self.watcher = watcher;
    }

    /// The input of `tick`, which after the last tick is the input that has failed.
    pub(crate) fn attempted_input(&self, tick: u64) -> Option<&I> {
        let is_next = tick.checked_sub(1) == Some(self.last_tick());
        if is_next { self.failed_input() } else { self.input(tick) }
    }

    /// Simulates a tick that is expected to fail, and that must have an attempted input. Returns
    /// its frame as far as it got, and its error if it does fail.
    pub(crate) fn attempt(
        &self,
        tick: u64,
        previous: &Checkpoint,
    ) -> Result<(Frame, Option<StepError>)> {
        let input = self.attempted_input(tick).expect("the tick was attempted");
        let observed = self.observed_before(tick, previous)?;
        let (stages, result) =
            self.schedule.run_with_stages(tick, &previous.world, &observed, input);
        let reached = stages.last().map_or(&previous.world, |stage| &stage.world);
        let world = result.as_ref().unwrap_or(reached).clone();
        Ok((Frame { stages, ..Frame::new(tick, world) }, result.err()))
    }

    /// Simulates a tick of the replay again, to measure its systems.
    pub(crate) fn costs(
        &self,
        tick: u64,
        previous: &Checkpoint,
        weights: &Weights,
    ) -> Result<TickCosts> {
        let worlds = [&previous.world, &self.observed_before(tick, previous)?];
        Ok(self.schedule.costs(tick, worlds, &self.inputs[self.input_index(tick)], weights))
    }

    /// The last checkpoint at or before `tick`, with its own tick.
    pub(crate) fn checkpoint_at_or_before(&self, tick: u64) -> (u64, Checkpoint) {
        let (tick, checkpoint) = self.checkpoints.at_or_before(tick);
        (tick, Checkpoint::clone(checkpoint))
    }

    /// Drops the inputs and edits after `tick`, so that the run goes on from there. It simulates up
    /// to `tick` first, and changes nothing if that fails.
    pub(crate) fn truncate(&mut self, tick: u64) -> Result<()> {
        let last = self.checkpoint_at(tick)?;
        for later in Vec::from_iter(self.edits().filter(|&edited| edited > tick)) {
            self.checkpoints.remove_edits(later);
        }
        self.inputs.truncate((tick - self.first_tick()) as usize);
        self.failed = None;
        self.rewind(tick, Some(last));
        Ok(())
    }
}
