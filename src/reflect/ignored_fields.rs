//! Finds the data that a type has silently dropped while decoding a value: fields that the type
//! does not have, and map entries whose different keys decoded to the same key.
//!
//! The decoder cannot tell for certain, because serde reads flattened fields and tagged or untagged
//! enums into a buffer, and picks from that later. It only reports [`Doubts`], which are signs that
//! something may have been dropped. So the search, called the *audit*, works by experiment, in two
//! steps:
//!
//! 1. It compares the `given` input with the `kept` data, which is the decoded value encoded again.
//!    A field that is given and not kept is a *suspect*.
//! 2. It decodes the input again with the suspect altered, to see whether the type notices.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hasher};

use super::cbor::{Decoder, Doubts};
use super::error::{FileErrorKind, RegistryError, Result, invalid};
use super::fields::key_path;
use super::value::Value;

/// The most suspects that are tested, since each costs a decoding of the whole value.
const MAX_SUSPECTS: usize = 1024;
/// Up to this many suspects are told apart by their paths. Beyond that, the value is probably a
/// large map of structs. Maps with the same [`signature`] are then assumed to be of one type
/// wherever they are, and only the first is tested.
const MAX_DISTINCT_PATHS: usize = 128;
/// A map with more entries than this is assumed to be a collection rather than a struct.
const MAX_FIELDS: usize = 64;
/// How many levels of nesting [`nonsense`] adds to a value.
const NONSENSE_DEPTH: usize = 2;

/// Decodes altered input in the way that the original was decoded. Returns `None` if that fails,
/// and otherwise whether the result equals the original value.
pub type Reload<'a> = &'a dyn Fn(&mut Decoder) -> Option<bool>;

/// A search for ignored fields, in a value that was decoded with doubts.
pub struct FieldAudit<'a> {
    /// The input that was decoded.
    pub given: &'a [u8],
    pub doubts: &'a Doubts,
    pub reload: Reload<'a>,
    /// How many levels the value may nest.
    pub depth: usize,
}

/// An entry of a map, somewhere in the input, that the type may have ignored.
struct Suspect {
    /// The entry's path for messages, with `[]` for any index in a list.
    path: String,
    /// The indexes of the items and entries that lead from the whole value to the map.
    route: Vec<usize>,
    /// The entry's index in the map.
    index: usize,
    /// Whether the decoder saw a struct skip a key of this name.
    is_unknown: bool,
}

type Entries = Vec<(Value, Value)>;

impl FieldAudit<'_> {
    /// The paths of the ignored fields. `kept` is the decoded value, encoded again.
    ///
    /// A suspect counts as ignored if replacing its value by nonsense changes nothing. The test is
    /// needed because an alias, or a field that is not serialized when empty, is also absent from
    /// `kept` although the type has read it.
    ///
    /// Fails if two keys of a map have decoded to the same key, since either entry may be the
    /// intended one.
    pub fn ignored_fields(&self, kept: &[u8]) -> Result<Vec<String>> {
        if kept == self.given {
            return Ok(Vec::new());
        }
        self.find(Some(&Value::decode(kept)), |given, suspect| {
            let spoiled = altered(given, suspect, |entries| entries[suspect.index].1 = nonsense());
            // For a key that the decoder saw skipped, it is enough that the input still decodes.
            let is_same = (self.reload)(&mut self.decoder(&spoiled));
            is_same.is_some_and(|is_same| is_same || suspect.is_unknown)
        })
    }

    /// Like [`ignored_fields`](Self::ignored_fields), for the type that a migration decodes an
    /// older version as. That type can be neither encoded nor compared, so all of its fields are
    /// suspects.
    ///
    /// `accepts` returns whether the input decodes as the old type. It must not call the migration,
    /// which must never be given nonsense.
    pub fn ignored_old_fields(
        &self,
        accepts: &dyn Fn(&mut Decoder) -> bool,
    ) -> Result<Vec<String>> {
        // Decode once more, to learn which keys go to a flattened field. Only the decoder's notes
        // matter here, not the result.
        let mut input = self.decoder(self.given).noting_flattened_keys();
        accepts(&mut input);
        let flattened = input.take_doubts().unwrap_or_default().flattened_keys;
        let is_flattened = |key: &Value| key.as_text().is_some_and(|key| flattened.contains(key));

        self.find(None, |given, suspect| {
            let accepts = |alter: &dyn Fn(&mut Entries)| {
                accepts(&mut self.decoder(&altered(given, suspect, alter)))
            };
            // An entry seems unread if the type accepts it both with nonsense as its value and when
            // it is repeated. A declared field might accept even nonsense, but serde refuses a
            // declared field that appears twice.
            let is_unread = |index: usize| {
                accepts(&|entries| entries[index].1 = nonsense())
                    && accepts(&|entries| entries.push(entries[index].clone()))
            };
            // If no other entry of the same map seems to be read either, the type accepts anything
            // here, as a map of `Value`s or a flattened option does. For a flattened key, only the
            // other flattened keys count.
            let has_read_sibling = || {
                let mut given = given.clone();
                let entries = entries_at(&mut given, &suspect.route);
                let counts = |key| is_flattened(key) || !is_flattened(&entries[suspect.index].0);
                (0..entries.len()).any(|index| counts(&entries[index].0) && !is_unread(index))
            };
            // An untagged enum may accept the altered input as another variant. Removing the field
            // then changes the migration's result, which shows that the field is read.
            let makes_no_difference = || {
                let without =
                    altered(given, suspect, |entries| drop(entries.remove(suspect.index)));
                (self.reload)(&mut self.decoder(&without)) == Some(true)
            };
            is_unread(suspect.index)
                && (suspect.is_unknown || has_read_sibling() && makes_no_difference())
        })
    }

    /// Collects the suspects, and returns the paths of those for which `is_ignored` holds.
    /// `is_ignored` is also passed the whole input.
    fn find(
        &self,
        kept: Option<&Value>,
        is_ignored: impl Fn(&Value, &Suspect) -> bool,
    ) -> Result<Vec<String>> {
        let given = Value::decode(self.given);
        let mut suspects =
            Suspects { doubts: self.doubts, found: Vec::new(), seen: HashSet::new() };
        suspects.visit(&given, kept, "", &mut Vec::new())?;

        let mut ignored = Vec::<String>::new();
        for suspect in suspects.found {
            // Report a path only once, and nothing inside a field that is reported already.
            let is_within = |outer: &String| {
                let rest = suspect.path.strip_prefix(outer);
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
            };
            if !ignored.iter().any(is_within) && is_ignored(&given, &suspect) {
                ignored.push(suspect.path);
            }
        }
        Ok(ignored)
    }

    /// A decoder whose depth limit leaves room for [`nonsense`].
    fn decoder<'a>(&self, bytes: &'a [u8]) -> Decoder<'a> {
        Decoder::new(bytes, self.depth.saturating_add(NONSENSE_DEPTH))
    }
}

/// The error for one of the [ignored fields](FieldAudit::ignored_fields).
pub fn no_such_field(path: &str) -> RegistryError {
    FileErrorKind::Unregistered.because(format!("its type has no field `{path}`"))
}

/// Collects the map entries that are in the input and not in the kept data, outer entries first.
struct Suspects<'a> {
    doubts: &'a Doubts,
    found: Vec<Suspect>,
    /// Keeps a suspect from being collected twice. It holds each one's path (only for the first
    /// [`MAX_DISTINCT_PATHS`]), its index in its map, and the [`signature`] of that map.
    seen: HashSet<(Option<String>, usize, u64)>,
}

impl Suspects<'_> {
    /// Walks a part of the input alongside the matching part of the kept data, if there is one.
    /// `path` and `route` lead to that part.
    ///
    /// Fails if a map has two spellings of one key, and the type has not kept all of its entries.
    fn visit(
        &mut self,
        given: &Value,
        kept: Option<&Value>,
        path: &str,
        route: &mut Vec<usize>,
    ) -> Result<()> {
        if let Value::List(items) = given {
            let path = format!("{path}[]");
            let kept = if let Some(Value::List(kept)) = kept { &kept[..] } else { &[] };
            for (index, item) in items.iter().enumerate() {
                route.push(index);
                self.visit(item, kept.get(index), &path, route)?;
                route.pop();
            }
        }
        let Value::Map(entries) = given else { return Ok(()) };
        // If the type has kept this map, each key that it dropped is suspect. Otherwise all keys
        // would be, so a large map is passed over.
        let may_be_struct = kept.is_some() || entries.len() <= MAX_FIELDS;
        let kept = if let Some(Value::Map(kept)) = kept { &kept[..] } else { &[] };
        let kept_values: HashMap<_, _> =
            kept.iter().map(|(key, value)| (normalized(key).encode(), value)).collect();
        let signature = signature(entries);
        let mut keys = HashSet::new();
        for (index, (key, value)) in entries.iter().enumerate() {
            let normal_key = normalized(key).encode();
            let kept_value = kept_values.get(&normal_key).copied();
            if !keys.insert(normal_key) && kept.len() < entries.len() {
                return Err(invalid(format!(
                    "the key {key} appears twice, in two spellings: keep one of the two"
                )));
            }
            let path = key_path(path, key);
            let is_unknown =
                key.as_text().is_some_and(|key| self.doubts.unknown_keys.contains(key));
            let distinct_path = (self.found.len() < MAX_DISTINCT_PATHS).then_some(&path);
            if kept_value.is_none()
                && (is_unknown || self.doubts.is_buffered && may_be_struct)
                && self.found.len() < MAX_SUSPECTS
                && self.seen.insert((distinct_path.cloned(), index, signature))
            {
                let path = path.clone();
                self.found.push(Suspect { path, route: route.clone(), index, is_unknown });
            }
            route.push(index);
            self.visit(value, kept_value, &path, route)?;
            route.pop();
        }
        Ok(())
    }
}

/// A hash that is the same for all maps of one struct or variant. It covers the keys, and the first
/// value if that is text, since serde puts the tag of an enum there.
fn signature(entries: &Entries) -> u64 {
    let first_value = entries.first().map(|(_, value)| value);
    let tag = first_value.filter(|value| matches!(value, Value::Text(_)));
    let mut hasher = DefaultHasher::new();
    entries.iter().map(|(key, _)| key).chain(tag).for_each(|part| hasher.write(&part.encode()));
    hasher.finish()
}

/// A value that almost no type accepts.
fn nonsense() -> Value {
    Value::List(vec![Value::Map(vec![(Value::Null, Value::Null)])])
}

/// Encodes a copy of `given` in which `alter` has edited the map that contains the suspect.
fn altered(given: &Value, suspect: &Suspect, alter: impl FnOnce(&mut Entries)) -> Vec<u8> {
    let mut given = given.clone();
    alter(entries_at(&mut given, &suspect.route));
    given.encode()
}

/// The entries of the map that a suspect's route leads to.
fn entries_at<'a>(value: &'a mut Value, route: &[usize]) -> &'a mut Entries {
    match (value, route) {
        (Value::Map(entries), []) => entries,
        (Value::Map(entries), [index, rest @ ..]) => entries_at(&mut entries[*index].1, rest),
        (Value::List(items), [index, rest @ ..]) => entries_at(&mut items[*index], rest),
        _ => unreachable!("a suspect's route leads to a map"),
    }
}

/// Rewrites a key so that all of its spellings encode alike: an id and its text, or `1` and `1.0`.
fn normalized(key: &Value) -> Value {
    match *key {
        Value::Id(id) => Value::Text(id.to_string()),
        // `Negative` encodes correctly even if the integer is positive.
        Value::Float(x) if x as i128 as f64 == x => Value::Negative(x as i128),
        Value::List(ref items) => Value::List(items.iter().map(normalized).collect()),
        Value::Map(ref fields) => Value::Map(
            fields.iter().map(|(name, field)| (name.clone(), normalized(field))).collect(),
        ),
        _ => key.clone(),
    }
}
