//! The debugger: questions about a run, and the browser viewer that asks them.
//!
//! A *run* is a series of worlds, one for each tick. Everything here reads a run through the
//! [`RunReader`] trait, so it works alike on a file that the `stillframe` command has opened and on
//! a running program (see [`live`]). Nothing here prints.
//!
//! A new kind of run implements [`RunReader`]. A new question that reads many ticks goes in
//! [`questions`], and a new panel goes in [`viewer`].

#[cfg(feature = "cli")]
pub mod export;
mod fields;
#[cfg(feature = "cli")]
mod input;
mod live;
mod messages;
pub mod questions;
mod reader;
mod source;
mod ticks;
pub mod viewer;

use std::sync::{Mutex, MutexGuard, PoisonError};

#[cfg(feature = "cli")]
pub use input::Input;
pub use live::{LiveReplay, LiveStore};
pub use messages::{explained, shortened, where_they_differ};
use reader::{Failure, Refreshed, RunReader, TickSummary};
pub use source::Source;
use ticks::Ticks;

/// The stack size of threads that decode values. Decoding is recursive, and this is enough for the
/// greatest `depth` limit that the command accepts.
pub const STACK_BYTES: usize = 256 << 20;

/// Locks a mutex, and ignores poisoning. The data behind every mutex in this module is valid after
/// each statement, so a panic cannot leave it half updated.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
