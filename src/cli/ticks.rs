//! The ticks that a command is asked for, and those of them that a file lacks.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};

use super::arguments::Ticks;
use super::output::tell;
use crate::debug::Source;

impl Ticks {
    pub fn range(&self) -> Result<RangeInclusive<u64>> {
        let from = self.from.unwrap_or(0);
        let to = self.to.unwrap_or(u64::MAX);
        ensure!(from <= to, "--from {from} comes after --to {to}");
        Ok(from..=to)
    }

    /// Those that the source has. There must be some.
    pub fn of(&self, source: &Source) -> Result<Vec<u64>> {
        source.some_ticks(self.range()?).inspect(|_| warn_of_shortfall(source, self.to))
    }
}

/// Says so if the ticks end before `wanted`, or before the run did.
pub fn warn_of_shortfall(source: &Source, wanted: Option<u64>) {
    if let Some(message) = source.shortfall(wanted) {
        tell("warning", &message);
    }
}
