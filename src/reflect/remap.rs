//! Finds the ids in a component by their tags in its encoding.

use std::any::TypeId;
use std::collections::HashMap;

use super::cbor::{Decoder, Token};
use super::error::Result;
use super::registry::{Entry, Registry};
use super::unknown::{EncodedValue, UnknownComponents};
use crate::id::EntityId;
use crate::scene::{IdHolders, VisitId};
use crate::storage::BoxedValue;

impl Registry {
    /// All registered types, and unknown components, for a [copy](crate::Draft::copy) to remap or
    /// [`dangling`](crate::World::dangling) to check. None needs [`HoldsIds`](crate::HoldsIds),
    /// since each value is encoded to find its ids.
    ///
    /// ```
    /// use stillframe::{EntityId, Registry};
    ///
    /// #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    /// struct Opens(EntityId);
    ///
    /// let mut registry = Registry::new();
    /// registry.register::<Opens>("opens")?;
    /// # let mut draft = stillframe::Draft::new();
    /// let door = draft.spawn(());
    /// let key = draft.spawn((Opens(door),));
    /// let copies = draft.copy([door, key], &registry.id_holders())?.ids;
    /// assert_eq!(draft.get(copies[&key]), Some(&Opens(copies[&door])));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn id_holders(&self) -> IdHolders {
        let mut holders = IdHolders::new();
        for entry in self.entries().cloned() {
            let depth = self.limits.depth;
            holders.insert(entry.component, move |value, visit| {
                visit_typed(&entry, depth, value, visit)
                    .map_err(|it| it.named(&entry.name).to_string())
            });
        }
        holders.insert(TypeId::of::<UnknownComponents>(), |value, visit| {
            let all = value.downcast_mut::<UnknownComponents>().expect("holders are found by type");
            for unknown in &mut all.0 {
                let remapped = unknown.with_ids(|mut id| {
                    visit(&unknown.name, &mut id);
                    id
                });
                if *remapped != *unknown.bytes {
                    unknown.bytes = remapped.into();
                }
            }
            Ok(())
        });
        holders
    }
}

impl EncodedValue {
    /// Its bytes, with each id replaced.
    pub(crate) fn with_ids(&self, mut replace: impl FnMut(EntityId) -> EntityId) -> Vec<u8> {
        let remapped = visit_encoded(&self.name, &self.bytes, &mut |_, id| *id = replace(*id));
        if *remapped == *self.bytes {
            return remapped;
        }
        let mut merged = Vec::new();
        merge_equal_keys(&mut &*remapped, &mut merged);
        merged
    }
}

fn visit_typed(
    entry: &Entry,
    depth: usize,
    value: &mut BoxedValue,
    visit: &mut VisitId,
) -> Result<()> {
    let mut bytes = Vec::new();
    entry.codec.encode(value.as_dyn(), &mut bytes, depth)?;
    let remapped = visit_encoded(&entry.name, &bytes, visit);
    if remapped != bytes {
        entry.codec.verify(value.as_dyn(), &bytes, depth)?;
        *value = entry.codec.decode(&mut Decoder::new(&remapped, depth))?;
    }
    Ok(())
}

fn visit_encoded(name: &str, bytes: &[u8], visit: &mut VisitId) -> Vec<u8> {
    let mut out = Vec::with_capacity(bytes.len());
    for mut token in Token::all(bytes) {
        if let Token::Id(id) = &mut token {
            visit(name, id);
        }
        token.write(&mut out);
    }
    out
}

/// Copies a value. Of the entries of a map whose keys have become one, the last stands, as it does
/// in a typed map.
fn merge_equal_keys(input: &mut &[u8], out: &mut Vec<u8>) {
    let token = Token::take(input);
    let Token::Map(len) = token else {
        token.write(out);
        return (0..token.parts()).for_each(|_| merge_equal_keys(input, out));
    };
    let mut part = || {
        let mut bytes = Vec::new();
        merge_equal_keys(input, &mut bytes);
        bytes
    };
    let entries = Vec::from_iter((0..len).map(|_| (part(), part())));
    let last: HashMap<_, _> = entries.iter().enumerate().map(|(at, (key, _))| (key, at)).collect();
    Token::Map(last.len()).write(out);
    for (_, (key, value)) in entries.iter().enumerate().filter(|(at, (key, _))| last[key] == *at) {
        out.extend(key.iter().chain(value));
    }
}
