//! A replay's hashes, and its file: a recording of some of its worlds, with a [`log`] between them.

mod check;
mod edit;
mod layouts;
mod load;
mod log;
mod save;

#[cfg(feature = "live")]
pub use log::Log;
