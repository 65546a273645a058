//! `export`: tables for data tools.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, IsTerminal};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use twox_hash::XxHash3_128;

use super::arguments::Export;
use super::output::{Output, Verdict, with_progress, with_progress_unless_printing};
use super::unfinished::create;
use crate::debug::Input;
use crate::debug::tables::{Table, TableFormat, fill, survey};
use crate::files::Replacement;
use crate::reflect::Limits;

/// A table's file is opened each time that so much has gathered.
const BUFFER_BYTES: usize = 64 << 10;
/// The most that common file systems take.
const LONGEST_NAME: usize = 255;

pub fn export(arguments: &Export, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let format =
        arguments.format.unwrap_or(if out.json { TableFormat::Jsonl } else { TableFormat::Csv });
    let mut source = Input::new(&arguments.file, limits)?.open()?;
    let ticks = arguments.ticks.of(&source)?;
    let found = survey(&mut source, with_progress(&ticks), arguments.component.as_deref(), format)?;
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
        let writer = BufWriter::with_capacity(BUFFER_BYTES, create(&path(&name), arguments.force)?);
        tables.insert(name, Table { format, columns, is_terminal: false, writer });
    }
    fill(&mut source, with_progress(&ticks), &mut tables)?;
    for (name, table) in tables {
        let path = path(&name).display().to_string();
        let file = table.writer.into_inner().map_err(io::IntoInnerError::into_error);
        file.and_then(Replacement::commit).with_context(|| path.clone())?;
        out.either(&format!("wrote {path}"), &json!({"component": name, "path": path}))?;
    }
    Ok(Verdict::Fine)
}

/// A name from a file must not lead out of the folder, nor differ from another by case alone.
fn file_name(component: &str, format: TableFormat) -> String {
    let letters = component.bytes().enumerate().map(|(at, byte)| match byte {
        b'a'..=b'z' | b'0'..=b'9' | b'_' => char::from(byte).to_string(),
        b'.' | b'-' if at > 0 => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    });
    let (name, ending) =
        (String::from_iter(letters), if format == TableFormat::Csv { ".csv" } else { ".jsonl" });
    if name.len() + ending.len() <= LONGEST_NAME {
        return name + ending;
    }
    // No other name has a `~`.
    format!("{name:.180}~{:032x}{ending}", XxHash3_128::oneshot(component.as_bytes()))
}
