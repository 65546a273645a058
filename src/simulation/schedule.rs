//! Systems in a declared order.

use std::fmt::{self, Debug};

use super::system::{StepError, System, SystemResult, Tick};
use crate::diff::Diff;
use crate::frame::{Frame, Stage};
use crate::store::Store;
use crate::world::{Draft, World};

/// Named systems that make one tick's world from the last one's. `I` is the input of a tick.
///
/// A schedule holds no state of the simulation, so one can serve any number of forks and threads.
/// Systems run one after another, and each may run its queries in parallel. Each copies the pages
/// that it writes, since the world from before it is kept for it to read.
///
/// ```
/// use stillframe::{Draft, Schedule};
///
/// let schedule = Schedule::<f32>::new().system("move", |draft, tick| {
///     draft.query_mut::<&mut f32>().for_each(|x| *x += tick.input);
///     Ok(())
/// });
///
/// let mut draft = Draft::new();
/// let ship = draft.spawn((1.0_f32,));
/// assert_eq!(schedule.step(1, &draft, &0.5)?.world.get(ship), Some(&1.5_f32));
/// # Ok::<(), stillframe::StepError>(())
/// ```
#[must_use]
pub struct Schedule<I: ?Sized = ()> {
    systems: Vec<System<I>>,
    keeps_stages: bool,
}

impl<I: ?Sized> Schedule<I> {
    /// No systems. Name the input's type here, as in `Schedule::<Input>::new()`.
    pub fn new() -> Self {
        Self { systems: Vec::new(), keeps_stages: false }
    }

    /// Adds a system after the others.
    ///
    /// # Panics
    ///
    /// If another has the name.
    #[track_caller]
    pub fn system(
        mut self,
        name: impl Into<String>,
        run: impl Fn(&mut Draft, &Tick<I>) -> SystemResult + Send + Sync + 'static,
    ) -> Self {
        let name = name.into();
        assert!(self.systems.iter().all(|it| it.name != name), "two systems are named {name:?}");
        self.systems.push(System { name, run: Box::new(run) });
        self
    }

    /// Whether each [`Frame`] also has the world after each system, so that a recording can tell
    /// which of them changed a value. By default it has not.
    pub fn keep_stages(self, keep: bool) -> Self {
        Self { keeps_stages: keep, ..self }
    }

    /// Makes tick number `tick` from `world`, which is that of the tick before.
    ///
    /// # Errors
    ///
    /// If a system fails or panics. No later one runs.
    pub fn step(&self, tick: u64, world: &World, input: &I) -> Result<Frame, StepError> {
        let mut stages = Vec::new();
        let world = self.run(tick, world, input, |name, _, after| {
            if self.keeps_stages {
                stages.push(Stage::new(name, after.clone()));
            }
        })?;
        Ok(Frame { stages, ..Frame::new(tick, world) })
    }

    /// Like [`step`](Self::step), from the store's latest world, and publishes the result. It takes
    /// its turn as a writer, so an update from another thread is never lost.
    ///
    /// # Errors
    ///
    /// As [`step`](Self::step). Nothing is published then.
    pub fn step_store(&self, tick: u64, store: &Store, input: &I) -> Result<Frame, StepError> {
        let step = |draft: &mut Draft| {
            self.step(tick, draft, input).inspect(|frame| *draft = frame.world.draft())
        };
        store.try_update(step).map(|(_, frame)| frame)
    }

    /// Runs one tick, and returns what each system changed, with its name.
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
        let _ = self.run(tick, world, input, |name, before, after| {
            diffs.push((name, before.diff(after)));
        })?;
        Ok(diffs)
    }

    /// Runs one tick twice, and returns how the second world differs from the first, if it does.
    /// That comes from state outside the world, or from an order that is not fixed. The diff is
    /// empty if they differ only in [the ids that they issue](World::issues_same_ids).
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
        let run = || self.step(tick, world, input).map(|frame| frame.world);
        let (first, second) = (run()?, run()?);
        Ok((first != second || !first.issues_same_ids(&second)).then(|| first.diff(&second)))
    }

    fn run<'s>(
        &'s self,
        number: u64,
        previous: &World,
        input: &I,
        mut observe: impl FnMut(&'s str, &World, &World),
    ) -> Result<World, StepError> {
        self.systems.iter().try_fold(previous.clone(), |before, system| {
            let after = system.apply(&Tick { number, input, previous, before: &before })?;
            observe(&system.name, &before, &after);
            Ok(after)
        })
    }
}

impl<I: ?Sized> Default for Schedule<I> {
    fn default() -> Self {
        Self::new()
    }
}

impl<I: ?Sized> Debug for Schedule<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.systems.iter().map(|system| &system.name)).finish()
    }
}
