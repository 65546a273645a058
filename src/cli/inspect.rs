//! `info`, `show` and `view`: what a file holds.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::arguments::{Info, Show, View};
use super::output::{NAME, Output, PLAIN, Verdict};
use super::ticks::warn_of_shortfall;
use crate::debug::Input;
use crate::debug::viewer::Server;
use crate::files::Ending;
use crate::reflect::{Limits, Registry, Subject};
use crate::world::World;

pub fn info(arguments: &Info, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let input = Input::new(&arguments.file, limits)?;
    let mut source = input.open()?;
    let ticks = source.ticks(..);
    let tick = source.or_last(arguments.tick)?;
    let world = source.world(tick)?;
    let mut types = BTreeMap::<_, (usize, usize)>::new();
    for subject in Subject::all(&world) {
        for value in subject.values(&source.registry, &world)? {
            let key = (subject == Subject::World, value.name().to_owned(), value.version());
            let (count, bytes) = types.entry(key).or_default();
            (*count, *bytes) = (*count + 1, *bytes + value.size());
        }
    }
    let (bytes, version) = input.size_and_format_version()?;
    let ending = source.reader.ending();
    let (kind, complete) = match (ending, source.reader.history()) {
        (Some(ending), _) => ("recording", ending == Ending::Complete),
        (None, Some(history)) => ("history", !history.is_cut),
        (None, None) => ("save", true),
    };
    let first = ticks[0];
    let last = ticks[ticks.len() - 1];
    let finished = source.reader.is_finished();
    let log = source.reader.log().with_context(|| source.name.clone())?;

    if out.json {
        let types = types.iter().map(|((resource, name, version), (count, bytes))| {
            json!({"component": name, "version": version, "resource": resource, "count": count, "bytes": bytes})
        });
        out.object(&json!({
            "kind": kind, "format_version": version, "bytes": bytes, "complete": complete,
            "finished": finished, "ticks": ticks.len(), "first_tick": first, "last_tick": last,
            "tick": tick, "entities": world.len(), "components": Vec::from_iter(types),
            "inputs": log.map(|it| it.inputs.len()),
        }))?;
        return Ok(Verdict::Fine);
    }
    out.text(&format!("{kind}, format version {version}, {bytes} bytes"))?;
    if ending.is_some() {
        let remark = match (complete, finished) {
            (false, _) => ", and then an incomplete one: run `verify`",
            (true, false) => "",
            (true, true) => ", where the run finished",
        };
        out.text(&format!("{} ticks, from {first} to {last}{remark}", ticks.len()))?;
    }
    if kind == "history" {
        out.text(&format!("{} steps, which count as ticks: see `steps`", ticks.len()))?;
    }
    if let Some(log) = log {
        let failed = if log.failed.is_some() { ", and one that failed" } else { "" };
        let count = log.inputs.len();
        let last = log.last_tick();
        out.text(&format!(
            "a replay, with {count} inputs up to tick {last}{failed}: see `inputs`"
        ))?;
    }
    out.text(&format!("{} entities at tick {tick}", world.len()))?;
    out.line(&[(NAME, "     count       bytes  version  name")])?;
    for ((resource, name, version), (count, bytes)) in types {
        let remark = if resource { " (resource)" } else { "" };
        out.text(&format!("{count:>10}  {bytes:>10}  {version:>7}  {name}{remark}"))?;
    }
    Ok(Verdict::Fine)
}

pub fn show(arguments: &Show, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let mut source = Input::new(&arguments.file, limits)?.open()?;
    let tick = source.or_last(arguments.tick)?;
    let world = source.world(tick)?;
    warn_of_shortfall(&source, arguments.tick);
    if let Some(subject) = arguments.entity {
        ensure!(
            subject.exists(&world),
            "there is no entity {subject} at tick {tick}: `log` tells if and when it lived"
        );
        print(&source.registry, &world, subject, out)?;
    } else {
        Subject::all(&world)
            .try_for_each(|subject| print(&source.registry, &world, subject, out))?;
    }
    Ok(Verdict::Fine)
}

pub fn view(View { file, other, port }: View, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let inputs = [file].into_iter().chain(other).map(|path| Input::new(&path, limits));
    let server = Server::for_files(inputs.collect::<Result<_, _>>()?, port.unwrap_or(0))?;
    let text = format!("Open {} in a browser. Ctrl-C stops the viewer.", server.url());
    out.either(&text, &json!({"url": server.url()}))?;
    out.flush()?;
    server.wait();
    Ok(Verdict::Fine)
}

fn print(registry: &Registry, world: &World, subject: Subject, out: &mut Output) -> Result<()> {
    let id = subject.entity(world);
    let values = subject.values(registry, world)?;
    let name = id.map_or(subject, Subject::Id).to_string();
    let guid = id.and_then(|id| Some(world.guid(id)?.to_string()));
    let parent = id.and_then(|id| Some(world.parent(id)?.to_string()));
    let children =
        Vec::from_iter(id.into_iter().flat_map(|id| world.children(id)).map(|it| it.to_string()));
    if out.json {
        let components = BTreeMap::from_iter(values.iter().map(|it| (it.name(), it.value())));
        return out.object(&json!({
            "entity": name, "guid": guid, "parent": parent, "children": children, "components": components,
        }));
    }
    let children = (!children.is_empty()).then(|| children.join(" "));
    let facts = [("guid", guid), ("parent", parent), ("children", children)].into_iter();
    let facts: String = facts.filter_map(|(key, it)| Some(format!("  {key} {}", it?))).collect();
    out.line(&[(NAME, &name), (PLAIN, &facts)])?;
    values.iter().try_for_each(|it| out.text(&format!("  {}: {}", it.name(), it.value())))
}
