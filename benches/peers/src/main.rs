//! Runs Stillframe beside hecs and `bevy_ecs`, and prints a Markdown table.

mod agents;
mod battle;
mod chart;
mod contestants;
mod data;
mod heap;
mod race;
mod report;
mod seeks;
mod tags;
mod workloads;

use std::error::Error;
use std::fs;

use report::Report;

const USAGE: &str =
    "arguments: [--size ENTITIES] [--chart FILE.svg] [PART OF A ROW'S NAME | A WHOLE NAME$]...";

fn main() -> Result<(), Box<dyn Error>> {
    let mut filters = Vec::new();
    let mut size = None;
    let mut chart = None;
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--size" => {
                size = Some(arguments.next().and_then(|text| text.parse().ok()).ok_or(USAGE)?)
            }
            "--chart" => chart = Some(arguments.next().ok_or(USAGE)?),
            flag if flag.starts_with('-') => return Err(USAGE.into()),
            _ => filters.push(argument),
        }
    }
    let mut report = Report::new(filters, size);
    battle::run(&mut report);
    tags::run(&mut report);
    agents::run(&mut report);
    workloads::run(&mut report);
    if report.rows.is_empty() {
        return Err("no row has that name and size".into());
    }
    if let Some(path) = chart {
        fs::write(path, chart::svg(&report.rows))?;
    }
    Ok(())
}
