//! Tables for data tools: one for each component, with a row for each tick and entity.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::{self, Write};

use anyhow::{Result, ensure};

use super::printable::printable;
use super::source::Source;
use crate::reflect::fields::{fields, full_name};
use crate::reflect::{EncodedValue, Subject, Value, changed_owners};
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
    let is_wanted = |name: &str| only.is_none_or(|only| only == name);
    let (mut tables, mut last) = (BTreeMap::<_, Columns>::new(), World::new());
    for tick in ticks {
        let world = source.world(tick)?;
        let mut owners = changed_owners(&source.registry, [&last, &world], is_wanted)?;
        // A resource's fields come after those of components.
        let resources = owners.take(&Subject::World);
        for subject in owners.into_iter().chain(resources) {
            let values = subject.values(&source.registry, &world)?;
            for value in values.iter().filter(|it| is_wanted(it.name())) {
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
    // Only those that had a row at the last tick, or whose value has changed, can have one.
    let (mut subjects, mut last) = (BTreeSet::new(), World::new());
    for tick in ticks {
        let world = source.world(tick)?;
        subjects.extend(changed_owners(&source.registry, [&last, &world], |it| {
            tables.contains_key(it)
        })?);
        let mut with_rows = Vec::new();
        for subject in subjects {
            for value in subject.values(&source.registry, &world)? {
                if let Some(table) = tables.get_mut(value.name()) {
                    table.row(tick, subject, &value)?;
                    with_rows.push(subject);
                }
            }
        }
        (subjects, last) = (BTreeSet::from_iter(with_rows), world);
    }
    Ok(tables.values_mut().try_for_each(|table| table.writer.flush())?)
}

impl<W: Write> Table<W> {
    fn header(&mut self) -> io::Result<()> {
        if self.format == TableFormat::Jsonl {
            return Ok(());
        }
        // Where two would have one name, the longer path gets `value.` before it.
        let mut columns = Vec::from_iter(&self.columns);
        columns.sort_by_key(|&(path, at)| (path.len(), at));
        let (mut names, mut taken) = (vec![String::new(); columns.len()], HashSet::new());
        for (path, &at) in columns {
            let is_reserved = ["tick", "entity", "value"].contains(&&*path.to_lowercase());
            let is_bare = path.is_empty() || path.starts_with('[');
            let mut name =
                if is_reserved || is_bare { full_name("value", path) } else { path.clone() };
            while !taken.insert(self.text_cell(&name)) {
                name = full_name("value", &name);
            }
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

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::{Draft, Registry, Timeline};

    static ENCODED: AtomicUsize = AtomicUsize::new(0);

    #[derive(Clone, Debug, PartialEq, serde::Deserialize)]
    struct Counted;

    impl serde::Serialize for Counted {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            ENCODED.fetch_add(1, Ordering::Relaxed);
            serializer.serialize_unit()
        }
    }

    #[test]
    fn a_table_reads_only_the_owners_of_its_rows() -> Result<()> {
        let (mut registry, mut draft, mut timeline) =
            (Registry::new(), Draft::new(), Timeline::new());
        registry.register::<Counted>("counted")?;
        registry.register::<u64>("clock")?;
        let ids = draft.spawn_batch(vec![(Counted,); 1000]);
        for tick in 0..20 {
            draft.set_resource(tick);
            timeline.record(tick, draft.snapshot());
        }
        timeline.record(20, draft.set(ids[7], 7_u64).map(|()| draft.finish())?);
        let mut source = Source { name: String::new(), registry, past: Box::new(timeline) };
        let format = TableFormat::Csv;
        let columns = survey(&mut source, 0..=20, Some("clock"), format)?.remove("clock").unwrap();
        let table = Table { format, columns, is_terminal: false, writer: Vec::new() };
        let mut tables = BTreeMap::from([("clock".into(), table)]);
        fill(&mut source, 0..=20, &mut tables)?;
        assert!(tables["clock"].writer.ends_with(b"19,world,19\n20,world,19\n20,7v0,7\n"));
        assert_eq!(ENCODED.load(Ordering::Relaxed), 2, "once in each pass, for entity 7v0");
        Ok(())
    }
}
