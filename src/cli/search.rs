//! `find` and `why`: when something came to be, and through which system.

use std::ops::ControlFlow::{Break, Continue};

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::arguments::{Find, Why};
use super::output::{Output, Verdict, tell, when, with_progress_unless_printing};
use super::ticks::warn_of_shortfall;
use crate::debug::questions::{Change, Field, Match, Search};
use crate::debug::{Input, shortened};
use crate::reflect::fields::full_name;
use crate::reflect::{FieldChange, Limits};

pub fn find(arguments: &Find, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let Find { file, condition, entity, all, ticks } = arguments;
    let mut source = Input::new(file, limits)?.open()?;
    let ticks = ticks.of(&source)?;
    let mut search = Search::new(condition, *entity);
    let mut verdict = Verdict::Fine;
    search.matches(&mut source, with_progress_unless_printing(&ticks), |found| {
        let Match { moment, subject, component, path, value } = found;
        let name = full_name(component, path);
        let text = shortened(&value.to_string());
        let (prefix, mut object) = when(moment);
        (object["entity"], object["value"]) = (json!(subject.to_string()), json!(value));
        (object["component"], object["field"]) = (json!(component), json!(path));
        out.either(&format!("{prefix}{subject} {name}: {text}"), &object)?;
        verdict = Verdict::Found;
        Ok(if *all { Continue(()) } else { Break(()) })
    })?;
    if let Verdict::Fine = verdict {
        match search.doubt() {
            Some(doubt) if condition.lasts() => bail!(doubt),
            // That a component never appears may be just what was hoped for.
            Some(doubt) => tell("warning", &doubt),
            None => {}
        }
        let first = ticks[0];
        let last = ticks[ticks.len() - 1];
        let count = ticks.len();
        if last - first >= count as u64 {
            tell(
                "warning",
                &format!("the file has only {count} of the ticks from {first} to {last}"),
            );
        }
        if !out.json {
            out.text(&format!("no match from tick {first} to {last}"))?;
        }
    }
    Ok(verdict)
}

pub fn why(arguments: &Why, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let mut source = Input::new(&arguments.file, limits)?.open()?;
    let tick = source.or_last(arguments.tick)?;
    let world = source.world(tick)?;
    warn_of_shortfall(&source, arguments.tick);
    let field = Field::named(&source.registry, &world, arguments.entity, &arguments.field);
    let field = field.with_context(|| format!("at tick {tick}"))?;

    let ticks = source.lineage(tick);
    let mut last = tick;
    let Change { moment, before, after } = loop {
        let window = ticks.window(tick, last);
        if let Some(change) =
            field.last_change(&mut source, ticks.range(window.clone()), |_| true)?
        {
            break change;
        }
        last = ticks.before(*window.start()).expect("the first tick brings all that it has");
    };
    let Field { subject, component, path } = field;
    let change =
        FieldChange { subject, kind: "value", field: Some((component, path)), before, after };
    let (prefix, context) = when(&moment);
    out.change(&change, &prefix, context)?;
    Ok(Verdict::Fine)
}
