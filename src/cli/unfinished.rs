//! Creates output files, and removes the unfinished ones if a signal interrupts the command.
//!
//! An output is written to a temporary file, which is renamed when it is complete. A destructor
//! removes the temporary file after an error, but no destructor runs when a signal kills the
//! process. So a thread waits for signals, and removes the files itself.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};

use crate::files::Replacement;

/// The path of every temporary file that this process has created. Paths stay in the list after
/// their files are committed: there is then no file left to remove.
static TEMPORARY_PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Begins a file that appears at `path` only when it is committed. Fails if `path` exists, unless
/// `force` is set.
pub fn create_output(path: &Path, force: bool) -> Result<Replacement> {
    // The lock is held throughout, so that a signal cannot miss a file that is not listed yet.
    let mut temporary_paths = lock_temporary_paths();
    #[cfg(unix)]
    if temporary_paths.is_empty() {
        clean_up_on_signal()?;
    }
    let file = Replacement::begin(path).with_context(|| path.display().to_string())?;
    temporary_paths.push(file.temporary().into());
    let exists = path.symlink_metadata().is_ok();
    ensure!(force || !exists, "{} exists: add --force to replace it", path.display());
    Ok(file)
}

/// Never returns if a signal is being handled, because the handler holds the lock until the process
/// dies. Call it before reporting an error, which the removal of the files may have caused.
pub fn block_if_interrupted() {
    drop(lock_temporary_paths());
}

/// Starts a thread that waits for a fatal signal, removes the temporary files, and then lets the
/// signal kill the process.
#[cfg(unix)]
fn clean_up_on_signal() -> std::io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new(fatal_signals())?;
    std::thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            let temporary_paths = lock_temporary_paths();
            for path in temporary_paths.iter() {
                _ = std::fs::remove_file(path);
            }
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    })?;
    Ok(())
}

/// SIGHUP, SIGINT and SIGTERM, without those that this process ignores.
///
/// `nohup` and the background jobs of a script start a command with signals ignored, and handling
/// such a signal would make it fatal again. Safe Rust cannot ask which signals are ignored. But a
/// child shell inherits them, and POSIX does not let it trap an ignored signal. So the shell sets a
/// trap for each signal, sends itself the signal, and prints the number if the trap ran.
#[cfg(unix)]
fn fatal_signals() -> Vec<i32> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    // POSIX fixes these numbers for SIGHUP, SIGINT and SIGTERM.
    let script = r#"for n in 1 2 15; do trap "echo $n" $n; kill -$n $$; done"#;
    match std::process::Command::new("/bin/sh").args(["-c", script]).output() {
        Ok(shell) if shell.status.success() => {
            String::from_utf8_lossy(&shell.stdout).lines().flat_map(str::parse).collect()
        }
        // Without a working shell, assume that no signal is ignored.
        _ => vec![SIGHUP, SIGINT, SIGTERM],
    }
}

fn lock_temporary_paths() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMPORARY_PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}
