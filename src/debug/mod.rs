//! Questions about a run, and the viewer that asks them. They work on any [`Past`](past::Past).
//!
//! The command is their only user, so none of this is public.

mod past;
mod printable;
pub mod questions;
mod source;
pub mod tables;
pub mod viewer;

pub use printable::printable;
pub use source::Source;
