//! Splits an encoded map into its entries, and guesses whether two maps are variants of an enum.

use std::collections::HashMap;

use crate::reflect::cbor::{Token, canonical, same};

/// A CBOR map, split into its entries. The keys and the values stay encoded.
#[derive(Default)]
pub struct EncodedMap<'a> {
    /// Each key with its value, in their original order.
    entries: Vec<[&'a [u8]; 2]>,
    /// The values by canonical key, so that different encodings of one key find the same value.
    values: HashMap<Vec<u8>, &'a [u8]>,
}

impl<'a> EncodedMap<'a> {
    /// Returns `None` if the encoded value is not a map.
    pub fn parse(mut input: &'a [u8]) -> Option<Self> {
        let Token::Map(len) = Token::take(&mut input) else { return None };
        let take_entry = |_| [Token::take_value(&mut input), Token::take_value(&mut input)];
        let entries = Vec::from_iter((0..len).map(take_entry));
        let values = entries.iter().map(|&[key, value]| (canonical(key), value)).collect();
        Some(Self { entries, values })
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a [u8]> {
        self.entries.iter().map(|&[key, _]| key)
    }

    pub fn get(&self, key: &[u8]) -> Option<&'a [u8]> {
        self.values.get(&canonical(key)).copied()
    }

    pub fn has(&self, key: &[u8]) -> bool {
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
pub fn look_like_variants(
    base: Option<&EncodedMap>,
    ours: &EncodedMap,
    theirs: &EncodedMap,
) -> bool {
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
    // One side that gains keys may just be a struct with a new field. If both do, that is taken as
    // a sign that each has switched to another variant.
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
