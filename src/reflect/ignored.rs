//! Finds what a type has dropped of an encoded value: fields that it lacks, and entries whose keys
//! it takes for one.
//!
//! The decoder only has [`Doubts`], since serde reads what is flattened or untagged whole and sorts
//! it out later. So a field is a *suspect* if the loaded value does not write it again, and it is
//! ignored if nonsense in its place changes nothing. That clears aliases, and fields that are
//! skipped when empty.

use std::collections::{HashMap, HashSet};

use super::cbor::{Decoder, Doubts};
use super::error::{FileError, FileErrorKind, Result, invalid};
use super::fields::key_path;
use super::value::Value;

/// Each suspect costs a decoding of the whole value.
const MOST_SUSPECTS: usize = 64;
/// How many levels the nonsense adds to a value.
const NONSENSE_DEPTH: usize = 2;

/// A value that was decoded with doubts.
pub struct Audit<'a> {
    pub given: &'a [u8],
    pub doubts: &'a Doubts,
    /// The loaded value, encoded again. `None` for a migrated one, whose old type cannot be.
    pub kept: Option<&'a [u8]>,
    pub depth: usize,
}

impl Audit<'_> {
    /// The paths of the ignored fields, with `[]` for any position in a list.
    ///
    /// `reload` decodes other bytes as the value was decoded. It gives `None` if that fails, and
    /// else whether the result is the same value.
    ///
    /// It fails if two keys of a map have become one, since either entry may be the one meant.
    pub fn ignored_fields(
        &self,
        reload: &dyn Fn(&mut Decoder) -> Option<bool>,
    ) -> Result<Vec<String>> {
        if self.kept == Some(self.given) {
            return Ok(Vec::new());
        }
        let mut given = Value::decode(self.given);
        let kept = self.kept.map(Value::decode);
        check_keys(&given, kept.as_ref())?;

        let mut suspects = Vec::<Suspect>::new();
        visit_unwritten(&mut given, kept.as_ref(), "", &mut |path, key, _| {
            let is_unknown =
                matches!(key, Value::Text(key) if self.doubts.unknown_keys.contains(key));
            let is_new = || suspects.iter().all(|suspect| suspect.path != path);
            if (is_unknown || self.doubts.is_buffered && suspects.len() < MOST_SUSPECTS)
                && suspects.len() < 2 * MOST_SUSPECTS
                && is_new()
            {
                suspects.push(Suspect { path: path.into(), is_unknown });
            }
        });

        let mut ignored = Vec::<String>::new();
        for Suspect { path, is_unknown } in suspects {
            let is_inside = |outer: &String| {
                path.strip_prefix(outer).is_some_and(|rest| rest.starts_with(['.', '[']))
            };
            if ignored.iter().any(is_inside) {
                continue;
            }
            let spoiled = spoil(given.clone(), kept.as_ref(), &path);
            let mut input = Decoder::new(&spoiled, self.depth.saturating_add(NONSENSE_DEPTH));
            if reload(&mut input).is_some_and(|is_same| is_same || is_unknown) {
                ignored.push(path);
            }
        }
        Ok(ignored)
    }
}

struct Suspect {
    path: String,
    /// Whether the decoder saw a struct skip a key of this name.
    is_unknown: bool,
}

/// The error for one of the [ignored fields](Audit::ignored_fields).
pub fn no_such_field(path: &str) -> FileError {
    FileErrorKind::Unregistered.because(format!("its type has no field `{path}`"))
}

/// `given`, encoded with nonsense for the suspects of one path.
fn spoil(mut given: Value, kept: Option<&Value>, spoiled: &str) -> Vec<u8> {
    let nonsense = Value::List(vec![Value::Map(vec![(Value::Null, Value::Null)])]);
    visit_unwritten(&mut given, kept, "", &mut |path, _, suspect| {
        if path == spoiled {
            suspect.clone_from(&nonsense);
        }
    });
    given.encode()
}

/// Visits the entries of maps in `given` that `kept` lacks, outer ones first, each with its path.
fn visit_unwritten(
    given: &mut Value,
    kept: Option<&Value>,
    path: &str,
    visit: &mut dyn FnMut(&str, &Value, &mut Value),
) {
    match given {
        Value::List(items) => {
            let path = format!("{path}[]");
            for (at, item) in items.iter_mut().enumerate() {
                visit_unwritten(item, item_of(kept, at), &path, visit);
            }
        }
        Value::Map(entries) => {
            let kept = entries_of(kept);
            for (key, value) in entries {
                let kept = kept.get(&meaning(key)).copied();
                let path = key_path(path, key);
                if kept.is_none() {
                    visit(&path, key, value);
                }
                visit_unwritten(value, kept, &path, visit);
            }
        }
        _ => {}
    }
}

/// Fails if a map has two spellings of one key, and the type has kept fewer entries than it has.
fn check_keys(given: &Value, kept: Option<&Value>) -> Result<()> {
    match given {
        Value::List(items) => {
            (0..).zip(items).try_for_each(|(at, item)| check_keys(item, item_of(kept, at)))
        }
        Value::Map(entries) => {
            let has_kept_all =
                matches!(kept, Some(Value::Map(kept)) if kept.len() >= entries.len());
            let kept = entries_of(kept);
            let mut seen = HashSet::new();
            entries.iter().try_for_each(|(key, value)| {
                if !seen.insert(meaning(key)) && !has_kept_all {
                    return Err(invalid(format!(
                        "the key {key} appears twice, in two spellings: keep one of the two"
                    )));
                }
                check_keys(value, kept.get(&meaning(key)).copied())
            })
        }
        _ => Ok(()),
    }
}

fn item_of(list: Option<&Value>, at: usize) -> Option<&Value> {
    if let Some(Value::List(items)) = list { items.get(at) } else { None }
}

/// The values of a map, by the [`meaning`] of their keys.
fn entries_of(map: Option<&Value>) -> HashMap<Vec<u8>, &Value> {
    let Some(Value::Map(entries)) = map else { return HashMap::new() };
    entries.iter().map(|(key, value)| (meaning(key), value)).collect()
}

/// The same for all spellings of one key: an id and its text, or `1` and `1.0`.
fn meaning(key: &Value) -> Vec<u8> {
    respelled(key).encode()
}

fn respelled(key: &Value) -> Value {
    match *key {
        Value::Id(id) => Value::Text(id.to_string()),
        // It is encoded as the integer that it is, whatever its sign.
        Value::Float(x) if x as i128 as f64 == x => Value::Negative(x as i128),
        Value::List(ref items) => Value::List(items.iter().map(respelled).collect()),
        Value::Map(ref fields) => Value::Map(
            fields.iter().map(|(name, field)| (name.clone(), respelled(field))).collect(),
        ),
        _ => key.clone(),
    }
}
