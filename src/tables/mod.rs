//! Tables for data tools, as CSV, JSON Lines or Parquet.
//!
//! A row has some [`Key`]s, such as its tick, and one encoded value, whose fields each get a
//! column. A table is made in two passes: a [`Layout`] is shown every value, and then a [`Table`]
//! is written.

mod key;
mod kind;
mod layout;
mod parquet;
mod parts;
mod printable;
mod rows;
mod table;
mod text;

pub use key::Key;
pub use kind::Kind;
pub use layout::Layout;
pub use printable::printable;
pub use rows::Rows;
pub use table::{Table, TableFormat};
