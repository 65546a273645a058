//! `diff` and `log`: what changed, and when.

use anyhow::{Context, Result, ensure};
use serde_json::json;
use stillframe::World;

use super::Verdict;
use crate::arguments::{Diff, Log};
use crate::changes::{changed_subjects, changes};
use crate::output::{Output, with_progress_unless_printing};
use crate::source::Source;

pub fn diff(arguments: &Diff, out: &mut Output) -> Result<Verdict> {
    let mut source = Source::open(&arguments.file)?;
    let (older, newer) = if let Some(other) = &arguments.other {
        let mut other = Source::open(other)?;
        let from = arguments.from.or(arguments.to.filter(|&tick| source.has(tick)));
        let to = arguments.to.or(arguments.from.filter(|&tick| other.has(tick)));
        (source.world(source.or_last(from)?)?, other.world(other.or_last(to)?)?)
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
        let stages = frame.stages.into_iter().filter(|_| !last.is_empty() || tick != ticks[0]);
        let stages = Vec::from_iter(stages.map(|stage| (Some(stage.name), stage.world)));
        for (system, world) in stages.into_iter().chain([(None, frame.world)]) {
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
    ensure!(seen, "there is no entity {subject}{with} in those ticks: `show` lists what there is");
    Ok(Verdict::Fine)
}
