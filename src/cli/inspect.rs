//! The commands that show what a file holds: `info`, `show` and `view`.
//!
//! A [`Subject`] is whatever has values: an entity with its components, or the world with its
//! resources.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::arguments::ShowArgs;
use super::output::{BOLD, Output, PLAIN};
use super::ticks::warn_if_ends_early;
use crate::debug::viewer::Server;
use crate::debug::{Input, Source};
use crate::reflect::Subject;
use crate::world::World;

/// Prints a summary of a file: its kind, its ticks, and the count and size of each component type
/// at `tick`, which defaults to the last.
pub fn info(input: &Input, tick: Option<u64>, out: &mut Output) -> Result<()> {
    let mut source = input.open()?;
    let tick = source.tick_or_last(tick)?;
    let world = source.world(tick)?;
    // The key sorts components before resources, and then by name and version.
    let mut totals = BTreeMap::<_, (usize, usize)>::new();
    for subject in Subject::all(&world) {
        for value in subject.values(&source.registry, &world)? {
            let key = (subject == Subject::World, value.name().to_owned(), value.version());
            let (count, bytes) = totals.entry(key).or_default();
            *count += 1;
            *bytes += value.size();
        }
    }
    let (bytes, version) = input.size_and_format_version()?;
    let kind = match (source.reader.ending(), source.reader.history()) {
        (Some(_), _) => "recording",
        (None, Some(_)) => "history",
        (None, None) => "save",
    };
    let is_complete = source.ending_problem().is_none();
    let is_finished = source.reader.is_finished();
    let ticks = source.ticks(..);
    let first = ticks[0];
    let last = ticks[ticks.len() - 1];
    let log = source.reader.log().with_context(|| source.name.clone())?;

    if out.json {
        let components = totals.iter().map(|((is_resource, name, version), (count, bytes))| {
            json!({
                "component": name, "version": version, "resource": is_resource,
                "count": count, "bytes": bytes,
            })
        });
        return out.object(&json!({
            "kind": kind, "format_version": version, "bytes": bytes, "complete": is_complete,
            "finished": is_finished, "ticks": ticks.len(), "first_tick": first, "last_tick": last,
            "tick": tick, "entities": world.len(), "components": Vec::from_iter(components),
            "inputs": log.map(|log| log.inputs.len()),
        }));
    }

    out.text(&format!("{kind}, format version {version}, {bytes} bytes"))?;
    if kind == "recording" {
        let remark = match (is_complete, is_finished) {
            (false, _) => ", and then an incomplete one: run `verify`",
            (true, false) => "",
            (true, true) => ", where the run finished",
        };
        out.text(&format!("{} ticks, from {first} to {last}{remark}", ticks.len()))?;
    } else if kind == "history" {
        out.text(&format!("{} steps, which count as ticks: see `steps`", ticks.len()))?;
    }
    if let Some(log) = log {
        let inputs = format!("{} inputs up to tick {}", log.inputs.len(), log.last_tick());
        let failed = if log.failed.is_some() { ", and one that failed" } else { "" };
        out.text(&format!("a replay, with {inputs}{failed}: see `inputs`"))?;
    }
    out.text(&format!("{} entities at tick {tick}", world.len()))?;
    out.styled(&[(BOLD, "     count       bytes  version  name")])?;
    for ((is_resource, name, version), (count, bytes)) in totals {
        let remark = if is_resource { " (resource)" } else { "" };
        out.text(&format!("{count:>10}  {bytes:>10}  {version:>7}  {name}{remark}"))?;
    }
    Ok(())
}

/// Prints one subject, or all of them, at a tick.
pub fn show(mut source: Source, args: &ShowArgs, out: &mut Output) -> Result<()> {
    let tick = source.tick_or_last(args.tick)?;
    let world = source.world(tick)?;
    warn_if_ends_early(&source, args.tick);
    let mut print = |subject| print_subject(&source, &world, subject, out);
    let Some(subject) = args.entity else { return Subject::all(&world).try_for_each(print) };
    ensure!(
        subject.exists(&world),
        "there is no entity {subject} at tick {tick}: `log` tells if and when it lived"
    );
    print(subject)
}

/// Serves the browser viewer for one or two files, until the process is killed.
pub fn view(inputs: Vec<Input>, port: Option<u16>, out: &mut Output) -> Result<()> {
    // For port 0, the system picks a free port.
    let server = Server::for_files(inputs, port.unwrap_or(0))?;
    let text = format!("Open {} in a browser. Ctrl-C stops the viewer.", server.url());
    out.either(&text, &json!({"url": server.url()}))?;
    // The address must appear before this thread blocks.
    out.flush()?;
    server.wait();
    Ok(())
}

/// Prints an entity with its GUID, parent, children and components, or the world's resources.
fn print_subject(source: &Source, world: &World, subject: Subject, out: &mut Output) -> Result<()> {
    let id = subject.entity(world);
    let values = subject.values(&source.registry, world)?;
    // An entity that was asked for by its GUID is still printed under its id.
    let name = id.map_or(subject, Subject::Id).to_string();
    let guid = id.and_then(|id| world.guid(id));
    let parent = id.and_then(|id| world.parent(id));
    let children = Vec::from_iter(id.into_iter().flat_map(|id| world.children(id)));
    if out.json {
        let by_name = BTreeMap::from_iter(values.iter().map(|value| (value.name(), value.value())));
        return out.object(&json!({
            "entity": name, "guid": guid, "parent": parent, "children": children,
            "components": by_name,
        }));
    }
    let mut details = String::new();
    details.extend(guid.map(|guid| format!("  guid {guid}")));
    details.extend(parent.map(|parent| format!("  parent {parent}")));
    if !children.is_empty() {
        details += "  children";
        details.extend(children.iter().map(|child| format!(" {child}")));
    }
    out.styled(&[(BOLD, &name), (PLAIN, &details)])?;
    values.iter().try_for_each(|value| out.text(&format!("  {}: {}", value.name(), value.value())))
}
