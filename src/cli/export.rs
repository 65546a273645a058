//! The `export` command, which writes a table for each component, with a row per tick and entity.
//!
//! The files are read twice. The first pass, the *survey*, finds the tables and their columns. The
//! second pass writes the rows.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use twox_hash::XxHash3_128;

use super::arguments::ExportArgs;
use super::output::{Output, with_progress, with_progress_unless};
use super::unfinished::create_output;
use crate::debug::Input;
use crate::debug::export::{ExportSelection, Survey, fill};
use crate::reflect::Limits;
use crate::tables::{ColumnType, TableFormat, TableLayout, TableWriter};

/// The longest file name, in bytes, that common file systems accept.
const MAX_FILE_NAME: usize = 255;

/// A file to export. It is closed between the passes, so that there can be thousands of files.
struct InputFile {
    input: Input,
    /// The ticks to export, in ascending order. There is at least one.
    ticks: Vec<u64>,
}

/// Writes each table to a file in the folder `--out`, or a single table to standard output.
pub fn export(args: &ExportArgs, limits: Limits, out: &mut Output) -> Result<()> {
    let default_format = if out.json { TableFormat::Jsonl } else { TableFormat::Csv };
    let format = args.format.unwrap_or(default_format);
    let is_terminal = args.out.is_none() && out.is_terminal;
    ensure!(!is_terminal || format != TableFormat::Parquet, "Parquet is no text: add --out");
    let selection = ExportSelection { component: args.component.as_deref(), fields: &args.fields };
    let mut survey = Survey::new(selection, format);
    let files = survey_files(args, limits, &mut survey)?;
    let layouts = survey.finish()?;

    let Some(folder) = &args.out else {
        ensure!(layouts.len() == 1, "those fields make {} tables: add --out", layouts.len());
        let tables = fill_tables(&files, layouts, format, is_terminal, |_| Ok(io::stdout()))?;
        return Ok(tables.into_values().try_for_each(|table| table.finish().map(drop))?);
    };
    std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    let path_of = |component: &str| folder.join(file_name(component, format));
    let create = |component: &str| create_output(&path_of(component), args.force);
    for (component, table) in fill_tables(&files, layouts, format, is_terminal, create)? {
        let path = path_of(&component).display().to_string();
        table.finish().and_then(|file| Ok(file.commit()?)).with_context(|| path.clone())?;
        out.either(&format!("wrote {path}"), &json!({"component": component, "path": path}))?;
    }
    Ok(())
}

/// The first pass: selects the ticks of each file, and adds them to `survey`.
fn survey_files(args: &ExportArgs, limits: Limits, survey: &mut Survey) -> Result<Vec<InputFile>> {
    let mut files = Vec::new();
    let mut seen = HashSet::new();
    let first = args.ticks.from.unwrap_or(0);
    let every = args.every;
    for path in &args.files {
        ensure!(seen.insert(path), "{} is given twice", path.display());
        let input = Input::new(path, limits)?;
        let mut source = input.open()?;
        let mut ticks = args.ticks.select(&source)?;
        ticks.retain(|tick| (tick - first) % every == 0);
        ensure!(!ticks.is_empty(), "{} has no tick at steps of {every} from {first}", source.name);
        survey.add(&mut source, with_progress(&ticks))?;
        files.push(InputFile { input, ticks });
    }
    Ok(files)
}

/// The second pass: begins a table for each of the `layouts`, and writes the rows of all `files`.
///
/// `create` opens the destination for the table of a component, and `is_terminal` tells whether
/// that is a terminal. The tables are returned by component, and must still be finished.
fn fill_tables<W: Write + Send + 'static>(
    files: &[InputFile],
    layouts: BTreeMap<String, TableLayout>,
    format: TableFormat,
    is_terminal: bool,
    create: impl Fn(&str) -> Result<W>,
) -> Result<BTreeMap<String, TableWriter<W>>> {
    let last_tick = files.iter().filter_map(|file| file.ticks.last().copied()).max().unwrap_or(0);
    let mut keys = vec![("tick", ColumnType::up_to(last_tick)), ("entity", ColumnType::Text)];
    // With several files, a column says which file each row came from.
    let has_run_column = files.len() > 1;
    if has_run_column {
        keys.insert(0, ("run", ColumnType::Text));
    }
    let mut tables = BTreeMap::new();
    for (component, layout) in layouts {
        let table = TableWriter::new(format, &keys, layout, create(&component)?, is_terminal)?;
        tables.insert(component, table);
    }
    for InputFile { input, ticks } in files {
        let mut source = input.open()?;
        let run = has_run_column.then(|| source.name.clone());
        fill(&mut source, with_progress_unless(is_terminal, ticks), run.as_deref(), &mut tables)?;
    }
    Ok(tables)
}

/// The file name for the table of `component`.
///
/// A component's name is untrusted, so all but a few safe bytes are percent-encoded. The result
/// cannot lead out of the folder, and no two results differ only in case.
fn file_name(component: &str, format: TableFormat) -> String {
    let escaped = component.bytes().enumerate().map(|(at, byte)| match byte {
        b'a'..=b'z' | b'0'..=b'9' | b'_' => char::from(byte).to_string(),
        // At the start, these would make a hidden file, or a name that looks like a flag.
        b'.' | b'-' if at > 0 => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    });
    let stem = String::from_iter(escaped);
    let name = format!("{stem}.{}", format.extension());
    if name.len() <= MAX_FILE_NAME {
        return name;
    }
    // Truncate the stem, so that there is ample room for a hash and the extension. `~` is escaped
    // above, so no short name can equal this one.
    let hash = XxHash3_128::oneshot(component.as_bytes());
    format!("{stem:.180}~{hash:032x}.{}", format.extension())
}
