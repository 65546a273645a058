//! [`Replay`]: a simulation that is stored as its start, its inputs and a few of its worlds.
//!
//! - A *checkpoint* is a world that the replay has cached. See [`checkpoints`].
//! - To *seek* a tick is to simulate forward to it from the checkpoint before it. See [`pass`].
//! - An *edit* is a change made to one tick's world from outside the systems. See [`edits`].
//! - A *digest* is a short hash of one tick's world. See [`hashes`].
//!
//! Hashing and saving need a registry, and so the feature `files`. They lie in `check` and `file`.
//! The other modules reach them only through the traits in [`hooks`], and so build without them.
//!
//! A new method that changes a replay goes in [`run`], and must write a [`hooks::LogEntry`] first.
//! A new question about a replay's ticks goes in [`search`].

#[cfg(feature = "files")]
mod check;
mod checkpoints;
mod edits;
mod error;
#[cfg(feature = "files")]
mod file;
mod hashes;
mod hooks;
mod pass;
mod run;
mod search;
#[cfg(feature = "live")]
pub mod shared;

#[cfg(feature = "live")]
pub(crate) use checkpoints::Checkpoint;
pub use error::ReplayError;
#[cfg(feature = "cli")]
pub(crate) use file::ReplayLog;
#[cfg(feature = "live")]
pub(crate) use hooks::Watcher;
pub use run::Replay;
pub use search::LastChange;
