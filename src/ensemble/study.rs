//! What a user states about an ensemble.

use std::fmt::{self, Debug};
use std::sync::Arc;

use serde::Serialize;

use crate::files::Result;
use crate::reflect::{Registry, Value, cbor};
use crate::simulation::{Schedule, Seed, SystemResult};
use crate::world::{Draft, World};

/// An ensemble of runs: each scenario, several times over, from one warm start.
///
/// [`main`](Self::main) makes a program of it, which does the runs and writes their tables. The
/// [manual](crate::manual::ensembles) has its commands, and how to spread it over a cluster.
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
    pub(super) start: World,
    pub(super) seed: Seed,
    pub(super) warm_up: u64,
    pub(super) ticks: u64,
    pub(super) scenarios: Vec<Scenario>,
    pub(super) replicates: u32,
    pub(super) measure: Box<Measure>,
}

pub(super) struct Scenario {
    pub parameters: Result<Value>,
    pub set_up: Box<SetUp>,
}

type SetUp = dyn Fn(&mut Draft, Seed) -> SystemResult + Send + Sync;
type Measure = dyn Fn(&World) -> Result<Value> + Send + Sync;

impl Study {
    /// One run of 100 ticks from `start`, which measures nothing.
    ///
    /// `start` must be the same each time that the program is started. Runs begin from a save of
    /// it, so `registry` must know its types, and [transient](Registry::register_transient) values
    /// are left behind.
    pub fn new(
        registry: &Registry,
        name: impl Into<String>,
        schedule: Schedule,
        start: World,
    ) -> Self {
        let as_it_is = Scenario { parameters: Ok(Value::Null), set_up: Box::new(|_, _| Ok(())) };
        Self {
            name: name.into(),
            version: 1,
            registry: registry.clone(),
            schedule,
            start,
            seed: Seed::new(0),
            warm_up: 0,
            ticks: 100,
            scenarios: vec![as_it_is],
            replicates: 1,
            measure: Box::new(|_| Ok(Value::Null)),
        }
    }

    /// The version of the model, by default 1. Results of another are refused. Raise it whenever
    /// your systems, set-up or measure change: a study does a few finished runs again, and may miss a
    /// change that those do not show.
    pub fn version(self, version: u32) -> Self {
        Self { version, ..self }
    }

    /// What all chance starts from, by default `Seed::new(0)`. During the warm-up it is the world's
    /// `Seed` resource. In replicate `n` of every scenario, that is its [`child`](Seed::child) `n`.
    pub fn seed(self, seed: Seed) -> Self {
        Self { seed, ..self }
    }

    /// How many ticks are simulated once, for all runs to go on from. By default none. They
    /// come before any scenario's set-up, so the start must have all that the systems need.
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
    /// `set_up` begins each run: it puts the row into the warm world, say as a resource. It is also
    /// given the run's seed.
    pub fn scenarios<P: Serialize + Send + Sync + 'static>(
        self,
        rows: impl IntoIterator<Item = P>,
        set_up: impl Fn(&mut Draft, &P, Seed) -> SystemResult + Send + Sync + 'static,
    ) -> Self {
        let set_up = Arc::new(set_up);
        let depth = self.registry.limits.depth;
        let scenarios = rows.into_iter().map(|row| {
            let parameters = value(&row, depth);
            let set_up = set_up.clone();
            Scenario { parameters, set_up: Box::new(move |draft, seed| set_up(draft, &row, seed)) }
        });
        Self { scenarios: scenarios.collect(), ..self }
    }

    /// How often each scenario is run, by default once. Each replicate has a [seed](Self::seed) of
    /// its own, which is the same in all scenarios, so that they can be compared in pairs.
    pub fn replicates(self, count: u32) -> Self {
        Self { replicates: count, ..self }
    }

    /// What to note after the set-up and after each tick. Each field becomes a column of the table
    /// `measures`. A run holds its measures in memory until it ends.
    pub fn measure<M: Serialize>(
        self,
        measure: impl Fn(&World) -> M + Send + Sync + 'static,
    ) -> Self {
        let depth = self.registry.limits.depth;
        Self { measure: Box::new(move |world| value(&measure(world), depth)), ..self }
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

fn value(typed: &impl Serialize, depth: usize) -> Result<Value> {
    let mut bytes = Vec::new();
    cbor::encode(typed, &mut bytes, depth)?;
    Ok(Value::decode(&bytes))
}
