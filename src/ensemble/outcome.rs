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

use super::run::StudyRun;
use super::study::Study;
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
    /// The measure after the set-up, and then after each tick.
    pub measures: Vec<Value>,
}

impl Identity {
    /// Fails if the study's start cannot be fingerprinted, as when a type is not registered.
    pub fn of(study: &Study) -> Result<Self> {
        let &Study { version, seed, warm_up, ticks, .. } = study;
        let fingerprint = study.registry.fingerprinter().fingerprint(&study.start);
        let start = format!("{:032x}", fingerprint.context("the study's start")?);
        Ok(Self { name: study.name.clone(), version, seed: seed.to_bits(), start, warm_up, ticks })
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
    fn settings(&self) -> [(&str, String); 6] {
        [
            ("name", format!("{:?}", self.name)),
            ("version", self.version.to_string()),
            ("seed", self.seed.to_string()),
            (START, self.start.escape_debug().to_string()),
            ("warm-up", self.warm_up.to_string()),
            ("number of ticks", self.ticks.to_string()),
        ]
    }
}

impl Outcome {
    /// Simulates and measures `run` from the warmed-up world, in the study with identity `study`.
    pub fn of(study: Identity, run: &StudyRun, warm: &World, bar: &ProgressBar) -> Result<Self> {
        let mut measures = Vec::new();
        let checksum = run.simulate(warm, bar, |tick, world| {
            if measures.is_empty() {
                // Report an unregistered type now, and not only at the checksum after the last
                // tick.
                run.study.registry.fingerprinter().fingerprint(world)?;
            }
            measures.push(run.study.measure_at(tick, world)?);
            Ok(())
        })?;
        let parameters = run.parameters.clone();
        Ok(Self { study, parameters, seed: run.seed.to_bits(), checksum, measures })
    }

    /// Simulates `run` again, and fails as soon as it departs from this result. This detects a
    /// model that has changed since the result was saved. The result must have passed
    /// [`check`](Self::check).
    pub fn reproduce(&self, run: &StudyRun, warm: &World, bar: &ProgressBar) -> Result<()> {
        let checksum = run.simulate(warm, bar, |tick, world| {
            let old = &self.measures[(tick - self.study.warm_up) as usize];
            let new = run.study.measure_at(tick, world).context("it now fails")?;
            ensure!(is_same(old, &new), "at tick {tick} it measured {old}, and now measures {new}");
            Ok(())
        })?;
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
        let has_all_ticks = (self.measures.len() as u64).checked_sub(1) == Some(study.ticks);
        ensure!(is_hex && self.checksum.len() == 32 && has_all_ticks, "it is no whole result");
        Ok(())
    }
}

/// Compares values as a checksum does: all NaNs are equal, and the order of a map does not matter.
fn is_same(a: &Value, b: &Value) -> bool {
    same(Some(&a.encode()), Some(&b.encode()))
}
