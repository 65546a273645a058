//! Finds what a type has dropped of an encoded value: fields that it lacks, and entries whose keys
//! it takes for one.
//!
//! The decoder only has [`Doubts`], since serde reads what is flattened or untagged whole and sorts
//! it out later. So a field is a *suspect* if the loaded value does not write it again, and the
//! value is then read once more with that field altered, to see whether the type minds.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hasher};

use super::cbor::{Decoder, Doubts};
use super::error::{FileErrorKind, RegistryError, Result, invalid};
use super::fields::key_path;
use super::value::Value;

/// Each suspect costs a decoding of the whole value.
const MAX_SUSPECTS: usize = 1024;
/// Past this many suspects, the value is likely a large map of structs. Maps that look alike are
/// then taken to be of one type, wherever they lie, and only the first is tried.
const MAX_TOLD_BY_PATH: usize = 128;
/// A map with more entries than this is data, and no struct.
const MAX_FIELDS: usize = 64;
/// How many levels the nonsense adds to a value.
const NONSENSE_DEPTH: usize = 2;

/// Decodes other bytes as the value was decoded. It gives `None` if that fails, and else whether the
/// result is the same value.
pub type Reload<'a> = &'a dyn Fn(&mut Decoder) -> Option<bool>;

/// A value that was decoded with doubts.
pub struct Audit<'a> {
    pub given: &'a [u8],
    pub doubts: &'a Doubts,
    pub reload: Reload<'a>,
    pub depth: usize,
}

/// An entry of a map within a value.
struct Suspect {
    /// With `[]` for any position in a list.
    path: String,
    /// The positions of the items and the entries that lead to the map.
    route: Vec<usize>,
    /// Its position in the map.
    at: usize,
    /// Whether the decoder saw a struct skip a key of this name.
    is_unknown: bool,
}

type Entries = Vec<(Value, Value)>;

impl Audit<'_> {
    /// The paths of the ignored fields. `kept` is the loaded value, encoded again.
    ///
    /// A suspect is ignored if nonsense in its place changes nothing. That clears aliases, and
    /// fields that are skipped when empty.
    ///
    /// It fails if two keys of a map have become one, since either entry may be the one meant.
    pub fn ignored_fields(&self, kept: &[u8]) -> Result<Vec<String>> {
        if kept == self.given {
            return Ok(Vec::new());
        }
        self.find(Some(&Value::decode(kept)), |given, suspect| {
            let spoiled = altered(given, suspect, |entries| entries[suspect.at].1 = nonsense());
            let is_same = (self.reload)(&mut self.decoder(&spoiled));
            is_same.is_some_and(|is_same| is_same || suspect.is_unknown)
        })
    }

    /// The same for the old type of a migration, which can be neither encoded nor compared. So all
    /// its fields are suspects. `accepts` tells whether it decodes, and does not call the migration,
    /// which must not be given nonsense.
    pub fn ignored_old_fields(
        &self,
        accepts: &dyn Fn(&mut Decoder) -> bool,
    ) -> Result<Vec<String>> {
        let mut input = self.decoder(self.given).noting_flattened_keys();
        accepts(&mut input);
        let flattened = input.take_doubts().unwrap_or_default().flattened_keys;
        let is_flattened = |key: &Value| matches!(key, Value::Text(key) if flattened.contains(key));

        self.find(None, |given, suspect| {
            let accepts = |alter: &dyn Fn(&mut Entries)| {
                accepts(&mut self.decoder(&altered(given, suspect, alter)))
            };
            // A declared field may take any value, but not two of them.
            let is_unread = |at: usize| {
                accepts(&|entries| entries[at].1 = nonsense())
                    && accepts(&|entries| entries.push(entries[at].clone()))
            };
            // Where no entry seems to be read, the type takes anything there, as a map of `Value`s
            // or a flattened option does.
            let is_among_fields = || {
                let mut given = given.clone();
                let entries = entries_at(&mut given, &suspect.route);
                let is_alike =
                    |key: &Value| is_flattened(key) || !is_flattened(&entries[suspect.at].0);
                (0..entries.len()).any(|at| is_alike(&entries[at].0) && !is_unread(at))
            };
            // An untagged enum accepts the altered value as another variant. The migration's result
            // then shows that the field counts.
            let makes_no_difference = || {
                let without = altered(given, suspect, |entries| _ = entries.remove(suspect.at));
                (self.reload)(&mut self.decoder(&without)) == Some(true)
            };
            is_unread(suspect.at)
                && (suspect.is_unknown || is_among_fields() && makes_no_difference())
        })
    }

    fn find(
        &self,
        kept: Option<&Value>,
        is_ignored: impl Fn(&Value, &Suspect) -> bool,
    ) -> Result<Vec<String>> {
        let given = Value::decode(self.given);
        check_keys(&given, kept)?;
        let mut search = Search { doubts: self.doubts, found: Vec::new(), seen: HashSet::new() };
        search.visit(&given, kept, "", &mut Vec::new());

        let mut ignored = Vec::<String>::new();
        for suspect in search.found {
            let is_covered = |outer: &String| {
                let rest = suspect.path.strip_prefix(outer);
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
            };
            if !ignored.iter().any(is_covered) && is_ignored(&given, &suspect) {
                ignored.push(suspect.path);
            }
        }
        Ok(ignored)
    }

    fn decoder<'a>(&self, bytes: &'a [u8]) -> Decoder<'a> {
        Decoder::new(bytes, self.depth.saturating_add(NONSENSE_DEPTH))
    }
}

/// The error for one of the [ignored fields](Audit::ignored_fields).
pub fn no_such_field(path: &str) -> RegistryError {
    FileErrorKind::Unregistered.because(format!("its type has no field `{path}`"))
}

/// Collects the entries of maps in a value that the loaded one lacks, outer ones first.
struct Search<'a> {
    doubts: &'a Doubts,
    found: Vec<Suspect>,
    /// For each suspect: its path, its position in its map, and the [`looks`] of that map.
    seen: HashSet<(Option<String>, usize, u64)>,
}

impl Search<'_> {
    fn visit(&mut self, given: &Value, kept: Option<&Value>, path: &str, route: &mut Vec<usize>) {
        match given {
            Value::List(items) => {
                let path = format!("{path}[]");
                for (at, item) in items.iter().enumerate() {
                    route.push(at);
                    self.visit(item, item_of(kept, at), &path, route);
                    route.pop();
                }
            }
            Value::Map(entries) => {
                let may_be_struct = kept.is_some() || entries.len() <= MAX_FIELDS;
                let kept = entries_of(kept);
                let looks = looks(entries);
                for (at, (key, value)) in entries.iter().enumerate() {
                    let kept = kept.get(&meaning(key)).copied();
                    let path = key_path(path, key);
                    let is_unknown =
                        matches!(key, Value::Text(key) if self.doubts.unknown_keys.contains(key));
                    let told_by = (self.found.len() < MAX_TOLD_BY_PATH).then_some(&path);
                    if kept.is_none()
                        && (is_unknown || self.doubts.is_buffered && may_be_struct)
                        && self.found.len() < MAX_SUSPECTS
                        && self.seen.insert((told_by.cloned(), at, looks))
                    {
                        let path = path.clone();
                        let route = route.clone();
                        self.found.push(Suspect { path, route, at, is_unknown });
                    }
                    route.push(at);
                    self.visit(value, kept, &path, route);
                    route.pop();
                }
            }
            _ => {}
        }
    }
}

/// A hash that all maps of one struct or variant share. It covers their keys, and their first value
/// if that is text, since serde puts the tag of an enum there.
fn looks(entries: &Entries) -> u64 {
    let first_value = entries.first().map(|(_, value)| value);
    let tag = first_value.filter(|value| matches!(value, Value::Text(_)));
    let mut hasher = DefaultHasher::new();
    entries.iter().map(|(key, _)| key).chain(tag).for_each(|part| hasher.write(&part.encode()));
    hasher.finish()
}

/// What nearly no type takes.
fn nonsense() -> Value {
    Value::List(vec![Value::Map(vec![(Value::Null, Value::Null)])])
}

/// `given`, encoded after a change to the suspect's map.
fn altered(given: &Value, suspect: &Suspect, alter: impl FnOnce(&mut Entries)) -> Vec<u8> {
    let mut given = given.clone();
    alter(entries_at(&mut given, &suspect.route));
    given.encode()
}

fn entries_at<'a>(value: &'a mut Value, route: &[usize]) -> &'a mut Entries {
    match (value, route) {
        (Value::Map(entries), []) => entries,
        (Value::Map(entries), [at, rest @ ..]) => entries_at(&mut entries[*at].1, rest),
        (Value::List(items), [at, rest @ ..]) => entries_at(&mut items[*at], rest),
        _ => unreachable!("a suspect's route leads to a map"),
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
