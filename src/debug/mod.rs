//! Questions about a run, and the viewer that asks them. They work on any [`Past`](past::Past).
//!
//! The command is their only user, so none of this is public.

mod input;
mod past;
mod printable;
pub mod questions;
mod source;
pub mod tables;
pub mod viewer;

pub use input::Input;
pub use printable::{explained, printable, shortened, where_they_differ};
pub use source::Source;

/// The greatest `depth` limit that can be asked for, and a stack that is enough for it.
pub const MOST_DEPTH: u16 = 10_000;
pub const STACK_BYTES: usize = 256 << 20;
