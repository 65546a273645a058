//! The viewer, served by a running program.

mod branches;
mod mirror;
mod replay;
mod steering;
mod store;

pub use replay::LiveReplay;
pub use store::LiveStore;
