//! The two tables of a study: a row for each run, and a row for each tick of each run.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;

use anyhow::{Context, Result};

use super::folder::{Folder, TABLES};
use super::run::Run;
use crate::files::Replacement;
use crate::reflect::Value;
use crate::tables::{ColumnType, EncodedRows, KeyCell, Layout, Table, TableFormat};

#[derive(Default)]
pub struct Findings {
    /// How many runs have no result.
    pub missing: usize,
    /// Whether there are replicates, and those of each scenario have the same measures.
    pub ignores_seed: bool,
}

/// It holds one result at a time.
pub fn gather(folder: &Folder, runs: &[Run], format: TableFormat) -> Result<Findings> {
    let has_parameters = runs.iter().any(|run| *run.parameters != Value::Null);
    let mut parameters = if has_parameters { Layout::whole() } else { Layout::default() };
    let mut measures = Layout::whole();
    let mut are_done = Vec::new();
    for run in runs {
        let result = folder.result(run)?;
        if format.has_columns() {
            parameters.survey(&run.parameters.encode()).context("the parameters")?;
            let mut all = result.iter().flat_map(|it| &it.measures);
            all.try_for_each(|it| measures.survey(&it.encode())).context("the measure")?;
        }
        are_done.push(result.is_some());
    }

    folder.claim()?;
    let paths = TABLES.map(|table| folder.table_file(table, format));
    let begin = |path: &Path, own_keys: &[_], layout| {
        let names =
            ["run", "scenario", "replicate"].map(|it| (it, ColumnType::up_to(runs.len() as u64)));
        let keys = [&names, own_keys].concat();
        let table = || Table::new(format, &keys, layout, Replacement::begin(path)?, false);
        table().map_err(|error| error.in_file(path))
    };
    let first_tick = folder.study.warm_up;
    let run_keys = [("seed", ColumnType::up_to(u64::MAX)), ("checksum", ColumnType::Text)];
    let tick_keys = [("tick", ColumnType::up_to(first_tick + folder.study.ticks))];
    let mut of_runs = begin(&paths[0], &run_keys, parameters)?;
    let mut of_ticks = begin(&paths[1], &tick_keys, measures)?;

    let mut courses = HashSet::new();
    for (run, &is_done) in runs.iter().zip(&are_done) {
        // One that another process has finished meanwhile was not surveyed.
        let result = if is_done { folder.result(run)? } else { None };
        let names = [run.number, run.scenario, run.replicate].map(KeyCell::Number);
        let checksum = result.as_ref().map_or(KeyCell::Null, |it| KeyCell::Word(&it.checksum));
        let mut row = EncodedRows::default();
        let mut ticks = EncodedRows::default();
        let keys = [KeyCell::Number(run.seed.to_bits()), checksum];
        of_runs.encode(&keys, &run.parameters.encode(), &mut row)?;
        if let Some(result) = &result {
            let mut course = DefaultHasher::new();
            for (tick, measure) in (first_tick..=u64::MAX).zip(&result.measures) {
                let measure = measure.encode();
                course.write(&measure);
                of_ticks.encode(&[KeyCell::Number(tick)], &measure, &mut ticks)?;
            }
            courses.insert((run.scenario, course.finish()));
        }
        of_runs.write(&names, &row.into()).map_err(|error| error.in_file(&paths[0]))?;
        of_ticks.write(&names, &ticks.into()).map_err(|error| error.in_file(&paths[1]))?;
    }
    for (table, path) in [of_runs, of_ticks].into_iter().zip(&paths) {
        table.finish().and_then(|file| Ok(file.commit()?)).map_err(|error| error.in_file(path))?;
    }
    let done = are_done.iter().filter(|&&is_done| is_done).count();
    let scenarios = HashSet::<_>::from_iter(courses.iter().map(|it| it.0)).len();
    Ok(Findings {
        missing: runs.len() - done,
        ignores_seed: done > scenarios && courses.len() == scenarios,
    })
}
