//! [`Schedule`], and the methods that declare its systems and reactions. `stepping.rs` runs them.

use std::fmt::{self, Debug};

use super::listener::Listener;
use super::observer::Observer;
use super::parallel::ParallelSet;
use super::reactions::Reactions;
use super::relation::{OnDespawn, Relation};
use super::system::{System, SystemResult, Tick};
use crate::change::Diff;
use crate::component::Component;
use crate::id::EntityId;
use crate::world::Draft;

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
    pub(super) phases: Vec<Phase<I>>,
    pub(super) reactions: Reactions<I>,
    pub(super) keeps_stages: bool,
}

/// What runs between two turns of the reactions.
pub(super) enum Phase<I: ?Sized> {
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
    /// each block that they write. Between runs, an observer costs only the blocks of `T`s and of
    /// ids that each system writes.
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
    /// order in which they were sent. It hears them all, wherever it stands among the systems.
    ///
    /// Listeners run after the system that sent the events, and after its observers and relations.
    /// Events that were sent between ticks are heard before the first system. The listeners take
    /// turns in the order in which you added them. In its turn a listener hears all the events of
    /// its type that have come so far, and then its [commands](Tick::commands) are applied. That is
    /// one [stage](Self::keep_stages).
    ///
    /// The events of a parallel set come in the order of its systems. Those sent by commands come
    /// last.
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
    /// assert!(world.is_empty() && world.events::<Hit>().eq([&Hit(deer)]));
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
    /// So as each system, observer or turn of a listener begins, and as the tick ends, every `T`
    /// leads to a living entity. It makes no difference who despawned it or when, or whether it
    /// ever lived. Within a system or a turn, a `T` may lead nowhere. Observers see what the rule
    /// has done, which is a [stage](Self::keep_stages) called `relations`.
    ///
    /// Give each link a component of its own. An entity that has no target then has no `T`.
    ///
    /// It costs the `T`s that were borrowed mutably and the entities that have gone. For that the
    /// schedule caches the `T`s of a few recent worlds, as a [`ValueIndex`](crate::ValueIndex)
    /// does.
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
        self.reactions.relations.push(Relation::new(target, rule));
        self
    }

    /// Sets whether each [`Frame`](crate::Frame) also holds the world after each system and each
    /// run of an observer, so that a recording can tell which of them changed a value. It is off by
    /// default.
    pub fn keep_stages(self, keep: bool) -> Self {
        Self { keeps_stages: keep, ..self }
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
