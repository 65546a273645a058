//! Doing runs on this machine's cores.

use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use anyhow::{Result, anyhow};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::folder::Folder;
use super::outcome::Outcome;
use super::run::Run;
use crate::reflect::printable;
use crate::world::World;

/// That of a main thread on Linux, where the model has probably run before.
const STACK_BYTES: usize = 8 << 20;
/// One in so many ticks of a result is simulated again.
const CHECKED_PART: usize = 20;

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
    let [begun, ended, failed] = [(); 3].map(|()| AtomicUsize::new(0));
    let work = || {
        while let Some(run) = missing.get(begun.fetch_add(1, Relaxed)) {
            let outcome = do_one(folder, run, &warm, &bar);
            failed.fetch_add(outcome.is_err().into(), Relaxed);
            let end = outcome.map_or_else(|it| format!("failed: {it:#}"), |()| "is done".into());
            let count = || ended.fetch_add(1, Relaxed) + 1;
            bar.suspend(|| tell(&format!("[{}/{}] {run} {end}", count(), missing.len())));
        }
    };
    thread::scope(|scope| {
        let start = |_| thread::Builder::new().spawn_scoped(scope, work).map(drop);
        (0..threads.min(missing.len())).try_for_each(start)
    })?;
    Ok(failed.into_inner())
}

pub fn warm(folder: &Folder) -> Result<World> {
    let mut shown = None;
    folder.warm(|| shown.get_or_insert_with(|| bar(folder.study.warm_up)).inc(1))
}

/// Simulates the start of the first and the last run that are done, to see that the model is
/// theirs.
pub fn check_model(folder: &Folder, runs: &[Run]) -> Result<()> {
    let mut done =
        runs.iter().filter_map(|run| Some(folder.result(run).transpose()?.map(|it| (run, it))));
    let samples = [done.next().transpose()?, done.next_back().transpose()?];
    let Some(warm) = &samples[0].is_some().then(|| warm(folder)).transpose()? else {
        return Ok(());
    };
    samples.into_iter().flatten().try_for_each(|(run, Outcome { measures, .. })| {
        run.check(warm, &measures[..=(measures.len() - 1).div_ceil(CHECKED_PART)]).map_err(|error| {
            anyhow!(
                "{run} is done, but {error:#}. If the model has changed, raise its version and choose \
                 another folder with --out. If not, it is not deterministic"
            )
        })
    })
}

/// Writes a line to standard error. The runs go on whether or not anybody reads it.
pub fn tell(line: &str) {
    _ = writeln!(io::stderr(), "{}", printable(line));
}

/// On a thread of its own, so that no panic in a user's type can take other runs with it.
fn do_one(folder: &Folder, run: &Run, warm: &World, bar: &ProgressBar) -> Result<()> {
    let work = || {
        let (measures, checksum) = run.measure(warm, || bar.inc(1))?;
        folder.keep(run, measures, checksum)
    };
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
