//! Output files that are not whole yet, and are removed if the command is interrupted.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};

use crate::files::Replacement;

/// The temporary files of this process. One that has been committed is no longer there.
static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A file that appears whole when it is committed, or not at all.
pub fn create(path: &Path, force: bool) -> Result<Replacement> {
    let mut paths = paths();
    if paths.is_empty() {
        watch_for_signals()?;
    }
    let file = Replacement::begin(path).with_context(|| path.display().to_string())?;
    paths.push(file.temporary().into());
    let exists = path.symlink_metadata().is_ok();
    ensure!(force || !exists, "{} exists: add --force to replace it", path.display());
    Ok(file)
}

/// Does not return once a signal has come. A write may have failed for that reason alone.
pub fn wait_if_interrupted() {
    drop(paths());
}

#[cfg(unix)]
fn watch_for_signals() -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    // Not SIGQUIT, since `is_ignored` would make its shell dump core.
    let deadly = [SIGHUP, SIGINT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal));
    let mut signals = signal_hook::iterator::Signals::new(deadly)?;
    let clean_up_and_end = |signal| {
        let paths = paths();
        paths.iter().for_each(|path| _ = std::fs::remove_file(path));
        _ = signal_hook::low_level::emulate_default_handler(signal);
    };
    std::thread::Builder::new().spawn(move || signals.forever().for_each(clean_up_and_end))?;
    Ok(())
}

/// Whether the command was started with this signal ignored, as by `nohup` or in the background of a
/// script. Safe Rust cannot ask for that. But a child inherits it, and then survives the signal.
#[cfg(unix)]
fn is_ignored(signal: i32) -> bool {
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", &format!("kill -{signal} $$")]).status().is_ok_and(|ended| ended.success())
}

#[cfg(not(unix))]
fn watch_for_signals() -> io::Result<()> {
    Ok(())
}

fn paths() -> MutexGuard<'static, Vec<PathBuf>> {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}
