//! The tables of a run: one for each component, with a row for each tick and entity.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::sync::Arc;
use std::sync::mpsc::sync_channel;
use std::thread;

use anyhow::{Context, Result, bail, ensure};

use super::STACK_BYTES;
use super::fields::path_in;
use super::source::Source;
use crate::change::Diff;
use crate::files::FileError;
use crate::reflect::path::{Miss, locate};
use crate::reflect::{Registry, Subject, streams};
use crate::tables::{EncodedRows, KeyCell, Layout, Table, TableFormat};
use crate::world::World;

/// How many worlds may wait for their turn.
const READ_AHEAD: usize = 4;

/// What is to be exported. With neither part, that is everything.
pub struct Choice<'a> {
    pub component: Option<&'a str>,
    /// Names such as `health.hp`. Beside a `component`, `hp` will do.
    pub fields: &'a [String],
}

/// A first pass, over what changes, finds the tables and their columns.
pub struct Survey<'a> {
    choice: Choice<'a>,
    format: TableFormat,
    layouts: BTreeMap<String, Layout>,
    /// The chosen fields that no value has had yet, each with its nearest miss and how far that
    /// got.
    unmet: BTreeMap<&'a str, Option<(usize, String)>>,
    /// The components in which no chosen field has been found yet.
    barren: BTreeSet<String>,
}

/// The owners whose value of one name may have changed, in order, each with the value that it has
/// now.
type Changes<'a> = Vec<(Subject, Option<Cow<'a, [u8]>>)>;

impl<'a> Choice<'a> {
    fn has(&self, name: &str) -> bool {
        let has_field = || self.fields.iter().any(|field| self.path(field, name).is_some());
        self.component.map_or_else(|| self.fields.is_empty() || has_field(), |only| only == name)
    }

    fn path(&self, field: &'a str, name: &str) -> Option<&'a str> {
        path_in(field, name).or(self.component.and(Some(field)))
    }

    fn layout(&self, name: &str) -> Layout {
        let mut paths = Vec::<String>::new();
        for path in self.fields.iter().filter_map(|field| self.path(field, name)) {
            if !paths.iter().any(|it| it == path) {
                paths.push(path.into());
            }
        }
        if paths.is_empty() { Layout::whole() } else { Layout::of(paths) }
    }
}

impl<'a> Survey<'a> {
    pub fn new(choice: Choice<'a>, format: TableFormat) -> Self {
        let unmet = choice.fields.iter().map(|field| (&**field, None)).collect();
        Self { choice, format, layouts: BTreeMap::new(), unmet, barren: BTreeSet::new() }
    }

    pub fn add(
        &mut self,
        source: &mut Source,
        ticks: impl Iterator<Item = u64> + Send,
    ) -> Result<()> {
        each_diff(source, ticks, |registry, _, diff| {
            for (name, all) in changes(registry, diff, |it| self.choice.has(it))? {
                // A resource's fields come after those of components.
                let (resource, rest) =
                    all.split_at(all.partition_point(|it| it.0 == Subject::World));
                let values =
                    Vec::from_iter(rest.iter().chain(resource).filter_map(|it| it.1.as_deref()));
                self.take(name, &values).with_context(|| format!("{name:?}"))?;
            }
            Ok(())
        })
    }

    /// The layout of each table, by the name of its component. There must be some.
    pub fn finish(mut self) -> Result<BTreeMap<String, Layout>> {
        if let Some((field, reason)) = self.unmet.pop_first() {
            let reason =
                reason.map_or("there is no such component: `info` lists them".into(), |it| it.1);
            bail!("nothing in those ticks has {field}: {reason}");
        }
        ensure!(
            !self.layouts.is_empty(),
            "there is no such component in those ticks: `info` lists them"
        );
        self.layouts.retain(|name, _| !self.barren.contains(name));
        Ok(self.layouts)
    }

    fn take(&mut self, name: &str, values: &[&[u8]]) -> Result<()> {
        if values.is_empty() {
            return Ok(());
        }
        if !self.choice.fields.is_empty() && !self.layouts.contains_key(name) {
            self.barren.insert(name.into());
        }
        for field in self.choice.fields {
            let is_sought = self.unmet.contains_key(&**field) || self.barren.contains(name);
            let Some(path) = self.choice.path(field, name).filter(|_| is_sought) else { continue };
            let misses: Option<Vec<_>> = values.iter().map(|it| locate(it, path).err()).collect();
            let Some(miss) = misses.and_then(|all| all.into_iter().max_by_key(Miss::reach)) else {
                self.unmet.remove(&**field);
                self.barren.remove(name);
                continue;
            };
            let nearest = self.unmet.get_mut(&**field);
            if let Some(nearest) =
                nearest.filter(|it| it.as_ref().is_none_or(|it| it.0 < miss.reach()))
            {
                *nearest = Some((miss.reach(), format!("in {name:?}, {}", miss.explain())));
            }
        }
        let layout = self.layouts.entry(name.into()).or_insert_with(|| self.choice.layout(name));
        if self.format.has_columns() {
            values.iter().try_for_each(|value| layout.survey(value))?;
        }
        Ok(())
    }
}

/// The second pass. Each row has the key `run` if that is given, and then the tick and the entity.
pub fn fill<W: Write + Send + 'static>(
    source: &mut Source,
    ticks: impl Iterator<Item = u64> + Send,
    run: Option<&str>,
    tables: &mut BTreeMap<String, Table<W>>,
) -> Result<()> {
    let mut standing = Vec::from_iter(tables.keys().map(|_| Standing::default()));
    each_diff(source, ticks, |registry, tick, diff| {
        let mut changes = changes(registry, diff, |it| tables.contains_key(it))?;
        let keys =
            Vec::from_iter(run.map(KeyCell::Text).into_iter().chain([KeyCell::Number(tick)]));
        tables.iter_mut().zip(&mut standing).try_for_each(|((name, table), standing)| {
            let changes = changes.remove(&**name).filter(|it| !it.is_empty());
            let updated = changes.map_or(Ok(()), |changes| standing.update(table, changes));
            let written = updated.and_then(|()| table.write(&keys, &standing.rows));
            written.with_context(|| format!("the table of {name:?}"))
        })
    })
}

/// The rows of one table at one tick. A row is encoded when it changes, and otherwise copied.
#[derive(Default)]
struct Standing {
    owners: Vec<Subject>,
    rows: Arc<EncodedRows>,
}

impl Standing {
    fn update<W: Write + Send + 'static>(
        &mut self,
        table: &mut Table<W>,
        changes: Changes,
    ) -> Result<(), FileError> {
        let mut owners = Vec::with_capacity(self.owners.len());
        let mut rows = EncodedRows::like(&self.rows);
        let mut next = 0;
        for (owner, value) in changes {
            let kept =
                next..next + self.owners[next..].iter().take_while(|&&it| it < owner).count();
            next = kept.end + usize::from(self.owners.get(kept.end) == Some(&owner));
            owners.extend_from_slice(&self.owners[kept.clone()]);
            rows.extend_from(&self.rows, kept);
            if let Some(value) = value {
                owners.push(owner);
                table.encode(&[KeyCell::Word(&owner)], &value, &mut rows)?;
            }
        }
        owners.extend_from_slice(&self.owners[next..]);
        rows.extend_from(&self.rows, next..self.owners.len());
        *self = Self { owners, rows: rows.into() };
        Ok(())
    }
}

/// Visits each tick with its diff from the last, while another thread reads the next.
fn each_diff(
    source: &mut Source,
    ticks: impl Iterator<Item = u64> + Send,
    mut visit: impl FnMut(&Registry, u64, &Diff) -> Result<()>,
) -> Result<()> {
    let registry = source.registry.clone();
    let (sender, worlds) = sync_channel(READ_AHEAD);
    thread::scope(|scope| {
        let read =
            move || ticks.map(|tick| (tick, source.world(tick))).all(|it| sender.send(it).is_ok());
        thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, read)?;
        let mut last = World::new();
        worlds.into_iter().try_for_each(|(tick, world)| {
            let diff = last.diff(&world?);
            last = diff.newer().clone();
            visit(&registry, tick, &diff)
        })
    })
}

fn changes<'a>(
    registry: &'a Registry,
    diff: &'a Diff,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<BTreeMap<&'a str, Changes<'a>>> {
    let mut by_name = BTreeMap::<_, Changes>::new();
    for stream in streams(registry, diff)?.into_iter().filter(|it| is_wanted(it.name)) {
        let all = by_name.entry(stream.name).or_default();
        let is_first = all.is_empty();
        for (owner, _, after) in stream.values {
            let value = after.map(|it| it.bytes(registry.limits.depth)).transpose()?;
            all.push((Subject::of(owner), value));
        }
        // A value that passes to another version goes in one stream, and comes in another.
        if !is_first {
            all.sort_by_key(|(owner, value)| (*owner, value.is_some()));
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
        let mut source = Source { name: String::new(), registry, reader: Box::new(timeline) };
        let choice = Choice { component: Some("clock"), fields: &[] };
        let mut survey = Survey::new(choice, TableFormat::Csv);
        survey.add(&mut source, 0..=20)?;
        let (name, layout) = survey.finish()?.pop_first().unwrap();
        let keys = [("tick", ColumnType::up_to(20)), ("entity", ColumnType::Text)];
        let table = Table::new(TableFormat::Csv, &keys, layout, Vec::new(), false)?;
        let mut tables = BTreeMap::from([(name, table)]);
        fill(&mut source, 0..=20, None, &mut tables)?;
        let text = tables.remove("clock").unwrap().finish()?;
        assert!(text.ends_with(b"19,world,19\n20,world,19\n20,7v0,7\n"));
        assert_eq!(ENCODED.load(Ordering::Relaxed), 0);
        Ok(())
    }
}
