//! The commands that list changes: `diff` compares two worlds, and `log` follows one entity.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::arguments::{DiffArgs, LogArgs};
use super::output::{Output, Verdict, describe_moment, with_progress_unless};
use super::ticks::warn_if_ends_early;
use crate::debug::{Input, Source, questions};
use crate::reflect::{Limits, changed_subjects, field_changes};

/// Prints each field that differs between two ticks of one file, or between two files.
pub fn diff(args: &DiffArgs, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let mut source = Input::new(&args.file, limits)?.open()?;
    let older;
    let newer;
    if let Some(other) = &args.other {
        let mut other = Input::new(other, limits)?.open()?;
        // If only one tick is given, it applies to both files, provided that both have it.
        let from = args.from.or(args.to.filter(|&tick| source.has(tick)));
        let to = args.to.or(args.from.filter(|&tick| other.has(tick)));
        older = source.world(source.tick_or_last(from)?)?;
        newer = other.world(other.tick_or_last(to)?)?;
        warn_if_ends_early(&source, from);
        warn_if_ends_early(&other, to);
    } else {
        let to = source.tick_or_last(args.to)?;
        let no_older = || format!("no tick comes before {to}: give a second file, or --from");
        older = source.world(args.from.or_else(|| source.before(to)).with_context(no_older)?)?;
        newer = source.world(to)?;
        warn_if_ends_early(&source, args.to);
    }
    let mut verdict = Verdict::Fine;
    for subject in changed_subjects(&older, &newer) {
        for change in field_changes(&source.registry, [&older, &newer], subject)? {
            out.change(&change, "", json!({}))?;
            verdict = Verdict::Found;
        }
    }
    Ok(verdict)
}

/// Prints every change of one entity, or of the world's resources, in a range of ticks.
///
/// Fails if the entity, or the component that was asked for, never exists in that range.
pub fn log(mut source: Source, args: &LogArgs, out: &mut Output) -> Result<()> {
    let LogArgs { entity, component, .. } = args;
    let ticks = args.ticks.select(&source)?;
    let ticks = with_progress_unless(out.is_terminal, &ticks);
    let mut has_changed = false;
    let last_world = questions::log(&mut source, *entity, ticks, |moment, change| {
        let changed_component = change.field.as_ref().map(|(name, _)| name);
        if component.is_some() && changed_component != component.as_ref() {
            return Ok(());
        }
        has_changed = true;
        let (prefix, object) = describe_moment(moment);
        out.change(&change, &prefix, object)
    })?;

    // Whatever exists in the range without ever changing is still there in the last world.
    let advice = "in those ticks: `show` lists what there is";
    if let Some(name) = component {
        let values = entity.values(&source.registry, &last_world)?;
        let exists = has_changed || values.iter().any(|value| value.name() == name);
        ensure!(exists, "there is no entity {entity} with a component {name:?} {advice}");
    } else {
        ensure!(has_changed || entity.exists(&last_world), "there is no entity {entity} {advice}");
    }
    Ok(())
}
