//! Finds and replaces the entity ids inside any component. Ids are tagged in the CBOR encoding, so
//! this needs no help from the component's type.

use std::any::TypeId;
use std::collections::HashSet;

use super::cbor::{Decoder, Token};
use super::error::Result;
use super::registry::{RegisteredType, Registry};
use crate::id::EntityId;
use crate::scene::{IdHolders, Part, VisitId};
use crate::state::{EncodedValue, UnknownComponents};
use crate::storage::BoxedValue;

/// Creates a visitor of ids for each registered type, and one for the unknown components, whose
/// names are not registered and which are kept in their encoding. Copying entities uses the
/// visitors to make references point to the copies. See [`Registry::id_holders`].
pub fn id_holders(registry: &Registry) -> IdHolders {
    let mut holders = IdHolders::new();
    // A copy renews the marks of a prefab's parts by itself.
    for entry in registry.entries().filter(|entry| entry.component != TypeId::of::<Part>()) {
        let entry = entry.clone();
        let depth = registry.limits.depth;
        holders.insert(entry.component, move |value, visit| {
            visit_typed(&entry, depth, value, visit)
                .map_err(|error| error.in_component(&entry.name).to_string())
        });
    }
    holders.insert(TypeId::of::<UnknownComponents>(), |value, visit| {
        let all = value.downcast_mut::<UnknownComponents>().expect("holders are found by type");
        for unknown in &mut all.0 {
            let remapped = visit_encoded(&unknown.name, &unknown.bytes, visit);
            // Unchanged bytes stay shared with other worlds.
            if *remapped != *unknown.bytes {
                unknown.bytes = remapped.into();
            }
        }
        Ok(())
    });
    holders
}

/// The ids in an encoded value, in order.
pub fn ids_in(value: &[u8]) -> impl Iterator<Item = EntityId> {
    Token::all(value).filter_map(|token| if let Token::Id(id) = token { Some(id) } else { None })
}

impl EncodedValue {
    /// The value's encoding, with each id replaced by what `replace` returns for it.
    pub(crate) fn with_ids(&self, mut replace: impl FnMut(EntityId) -> EntityId) -> Vec<u8> {
        visit_encoded(&self.name, &self.bytes, &mut |_, id| *id = replace(*id))
    }
}

/// Lets `visit` change each id in a typed value. The value is only replaced if an id has changed.
fn visit_typed(
    entry: &RegisteredType,
    depth: usize,
    value: &mut BoxedValue,
    visit: &mut VisitId,
) -> Result<()> {
    let mut bytes = Vec::new();
    entry.codec.encode(value.as_dyn(), &mut bytes, depth)?;
    let remapped = visit_encoded(&entry.name, &bytes, visit);
    if remapped != bytes {
        // Decoding would silently reset any part of the value that serde skips. `verify` fails if
        // there is such a part.
        entry.codec.verify(value.as_dyn(), &bytes, depth)?;
        *value = Decoder::new(&remapped, depth).or_leniently(|input| entry.codec.decode(input))?;
    }
    Ok(())
}

/// Copies an encoded value, and lets `visit` change each id in it. `name` is the component's name,
/// which is passed on to `visit`.
fn visit_encoded(name: &str, bytes: &[u8], visit: &mut VisitId) -> Vec<u8> {
    let mut out = Vec::with_capacity(bytes.len());
    for mut token in Token::all(bytes) {
        if let Token::Id(id) = &mut token {
            visit(name, id);
        }
        token.write(&mut out);
    }
    if out == bytes {
        return out;
    }
    let mut distinct = Vec::with_capacity(out.len());
    separate_equal_keys(&mut &*out, &mut distinct);
    distinct
}

/// Copies the next value, and makes the keys of each map distinct again, so that no entry is lost.
///
/// Keys become equal when several ids are replaced by the same id, such as [`EntityId::DEAD`]. Each
/// duplicate after the first gets a [stand-in](EntityId::stand_in), an id that is never alive.
fn separate_equal_keys(input: &mut &[u8], out: &mut Vec<u8>) {
    let token = Token::take(input);
    token.write(out);
    let Token::Map(len) = token else {
        return (0..token.parts()).for_each(|_| separate_equal_keys(input, out));
    };
    let mut keys = HashSet::new();
    let mut stand_ins = (0..).map(EntityId::stand_in);
    for _ in 0..len {
        let mut key = Token::take_value(input).to_vec();
        while keys.contains(&key)
            && let Some(other) = with_stand_in(&key, stand_ins.next().expect("they have no end"))
        {
            key = other;
        }
        out.extend_from_slice(&key);
        keys.insert(key);
        separate_equal_keys(input, out);
    }
}

/// A copy of `key` with one id replaced by `stand_in`: the first dead id, or else the first id.
/// `None` if the key contains no id.
fn with_stand_in(key: &[u8], stand_in: EntityId) -> Option<Vec<u8>> {
    let mut tokens = Vec::from_iter(Token::all(key));
    let is_dead = |token: &Token| matches!(token, Token::Id(id) if id.is_never_alive());
    let is_id = |token: &Token| matches!(token, Token::Id(_));
    let at = tokens.iter().position(is_dead).or_else(|| tokens.iter().position(is_id))?;
    tokens[at] = Token::Id(stand_in);
    let mut bytes = Vec::new();
    tokens.into_iter().for_each(|token| token.write(&mut bytes));
    Some(bytes)
}
