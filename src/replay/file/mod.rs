//! A replay's file: a recording of some of its worlds, with a [`log`] between them.

mod edit;
mod layouts;
mod load;
mod log;
mod save;

#[cfg(feature = "cli")]
pub use log::Log;
