//! A replay as another thread sees it, while its own goes on.

use std::sync::Arc;

use super::checkpoints::Checkpoint;
use super::error::Result;
use super::run::Replay;

/// A replay as it stood at one moment. Unlike a fork it has no count of its pages and no cache of
/// hashes, so it is cheap enough to make at each tick.
pub struct SharedReplay<I> {
    replay: Replay<I>,
    byte_limit: Option<usize>,
}

/// How a later state of a replay stands to an earlier one.
#[derive(Clone, Copy)]
pub enum Kinship {
    /// It has the same ticks, and perhaps more.
    Continues,
    /// The two are the same up to this tick, and may be for longer.
    SharesUpTo(u64),
    Unrelated,
}

impl<I: Clone> SharedReplay<I> {
    pub fn of(replay: &Replay<I>) -> Self {
        let (checkpoints, byte_limit) = replay.checkpoints.uncounted();
        let replay = Replay {
            schedule: replay.schedule.clone(),
            inputs: replay.inputs.clone(),
            failed: replay.failed.clone(),
            checkpoints,
            hashes: replay.hashes.clone(),
            hasher: replay.hasher.as_ref().map(|it| it.without_cache()),
            hashes_each_tick: replay.hashes_each_tick,
            journal: None,
            era: replay.era.clone(),
        };
        Self { replay, byte_limit }
    }

    pub fn replay(&self) -> &Replay<I> {
        &self.replay
    }

    pub fn replay_mut(&mut self) -> &mut Replay<I> {
        &mut self.replay
    }

    /// A fork with the limit of the original. It walks all the worlds.
    pub fn fork(&self) -> Replay<I> {
        let mut fork = self.replay.fork();
        fork.set_byte_limit(self.byte_limit);
        fork
    }

    fn kinship(&self, earlier: &Self) -> Kinship {
        if Arc::ptr_eq(&self.replay.era, &earlier.replay.era) {
            return Kinship::Continues;
        }
        self.replay.last_shared(&earlier.replay).map_or(Kinship::Unrelated, Kinship::SharesUpTo)
    }

    /// Makes a fork of `earlier` one of this, unless the two are unrelated. It keeps the worlds of
    /// its own that still hold.
    pub fn update(&self, fork: &mut Replay<I>, earlier: &Self) -> Kinship {
        let kinship = self.kinship(earlier);
        let valid = match kinship {
            Kinship::Continues => earlier.replay.checkpoints.last().0,
            Kinship::SharesUpTo(tick) => tick,
            Kinship::Unrelated => return kinship,
        };
        let Replay { inputs, failed, hashes, hasher, checkpoints, .. } = &self.replay;
        (fork.inputs, fork.failed, fork.hashes) = (inputs.clone(), failed.clone(), hashes.clone());
        fork.hasher = fork.hasher.take().or_else(|| Some(hasher.as_ref()?.without_cache()));
        fork.hashes_each_tick = self.replay.hashes_each_tick;
        fork.checkpoints.remove(valid, u64::MAX);
        fork.checkpoints.set_edits(checkpoints.edits());
        checkpoints.range(valid..).for_each(|(tick, it)| fork.keep(tick, it.clone()));
        kinship
    }
}

/// What a debugger does to its fork.
impl<I: Clone> Replay<I> {
    /// The latest world that is kept at or before a tick.
    pub(crate) fn kept_before(&self, tick: u64) -> (u64, Checkpoint) {
        let (tick, checkpoint) = self.checkpoints.at_or_before(tick);
        (tick, Checkpoint::clone(checkpoint))
    }

    /// Drops the inputs and edits after a tick, so that the run goes on from there.
    pub(crate) fn truncate(&mut self, tick: u64) -> Result<()> {
        let last = self.checkpoint_at(tick)?;
        for later in Vec::from_iter(self.edits().filter(|&edited| edited > tick)) {
            self.checkpoints.remove_edits(later);
        }
        self.inputs.truncate((tick - self.first_tick()) as usize);
        self.failed = None;
        self.rewrite(tick);
        if self.checkpoints.get(tick).is_none() {
            self.keep(tick, last);
        }
        Ok(())
    }
}
