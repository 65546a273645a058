//! Questions about a run, and the viewer that asks them. They work on any [`RunReader`](reader::RunReader): a
//! file for the command, or a running program for [`live`].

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
pub use messages::explained;
#[cfg(feature = "cli")]
pub use messages::{shortened, where_they_differ};
#[cfg(feature = "cli")]
pub use source::Source;

/// A stack that is enough for the greatest `depth` limit that the command accepts.
pub const STACK_BYTES: usize = 256 << 20;

/// Whatever is kept under a lock here is whole between statements, so a panic spoils nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
