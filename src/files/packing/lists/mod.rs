//! Values that hold paged lists. A block has the rest of such a value, and the pages that changed.

mod reader;
mod splice;
mod writer;

pub use reader::ListReader;
pub use writer::ListWriter;
