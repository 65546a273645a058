//! Writes a table in any of the supported formats.

use std::io::Write;
use std::sync::Arc;

use super::column_type::ColumnType;
use super::layout::TableLayout;
use super::parquet::{self, ParquetWriter};
use super::rows::{EncodedRows, KeyCell};
use super::text::{Syntax, TextWriter};
use crate::files::Result;

/// The file format of a table.
// The variants have no doc comments, because clap would print them in `--help`.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum TableFormat {
    Csv,
    Jsonl,
    Parquet,
}

impl TableFormat {
    /// The extension of a file in this format, without the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Jsonl => "jsonl",
            Self::Parquet => "parquet",
        }
    }

    /// Whether each field gets a column, so that the [`TableLayout`] must survey the values first.
    pub fn has_columns(self) -> bool {
        self != Self::Jsonl
    }
}

/// A table that is being written to `W`. Each row has *keys* that identify it, and one value.
///
/// The key columns are split in two. The trailing keys, such as the entity, are encoded together
/// with each value by [`encode`](Self::encode). The leading keys, such as the tick, are passed to
/// [`write`](Self::write), so the same encoded rows can be written again under other leading keys.
pub struct TableWriter<W: Write + Send> {
    layout: TableLayout,
    writer: FormatWriter<W>,
}

/// The part of a [`TableWriter`] that depends on the format.
enum FormatWriter<W: Write + Send> {
    Text(TextWriter<W>),
    Parquet(ParquetWriter<W>),
}

impl<W: Write + Send + 'static> TableWriter<W> {
    /// Begins a table with the key columns `keys`, followed by the columns that `layout` has found.
    ///
    /// `is_terminal` tells whether `out` is a terminal, on which CSV escapes control characters.
    pub fn new(
        format: TableFormat,
        keys: &[(&'static str, ColumnType)],
        mut layout: TableLayout,
        out: W,
        is_terminal: bool,
    ) -> Result<Self> {
        layout.assign_columns()?;
        let names = keys.iter().map(|&(name, _)| name).collect();
        let text = |out, syntax| FormatWriter::Text(TextWriter::new(out, syntax, names, &layout));
        let writer = match format {
            TableFormat::Csv => text(out, Syntax::Csv { is_terminal }),
            TableFormat::Jsonl => text(out, Syntax::Json),
            TableFormat::Parquet => FormatWriter::Parquet(ParquetWriter::new(out, keys, &layout)?),
        };
        Ok(Self { layout, writer })
    }

    /// Appends one row to `rows`, made of the trailing `keys` and the CBOR-encoded `value`.
    pub fn encode(&mut self, keys: &[KeyCell], value: &[u8], rows: &mut EncodedRows) -> Result<()> {
        match &self.writer {
            FormatWriter::Text(writer) => writer.encode_row(&mut self.layout, keys, value, rows),
            FormatWriter::Parquet(_) => parquet::encode_row(&mut self.layout, keys, value, rows),
        }
    }

    /// Writes `rows`, with the same leading `keys` in front of each.
    pub fn write(&mut self, keys: &[KeyCell], rows: &Arc<EncodedRows>) -> Result<()> {
        match &mut self.writer {
            FormatWriter::Text(writer) => writer.write(keys, rows),
            FormatWriter::Parquet(writer) => writer.write(keys, rows),
        }
    }

    /// Writes all that is still buffered, ends the file, and returns the destination.
    pub fn finish(self) -> Result<W> {
        match self.writer {
            FormatWriter::Text(writer) => writer.finish(),
            FormatWriter::Parquet(writer) => writer.finish(),
        }
    }
}
