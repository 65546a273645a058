//! Writing to the terminal, to pipes and to new files.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::path::Path;

use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use clap::builder::styling::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressIterator};

pub const PLAIN: Style = Style::new();
pub const NAME: Style = Style::new().bold();
pub const REMOVED: Style = AnsiColor::Red.on_default();
pub const ADDED: Style = AnsiColor::Green.on_default();

/// Standard output. All text from a file goes through [`printable`] here.
pub struct Output {
    pub json: bool,
    coloured: bool,
    writer: BufWriter<Stdout>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        let coloured = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        Self { json, coloured, writer: BufWriter::new(io::stdout()) }
    }

    pub fn line(&mut self, parts: &[(Style, &str)]) -> Result<()> {
        for &(style, text) in parts {
            let style = if self.coloured { style } else { PLAIN };
            write!(self.writer, "{style}{}{style:#}", printable(text))?;
        }
        Ok(writeln!(self.writer)?)
    }

    pub fn text(&mut self, text: &str) -> Result<()> {
        self.line(&[(PLAIN, text)])
    }

    pub fn object(&mut self, object: &serde_json::Value) -> Result<()> {
        self.text(&object.to_string())
    }

    /// The object if JSON is wanted, and otherwise the text.
    pub fn either(&mut self, text: &str, object: &serde_json::Value) -> Result<()> {
        if self.json { self.object(object) } else { self.text(text) }
    }

    pub fn flush(&mut self) -> Result<()> {
        Ok(self.writer.flush()?)
    }
}

/// Writes what could steer a terminal as `\u001b`, which inside a JSON string means the same.
pub fn printable(text: &str) -> String {
    let is_bidi = |letter| matches!(letter, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() || is_bidi(letter) {
            safe += &format!("\\u{:04x}", u32::from(letter));
        } else {
            safe.push(letter);
        }
    }
    safe
}

/// Goes through ticks, with a bar on standard error if that is a terminal.
pub fn with_progress(ticks: &[u64]) -> impl Iterator<Item = u64> {
    progress(ticks, true)
}

/// The same for work that prints as it goes, where a bar would get in the way of the lines.
pub fn with_progress_unless_printing(ticks: &[u64]) -> impl Iterator<Item = u64> {
    progress(ticks, !io::stdout().is_terminal())
}

fn progress(ticks: &[u64], shown: bool) -> impl Iterator<Item = u64> {
    let target = if shown { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
    let bar = ProgressBar::with_draw_target(Some(ticks.len() as u64), target);
    ticks.iter().copied().progress_with(bar.with_finish(ProgressFinish::AndClear))
}

/// A file that appears whole when it is committed, or not at all.
pub fn create(path: &Path, force: bool) -> Result<AtomicWriteFile> {
    let exists = path.symlink_metadata().is_ok();
    ensure!(force || !exists, "{} exists: add --force to replace it", path.display());
    AtomicWriteFile::open(path).with_context(|| path.display().to_string())
}
