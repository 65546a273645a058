//! A run that is kept as its inputs and a few worlds.
//!
//! Hashing and writing need types by name, which this layer does not know. So `files` gives a
//! replay its [`hooks`].

mod checkpoints;
mod edits;
mod error;
mod hashes;
pub mod hooks;
mod pass;
mod run;
mod search;
#[cfg(feature = "live")]
pub mod shared;

#[cfg(feature = "files")]
pub use checkpoints::Checkpoint;
#[cfg(feature = "files")]
pub use edits::KeptEdit;
pub use error::ReplayError;
#[cfg(feature = "files")]
pub use hashes::{Digest, Hashes};
pub use run::Replay;
pub use search::LastChange;
