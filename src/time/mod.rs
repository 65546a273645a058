//! Worlds over time: one tick, an undo tree, and a world for each tick.

mod frame;
mod history;
mod timeline;

pub use frame::{Frame, Stage};
pub use history::{History, Revision, Step};
pub use timeline::{Bisection, Timeline};
