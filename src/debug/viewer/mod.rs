//! The viewer: a web page that shows runs, and an HTTP server for it on the loopback interface.
//!
//! The page asks *questions*, which are GET requests to `api/NAME`. An answer depends only on the
//! question's parameters and on the current state of the run, so the page can ask again at any
//! time. `assets/api.js` declares the shape of each answer. Ticks and values are sent as strings,
//! since a JavaScript number has only 53 bits.
//!
//! To add a panel, write its answer in a file here, and give it an arm in [`Api::answer`]. Then ask
//! for it in `assets/reading.js`, draw it in a new script, and list that script in [`assets`].

mod api;
mod assets;
mod cached_run;
mod connections;
mod events;
#[cfg(feature = "cli")]
mod files;
mod guard;
mod host;
mod inspector;
mod map;
mod parameters;
mod referrers;
mod searches;
mod server;
mod timeline;
mod tree;
mod viewed_tick;

pub use api::Api;
pub use host::{Access, Host};
pub use parameters::Parameters;
pub use server::Server;
