//! Finds the value for which a patch gives another checksum than at its sender.

use super::{Delta, Section};
use crate::id::{EntityId, WORLD};
use crate::reflect::cbor::{Token, same};
use crate::reflect::{Registry, RegistryError, invalid};
use crate::world::World;

impl Delta<'_> {
    /// `world` is what this delta has made.
    pub fn blame(&self, registry: &Registry, world: &World) -> RegistryError {
        for section in &self.values {
            if let Some(owner) = section.first_altered(registry, world) {
                let cause = "the value is another one here: the two sides' types or versions \
                             differ, or it serializes in an order that is not fixed";
                return invalid(cause).in_entity(owner).in_component(&section.name);
            }
        }
        invalid("the patch gives another world here than at its sender")
    }
}

impl Section<'_> {
    /// The first owner whose value in `world` encodes otherwise than it does here.
    fn first_altered(&self, registry: &Registry, world: &World) -> Option<EntityId> {
        let entry = registry.entry(&self.name)?;
        let mut bytes = &*self.bytes;
        self.owners.iter().find_map(|&key| {
            let given = Token::take_value(&mut bytes);
            let owner = world.state().roster().occupant(key).unwrap_or(WORLD);
            let value = world.state().typed_value(owner, entry.component)?;
            let mut encoded = Vec::new();
            entry.codec.encode(value, &mut encoded, registry.limits.depth).ok()?;
            (!same(Some(&encoded), Some(given))).then_some(owner)
        })
    }
}
