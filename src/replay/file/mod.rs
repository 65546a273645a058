//! Saving and loading a replay.
//!
//! A replay's file is a recording of a few of its worlds, interleaved with the blocks of a [`log`]
//! that holds its inputs, edits and hashes. `docs/format.md` specifies it under "Replays".
//!
//! To store something new, add a field to [`LogEntry`](super::hooks::LogEntry) and to the body of a
//! block in [`log`], and specify it in `docs/format.md`.

mod edit;
mod load;
mod log;
mod save;

#[cfg(feature = "cli")]
pub use log::ReplayLog;
