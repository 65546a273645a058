//! Questions that take a pass over ticks. Each works for a short while, and then says in `next`
//! from which tick to ask again. So the page can show progress, and a search that nobody waits for
//! ends.

use std::iter::Peekable;
use std::ops::ControlFlow::{Break, Continue};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::{Value as Json, json};

use super::parameters::Parameters;
use crate::debug::fields::number;
use crate::debug::messages::{explained, shortened, where_they_differ};
use crate::debug::questions::{self, Change, Desync, Match, Moment, Position, Search};
use crate::debug::source::Source;
use crate::reflect::fields::full_name;
use crate::reflect::{Subject, Value, changed_subjects, field_changes};

const SLICE: Duration = Duration::from_millis(200);
const MAX_MATCHES: usize = 100;

/// Ticks, until the time is up. That runs from the second, since getting to the first takes a seek.
struct Slice<I: Iterator> {
    ticks: Peekable<I>,
    last: Option<u64>,
    start: Option<Instant>,
}

impl<I: Iterator<Item = u64>> Slice<I> {
    fn new(ticks: I) -> Self {
        Self { ticks: ticks.peekable(), last: None, start: None }
    }

    fn rest(&mut self) -> Option<String> {
        self.ticks.peek().map(u64::to_string)
    }
}

impl<I: Iterator<Item = u64>> Iterator for Slice<I> {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        if self.start.is_some_and(|start| start.elapsed() > SLICE) {
            return None;
        }
        self.start = self.start.or(self.last.map(|_| Instant::now()));
        self.ticks.next().inspect(|&tick| self.last = Some(tick))
    }
}

/// Each readable tick at which a field changed, all at once.
pub fn history(source: &mut Source, asked: &Parameters) -> Result<Json> {
    let ticks = source.reader.ticks();
    let mut points = Vec::new();
    let mut last = None;
    asked.field()?.values(source, ticks.range(..), |tick, value| {
        let Ok(value) = value else { return };
        let text = value.as_ref().map(Value::to_string);
        if std::mem::replace(&mut last, text) != last {
            points.push(point(tick, Ok(value)));
        }
    })?;
    Ok(points.into())
}

/// The points of a plot.
pub fn series(source: &mut Source, asked: &Parameters) -> Result<Json> {
    let ticks = source.reader.ticks();
    let mut points = Vec::new();
    let mut slice = Slice::new(ticks.range(asked.parse::<u64>("from")?..));
    asked.field()?.values(source, &mut slice, |tick, value| points.push(point(tick, value)))?;
    Ok(json!({"points": points, "until": slice.last.map(|tick| tick.to_string())}))
}

/// `mark` tells why there is no number, unless the field is missing or of another kind.
fn point(tick: u64, value: Result<Option<Value>>) -> Json {
    let mark = match &value {
        Ok(Some(Value::Float(x))) if !x.is_finite() => Some(x.to_string()),
        Ok(_) => None,
        Err(_) => Some("unreadable".into()),
    };
    let number = value.as_ref().ok().and_then(|it| number(it.as_ref()?));
    let cause = value.as_ref().err().map(explained);
    json!({"tick": tick.to_string(), "number": number, "mark": mark, "cause": cause})
}

/// The `next` or the `previous` change of a field from a moment, or the `last` that has led up to
/// it.
pub fn change(source: &mut Source, asked: &Parameters) -> Result<Json> {
    let field = asked.field()?;
    let ticks = source.reader.ticks();
    let tick = asked.parse("tick")?;
    let stage = asked.optional("stage")?;
    let from = asked.optional("from")?.unwrap_or(tick);
    let now = Position::new(tick, stage);
    // All changes of a tick are in view when no stage is chosen.
    let start = Position::new(tick, stage.or(Some(0)));
    let (found, next) = match asked.text("which") {
        "next" => {
            let mut slice = Slice::new(ticks.range(from..));
            (field.next_change(source, &mut slice, now)?, slice.rest())
        }
        which @ ("previous" | "last") => {
            let counts = |it| if which == "last" { it <= now } else { it < start };
            let ticks = source.lineage(tick);
            let window = ticks.window(tick, from);
            let next = ticks.before(*window.start()).map(|tick| tick.to_string());
            (field.last_change(source, ticks.range(window), counts)?, next)
        }
        which => bail!("{which:?} is not next, previous or last"),
    };
    let found = found.map(|Change { moment, before, after }| {
        let texts = [before, after].map(|it| it.map_or("(none)".into(), |it| it.to_string()));
        let [before, after] = where_they_differ(texts);
        let name = full_name(&field.component, &field.path);
        finding(&moment, Some(field.subject), &format!("{name}: {before} → {after}"))
    });
    Ok(json!({"next": next.filter(|_| found.is_none()), "found": Vec::from_iter(found)}))
}

/// Each moment at which a field begins to meet a condition.
pub fn find(source: &mut Source, asked: &Parameters) -> Result<Json> {
    let condition = asked.text("where").parse()?;
    let ticks = source.reader.ticks();
    let mut slice = Slice::new(ticks.range(asked.optional::<u64>("from")?.unwrap_or(0)..));
    let mut search = Search::new(&condition, asked.optional("entity")?);
    let mut found = Vec::new();
    search.onsets(source, &mut slice, |Match { moment, subject, component, path, value }| {
        let text = format!("{}: {}", full_name(component, path), shortened(&value.to_string()));
        found.push(finding(moment, Some(subject), &text));
        if found.len() < MAX_MATCHES { Continue(()) } else { Break(()) }
    })?;
    Ok(json!({"found": found, "next": slice.rest(), "doubt": search.doubt()}))
}

/// The first moment at which two runs differ.
pub fn parting([first, second]: [&mut Source; 2], from: u64) -> Result<Json> {
    let ours = first.reader.ticks();
    let theirs = second.reader.ticks();
    let mut slice = Slice::new(ours.range(from..).filter(|&tick| theirs.contains(tick)));
    let Some(Desync { tick, stage, worlds, .. }) = questions::desync([first, second], &mut slice)?
    else {
        let doubt = slice.last.is_none().then_some("the two runs have no tick in common");
        // From the last equal tick, which tells that the stages of the next began alike.
        let next = slice.rest().and(slice.last).map(|tick| tick.to_string());
        return Ok(json!({"found": [], "next": next, "doubt": doubt}));
    };
    let moment = Moment { tick, stage, is_start: false, since: None, is_jump: false };
    let worlds = worlds.each_ref();
    let mut found = finding(&moment, None, "only the ids that they have issued, or the policies");
    for subject in changed_subjects(worlds[0], worlds[1]) {
        if let Some(change) = field_changes(&first.registry, worlds, subject)?.first() {
            let name = change.field.as_ref().map(|(component, path)| full_name(component, path));
            let whole =
                if change.kind.ends_with("spawned") { "is in one only" } else { change.kind };
            found = finding(&moment, Some(subject), name.as_deref().unwrap_or(whole));
            break;
        }
    }
    Ok(json!({"found": [found], "next": null}))
}

fn finding(moment: &Moment, subject: Option<Subject>, text: &str) -> Json {
    json!({
        "tick": moment.tick.to_string(), "stage": moment.stage.as_ref().map(|&(at, _)| at),
        "when": moment.describe(), "entity": subject.map(|it| it.to_string()), "text": text,
    })
}
