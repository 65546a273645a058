//! Escapes what JSON cannot express, as an object with one key that begins with `$`.
//!
//! | Key | Its value | Stands for |
//! |---|---|---|
//! | `$id` | Text | An entity id |
//! | `$int` | Decimal text | An integer of over 64 bits |
//! | `$float` | Text | An infinity or a NaN |
//! | `$bytes` | Hexadecimal text | A byte string |
//! | `$some` | Any | `Some` around `None` or around another `$some` |
//! | `$map` | A list of pairs | A map with a key that is not text, or that looks like an escape |
//!
//! The escaped form is a [`Plain`]: CBOR that uses only what JSON can express. Both directions
//! convert CBOR to CBOR, since a tree of `Value`s would take thirty times the memory for a long
//! list.

use std::collections::HashSet;

use super::plain::Plain;
use crate::reflect::cbor::{Token, widen};

/// The bits of the NaN that is written as `NaN`. Any other NaN is written as its bits, in
/// hexadecimal.
const QUIET_NAN: u64 = 0x7FF8_0000_0000_0000;

impl Plain {
    /// Escapes one well-formed CBOR value.
    pub fn escape(mut value: &[u8]) -> Self {
        let mut out = Vec::with_capacity(value.len());
        escape(&mut value, &mut out);
        Self(out)
    }

    /// The inverse of [`escape`](Self::escape). Fails on an invalid escape, and on a map with a
    /// duplicate key.
    pub fn unescape(&self) -> Result<Vec<u8>, String> {
        let mut out = Vec::with_capacity(self.0.len());
        self.unescape_into(&mut out, false).map(|()| out)
    }

    /// Like [`unescape`](Self::unescape), but appends to `out`. If `rounds` is set, an integer of
    /// over 128 bits becomes a float instead of an error. Loading sets it for a value of a
    /// registered type, which can still refuse the float. Without a type, no digit may be lost.
    pub fn unescape_into(&self, out: &mut Vec<u8>, rounds: bool) -> Result<(), String> {
        Unescaper { input: &self.0, out, rounds }.value()
    }
}

/// Escapes the next value of `input`, and appends it to `out`.
fn escape(input: &mut &[u8], out: &mut Vec<u8>) {
    // Begins an escape: an object with this one key, whose value must be written next.
    let begin = |key, out: &mut _| {
        Token::Map(1).write(out);
        Token::Text(key).write(out);
    };
    let token = match Token::take(input) {
        Token::F32(x) => Token::F64(widen(x)),
        token => token,
    };
    match token {
        Token::Some => begin("$some", out),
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

/// The key and the text of a scalar's escape. `None` if it needs no escape.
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

/// Whether a map can be written as a JSON object: its keys are all text, and it does not look like
/// an escape.
fn is_object(len: usize, mut entries: &[u8]) -> bool {
    escape_key(len, entries).is_none()
        && (0..len).all(|_| {
            let (mut key, _) = Token::take_entry(&mut entries);
            matches!(Token::take(&mut key), Token::Text(_))
        })
}

/// The only key of a map, if the map has one entry and that key begins with `$`.
fn escape_key(len: usize, mut entries: &[u8]) -> Option<&str> {
    if len == 1
        && let Token::Text(key) = Token::take(&mut entries)
        && key.starts_with('$')
    {
        return Some(key);
    }
    None
}

/// Copies values from `input` to `out`, and replaces each escape by what it stands for.
struct Unescaper<'a> {
    input: &'a [u8],
    out: &'a mut Vec<u8>,
    /// Whether an integer of over 128 bits becomes a float instead of an error.
    rounds: bool,
}

impl Unescaper<'_> {
    /// Copies the next value.
    fn value(&mut self) -> Result<(), String> {
        let token = Token::take(&mut self.input);
        let Token::Map(len) = token else {
            token.write(self.out);
            return (0..token.parts()).try_for_each(|_| self.value());
        };
        let Some(key) = escape_key(len, self.input) else { return self.map(len, false) };
        // Move past the key, which `escape_key` has only peeked at.
        Token::take(&mut self.input);
        if key == "$some" {
            let start = self.out.len();
            self.value()?;
            // As in the encoder, `Some` is only marked where it would otherwise be lost.
            if matches!(Token::take(&mut &self.out[start..]), Token::Null | Token::Some) {
                Token::Some.insert(self.out, start);
            }
            return Ok(());
        }
        let invalid = || invalid_escape(key);
        let bytes;
        let token = match (key, Token::take(&mut self.input)) {
            ("$map", Token::List(len)) => return self.map(len, true),
            ("$id", Token::Text(text)) => {
                Token::Id(text.parse().map_err(|error| format!("{error}"))?)
            }
            ("$int", Token::Text(text)) => parse_integer(text, self.rounds)?,
            ("$float", Token::Text(text)) => Token::F64(parse_float(text).ok_or_else(invalid)?),
            ("$bytes", Token::Text(text)) => {
                bytes = hex::decode(text).map_err(|_| invalid())?;
                Token::Bytes(&bytes)
            }
            _ => return Err(invalid()),
        };
        token.write(self.out);
        Ok(())
    }

    /// Copies `len` entries as a map. If `is_pairs` is set, each entry is a list of a key and a
    /// value, as in `$map`.
    fn map(&mut self, len: usize, is_pairs: bool) -> Result<(), String> {
        Token::Map(len).write(self.out);
        let mut seen = HashSet::new();
        for _ in 0..len {
            if is_pairs && Token::take(&mut self.input) != Token::List(2) {
                return Err(invalid_escape("$map"));
            }
            let start = self.out.len();
            self.value()?;
            let key = &self.out[start..];
            if !seen.insert(key.to_vec()) {
                return Err(format!("the key {} appears twice", Plain::escape(key)));
            }
            self.value()?;
        }
        Ok(())
    }
}

fn invalid_escape(key: &str) -> String {
    format!(
        "{key:?} is not a valid escape: expected text in \"$id\", \"$int\" or \"$float\", \
         hexadecimal text in \"$bytes\", pairs in \"$map\", or \"$some\""
    )
}

/// Parses the text of `$int`. If `rounds` is set, a number beyond 128 bits becomes a float.
fn parse_integer(text: &str, rounds: bool) -> Result<Token<'static>, String> {
    let exact = text.parse().map(Token::Unsigned).or_else(|_| text.parse().map(Token::signed));
    let is_too_long = |x: &f64| rounds && x.is_finite() && x.abs() >= i128::MAX as f64;
    exact.ok().or_else(|| text.parse().ok().filter(is_too_long).map(Token::F64)).ok_or_else(|| {
        format!(
            "{text:.60} is not an integer of up to 128 bits: give a float a point or an exponent"
        )
    })
}

/// Parses the text of `$float`: a float's bits in hexadecimal, or anything that Rust parses as a
/// float.
fn parse_float(text: &str) -> Option<f64> {
    match text.strip_prefix("0x") {
        Some(bits) => u64::from_str_radix(bits, 16).ok().map(f64::from_bits),
        None if text == "NaN" => Some(f64::from_bits(QUIET_NAN)),
        None => text.parse().ok(),
    }
}
