//! Worlds over time: one tick, an undo tree, and a world for each tick.

mod bisection;
mod frame;
mod history;
mod timeline;

pub use bisection::Bisection;
pub use frame::{Frame, Stage};
pub use history::{History, Revision, Step};
pub(crate) use history::{Moment, Parts};
pub use timeline::Timeline;
