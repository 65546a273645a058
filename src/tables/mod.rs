//! Tables for data tools, as CSV, JSON Lines or Parquet.
//!
//! A row has some [`KeyCell`]s, such as its tick, and one encoded value, whose fields each get a
//! column. A table is made in two passes: a [`Layout`] is shown every value, and then a [`Table`]
//! is written.

mod column_type;
mod key;
mod layout;
mod parquet;
mod parts;
mod printable;
mod rows;
mod table;
mod text;

pub use column_type::ColumnType;
pub use key::KeyCell;
pub use layout::Layout;
pub use printable::printable;
pub use rows::EncodedRows;
pub use table::{Table, TableFormat};
