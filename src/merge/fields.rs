//! The merge of one encoded value. Maps are merged key by key, and all else is whole.

use std::collections::HashMap;

use crate::change::Side;
use crate::reflect::cbor::{Token, canonical, same};
use crate::reflect::fields::key_path;
use crate::reflect::{Registry, Value};

/// A value in the base, on our side and on theirs, where it is there.
pub type Sides<'a> = [Option<&'a [u8]>; 3];

/// Is given the path of a conflict, and its values.
type Decide<'d> = dyn FnMut(&str, Sides) -> Side + 'd;

#[derive(Clone, Copy, PartialEq)]
pub enum Ancestor {
    Known,
    /// So that whatever differs is a conflict.
    Unknown,
}

/// If a type has the name, the result is one of the two sides or a value that the type loads.
pub fn merge_value(
    registry: &Registry,
    name: &str,
    ancestor: Ancestor,
    sides: Sides,
    decide: &mut Decide,
) -> Option<Vec<u8>> {
    let entry = registry.entry(name);
    let loads = |value: &Option<Vec<u8>>| match (entry, value.as_deref()) {
        (Some(entry), Some(bytes)) if !sides[1..].contains(&Some(bytes)) => {
            entry.decode_strictly(bytes, registry.limits.depth).is_ok()
        }
        _ => true,
    };
    let merge = |depth, decide: &mut Decide| Merger { ancestor, depth, decide }.merge("", sides);
    let is_sound = |&depth: &Depth| {
        let mut is_disputed = false;
        let ours = merge(depth, &mut |_, _| {
            is_disputed = true;
            Side::Ours
        });
        loads(&ours) && (!is_disputed || loads(&merge(depth, &mut |_, _| Side::Theirs)))
    };
    // A type tells an enum from a map by refusing two variants. Without one, that is guessed.
    let can_ask = entry.is_some() && ancestor == Ancestor::Known;
    let depths = can_ask.then_some(Depth::Keys).into_iter().chain([Depth::Variants]);
    let merged = depths.into_iter().find(is_sound).map(|depth| merge(depth, decide));
    merged.filter(loads).unwrap_or_else(|| merge(Depth::Whole, decide))
}

/// How far a value is taken apart.
#[derive(Clone, Copy, PartialEq)]
enum Depth {
    Whole,
    /// Down to maps that look like two variants of an enum.
    Variants,
    Keys,
}

struct Merger<'a, 'd> {
    ancestor: Ancestor,
    depth: Depth,
    decide: &'a mut Decide<'d>,
}

impl Merger<'_, '_> {
    fn merge(&mut self, path: &str, sides: Sides) -> Option<Vec<u8>> {
        let [base, ours, theirs] = sides;
        let is_known = self.ancestor == Ancestor::Known;
        let side = if same(ours, theirs) || is_known && same(base, theirs) {
            Side::Ours
        } else if is_known && same(base, ours) {
            Side::Theirs
        } else if let [base, Some(ours), Some(theirs)] = sides.map(|it| Map::of(it?))
            && self.depth != Depth::Whole
            && (self.depth == Depth::Keys || !look_like_variants(base.as_ref(), [&ours, &theirs]))
        {
            return Some(self.merge_maps(path, [&base.unwrap_or_default(), &ours, &theirs]));
        } else {
            (self.decide)(path, sides)
        };
        if side == Side::Ours { ours } else { theirs }.map(Vec::from)
    }

    fn merge_maps(&mut self, path: &str, maps: [&Map; 3]) -> Vec<u8> {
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
        Token::Map(len).insert(&mut out, 0);
        out
    }
}

#[derive(Default)]
struct Map<'a> {
    entries: Vec<[&'a [u8]; 2]>,
    /// The values, by their keys in canonical form.
    values: HashMap<Vec<u8>, &'a [u8]>,
}

impl<'a> Map<'a> {
    fn of(mut value: &'a [u8]) -> Option<Self> {
        let Token::Map(len) = Token::take(&mut value) else { return None };
        let entries =
            Vec::from_iter((0..len).map(|_| [(); 2].map(|()| Token::take_value(&mut value))));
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

    fn has_more_than(&self, other: &Self) -> bool {
        self.keys().any(|key| !other.has(key))
    }

    fn has_keys_of(&self, other: &Self) -> bool {
        !self.has_more_than(other) && !other.has_more_than(self)
    }

    /// The first entry if that is text, as serde's `tag` is.
    fn tag(&self) -> Option<[&'a [u8]; 2]> {
        let is_text =
            |&[_, mut value]: &[&[u8]; 2]| matches!(Token::take(&mut value), Token::Text(_));
        self.entries.first().copied().filter(is_text)
    }
}

/// In each of serde's ways to write an enum: under the variant's name, with a tag, or with neither.
fn look_like_variants(base: Option<&Map>, sides: [&Map; 2]) -> bool {
    let [ours, theirs] = sides;
    let tags = ours.tag().zip(theirs.tag());
    let are_tagged =
        tags.is_some_and(|([key, ours], [other, theirs])| key == other && ours != theirs);
    if ours.has_keys_of(theirs) {
        return are_tagged && base.is_some_and(|base| contents_part_ways([base, ours, theirs]));
    }
    let are_named = sides.into_iter().chain(base).all(|map| map.entries.len() == 1);
    let Some(base) = base else { return are_named || are_tagged };

    let both_gained = sides.iter().all(|side| side.has_more_than(base));
    let is_retagged =
        |side: &&Map| side.tag() != base.tag() && (both_gained || base.has_more_than(side));
    // One side has traded a key for others, and the other has not left that key alone.
    let is_traded = |(side, other): (&Map, &Map)| {
        let is_touched =
            |key| !same(base.get(key), other.get(key)) && (other.has(key) || both_gained);
        side.has_more_than(base) && base.keys().any(|key| !side.has(key) && is_touched(key))
    };
    are_named
        || are_tagged && sides.iter().any(is_retagged)
        || [(ours, theirs), (theirs, ours)].into_iter().any(is_traded)
}

/// Whether each is a tag and contents, which both sides have changed, and not just in their fields.
fn contents_part_ways(maps: [&Map; 3]) -> bool {
    let contents =
        maps.map(|map| if let [_, [_, value]] = *map.entries { Some(value) } else { None });
    let [Some(base), Some(ours), Some(theirs)] = contents else { return false };
    let are_alike = Map::of(ours).zip(Map::of(theirs)).is_some_and(|(a, b)| a.has_keys_of(&b));
    !are_alike
        && [[base, ours], [base, theirs], [ours, theirs]]
            .iter()
            .all(|it| !same(Some(it[0]), Some(it[1])))
}
