//! Reading a replay: simulating ticks again, and checking that they give the same worlds as before.
//!
//! Every read is a *pass* that simulates forward from a checkpoint, which is a cached world. A tick
//! of a pass is *verified* once it is known to be right, which happens in one of three ways:
//!
//! - Its world matches the hash that is stored for the tick.
//! - The pass goes on to the next checkpoint, and reproduces that.
//! - It lies after the latest checkpoint, so there is no earlier result that it could contradict.
//!
//! A pass runs on until every world that it has handed out is verified.
//!
//! A *digest* is a short hash of one tick's world, with a shorter hash for each component name. An
//! *edit* is a change made to a tick's world after its systems have run. A *stage* is the world
//! after one system of a tick.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::checkpoints::Checkpoint;
use super::edits::apply_edits;
use super::error::{ReplayError, Result};
use super::hashes::Digest;
use super::run::Replay;
use crate::storage::Likeness;
use crate::time::{Frame, Stage};
use crate::world::World;

/// One forward simulation through the ticks of a replay. It adds checkpoints as it goes. When it is
/// dropped, it removes those that it could not confirm.
struct Pass<'a, I> {
    replay: &'a mut Replay<I>,
    /// The tick that the pass has reached.
    tick: u64,
    /// The world of `tick`.
    current: Checkpoint,
    /// How strictly a world is compared with a checkpoint, if it cannot be compared by hash.
    likeness: Likeness,
    /// The checkpoint to check against next, with its tick. `None` once the pass is beyond the
    /// latest. The pass holds it, since the replay may evict it meanwhile.
    next: Option<(u64, Arc<Checkpoint>)>,
    /// The last verified tick.
    verified: u64,
    /// New digests of the ticks after `verified`, each with its index in the replay's hashes. They
    /// are stored there once their ticks are verified.
    pending_digests: Vec<(usize, Digest)>,
}

/// Reading.
impl<I: Clone> Replay<I> {
    /// The world at a tick. It costs a [seek](Self#it-shows-only-what-happened), unless that world
    /// is kept.
    ///
    /// ```
    /// use stillframe::{Replay, World};
    ///
    /// # let sum = || stillframe::Schedule::<u32>::new().system("sum", |draft, tick| {
    /// #     draft.set_resource(draft.resource::<u32>().unwrap_or(&0) + tick.input);
    /// #     Ok(())
    /// # });
    /// // `sum()` is a schedule that adds each input to the resource `u32`.
    /// let mut replay = Replay::new(sum(), World::new());
    /// for _ in 0..1000 {
    ///     _ = replay.advance(2)?;
    /// }
    /// assert_eq!(replay.at(21)?.resource(), Some(&42_u32));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no such tick, or if a tick that has to be simulated fails, gives a different
    /// world than before, or has an edit that can no longer be applied.
    pub fn at(&mut self, tick: u64) -> Result<World> {
        self.checkpoint_at(tick).map(|checkpoint| checkpoint.world)
    }

    /// Like [`at`](Self::at), but also gives the world before the tick's edits.
    pub(crate) fn checkpoint_at(&mut self, tick: u64) -> Result<Checkpoint> {
        self.check_tick(tick)?;
        // The focus is the tick around which checkpoints are kept densely. They are dense around
        // the last tick anyway, so asking for that tick leaves the focus where it is.
        if tick != self.last_tick() {
            self.checkpoints.focus = Some(tick);
        }
        self.seek(tick)
    }

    /// Like [`at`](Self::at), but also gives the world after each system, whether or not the
    /// schedule [keeps stages](crate::Schedule::keep_stages). To let the `stillframe` command see
    /// every tick, give each frame to a `Recorder`.
    ///
    /// ```
    /// use stillframe::{Replay, Schedule, World};
    ///
    /// let mut replay = Replay::new(Schedule::new().system("rest", |_, _| Ok(())), World::new());
    /// _ = replay.advance(())?;
    /// assert_eq!(replay.frame(1)?.stages[0].name, "rest");
    /// # Ok::<(), stillframe::ReplayError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at).
    pub fn frame(&mut self, tick: u64) -> Result<Frame> {
        let world = self.at(tick)?;
        if tick == self.first_tick() {
            return Ok(Frame::new(tick, world));
        }
        let previous = self.seek(tick - 1)?;
        self.frame_after(tick, &previous, true).map(|(frame, _)| frame)
    }

    /// Simulates every tick from the start, to find the first that the systems do not reproduce.
    /// Without a registry, it compares the kept worlds by `==` and by their `Debug` texts.
    ///
    /// # Errors
    ///
    /// The error of the first tick that fails, or gives a different world than before.
    pub fn verify(&mut self) -> Result<()> {
        let ticks = self.first_tick()..=self.last_tick();
        self.play(Likeness::Identical, ticks, |_, _| None::<()>).map(drop)
    }

    /// Simulates `tick` again from `previous`, and returns its frame and its checkpoint without
    /// storing either. The result is checked only if this very tick has a hash or a checkpoint.
    /// With `keeps_stages`, the frame has a stage for each system, and one for the tick's edits.
    /// The live viewer steps through ticks with this.
    pub(crate) fn frame_after(
        &mut self,
        tick: u64,
        previous: &Checkpoint,
        keeps_stages: bool,
    ) -> Result<(Frame, Checkpoint)> {
        let input = &self.inputs[self.input_index(tick)];
        let mut frame = self.simulate(tick, previous, input, keeps_stages)?;
        let kept = self.checkpoints.get(tick).cloned();
        let (last_equal, _) = self.checkpoints.at_or_before(tick - 1);
        self.check_world(tick, &frame.world, kept.as_deref(), last_equal, Likeness::Equal)?;
        let edited = self.with_edits(tick, frame.world)?;
        if keeps_stages && edited.unedited.is_some() {
            frame.stages.push(Stage::new("edit", edited.world.clone()));
        }
        frame.world = edited.world.clone();
        Ok((frame, edited))
    }

    /// Runs the systems and observers of `tick` on `previous`, which is the checkpoint of the tick
    /// before. It neither checks the result, nor applies the edits of `tick`.
    pub(super) fn simulate(
        &self,
        tick: u64,
        previous: &Checkpoint,
        input: &I,
        keeps_stages: bool,
    ) -> Result<Frame> {
        let observed = self.observed_before(tick, previous)?;
        Ok(self.schedule.step_with(keeps_stages, tick, &previous.world, &observed, input)?)
    }

    /// The world as the observers have last seen it when `tick` begins. They are the schedule's
    /// callbacks for changes, and will see what differs from it.
    pub(super) fn observed_before(&self, tick: u64, previous: &Checkpoint) -> Result<World> {
        // It includes the edits that they must not see. Those come from a file of format version 2,
        // and so are the first of their tick.
        let edits = self.checkpoints.edits_at(tick - 1);
        let hidden = edits.iter().take_while(|edit| !edit.is_observed).count();
        match &previous.unedited {
            Some(unedited) => apply_edits(tick - 1, &edits[..hidden], unedited),
            None => Ok(previous.world.clone()),
        }
    }

    /// Applies the edits of a tick, if it has any, to the world that its systems made.
    fn with_edits(&self, tick: u64, world: World) -> Result<Checkpoint> {
        Ok(match self.checkpoints.edits_at(tick) {
            [] => Checkpoint::new(world),
            edits => Checkpoint { world: apply_edits(tick, edits, &world)?, unedited: Some(world) },
        })
    }

    /// Returns the verified world of a tick, which the replay must have. It leaves the focus
    /// alone.
    pub(super) fn seek(&mut self, tick: u64) -> Result<Checkpoint> {
        let take = |_, checkpoint: &Checkpoint| Some(checkpoint.clone());
        Ok(self.play(Likeness::Equal, tick..=tick, take)?.expect("the replay has that tick"))
    }

    /// Calls `visit` for each of `ticks` in one pass, until it returns `Some`, and returns that
    /// answer. The replay must have the ticks. Every visited tick is verified before this returns.
    /// `likeness` says how strictly worlds are compared where there are no hashes.
    pub(super) fn play<T>(
        &mut self,
        likeness: Likeness,
        ticks: RangeInclusive<u64>,
        mut visit: impl FnMut(u64, &Checkpoint) -> Option<T>,
    ) -> Result<Option<T>> {
        if ticks.is_empty() {
            return Ok(None);
        }
        let (tick, start) = self.checkpoints.at_or_before(*ticks.start());
        let current = Checkpoint::clone(start);
        let next = self.checkpoints.after(tick);
        let pending_digests = Vec::new();
        let mut pass =
            Pass { replay: self, tick, current, likeness, next, verified: tick, pending_digests };
        let mut answer = None;
        for tick in ticks {
            while pass.tick < tick {
                pass.step()?;
            }
            answer = visit(tick, &pass.current);
            if answer.is_some() {
                break;
            }
        }
        while pass.verified < pass.tick {
            pass.step()?;
        }
        Ok(answer)
    }

    /// Checks `world`, which the systems of `tick` have just made, against the tick's stored hash,
    /// or else against its checkpoint `kept`. If the tick has neither, it passes.
    ///
    /// Returns the digest of `world`, if one was computed. `last_equal_tick` is only for the error.
    fn check_world(
        &mut self,
        tick: u64,
        world: &World,
        kept: Option<&Checkpoint>,
        last_equal_tick: u64,
        likeness: Likeness,
    ) -> Result<Option<Digest>> {
        let diverged = |components| ReplayError::Diverged { tick, last_equal_tick, components };
        let index = self.input_index(tick);
        let stored_hash = self.hashes.whole(index);
        let needs_digest = self.hashes_each_tick || stored_hash.is_some() || kept.is_some();
        let digest = if needs_digest { self.digest(world)? } else { None };
        if let Some(actual) = &digest {
            match stored_hash {
                Some(hash) if hash == actual.whole => return Ok(digest),
                Some(_) => {
                    let names = self.hashes.differing_names(index, actual);
                    return if self.hashes.excuses(&names) {
                        Ok(digest)
                    } else {
                        Err(diverged(names))
                    };
                }
                None => {}
            }
            // Outdated hashes come from a file that was written before some types changed. They
            // cover only the other types, so they can refute a tick but not verify it.
            let components = self.hashes.outdated_differences(index, actual);
            if !components.is_empty() {
                return Err(ReplayError::Diverged { tick, last_equal_tick: tick - 1, components });
            }
        }
        let Some(kept) = kept.map(Checkpoint::before_edits) else { return Ok(digest) };
        // Prefer digests, which ignore the transient (never saved) components that a loaded
        // checkpoint lacks.
        let expected = if digest.is_some() { self.digest(kept)? } else { None };
        let differences = match (&digest, expected) {
            (Some(actual), Some(expected)) => actual.differences(&expected),
            _ => kept.rerun_differences(world, likeness),
        };
        let differences = differences.filter(|names| !self.hashes.excuses(names));
        differences.map_or(Ok(digest), |names| Err(diverged(names)))
    }
}

impl<I: Clone> Pass<'_, I> {
    /// Simulates and checks the next tick, and stores its checkpoint and digest where they are due.
    fn step(&mut self) -> Result<()> {
        let replay = &mut *self.replay;
        let tick = self.tick + 1;
        replay.tell_watcher(|watcher| watcher.simulating(tick));
        let index = replay.input_index(tick);
        let world = replay.simulate(tick, &self.current, &replay.inputs[index], false)?.world;
        // A tick is new if it lies after the latest checkpoint.
        let is_new = self.next.is_none();
        let reached = self.next.take_if(|(next_tick, _)| *next_tick == tick).map(|(_, kept)| kept);
        let digest =
            replay.check_world(tick, &world, reached.as_deref(), self.verified, self.likeness)?;
        let matched_hash = digest.is_some() && replay.hashes.whole(index).is_some();
        if is_new {
            replay.renew_edits(tick, &world)?;
        }
        let current = replay.with_edits(tick, world)?;

        if is_new && !matched_hash {
            // Nothing was known of this tick, so it is also appended to the replay's file, if any.
            replay.extend(tick, None, current.clone(), digest)?;
        } else {
            if let Some(digest) = digest.filter(|_| !matched_hash) {
                self.pending_digests.push((index, digest));
            }
            if reached.is_some() {
                self.next = replay.checkpoints.after(tick);
            } else if is_new || replay.checkpoints.wants(tick) {
                replay.keep(tick, current.clone());
            }
        }
        self.tick = tick;
        self.current = current;
        if is_new || matched_hash || reached.is_some() {
            for (index, digest) in self.pending_digests.drain(..) {
                replay.hashes.insert(index, digest);
            }
            self.verified = tick;
        }
        Ok(())
    }
}

impl<I> Drop for Pass<'_, I> {
    fn drop(&mut self) {
        // After an error or a panic, the checkpoints of unverified ticks may be wrong.
        self.replay.checkpoints.remove(self.verified, self.tick);
        // The pass may have stored hashes since the limit was last checked.
        self.replay.enforce_limit();
    }
}
