//! The three-way merge of one CBOR-encoded value.
//!
//! Maps, which include structs, are merged key by key. Any other value is taken whole from one
//! side. Enums need care: serde encodes them as maps too, and mixing the keys of two variants would
//! give a value that is neither.

use std::collections::HashMap;

use crate::change::Side;
use crate::reflect::cbor::{Token, canonical, same};
use crate::reflect::fields::key_path;
use crate::reflect::{Registry, Value};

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

/// Merges the base's, our and their value of the component `name`, and calls `decide` for each
/// conflict. Returns `None` if the merged component is absent.
///
/// If a type is registered as `name`, the result either is one side's value or decodes as that
/// type. When no merge of the fields decodes, the whole value is one conflict with an empty path.
pub fn merge_value(
    registry: &Registry,
    name: &str,
    ancestor: Ancestor,
    sides: EncodedSides,
    decide: &mut Decide,
) -> Option<Vec<u8>> {
    let entry = registry.entry(name);
    // Whether the registered type accepts a merged value. A value is accepted unchecked if it is
    // one side's own, or if no type is registered.
    let is_valid = |value: &Option<Vec<u8>>| match (entry, value.as_deref()) {
        (Some(entry), Some(bytes)) if !sides[1..].contains(&Some(bytes)) => {
            entry.decode_strictly(bytes, registry.limits.depth).is_ok()
        }
        _ => true,
    };
    let merge =
        |split, decide: &mut Decide| ValueMerger { ancestor, split, decide }.merge("", sides);

    // A registered type rejects a mix of two variants, so splitting every map can safely be tried
    // first. Otherwise enums have to be recognised by their shape.
    let can_validate = entry.is_some() && ancestor == Ancestor::Known;
    let splits: &[_] = if can_validate { &[Split::All, Split::Structs] } else { &[Split::Structs] };
    for &split in splits {
        // Do trial merges first, so that `decide` is not asked about fields that cannot be mixed.
        // One trial gives every conflict to our side, and one to theirs. If the type rejects either
        // result, try the next way of splitting.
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

/// Which maps are merged key by key.
#[derive(Clone, Copy, PartialEq)]
enum Split {
    /// None: the value is taken whole from one side.
    Nothing,
    /// All maps except those that look like different variants of an enum.
    Structs,
    /// Every map. Only safe if a type checks the result.
    All,
}

/// The settings of one attempt to merge a value.
struct ValueMerger<'a, 'd> {
    ancestor: Ancestor,
    split: Split,
    decide: &'a mut Decide<'d>,
}

impl ValueMerger<'_, '_> {
    /// Merges the field at `path`. Returns its encoding, or `None` if the field is to be absent.
    fn merge(&mut self, path: &str, sides: EncodedSides) -> Option<Vec<u8>> {
        let [base, ours, theirs] = sides;
        let has_base = self.ancestor == Ancestor::Known;
        let winner = if same(ours, theirs) || (has_base && same(base, theirs)) {
            Side::Ours
        } else if has_base && same(base, ours) {
            Side::Theirs
        } else if self.split != Split::Nothing
            && let [base, Some(ours), Some(theirs)] = sides.map(|value| EncodedMap::parse(value?))
            && (self.split == Split::All || !look_like_variants(base.as_ref(), &ours, &theirs))
        {
            return Some(self.merge_maps(path, [&base.unwrap_or_default(), &ours, &theirs]));
        } else {
            (self.decide)(path, sides)
        };
        let value = if winner == Side::Ours { ours } else { theirs };
        value.map(Vec::from)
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
}

/// A CBOR map, split into its entries. The keys and the values stay encoded.
#[derive(Default)]
struct EncodedMap<'a> {
    /// Each key with its value, in their original order.
    entries: Vec<[&'a [u8]; 2]>,
    /// The values by canonical key, so that different encodings of one key find the same value.
    values: HashMap<Vec<u8>, &'a [u8]>,
}

impl<'a> EncodedMap<'a> {
    /// Returns `None` if the encoded value is not a map.
    fn parse(mut input: &'a [u8]) -> Option<Self> {
        let Token::Map(len) = Token::take(&mut input) else { return None };
        let take_entry = |_| [Token::take_value(&mut input), Token::take_value(&mut input)];
        let entries = Vec::from_iter((0..len).map(take_entry));
        let values = entries.iter().map(|&[key, value]| (canonical(key), value)).collect();
        Some(Self { entries, values })
    }

    fn keys(&self) -> impl Iterator<Item = &'a [u8]> {
        self.entries.iter().map(|&[key, _]| key)
    }

    fn get(&self, key: &[u8]) -> Option<&'a [u8]> {
        self.values.get(&canonical(key)).copied()
    }

    fn has(&self, key: &[u8]) -> bool {
        self.get(key).is_some()
    }

    fn has_key_not_in(&self, other: &Self) -> bool {
        self.keys().any(|key| !other.has(key))
    }

    fn has_same_keys(&self, other: &Self) -> bool {
        !self.has_key_not_in(other) && !other.has_key_not_in(self)
    }

    /// The first entry, if its value is text. That is where `#[serde(tag)]` puts a variant's name.
    fn tag(&self) -> Option<[&'a [u8]; 2]> {
        let &[key, value] = self.entries.first()?;
        matches!(Token::take(&mut &*value), Token::Text(_)).then_some([key, value])
    }
}

/// Guesses whether `ours` and `theirs` are different variants of an enum, in any of serde's four
/// enum representations.
fn look_like_variants(base: Option<&EncodedMap>, ours: &EncodedMap, theirs: &EncodedMap) -> bool {
    let tags_differ = match (ours.tag(), theirs.tag()) {
        (Some([key, tag]), Some([their_key, their_tag])) => key == their_key && tag != their_tag,
        _ => false,
    };
    // Adjacently tagged, `{"tag": "Variant", "content": …}`: all variants have the same two keys.
    if ours.has_same_keys(theirs) {
        return tags_differ && base.is_some_and(|base| contents_diverge([base, ours, theirs]));
    }
    // Externally tagged, `{"Variant": …}`: each map has a single key.
    let sides = [ours, theirs];
    if sides.into_iter().chain(base).all(|map| map.entries.len() == 1) {
        return true;
    }
    let Some(base) = base else { return tags_differ };

    // Internally tagged, `{"tag": "Variant", …fields}`: a side's keys have changed with its tag.
    // One side that gains keys may just be a struct with a new field. If both do, that is taken as a
    // sign that each has switched to another variant.
    let both_gained_keys = sides.iter().all(|side| side.has_key_not_in(base));
    let is_retagged = |side: &EncodedMap| {
        side.tag() != base.tag() && (both_gained_keys || base.has_key_not_in(side))
    };
    // Untagged: one side has replaced a key with new keys, while the other side has changed that
    // key's value, or has replaced the key too.
    let has_replaced_key = |side: &EncodedMap, other: &EncodedMap| {
        let is_contested =
            |key| !same(base.get(key), other.get(key)) && (other.has(key) || both_gained_keys);
        side.has_key_not_in(base) && base.keys().any(|key| !side.has(key) && is_contested(key))
    };
    (tags_differ && sides.into_iter().any(is_retagged))
        || has_replaced_key(ours, theirs)
        || has_replaced_key(theirs, ours)
}

/// Whether merging would put one variant's tag with another variant's content. That is assumed if
/// the base's, our and their map each consist of a tag and a content, and the three contents all
/// differ. Contents that are maps with the same keys on both sides do not count.
fn contents_diverge(maps: [&EncodedMap; 3]) -> bool {
    let [[_, [_, base]], [_, [_, ours]], [_, [_, theirs]]] = maps.map(|map| &*map.entries) else {
        return false;
    };
    let differ = |first: &[u8], second: &[u8]| !same(Some(first), Some(second));
    let as_maps = EncodedMap::parse(ours).zip(EncodedMap::parse(theirs));
    let have_same_fields = as_maps.is_some_and(|(ours, theirs)| ours.has_same_keys(&theirs));
    !have_same_fields && differ(base, ours) && differ(base, theirs) && differ(ours, theirs)
}
