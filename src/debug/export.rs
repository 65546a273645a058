//! Exports a run as tables: one for each component, with a row for each tick and entity.
//!
//! A table's columns must be known before its first row is written, so an export reads the run
//! twice. A [`Survey`] finds the tables and their columns, and then [`fill`] writes the rows. Both
//! passes read only the values that change from one tick to the next.
//!
//! The *owner* of a value is its entity, or the world if the value is a resource. A `Subject` names
//! either. A *layout* says which columns a table has.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::sync::Arc;
use std::sync::mpsc::sync_channel;
use std::thread;

use anyhow::{Context, Result, bail, ensure};

use super::fields::path_in;
use super::{STACK_BYTES, Source};
use crate::change::Diff;
use crate::reflect::path::{PathError, locate};
use crate::reflect::{Registry, Subject, streams};
use crate::tables::{EncodedRows, KeyCell, TableFormat, TableLayout, TableWriter};
use crate::world::World;

/// How many worlds the reading thread may queue. A few keep both threads busy, and each takes
/// memory.
const READ_AHEAD: usize = 4;

/// Selects what to export. With no component and no fields, it selects everything.
pub struct ExportSelection<'a> {
    pub component: Option<&'a str>,
    /// Full names, such as `health.hp`. If `component` is given, a path such as `hp` is enough.
    pub fields: &'a [String],
}

/// The first pass of an export, which finds the tables and their columns.
pub struct Survey<'a> {
    /// The components and fields that the user has chosen.
    selection: ExportSelection<'a>,
    format: TableFormat,
    /// The layout of each table so far, by the name of its component.
    layouts: BTreeMap<String, TableLayout>,
    /// Each chosen field that some value has had, with the name of that value's component.
    found: BTreeSet<(&'a str, String)>,
    /// For each chosen field, the failed lookup that matched the most of its path: the length that
    /// matched, and an explanation. It becomes the error if the field is never found.
    nearest_misses: BTreeMap<&'a str, (usize, String)>,
}

/// The owners whose value of one component may have changed, in ascending order. Each comes with
/// its new encoded value, or with `None` if the value was removed.
type ChangedValues<'a> = Vec<(Subject, Option<Cow<'a, [u8]>>)>;

impl<'a> ExportSelection<'a> {
    /// Whether anything of `component` is selected.
    fn includes(&self, component: &str) -> bool {
        match self.component {
            Some(only) => only == component,
            None => self.fields.is_empty() || self.fields_in(component).next().is_some(),
        }
    }

    /// The chosen fields that can lie in `component`, each as the user wrote it and as a path
    /// within the component. If only one component is selected, a field that does not begin with
    /// its name is taken to be a path already.
    fn fields_in(&self, component: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.fields.iter().filter_map(move |field| match path_in(field, component) {
            Some(path) => Some((field.as_str(), path)),
            None => self.component.map(|_| (field.as_str(), field.as_str())),
        })
    }

    /// The layout for `component`, before any value has been surveyed.
    fn layout(&self, component: &str) -> TableLayout {
        let mut paths = Vec::<String>::new();
        for (_, path) in self.fields_in(component) {
            if !paths.iter().any(|known| known == path) {
                paths.push(path.into());
            }
        }
        if paths.is_empty() { TableLayout::whole() } else { TableLayout::of(paths) }
    }
}

impl<'a> Survey<'a> {
    pub fn new(selection: ExportSelection<'a>, format: TableFormat) -> Self {
        let layouts = BTreeMap::new();
        Self { selection, format, layouts, found: BTreeSet::new(), nearest_misses: BTreeMap::new() }
    }

    /// Surveys these ticks of one run. Call it once for each run that goes into the tables.
    pub fn add(
        &mut self,
        source: &mut Source,
        ticks: impl Iterator<Item = u64> + Send,
    ) -> Result<()> {
        for_each_diff(source, ticks, |registry, _, diff| {
            let by_name = changed_values(registry, diff, |name| self.selection.includes(name))?;
            for (name, mut changes) in by_name {
                // A resource sorts first, but its columns are to follow those of the entities.
                let resources = changes.partition_point(|(owner, _)| *owner == Subject::World);
                changes.rotate_left(resources);
                let values = Vec::from_iter(changes.iter().filter_map(|(_, new)| new.as_deref()));
                self.add_values(name, &values).with_context(|| format!("{name:?}"))?;
            }
            Ok(())
        })
    }

    /// Returns the layout of each table, by the name of its component. Fails if a chosen field was
    /// never found, or if there is no table.
    pub fn finish(mut self) -> Result<BTreeMap<String, TableLayout>> {
        let is_missing = |field: &&String| !self.found.iter().any(|(found, _)| found == field);
        if let Some(field) = self.selection.fields.iter().filter(is_missing).min() {
            let reason = match self.nearest_misses.get(field.as_str()) {
                Some((_, reason)) => reason,
                None => "there is no such component: `info` lists them",
            };
            bail!("nothing in those ticks has {field}: {reason}");
        }
        let has_tables = !self.layouts.is_empty();
        ensure!(has_tables, "there is no such component in those ticks: `info` lists them");
        // A component's name may contain dots, so `a.b.c` selects both `a` and `a.b`. Drop the
        // tables in which no chosen field was found.
        if !self.selection.fields.is_empty() {
            self.layouts.retain(|name, _| self.found.iter().any(|(_, found)| found == name));
        }
        Ok(self.layouts)
    }

    /// Looks for the chosen fields in encoded values of the component `name`, and extends the
    /// component's layout to fit those values.
    fn add_values(&mut self, name: &str, values: &[&[u8]]) -> Result<()> {
        if values.is_empty() {
            return Ok(());
        }
        for (field, path) in self.selection.fields_in(name) {
            if self.found.contains(&(field, name.into())) {
                continue;
            }
            // This is `None` as soon as one value has the field.
            let misses: Option<Vec<_>> =
                values.iter().map(|value| locate(value, path).err()).collect();
            let Some(miss) = misses.into_iter().flatten().max_by_key(PathError::reach) else {
                self.found.insert((field, name.into()));
                continue;
            };
            if self.nearest_misses.get(field).is_none_or(|&(reach, _)| reach < miss.reach()) {
                let reason = format!("in {name:?}, {}", miss.explain());
                self.nearest_misses.insert(field, (miss.reach(), reason));
            }
        }
        let layout = self.layouts.entry(name.into()).or_insert_with(|| self.selection.layout(name));
        if self.format.has_columns() {
            values.iter().try_for_each(|value| layout.survey(value))?;
        }
        Ok(())
    }
}

/// The second pass of an export, which writes the rows of these ticks to `tables`. The key columns
/// of a row are `run` if that is given, then the tick, and then the entity.
pub fn fill<W: Write + Send + 'static>(
    source: &mut Source,
    ticks: impl Iterator<Item = u64> + Send,
    run: Option<&str>,
    tables: &mut BTreeMap<String, TableWriter<W>>,
) -> Result<()> {
    let mut current_rows = Vec::from_iter(tables.keys().map(|_| CurrentRows::default()));
    for_each_diff(source, ticks, |registry, tick, diff| {
        let mut changes = changed_values(registry, diff, |name| tables.contains_key(name))?;
        let mut keys = Vec::from_iter(run.map(KeyCell::Text));
        keys.push(KeyCell::Number(tick));
        for ((name, table), current) in tables.iter_mut().zip(&mut current_rows) {
            let context = || format!("the table of {name:?}");
            let changes = changes.remove(name.as_str()).unwrap_or_default();
            if !changes.is_empty() {
                *current = current.updated(table, changes).with_context(context)?;
            }
            table.write(&keys, &current.rows).with_context(context)?;
        }
        Ok(())
    })
}

/// The rows of one table at the current tick. A row is encoded only when its value changes.
#[derive(Default)]
struct CurrentRows {
    /// The owner of each row, in ascending order.
    owners: Vec<Subject>,
    rows: Arc<EncodedRows>,
}

impl CurrentRows {
    /// Merges `changes` into a copy of the rows. `table` encodes the new values.
    fn updated<W>(&self, table: &mut TableWriter<W>, changes: ChangedValues) -> Result<Self>
    where
        W: Write + Send + 'static,
    {
        let mut owners = Vec::with_capacity(self.owners.len());
        let mut rows = EncodedRows::like(&self.rows);
        // The first old row that has been neither copied nor skipped.
        let mut next = 0;
        for (owner, value) in changes {
            // Copy the unchanged rows before this owner, and skip its own old row if it has one.
            let end = next + self.owners[next..].iter().take_while(|&&old| old < owner).count();
            owners.extend_from_slice(&self.owners[next..end]);
            rows.extend_from(&self.rows, next..end);
            next = end + usize::from(self.owners.get(end) == Some(&owner));
            if let Some(value) = value {
                owners.push(owner);
                table.encode(&[KeyCell::Word(&owner)], &value, &mut rows)?;
            }
        }
        owners.extend_from_slice(&self.owners[next..]);
        rows.extend_from(&self.rows, next..self.owners.len());
        Ok(Self { owners, rows: rows.into() })
    }
}

/// Calls `visit` with each tick and its diff from the previous one of `ticks`. The first diff is
/// from an empty world. Another thread reads the next worlds meanwhile.
fn for_each_diff(
    source: &mut Source,
    ticks: impl Iterator<Item = u64> + Send,
    mut visit: impl FnMut(&Registry, u64, &Diff) -> Result<()>,
) -> Result<()> {
    let registry = source.registry.clone();
    let (sender, worlds) = sync_channel(READ_AHEAD);
    thread::scope(|scope| {
        // The reading thread stops at a failed send, which means that an error has ended the loop.
        let mut reads = ticks.map(|tick| (tick, source.world(tick)));
        let send_all = move || reads.all(|read| sender.send(read).is_ok());
        thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, send_all)?;
        let mut previous = World::new();
        for (tick, world) in worlds {
            let diff = previous.diff(&world?);
            previous = diff.newer().clone();
            visit(&registry, tick, &diff)?;
        }
        Ok(())
    })
}

/// Encodes the values that may have changed in `diff`, grouped by the name of their component.
/// Components for which `is_wanted` is false are not read.
fn changed_values<'a>(
    registry: &'a Registry,
    diff: &'a Diff,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<BTreeMap<&'a str, ChangedValues<'a>>> {
    let mut by_name = BTreeMap::<_, ChangedValues>::new();
    for stream in streams(registry, diff)?.into_iter().filter(|stream| is_wanted(stream.name)) {
        let changes = by_name.entry(stream.name).or_default();
        let is_first_stream = changes.is_empty();
        for (owner, _, after) in stream.values {
            let value = after.map(|value| value.bytes(registry.limits.depth)).transpose()?;
            changes.push((Subject::of(owner), value));
        }
        // A stream has the changed values of one version of one component. A value that changes
        // version is removed in one stream and added in another, and the removal must come first.
        if !is_first_stream {
            changes.sort_by_key(|(owner, value)| (*owner, value.is_some()));
        }
    }
    Ok(by_name)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::tables::ColumnType;
    use crate::{Draft, Timeline};

    /// How many times a `Counted` has been encoded.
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
    fn a_table_reads_only_its_own_component() -> Result<()> {
        let mut registry = Registry::new();
        let mut draft = Draft::new();
        let mut timeline = Timeline::new();
        registry.register::<Counted>("counted")?;
        registry.register::<u64>("clock")?;
        let ids = draft.spawn_batch(vec![(Counted,); 1000]);
        for tick in 0..20 {
            draft.set_resource(tick);
            timeline.record(tick, draft.snapshot());
        }
        timeline.record(20, draft.set(ids[7], 7_u64).map(|()| draft.finish())?);
        let mut source = Source::new("", &registry, timeline);
        let selection = ExportSelection { component: Some("clock"), fields: &[] };
        let mut survey = Survey::new(selection, TableFormat::Csv);
        survey.add(&mut source, 0..=20)?;
        let (name, layout) = survey.finish()?.pop_first().unwrap();
        let keys = [("tick", ColumnType::up_to(20)), ("entity", ColumnType::Text)];
        let table = TableWriter::new(TableFormat::Csv, &keys, layout, Vec::new(), false)?;
        let mut tables = BTreeMap::from([(name, table)]);
        fill(&mut source, 0..=20, None, &mut tables)?;
        let text = tables.remove("clock").unwrap().finish()?;
        assert!(text.ends_with(b"19,world,19\n20,world,19\n20,7v0,7\n"));
        assert_eq!(ENCODED.load(Ordering::Relaxed), 0);
        Ok(())
    }
}
