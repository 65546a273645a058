//! Simulates a study's runs in parallel on this machine: the missing runs, and a sample of the
//! finished ones to check that the model has not changed.
//!
//! A *run* is one *scenario* (a row of parameters) under one seed. It starts from the *warm* world,
//! which all runs share, and leaves a *result* file in the study's folder.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{io, thread};

use anyhow::{Result, anyhow, bail};
use indicatif::ProgressBar;

use super::folder::Folder;
use super::outcome::Outcome;
use super::run::StudyRun;
use super::terminal::progress_bar;
use crate::terminal::print_to_stderr;

/// The stack of a run's thread is as large as a main thread's on Linux, where the model has
/// probably been run before.
const STACK_BYTES: usize = 8 << 20;
/// At least this many scenarios with a finished run are checked, even if fewer will get new
/// results. Two cover both ends of the table of parameters, and each costs a whole run.
const MIN_CHECKED_SCENARIOS: usize = 2;

/// Simulates those of `runs` that have no result, and saves their results. A run that fails is
/// reported, and the others go on. Returns how many failed.
pub fn run_missing(folder: &Folder, runs: &[StudyRun], threads: usize) -> Result<usize> {
    let mut missing = Vec::new();
    for run in runs {
        // Load each result, so that a foreign or damaged one is refused before any work is done.
        if folder.result(run)?.is_none() {
            missing.push(run);
        }
    }
    print_to_stderr(&format!("{} of {} runs to do", missing.len(), runs.len()));
    if missing.is_empty() {
        return Ok(0);
    }
    let warm = folder.warm_world()?;
    let bar = bar_for_runs(folder, missing.len());
    let ended = AtomicUsize::new(0);
    let failed = AtomicUsize::new(0);
    in_parallel(&missing, threads, |run| {
        let saved = on_own_thread(run, || {
            folder.save_result(run, Outcome::of(folder.identity.clone(), run, warm, &bar)?)
        });
        failed.fetch_add(saved.is_err().into(), Relaxed);
        let status = saved.map_or_else(|error| format!("failed: {error:#}"), |()| "is done".into());
        // Count while the bar is suspended, which holds its lock, so that the lines are in order.
        bar.suspend(|| {
            let count = ended.fetch_add(1, Relaxed) + 1;
            print_to_stderr(&format!("[{count}/{}] {run} {status}", missing.len()));
        });
    })?;
    Ok(failed.into_inner())
}

/// Simulates some finished runs again in full, and fails if one no longer gives its saved result.
/// `runs` are all the study's runs, and `wanted` are those that this process has been asked for.
///
/// A change of the model may show in only one scenario. So this checks one finished run of each
/// scenario to which `wanted` will add a result. If those are fewer than two, it adds the first and
/// then the last of the other scenarios.
pub fn check_model(
    folder: &Folder,
    runs: &[StudyRun],
    wanted: &[StudyRun],
    threads: usize,
) -> Result<()> {
    // The first finished run of each scenario.
    let mut finished = BTreeMap::new();
    for run in runs.iter().filter(|run| folder.has_result(run)) {
        finished.entry(run.scenario).or_insert(run);
    }
    let to_do = wanted.iter().filter(|run| !folder.has_result(run));
    let mut samples = Vec::from_iter(to_do.filter_map(|run| finished.remove(&run.scenario)));
    let others = [finished.pop_first(), finished.pop_last()].into_iter().flatten();
    let shortfall = MIN_CHECKED_SCENARIOS.saturating_sub(samples.len());
    samples.extend(others.map(|(_, run)| run).take(shortfall));
    if samples.is_empty() {
        return Ok(());
    }
    // Warming up marks the folder as this study's. So load the results first, which fails if they
    // are another study's.
    let mut results = Vec::new();
    for run in samples {
        results.extend(folder.result(run)?.map(|result| (run, result)));
    }

    let warm = folder.warm_world()?;
    let bar = bar_for_runs(folder, results.len());
    let first_failure = OnceLock::new();
    in_parallel(&results, threads, |(run, result)| {
        // One failure settles the matter, so no further run is begun after it.
        if first_failure.get().is_none()
            && let Err(error) = on_own_thread(run, || result.reproduce(run, warm, &bar))
        {
            first_failure.get_or_init(|| (*run, error));
        }
    })?;
    let Some((run, error)) = first_failure.into_inner() else { return Ok(()) };
    bail!(
        "{run} is done, but {error:#}. If the model has changed, raise its version and choose \
         another folder with --out. If not, it is not deterministic"
    )
}

/// Calls `visit` for each item, on up to `threads` threads that each take the next item when they
/// are free. Fails if a thread cannot be started.
fn in_parallel<T: Sync>(items: &[T], threads: usize, visit: impl Fn(&T) + Sync) -> io::Result<()> {
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some(item) = items.get(next.fetch_add(1, Relaxed)) {
            visit(item);
        }
    };
    thread::scope(|scope| {
        let start = |_| thread::Builder::new().spawn_scoped(scope, work).map(drop);
        (0..threads.min(items.len())).try_for_each(start)
    })
}

/// Does `work` on a new thread that is named after the run, and waits for it. A panic in a user's
/// type then becomes this run's error, and cannot stop other runs.
fn on_own_thread(run: &StudyRun, work: impl FnOnce() -> Result<()> + Send) -> Result<()> {
    let thread = thread::Builder::new().name(format!("run {}", run.number)).stack_size(STACK_BYTES);
    thread::scope(|scope| {
        thread.spawn_scoped(scope, work)?.join().map_err(|_| anyhow!("it panicked"))?
    })
}

/// A progress bar for `count` runs, each of which advances it once when its first world is set up,
/// and then at each tick.
fn bar_for_runs(folder: &Folder, count: usize) -> ProgressBar {
    progress_bar(folder.study.ticks.saturating_add(1).saturating_mul(count as u64))
}
