//! Simulating ticks again, and making sure that they come out as they did.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::checkpoints::Checkpoint;
use super::error::{ReplayError, Result};
use super::hashes::Digest;
use super::run::Replay;
use crate::simulation::Start;
use crate::storage::Likeness;
use crate::time::{Frame, Stage};
use crate::world::World;

/// A way forward through the ticks of a replay.
struct Pass<'a, I> {
    replay: &'a mut Replay<I>,
    tick: u64,
    /// The world at that tick.
    current: Checkpoint,
    likeness: Likeness,
    /// The next world that was kept. If there is none, the ticks ahead have yet to happen.
    next: Option<(u64, Arc<Checkpoint>)>,
    /// The last tick that is known to be right. What is kept after it goes if the pass ends early.
    confirmed: u64,
    /// The digests of the ticks after `confirmed`, by their positions. They are kept once those
    /// ticks are confirmed.
    digests: Vec<(usize, Digest)>,
}

/// Reading.
impl<I: Clone> Replay<I> {
    /// The world at a tick. It costs a seek, unless that world is kept.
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
    /// If there is no such tick, or one on the way fails, comes out otherwise than before, or has an
    /// edit that no longer fits.
    pub fn at(&mut self, tick: u64) -> Result<World> {
        self.checkpoint_at(tick).map(|checkpoint| checkpoint.world)
    }

    pub(crate) fn checkpoint_at(&mut self, tick: u64) -> Result<Checkpoint> {
        self.check_tick(tick)?;
        if tick != self.last_tick() {
            self.checkpoints.asked = Some(tick);
        }
        self.seek(tick)
    }

    /// Like [`at`](Self::at), with the world after each system, whether or not the schedule keeps
    /// those. Give each frame to a `Recorder`, and the `stillframe` command sees every tick.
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

    /// Simulates every tick from the start, and so finds the first at which the systems part from
    /// the run. Without a registry it compares the kept worlds by `==` and by their `Debug` texts.
    ///
    /// # Errors
    ///
    /// The first tick that fails, or comes out otherwise than before.
    pub fn verify(&mut self) -> Result<()> {
        let ticks = self.first_tick()..=self.last_tick();
        self.play_with(Likeness::Identical, ticks, |_, _| None::<()>).map(drop)
    }

    /// Simulates one tick again, and keeps nothing. It is tested only if it has a hash or a kept
    /// world. An edit is a stage of its own.
    pub(crate) fn frame_after(
        &mut self,
        tick: u64,
        previous: &Checkpoint,
        staged: bool,
    ) -> Result<(Frame, Checkpoint)> {
        let mut frame = self.simulate(tick, previous, &self.inputs[self.position(tick)], staged)?;
        let kept = self.checkpoints.get(tick).cloned();
        let last_equal = self.checkpoints.at_or_before(tick - 1).0;
        self.test(tick, &frame.world, kept.as_deref(), last_equal, Likeness::Equal)?;
        let edited = self.edited(tick, frame.world)?;
        if staged && edited.unedited.is_some() {
            frame.stages.push(Stage::new("edit", edited.world.clone()));
        }
        frame.world = edited.world.clone();
        Ok((frame, edited))
    }

    /// Runs the systems of a tick.
    pub(super) fn simulate(
        &self,
        tick: u64,
        previous: &Checkpoint,
        input: &I,
        staged: bool,
    ) -> Result<Frame> {
        let observed = self.last_observed(tick - 1, previous)?;
        let start = Start { world: &previous.world, observed: &observed };
        Ok(self.schedule.step_with(staged, tick, start, input)?)
    }

    /// The world of a tick as its observers left it.
    pub(super) fn last_observed(&self, tick: u64, checkpoint: &Checkpoint) -> Result<World> {
        match &checkpoint.unedited {
            Some(unedited) => self.checkpoints.edits().apply_unobserved(tick, unedited),
            None => Ok(checkpoint.world.clone()),
        }
    }

    /// Makes the edits of a tick, if it has any, to the world that its systems made.
    fn edited(&self, tick: u64, outcome: World) -> Result<Checkpoint> {
        let edits = self.checkpoints.edits();
        if edits.at(tick).is_empty() {
            return Ok(Checkpoint::new(outcome));
        }
        Ok(Checkpoint { world: edits.apply(tick, &outcome)?, unedited: Some(outcome) })
    }

    pub(crate) fn seek(&mut self, tick: u64) -> Result<Checkpoint> {
        let take = |_, checkpoint: &Checkpoint| Some(checkpoint.clone());
        Ok(self.play_with(Likeness::Equal, tick..=tick, take)?.expect("the replay has that tick"))
    }

    /// Visits ticks that the replay has, until `visit` gives an answer. All that it was shown is
    /// confirmed before this returns.
    pub(crate) fn play<T>(
        &mut self,
        ticks: RangeInclusive<u64>,
        mut visit: impl FnMut(u64, &World) -> Option<T>,
    ) -> Result<Option<T>> {
        self.play_with(Likeness::Equal, ticks, |tick, checkpoint| visit(tick, &checkpoint.world))
    }

    fn play_with<T>(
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
        let digests = Vec::new();
        let mut pass =
            Pass { replay: self, tick, current, likeness, next, confirmed: tick, digests };
        let answer = loop {
            let answer =
                ticks.contains(&pass.tick).then(|| visit(pass.tick, &pass.current)).flatten();
            if answer.is_some() || pass.tick == *ticks.end() {
                break answer;
            }
            pass.step()?;
        };
        while pass.confirmed < pass.tick {
            pass.step()?;
        }
        Ok(answer)
    }

    /// Compares what the systems have made with the tick's hash, or else with its kept world.
    fn test(
        &mut self,
        tick: u64,
        world: &World,
        kept: Option<&Checkpoint>,
        last_equal_tick: u64,
        likeness: Likeness,
    ) -> Result<Tested> {
        let diverged = |components| ReplayError::Diverged { tick, last_equal_tick, components };
        let at = self.position(tick);
        let needs_digest = self.hashes_each_tick || self.hashes.contains(at) || kept.is_some();
        let digest = if needs_digest { self.digest(world)? } else { None };
        if let Some(digest) = &digest {
            if let Some(expected) = self.hashes.get(at) {
                return digest
                    .differences(&expected)
                    .map_or(Ok(Tested::ByHash), |names| Err(diverged(names)));
            }
            let components = self.hashes.outdated_differences(at, digest);
            if !components.is_empty() {
                return Err(ReplayError::Diverged { tick, last_equal_tick: tick - 1, components });
            }
        }
        if let Some(kept) = kept.map(Checkpoint::outcome) {
            let expected = if digest.is_some() { self.digest(kept)? } else { None };
            let differences = match digest.as_ref().zip(expected) {
                Some((digest, expected)) => digest.differences(&expected),
                None => kept.rerun_differences(world, likeness),
            };
            differences.map_or(Ok(()), |names| Err(diverged(names)))?;
        }
        Ok(Tested::Unhashed(digest))
    }
}

/// How a tick was tested.
enum Tested {
    ByHash,
    /// It had no hash to compare with. This is its own, if one was worked out.
    Unhashed(Option<Digest>),
}

impl<I: Clone> Pass<'_, I> {
    fn step(&mut self) -> Result<()> {
        let replay = &mut *self.replay;
        let tick = self.tick + 1;
        let at = replay.position(tick);
        let outcome = replay.simulate(tick, &self.current, &replay.inputs[at], false)?.world;
        let reached = self.next.clone().filter(|&(kept, _)| kept == tick).map(|(_, kept)| kept);
        let tested =
            replay.test(tick, &outcome, reached.as_deref(), self.confirmed, self.likeness)?;
        let current = replay.edited(tick, outcome)?;

        let is_new = self.next.is_none();
        let is_confirmed = is_new || reached.is_some() || matches!(tested, Tested::ByHash);
        match tested {
            Tested::Unhashed(digest) if is_new => {
                replay.extend(tick, None, current.clone(), digest)?;
            }
            tested => {
                if let Tested::Unhashed(Some(digest)) = tested {
                    self.digests.push((at, digest));
                }
                if reached.is_some() {
                    self.next = replay.checkpoints.after(tick);
                } else if is_new || replay.checkpoints.wants(tick) {
                    replay.keep(tick, current.clone());
                }
            }
        }
        self.tick = tick;
        self.current = current;
        if is_confirmed {
            self.digests.drain(..).for_each(|(at, digest)| replay.hashes.insert(at, digest));
            self.confirmed = tick;
        }
        Ok(())
    }
}

impl<I> Drop for Pass<'_, I> {
    fn drop(&mut self) {
        self.replay.checkpoints.remove(self.confirmed, self.tick);
        // It may have filled in hashes since it last kept a world.
        self.replay.keep_to_limit();
    }
}
