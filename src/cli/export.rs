//! `export`: tables for data tools.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use twox_hash::XxHash3_128;

use super::arguments::Export;
use super::output::{Output, Verdict, progress};
use super::unfinished::create;
use crate::debug::Input;
use crate::debug::export::{Choice, Survey, fill};
use crate::reflect::Limits;
use crate::tables::{ColumnType, Table, TableFormat};

/// The most that common file systems take.
const LONGEST_NAME: usize = 255;

/// One of the files. It is opened anew for each pass, so that there can be thousands.
struct Run {
    input: Input,
    ticks: Vec<u64>,
}

pub fn export(arguments: &Export, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let format =
        arguments.format.unwrap_or(if out.json { TableFormat::Jsonl } else { TableFormat::Csv });
    let is_terminal = arguments.out.is_none() && io::stdout().is_terminal();
    ensure!(!is_terminal || format != TableFormat::Parquet, "Parquet is no text: add --out");
    let choice = Choice { component: arguments.component.as_deref(), fields: &arguments.fields };
    let mut survey = Survey::new(choice, format);
    let runs = survey_all(arguments, limits, &mut survey)?;
    let layouts = survey.finish()?;

    let last_tick = runs.iter().filter_map(|run| run.ticks.last().copied()).max().unwrap_or(0);
    let keys = [
        ("run", ColumnType::Text),
        ("tick", ColumnType::up_to(last_tick)),
        ("entity", ColumnType::Text),
    ];
    let keys = &keys[usize::from(runs.len() == 1)..];

    let Some(folder) = &arguments.out else {
        ensure!(layouts.len() == 1, "those fields make {} tables: add --out", layouts.len());
        let mut tables = BTreeMap::new();
        for (name, layout) in layouts {
            tables.insert(name, Table::new(format, keys, layout, io::stdout(), is_terminal)?);
        }
        fill_all(&runs, &mut tables, !is_terminal)?;
        tables.into_values().try_for_each(|table| table.finish().map(drop))?;
        return Ok(Verdict::Fine);
    };
    std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    let path = |name: &str| folder.join(file_name(name, format));
    let mut tables = BTreeMap::new();
    for (name, layout) in layouts {
        let file = create(&path(&name), arguments.force)?;
        tables.insert(name, Table::new(format, keys, layout, file, false)?);
    }
    fill_all(&runs, &mut tables, true)?;
    for (name, table) in tables {
        let path = path(&name).display().to_string();
        table.finish().and_then(|file| Ok(file.commit()?)).with_context(|| path.clone())?;
        out.either(&format!("wrote {path}"), &json!({"component": name, "path": path}))?;
    }
    Ok(Verdict::Fine)
}

fn survey_all(arguments: &Export, limits: Limits, survey: &mut Survey) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    let mut seen = HashSet::new();
    let first = arguments.ticks.from.unwrap_or(0);
    let every = arguments.every;
    for path in &arguments.files {
        ensure!(seen.insert(path), "{} is given twice", path.display());
        let input = Input::new(path, limits)?;
        let mut source = input.open()?;
        let mut ticks = arguments.ticks.of(&source)?;
        ticks.retain(|tick| (tick - first) % every == 0);
        let name = &source.name;
        ensure!(!ticks.is_empty(), "{name} has no tick at steps of {every} from {first}");
        survey.add(&mut source, progress(&ticks, true))?;
        runs.push(Run { input, ticks });
    }
    Ok(runs)
}

fn fill_all<W: Write + Send + 'static>(
    runs: &[Run],
    tables: &mut BTreeMap<String, Table<W>>,
    shows_progress: bool,
) -> Result<()> {
    runs.iter().try_for_each(|Run { input, ticks }| {
        let mut source = input.open()?;
        let name = (runs.len() > 1).then(|| source.name.clone());
        fill(&mut source, progress(ticks, shows_progress), name.as_deref(), tables)
    })
}

/// A name from a file must not lead out of the folder, nor differ from another by case alone.
fn file_name(component: &str, format: TableFormat) -> String {
    let letters = component.bytes().enumerate().map(|(at, byte)| match byte {
        b'a'..=b'z' | b'0'..=b'9' | b'_' => char::from(byte).to_string(),
        b'.' | b'-' if at > 0 => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    });
    let name = String::from_iter(letters);
    let ending = format!(".{}", format.extension());
    if name.len() + ending.len() <= LONGEST_NAME {
        return name + &ending;
    }
    // No other name has a `~`.
    format!("{name:.180}~{:032x}{ending}", XxHash3_128::oneshot(component.as_bytes()))
}
