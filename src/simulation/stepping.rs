//! Simulating one tick with a [`Schedule`].
//!
//! A *stage* is the world partway through a tick: after one system, or one run of a reaction.

use super::commands::Commands;
use super::schedule::{Phase, Schedule};
use super::system::{StepError, Stopwatch, System, Tick, catch_failure};
use crate::change::Diff;
use crate::storage::Likeness;
use crate::store::Store;
use crate::time::{Frame, Stage};
use crate::world::World;

/// Running a schedule.
impl<I: ?Sized> Schedule<I> {
    /// Simulates tick number `tick`, starting from `world`, which is the result of the tick before.
    ///
    /// The systems spawn counted ids, which are the same in each run, even if `world` comes from a
    /// [`History`](crate::History). So does the world that the step returns. Only a world under
    /// [`IdPolicy::Unique`](crate::IdPolicy::Unique) goes on spawning unique ids.
    ///
    /// ```
    /// use stillframe::World;
    ///
    /// # let sum = || stillframe::Schedule::<u32>::new().system("sum", |draft, tick| {
    /// #     draft.set_resource(draft.resource::<u32>().unwrap_or(&0) + tick.input);
    /// #     Ok(())
    /// # });
    /// // `sum()` is a schedule that adds each input to the resource `u32`.
    /// let schedule = sum();
    /// let mut world = World::new();
    /// for tick in 1..=3 {
    ///     world = schedule.step(tick, &world, &10)?.world;
    /// }
    /// assert_eq!(world.resource(), Some(&30_u32));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a system fails or panics. Later systems do not run, except those of its parallel set.
    pub fn step(&self, tick: u64, world: &World, input: &I) -> Result<Frame, StepError> {
        self.step_with(self.keeps_stages, tick, world, world, input)
    }

    /// Like [`run_tick`](Self::run_tick), but returns a frame, with stages if `keeps_stages`. That
    /// is a parameter so that a replay can choose for itself, whatever the schedule's own setting.
    pub(crate) fn step_with(
        &self,
        keeps_stages: bool,
        tick: u64,
        previous: &World,
        observed: &World,
        input: &I,
    ) -> Result<Frame, StepError> {
        if keeps_stages {
            let (stages, world) = self.run_with_stages(tick, previous, observed, input);
            return Ok(Frame { stages, ..Frame::new(tick, world?) });
        }
        Ok(Frame::new(tick, self.run_tick(tick, previous, observed, input, None, |_, _| ())?))
    }

    /// Like [`run_tick`](Self::run_tick), and also returns the stages that have completed.
    pub(crate) fn run_with_stages(
        &self,
        tick: u64,
        previous: &World,
        observed: &World,
        input: &I,
    ) -> (Vec<Stage>, Result<World, StepError>) {
        let mut stages = Vec::<Stage>::new();
        let world = self.run_tick(tick, previous, observed, input, None, |name, after| {
            // A second stage of a system has its commands, and those are applied in turn.
            let is_beside_previous = stages.last().is_some_and(|last| {
                self.follows_in_set(&last.name, name) && stages.iter().all(|old| old.name != name)
            });
            stages.push(Stage { is_beside_previous, ..Stage::new(name, after.clone()) });
        });
        (stages, world)
    }

    /// Like [`step`](Self::step), but starts from the store's latest world and publishes the
    /// result. It waits for its turn as a writer, so an update from another thread is never lost.
    ///
    /// The observers see what updates have changed since the last call. They treat
    /// [`Store::publish`] as a rewind, and do not see it as a change.
    ///
    /// ```
    /// use stillframe::{Store, World};
    ///
    /// # let sum = || stillframe::Schedule::<u32>::new().system("sum", |draft, tick| {
    /// #     draft.set_resource(draft.resource::<u32>().unwrap_or(&0) + tick.input);
    /// #     Ok(())
    /// # });
    /// // `sum()` is a schedule that adds each input to the resource `u32`.
    /// let store = Store::new(World::new());
    /// sum().step_store(1, &store, &10)?;
    /// assert_eq!(store.snapshot().resource(), Some(&10_u32));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`step`](Self::step). Nothing is published then.
    pub fn step_store(&self, tick: u64, store: &Store, input: &I) -> Result<Frame, StepError> {
        // The store remembers the last observed world under the names of the observers.
        let observers =
            Vec::from_iter(self.reactions.observers.iter().map(|observer| observer.name.clone()));
        let (_, (frame, _last_observed)) = store.try_update(|draft| {
            let last_observed = store.observed_by(&observers);
            let observed = last_observed.as_ref().unwrap_or(draft);
            let frame = self.step_with(self.keeps_stages, tick, draft, observed, input)?;
            *draft = frame.world.draft();
            if !observers.is_empty() {
                store.set_observed_by(observers, frame.world.clone());
            }
            // Pass the old world out, so that it is dropped after this writer's turn has ended. A
            // component's destructor may write to the store.
            Ok((frame, last_observed))
        })?;
        Ok(frame)
    }

    /// Runs one tick. Returns the name and the changes of each system and each run of an observer.
    ///
    /// ```
    /// use stillframe::World;
    ///
    /// # let sum = || stillframe::Schedule::<u32>::new().system("sum", |draft, tick| {
    /// #     draft.set_resource(draft.resource::<u32>().unwrap_or(&0) + tick.input);
    /// #     Ok(())
    /// # });
    /// // `sum()` is a schedule that adds each input to the resource `u32`.
    /// let schedule = sum();
    /// let (system, diff) = schedule.trace(1, &World::new(), &10)?.remove(0);
    /// assert_eq!((system, &*diff.to_string()), ("sum", "resource u32: (none) -> 10\n"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`step`](Self::step).
    pub fn trace(
        &self,
        tick: u64,
        world: &World,
        input: &I,
    ) -> Result<Vec<(&str, Diff)>, StepError> {
        let mut diffs = Vec::new();
        let mut before = world.clone();
        // The final world is not needed, since it is that of the last stage.
        let _last = self.run_tick(tick, world, world, input, None, |name, after| {
            diffs.push((name, before.diff(after)));
            before = after.clone();
        })?;
        Ok(diffs)
    }

    /// Runs one tick twice, and returns how the second world differs from the first, if it does.
    /// A difference comes from state outside the world, or from an order that is not deterministic.
    ///
    /// Values are compared both by `==` and by their `Debug` texts, but a diff shows only what `==`
    /// sees. So the diff is empty if the worlds differ only as `0.0` and `-0.0` do, or in [the ids
    /// that they issue](World::issues_same_ids).
    ///
    /// ```
    /// use stillframe::{Schedule, World};
    ///
    /// use std::sync::atomic::{AtomicU32, Ordering};
    ///
    /// let hidden = AtomicU32::new(0);
    /// let schedule = Schedule::new().system("count", move |draft, _| {
    ///     draft.set_resource(hidden.fetch_add(1, Ordering::Relaxed));
    ///     Ok(())
    /// });
    /// assert!(schedule.check_replay(1, &World::new(), &())?.is_some());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`step`](Self::step).
    pub fn check_replay(
        &self,
        tick: u64,
        world: &World,
        input: &I,
    ) -> Result<Option<Diff>, StepError> {
        let first = self.step(tick, world, input)?.world;
        let second = self.step(tick, world, input)?.world;
        // `rerun_differences` ignores what differs between any two runs, such as the order of a
        // hash map. It only names the types that differ, so make the diff separately.
        Ok(first.rerun_differences(&second, Likeness::Identical).map(|_| first.diff(&second)))
    }

    /// Simulates tick `number` from the world `previous`, and returns the new world.
    ///
    /// `observed` is the world as the observers last saw it. It is `previous`, unless the world was
    /// edited between the ticks. `on_stage` is given the name and the world of each stage as soon
    /// as it completes, so it also sees the stages before a failure. A `stopwatch` times the
    /// systems of parallel sets.
    pub(crate) fn run_tick<'s>(
        &'s self,
        number: u64,
        previous: &World,
        observed: &World,
        input: &I,
        stopwatch: Option<&Stopwatch>,
        mut on_stage: impl FnMut(&'s str, &World),
    ) -> Result<World, StepError> {
        let was_edited = observed.address() != previous.address();
        // A world from a `History` spawns unique ids, which would differ in each run.
        let previous = &mut previous.clone();
        previous.prefer_unique_ids(false);
        let mut draft = previous.draft();
        let tick = Tick { number, input, previous, commands: &Commands::new(), stopwatch };
        let mut reactions = self.reactions.activate(number, observed)?;
        draft.forget_heard_events();
        // What was done or sent between the ticks comes before any system.
        reactions.settle(&mut draft, &tick, was_edited, &mut on_stage)?;
        for phase in &self.phases {
            match phase {
                Phase::Alone(System { name, run }) => {
                    catch_failure(name, number, || {
                        tick.run(&mut draft, |draft| run(draft, &tick))
                    })?;
                    on_stage(name, &draft);
                }
                Phase::Parallel(set) => set.run(&mut draft, &tick, &mut on_stage)?,
            }
            reactions.settle(&mut draft, &tick, true, &mut on_stage)?;
        }
        reactions.finish(number)?;
        Ok(draft.finish())
    }

    /// Whether the system `name` follows the system `previous` in a parallel set.
    fn follows_in_set(&self, previous: &str, name: &str) -> bool {
        let is_pair = |pair: &[System<I>]| pair[0].name == previous && pair[1].name == name;
        self.phases.iter().any(|phase| match phase {
            Phase::Alone(_) => false,
            Phase::Parallel(set) => set.systems.windows(2).any(is_pair),
        })
    }
}
