//! The commands, all but the viewer.

mod compare;
mod convert;
mod desync;
mod export;
mod inspect;
mod verify;

pub use compare::{diff, log};
pub use convert::convert;
pub use desync::desync;
pub use export::export;
pub use inspect::{info, show};
pub use verify::verify;

/// How a command that met no trouble ends.
pub enum Verdict {
    Fine,
    /// It found a difference, or damage.
    Found,
}
