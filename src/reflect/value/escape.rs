//! What JSON lacks, as objects with one key that begins with `$`.
//!
//! Both ways go from bytes to bytes, since a tree of a long list would take thirty times as many.

use std::collections::HashSet;

use super::plain::Plain;
use crate::reflect::cbor::{Token, widen};

const QUIET_NAN: u64 = 0x7FF8_0000_0000_0000;

impl Plain {
    /// From one well-formed value.
    pub fn escape(mut value: &[u8]) -> Self {
        let mut out = Vec::with_capacity(value.len());
        escape(&mut value, &mut out);
        Self(out)
    }

    /// Fails on a wrong escape, and on a key that a map has twice.
    pub fn unescape(&self) -> Result<Vec<u8>, String> {
        let mut out = Vec::with_capacity(self.0.len());
        self.unescape_into(&mut out, false).map(|()| out)
    }

    /// With `rounds`, an integer of over 128 bits becomes a float, and is no error.
    pub fn unescape_into(&self, out: &mut Vec<u8>, rounds: bool) -> Result<(), String> {
        unescape(&mut &*self.0, out, rounds)
    }
}

fn escape(input: &mut &[u8], out: &mut Vec<u8>) {
    let begin = |key, out: &mut _| [Token::Map(1), Token::Text(key)].map(|it| it.write(out));
    let token = match Token::take(input) {
        Token::F32(x) => Token::F64(widen(x)),
        token => token,
    };
    match token {
        Token::Some => _ = begin("$some", out),
        Token::Map(len) if !is_object(len, input) => {
            begin("$map", out);
            Token::List(len).write(out);
            for _ in 0..len {
                Token::List(2).write(out);
                escape(input, out);
                escape(input, out);
            }
            return;
        }
        _ => match as_text(token) {
            Some((key, text)) => {
                begin(key, out);
                Token::Text(&text).write(out);
            }
            None => token.write(out),
        },
    }
    (0..token.parts()).for_each(|_| escape(input, out));
}

/// The key and the text of a scalar that needs an escape.
fn as_text(token: Token) -> Option<(&'static str, String)> {
    Some(match token {
        Token::Unsigned(n) if u64::try_from(n).is_err() => ("$int", n.to_string()),
        Token::Negative(n) if i64::try_from(n).is_err() => ("$int", n.to_string()),
        Token::F64(x) if x.is_infinite() || x.to_bits() == QUIET_NAN => ("$float", x.to_string()),
        Token::F64(x) if x.is_nan() => ("$float", format!("{:#x}", x.to_bits())),
        Token::Bytes(bytes) => ("$bytes", hex::encode(bytes)),
        Token::Id(id) => ("$id", id.to_string()),
        _ => return None,
    })
}

/// Whether a map's keys are all text, and it would not read as an escape.
fn is_object(len: usize, mut entries: &[u8]) -> bool {
    escape_key(len, entries).is_none()
        && (0..len).all(|_| {
            let [mut key, _] = [(); 2].map(|()| Token::take_value(&mut entries));
            matches!(Token::take(&mut key), Token::Text(_))
        })
}

fn escape_key(len: usize, mut entries: &[u8]) -> Option<&str> {
    match (len == 1).then(|| Token::take(&mut entries))? {
        Token::Text(key) if key.starts_with('$') => Some(key),
        _ => None,
    }
}

fn unescape(input: &mut &[u8], out: &mut Vec<u8>, rounds: bool) -> Result<(), String> {
    match Token::take(input) {
        Token::Map(len) => match escape_key(len, input) {
            Some(key) => read_escape(key, &mut skip_key(input), out, rounds),
            None => unescape_map(len, input, out, rounds, |_| Ok(())),
        },
        token => {
            token.write(out);
            (0..token.parts()).try_for_each(|_| unescape(input, out, rounds))
        }
    }
}

/// Takes a key and its value, and returns the value.
fn skip_key<'a>(input: &mut &'a [u8]) -> &'a [u8] {
    Token::take(input);
    Token::take_value(input)
}

fn unescape_map(
    len: usize,
    input: &mut &[u8],
    out: &mut Vec<u8>,
    rounds: bool,
    before_entry: impl Fn(&mut &[u8]) -> Result<(), String>,
) -> Result<(), String> {
    Token::Map(len).write(out);
    let mut seen = HashSet::new();
    for _ in 0..len {
        let start = out.len();
        before_entry(input)?;
        unescape(input, out, rounds)?;
        if !seen.insert(out[start..].to_vec()) {
            return Err(format!("the key {} appears twice", Plain::escape(&out[start..])));
        }
        unescape(input, out, rounds)?;
    }
    Ok(())
}

fn read_escape(
    key: &str,
    contents: &mut &[u8],
    out: &mut Vec<u8>,
    rounds: bool,
) -> Result<(), String> {
    let wrong = || {
        format!(
            "{key:?} is not a valid escape: expected text in \"$id\", \"$int\" or \"$float\", \
             hexadecimal text in \"$bytes\", pairs in \"$map\", or \"$some\""
        )
    };
    if key == "$some" {
        let start = out.len();
        unescape(contents, out, rounds)?;
        if matches!(Token::take(&mut &out[start..]), Token::Null | Token::Some) {
            Token::Some.insert(out, start);
        }
        return Ok(());
    }
    match (key, Token::take(contents)) {
        ("$map", Token::List(len)) => unescape_map(len, contents, out, rounds, |pair| {
            (Token::take(pair) == Token::List(2)).then_some(()).ok_or_else(wrong)
        })?,
        ("$id", Token::Text(text)) => {
            Token::Id(text.parse().map_err(|it| format!("{it}"))?).write(out);
        }
        ("$int", Token::Text(text)) => integer(text, rounds)?.write(out),
        ("$float", Token::Text(text)) => Token::F64(float(text).ok_or_else(wrong)?).write(out),
        ("$bytes", Token::Text(text)) => {
            Token::Bytes(&hex::decode(text).map_err(|_| wrong())?).write(out);
        }
        _ => return Err(wrong()),
    }
    Ok(())
}

fn integer(text: &str, rounds: bool) -> Result<Token<'static>, String> {
    let exact = text.parse().map(Token::Unsigned).or_else(|_| text.parse().map(Token::signed));
    let is_too_long = |x: &f64| rounds && x.is_finite() && x.abs() >= i128::MAX as f64;
    exact.ok().or_else(|| text.parse().ok().filter(is_too_long).map(Token::F64)).ok_or_else(|| {
        format!(
            "{text:.60} is not an integer of up to 128 bits: give a float a point or an exponent"
        )
    })
}

fn float(text: &str) -> Option<f64> {
    match text.strip_prefix("0x") {
        Some(bits) => u64::from_str_radix(bits, 16).ok().map(f64::from_bits),
        None if text == "NaN" => Some(f64::from_bits(QUIET_NAN)),
        None => text.parse().ok(),
    }
}
