//! [`Study`], the builder with which a user describes an ensemble of runs.

use std::fmt::{self, Debug};
use std::num::NonZeroU64;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::reflect::{Registry, Result, Value};
use crate::simulation::{Schedule, Seed, SystemResult};
use crate::world::{Draft, World};

/// An ensemble of runs of one model. Each *scenario* (a row of parameters) is run once for each
/// *replicate* (a seed), and all runs start from the same warmed-up world.
///
/// [`main`](Self::main) turns the study into a program that does the runs and writes their tables.
/// The [manual](crate::manual::ensembles) lists its commands, and shows how to use a cluster.
///
/// ```
/// use stillframe::{Draft, Registry, Schedule, Seed, Study};
///
/// let mut registry = Registry::new();
/// registry.register::<f64>("level")?;
/// let schedule = Schedule::new().system("drift", |draft, tick| {
///     let draw = draft.resource::<Seed>().ok_or("no seed")?.at(tick.number).to_bits() % 3;
///     draft.query_mut::<&mut f64>().for_each(|level| *level += draw as f64 - 1.0);
///     Ok(())
/// });
/// let mut start = Draft::new();
/// let lake = start.spawn((0.0,));
///
/// let study = Study::new(&registry, "lake", schedule, start.finish())
///     .scenarios([10.0, 20.0], move |draft, &level: &f64, _| Ok(draft.set(lake, level)?))
///     .replicates(3)
///     .ticks(50)
///     .measure(move |world| world.get::<f64>(lake).copied());
///
/// # let folder = tempfile::tempdir()?;
/// # let out = folder.path().to_str().unwrap();
/// study.main(["lake", "--out", out]); // in a program: study.main(std::env::args_os())
/// let table = std::fs::read_to_string(format!("{out}/measures.csv"))?;
/// assert_eq!(table.lines().count(), 1 + 2 * 3 * 51);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Study {
    pub(super) name: String,
    pub(super) version: u32,
    pub(super) registry: Registry,
    pub(super) schedule: Schedule,
    /// The world before the warm-up.
    pub(super) start: World,
    pub(super) seed: Seed,
    /// The number of ticks in the warm-up.
    pub(super) warm_up: u64,
    /// The number of ticks in each run, after the warm-up.
    pub(super) ticks: u64,
    pub(super) scenarios: Vec<Scenario>,
    pub(super) replicates: u32,
    pub(super) measure: Box<Measure<Value>>,
    /// Gives a value for each agent.
    pub(super) agents: Option<Box<Measure<Vec<Value>>>>,
    pub(super) sampling: Sampling,
    /// Whether a run ends with this world, before its last tick.
    pub(super) is_over: Option<Box<Measure<bool>>>,
}

/// At which ticks a run is measured. Its last tick always is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Sampling {
    /// After the set-up, and each time that so many more ticks have passed.
    Every(NonZeroU64),
    Last,
}

impl Sampling {
    pub const EACH_TICK: Self = Self::Every(NonZeroU64::MIN);

    /// Whether a run is measured after `passed` ticks, if those are not its last.
    pub fn includes(self, passed: u64) -> bool {
        matches!(self, Self::Every(interval) if passed.is_multiple_of(interval.get()))
    }
}

/// One row of the table of parameters.
pub(super) struct Scenario {
    /// The row, or why it could not be encoded. The error is reported when the study is run.
    pub parameters: Result<Value>,
    pub set_up: Box<SetUp>,
}

/// The user's function that puts a row of parameters into the world, bound to one scenario's row.
type SetUp = dyn Fn(&mut Draft, Seed) -> SystemResult + Send + Sync;
/// A function with which the user reads a world, with its result converted to a `T`.
pub(super) type Measure<T> = dyn Fn(&World) -> Result<T> + Send + Sync;

impl Study {
    /// A study with a single run of 100 ticks from `start`, which measures nothing.
    ///
    /// `start` must be the same each time that the program is started. Runs begin from a save of
    /// it, so `registry` must know its types, and its [transient](Registry::register_transient)
    /// values are lost. A study refuses to run from a world under
    /// [`IdPolicy::Unique`](crate::IdPolicy::Unique).
    pub fn new(
        registry: &Registry,
        name: impl Into<String>,
        schedule: Schedule,
        mut start: World,
    ) -> Self {
        start.prefer_unique_ids(false);
        let no_set_up = Scenario { parameters: Ok(Value::Null), set_up: Box::new(|_, _| Ok(())) };
        Self {
            name: name.into(),
            version: 1,
            registry: registry.clone(),
            schedule,
            start,
            seed: Seed::new(0),
            warm_up: 0,
            ticks: 100,
            scenarios: vec![no_set_up],
            replicates: 1,
            measure: Box::new(|_| Ok(Value::Null)),
            agents: None,
            sampling: Sampling::EACH_TICK,
            is_over: None,
        }
    }

    /// The version of the model, by default 1. Results of another version are refused.
    ///
    /// Raise it whenever your systems, set-up or measure change. A study does repeat a few finished
    /// runs to detect such a change, but misses one that does not show in those runs.
    pub fn version(self, version: u32) -> Self {
        Self { version, ..self }
    }

    /// The root of all randomness, by default `Seed::new(0)`. It is the world's `Seed` resource
    /// during the warm-up. In replicate `n` of every scenario, the resource is this seed's
    /// [`child`](Seed::child) `n`.
    pub fn seed(self, seed: Seed) -> Self {
        Self { seed, ..self }
    }

    /// How many ticks are simulated once, before the runs branch off. By default there are none.
    /// They come before any scenario's set-up, so the start must have all that the systems need.
    pub fn warm_up(self, ticks: u64) -> Self {
        Self { warm_up: ticks, ..self }
    }

    /// How many ticks each run has after the warm-up.
    pub fn ticks(self, ticks: u64) -> Self {
        Self { ticks, ..self }
    }

    /// The table of parameters, with a row for each scenario. Each field becomes a column of the
    /// table `runs`.
    ///
    /// `set_up` is called at the start of each run, to put the row into the warmed-up world, for
    /// example as a resource. It is also given the run's seed.
    pub fn scenarios<P: Serialize + Send + Sync + 'static>(
        self,
        rows: impl IntoIterator<Item = P>,
        set_up: impl Fn(&mut Draft, &P, Seed) -> SystemResult + Send + Sync + 'static,
    ) -> Self {
        let set_up = Arc::new(set_up);
        let depth = self.registry.limits.depth;
        let scenarios = rows.into_iter().map(|row| {
            let parameters = Value::of(&row, depth);
            let set_up = set_up.clone();
            Scenario { parameters, set_up: Box::new(move |draft, seed| set_up(draft, &row, seed)) }
        });
        Self { scenarios: scenarios.collect(), ..self }
    }

    /// How often each scenario is run, by default once. Each replicate has a [seed](Self::seed) of
    /// its own, which is the same in all scenarios. So scenarios can be compared seed by seed.
    pub fn replicates(self, count: u32) -> Self {
        Self { replicates: count, ..self }
    }

    /// The function that measures the world after the set-up and after each tick. Each field of its
    /// result becomes a column of the table `measures`. A run holds its measures in memory until it
    /// ends.
    pub fn measure<M: Serialize>(
        self,
        measure: impl Fn(&World) -> M + Send + Sync + 'static,
    ) -> Self {
        let depth = self.registry.limits.depth;
        Self { measure: Box::new(move |world| Value::of(&measure(world), depth)), ..self }
    }

    /// A function that gives an item for each agent, at each tick that is measured. The items
    /// become the rows of a third table, `agents`, and their fields its columns. A run holds them
    /// in memory until it ends, so with many agents [measure seldom](Self::measure_every).
    pub fn agents<A: Serialize>(
        self,
        list: impl Fn(&World) -> Vec<A> + Send + Sync + 'static,
    ) -> Self {
        let depth = self.registry.limits.depth;
        let encode =
            move |world: &World| list(world).iter().map(|agent| Value::of(agent, depth)).collect();
        Self { agents: Some(Box::new(encode)), ..self }
    }

    /// Measures only after the set-up, after every `ticks` ticks, and at the last tick of a run.
    ///
    /// # Panics
    ///
    /// If `ticks` is 0.
    #[track_caller]
    pub fn measure_every(self, ticks: u64) -> Self {
        let interval = NonZeroU64::new(ticks).expect("a study cannot measure every 0 ticks");
        Self { sampling: Sampling::Every(interval), ..self }
    }

    /// Measures only at the last tick of a run.
    pub fn measure_last(self) -> Self {
        Self { sampling: Sampling::Last, ..self }
    }

    /// Ends a run at the first world for which `is_over` holds, even at that of the set-up.
    /// Otherwise it ends after its [ticks](Self::ticks). The last tick is always measured, so
    /// `measures` tells when.
    pub fn until(self, is_over: impl Fn(&World) -> bool + Send + Sync + 'static) -> Self {
        Self { is_over: Some(Box::new(move |world| Ok(is_over(world)))), ..self }
    }
}

impl Debug for Study {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Study")
            .field("name", &self.name)
            .field("version", &self.version)
            .field("scenarios", &self.scenarios.len())
            .field("replicates", &self.replicates)
            .finish_non_exhaustive()
    }
}
