//! Tables for data tools: one for each component, with a row for each tick and entity.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use anyhow::{Result, ensure};

use super::printable::printable;
use super::source::Source;
use crate::reflect::fields::{fields, full_name};
use crate::reflect::{EncodedValue, Subject, Value, changed_subjects};
use crate::world::World;

/// A map with ever new keys would make a table without end.
const MAX_COLUMNS: usize = 1000;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum TableFormat {
    Csv,
    Jsonl,
}

/// The number of each field's column, in the order in which they were first met.
type Columns = HashMap<String, usize>;

pub struct Table<W> {
    pub format: TableFormat,
    pub columns: Columns,
    pub is_terminal: bool,
    pub writer: W,
}

/// A first pass, over what changes, finds the tables and their columns.
pub fn survey(
    source: &mut Source,
    ticks: impl Iterator<Item = u64>,
    only: Option<&str>,
    format: TableFormat,
) -> Result<BTreeMap<String, Columns>> {
    let (mut tables, mut last) = (BTreeMap::<_, Columns>::new(), World::new());
    for tick in ticks {
        let world = source.world(tick)?;
        for subject in changed_subjects(&last, &world) {
            let values = subject.values(&source.registry, &world)?;
            for value in values.iter().filter(|it| only.is_none_or(|name| name == it.name())) {
                let columns = tables.entry(value.name().to_owned()).or_default();
                if format == TableFormat::Csv {
                    for (path, _) in fields(value.value()) {
                        let next = columns.len();
                        columns.entry(path).or_insert(next);
                    }
                }
                let name = value.name();
                ensure!(
                    columns.len() <= MAX_COLUMNS,
                    "{name:?} has over {MAX_COLUMNS} fields: use --format jsonl"
                );
            }
        }
        last = world;
    }
    Ok(tables)
}

pub fn fill<W: Write>(
    source: &mut Source,
    ticks: impl Iterator<Item = u64>,
    tables: &mut BTreeMap<String, Table<W>>,
) -> Result<()> {
    tables.values_mut().try_for_each(Table::header)?;
    for tick in ticks {
        let world = source.world(tick)?;
        for subject in Subject::all(&world) {
            for value in subject.values(&source.registry, &world)? {
                if let Some(table) = tables.get_mut(value.name()) {
                    table.row(tick, subject, &value)?;
                }
            }
        }
    }
    Ok(tables.values_mut().try_for_each(|table| table.writer.flush())?)
}

impl<W: Write> Table<W> {
    fn header(&mut self) -> io::Result<()> {
        if self.format == TableFormat::Jsonl {
            return Ok(());
        }
        let mut names = vec![String::new(); self.columns.len()];
        for (path, &at) in &self.columns {
            let is_taken = ["tick", "entity", "value"].contains(&&*path.to_lowercase());
            let is_bare = path.is_empty() || path.starts_with('[');
            let name = if is_taken || is_bare { full_name("value", path) } else { path.clone() };
            names[at] = self.text_cell(&name);
        }
        writeln!(self.writer, "tick,entity,{}", names.join(","))
    }

    fn row(&mut self, tick: u64, subject: Subject, value: &EncodedValue) -> io::Result<()> {
        if self.format == TableFormat::Jsonl {
            let value = printable(&value.value().to_string());
            return writeln!(
                self.writer,
                r#"{{"tick": {tick}, "entity": "{subject}", "value": {value}}}"#
            );
        }
        let mut cells = vec![String::new(); self.columns.len()];
        for (path, value) in fields(value.value()) {
            let Some(&at) = self.columns.get(&path) else { continue };
            cells[at] = match value {
                Value::Null => String::new(),
                Value::Bool(flag) => flag.to_string(),
                Value::Unsigned(n) => n.to_string(),
                Value::Negative(n) => n.to_string(),
                Value::Float(x) => format!("{x:?}"),
                Value::Id(id) => id.to_string(),
                Value::Text(text) => self.text_cell(&text),
                other => self.text_cell(&other.to_string()),
            };
        }
        writeln!(self.writer, "{tick},{subject},{}", cells.join(","))
    }

    /// Quoted, and with an apostrophe before what a spreadsheet would take for a formula.
    fn text_cell(&self, text: &str) -> String {
        let is_formula =
            text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
        let text = if self.is_terminal { &printable(text) } else { text };
        format!("\"{}{}\"", if is_formula { "'" } else { "" }, text.replace('"', "\"\""))
    }
}
