//! `export`: tables for data tools.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, IsTerminal};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::arguments::Export;
use super::output::{Output, Verdict, create, with_progress, with_progress_unless_printing};
use crate::debug::Source;
use crate::debug::tables::{Table, TableFormat, fill, survey};

pub fn export(arguments: &Export, out: &mut Output) -> Result<Verdict> {
    let format =
        arguments.format.unwrap_or(if out.json { TableFormat::Jsonl } else { TableFormat::Csv });
    let mut source = Source::open(&arguments.file)?;
    let ticks = source.some_ticks(arguments.ticks.range()?)?;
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

/// A name from a file must not lead out of the folder, nor differ from another by case alone.
fn file_name(component: &str, format: TableFormat) -> String {
    let letters = component.bytes().enumerate().map(|(at, byte)| match byte {
        b'a'..=b'z' | b'0'..=b'9' | b'_' => char::from(byte).to_string(),
        b'.' | b'-' if at > 0 => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    });
    String::from_iter(letters) + if format == TableFormat::Csv { ".csv" } else { ".jsonl" }
}
