//! The viewer: a page, and a server for it on this machine alone.
//!
//! An answer depends only on its question and on the run as it now is, so the page can ask again at
//! any time. `assets/api.js` has the shapes of the answers. Ticks and values travel as text, since
//! a number in JavaScript has only 53 bits.

mod api;
mod assets;
mod connections;
#[cfg(feature = "cli")]
mod files;
mod guard;
mod host;
mod inspector;
mod map;
mod parameters;
mod run;
mod searches;
mod server;
mod sight;
mod timeline;
mod tree;

pub use host::{Host, Reading};
pub use parameters::Parameters;
pub use server::Server;
