//! Doing runs on this machine's cores.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use anyhow::{Result, anyhow};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::folder::Folder;
use super::outcome::Outcome;
use super::run::Run;
use crate::tables::printable;
use crate::world::World;

/// That of a main thread on Linux, where the model has probably run before.
const STACK_BYTES: usize = 8 << 20;
/// So many finished runs are done again even if there is less to do.
const LEAST_CHECKED: usize = 2;

/// Does those of the runs that have no result. Returns how many of them failed.
pub fn do_missing(folder: &Folder, runs: &[Run], threads: usize) -> Result<usize> {
    let mut missing = Vec::new();
    for run in runs {
        missing.extend(folder.result(run)?.is_none().then_some(run));
    }
    tell(&format!("{} of {} runs to do", missing.len(), runs.len()));
    if missing.is_empty() {
        return Ok(0);
    }
    let warm = warm(folder)?;
    let bar = bar(folder.study.ticks.saturating_add(1).saturating_mul(missing.len() as u64));
    let [ended, failed] = [(); 2].map(|()| AtomicUsize::new(0));
    in_parallel(&missing, threads, |run| {
        let outcome = apart(run, || {
            let (measures, checksum) = run.measure(&warm, || bar.inc(1))?;
            folder.keep(run, measures, checksum)
        });
        failed.fetch_add(outcome.is_err().into(), Relaxed);
        let end = outcome.map_or_else(|it| format!("failed: {it:#}"), |()| "is done".into());
        let count = || ended.fetch_add(1, Relaxed) + 1;
        bar.suspend(|| tell(&format!("[{}/{}] {run} {end}", count(), missing.len())));
    })?;
    Ok(failed.into_inner())
}

pub fn warm(folder: &Folder) -> Result<World> {
    let mut shown = None;
    folder.warm(|| shown.get_or_insert_with(|| bar(folder.study.warm_up)).inc(1))
}

/// Does some finished runs again in full, to see that the model is still theirs.
///
/// A change may show in only one scenario. So it takes one run of each scenario to which the
/// `wanted` runs will add a result. To those it adds the first and the last scenario, if they are
/// fewer than two.
pub fn check_model(folder: &Folder, runs: &[Run], wanted: &[Run], threads: usize) -> Result<()> {
    let mut done = BTreeMap::new();
    for run in runs.iter().filter(|run| folder.has_result(run)) {
        done.entry(run.scenario).or_insert(run);
    }
    let to_do = wanted.iter().filter(|run| !folder.has_result(run));
    let mut samples = Vec::from_iter(to_do.filter_map(|run| done.remove(&run.scenario)));
    let others = [done.pop_first(), done.pop_last()].into_iter().flatten().map(|(_, run)| run);
    samples.extend(others.take(LEAST_CHECKED.saturating_sub(samples.len())));
    if samples.is_empty() {
        return Ok(());
    }
    // The warm-up claims the folder. So the results are read first, which refuses another study's.
    let mut results = Vec::new();
    for run in samples {
        results.extend(folder.result(run)?.map(|result| (run, result)));
    }

    let warm = warm(folder)?;
    let bar = bar(folder.study.ticks.saturating_add(1).saturating_mul(results.len() as u64));
    let refusal = OnceLock::new();
    in_parallel(&results, threads, |(run, result)| {
        if refusal.get().is_none()
            && let Err(error) = check_one(run, result, &warm, &bar)
        {
            _ = refusal.set(error);
        }
    })?;
    refusal.into_inner().map_or(Ok(()), Err)
}

fn check_one(run: &Run, result: &Outcome, warm: &World, bar: &ProgressBar) -> Result<()> {
    let checked = apart(run, || run.check(warm, &result.measures, &result.checksum, || bar.inc(1)));
    checked.map_err(|error| {
        anyhow!(
            "{run} is done, but {error:#}. If the model has changed, raise its version and choose \
             another folder with --out. If not, it is not deterministic"
        )
    })
}

fn in_parallel<T: Sync>(runs: &[T], threads: usize, visit: impl Fn(&T) + Sync) -> io::Result<()> {
    let begun = AtomicUsize::new(0);
    let work = || {
        while let Some(run) = runs.get(begun.fetch_add(1, Relaxed)) {
            visit(run);
        }
    };
    thread::scope(|scope| {
        let start = |_| thread::Builder::new().spawn_scoped(scope, work).map(drop);
        (0..threads.min(runs.len())).try_for_each(start)
    })
}

/// Writes a line to standard error. The runs go on whether or not anybody reads it.
pub fn tell(line: &str) {
    _ = writeln!(io::stderr(), "{}", printable(line));
}

/// On a thread of its own, so that no panic in a user's type can take other runs with it.
fn apart(run: &Run, work: impl FnOnce() -> Result<()> + Send) -> Result<()> {
    let thread = thread::Builder::new().name(format!("run {}", run.number)).stack_size(STACK_BYTES);
    thread::scope(|scope| {
        thread.spawn_scoped(scope, work)?.join().map_err(|_| anyhow!("it panicked"))?
    })
}

/// It shows only on a terminal.
fn bar(ticks: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left");
    let bar = ProgressBar::new(ticks).with_finish(ProgressFinish::AndClear);
    bar.with_style(style.expect("the template is right"))
}
