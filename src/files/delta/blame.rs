//! Explains why a patch gave a different checksum at its receiver than at its sender.

use super::{Delta, Section};
use crate::id::{EntityId, WORLD};
use crate::reflect::cbor::{Token, same};
use crate::reflect::{Registry, RegistryError, invalid};
use crate::world::World;

impl Delta<'_> {
    /// The error for a patch whose result has the wrong checksum. `world` is the result of applying
    /// this delta. The error names the first value that no longer encodes to the bytes that were
    /// sent, if there is such a value.
    pub fn explain_mismatch(&self, registry: &Registry, world: &World) -> RegistryError {
        for section in &self.values {
            if let Some(owner) = first_altered(section, registry, world) {
                let cause = "the value is another one here: the two sides' types or versions \
                             differ, or it serializes in an order that is not fixed";
                return invalid(cause).in_value(owner, &section.name);
            }
        }
        invalid("the patch gives another world here than at its sender")
    }
}

/// The first owner whose value in `world` does not encode to what the section holds for it. An
/// owner is an entity, or `WORLD` for a resource.
fn first_altered(section: &Section, registry: &Registry, world: &World) -> Option<EntityId> {
    let entry = registry.entry(&section.name)?;
    let mut bytes = &*section.bytes;
    section.owners.iter().find_map(|&key| {
        let sent = Token::take_value(&mut bytes);
        let owner = world.state().roster().occupant(key).unwrap_or(WORLD);
        let value = world.state().typed_value(owner, entry.component)?;
        let mut encoded = Vec::new();
        entry.codec.encode(value, &mut encoded, registry.limits.depth).ok()?;
        (!same(Some(&encoded), Some(sent))).then_some(owner)
    })
}
