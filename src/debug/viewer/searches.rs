//! The viewer's answers to requests that read many ticks. The *page* is the viewer's code in the
//! browser. A *stage* is the world within a tick, after one system.
//!
//! A search works for a short while, and then answers with the tick from which to continue, as
//! `next`. The page sends that back as the parameter `from`. So the page can show progress, and a
//! search ends by itself when nobody waits for it any more.

use std::iter::Peekable;
use std::ops::ControlFlow::{Break, Continue};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::{Value as Json, json};

use super::Parameters;
use crate::debug::fields::as_float;
use crate::debug::questions::{
    Condition, ConditionSearch, Desync, FieldTransition, Match, Moment, Position, desync,
};
use crate::debug::{Source, Ticks, explained, shortened, where_they_differ};
use crate::reflect::fields::full_name;
use crate::reflect::{Subject, Value, changed_subjects, field_changes};

/// How long one request searches. The page then shows progress about five times a second.
const TIME_LIMIT: Duration = Duration::from_millis(200);
/// The most matches in one answer, which is as many as the page lists.
const MAX_MATCHES: usize = 100;

/// What a search is asked for.
pub struct Scope<'a> {
    parameters: &'a Parameters,
    /// No later tick is read, even if the search's reader has one.
    pub last_tick: u64,
}

impl<'a> Scope<'a> {
    /// The parameter `to` may end the search before `last_tick`.
    pub fn new(parameters: &'a Parameters, last_tick: u64) -> Result<Self> {
        let last_tick = parameters.optional("to")?.unwrap_or(last_tick).min(last_tick);
        Ok(Self { parameters, last_tick })
    }

    /// Those of `ticks` from the parameter `from` on, or else from `default`.
    fn onward<'t>(
        &self,
        ticks: &'t Ticks,
        default: u64,
    ) -> Result<TimedTicks<impl Iterator<Item = u64> + 't>> {
        let from = self.parameters.optional("from")?.unwrap_or(default);
        Ok(TimedTicks::new(ticks.range(from..=self.last_tick)))
    }
}

/// An iterator over ticks that ends early when [`TIME_LIMIT`] is up.
struct TimedTicks<I: Iterator> {
    ticks: Peekable<I>,
    /// The last tick that was yielded.
    last_yielded: Option<u64>,
    /// When the second tick was yielded. The first is not timed, since reading it takes a seek.
    start: Option<Instant>,
}

impl<I: Iterator<Item = u64>> TimedTicks<I> {
    fn new(ticks: I) -> Self {
        Self { ticks: ticks.peekable(), last_yielded: None, start: None }
    }

    /// The first tick that has not been yielded, or `None` if all have been.
    fn resume_at(&mut self) -> Option<String> {
        self.ticks.peek().map(u64::to_string)
    }
}

impl<I: Iterator<Item = u64>> Iterator for TimedTicks<I> {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        let is_timed = self.last_yielded.is_some();
        if is_timed && self.start.get_or_insert_with(Instant::now).elapsed() > TIME_LIMIT {
            return None;
        }
        self.last_yielded = Some(self.ticks.next()?);
        self.last_yielded
    }
}

/// A point for each readable tick at which a field changed. It reads the whole run in one request.
/// This is for scripts: the page asks for [`series`] instead.
pub fn history(source: &mut Source, scope: &Scope) -> Result<Json> {
    let ticks = source.reader.ticks();
    let mut points = Vec::new();
    let mut last_text = None;
    scope.parameters.field()?.values(source, ticks.range(..=scope.last_tick), |tick, value| {
        let Ok(value) = value else { return };
        // `values` also reports the first tick, and the first after an unreadable one.
        let text = value.as_ref().map(Value::to_string);
        if text != last_text {
            last_text = text;
            points.push(point(tick, Ok(value)));
        }
    })?;
    Ok(points.into())
}

/// The points of a field's plot, from the tick `from` on. `until` is the last tick that was read.
/// In an undo history, it follows only the branch that leads to the step `to`.
pub fn series(source: &mut Source, scope: &Scope) -> Result<Json> {
    let ticks = source.lineage(scope.last_tick);
    let mut timed = scope.onward(&ticks, 0)?;
    let mut points = Vec::new();
    let field = scope.parameters.field()?;
    field.values(source, &mut timed, |tick, value| points.push(point(tick, value)))?;
    Ok(json!({"points": points, "until": timed.last_yielded.map(|tick| tick.to_string())}))
}

/// The time and the copied bytes of each system, at each tick from `from` on. `until` is the last
/// tick that was read.
pub fn costs(source: &mut Source, scope: &Scope) -> Result<Json> {
    let ticks = source.reader.ticks();
    let mut timed = scope.onward(&ticks, 0)?;
    let weights = source.registry.weights();
    let mut rows = Vec::new();
    for tick in &mut timed {
        let Some(costs) = source.reader.costs(tick, &weights)? else { continue };
        let systems = Vec::from_iter(costs.systems.iter().map(|system| {
            json!({"name": system.name, "seconds": system.time.as_secs_f64(), "bytes": system.bytes})
        }));
        rows.push(json!({"tick": tick.to_string(), "seconds": costs.time.as_secs_f64(), "systems": systems}));
    }
    Ok(json!({"rows": rows, "until": timed.last_yielded.map(|tick| tick.to_string())}))
}

/// One point of a plot. If the value is not finite or its tick cannot be read, the point has a
/// `mark` in place of a `number`. If the field is missing or is not a number, it has neither.
fn point(tick: u64, value: Result<Option<Value>>) -> Json {
    let cause = value.as_ref().err().map(explained);
    let (number, mark) = match value.map(|value| as_float(&value?)) {
        Ok(Some(x)) if !x.is_finite() => (None, Some(x.to_string())),
        Ok(number) => (number, None),
        Err(_) => (None, Some("unreadable".into())),
    };
    json!({"tick": tick.to_string(), "number": number, "mark": mark, "cause": cause})
}

/// Finds one change of a field, relative to the `tick` and the `stage` in view. The parameter
/// `which` is one of:
///
/// - `next`: the first change after them.
/// - `previous`: the latest change before them.
/// - `last`: the latest change up to and including them, which explains the value in view.
pub fn change(source: &mut Source, scope: &Scope) -> Result<Json> {
    let parameters = scope.parameters;
    let field = parameters.field()?;
    let tick = parameters.parse("tick")?;
    let stage = parameters.optional("stage")?;
    let from = parameters.optional("from")?.unwrap_or(tick);
    // If no stage is selected, all the stages of the tick are in view.
    let view_start = Position::new(tick, stage.or(Some(0)));
    let view_end = Position::new(tick, stage);
    let (found, next) = match parameters.text("which") {
        "next" => {
            let ticks = source.reader.ticks();
            let mut timed = scope.onward(&ticks, tick)?;
            let is_later = |change: &FieldTransition| change.moment.position() > view_end;
            let ends_search = |read: &Result<FieldTransition>| read.as_ref().map_or(true, is_later);
            let found = field.changes(source, &mut timed).find(ends_search);
            (found.transpose()?, timed.resume_at())
        }
        which @ ("previous" | "last") => {
            let counts = |at| if which == "last" { at <= view_end } else { at < view_start };
            // Runs are read forward, so go back by one window of ticks for each request.
            let ticks = source.lineage(tick);
            let window = ticks.window(tick, from);
            let next = ticks.before(*window.start()).map(|tick| tick.to_string());
            (field.last_change(source, ticks.range(window), counts)?, next)
        }
        which => bail!("{which:?} is not next, previous or last"),
    };
    let Some(FieldTransition { moment, before, after }) = found else {
        return Ok(json!({"next": next, "found": []}));
    };
    if field.component.is_empty() {
        let text = if after.is_some() { "is spawned" } else { "is despawned" };
        return Ok(json!({"next": null, "found": [finding(&moment, Some(field.subject), text)]}));
    }
    let to_text = |value: Option<Value>| Value::text_or_none(value.as_ref());
    let [before, after] = where_they_differ([before, after].map(to_text));
    let text = format!("{}: {before} → {after}", full_name(&field.component, &field.path));
    Ok(json!({"next": null, "found": [finding(&moment, Some(field.subject), &text)]}))
}

/// Finds each moment at which a field begins to meet the condition `where`. The answer's `doubt`
/// says what is probably wrong with the condition, if no field could have met it.
pub fn find(source: &mut Source, scope: &Scope) -> Result<Json> {
    let condition: Condition = scope.parameters.text("where").parse()?;
    let ticks = source.reader.ticks();
    let mut timed = scope.onward(&ticks, 0)?;
    let mut search = ConditionSearch::new(&condition, scope.parameters.optional("entity")?);
    let mut found = Vec::new();
    search.onsets(source, &mut timed, |Match { moment, subject, component, path, value }| {
        let text = format!("{}: {}", full_name(component, path), shortened(&value.to_string()));
        found.push(finding(moment, Some(subject), &text));
        if found.len() < MAX_MATCHES { Continue(()) } else { Break(()) }
    })?;
    // Without a tick to read, the search has seen no field, and so cannot judge the condition.
    let doubt = timed.last_yielded.and_then(|_| search.likely_mistake());
    let failure = source.reader.failure().filter(|failure| failure.frame.tick <= scope.last_tick);
    let note = failure.map(|failure| format!("The run ends in a failure: {}", failure.message));
    Ok(json!({"found": found, "next": timed.resume_at(), "doubt": doubt, "note": note}))
}

/// Finds the first moment at which two runs differ within `range`, and names the first
/// thing that differs there.
pub fn first_difference(
    [first, second]: [&mut Source; 2],
    range: RangeInclusive<u64>,
) -> Result<Json> {
    let ours = first.reader.ticks();
    let theirs = second.reader.ticks();
    let mut timed = TimedTicks::new(ours.range(range).filter(|&tick| theirs.contains(tick)));
    let Some(Desync { tick, stage, worlds, .. }) = desync([first, second], &mut timed)? else {
        let doubt = timed.last_yielded.is_none().then_some("the two runs have no tick in common");
        // Continue at the last equal tick, and not after it. `desync` names a stage only if it has
        // itself seen that the tick before is equal.
        let next = timed.resume_at().and(timed.last_yielded).map(|tick| tick.to_string());
        return Ok(json!({"found": [], "next": next, "doubt": doubt}));
    };
    let moment = Moment { tick, stage, since: None };
    // This text stays if no entity or resource differs. A checksum also covers which ids a world
    // has issued, and its policies for making ids and GUIDs.
    let mut found = finding(&moment, None, "only the ids that they have issued, or the policies");
    for subject in changed_subjects(&worlds[0], &worlds[1]) {
        if let Some(change) = field_changes(&first.registry, worlds.each_ref(), subject)?.first() {
            let text = match &change.field {
                Some((component, path)) => &full_name(component, path),
                None if matches!(change.kind, "spawned" | "despawned") => "is in one only",
                None => change.kind,
            };
            found = finding(&moment, Some(subject), text);
            break;
        }
    }
    Ok(json!({"found": [found], "next": null}))
}

/// One result of a search, as the `Finding` of `assets/api.js`.
fn finding(moment: &Moment, subject: Option<Subject>, text: &str) -> Json {
    json!({
        "tick": moment.tick.to_string(), "stage": moment.stage.as_ref().map(|&(index, _)| index),
        "when": moment.describe(), "entity": subject.map(|id| id.to_string()), "text": text,
    })
}
