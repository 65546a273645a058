//! Systems in a declared order.

use std::fmt::{self, Debug};

use super::commands::Commands;
use super::observer::{Observer, Observing, settle};
use super::system::{StepError, System, SystemResult, Tick, guarded};
use crate::change::Diff;
use crate::component::Component;
use crate::storage::Likeness;
use crate::store::Store;
use crate::time::{Frame, Stage};
use crate::world::{Draft, World};

/// Named systems that make one tick's world from the last one's. `I` is the input of a tick.
///
/// A schedule holds no state of the simulation, so one can serve any number of forks and threads.
/// Systems run one after another, and each may run its queries in parallel.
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
    observers: Vec<Observer<I>>,
    keeps_stages: bool,
}

/// What a tick begins with.
#[derive(Clone, Copy)]
pub(crate) struct Start<'a> {
    pub world: &'a World,
    /// The world as the observers last saw it, which is before any edits between the ticks.
    pub observed: &'a World,
}

impl<'a> Start<'a> {
    pub fn unedited(world: &'a World) -> Self {
        Self { world, observed: world }
    }
}

impl<I: ?Sized> Schedule<I> {
    /// No systems. Name the input's type here, as in `Schedule::<Input>::new()`.
    pub fn new() -> Self {
        Self { systems: Vec::new(), observers: Vec::new(), keeps_stages: false }
    }

    /// Adds a system after the others.
    ///
    /// A tick copies each page once, however many of its systems write there. A page is copied again
    /// after a [snapshot](Draft::snapshot) that is still held, a kept [stage](Self::keep_stages) or
    /// the run of an [observer](Self::observe).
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
        self.systems.push(System { name: self.new_name(name.into()), run: Box::new(run) });
        self
    }

    /// Adds an observer, which runs after each system or other observer that has changed a `T`,
    /// wherever that stands in the list. A `T` is a component or the resource.
    ///
    /// Its [`Diff`] is from the world as it last left it in this tick, or else from the last
    /// tick's. So it sees each change once, but none of its own. After a system, observers take
    /// turns in the order listed until none has anything to see. What one undoes before another's
    /// turn, the other never sees.
    ///
    /// It sees a [`Replay::edit`](crate::Replay::edit), and an update of a store between two calls
    /// of [`step_store`](Self::step_store), before the first system of the next tick. A plain
    /// [`step`](Self::step) is given only one world, and takes that as the observers left it.
    ///
    /// Each run is a [stage](Self::keep_stages), and is part of a [trace](Self::trace). It keeps
    /// the world, so later systems copy each page that they write again. Between runs, an observer
    /// costs only the pages of `T`s and of ids that each system writes.
    ///
    /// ```
    /// use stillframe::{Draft, Schedule};
    ///
    /// #[derive(Clone, Debug, PartialEq)]
    /// struct Health(u32);
    ///
    /// let schedule = Schedule::new()
    ///     .observe::<Health>("die", |draft, _, diff| {
    ///         for change in diff.changes().filter(|it| it.after == Some(&Health(0))) {
    ///             draft.despawn(change.id)?;
    ///         }
    ///         Ok(())
    ///     })
    ///     .system("poison", |draft, _| {
    ///         draft.query_mut::<&mut Health>().for_each(|health| health.0 -= 1);
    ///         Ok(())
    ///     });
    ///
    /// let mut draft = Draft::new();
    /// draft.spawn_batch([(Health(1),), (Health(5),)]);
    /// assert!(schedule.step(1, &draft, &())?.world.query::<&Health>().eq(&[Health(4)]));
    /// # Ok::<(), stillframe::StepError>(())
    /// ```
    ///
    /// Observers that still set each other off after 1,000 rounds fail the tick, and the error
    /// names them.
    ///
    /// # Panics
    ///
    /// If a system or another observer has the name.
    #[track_caller]
    pub fn observe<T: Component>(
        mut self,
        name: impl Into<String>,
        run: impl Fn(&mut Draft, &Tick<I>, &Diff) -> SystemResult + Send + Sync + 'static,
    ) -> Self {
        self.observers.push(Observer::new::<T>(self.new_name(name.into()), Box::new(run)));
        self
    }

    /// Whether each [`Frame`] also has the world after each system and each run of an observer,
    /// so that a recording can tell which of them changed a value. By default it has not.
    pub fn keep_stages(self, keep: bool) -> Self {
        Self { keeps_stages: keep, ..self }
    }

    /// Makes tick number `tick` from `world`, which is that of the tick before.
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
    /// If a system fails or panics. No later one runs.
    pub fn step(&self, tick: u64, world: &World, input: &I) -> Result<Frame, StepError> {
        self.step_with(self.keeps_stages, tick, Start::unedited(world), input)
    }

    pub(crate) fn step_with(
        &self,
        keeps_stages: bool,
        tick: u64,
        start: Start,
        input: &I,
    ) -> Result<Frame, StepError> {
        let mut stages = Vec::new();
        let world = self.run(tick, start, input, |name, after| {
            if keeps_stages {
                stages.push(Stage::new(name, after.clone()));
            }
        })?;
        Ok(Frame { stages, ..Frame::new(tick, world) })
    }

    /// The stages of a tick, as far as it gets.
    #[cfg(feature = "ensemble")]
    pub(crate) fn stages(&self, tick: u64, world: &World, input: &I) -> Vec<Stage> {
        let mut stages = Vec::new();
        _ = self.run(tick, Start::unedited(world), input, |name, after| {
            stages.push(Stage::new(name, after.clone()));
        });
        stages
    }

    /// Like [`step`](Self::step), from the store's latest world, and publishes the result. It takes
    /// its turn as a writer, so an update from another thread is never lost. The observers see
    /// what updates have changed since the last call. [`Store::publish`] is a rewind to them, and no
    /// change.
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
        let observers = Vec::from_iter(self.observers.iter().map(|observer| observer.name.clone()));
        let (_, (frame, _last_observed)) = store.try_update(|draft| {
            let last_observed = store.observed_by(&observers);
            let start = Start { world: draft, observed: last_observed.as_ref().unwrap_or(draft) };
            let frame = self.step_with(self.keeps_stages, tick, start, input)?;
            *draft = frame.world.draft();
            if !observers.is_empty() {
                store.set_observed_by(observers, frame.world.clone());
            }
            // The old world is freed after the turn, since a destructor may write to the store.
            Ok((frame, last_observed))
        })?;
        Ok(frame)
    }

    /// Runs one tick, and returns what each system and each run of an observer changed, with its
    /// name.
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
        self.trace_from(tick, Start::unedited(world), input)
    }

    pub(crate) fn trace_from(
        &self,
        tick: u64,
        start: Start,
        input: &I,
    ) -> Result<Vec<(&str, Diff)>, StepError> {
        let mut diffs = Vec::new();
        let mut before = start.world.clone();
        let _ = self.run(tick, start, input, |name, after| {
            diffs.push((name, before.diff(after)));
            before = after.clone();
        })?;
        Ok(diffs)
    }

    /// Runs one tick twice, and returns how the second world differs from the first, if it does.
    /// That comes from state outside the world, or from an order that is not fixed. Values are
    /// compared by `==` and by their `Debug` texts. So the diff is empty if the worlds differ only
    /// as `0.0` and `-0.0` do, or in [the ids that they issue](World::issues_same_ids).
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
        let run = || self.step(tick, world, input).map(|frame| frame.world);
        let first = run()?;
        let second = run()?;
        Ok(first.rerun_differences(&second, Likeness::Identical).map(|_| first.diff(&second)))
    }

    fn run<'s>(
        &'s self,
        number: u64,
        Start { world: previous, observed }: Start,
        input: &I,
        mut staged: impl FnMut(&'s str, &World),
    ) -> Result<World, StepError> {
        let mut draft = previous.draft();
        let tick = Tick { number, input, previous, commands: &Commands::new() };
        let observing = |observer| Observing::new(observer, observed.clone());
        let mut observers = Vec::from_iter(self.observers.iter().map(observing));
        if observed.address() != previous.address() {
            settle(&mut observers, &mut draft, &tick, &mut staged)?;
        }
        for System { name, run } in &self.systems {
            guarded(name, number, &mut || tick.run(&mut draft, |draft| run(draft, &tick)))?;
            staged(name, &draft);
            settle(&mut observers, &mut draft, &tick, &mut staged)?;
        }
        Ok(draft.finish())
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.systems.iter().map(|it| &it.name).chain(self.observers.iter().map(|it| &it.name))
    }

    #[track_caller]
    fn new_name(&self, name: String) -> String {
        assert!(self.names().all(|it| *it != name), "two systems are named {name:?}");
        name
    }
}

impl<I: ?Sized> Default for Schedule<I> {
    fn default() -> Self {
        Self::new()
    }
}

impl<I: ?Sized> Debug for Schedule<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}
