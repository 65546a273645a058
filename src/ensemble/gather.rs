//! Gathers a study's results into tables: `runs`, with a row for each run; `measures`, with a row
//! for each measured tick of each finished run; and perhaps `agents`, with a row for each agent at
//! those ticks.
//!
//! A table's columns must be known before its first row. So the results are read twice: first to
//! *survey* which fields occur, and then to write the rows. Only one result is in memory at a time.
//!
//! A *run* is one *scenario* (a row of parameters) under one *replicate* (a seed). A *measure* is
//! the value that the user's function computes from the world at a tick. A *layout* says which
//! columns a table has for the fields of such values.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::folder::Folder;
use super::outcome::Outcome;
use super::run::StudyRun;
use super::terminal::print;
use crate::files::Replacement;
use crate::reflect::Value;
use crate::tables::{ColumnType, EncodedRows, KeyCell, TableFormat, TableLayout, TableWriter};
use crate::terminal::{is_closed_pipe, print_to_stderr};

/// Writes the tables in the `wanted` format, prints their paths, and warns of anything suspicious.
/// Returns how many runs have no result.
pub fn write_tables(folder: &Folder, runs: &[StudyRun], wanted: TableFormat) -> Result<usize> {
    // Tables that exist in another format are rewritten too, or they would go stale.
    let is_due = |&format: &TableFormat| format == wanted || folder.table_paths(format)[0].exists();
    let formats = Vec::from_iter(TableFormat::value_variants().iter().copied().filter(is_due));
    let written = write_formats(folder, runs, &formats);
    // Another format may be unable to hold the results. That is an error, but it must not keep the
    // wanted tables from being written.
    if formats.len() > 1 && written.as_ref().is_err_and(|error| !is_closed_pipe(error)) {
        write_formats(folder, runs, &[wanted])?;
    }
    written
}

/// Writes the tables in each of these formats. Tables are replaced only after all rows are written.
fn write_formats(folder: &Folder, runs: &[StudyRun], formats: &[TableFormat]) -> Result<usize> {
    // For each format, the layouts of the parameters, of the measures and of the agents.
    let mut layouts = Vec::new();
    let has_parameters = runs.iter().any(|run| *run.parameters != Value::Null);
    for &format in formats {
        let parameters = if has_parameters { TableLayout::whole() } else { TableLayout::default() };
        layouts.push((format, parameters, TableLayout::whole(), TableLayout::whole()));
    }
    // Survey the results, and note the numbers of the runs that have one.
    let mut finished = HashSet::new();
    for run in runs {
        let result = folder.result(run)?;
        // JSON Lines has no columns, and so needs no survey.
        let to_survey = layouts.iter_mut().filter(|(format, ..)| format.has_columns());
        for (_, parameters, measures, agents) in to_survey {
            parameters.survey(&run.parameters.encode()).context("the parameters")?;
            for measure in result.iter().flat_map(|result| &result.measures) {
                measures.survey(&measure.encode()).context("the measure")?;
            }
            for agent in result.iter().flat_map(|result| &result.agents).flatten() {
                agents.survey(&agent.encode()).context("an agent")?;
            }
        }
        finished.extend(result.map(|_| run.number));
    }

    // Mark the folder as this study's first. Tables in an unmarked folder count as foreign.
    folder.claim()?;
    // Begin each table with its key columns, which come before those of the user's fields.
    let first_tick = folder.study.warm_up;
    let [run, scenario, replicate] =
        ["run", "scenario", "replicate"].map(|name| (name, ColumnType::up_to(runs.len() as u64)));
    let seed = ("seed", ColumnType::up_to(u64::MAX));
    let tick = ("tick", ColumnType::up_to(first_tick + folder.study.ticks));
    let run_keys = [run, scenario, replicate, seed, ("checksum", ColumnType::Text)];
    let mut tables = Vec::new();
    let tick_keys = [run, scenario, replicate, tick];
    for (format, parameters, measures, agents) in layouts {
        let columns = [(&run_keys[..], parameters), (&tick_keys, measures), (&tick_keys, agents)];
        let files = folder.table_paths(format).into_iter().zip(columns);
        let created =
            files.map(|(path, (keys, layout))| TableFile::create(path, format, keys, layout));
        tables.push(created.collect::<Result<Vec<_>>>()?);
    }

    // The scenarios that have results, and a hash of each distinct series of measures in each.
    let mut scenarios = HashSet::new();
    let mut distinct_series = HashSet::new();
    let hasher = RandomState::new();
    for run in runs {
        // A result that another process has added since the survey may not fit the columns.
        let result = if finished.contains(&run.number) { folder.result(run)? } else { None };
        let checksum = result.as_ref().map_or(KeyCell::Null, |done| KeyCell::Word(&done.checksum));
        let keys = [KeyCell::Number(run.seed.to_bits()), checksum];
        let series =
            Vec::from_iter(result.iter().flat_map(|done| &done.measures).map(Value::encode));
        let ticks = || result.iter().flat_map(Outcome::ticks).map(|tick| [KeyCell::Number(tick)]);
        for files in &mut tables {
            files[0].write(run, [(&keys, &run.parameters.encode())])?;
            files[1].write(run, ticks().zip(&series))?;
            for (tick, agents) in ticks().zip(result.iter().flat_map(|done| &done.agents)) {
                files[2].write(run, agents.iter().map(|agent| (&tick, agent.encode())))?;
            }
        }
        if result.is_some() {
            scenarios.insert(run.scenario);
            let agents = result.iter().flat_map(|done| done.agents.last()).flatten();
            let all = (
                series,
                result.iter().flat_map(Outcome::ticks).last(),
                Vec::from_iter(agents.map(Value::encode)),
            );
            distinct_series.insert((run.scenario, hasher.hash_one(all)));
        }
    }
    // Finish every table before printing, which fails if the reader of the output has gone.
    let paths: Result<Vec<_>> = tables.into_iter().flatten().map(TableFile::finish).collect();
    for path in paths? {
        print(&format!("wrote {}", path.display()))?;
    }

    let missing = runs.len() - finished.len();
    if missing > 0 {
        print_to_stderr(&format!(
            "warning: {missing} of {} runs are missing from the measures",
            runs.len()
        ));
    }
    // Some scenario has several results, yet no scenario has two whose measures differ.
    if finished.len() > scenarios.len() && distinct_series.len() == scenarios.len() {
        print_to_stderr(
            "warning: all replicates measure the same: do the systems draw from the `Seed` resource?",
        );
    }
    Ok(missing)
}

/// A table that is being written to a temporary file, which replaces `path` when it is finished.
struct TableFile {
    table: TableWriter<Replacement>,
    path: PathBuf,
}

impl TableFile {
    /// Begins a table with the columns `keys`, followed by the columns of `layout`.
    fn create(
        path: PathBuf,
        format: TableFormat,
        keys: &[(&'static str, ColumnType)],
        layout: TableLayout,
    ) -> Result<Self> {
        let create = || TableWriter::new(format, keys, layout, Replacement::begin(&path)?, false);
        Ok(Self { table: create().map_err(|error| error.in_file(&path))?, path })
    }

    /// Appends rows that begin with the numbers of `run`, its scenario and its replicate. Each item
    /// of `rows` has a row's other keys, and the encoded value that fills its remaining columns.
    fn write<'a>(
        &mut self,
        run: &StudyRun,
        rows: impl IntoIterator<Item = (impl AsRef<[KeyCell<'a>]>, impl AsRef<[u8]>)>,
    ) -> Result<()> {
        let mut encoded = EncodedRows::default();
        for (keys, value) in rows {
            self.table.encode(keys.as_ref(), value.as_ref(), &mut encoded)?;
        }
        let numbers = [run.number, run.scenario, run.replicate].map(KeyCell::Number);
        Ok(self
            .table
            .write(&numbers, &encoded.into())
            .map_err(|error| error.in_file(&self.path))?)
    }

    /// Completes the table and moves it into place. Returns its path.
    fn finish(self) -> Result<PathBuf> {
        let committed = self.table.finish().and_then(|file| Ok(file.commit()?));
        committed.map_err(|error| error.in_file(&self.path))?;
        Ok(self.path)
    }
}
