//! Records a value that contains long `PagedVec`s at the cost of the pages that changed.
//!
//! The value's encoding is split into its *lists*, and the *pieces* before, between and after them.
//! A block has all the pieces, and for each list an *edit*: which list of the value's previous
//! state to start from (the *base*), and which pages of 128 items to replace.

mod reader;
mod splice;
mod writer;

pub use reader::ListReader;
pub use writer::ListWriter;
