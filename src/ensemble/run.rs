//! The runs of a study, and how one is simulated.

use std::fmt::{self, Display};

use anyhow::{Context, Result, anyhow, ensure};

use super::study::Study;
use crate::files::Recorder;
use crate::reflect::Value;
use crate::reflect::cbor::same;
use crate::simulation::{Seed, Start, StepError, guarded};
use crate::time::Frame;
use crate::world::World;

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub study: &'a Study,
    /// All scenarios come before the next replicate, so more replicates change no number.
    pub number: u64,
    pub scenario: u64,
    pub replicate: u64,
    pub parameters: &'a Value,
    pub seed: Seed,
}

impl Study {
    /// In the order of their numbers.
    pub(super) fn runs(&self) -> Result<Vec<Run<'_>>> {
        ensure!(!self.scenarios.is_empty(), "the study has no scenarios");
        ensure!(self.replicates > 0, "the study has no replicates");
        ensure!(self.warm_up.checked_add(self.ticks).is_some(), "the study has too many ticks");
        let mut runs = Vec::new();
        for replicate in 0..self.replicates.into() {
            for (scenario, it) in (0..).zip(&self.scenarios) {
                let parameters = (it.parameters.as_ref())
                    .map_err(|error| anyhow!("the parameters of scenario {scenario}: {error}"))?;
                let number = runs.len() as u64;
                let seed = self.seed.child(replicate);
                runs.push(Run { study: self, number, scenario, replicate, parameters, seed });
            }
        }
        Ok(runs)
    }

    pub(super) fn warmed_up(&self, mut on_tick: impl FnMut()) -> Result<World> {
        let mut world = self.start.edit(|draft| draft.set_resource(self.seed));
        for tick in 1..=self.warm_up {
            world = self.schedule.step(tick, &world, &()).context("in the warm-up")?.world;
            on_tick();
        }
        Ok(world)
    }

    fn measure_of(&self, Frame { tick, world, .. }: &Frame) -> Result<Value> {
        let mut value = Value::Null;
        guarded("measure", *tick, &mut || Ok((self.measure)(world).map(|it| value = it)?))?;
        Ok(value)
    }
}

impl Run<'_> {
    /// The measures of each tick, and the checksum of the last.
    pub fn measure(&self, warm: &World, mut on_tick: impl FnMut()) -> Result<(Vec<Value>, u128)> {
        let Study { registry, .. } = self.study;
        let mut measures = Vec::new();
        let last = self.simulate(warm, false, |frame| {
            if measures.is_empty() {
                // A type that is not registered should not show only when the run is over.
                registry.fingerprinter().fingerprint(&frame.world)?;
            }
            measures.push(self.study.measure_of(&frame)?);
            on_tick();
            Ok(())
        })?;
        Ok((measures, registry.checksum(&last)?))
    }

    /// Fails unless it gives these measures again, and a last world of this checksum.
    pub fn check(
        &self,
        warm: &World,
        measures: &[Value],
        checksum: &str,
        mut on_tick: impl FnMut(),
    ) -> Result<()> {
        let last = self.simulate(warm, false, |frame| {
            on_tick();
            let then = &measures[(frame.tick - self.study.warm_up) as usize];
            let now = self.study.measure_of(&frame).context("it now fails")?;
            let is_same = same(Some(&then.encode()), Some(&now.encode()));
            ensure!(is_same, "at tick {} it measured {then}, and now measures {now}", frame.tick);
            Ok(())
        })?;
        let now = format!("{:032x}", self.study.registry.checksum(&last)?);
        ensure!(now == checksum, "it now ends in another world");
        Ok(())
    }

    /// With stages, also those that a failing tick completes. Returns the last world's checksum.
    pub fn record(&self, warm: &World, mut recorder: Recorder) -> Result<u128> {
        let Study { registry, schedule, .. } = self.study;
        let mut latest = None;
        let ended = self.simulate(warm, true, |frame| {
            latest = Some(frame.world.clone());
            Ok(recorder.record_frame(frame)?)
        });
        let failure = ended.as_ref().err().and_then(|error| error.downcast_ref());
        if let Some((&StepError { tick, ref system, .. }, latest)) = failure.zip(latest) {
            let stages = schedule.stages(tick, &latest, &());
            let world = stages.last().map_or(latest, |stage| stage.world.clone());
            let label = format!("failed in {system:?}");
            recorder.record_frame(Frame { tick, world, label, stages })?;
        }
        let checksum = registry.checksum(&ended?)?;
        Ok(recorder.close().map(|_| checksum)?)
    }

    fn simulate(
        &self,
        warm: &World,
        keeps_stages: bool,
        mut visit: impl FnMut(Frame) -> Result<()>,
    ) -> Result<World> {
        let Study { schedule, scenarios, warm_up, ticks, .. } = self.study;
        let mut draft = warm.draft();
        draft.tick = Some(*warm_up);
        draft.set_resource(self.seed);
        let set_up = &scenarios[self.scenario as usize].set_up;
        guarded("set-up", *warm_up, &mut || set_up(&mut draft, self.seed))?;
        let mut world = draft.finish();
        visit(Frame::new(*warm_up, world.clone()))?;
        for before in *warm_up..warm_up + ticks {
            let frame =
                schedule.step_with(keeps_stages, before + 1, Start::unedited(&world), &())?;
            world = frame.world.clone();
            visit(frame)?;
        }
        Ok(world)
    }
}

impl Display for Run<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "run {} (scenario {}, replicate {})", self.number, self.scenario, self.replicate)
    }
}
