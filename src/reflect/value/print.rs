//! Prints a [`Plain`] value as JSON text, on one line or indented.
//!
//! A `Plain` is a CBOR value that uses only what JSON can express. Each `input` is such bytes, and
//! is advanced past the value that is printed.

use std::fmt::{self, Display};

use super::plain::{Plain, PlainRef};
use crate::reflect::cbor::Token;

/// A list or an object whose text takes more bytes than this is spread over several lines.
const WIDTH: usize = 100;
/// A list of up to this many numbers stays on one line however wide it is. That fits a 4×4 matrix.
const NUMBERS_IN_A_ROW: usize = 16;

impl Plain {
    /// Prints short lists and objects on one line and spreads long ones, so that an edit changes
    /// few lines. `indent` is the indentation of the line on which the value begins.
    pub fn write_pretty(&self, out: &mut Vec<u8>, indent: usize) {
        write_pretty(&mut &*self.0, out, indent);
    }
}

impl Display for Plain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        write_inline(&mut &*self.0, &mut text, usize::MAX);
        f.write_str(str::from_utf8(&text).map_err(|_| fmt::Error)?)
    }
}

/// Prints the next value on one line. Gives up and returns `false` as soon as `out` is longer than
/// `max_len`.
fn write_inline(input: &mut &[u8], out: &mut Vec<u8>, max_len: usize) -> bool {
    let start = *input;
    let token = Token::take(input);
    if let Some([open, close]) = brackets(token) {
        out.push(open);
        for at in 0..token.parts() {
            // The parts of an object alternate between keys and values.
            if at > 0 {
                out.extend(if open == b'{' && at % 2 == 1 { b": " } else { b", " });
            }
            if !write_inline(input, out, max_len) {
                return false;
            }
        }
        out.push(close);
    } else {
        serde_json::to_writer(&mut *out, &PlainRef(start)).expect("a scalar is JSON");
    }
    out.len() <= max_len
}

/// Prints the next value on one line if it fits, and otherwise with a line for each item.
fn write_pretty(input: &mut &[u8], out: &mut Vec<u8>, indent: usize) {
    let start = out.len();
    let mut rest = *input;
    let token = Token::take(&mut rest);
    // A scalar or a short list of numbers stays on one line, however wide it is.
    let Some([open, close]) = brackets(token).filter(|_| !is_row(token, rest)) else {
        write_inline(input, out, usize::MAX);
        return;
    };
    if write_inline(input, out, start + WIDTH) {
        return;
    }
    // It is too wide. Discard the attempt, and start again after the header.
    *input = rest;
    out.truncate(start);
    out.push(open);
    for at in 0..token.parts() {
        if open == b'{' && at % 2 == 1 {
            out.extend(b": ");
        } else {
            if at > 0 {
                out.push(b',');
            }
            new_line(out, indent + 2);
        }
        write_pretty(input, out, indent + 2);
    }
    new_line(out, indent);
    out.push(close);
}

fn new_line(out: &mut Vec<u8>, indent: usize) {
    out.push(b'\n');
    out.resize(out.len() + indent, b' ');
}

/// The opening and closing bracket of a list or an object. `None` for a scalar.
fn brackets(token: Token) -> Option<[u8; 2]> {
    match token {
        Token::List(_) => Some(*b"[]"),
        Token::Map(_) => Some(*b"{}"),
        _ => None,
    }
}

/// Whether `token` and the `items` after it are a list of at most [`NUMBERS_IN_A_ROW`] numbers.
fn is_row(token: Token, mut items: &[u8]) -> bool {
    matches!(token, Token::List(..=NUMBERS_IN_A_ROW))
        && (0..token.parts()).all(|_| Token::take(&mut items).is_number())
}
