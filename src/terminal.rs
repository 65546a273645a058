//! What the `stillframe` command and the program of a `Study` (an ensemble of runs) share when they
//! print.

use std::io::{self, Write};

use crate::files::FileError;

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn print_to_stderr(line: &str) {
    _ = writeln!(io::stderr(), "{}", printable(line));
}

/// Whether the reader of standard output has gone away, as `head` does when it has enough.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref().or_else(|| error.downcast_ref::<FileError>()?.io_error());
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// Makes untrusted text, such as a name from a file, safe to print on a terminal.
///
/// It replaces control characters and bidirectional overrides with escapes such as `\u001b`. JSON
/// has the same escapes, so a JSON string keeps its meaning.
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
