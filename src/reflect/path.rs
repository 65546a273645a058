//! Finds the field that a path names, in a value that stays encoded.

use std::ops::Range;

use super::cbor::Token;
use super::fields::{is_word, key_path};
use super::value::Value;

/// An error names no more of the fields that there are.
const MAX_NAMED: usize = 12;

/// Where a path leaves a value.
pub struct Miss<'a> {
    path: &'a str,
    /// The part of the path that is there, and what it leads to.
    found: &'a str,
    value: &'a [u8],
}

/// The bytes of one field, by a path as [`fields`](super::fields::fields) gives it. A path may also
/// stop short of the innermost parts, or go into a long list.
pub fn locate<'a>(value: &'a [u8], path: &'a str) -> Result<Range<usize>, Miss<'a>> {
    let mut input = value;
    let mut rest = path;
    while !rest.is_empty() {
        let miss = Miss { path, found: &path[..path.len() - rest.len()], value: input };
        rest = enter(&mut input, rest, miss.found.is_empty()).ok_or(miss)?;
    }
    let start = value.len() - input.len();
    Ok(start..start + Token::take_value(&mut input).len())
}

/// A value without the entry of a map that a path names, if there is one.
#[cfg(feature = "cli")]
pub fn without(value: &[u8], path: &str) -> Vec<u8> {
    let mut input = value;
    let mut rest = path;
    let mut holder = value;
    while !rest.is_empty() {
        holder = input;
        let Some(after) = enter(&mut input, rest, rest.len() == path.len()) else {
            return value.into();
        };
        rest = after;
    }
    let mut out = value[..value.len() - holder.len()].to_vec();
    let Token::Map(len @ 1..) = Token::take(&mut holder) else { return value.into() };
    Token::Map(len - 1).write(&mut out);
    for _ in 0..len {
        let key = Token::take_value(&mut holder);
        let is_named = holder.len() == input.len();
        let field = Token::take_value(&mut holder);
        out.extend(key.iter().chain(field).filter(|_| !is_named));
    }
    out.extend(holder);
    out
}

/// Moves on to the part that `path` begins with, and returns the rest of the path.
fn enter<'p>(input: &mut &[u8], path: &'p str, is_outermost: bool) -> Option<&'p str> {
    match Token::take(input) {
        Token::List(len) => {
            let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
            let index = index.parse().ok().filter(|&index| index < len)?;
            (0..index).for_each(|_| _ = Token::take_value(input));
            Some(rest)
        }
        Token::Map(len) => (0..len).find_map(|_| {
            let rest = after_key(Token::take_value(input), path, is_outermost);
            if rest.is_none() {
                Token::take_value(input);
            }
            rest
        }),
        _ => None,
    }
}

fn after_key<'p>(key: &[u8], path: &'p str, is_outermost: bool) -> Option<&'p str> {
    match Token::take(&mut &*key) {
        Token::Text(word) if is_word(word) && !path.starts_with('[') => {
            let path = if is_outermost { path } else { path.strip_prefix('.')? };
            path.strip_prefix(word).filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        }
        _ => path.strip_prefix(&format!("[{}]", Value::decode(key))),
    }
}

impl Miss<'_> {
    /// How much of the path is there.
    #[cfg(feature = "cli")]
    pub fn reach(&self) -> usize {
        self.found.len()
    }

    /// Says what is there instead.
    pub fn explain(&self) -> String {
        let Self { path, found, mut value } = *self;
        let instead = match Token::take(&mut value) {
            Token::List(len) => format!("is a list of length {len}"),
            Token::Map(len @ 1..) => {
                let keys = (0..len.min(MAX_NAMED)).map(|_| {
                    let [key, _] = [(); 2].map(|()| Token::take_value(&mut value));
                    key_path("", &Value::decode(key))
                });
                let more = if len > MAX_NAMED { " and more" } else { "" };
                format!("has {}{more}", Vec::from_iter(keys).join(", "))
            }
            _ => "has no fields".into(),
        };
        let holder = if found.is_empty() { "the value".into() } else { format!("`{found}`") };
        format!("there is no field `{path}`: {holder} {instead}")
    }
}
