//! What the blocks of a recording leave to be understood from the blocks before them.
//!
//! Writer and reader remember the same things since the last keyframe: [`tables`] of the values
//! that have a fixed shape, and the pages of paged [`lists`]. A block says how those change. So a
//! reader passes through blocks without decoding a value, and decodes each only once, at its goal.

mod bits;
mod lane;
mod lists;
mod packer;
mod pattern;
mod tables;
mod unpacker;

pub use packer::Packer;
pub use unpacker::Unpacker;
