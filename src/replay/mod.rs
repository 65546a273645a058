//! A run that is kept as its inputs and a few worlds.
//!
//! Hashing and saving need a registry, and so the feature `files`. The rest reaches those two parts
//! only through the traits in [`hooks`], so that it builds without them.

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
pub(crate) use file::Log;
pub use run::Replay;
pub use search::LastChange;
