//! Worlds over time: one tick, an undo tree, and a world for each tick.

mod frame;
mod history;
pub(crate) mod search;
mod timeline;

pub use frame::{Frame, Stage};
pub use history::{History, Revision, Step};
#[cfg(feature = "files")]
pub(crate) use history::{Moment, Parts};
pub use search::Bisection;
pub use timeline::Timeline;
