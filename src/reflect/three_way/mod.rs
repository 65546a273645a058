//! The three-way merge of one CBOR-encoded value. Merges of worlds use it, and so do prefabs.
//!
//! Maps, which include structs, are merged key by key, and some [`lists`] item by item. Any other
//! value is taken whole from one side. Enums need care: serde encodes them as maps too, and mixing
//! the keys of two variants would give a value that is neither.

mod lists;
mod maps;

pub use lists::Cells;

use self::maps::{EncodedMap, look_like_variants};
use super::cbor::{Token, same};
use super::fields::{is_within, key_path};
use super::registry::Registry;
use super::value::Value;
use crate::change::Side;

/// An encoded value in the base, on our side and on their side. `None` where it is absent.
pub type EncodedSides<'a> = [Option<&'a [u8]>; 3];

/// Chooses the winner of a conflict, given the path of the field and its three values.
type Decide<'d> = dyn FnMut(&str, EncodedSides) -> Side + 'd;

/// Whether the base value can tell which side has changed a field.
#[derive(Clone, Copy, PartialEq)]
pub enum Ancestor {
    Known,
    /// There is no usable base, so every difference between the sides is a conflict. This is so if
    /// the base has an older version of the type. Prefabs also use it, to list the fields in which
    /// an instance differs.
    Unknown,
}

/// How to merge the values of one component.
pub struct ValueMerge<'a> {
    pub registry: &'a Registry,
    /// The name of the component.
    pub name: &'a str,
    pub ancestor: Ancestor,
    /// The paths of fields that are conflicts whatever their values. A prefab's instance lists its
    /// recorded overrides here.
    pub disputed: &'a [&'a str],
    /// Which lists are merged item by item.
    pub cells: Cells,
}

impl<'a> ValueMerge<'a> {
    /// A merge in which no field is disputed from the start, and each list is one field.
    pub fn new(registry: &'a Registry, name: &'a str, ancestor: Ancestor) -> Self {
        Self { registry, name, ancestor, disputed: &[], cells: Cells::Nowhere }
    }

    /// Merges the base's, our and their value, and calls `decide` for each conflict. Returns `None`
    /// if the merged component is absent.
    ///
    /// If a type is registered under the name, the result either is one side's value or decodes as
    /// that type. When no merge of the fields decodes, the whole value is one conflict with an
    /// empty path.
    pub fn run(&self, sides: EncodedSides, decide: &mut Decide) -> Option<Vec<u8>> {
        let entry = self.registry.entry(self.name);
        // Whether the registered type accepts a merged value. A value is accepted unchecked if it
        // is one side's own, or if no type is registered.
        let is_valid = |value: &Option<Vec<u8>>| match (entry, value.as_deref()) {
            (Some(entry), Some(bytes)) if !sides[1..].contains(&Some(bytes)) => {
                entry.decode_strictly(bytes, self.registry.limits.depth).is_ok()
            }
            _ => true,
        };
        let merge =
            |split, decide: &mut Decide| Attempt { settings: self, split, decide }.merge("", sides);

        // A registered type rejects a mix of two variants, so splitting every map can safely be
        // tried first. Otherwise enums have to be recognised by their shape.
        let can_validate = entry.is_some() && self.ancestor == Ancestor::Known;
        let splits: &[_] =
            if can_validate { &[Split::All, Split::Structs] } else { &[Split::Structs] };
        for &split in splits {
            // Do trial merges first, so that `decide` is not asked about fields that cannot be
            // mixed. One trial gives every conflict to our side, and one to theirs. If the type
            // rejects either result, try the next way of splitting.
            let mut has_conflicts = false;
            let preferring_ours = merge(split, &mut |_, _| {
                has_conflicts = true;
                Side::Ours
            });
            if !is_valid(&preferring_ours) {
                continue;
            }
            if !has_conflicts {
                return preferring_ours;
            }
            if is_valid(&merge(split, &mut |_, _| Side::Theirs)) {
                let merged = merge(split, decide);
                // The type may still reject a mix of answers.
                return if is_valid(&merged) { merged } else { merge(Split::Nothing, decide) };
            }
        }
        merge(Split::Nothing, decide)
    }
}

/// Which maps are merged key by key.
#[derive(Clone, Copy, PartialEq)]
enum Split {
    /// None, and no list either: the value is taken whole from one side.
    Nothing,
    /// All maps except those that look like different variants of an enum.
    Structs,
    /// Every map. Only safe if a type checks the result.
    All,
}

/// One attempt to merge a value.
struct Attempt<'a, 'd> {
    settings: &'a ValueMerge<'a>,
    split: Split,
    decide: &'a mut Decide<'d>,
}

impl Attempt<'_, '_> {
    /// Merges the field at `path`. Returns its encoding, or `None` if the field is to be absent.
    fn merge(&mut self, path: &str, sides: EncodedSides) -> Option<Vec<u8>> {
        let [base, ours, theirs] = sides;
        let ValueMerge { ancestor, disputed, .. } = *self.settings;
        let has_base = ancestor == Ancestor::Known;
        let is_calm = !disputed.iter().any(|field| is_within(field, path));
        let winner = if is_calm && (same(ours, theirs) || (has_base && same(base, theirs))) {
            Side::Ours
        } else if is_calm && has_base && same(base, ours) {
            Side::Theirs
        } else if !disputed.contains(&path)
            && let Some(merged) = self.merge_parts(path, sides)
        {
            return Some(merged);
        } else {
            (self.decide)(path, sides)
        };
        let value = if winner == Side::Ours { ours } else { theirs };
        value.map(Vec::from)
    }

    /// Merges a map or a list part by part. Returns `None` if the field cannot be split.
    fn merge_parts(&mut self, path: &str, sides: EncodedSides) -> Option<Vec<u8>> {
        if self.split == Split::Nothing {
            return None;
        }
        if let [base, Some(ours), Some(theirs)] = sides.map(|value| EncodedMap::parse(value?)) {
            let can_mix =
                self.split == Split::All || !look_like_variants(base.as_ref(), &ours, &theirs);
            let maps = [&base.unwrap_or_default(), &ours, &theirs];
            return can_mix.then(|| self.merge_maps(path, maps));
        }
        let lists = self.settings.cells.split(path, sides)?;
        Some(self.merge_lists(path, &lists))
    }

    /// Merges the base's, our and their map key by key. The result has our keys in our order,
    /// followed by the keys that only they have.
    fn merge_maps(&mut self, path: &str, maps: [&EncodedMap; 3]) -> Vec<u8> {
        let [_, ours, theirs] = maps;
        let mut out = Vec::new();
        let mut len = 0;
        for key in ours.keys().chain(theirs.keys().filter(|key| !ours.has(key))) {
            let path = key_path(path, &Value::decode(key));
            if let Some(value) = self.merge(&path, maps.map(|map| map.get(key))) {
                out.extend(key.iter().chain(&value));
                len += 1;
            }
        }
        // The header comes first, but the number of entries is only known now.
        Token::Map(len).insert(&mut out, 0);
        out
    }

    /// Merges the base's, our and their items, position by position.
    fn merge_lists(&mut self, path: &str, lists: &[Vec<&[u8]>; 3]) -> Vec<u8> {
        let mut out = Vec::new();
        let mut len = 0;
        for at in 0..lists[1].len().max(lists[2].len()) {
            let items = lists.each_ref().map(|list| list.get(at).copied());
            match items {
                // Most cells are untouched, and need no path.
                [_, Some(ours), Some(theirs)] if ours == theirs => out.extend_from_slice(ours),
                [base, ..] => {
                    let can_mix = base.is_none_or(|item| self.settings.cells.can_mix(item));
                    let split = if can_mix { self.split } else { Split::Nothing };
                    let mut cell = Attempt { settings: self.settings, split, decide: self.decide };
                    let Some(item) = cell.merge(&format!("{path}[{at}]"), items) else { break };
                    out.extend(item);
                }
            }
            len += 1;
        }
        Token::List(len).insert(&mut out, 0);
        out
    }
}
