//! Finds a field by its path, such as `stats.hp` or `at[0]`, in a CBOR value without decoding it.
//! The value must be well formed.

use std::collections::HashMap;
use std::ops::Range;

use super::cbor::Token;
use super::fields::{is_word, key_path};
use super::value::Value;

/// The most fields that an error message lists, so that it stays short for a large map.
const MAX_NAMED: usize = 12;

/// A path that names no field, with how far it could be followed.
pub struct PathError<'a> {
    path: &'a str,
    /// The longest prefix of the path that exists.
    found: &'a str,
    /// The input, starting at the value that `found` leads to.
    value: &'a [u8],
}

/// The range of bytes of the field at `path`. The path is written as
/// [`fields`](super::fields::fields) gives it, but may also name an outer part of the value, or an
/// item of a long list.
pub fn locate<'a>(value: &'a [u8], path: &'a str) -> Result<Range<usize>, PathError<'a>> {
    let mut input = value;
    let mut rest = path;
    while !rest.is_empty() {
        let miss = PathError { path, found: &path[..path.len() - rest.len()], value: input };
        rest = enter(&mut input, rest, miss.found.is_empty()).ok_or(miss)?;
    }
    let start = value.len() - input.len();
    Ok(start..start + Token::take_value(&mut input).len())
}

/// A copy of `value` without the map entry that `path` names. The copy is unchanged if there is no
/// such entry. This settles a merge conflict in favour of a side that removed the entry.
pub fn without(value: &[u8], path: &str) -> Vec<u8> {
    let mut input = value;
    let mut rest = path;
    // Follow the path. `parent` ends up at the start of the collection that holds the field.
    let mut parent = value;
    while !rest.is_empty() {
        parent = input;
        let Some(after) = enter(&mut input, rest, rest.len() == path.len()) else {
            return value.into();
        };
        rest = after;
    }
    let mut out = value[..value.len() - parent.len()].to_vec();
    let Token::Map(len @ 1..) = Token::take(&mut parent) else { return value.into() };
    Token::Map(len - 1).write(&mut out);
    for _ in 0..len {
        let (key, field) = Token::take_entry(&mut parent);
        // Copy every entry but the one to remove. `input` runs from the start of that entry's value
        // to the end of the bytes, so a field is the one to remove if as many bytes remain from its
        // start.
        if field.len() + parent.len() != input.len() {
            out.extend(key.iter().chain(field));
        }
    }
    out.extend(parent);
    out
}

/// A copy of `value` in which the field at each path of `fields` has that encoding. It reads the
/// value once, however many there are. `None` if a path names no field, or one inside another.
pub fn with_fields(mut value: &[u8], mut fields: HashMap<&str, Vec<u8>>) -> Option<Vec<u8>> {
    let mut out = Vec::with_capacity(value.len());
    copy_field(&mut value, "", &mut fields, &mut out);
    fields.is_empty().then_some(out)
}

/// Copies the next value of `input`, whose path is `path`, and uses up the `fields` that lie in it.
fn copy_field(
    input: &mut &[u8],
    path: &str,
    fields: &mut HashMap<&str, Vec<u8>>,
    out: &mut Vec<u8>,
) {
    if let Some(field) = fields.remove(path) {
        Token::take_value(input);
        return out.extend(field);
    }
    match Token::take(&mut &**input) {
        Token::List(len) => {
            Token::take(input).write(out);
            (0..len).for_each(|at| copy_field(input, &format!("{path}[{at}]"), fields, out));
        }
        Token::Map(len) => {
            Token::take(input).write(out);
            for _ in 0..len {
                let key = Token::take_value(input);
                out.extend_from_slice(key);
                copy_field(input, &key_path(path, &Value::decode(key)), fields, out);
            }
        }
        _ => out.extend_from_slice(Token::take_value(input)),
    }
}

/// Follows the first step of `path`: advances `input` from the start of a list or a map to the item
/// or value that the step names. Returns the rest of the path, or `None` if there is no such part.
/// `is_outermost` says that this is the first step of the whole path, which has no leading dot.
fn enter<'p>(input: &mut &[u8], path: &'p str, is_outermost: bool) -> Option<&'p str> {
    match Token::take(input) {
        Token::List(len) => {
            let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
            let index = index.parse().ok().filter(|&index| index < len)?;
            for _ in 0..index {
                Token::take_value(input);
            }
            Some(rest)
        }
        Token::Map(len) => {
            for _ in 0..len {
                if let Some(rest) = strip_key(Token::take_value(input), path, is_outermost) {
                    return Some(rest);
                }
                Token::take_value(input);
            }
            None
        }
        _ => None,
    }
}

/// The rest of `path`, if its first step names the encoded `key`. A plain word follows a dot,
/// except in the outermost step.
fn strip_key<'p>(key: &[u8], path: &'p str, is_outermost: bool) -> Option<&'p str> {
    match Token::take(&mut &*key) {
        Token::Text(word) if is_word(word) && !path.starts_with('[') => {
            let path = if is_outermost { path } else { path.strip_prefix('.')? };
            path.strip_prefix(word).filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        }
        _ => path.strip_prefix(&format!("[{}]", Value::decode(key))),
    }
}

impl PathError<'_> {
    /// The length in bytes of the prefix of the path that exists. When a path fails in many values,
    /// this picks the nearest miss to report.
    #[cfg(feature = "cli")]
    pub fn reach(&self) -> usize {
        self.found.len()
    }

    /// An error message, which says what the value has at the point where the path fails.
    pub fn explain(&self) -> String {
        let Self { path, found, mut value } = *self;
        let instead = match Token::take(&mut value) {
            Token::List(len) => format!("is a list of length {len}"),
            Token::Map(len @ 1..) => {
                let mut keys = Vec::new();
                for _ in 0..len.min(MAX_NAMED) {
                    let (key, _) = Token::take_entry(&mut value);
                    keys.push(key_path("", &Value::decode(key)));
                }
                let more = if len > MAX_NAMED { " and more" } else { "" };
                format!("has {}{more}", keys.join(", "))
            }
            _ => "has no fields".into(),
        };
        let place = if found.is_empty() { "the value".into() } else { format!("`{found}`") };
        format!("there is no field `{path}`: {place} {instead}")
    }
}
