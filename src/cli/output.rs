//! Writing to the terminal and to pipes.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use anstream::{AutoStream, ColorChoice};
use anyhow::Result;
use clap::builder::styling::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressIterator};
use serde_json::json;

use crate::debug::questions::Moment;
use crate::debug::{shortened, where_they_differ};
use crate::reflect::fields::full_name;
use crate::reflect::{FieldChange, Value};
use crate::tables::printable;

pub const PLAIN: Style = Style::new();
pub const NAME: Style = Style::new().bold();
const REMOVED: Style = AnsiColor::Red.on_default();
const ADDED: Style = AnsiColor::Green.on_default();

/// How a command that met no trouble ends.
pub enum Verdict {
    Fine,
    /// It found a difference, or damage.
    Found,
}

/// Standard output. All text from a file goes through [`printable`] here.
pub struct Output {
    pub json: bool,
    /// Whether text goes to standard error instead, where nobody need read it.
    pub talks_aside: bool,
    coloured: bool,
    writer: BufWriter<Stdout>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        let coloured = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        Self { json, talks_aside: false, coloured, writer: BufWriter::new(io::stdout()) }
    }

    pub fn line(&mut self, parts: &[(Style, &str)]) -> Result<()> {
        for &(style, text) in parts {
            let style = if self.coloured { style } else { PLAIN };
            write!(self.writer, "{style}{}{style:#}", printable(text))?;
        }
        Ok(writeln!(self.writer)?)
    }

    pub fn text(&mut self, text: &str) -> Result<()> {
        if self.talks_aside {
            _ = writeln!(io::stderr(), "{}", printable(text));
            return Ok(());
        }
        self.line(&[(PLAIN, text)])
    }

    pub fn object(&mut self, object: &serde_json::Value) -> Result<()> {
        self.text(&object.to_string())
    }

    /// The object if JSON is wanted, and otherwise the text.
    pub fn either(&mut self, text: &str, object: &serde_json::Value) -> Result<()> {
        if self.json { self.object(object) } else { self.text(text) }
    }

    /// Prints a line after `prefix`, or an object with the fields of `context`.
    pub fn change(
        &mut self,
        change: &FieldChange,
        prefix: &str,
        mut context: serde_json::Value,
    ) -> Result<()> {
        let FieldChange { subject, kind, field, before, after } = change;
        if self.json {
            (context["entity"], context["kind"]) = (json!(subject.to_string()), json!(kind));
            if let Some((component, path)) = field {
                (context["component"], context["field"]) = (json!(component), json!(path));
            }
            for (key, value) in [("before", before), ("after", after)] {
                if let Some(value) = value {
                    context[key] = json!(value);
                }
            }
            return self.object(&context);
        }
        let what = match (field, *kind) {
            (Some((component, path)), "value") => full_name(component, path),
            (Some((component, _)), kind) => format!("{kind} of {component}"),
            (None, "order") => "children reordered".into(),
            (None, kind) => kind.into(),
        };
        let start = [(PLAIN, prefix), (NAME, &subject.to_string()), (PLAIN, &format!(" {what}"))];
        if before.is_none() && after.is_none() {
            return self.line(&start);
        }
        let place = first_other_item([before, after]).map(|at| format!(" (first at [{at}])"));
        let [before, after] = where_they_differ(
            [before, after].map(|it| it.as_ref().map_or("(none)".into(), Value::to_string)),
        );
        let rest = [(PLAIN, ": "), (REMOVED, &before), (PLAIN, " -> "), (ADDED, &after)];
        self.line(&[&start[..], &rest, &[(PLAIN, &place.unwrap_or_default())]].concat())
    }

    pub fn flush(&mut self) -> Result<()> {
        Ok(self.writer.flush()?)
    }
}

/// A long list is one field, so its path does not tell where it differs.
fn first_other_item(sides: [&Option<Value>; 2]) -> Option<usize> {
    let [Some(Value::List(before)), Some(Value::List(after))] = sides else { return None };
    before.iter().zip(after).position(|(a, b)| a.encode() != b.encode())
}

/// What a line begins with, or the first keys of its object.
pub fn when(moment: &Moment) -> (String, serde_json::Value) {
    let object = json!({"tick": moment.tick, "system": moment.system(), "since": moment.since});
    (format!("{}: ", moment.describe()), object)
}

/// Goes through ticks, with a bar on standard error if that is a terminal.
pub fn with_progress(ticks: &[u64]) -> impl Iterator<Item = u64> {
    progress(ticks, true)
}

/// The same for work that prints as it goes, where a bar would get in the way of the lines.
pub fn with_progress_unless_printing(ticks: &[u64]) -> impl Iterator<Item = u64> {
    progress(ticks, !io::stdout().is_terminal())
}

pub fn progress(ticks: &[u64], shown: bool) -> impl Iterator<Item = u64> {
    let target = if shown { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
    let bar = ProgressBar::with_draw_target(Some(ticks.len() as u64), target);
    ticks.iter().copied().progress_with(bar.with_finish(ProgressFinish::AndClear))
}

/// Writes a line to standard error. The path, the entity and the cause are shortened separately.
pub fn tell(kind: &str, message: &str) {
    let parts = message.splitn(3, ": ").map(shortened);
    _ = writeln!(io::stderr(), "{kind}: {}", printable(&Vec::from_iter(parts).join(": ")));
}
