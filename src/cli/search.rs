//! The commands that search a recording: `find` goes forward to where a condition is met, and `why`
//! goes back to the last change of a field.

use std::ops::ControlFlow::{Break, Continue};

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::arguments::{FindArgs, WhyArgs};
use super::output::{Output, Verdict, describe_moment, report, with_progress_unless};
use super::ticks::warn_if_ends_early;
use crate::debug::questions::{ConditionSearch, Field, FieldTransition, Match};
use crate::debug::{Source, shortened};
use crate::reflect::FieldChange;
use crate::reflect::fields::full_name;

/// Prints the first match of the condition, or every match with `--all`.
pub fn find(mut source: Source, args: &FindArgs, out: &mut Output) -> Result<Verdict> {
    let ticks = args.ticks.select(&source)?;
    let mut search = ConditionSearch::new(&args.condition, args.entity);
    let mut has_matched = false;
    search.matches(&mut source, with_progress_unless(out.is_terminal, &ticks), |found| {
        let Match { moment, subject, component, path, value } = found;
        let (prefix, mut object) = describe_moment(moment);
        object["entity"] = json!(subject.to_string());
        object["component"] = json!(component);
        object["field"] = json!(path);
        object["value"] = json!(value);
        let name = full_name(component, path);
        let value = shortened(&value.to_string());
        out.either(&format!("{prefix}{subject} {name}: {value}"), &object)?;
        has_matched = true;
        Ok(if args.all { Continue(()) } else { Break(()) })
    })?;
    if has_matched {
        return Ok(Verdict::Found);
    }

    // If no value could have matched, as when the field is misspelled, "no match" would mislead.
    // For a comparison or `is not finite` that is an error.
    match search.likely_mistake() {
        Some(mistake) if args.condition.is_state() => bail!(mistake),
        // With `appears` or `goes`, the user may be hoping that the component never exists.
        Some(mistake) => report("warning", &mistake),
        None => {}
    }
    let count = ticks.len();
    let first = ticks[0];
    let last = ticks[count - 1];
    // If the file has gaps, a match may have been in a tick that was not recorded.
    if last - first >= count as u64 {
        let message = format!("the file has only {count} of the ticks from {first} to {last}");
        report("warning", &message);
    }
    out.text(&format!("no match from tick {first} to {last}"))?;
    Ok(Verdict::Fine)
}

/// Prints the last change of a field at or before a tick, with the system that made the change.
pub fn why(mut source: Source, args: &WhyArgs, out: &mut Output) -> Result<()> {
    let tick = source.tick_or_last(args.tick)?;
    let world = source.world(tick)?;
    warn_if_ends_early(&source, args.tick);
    let field = Field::named(&source.registry, &world, args.entity, &args.field)
        .with_context(|| format!("at tick {tick}"))?;

    // A recording is only fast to read forward. So step back in windows of growing size, and read
    // each window forward. `lineage` has all the ticks, or in a saved undo history only `tick` and
    // its ancestors.
    let lineage = source.lineage(tick);
    let mut window_end = tick;
    let FieldTransition { moment, before, after } = loop {
        let window = lineage.window(tick, window_end);
        let window_start = *window.start();
        if let Some(change) = field.last_change(&mut source, lineage.range(window), |_| true)? {
            break change;
        }
        window_end = lineage.before(window_start).expect("the first tick adds all of its fields");
    };
    let Field { subject, component, path } = field;
    let field = Some((component, path));
    let (prefix, object) = describe_moment(&moment);
    out.change(&FieldChange { subject, kind: "value", field, before, after }, &prefix, object)
}
