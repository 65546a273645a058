//! [`Schedule`], which runs systems and observers in a declared order to simulate one tick.
//!
//! A *stage* is the world partway through a tick: after one system, or one run of an observer.

use std::fmt::{self, Debug};

use super::commands::Commands;
use super::listener::Listener;
use super::observer::Observer;
use super::parallel::ParallelSet;
use super::reactions::Reactions;
use super::relation::{OnDespawn, Relation};
use super::system::{StepError, System, SystemResult, Tick, catch_failure};
use crate::change::Diff;
use crate::component::Component;
use crate::id::EntityId;
use crate::index::Links;
use crate::storage::Likeness;
use crate::store::Store;
use crate::time::{Frame, Stage};
use crate::world::{Draft, World};

/// Named systems that make one tick's world from the last one's. `I` is the input of a tick.
///
/// A schedule holds no state of the simulation, so one can serve any number of forks and threads.
/// Systems run one after another, except in a [parallel set](Self::parallel).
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
    /// In the order in which they run.
    phases: Vec<Phase<I>>,
    reactions: Reactions<I>,
    keeps_stages: bool,
}

/// What runs between two turns of the reactions.
enum Phase<I: ?Sized> {
    Alone(System<I>),
    Parallel(ParallelSet<I>),
}

impl<I: ?Sized> Schedule<I> {
    /// An empty schedule. Name the input's type here, as in `Schedule::<Input>::new()`.
    pub fn new() -> Self {
        Self { phases: Vec::new(), reactions: Reactions::new(), keeps_stages: false }
    }

    /// Adds a system after the others.
    ///
    /// A tick copies each block once, however many of its systems write there. A block is copied
    /// again after a [snapshot](Draft::snapshot) that is still held, a kept
    /// [stage](Self::keep_stages) or the run of an [observer](Self::observe).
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
    /// If another system or an observer has the same name.
    #[track_caller]
    pub fn system(
        mut self,
        name: impl Into<String>,
        run: impl Fn(&mut Draft, &Tick<I>) -> SystemResult + Send + Sync + 'static,
    ) -> Self {
        let name = self.unique_name(name.into());
        self.phases.push(Phase::Alone(System { name, run: Box::new(run) }));
        self
    }

    /// Adds the systems of `set` after the others, to run at once. They declare nothing: each runs
    /// on a fork, and sees the world as it was before the set. Then their writes are joined, and
    /// their [commands](Tick::commands) are applied in the order of the list.
    ///
    /// The result is the same on any number of threads, to the bit. The threads are those of
    /// rayon's current pool. Without the feature `rayon`, the systems run in turn.
    ///
    /// | Systems that | Are joined |
    /// |---|---|
    /// | Write different types, or one type on different [kinds](crate::IdPolicy::ByKind) | By pointers |
    /// | Write one type on neighbouring entities | By comparing values. Those that neither has changed are compared by `Debug` too, which takes far longer than a simple system does |
    /// | Give different values to one component of an entity, one resource, one parent or one GUID | Not at all: the tick fails, and the error names both systems and the place |
    /// | Give one place the same new value | As one write. If two systems each take 10 from a health of 100, it becomes 90. To add up such effects, queue them with `tick.commands` |
    /// | Spawn or despawn in their draft | Not at all: use `tick.commands` |
    ///
    /// Writing the value that was there counts as no write. An edit that `==` ignores, such as from
    /// `0.0` to `-0.0`, is kept if no other system changes that value, and is never a conflict. But
    /// if `Debug` does not show the edit either, it may be lost when another system writes that
    /// type.
    ///
    /// Each system has a [stage](Self::keep_stages) for its writes, and a later one for its
    /// commands if it has any. Any observers, listeners and relations of `set` are added to this
    /// schedule, and they all run after the whole set. A set within `set` becomes part of it. A
    /// block that an earlier system of the tick has written is copied again.
    ///
    /// ```
    /// use stillframe::{Draft, Schedule};
    ///
    /// let set = Schedule::new()
    ///     .system("move", |draft, _| {
    ///         draft.query_mut::<(&mut f32, &u8)>().for_each(|(x, &speed)| *x += f32::from(speed));
    ///         Ok(())
    ///     })
    ///     .system("brake", |draft, _| {
    ///         draft.query_mut::<&mut u8>().for_each(|speed| *speed -= 1);
    ///         Ok(())
    ///     });
    /// let schedule = Schedule::new().parallel(set);
    ///
    /// let mut draft = Draft::new();
    /// let cart = draft.spawn((0.0_f32, 5_u8));
    /// let world = schedule.step(1, &draft, &())?.world;
    /// assert_eq!(world.query_one::<(&f32, &u8)>(cart), Some((&5.0, &4)));
    /// # Ok::<(), stillframe::StepError>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If a system or an observer of `set` has a name that this schedule has already.
    #[track_caller]
    pub fn parallel(mut self, set: Self) -> Self
    where
        I: Sync,
    {
        for name in set.names() {
            self.unique_name(name.clone());
        }
        let systems = set.phases.into_iter().flat_map(|phase| match phase {
            Phase::Alone(system) => vec![system],
            Phase::Parallel(inner) => inner.systems,
        });
        self.phases.push(Phase::Parallel(ParallelSet::new(systems.collect())));
        self.reactions.append(set.reactions);
        self.keeps_stages |= set.keeps_stages;
        self
    }

    /// Adds an observer of the components and the resource of type `T`. It runs after any system or
    /// other observer that has changed a `T`, whether that was added before or after it.
    ///
    /// The observer's [`Diff`] starts from the world after its last run in this tick, or else from
    /// the last tick's world. So it sees each change once, and never its own changes. After a
    /// system, observers take turns in the order listed until none has a change left to see. If one
    /// observer undoes a change before another's turn, the other never sees that change.
    ///
    /// Observers also see a [`Replay::edit`](crate::Replay::edit), and an update of a store between
    /// two calls of [`step_store`](Self::step_store). They run for these before the first system of
    /// the next tick. A plain [`step`](Self::step) is given only one world, and assumes that the
    /// observers have seen all of it.
    ///
    /// Each run of an observer is a [stage](Self::keep_stages), and is part of a
    /// [trace](Self::trace). After a run the observer holds a snapshot, so later systems copy again
    /// each page that they write. Between runs, an observer costs only the pages of `T`s and of ids
    /// that each system writes.
    ///
    /// ```
    /// use stillframe::{Draft, Schedule};
    ///
    /// #[derive(Clone, Debug, PartialEq)]
    /// struct Health(u32);
    ///
    /// let schedule = Schedule::new()
    ///     .observe::<Health>("die", |draft, _, diff| {
    ///         for change in diff.changes().filter(|change| change.after == Some(&Health(0))) {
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
    /// Observers that still trigger each other after 1,000 rounds fail the tick, and the error
    /// names them.
    ///
    /// # Panics
    ///
    /// If a system or another observer has the same name.
    #[track_caller]
    pub fn observe<T: Component>(
        mut self,
        name: impl Into<String>,
        run: impl Fn(&mut Draft, &Tick<I>, &Diff) -> SystemResult + Send + Sync + 'static,
    ) -> Self {
        let name = self.unique_name(name.into());
        self.reactions.observers.push(Observer::new::<T>(name, Box::new(run)));
        self
    }

    /// Adds a listener, which is called once for each [event](Draft::send) of type `E`, in the
    /// order in which they were sent. Where it stands in the list makes no difference.
    ///
    /// Listeners run after the system that sent the events, and after its observers. Events that
    /// were sent between ticks are heard before the first system. Each listener in turn hears all
    /// the events that have come so far, and its [commands](Tick::commands) are applied then. That
    /// is one [stage](Self::keep_stages). The events of a parallel set come in the order of its
    /// list.
    ///
    /// A listener may send events too. If they still come after 1,000 rounds, or grow to over a
    /// million in a round and 16 for each entity, the tick fails, and the error names the
    /// listeners.
    ///
    /// ```
    /// use stillframe::{Draft, EntityId, Schedule};
    ///
    /// #[derive(Clone, Debug, PartialEq)]
    /// struct Hit(EntityId);
    ///
    /// let schedule = Schedule::<EntityId>::new()
    ///     .on("die", |draft, _, &Hit(target)| Ok(draft.despawn(target)?))
    ///     .system("shoot", |draft, tick| Ok(draft.send(Hit(*tick.input))));
    ///
    /// let mut draft = Draft::new();
    /// let deer = draft.spawn(("deer",));
    /// let world = schedule.step(1, &draft, &deer)?.world;
    /// assert!(world.is_empty() && world.events().eq([&Hit(deer)]));
    /// # Ok::<(), stillframe::StepError>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If a system, an observer or another listener has the same name.
    #[track_caller]
    pub fn on<E: Component>(
        mut self,
        name: impl Into<String>,
        run: impl Fn(&mut Draft, &Tick<I>, &E) -> SystemResult + Send + Sync + 'static,
    ) -> Self {
        let name = self.unique_name(name.into());
        self.reactions.listeners.push(Listener::new(name, run));
        self
    }

    /// Declares that each component of type `T` leads to the entity that `target` names. If that
    /// entity is not alive, `rule` is applied, and then again to what that has despawned, through
    /// chains and circles of any length.
    ///
    /// So as each system, observer or listener begins, and as the tick ends, every `T` leads to a
    /// living entity. It makes no difference who despawned it or when, or whether it ever lived.
    /// Within a system, a `T` may lead nowhere until the system ends. Observers see what the rule
    /// has done, which is a [stage](Self::keep_stages) called `relations`.
    ///
    /// It costs the `T`s that were written and the entities that have gone. For that the schedule
    /// caches the `T`s of a few recent worlds, as a [`ValueIndex`](crate::ValueIndex) does.
    ///
    /// ```
    /// use stillframe::{Draft, EntityId, OnDespawn, Schedule};
    ///
    /// #[derive(Clone, Debug, PartialEq)]
    /// struct Aboard(EntityId);
    ///
    /// let schedule = Schedule::new().relation(|aboard: &Aboard| aboard.0, OnDespawn::Despawn);
    /// let mut draft = Draft::new();
    /// let ship = draft.spawn(("ship",));
    /// let sailor = draft.spawn((Aboard(ship),));
    /// draft.spawn(("parrot", Aboard(sailor)));
    ///
    /// draft.despawn(ship)?;
    /// assert!(schedule.step(1, &draft, &())?.world.is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn relation<T: Component>(
        mut self,
        target: impl Fn(&T) -> EntityId + Send + Sync + 'static,
        rule: OnDespawn,
    ) -> Self {
        self.reactions.relations.push(Relation::new(Links::new(target), rule));
        self
    }

    /// Sets whether each [`Frame`] also holds the world after each system and each run of an
    /// observer, so that a recording can tell which of them changed a value. It is off by default.
    pub fn keep_stages(self, keep: bool) -> Self {
        Self { keeps_stages: keep, ..self }
    }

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
        let mut stages = Vec::new();
        let world = self.run_tick(tick, previous, observed, input, |name, after| {
            if keeps_stages {
                stages.push(Stage::new(name, after.clone()));
            }
        })?;
        Ok(Frame { stages, ..Frame::new(tick, world) })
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
        let _last = self.run_tick(tick, world, world, input, |name, after| {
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
    /// as it completes, so it also sees the stages before a failure.
    pub(crate) fn run_tick<'s>(
        &'s self,
        number: u64,
        previous: &World,
        observed: &World,
        input: &I,
        mut on_stage: impl FnMut(&'s str, &World),
    ) -> Result<World, StepError> {
        let was_edited = observed.address() != previous.address();
        // A world from a `History` spawns unique ids, which would differ in each run.
        let previous = &mut previous.clone();
        previous.prefer_unique_ids(false);
        let mut draft = previous.draft();
        let tick = Tick { number, input, previous, commands: &Commands::new() };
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
        Ok(draft.finish())
    }

    /// The names of the systems, and then of the observers and listeners.
    fn names(&self) -> impl Iterator<Item = &String> {
        let systems = self.phases.iter().flat_map(|phase| match phase {
            Phase::Alone(system) => std::slice::from_ref(system),
            Phase::Parallel(set) => &set.systems,
        });
        systems.map(|system| &system.name).chain(self.reactions.names())
    }

    /// Returns `name`, or panics if a system or an observer has it already.
    #[track_caller]
    fn unique_name(&self, name: String) -> String {
        assert!(self.names().all(|other| *other != name), "two systems are named {name:?}");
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
