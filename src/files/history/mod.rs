//! The file of a [`History`](crate::History): a journal of records, each in a block of its own.

mod read;
mod record;
mod write;

#[cfg(feature = "live")]
pub use read::SavedHistory;
pub use read::load_history;
pub use write::HistoryRecorder;
pub use write::save_history;
