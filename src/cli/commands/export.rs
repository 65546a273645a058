//! `export`: tables for data tools.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use stillframe::{EncodedValue, Value, World};

use super::Verdict;
use crate::arguments::{Export, TableFormat};
use crate::changes::changed_subjects;
use crate::fields::fields;
use crate::output::{Output, create, printable, with_progress, with_progress_unless_printing};
use crate::source::Source;
use crate::subject::Subject;

/// A map with ever new keys would make a table without end.
const MAX_COLUMNS: usize = 1000;

/// The place of each field's column, in the order in which they were first met.
type Columns = HashMap<String, usize>;

struct Table<W> {
    format: TableFormat,
    columns: Columns,
    is_terminal: bool,
    writer: W,
}

pub fn export(arguments: &Export, out: &mut Output) -> Result<Verdict> {
    let format =
        arguments.format.unwrap_or(if out.json { TableFormat::Jsonl } else { TableFormat::Csv });
    let mut source = Source::open(&arguments.file)?;
    let ticks = source.some_ticks(arguments.ticks.range())?;
    let found = survey(&mut source, &ticks, arguments.component.as_deref(), format)?;
    ensure!(!found.is_empty(), "there is no such component in those ticks: `info` lists them");

    let Some(folder) = &arguments.out else {
        let is_terminal = io::stdout().is_terminal();
        let tables = found.into_iter().map(|(name, columns)| {
            (name, Table { format, columns, is_terminal, writer: BufWriter::new(io::stdout()) })
        });
        fill(&mut source, with_progress_unless_printing(&ticks), &mut tables.collect())?;
        return Ok(Verdict::Fine);
    };
    std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    let path = |name: &str| folder.join(file_name(name, format));
    let mut tables = BTreeMap::new();
    for (name, columns) in found {
        let writer = BufWriter::new(create(&path(&name), arguments.force)?);
        tables.insert(name, Table { format, columns, is_terminal: false, writer });
    }
    fill(&mut source, with_progress(&ticks), &mut tables)?;
    for (name, table) in tables {
        table.writer.into_inner().map_err(io::IntoInnerError::into_error)?.commit()?;
        let path = path(&name).display().to_string();
        out.either(&format!("wrote {path}"), &json!({"component": name, "path": path}))?;
    }
    Ok(Verdict::Fine)
}

/// A first pass, over what changes, finds the tables and their columns.
fn survey(
    source: &mut Source,
    ticks: &[u64],
    only: Option<&str>,
    format: TableFormat,
) -> Result<BTreeMap<String, Columns>> {
    let (mut tables, mut last) = (BTreeMap::<_, Columns>::new(), World::new());
    for tick in with_progress(ticks) {
        let world = source.world(tick)?;
        for subject in changed_subjects(&last, &world) {
            for value in subject
                .values(&world)?
                .iter()
                .filter(|it| only.is_none_or(|name| name == it.name()))
            {
                let columns = tables.entry(value.name().to_owned()).or_default();
                for (path, _) in (format == TableFormat::Csv)
                    .then(|| fields(value.value()))
                    .into_iter()
                    .flatten()
                {
                    let next = columns.len();
                    columns.entry(path).or_insert(next);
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

fn fill<W: Write>(
    source: &mut Source,
    ticks: impl Iterator<Item = u64>,
    tables: &mut BTreeMap<String, Table<W>>,
) -> Result<()> {
    tables.values_mut().try_for_each(Table::header)?;
    for tick in ticks {
        let world = source.world(tick)?;
        for subject in Subject::all(&world) {
            for value in subject.values(&world)? {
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
            let name = if is_taken || is_bare {
                crate::fields::full_name("value", path)
            } else {
                path.clone()
            };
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

/// A name from a file must not lead out of the folder, nor differ from another by case alone.
fn file_name(component: &str, format: TableFormat) -> String {
    let letters = component.bytes().enumerate().map(|(at, byte)| match byte {
        b'a'..=b'z' | b'0'..=b'9' | b'_' => char::from(byte).to_string(),
        b'.' | b'-' if at > 0 => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    });
    String::from_iter(letters) + if format == TableFormat::Csv { ".csv" } else { ".jsonl" }
}
