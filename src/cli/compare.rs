//! `diff` and `log`: what changed, and when.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::arguments::{Diff, Log};
use super::output::{Output, Verdict, when, with_progress_unless_printing};
use super::ticks::warn_of_shortfall;
use crate::debug::{Input, questions};
use crate::reflect::{Limits, changed_subjects, field_changes};

pub fn diff(arguments: &Diff, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let mut source = Input::new(&arguments.file, limits)?.open()?;
    let (older, newer) = if let Some(other) = &arguments.other {
        let mut other = Input::new(other, limits)?.open()?;
        let from = arguments.from.or(arguments.to.filter(|&tick| source.has(tick)));
        let to = arguments.to.or(arguments.from.filter(|&tick| other.has(tick)));
        let worlds = (source.world(source.or_last(from)?)?, other.world(other.or_last(to)?)?);
        warn_of_shortfall(&source, from);
        warn_of_shortfall(&other, to);
        worlds
    } else {
        let to = source.or_last(arguments.to)?;
        let from = arguments.from.or_else(|| source.before(to));
        let from = from
            .with_context(|| format!("no tick comes before {to}: give a second file, or --from"))?;
        let worlds = (source.world(from)?, source.world(to)?);
        warn_of_shortfall(&source, arguments.to);
        worlds
    };
    let mut verdict = Verdict::Fine;
    for subject in changed_subjects(&older, &newer) {
        for change in field_changes(&source.registry, [&older, &newer], subject)? {
            out.change(&change, "", json!({}))?;
            verdict = Verdict::Found;
        }
    }
    Ok(verdict)
}

pub fn log(arguments: &Log, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let Log { file, entity: subject, component, ticks } = arguments;
    let mut source = Input::new(file, limits)?.open()?;
    let ticks = ticks.of(&source)?;
    let ticks = with_progress_unless_printing(&ticks);
    let mut seen = false;
    let last = questions::log(&mut source, *subject, ticks, |moment, change| {
        if component.is_some() && change.field.as_ref().map(|it| &it.0) != component.as_ref() {
            return Ok(());
        }
        seen = true;
        let (prefix, context) = when(moment);
        out.change(&change, &prefix, context)
    })?;
    seen |= match component {
        Some(name) => subject.values(&source.registry, &last)?.iter().any(|it| it.name() == name),
        None => subject.exists(&last),
    };
    let with =
        component.as_ref().map_or(String::new(), |name| format!(" with a component {name:?}"));
    ensure!(seen, "there is no entity {subject}{with} in those ticks: `show` lists what there is");
    Ok(Verdict::Fine)
}
