//! What a study's program prints: lines of output and progress bars.
//!
//! Each line goes through [`printable`], since it may quote text from a file or from a user's
//! error.

use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::terminal::printable;

/// Writes a line to standard output.
pub fn print(line: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(line))
}

/// A bar that counts up to `ticks`. It shows only on a terminal, and clears itself when dropped.
pub fn progress_bar(ticks: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left");
    let bar = ProgressBar::new(ticks).with_finish(ProgressFinish::AndClear);
    bar.with_style(style.expect("the template is right"))
}
