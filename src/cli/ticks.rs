//! Selects ticks by the flags `--from` and `--to`, and warns if a file ends too early.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};

use super::arguments::TickRange;
use super::output::report;
use crate::debug::Source;

impl TickRange {
    /// The range that the flags give. An omitted flag leaves that end open.
    pub fn bounds(&self) -> Result<RangeInclusive<u64>> {
        let from = self.from.unwrap_or(0);
        let to = self.to.unwrap_or(u64::MAX);
        ensure!(from <= to, "--from {from} comes after --to {to}");
        Ok(from..=to)
    }

    /// The ticks in this range that `source` has, in ascending order. Fails if there are none, and
    /// warns if the file ends too early.
    pub fn select(&self, source: &Source) -> Result<Vec<u64>> {
        let ticks = source.nonempty_ticks(self.bounds()?)?;
        warn_if_ends_early(source, self.to);
        Ok(ticks)
    }
}

/// Warns if `source` ends before the tick `wanted`. Without `wanted`, it warns if the file is cut
/// or damaged, since the run may then have had more ticks.
pub fn warn_if_ends_early(source: &Source, wanted: Option<u64>) {
    if let Some(message) = source.shortfall(wanted) {
        report("warning", &message);
    }
}
