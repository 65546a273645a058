//! What a study's program prints: lines of output, messages and progress bars.
//!
//! Each line goes through [`printable`], since it may quote text from a file or from a user's
//! error.

use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::tables::printable;

/// Writes a line to standard output.
pub fn print(line: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(line))
}

/// Writes a line to standard error. It ignores errors, so the runs go on even if nobody reads it.
pub fn tell(line: &str) {
    _ = writeln!(io::stderr(), "{}", printable(line));
}

/// Whether a write failed because the reader has gone, as `head` does.
pub fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

/// A bar that counts up to `ticks`. It shows only on a terminal, and clears itself when dropped.
pub fn progress_bar(ticks: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left");
    let bar = ProgressBar::new(ticks).with_finish(ProgressFinish::AndClear);
    bar.with_style(style.expect("the template is right"))
}
