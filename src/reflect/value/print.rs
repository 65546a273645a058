//! Prints a plain value as JSON.

use std::fmt::{self, Display};
use std::io::Write;

use super::plain::{Part, Plain};
use crate::reflect::cbor::Token;

/// A list or an object that takes more bytes than this is spread over lines.
const WIDTH: usize = 100;
/// So many numbers stay on one line whatever its width: a matrix.
const NUMBERS_IN_A_ROW: usize = 16;

impl Plain {
    /// Prints what is short on one line, and spreads the rest, so that an edit changes few lines.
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

/// Gives up, and returns `false`, once `out` is longer than `most`.
fn write_inline(input: &mut &[u8], out: &mut Vec<u8>, most: usize) -> bool {
    let start = *input;
    let token = Token::take(input);
    if let Some([open, close]) = brackets(token) {
        out.push(open);
        for at in 0..token.parts() {
            let is_value = open == b'{' && at % 2 == 1;
            out.extend(
                if at == 0 {
                    ""
                } else if is_value {
                    ": "
                } else {
                    ", "
                }
                .as_bytes(),
            );
            if !write_inline(input, out, most) {
                return false;
            }
        }
        out.push(close);
    } else {
        serde_json::to_writer(&mut *out, &Part(start)).expect("a scalar is JSON");
    }
    out.len() <= most
}

fn write_pretty(input: &mut &[u8], out: &mut Vec<u8>, indent: usize) {
    let start = out.len();
    let mut rest = *input;
    let token = Token::take(&mut rest);
    let spread = brackets(token).filter(|_| !is_row(token, rest));
    if write_inline(input, out, spread.map_or(usize::MAX, |_| start + WIDTH)) {
        return;
    }
    let [open, close] = spread.expect("all else has no limit");
    let new_line = |out: &mut Vec<u8>, indent| _ = write!(out, "\n{:indent$}", "");
    *input = rest;
    out.truncate(start);
    out.push(open);
    for at in 0..token.parts() {
        if open == b'{' && at % 2 == 1 {
            out.extend(b": ");
        } else {
            out.extend((at > 0).then_some(b','));
            new_line(out, indent + 2);
        }
        write_pretty(input, out, indent + 2);
    }
    new_line(out, indent);
    out.push(close);
}

fn brackets(token: Token) -> Option<[u8; 2]> {
    match token {
        Token::List(_) => Some(*b"[]"),
        Token::Map(_) => Some(*b"{}"),
        _ => None,
    }
}

fn is_row(token: Token, mut items: &[u8]) -> bool {
    let is_number = |it| matches!(it, Token::F64(_) | Token::Unsigned(_) | Token::Negative(_));
    matches!(token, Token::List(..=NUMBERS_IN_A_ROW))
        && (0..token.parts()).all(|_| is_number(Token::take(&mut items)))
}
