//! What a study keeps on disk. Each is the one resource of a save: see `docs/format.md`.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::run::Run;
use super::study::Study;
use crate::reflect::Value;
use crate::reflect::cbor::same;

/// All that the runs of a study have in common, as far as it can be seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    name: String,
    version: u32,
    seed: u64,
    /// The fingerprint of the world before the warm-up, which each process has to work out.
    start: String,
    warm_up: u64,
    ticks: u64,
}

/// The result of one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    study: Identity,
    parameters: Value,
    seed: u64,
    pub checksum: String,
    /// One for each tick, from the last of the warm-up.
    pub measures: Vec<Value>,
}

impl Identity {
    pub fn of(study: &Study) -> Result<Self> {
        let &Study { version, seed, warm_up, ticks, .. } = study;
        let start = study
            .registry
            .fingerprinter()
            .fingerprint(&study.start)
            .context("the study's start")?;
        let name = study.name.clone();
        let seed = seed.to_bits();
        let start = format!("{start:032x}");
        Ok(Self { name, version, seed, start, warm_up, ticks })
    }

    pub fn check(&self, found: &Self) -> Result<()> {
        let parts = |it: &Self| {
            [
                ("name", format!("{:?}", it.name)),
                ("version", it.version.to_string()),
                ("seed", it.seed.to_string()),
                ("start's fingerprint", it.start.escape_debug().to_string()),
                ("warm-up", it.warm_up.to_string()),
                ("number of ticks", it.ticks.to_string()),
            ]
        };
        match parts(self).into_iter().zip(parts(found)).find(|(ours, theirs)| ours != theirs) {
            Some(((part, ours), (_, theirs))) => {
                bail!("it is of another study, whose {part} is {theirs} and not {ours}")
            }
            None => Ok(()),
        }
    }
}

impl Outcome {
    pub fn new(study: &Identity, run: &Run, measures: Vec<Value>, checksum: u128) -> Self {
        let study = study.clone();
        let parameters = run.parameters.clone();
        let seed = run.seed.to_bits();
        Self { study, parameters, seed, checksum: format!("{checksum:032x}"), measures }
    }

    pub fn check(&self, study: &Identity, run: &Run) -> Result<()> {
        study.check(&self.study)?;
        let theirs = &self.parameters;
        let ours = run.parameters;
        ensure!(
            same(Some(&theirs.encode()), Some(&ours.encode())),
            "it is of another study, whose scenario {} is {theirs} and not {ours}",
            run.scenario
        );
        ensure!(self.seed == run.seed.to_bits(), "it is of another replicate");
        let is_hash =
            self.checksum.len() == 32 && self.checksum.bytes().all(|it| it.is_ascii_hexdigit());
        let is_whole = (self.measures.len() as u64).checked_sub(1) == Some(study.ticks);
        ensure!(is_hash && is_whole, "it is no whole result");
        Ok(())
    }
}
