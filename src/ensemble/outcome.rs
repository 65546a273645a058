//! The values that a study stores in its folder: its identity, and the result of each run.
//!
//! Each value is the only resource of a save. The names of the fields are part of the format in
//! `docs/format.md`.
//!
//! A *run* is one *scenario* (a row of parameters) under one *replicate* (a seed). It starts from
//! the *warm* world, which is the study's start after its warm-up ticks. A *measure* is the value
//! that the user's function computes from the world at a tick.

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};

use super::run::{Sample, StudyRun};
use super::study::{Sampling, Study};
use crate::reflect::Value;
use crate::reflect::cbor::same;
use crate::world::World;

/// The name of a setting, as a message shows it.
const START: &str = "start's fingerprint";
/// The id policy is part of a fingerprint, and an older release had another default.
const OLD_START: &str = ". If it was begun before ids were issued by kind, \
    build the start with `World::builder().ids(IdPolicy::Generational)`";

/// The settings that all runs of a study share. Results with another identity are refused. It
/// cannot cover the model's code, for which `version` stands in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    name: String,
    version: u32,
    seed: u64,
    /// The fingerprint of the world before the warm-up, in hex. A fingerprint is a hash that is
    /// quicker than a checksum, which matters because every process has to compute it.
    start: String,
    warm_up: u64,
    ticks: u64,
    /// `None` if each tick is measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sampling: Option<Sampling>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    may_end_early: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_agents: bool,
}

/// The result of one run, with all that identifies the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    study: Identity,
    /// The scenario's row of parameters.
    parameters: Value,
    /// The replicate's seed.
    seed: u64,
    /// The checksum of the last world, as 32 hex digits.
    pub checksum: String,
    /// The measure at each tick that is measured.
    pub measures: Vec<Value>,
    /// The agents at each of those ticks. Empty unless the study lists agents.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<Vec<Value>>,
    /// The last tick, if the run has ended early.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ended_at: Option<u64>,
}

impl Identity {
    /// Fails if the study's start cannot be fingerprinted, as when a type is not registered.
    pub fn of(study: &Study) -> Result<Self> {
        let &Study { version, seed, warm_up, ticks, .. } = study;
        let fingerprint = study.registry.fingerprinter().fingerprint(&study.start);
        let start = format!("{:032x}", fingerprint.context("the study's start")?);
        Ok(Self {
            name: study.name.clone(),
            version,
            seed: seed.to_bits(),
            start,
            warm_up,
            ticks,
            sampling: Some(study.sampling).filter(|&sampling| sampling != Sampling::EACH_TICK),
            may_end_early: study.is_over.is_some(),
            has_agents: study.agents.is_some(),
        })
    }

    /// Fails if `found` differs from this identity, and names the first setting that differs.
    pub fn check(&self, found: &Self) -> Result<()> {
        for ((name, ours), (_, theirs)) in self.settings().into_iter().zip(found.settings()) {
            let advice = if name == START { OLD_START } else { "" };
            ensure!(
                ours == theirs,
                "it is of another study, whose {name} is {theirs} and not {ours}{advice}"
            );
        }
        Ok(())
    }

    /// The name and the value of each setting, as a message shows them.
    fn settings(&self) -> [(&str, String); 9] {
        let sampling = match self.sampling.unwrap_or(Sampling::EACH_TICK) {
            Sampling::EACH_TICK => "at each tick".into(),
            Sampling::Every(interval) => format!("every {interval} ticks"),
            Sampling::Last => "at the last tick".into(),
        };
        let given = |is_given| if is_given { "given" } else { "missing" }.into();
        [
            ("name", format!("{:?}", self.name)),
            ("version", self.version.to_string()),
            ("seed", self.seed.to_string()),
            (START, self.start.escape_debug().to_string()),
            ("warm-up", self.warm_up.to_string()),
            ("number of ticks", self.ticks.to_string()),
            ("measure", sampling),
            ("`until`", given(self.may_end_early)),
            ("list of agents", given(self.has_agents)),
        ]
    }
}

impl Outcome {
    /// Simulates and measures `run` from the warmed-up world, in the study with identity `study`.
    pub fn of(study: Identity, run: &StudyRun, warm: &World, bar: &ProgressBar) -> Result<Self> {
        let mut measures = Vec::new();
        let mut agents = Vec::new();
        let mut last_tick = study.warm_up;
        let checksum = run.simulate(warm, bar, |sample| {
            last_tick = sample.tick;
            measures.push(sample.measure);
            agents.extend(sample.agents);
            Ok(())
        })?;
        let ended_at = (last_tick < study.warm_up + study.ticks).then_some(last_tick);
        let parameters = run.parameters.clone();
        Ok(Self {
            study,
            parameters,
            seed: run.seed.to_bits(),
            checksum,
            measures,
            agents,
            ended_at,
        })
    }

    /// The ticks that were measured, in ascending order.
    pub fn ticks(&self) -> impl Iterator<Item = u64> {
        let first = self.study.warm_up;
        let last = self.ended_at.unwrap_or(first + self.study.ticks);
        let (end, step) = match self.study.sampling.unwrap_or(Sampling::EACH_TICK) {
            Sampling::Every(interval) => {
                (last, usize::try_from(interval.get()).unwrap_or(usize::MAX))
            }
            Sampling::Last => (first, 1),
        };
        (first..end).step_by(step).chain([last])
    }

    /// Simulates `run` again, and fails as soon as it departs from this result. This detects a
    /// model that has changed since the result was saved. The result must have passed
    /// [`check`](Self::check).
    pub fn reproduce(&self, run: &StudyRun, warm: &World, bar: &ProgressBar) -> Result<()> {
        let mut ticks = self.ticks().enumerate();
        let checksum = run.simulate(warm, bar, |Sample { tick, measure: new, agents }| {
            let sampled = ticks.next().filter(|&(_, old_tick)| old_tick == tick);
            let (position, _) = sampled.context("it now ends at another tick")?;
            let old = &self.measures[position];
            ensure!(is_same(old, &new), "at tick {tick} it measured {old}, and now measures {new}");
            if let Some(agents) = agents {
                let old = &self.agents[position];
                let is_each_same = old.iter().zip(&agents).all(|(old, new)| is_same(old, new));
                ensure!(
                    old.len() == agents.len() && is_each_same,
                    "at tick {tick} it now lists other agents"
                );
            }
            Ok(())
        })?;
        ensure!(ticks.next().is_none(), "it now ends at another tick");
        ensure!(checksum == self.checksum, "it now ends in another world");
        Ok(())
    }

    /// Fails unless this is a complete result of `run`, in the study with the identity `study`.
    pub fn check(&self, study: &Identity, run: &StudyRun) -> Result<()> {
        study.check(&self.study)?;
        let StudyRun { scenario, parameters: ours, .. } = run;
        let theirs = &self.parameters;
        ensure!(
            is_same(theirs, ours),
            "it is of another study, whose scenario {scenario} is {theirs} and not {ours}"
        );
        ensure!(self.seed == run.seed.to_bits(), "it is of another replicate");
        let is_hex = self.checksum.bytes().all(|digit| digit.is_ascii_hexdigit());
        let count = self.measures.len();
        let has_all_ticks = self.ticks().take(count + 1).count() == count
            && self.agents.len() == if study.has_agents { count } else { 0 }
            && self
                .ended_at
                .is_none_or(|tick| (study.warm_up..study.warm_up + study.ticks).contains(&tick));
        ensure!(is_hex && self.checksum.len() == 32 && has_all_ticks, "it is no whole result");
        Ok(())
    }
}

/// Compares values as a checksum does: all NaNs are equal, and the order of a map does not matter.
fn is_same(a: &Value, b: &Value) -> bool {
    same(Some(&a.encode()), Some(&b.encode()))
}
