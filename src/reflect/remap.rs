//! Finds the ids in a component by their tags in its encoding.

use std::any::TypeId;

use super::cbor::{Decoder, Token};
use super::error::Result;
use super::registry::{Entry, Registry};
use super::unknown::UnknownComponents;
use crate::scene::{IdHolders, VisitId};
use crate::storage::BoxedValue;

impl Registry {
    /// All registered types, and unknown components, for a [copy](crate::Draft::copy) to remap.
    /// None needs [`HoldsIds`](crate::HoldsIds). The copy then encodes each of their values.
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
                unknown.bytes = visit_encoded(&unknown.name, &unknown.bytes, visit).into();
            }
            Ok(())
        });
        holders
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

fn visit_encoded(name: &str, mut bytes: &[u8], visit: &mut VisitId) -> Vec<u8> {
    let mut out = Vec::with_capacity(bytes.len());
    while !bytes.is_empty() {
        let mut token = Token::read(&mut bytes).expect("the value is well formed");
        if let Token::Id(id) = &mut token {
            visit(name, id);
        }
        token.write(&mut out);
    }
    out
}
