//! Systems in a declared order.

use std::fmt::{self, Debug};

use super::system::{StepError, System, SystemResult, Tick};
use crate::diff::Diff;
use crate::frame::Frame;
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
/// assert_eq!(schedule.step(&draft, 1, &0.5)?.world.get(ship), Some(&1.5_f32));
/// # Ok::<(), stillframe::StepError>(())
/// ```
#[must_use]
pub struct Schedule<I = ()> {
    systems: Vec<System<I>>,
    keeps_steps: bool,
}

impl<I> Schedule<I> {
    /// No systems.
    pub fn new() -> Self {
        Self { systems: Vec::new(), keeps_steps: false }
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
    pub fn keep_steps(self, keep: bool) -> Self {
        Self { keeps_steps: keep, ..self }
    }

    /// Makes tick number `tick` from `world`, which is that of the tick before.
    ///
    /// # Errors
    ///
    /// If a system fails or panics. No later one runs.
    pub fn step(&self, world: &World, tick: u64, input: &I) -> Result<Frame, StepError> {
        let mut steps = Vec::new();
        let world = self.run(world, tick, input, |name, _, after| {
            if self.keeps_steps {
                steps.push((name.to_owned(), after.clone()));
            }
        })?;
        Ok(Frame { steps, ..Frame::new(tick, world) })
    }

    /// Like [`step`](Self::step), from the store's latest world, and publishes the result. It takes
    /// its turn as a writer, so an update from another thread is never lost.
    ///
    /// # Errors
    ///
    /// As [`step`](Self::step). Nothing is published then.
    pub fn step_store(&self, store: &Store, tick: u64, input: &I) -> Result<Frame, StepError> {
        let step = |draft: &mut Draft| {
            self.step(draft, tick, input).inspect(|frame| *draft = frame.world.draft())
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
        world: &World,
        tick: u64,
        input: &I,
    ) -> Result<Vec<(&str, Diff)>, StepError> {
        let mut diffs = Vec::new();
        let _ = self.run(world, tick, input, |name, before, after| {
            diffs.push((name, before.diff(after)));
        })?;
        Ok(diffs)
    }

    /// Runs one tick twice, and returns how the second world differs from the first. Any difference
    /// comes from state outside the world, or from an order that is not fixed.
    ///
    /// # Errors
    ///
    /// As [`step`](Self::step).
    pub fn check_replay(&self, world: &World, tick: u64, input: &I) -> Result<Diff, StepError> {
        Ok(self.step(world, tick, input)?.world.diff(&self.step(world, tick, input)?.world))
    }

    fn run<'s>(
        &'s self,
        previous: &World,
        number: u64,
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

impl<I> Default for Schedule<I> {
    fn default() -> Self {
        Self::new()
    }
}

impl<I> Debug for Schedule<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.systems.iter().map(|system| &system.name)).finish()
    }
}
