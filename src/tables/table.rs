//! A table that is being written.

use std::io::Write;
use std::sync::Arc;

use super::column_type::ColumnType;
use super::key::KeyCell;
use super::layout::Layout;
use super::parquet::Parquet;
use super::rows::EncodedRows;
use super::text::{Syntax, Text};
use crate::files::Result;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum TableFormat {
    Csv,
    Jsonl,
    Parquet,
}

impl TableFormat {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Jsonl => "jsonl",
            Self::Parquet => "parquet",
        }
    }

    /// Whether its layout has to survey the values.
    pub fn has_columns(self) -> bool {
        self != Self::Jsonl
    }
}

pub struct Table<W: Write + Send> {
    layout: Layout,
    output: Output<W>,
}

enum Output<W: Write + Send> {
    Text(Text<W>),
    Parquet(Parquet<W>),
}

impl<W: Write + Send + 'static> Table<W> {
    pub fn new(
        format: TableFormat,
        keys: &[(&'static str, ColumnType)],
        mut layout: Layout,
        writer: W,
        is_terminal: bool,
    ) -> Result<Self> {
        layout.settle()?;
        let text = |writer, syntax| {
            Output::Text(Text::new(writer, syntax, keys.iter().map(|it| it.0).collect(), &layout))
        };
        let output = match format {
            TableFormat::Csv => text(writer, Syntax::Csv { is_terminal }),
            TableFormat::Jsonl => text(writer, Syntax::Json),
            TableFormat::Parquet => Output::Parquet(Parquet::new(writer, keys, &layout)?),
        };
        Ok(Self { layout, output })
    }

    /// Adds a row to `rows`: the last of its keys, and its value.
    pub fn encode(&mut self, keys: &[KeyCell], value: &[u8], rows: &mut EncodedRows) -> Result<()> {
        match &self.output {
            Output::Text(it) => it.encode(&mut self.layout, keys, value, rows),
            Output::Parquet(it) => it.encode(&mut self.layout, keys, value, rows),
        }
    }

    /// Writes rows, with these as the first keys of each.
    pub fn write(&mut self, keys: &[KeyCell], rows: &Arc<EncodedRows>) -> Result<()> {
        match &mut self.output {
            Output::Text(it) => it.write(keys, rows),
            Output::Parquet(it) => it.write(keys, rows),
        }
    }

    pub fn finish(self) -> Result<W> {
        match self.output {
            Output::Text(it) => it.finish(),
            Output::Parquet(it) => it.finish(),
        }
    }
}
