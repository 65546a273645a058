//! Collections of the versions that a world goes through. A *tick* is one step of a simulation.
//!
//! - A [`Frame`] is the result of one tick.
//! - A [`Timeline`] keeps worlds by tick, for rollback and debugging.
//! - A [`History`] keeps labelled versions in a tree, for undo and redo.
//!
//! A new kind of search over ticks goes in [`search`], where timelines, replays and recordings can
//! all use it. A new store of worlds by tick gets those searches by implementing [`search::Past`].

mod frame;
mod history;
pub(crate) mod search;
mod timeline;

pub use frame::{Frame, Stage};
pub use history::{Author, History, Revision, SharedHistory, Step, UndoError};
#[cfg(feature = "files")]
pub(crate) use history::{AuthorId, LoadedHistory, LoadedStep, Moment};
pub use search::Bisection;
pub use timeline::Timeline;
