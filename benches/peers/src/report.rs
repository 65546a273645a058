//! The table of results.

use crate::race::{Entrant, race};

pub const SIZES: [usize; 3] = [10_000, 100_000, 1_000_000];
/// Rows that begin so take many minutes, and run only if they are named.
const ON_REQUEST: &str = "an hour";

/// Runs the workloads that were asked for, and prints a row for each as it ends.
pub struct Report {
    filters: Vec<String>,
    only_size: Option<usize>,
    pub rows: Vec<Row>,
}

/// Our figure beside the best of the others.
pub struct Row {
    pub work: &'static str,
    pub size: usize,
    pub ratio: f64,
}

impl Report {
    pub fn new(filters: Vec<String>, only_size: Option<usize>) -> Self {
        println!("| Work | Size | Stillframe | Beside | Ratio | Target |");
        println!("|---|--:|--:|---|--:|---|");
        Self { filters, only_size, rows: Vec::new() }
    }

    /// A race at each of [`SIZES`], with a target for each. The first entrant is ours.
    pub fn times(
        &mut self,
        work: &'static str,
        targets: [Option<f64>; 3],
        entrants: impl Fn(usize) -> Vec<Entrant>,
    ) {
        for (size, target) in SIZES.into_iter().zip(targets) {
            self.time(work, size, target, &entrants);
        }
    }

    pub fn time(
        &mut self,
        work: &'static str,
        size: usize,
        target: Option<f64>,
        entrants: impl FnOnce(usize) -> Vec<Entrant>,
    ) {
        self.row(work, size, target, seconds, || race(entrants(size)));
    }

    /// Figures of any kind, of which lower is better. The first is ours.
    pub fn row(
        &mut self,
        work: &'static str,
        size: usize,
        target: Option<f64>,
        unit: fn(f64) -> String,
        measure: impl FnOnce() -> Vec<(&'static str, f64)>,
    ) {
        self.print(work, size, target, unit, 0, measure);
    }

    /// Like [`row`](Self::row). The last figure is shown, but is no peer's and not in the ratio.
    pub fn row_with_floor(
        &mut self,
        work: &'static str,
        size: usize,
        target: Option<f64>,
        unit: fn(f64) -> String,
        measure: impl FnOnce() -> Vec<(&'static str, f64)>,
    ) {
        self.print(work, size, target, unit, 1, measure);
    }

    fn print(
        &mut self,
        work: &'static str,
        size: usize,
        target: Option<f64>,
        unit: fn(f64) -> String,
        floors: usize,
        measure: impl FnOnce() -> Vec<(&'static str, f64)>,
    ) {
        let is_unfiltered = self.filters.is_empty() && !work.starts_with(ON_REQUEST);
        let named = is_unfiltered
            || self.filters.iter().any(|filter| {
                filter.strip_suffix('$').map_or(work.contains(filter), |whole| work == whole)
            });
        if !named || self.only_size.is_some_and(|only| only != size) {
            return;
        }
        let figures = measure();
        let ours = figures[0].1;
        let others = &figures[1..];
        let peers = &others[..others.len() - floors];
        let ratio = ours / peers.iter().map(|peer| peer.1).fold(f64::INFINITY, f64::min);
        let others: Vec<_> =
            others.iter().map(|(by, value)| format!("{by} {}", unit(*value))).collect();
        let missed = target.is_some_and(|target| ratio > target);
        let target = target.map_or(String::new(), |target| format!("≤ {target}"));
        println!(
            "| {work} | {} | {} | {} | {} | {target}{} |",
            count(size),
            unit(ours),
            others.join(", "),
            rounded(ratio),
            if missed { " **missed**" } else { "" },
        );
        self.rows.push(Row { work, size, ratio });
    }
}

/// The same target at each size.
pub fn at_most(ratio: f64) -> [Option<f64>; 3] {
    [Some(ratio); 3]
}

pub fn count(size: usize) -> String {
    match size {
        1_000_000.. => format!("{}M", size / 1_000_000),
        1000.. => format!("{}k", size as f64 / 1000.0),
        _ => size.to_string(),
    }
}

pub fn rounded(ratio: f64) -> String {
    let decimals = (1 - ratio.log10().floor() as i32).clamp(2, 9);
    format!("{ratio:.*}", decimals as usize)
}

pub fn seconds(time: f64) -> String {
    match time {
        1.0.. => format!("{time:.2} s"),
        1e-3.. => format!("{:.2} ms", time * 1e3),
        1e-6.. => format!("{:.2} µs", time * 1e6),
        _ => format!("{:.2} ns", time * 1e9),
    }
}

pub fn bytes(count: f64) -> String {
    match count {
        1e6.. => format!("{:.1} MB", count / 1e6),
        1e3.. => format!("{count:.0} B"),
        _ => format!("{count:.1} B"),
    }
}
