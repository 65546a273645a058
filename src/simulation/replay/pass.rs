//! Simulating ticks again, and making sure that they come out as they did.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::checkpoints::Checkpoint;
use super::error::{ReplayError, Result};
use super::hashes::Digest;
use super::run::Replay;
use crate::change::Difference;
use crate::time::{Frame, Stage};
use crate::world::World;

/// A way forward through the ticks of a replay.
struct Pass<'a, I> {
    replay: &'a mut Replay<I>,
    tick: u64,
    world: World,
    /// The next world that was kept. If there is none, the ticks ahead have yet to happen.
    next: Option<(u64, Arc<Checkpoint>)>,
    /// The last tick that is known to be right. What is kept after it goes if the pass ends early.
    confirmed: u64,
    /// Those of the ticks since then.
    digests: Vec<Digest>,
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
    /// If there is no such tick, or one on the way fails or comes out otherwise than before.
    pub fn at(&mut self, tick: u64) -> Result<World> {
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
        self.frame_after(tick, &previous, true)
    }

    /// Simulates every tick from the start, and so finds the first at which the systems part from
    /// the run.
    ///
    /// # Errors
    ///
    /// The first tick that fails, or comes out otherwise than before.
    pub fn verify(&mut self) -> Result<()> {
        self.play(self.first_tick()..=self.last_tick(), |_, _| None::<()>).map(drop)
    }

    /// Simulates one tick again, and keeps nothing. It is tested only if it has a hash or a kept
    /// world. An edit is a stage of its own.
    pub(crate) fn frame_after(
        &mut self,
        tick: u64,
        previous: &World,
        staged: bool,
    ) -> Result<Frame> {
        let input = &self.inputs[self.position(tick)];
        let mut frame = self.schedule.step_with(staged, tick, previous, input)?;
        let kept = self.checkpoints.get(tick).cloned();
        let last_equal = self.checkpoints.at_or_before(tick - 1).0;
        self.test(tick, &frame.world, kept.as_deref(), last_equal)?;
        if let Some(edited) = kept.filter(|it| it.unedited.is_some()) {
            frame.stages.extend(staged.then(|| Stage::new("edit", edited.world.clone())));
            frame.world = edited.world.clone();
        }
        Ok(frame)
    }

    pub(crate) fn seek(&mut self, tick: u64) -> Result<World> {
        let world = self.play(tick..=tick, |_, world| Some(world.clone()))?;
        Ok(world.expect("the replay has that tick"))
    }

    /// Visits ticks that the replay has, until `visit` gives an answer. All that it was shown is
    /// confirmed before this returns.
    pub(crate) fn play<T>(
        &mut self,
        ticks: RangeInclusive<u64>,
        mut visit: impl FnMut(u64, &World) -> Option<T>,
    ) -> Result<Option<T>> {
        if ticks.is_empty() {
            return Ok(None);
        }
        let (tick, start) = self.checkpoints.at_or_before(*ticks.start());
        let (world, next) = (start.world.clone(), self.checkpoints.after(tick));
        let mut pass =
            Pass { replay: self, tick, world, next, confirmed: tick, digests: Vec::new() };
        let answer = loop {
            let answer =
                ticks.contains(&pass.tick).then(|| visit(pass.tick, &pass.world)).flatten();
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

    /// Holds what the systems have made against the tick's hash, or else against its kept world.
    /// Gives its digest if the replay checks, and whether the tick had one already.
    pub(super) fn test(
        &mut self,
        tick: u64,
        world: &World,
        kept: Option<&Checkpoint>,
        last_equal_tick: u64,
    ) -> Result<(Option<Digest>, bool)> {
        let digest = self.digest(world)?;
        let mut expected = digest.as_ref().and_then(|_| self.hashes.get(self.position(tick)));
        let is_hashed = expected.is_some();
        if let Some(checkpoint) = kept.filter(|_| !is_hashed) {
            expected = self.digest(checkpoint.outcome())?;
        }
        let differences = match (digest.as_ref().zip(expected), kept) {
            (Some((digest, expected)), _) => digest.differences(&expected),
            (None, Some(checkpoint)) => differences(checkpoint.outcome(), world),
            (None, None) => None,
        };
        match differences {
            Some(components) => Err(ReplayError::Diverged { tick, last_equal_tick, components }),
            None => Ok((digest, is_hashed)),
        }
    }
}

impl<I: Clone> Pass<'_, I> {
    fn step(&mut self) -> Result<()> {
        let tick = self.tick + 1;
        let at = self.replay.position(tick);
        let mut world =
            self.replay.schedule.step(tick, &self.world, &self.replay.inputs[at])?.world;
        let reached = self.next.clone().filter(|&(kept, _)| kept == tick).map(|(_, it)| it);
        let (digest, is_hashed) =
            self.replay.test(tick, &world, reached.as_deref(), self.confirmed)?;

        let (digest, is_new) = (digest.filter(|_| !is_hashed), self.next.is_none());
        if is_new && !is_hashed {
            self.replay.extend(tick, None, world.clone(), digest)?;
        } else {
            self.digests.extend(digest);
            if let Some(checkpoint) = &reached {
                self.next = self.replay.checkpoints.after(tick);
                if checkpoint.unedited.is_some() {
                    world = checkpoint.world.clone();
                }
            } else if is_new || self.replay.checkpoints.wants(tick) {
                self.replay.keep(tick, Checkpoint::new(world.clone()));
            }
        }
        (self.tick, self.world) = (tick, world);
        if is_hashed || is_new || reached.is_some() {
            let unconfirmed = self.replay.position(self.confirmed + 1)..;
            for (digest, at) in self.digests.drain(..).zip(unconfirmed) {
                self.replay.hashes.insert(at, digest);
            }
            self.confirmed = tick;
        }
        Ok(())
    }
}

impl<I> Drop for Pass<'_, I> {
    fn drop(&mut self) {
        self.replay.checkpoints.remove(self.confirmed, self.tick);
        // It may have filled in hashes since it last kept a world.
        self.replay.checkpoints.keep_to_limit(self.replay.overhead());
    }
}

/// `None` if they agree, and else the names of the types in which they do not.
fn differences(a: &World, b: &World) -> Option<Vec<String>> {
    (!a.runs_on_as(b)).then(|| {
        let diff = a.diff(b);
        let names = diff.differences().filter_map(|difference| match difference {
            Difference::Component { before, after, .. }
            | Difference::Resource { before, after } => Some(before.or(after)?.type_name()),
            _ => None,
        });
        BTreeSet::from_iter(names).into_iter().map(String::from).collect()
    })
}
