//! Lists the runs of a study, and simulates them.
//!
//! Every run starts from the *warm* world, which is the study's start after its warm-up ticks. The
//! scenario's *set-up* edits that world, and then the study's ticks are simulated.

use std::fmt::{self, Display};

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::ProgressBar;

use super::study::Study;
use crate::files::Recorder;
use crate::id::{IdPolicy, UNREPEATABLE};
use crate::reflect::Value;
use crate::simulation::{Seed, catch_failure};
use crate::time::Frame;
use crate::world::World;

/// One scenario of a study, under the seed of one replicate.
#[derive(Clone, Copy)]
pub struct StudyRun<'a> {
    pub study: &'a Study,
    /// Runs are numbered through all scenarios of one replicate and then the next replicate, so
    /// adding replicates renumbers no run.
    pub number: u64,
    /// The index of the scenario.
    pub scenario: u64,
    /// The index of the replicate.
    pub replicate: u64,
    /// The scenario's row of parameters.
    pub parameters: &'a Value,
    /// The replicate's seed.
    pub seed: Seed,
}

/// What a study has measured at one tick of a run.
pub struct Sample {
    pub tick: u64,
    pub measure: Value,
    /// `None` unless the study lists agents.
    pub agents: Option<Vec<Value>>,
}

impl Study {
    /// All runs, in the order of their numbers. Fails if the study is empty or invalid.
    pub(super) fn runs(&self) -> Result<Vec<StudyRun<'_>>> {
        ensure!(!self.scenarios.is_empty(), "the study has no scenarios");
        ensure!(
            self.start.id_policy() != IdPolicy::Unique,
            "the study cannot start: {UNREPEATABLE}"
        );
        ensure!(self.replicates > 0, "the study has no replicates");
        ensure!(self.warm_up.checked_add(self.ticks).is_some(), "the study has too many ticks");
        let mut runs = Vec::new();
        for replicate in 0..self.replicates.into() {
            for (scenario, row) in (0..).zip(&self.scenarios) {
                let parameters = (row.parameters.as_ref())
                    .map_err(|error| anyhow!("the parameters of scenario {scenario}: {error}"))?;
                let number = runs.len() as u64;
                let seed = self.seed.child(replicate);
                runs.push(StudyRun { study: self, number, scenario, replicate, parameters, seed });
            }
        }
        Ok(runs)
    }

    /// Simulates the warm-up, and advances `bar` at each tick.
    pub(super) fn simulate_warm_up(&self, bar: &ProgressBar) -> Result<World> {
        let mut world = self.start.edit(|draft| draft.set_resource(self.seed));
        for tick in 1..=self.warm_up {
            world = self.schedule.step(tick, &world, &()).context("in the warm-up")?.world;
            bar.inc(1);
        }
        Ok(world)
    }

    /// Calls the user's measure and list of agents on the world of a tick. A panic becomes an
    /// error.
    fn measure_at(&self, tick: u64, world: &World) -> Result<Sample> {
        let measure = catch_failure("measure", tick, || Ok((self.measure)(world)?))?;
        let list = || Ok(self.agents.as_ref().map(|list| list(world)).transpose()?);
        Ok(Sample { tick, measure, agents: catch_failure("agents", tick, list)? })
    }

    /// Whether a run ends with this world of this tick.
    fn ends_at(&self, tick: u64, world: &World) -> Result<bool> {
        let is_over = || Ok(self.is_over.as_ref().map_or(Ok(false), |is_over| is_over(world))?);
        Ok(tick == self.warm_up + self.ticks || catch_failure("until", tick, is_over)?)
    }

    /// The checksum of a run's last world as 32 hex digits, which is how a result stores it.
    fn checksum(&self, world: &World) -> Result<String> {
        Ok(format!("{:032x}", self.registry.checksum(world)?))
    }
}

impl StudyRun<'_> {
    /// Simulates the run, and returns the last world's checksum. It calls `visit` at each tick that
    /// is measured, and advances `bar` after the set-up and after each tick.
    pub fn simulate(
        &self,
        warm: &World,
        bar: &ProgressBar,
        mut visit: impl FnMut(Sample) -> Result<()>,
    ) -> Result<String> {
        let Study { schedule, warm_up, ticks, sampling, registry, .. } = self.study;
        let mut world = self.set_up(warm)?;
        // Report an unregistered type now, and not only at the checksum after the last tick.
        registry.fingerprinter().fingerprint(&world)?;
        let mut tick = *warm_up;
        loop {
            let is_last = self.study.ends_at(tick, &world)?;
            if is_last || sampling.includes(tick - warm_up) {
                visit(self.study.measure_at(tick, &world)?)?;
            }
            bar.inc(1);
            if is_last {
                bar.inc(warm_up + ticks - tick);
                return self.study.checksum(&world);
            }
            tick += 1;
            // Unlike `step`, this never keeps the world after each system. `world` is passed twice
            // because it is also what the observers last saw.
            world = schedule.run_tick(tick, &world, &world, &(), None, |_, _| ())?;
        }
    }

    /// Simulates the run into a recording that has the world after each system. Returns the last
    /// world's checksum. A tick that fails is recorded as far as it got, and its error is returned.
    pub fn record(&self, warm: &World, mut recorder: Recorder) -> Result<String> {
        let Study { schedule, warm_up, .. } = self.study;
        let mut world = self.set_up(warm)?;
        let mut tick = *warm_up;
        recorder.record(tick, world.clone())?;
        while !self.study.ends_at(tick, &world)? {
            tick += 1;
            let (stages, stepped) = schedule.run_with_stages(tick, &world, &world, &());
            // The last stage is the tick's world, or the last good world if the tick has failed.
            let reached = stages.last().map_or(world, |stage| stage.world.clone());
            let label = match &stepped {
                Ok(_) => String::new(),
                Err(error) => format!("failed in {:?}", error.system),
            };
            recorder.record_frame(Frame { tick, world: reached, label, stages })?;
            world = stepped?;
        }
        let checksum = self.study.checksum(&world)?;
        recorder.close()?;
        Ok(checksum)
    }

    /// Returns the run's first world: the warm world with the run's seed, after the set-up.
    fn set_up(&self, warm: &World) -> Result<World> {
        let Study { scenarios, warm_up, .. } = self.study;
        let mut draft = warm.draft();
        // As in a tick, the GUIDs that the set-up generates are the same each time.
        draft.enter_tick(*warm_up);
        draft.set_resource(self.seed);
        let set_up = &scenarios[self.scenario as usize].set_up;
        catch_failure("set-up", *warm_up, || set_up(&mut draft, self.seed))?;
        Ok(draft.finish())
    }
}

impl Display for StudyRun<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "run {} (scenario {}, replicate {})", self.number, self.scenario, self.replicate)
    }
}
