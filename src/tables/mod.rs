//! Tables for data tools, written as CSV, JSON Lines or Parquet.
//!
//! A row consists of some [`KeyCell`]s that identify it, such as a tick and an entity, and of one
//! CBOR-encoded value. CSV and Parquet give each field of the value a column. The columns must be
//! known before the first row is written, so a table takes two passes over its values:
//!
//! 1. [`TableLayout::survey`] is shown every value, and learns the fields and their types.
//! 2. A [`TableWriter`] is created from the layout, encodes values as [`EncodedRows`], and writes
//!    them.
//!
//! To add a file format, write a module beside `text.rs` and `parquet.rs`, and give it a variant
//! in each of the two enums of `table.rs`.

mod column_type;
mod field_tree;
mod layout;
mod parquet;
mod rows;
mod table;
mod text;

pub use column_type::ColumnType;
pub use layout::TableLayout;
pub use rows::{EncodedRows, KeyCell};
pub use table::{TableFormat, TableWriter};
