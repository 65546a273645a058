//! Serves the viewer from inside a running program.
//!
//! [`LiveStore`] only watches a store. [`LiveReplay`] shows a replay, and lets a person *steer* it:
//! pause it, step it, edit a field, and resume from any tick. The program and the server's threads
//! meet only in [`branches`]. A new action of the viewer goes in [`steering`].

mod branch_reader;
mod branches;
mod corrections;
mod replay;
mod steering;
mod store;

pub use replay::LiveReplay;
pub use store::LiveStore;
