//! Reads one run of a live program.
//!
//! A replay keeps only some of its worlds, the *checkpoints*, and simulates the other ticks again
//! from their inputs. The reader does that on the server's threads, in its own fork of the replay,
//! so the program never waits for it.
//!
//! A *stage* is the world within a tick, after one system. A *frame* is the final world of a tick,
//! with its stages and its label.

use std::sync::Arc;

use anyhow::{Result, bail};
use serde::Serialize;

use super::branches::SharedBranches;
use crate::debug::viewer::Access;
use crate::debug::{Refreshed, RunReader, TickSummary, Ticks, shortened};
use crate::reflect::{Limits, Value};
use crate::replay::shared::{SharedReplay, SnapshotRelation};
use crate::replay::{Checkpoint, Replay};
use crate::time::Frame;
use crate::world::World;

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
}

impl<I: Clone + Serialize + Send + Sync> BranchReader<I> {
    pub fn new(branches: Arc<SharedBranches<I>>, run: usize, access: Access) -> Result<Self> {
        let snapshot = branches.snapshot(run)?;
        Ok(Self { fork: snapshot.fork(), branches, run, snapshot, access, cursor: None })
    }

    /// Simulates up to `goal`, from the cursor or from the nearest checkpoint, and leaves the
    /// cursor there.
    ///
    /// Unlike a seek, this does not run on past `goal` to verify the result. If a tick comes out
    /// differently this time, the error comes at the next tick that has a hash or a checkpoint.
    fn advance_to(&mut self, goal: u64) -> Result<Checkpoint> {
        let (checkpoint_tick, checkpoint) = self.fork.checkpoint_at_or_before(goal);
        // A cursor just before the checkpoint is used too, since simulating the step from one to
        // the other is what verifies the ticks that led to the cursor.
        let usable = checkpoint_tick.saturating_sub(1)..=goal;
        let cursor = self.cursor.take().filter(|(tick, _)| usable.contains(tick));
        let (start, mut reached) = cursor.unwrap_or((checkpoint_tick, checkpoint));
        for tick in start..goal {
            (_, reached) = self.fork.frame_after(tick + 1, &reached, false)?;
        }
        self.cursor = Some((goal, reached.clone()));
        Ok(reached)
    }

    /// A label that shows the input of a tick. There is none if the input is `()` or `None`, or if
    /// it cannot be encoded.
    fn label(&self, tick: u64) -> Option<String> {
        let input = Value::of(self.fork.input(tick)?, Limits::default().depth).ok()?;
        (input != Value::Null).then(|| format!("input {}", shortened(&input.to_string())))
    }
}

impl<I: Clone + Serialize + Send + Sync> RunReader for BranchReader<I> {
    fn ticks(&self) -> Ticks {
        (self.fork.first_tick()..=self.fork.last_tick()).into()
    }

    fn world(&mut self, tick: u64) -> Result<Option<World>> {
        Ok(match self.access {
            _ if !self.ticks().contains(tick) => None,
            Access::Random => Some(self.fork.at(tick)?),
            Access::Sequential => Some(self.advance_to(tick)?.world),
        })
    }

    fn frame(&mut self, tick: u64) -> Result<Option<Frame>> {
        // The first tick was given and not simulated, so it has no stages and no input.
        if tick <= self.fork.first_tick() || tick > self.fork.last_tick() {
            return Ok(self.world(tick)?.map(|world| Frame::new(tick, world)));
        }
        // A replay keeps no stages, so simulate the tick again to get them.
        let frame = match self.access {
            Access::Random => {
                let previous = self.fork.checkpoint_at(tick - 1)?;
                let world = self.fork.at(tick)?;
                let (frame, _) = self.fork.frame_after(tick, &previous, true)?;
                Frame { world, ..frame }
            }
            Access::Sequential => {
                let previous = self.advance_to(tick - 1)?;
                let (frame, reached) = self.fork.frame_after(tick, &previous, true)?;
                self.cursor = Some((tick, reached));
                frame
            }
        };
        Ok(Some(Frame { label: self.label(tick).unwrap_or_default(), ..frame }))
    }

    /// Labels the ticks that were edited. Counting changes would mean simulating every tick.
    fn summaries(&self) -> Vec<TickSummary> {
        self.fork.edits().map(|tick| TickSummary::new(tick, "edit")).collect()
    }

    fn refresh(&mut self) -> Result<Refreshed> {
        let latest = self.branches.snapshot(self.run)?;
        if Arc::ptr_eq(&latest, &self.snapshot) {
            return Ok(Refreshed::Unchanged);
        }
        let refreshed = match latest.update(&mut self.fork, &self.snapshot) {
            SnapshotRelation::Continues => Refreshed::Extended,
            SnapshotRelation::SharesUpTo(last_shared) => {
                self.cursor.take_if(|(tick, _)| *tick > last_shared);
                Refreshed::RewrittenFrom(last_shared.saturating_add(1))
            }
            SnapshotRelation::Unrelated => bail!("the run has begun anew"),
        };
        self.snapshot = latest;
        Ok(refreshed)
    }
}
