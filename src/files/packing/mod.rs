//! Makes a recording small by storing values as differences from its earlier blocks.
//!
//! The [`Packer`] and the [`Unpacker`] keep the same state, which starts empty at each *keyframe*
//! (a block that holds a whole world). A block says how that state changes. So a reader can pass
//! through many blocks without decoding a value, and decodes each changed value only once, at the
//! tick that it seeks. The state is:
//!
//! - [`tables`] of values with a fixed *shape*: the same fields, variants and lengths, so that they
//!   differ only in their numbers. A [`pattern`] holds the encoding of one shape, and the numbers
//!   are kept as 32-bit *words*. A [`lane`] is the nth word of each of the 128 values of a page.
//! - the pages of the long `PagedVec`s inside values, in [`lists`].
//!
//! Any other value is stored in the block's delta, as in a save.

mod bits;
mod lane;
mod lists;
mod packer;
mod pattern;
mod tables;
mod unpacker;

pub use packer::Packer;
pub use unpacker::Unpacker;
