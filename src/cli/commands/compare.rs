//! `diff`, `log` and `desync`: what changed, and when.

use anyhow::{Context, Result, ensure};
use serde_json::json;
use stillframe::World;

use super::Verdict;
use crate::arguments::{Desync, Diff, Log};
use crate::changes::{changed_subjects, changes};
use crate::output::{Output, with_progress, with_progress_unless_printing};
use crate::source::{REGISTRY, Source, Subject};

pub fn diff(arguments: &Diff, out: &mut Output) -> Result<Verdict> {
    let mut source = Source::open(&arguments.file)?;
    let (older, newer) = if let Some(other) = &arguments.other {
        let mut other = Source::open(other)?;
        (source.world(source.or_last(arguments.from)?)?, other.world(other.or_last(arguments.to)?)?)
    } else {
        let to = source.or_last(arguments.to)?;
        let from = arguments.from.or_else(|| source.ticks(..to).pop());
        let from = from
            .with_context(|| format!("no tick comes before {to}: give a second file, or --from"))?;
        (source.world(from)?, source.world(to)?)
    };
    let mut verdict = Verdict::Fine;
    for subject in changed_subjects(&older, &newer) {
        for change in changes(&older, &newer, subject)? {
            change.print(out, "", json!({}))?;
            verdict = Verdict::Found;
        }
    }
    Ok(verdict)
}

pub fn log(arguments: &Log, out: &mut Output) -> Result<Verdict> {
    let Log { file, entity: subject, component, ticks } = arguments;
    let mut source = Source::open(file)?;
    let ticks = source.some_ticks(ticks.range())?;
    let mut last =
        source.ticks(..ticks[0]).pop().map_or(Ok(World::new()), |it| source.world(it))?;
    let mut seen = false;
    for tick in with_progress_unless_printing(&ticks) {
        let frame = source.frame(tick)?;
        // What the first tick of a file starts with is no system's doing.
        let steps = frame.steps.into_iter().filter(|_| !last.is_empty() || tick != ticks[0]);
        let steps = Vec::from_iter(steps.map(|(name, world)| (Some(name), world)));
        for (system, world) in steps.into_iter().chain([(None, frame.world)]) {
            let prefix = match &system {
                Some(system) => format!("tick {tick} [{system}]: "),
                None => format!("tick {tick}: "),
            };
            for change in changes(&last, &world, *subject)? {
                if component.is_none()
                    || change.place.as_ref().map(|it| &it.0) == component.as_ref()
                {
                    change.print(out, &prefix, json!({"tick": tick, "system": system}))?;
                    seen = true;
                }
            }
            last = world;
        }
    }
    seen |= match component {
        Some(name) => subject.value(&last, name)?.is_some(),
        None => subject.exists(&last),
    };
    let with =
        component.as_ref().map_or(String::new(), |name| format!(" with a component {name:?}"));
    ensure!(seen, "there is no entity {subject}{with} in those ticks");
    Ok(Verdict::Fine)
}

pub fn desync(arguments: &Desync, out: &mut Output) -> Result<Verdict> {
    let (mut first, mut second) =
        (Source::open(&arguments.first)?, Source::open(&arguments.second)?);
    let (mut ticks, theirs) = (first.ticks(..), second.ticks(..));
    ticks.retain(|tick| theirs.binary_search(tick).is_ok());
    ensure!(!ticks.is_empty(), "the two files have no tick in common");

    // The two share no pages, so comparing them would cost their size at every tick.
    let (mut a, mut b) = (REGISTRY.track(&World::new())?, REGISTRY.track(&World::new())?);
    let mut found = None;
    for tick in with_progress(&ticks) {
        if a.update(&first.world(tick)?)? != b.update(&second.world(tick)?)? {
            found = Some(tick);
            break;
        }
    }
    let Some(tick) = found else {
        let text = format!("no difference in the {} ticks that both have", ticks.len());
        out.either(&text, &json!({"desync": false, "ticks": ticks.len()}))?;
        return Ok(Verdict::Fine);
    };
    out.either(
        &format!("the first difference is at tick {tick}"),
        &json!({"desync": true, "tick": tick}),
    )?;
    let (a, b) = (a.world(), b.world());
    let only_second = b.ids().filter(|&id| !a.contains(id)).map(Subject::Id);
    let mut shown = false;
    for subject in Subject::all(a).chain(only_second) {
        for change in changes(a, b, subject)? {
            change.print(out, "  ", json!({"tick": tick}))?;
            shown = true;
        }
    }
    if !shown {
        let text = "  the entities are equal, but the policies or the ids issued so far are not";
        out.either(text, &json!({"tick": tick, "kind": "allocator"}))?;
    }
    Ok(Verdict::Found)
}
