//! All that the command prints: results on standard output, and warnings, errors and progress bars
//! on standard error.
//!
//! Text from a file could contain terminal escape sequences, so all text passes through
//! [`printable`].

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use anstream::{AutoStream, ColorChoice};
use anyhow::Result;
use clap::builder::styling::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressIterator};
use serde_json::{Value as Json, json};

use crate::debug::questions::Moment;
use crate::debug::{shortened, where_they_differ};
use crate::reflect::fields::full_name;
use crate::reflect::{FieldChange, Value};
use crate::terminal::{print_to_stderr, printable};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();

/// The outcome of a command that ran without an error.
#[derive(PartialEq)]
pub enum Verdict {
    /// Exit code 0.
    Fine,
    /// Exit code 1: the command found differences, matches, conflicts or damage.
    Found,
}

/// Buffered standard output, which takes either text for people or, with `--json`, JSON objects.
pub struct Output {
    /// Whether `--json` was given.
    pub json: bool,
    /// Whether [`text`](Self::text) prints to standard error instead, and ignores a failure to
    /// write. `merge` sets it, since its standard output belongs to git.
    pub text_to_stderr: bool,
    /// Whether standard output is a terminal.
    pub is_terminal: bool,
    is_coloured: bool,
    writer: BufWriter<Stdout>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        let stdout = io::stdout();
        let is_terminal = stdout.is_terminal();
        let is_coloured = AutoStream::choice(&stdout) != ColorChoice::Never;
        let writer = BufWriter::new(stdout);
        Self { json, text_to_stderr: false, is_terminal, is_coloured, writer }
    }

    /// Prints one line made of styled pieces, whether or not `--json` was given.
    pub fn styled(&mut self, pieces: &[(Style, &str)]) -> Result<()> {
        for &(style, text) in pieces {
            let style = if self.is_coloured { style } else { PLAIN };
            write!(self.writer, "{style}{}{style:#}", printable(text))?;
        }
        Ok(writeln!(self.writer)?)
    }

    /// Prints a line for people. With `--json` it prints nothing.
    pub fn text(&mut self, text: &str) -> Result<()> {
        match (self.json, self.text_to_stderr) {
            (true, _) => {}
            (false, true) => print_to_stderr(text),
            (false, false) => self.styled(&[(PLAIN, text)])?,
        }
        Ok(())
    }

    /// Prints a JSON object on one line.
    pub fn object(&mut self, object: &Json) -> Result<()> {
        self.styled(&[(PLAIN, &object.to_string())])
    }

    /// Prints `object` if `--json` was given, and otherwise `text`.
    pub fn either(&mut self, text: &str, object: &Json) -> Result<()> {
        if self.json { self.object(object) } else { self.text(text) }
    }

    /// Prints one change to an entity or a resource, such as `7v0 health.hp: 30 -> 25`.
    ///
    /// As text, the line begins with `prefix`. As JSON, the change's keys are added to `object`.
    pub fn change(&mut self, change: &FieldChange, prefix: &str, mut object: Json) -> Result<()> {
        let FieldChange { subject, kind, field, before, after } = change;
        let subject = subject.to_string();
        if self.json {
            object["entity"] = json!(subject);
            object["kind"] = json!(kind);
            if let Some((component, path)) = field {
                object["component"] = json!(component);
                object["field"] = json!(path);
            }
            // An absent value gets no key, since `null` is a value that a field can have.
            for (key, value) in [("before", before), ("after", after)] {
                if let Some(value) = value {
                    object[key] = json!(value);
                }
            }
            return self.object(&object);
        }

        let what = match (field, *kind) {
            (Some((component, path)), "value") => full_name(component, path),
            (Some((component, _)), kind) => format!("{kind} of {component}"),
            (None, "order") => "children reordered".into(),
            (None, kind) => kind.into(),
        };
        let heading = [(PLAIN, prefix), (BOLD, &subject), (PLAIN, " "), (PLAIN, &what)];
        if before.is_none() && after.is_none() {
            return self.styled(&heading);
        }
        // A long list counts as one field, so the path does not say which item changed.
        let mut hint = String::new();
        if let (Some(Value::List(old)), Some(Value::List(new))) = (before, after)
            && let Some(at) = old.iter().zip(new).position(|(a, b)| a.encode() != b.encode())
        {
            hint = format!(" (first at [{at}])");
        }
        let [old, new] =
            where_they_differ([before.as_ref(), after.as_ref()].map(Value::text_or_none));
        let values = [(PLAIN, ": "), (RED, &old), (PLAIN, " -> "), (GREEN, &new), (PLAIN, &hint)];
        self.styled(&[&heading[..], &values].concat())
    }

    pub fn flush(&mut self) -> Result<()> {
        Ok(self.writer.flush()?)
    }
}

/// Describes a tick and system in both output forms: as the prefix of a line of text, such as
/// `tick 12 [combat]: `, and as a JSON object to which the caller adds more keys.
pub fn describe_moment(moment: &Moment) -> (String, Json) {
    let object = json!({"tick": moment.tick, "system": moment.system(), "since": moment.since});
    (format!("{}: ", moment.describe()), object)
}

/// Iterates over `ticks`, and draws a progress bar if standard error is a terminal.
pub fn with_progress(ticks: &[u64]) -> impl Iterator<Item = u64> {
    with_progress_unless(false, ticks)
}

/// Like [`with_progress`], but draws nothing if `is_hidden`. A command that prints to the terminal
/// while it works hides the bar, which would get mixed up with its lines.
pub fn with_progress_unless(is_hidden: bool, ticks: &[u64]) -> impl Iterator<Item = u64> {
    let target = if is_hidden { ProgressDrawTarget::hidden } else { ProgressDrawTarget::stderr };
    let bar = ProgressBar::with_draw_target(Some(ticks.len() as u64), target());
    ticks.iter().copied().progress_with(bar.with_finish(ProgressFinish::AndClear))
}

/// Prints `severity: message` to standard error, and shortens the message if it is very long.
pub fn report(severity: &str, message: &str) {
    // A message often has the form "path: entity: cause". Each part is shortened separately, so
    // that one long part cannot crowd out the others.
    let parts = Vec::from_iter(message.splitn(3, ": ").map(shortened));
    print_to_stderr(&format!("{severity}: {}", parts.join(": ")));
}
