//! Finds the fields of an encoded value that its type does not read.
//!
//! Serde does not tell: what is flattened or untagged is read whole, and sorted out later. So a
//! field is a *suspect* if the loaded value does not write it again, and it is ignored if nonsense
//! in its stead changes nothing. That clears aliases, and fields that are skipped when empty.

use std::collections::HashMap;

use super::cbor::Decoder;
use super::fields::key_path;
use super::registry::Entry;
use super::value::Value;
use crate::storage::AnyValue;

/// Each suspect costs a decoding of the whole value.
const MOST_SUSPECTS: usize = 64;

impl Entry {
    /// The paths of those fields, with `[]` for any position in a list. `given` decoded to
    /// `loaded`.
    pub fn ignored_fields(&self, given: &[u8], loaded: &dyn AnyValue, depth: usize) -> Vec<String> {
        let mut kept = Vec::new();
        if self.codec.encode(loaded, &mut kept, depth).is_err() || kept == given {
            return Vec::new();
        }
        let (kept, mut paths) = (Value::decode(&kept), Vec::new());
        visit_suspects(&mut Value::decode(given), Some(&kept), "", &mut |path, _| {
            if paths.len() < MOST_SUSPECTS && !paths.iter().any(|it| it == path) {
                paths.push(path.to_owned());
            }
        });
        let mut ignored = Vec::<String>::new();
        for path in paths {
            let is_inside = |outer: &String| {
                path.strip_prefix(outer).is_some_and(|it| it.starts_with(['.', '[']))
            };
            if !ignored.iter().any(is_inside) {
                let spoiled = spoil(given, &kept, &path);
                let mut input = Decoder::new(&spoiled, depth.saturating_add(2));
                let value = input.or_rounded(|it| self.codec.decode(it));
                ignored.extend(value.is_ok_and(|it| it.as_dyn().same(loaded)).then_some(path));
            }
        }
        ignored
    }
}

/// `given`, with nonsense for the suspects of one path.
fn spoil(given: &[u8], kept: &Value, spoiled: &str) -> Vec<u8> {
    let nonsense = Value::List(vec![Value::Map(vec![(Value::Null, Value::Null)])]);
    let mut value = Value::decode(given);
    visit_suspects(&mut value, Some(kept), "", &mut |path, suspect| {
        if path == spoiled {
            suspect.clone_from(&nonsense);
        }
    });
    value.encode()
}

/// Visits the entries of maps in `given` that `kept` lacks, outer ones first.
fn visit_suspects(
    given: &mut Value,
    kept: Option<&Value>,
    path: &str,
    visit: &mut impl FnMut(&str, &mut Value),
) {
    match given {
        Value::List(items) => {
            let path = format!("{path}[]");
            let kept = if let Some(Value::List(kept)) = kept { &kept[..] } else { &[] };
            for (at, item) in items.iter_mut().enumerate() {
                visit_suspects(item, kept.get(at), &path, visit);
            }
        }
        Value::Map(entries) => {
            let kept = if let Some(Value::Map(kept)) = kept { &kept[..] } else { &[] };
            let kept: HashMap<_, _> = kept.iter().map(|(key, it)| (spelling(key), it)).collect();
            for (key, value) in entries {
                let (kept, path) = (kept.get(&spelling(key)).copied(), key_path(path, key));
                if kept.is_none() {
                    visit(&path, value);
                }
                visit_suspects(value, kept, &path, visit);
            }
        }
        _ => {}
    }
}

/// An id may be given as its text, and is the same key then.
fn spelling(key: &Value) -> Vec<u8> {
    if let Value::Id(id) = key { Value::Text(id.to_string()).encode() } else { key.encode() }
}
