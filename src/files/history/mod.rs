//! The file of a [`History`](crate::History): an append-only journal with one record per block.
//!
//! A record either adds or replaces a step, or updates the rest of the history's state. The file
//! identifies steps by numbers of its own, since a `Revision` means nothing to another process.

mod read;
mod record;
mod write;

#[cfg(feature = "live")]
pub use read::SavedHistory;
pub use read::load_history;
pub use write::{HistoryRecorder, save_history};
