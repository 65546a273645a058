//! Reads one run of a live program.
//!
//! A replay keeps only some of its worlds, the *checkpoints*, and simulates the other ticks again
//! from their inputs. The reader does that on the server's threads, in its own fork of the replay,
//! so the program never waits for it.
//!
//! A *stage* is the world within a tick, after one system. A *frame* is the final world of a tick,
//! with its stages and its label.
//!
//! A tick that fails is the last of its run. It is either the one whose input the replay has
//! refused, or an earlier one that an edit or a correction has broken. The reader learns of the
//! latter only by simulating it.

use std::sync::Arc;

use anyhow::{Result, bail};
use serde::Serialize;

use super::branches::SharedBranches;
use crate::component::{Component, same};
use crate::debug::viewer::Access;
use crate::debug::{Failure, Refreshed, RunReader, TickSummary, Ticks, shortened};
use crate::reflect::{Limits, Value};
use crate::replay::shared::{SharedReplay, SnapshotRelation};
use crate::replay::{Checkpoint, Replay, ReplayError};
use crate::simulation::TickCosts;
use crate::time::Frame;
use crate::world::{Weights, World};

/// The viewer's reader of one run. `I` is the type of the replay's inputs.
pub struct BranchReader<I> {
    branches: Arc<SharedBranches<I>>,
    /// The number of the run in `branches`.
    run: usize,
    /// The snapshot of the run as of the last refresh.
    snapshot: Arc<SharedReplay<I>>,
    /// This reader's fork of `snapshot`.
    fork: Replay<I>,
    /// With random access, `fork` seeks each tick. With sequential access, `cursor` advances.
    access: Access,
    /// The tick that sequential access has reached, and its state. It keeps no earlier ticks.
    cursor: Option<(u64, Checkpoint)>,
    /// The tick that this reader has seen fail. It is not simulated again.
    failure: Option<Failure>,
    /// The first of the ticks that `failure` has taken from the run since the last refresh.
    newly_lost: Option<u64>,
}

impl<I: Component + Serialize> BranchReader<I> {
    pub fn new(branches: Arc<SharedBranches<I>>, run: usize, access: Access) -> Result<Self> {
        let snapshot = branches.snapshot(run)?;
        let fork = branches.fork(&snapshot);
        Ok(Self {
            fork,
            branches,
            run,
            snapshot,
            access,
            cursor: None,
            failure: None,
            newly_lost: None,
        })
    }

    /// Simulates up to `goal`, from the cursor or from the nearest checkpoint, and leaves the
    /// cursor there.
    ///
    /// Unlike a seek, this does not run on past `goal` to verify the result. If a tick comes out
    /// differently this time, the error comes at the next tick that has a hash or a checkpoint.
    fn advance_to(&mut self, goal: u64) -> Result<Checkpoint, ReplayError> {
        let (checkpoint_tick, checkpoint) = self.fork.checkpoint_at_or_before(goal);
        // A cursor just before the checkpoint is used too, since simulating the step from one to
        // the other is what verifies the ticks that led to the cursor.
        let usable = checkpoint_tick.saturating_sub(1).max(self.fork.first_tick())..=goal;
        let cursor = self.cursor.take().filter(|(tick, _)| usable.contains(tick));
        let (start, mut reached) = cursor.unwrap_or((checkpoint_tick, checkpoint));
        for tick in start..goal {
            (_, reached) = self.fork.frame_after(tick + 1, &reached, false)?;
        }
        self.cursor = Some((goal, reached.clone()));
        Ok(reached)
    }

    fn checkpoint_at(&mut self, tick: u64) -> Result<Checkpoint, ReplayError> {
        match self.access {
            Access::Random => self.fork.checkpoint_at(tick),
            Access::Sequential => self.advance_to(tick),
        }
    }

    /// The frame of a tick that the replay has an input for. A replay keeps no stages, so this
    /// simulates the tick again to get them.
    fn simulate(&mut self, tick: u64) -> Result<Frame, ReplayError> {
        let previous = self.checkpoint_at(tick - 1)?;
        let (frame, reached) = self.fork.frame_after(tick, &previous, true)?;
        let world = match self.access {
            // Only a seek verifies the world.
            Access::Random => self.fork.at(tick)?,
            Access::Sequential => self.cursor.insert((tick, reached)).1.world.clone(),
        };
        Ok(Frame { world, label: self.label(tick).unwrap_or_default(), ..frame })
    }

    /// Reads a tick with `read`, or else gives the frame of a failed tick. `None` if the run has no
    /// such tick, which may only now turn out.
    fn read(
        &mut self,
        tick: u64,
        read: impl FnOnce(&mut Self) -> Result<Frame, ReplayError>,
    ) -> Result<Option<Frame>> {
        if !self.ticks().contains(tick) {
            return Ok(None);
        }
        if self.failure.as_ref().is_none_or(|failure| tick < failure.frame.tick) {
            if self.failed_tick() == Some(tick) {
                self.examine_failure(tick)?;
            } else {
                match read(self) {
                    // A later tick can fail only if it does not come out as it did before.
                    Err(ReplayError::Step(error)) if error.tick <= tick => {
                        self.examine_failure(error.tick)?;
                        self.newly_lost = Some(error.tick + 1);
                    }
                    result => return Ok(Some(result?)),
                }
            }
        }
        let failed = self.failure.as_ref().map(|failure| &failure.frame);
        Ok(failed.filter(|frame| frame.tick == tick).cloned())
    }

    /// Simulates a tick that has failed, and keeps it as the end of the run.
    fn examine_failure(&mut self, tick: u64) -> Result<(), ReplayError> {
        let previous = self.checkpoint_at(tick - 1)?;
        let (frame, error) = self.fork.attempt(tick, &previous)?;
        let not_again = || format!("tick {tick} has failed before, but does not fail here");
        self.failure = Some(Failure {
            frame: Frame { label: self.label(tick).unwrap_or_default(), ..frame },
            message: error.as_ref().map_or_else(not_again, |error| shortened(&error.to_string())),
            system: error.map(|error| error.system),
        });
        Ok(())
    }

    /// The tick after the last and its input, if the replay has refused that.
    fn refused(&self) -> Option<(u64, &I)> {
        Some((self.fork.last_tick().checked_add(1)?, self.fork.failed_input()?))
    }

    /// Brings the fork up to date. Returns the first tick that has been rewritten, if any has.
    fn catch_up(&mut self, latest: Arc<SharedReplay<I>>) -> Result<Option<u64>> {
        let refused_before = self.refused().map(|(tick, input)| (tick, input.clone()));
        let mut rewritten = match latest.update(&mut self.fork, &self.snapshot) {
            SnapshotRelation::Continues => None,
            SnapshotRelation::SharesUpTo(last_shared) => Some(last_shared.saturating_add(1)),
            SnapshotRelation::Unrelated => bail!("the run has begun anew"),
        };
        self.snapshot = latest;
        // The program may have tried the failed tick again.
        if let Some((tick, input)) = refused_before
            && self.refused().is_none_or(|(now, next)| now != tick || !same(&input, next))
        {
            rewritten = rewritten.or(Some(tick));
        }
        if let Some(rewritten) = rewritten {
            self.cursor.take_if(|(tick, _)| *tick >= rewritten);
            self.failure.take_if(|failure| failure.frame.tick >= rewritten);
        }
        // If the program has confirmed the tick that failed here, it did not fail there.
        let first_tick = self.fork.first_tick();
        let outlived = self.failure.take_if(|failure| failure.frame.tick <= first_tick);
        Ok(outlived.map(|failure| failure.frame.tick).or(rewritten))
    }

    /// A label that shows the input of a tick. There is none if the input is `()` or `None`, or if
    /// it cannot be encoded.
    fn label(&self, tick: u64) -> Option<String> {
        let input = Value::of(self.fork.attempted_input(tick)?, Limits::default().depth).ok()?;
        (input != Value::Null).then(|| format!("input {}", shortened(&input.to_string())))
    }
}

impl<I: Component + Serialize> RunReader for BranchReader<I> {
    fn ticks(&self) -> Ticks {
        (self.fork.first_tick()..=self.failed_tick().unwrap_or(self.fork.last_tick())).into()
    }

    fn world(&mut self, tick: u64) -> Result<Option<World>> {
        let without_stages =
            |reader: &mut Self| Ok(Frame::new(tick, reader.checkpoint_at(tick)?.world));
        Ok(self.read(tick, without_stages)?.map(|frame| frame.world))
    }

    fn frame(&mut self, tick: u64) -> Result<Option<Frame>> {
        // The first tick was given and not simulated, so it has no stages and no input.
        if tick <= self.fork.first_tick() {
            return Ok(self.world(tick)?.map(|world| Frame::new(tick, world)));
        }
        self.read(tick, |reader| reader.simulate(tick))
    }

    /// Labels the ticks that were edited. Counting changes would mean simulating every tick.
    fn summaries(&self) -> Vec<TickSummary> {
        self.fork.edits().map(|tick| TickSummary::new(tick, "edit")).collect()
    }

    fn refresh(&mut self) -> Result<Refreshed> {
        let latest = self.branches.snapshot(self.run)?;
        let is_unchanged = Arc::ptr_eq(&latest, &self.snapshot);
        let rewritten = if is_unchanged { None } else { self.catch_up(latest)? };
        Ok(match rewritten.into_iter().chain(self.newly_lost.take()).min() {
            Some(tick) => Refreshed::RewrittenFrom(tick),
            None if is_unchanged => Refreshed::Unchanged,
            None => Refreshed::Extended,
        })
    }

    fn failed_tick(&self) -> Option<u64> {
        let seen = self.failure.as_ref().map(|failure| failure.frame.tick);
        seen.or(self.refused().map(|(tick, _)| tick))
    }

    fn failure(&self) -> Option<&Failure> {
        self.failure.as_ref()
    }

    fn costs(&mut self, tick: u64, weights: &Weights) -> Result<Option<TickCosts>> {
        let is_reached = tick > self.fork.first_tick() && self.world(tick - 1)?.is_some();
        if !is_reached || self.failed_tick().is_some_and(|failed| failed <= tick) {
            return Ok(None);
        }
        let previous = self.checkpoint_at(tick - 1)?;
        // Reading the tick first finds out whether it fails, so that it does so only once.
        if self.world(tick)?.is_none() || self.failed_tick() == Some(tick) {
            return Ok(None);
        }
        Ok(Some(self.fork.costs(tick, &previous, weights)?))
    }
}
