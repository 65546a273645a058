//! One component or resource by its registered name, whether or not a Rust type has that name.
//!
//! In all of these, `owner` is an entity, or [`WORLD`] for a resource.

use super::cbor::Decoder;
use super::error::Result;
use super::registry::Registry;
use super::streams::Encodable;
use crate::id::{EntityId, WORLD};
use crate::state::{ComponentKey, EncodedValue, ValueRef};
use crate::storage::AnyValue;
use crate::world::{Draft, World};

impl Registry {
    /// The value of this name. A typed one hides an unknown one. An entity that is not alive has
    /// none.
    fn find<'w>(&self, world: &'w World, owner: EntityId, name: &str) -> Option<ValueRef<'w>> {
        if owner != WORLD && !world.contains(owner) {
            return None;
        }
        let value = |component| world.state().value(owner, component);
        let typed = self.entry(name).and_then(|entry| value(ComponentKey::Type(entry.component)));
        typed.or_else(|| value(ComponentKey::Name(name)))
    }

    /// The value of this name as the world holds it, with what is needed to encode it.
    pub(crate) fn encodable<'a>(
        &'a self,
        world: &'a World,
        owner: EntityId,
        name: &str,
    ) -> Option<Encodable<'a>> {
        Some(match self.find(world, owner, name)? {
            ValueRef::Typed(value) => Encodable::Typed(self.entry(name)?, value),
            ValueRef::Unknown(value) => Encodable::Encoded(value.bytes),
        })
    }

    /// The value of this name as a file would hold it.
    pub(crate) fn value(
        &self,
        world: &World,
        owner: EntityId,
        name: &str,
    ) -> Result<Option<EncodedValue>> {
        self.find(world, owner, name).map_or(Ok(None), |value| self.encode_value(owner, value))
    }

    /// A value as a file would hold it. `None` if its type is transient.
    pub(crate) fn encode_value(
        &self,
        owner: EntityId,
        value: ValueRef,
    ) -> Result<Option<EncodedValue>> {
        let value = match value {
            ValueRef::Typed(value) => value,
            ValueRef::Unknown(value) => return Ok(Some(value.into())),
        };
        let Some(entry) = self.by_type((AnyValue::type_name(value), value.component_id()))? else {
            return Ok(None);
        };
        let bytes = Encodable::Typed(entry, value).bytes(self.limits.depth);
        let bytes = bytes.map_err(|error| error.in_entity(owner).in_component(&entry.name))?.into();
        Ok(Some(EncodedValue { name: entry.name.clone(), version: entry.version, bytes }))
    }

    /// The entities that have a value of this name, ascending.
    #[cfg(feature = "live")]
    pub(crate) fn owners(&self, world: &World, name: &str) -> Vec<EntityId> {
        let state = world.state();
        let typed = self.entry(name).and_then(|entry| state.columns().by_id(entry.component));
        let mut keys = Vec::from_iter(typed.into_iter().flat_map(|column| column.tree().keys()));
        for number in state.unknown().page_numbers() {
            let sheet = state.unknown().sheets(number).find(|(other, _)| ***other == *name);
            keys.extend(sheet.into_iter().flat_map(|(_, sheet)| sheet.mask().keys(number)));
        }
        keys.sort();
        keys.dedup();
        keys.into_iter().filter_map(|key| state.roster().occupant(key)).collect()
    }

    /// Fails if a typed value has a part that its encoding leaves out, which decoding would lose.
    pub(crate) fn check_whole(&self, world: &World, owner: EntityId, name: &str) -> Result<()> {
        let Some(held @ Encodable::Typed(entry, typed)) = self.encodable(world, owner, name) else {
            return Ok(());
        };
        let depth = self.limits.depth;
        let checked = held.bytes(depth).and_then(|bytes| entry.codec.verify(typed, &bytes, depth));
        checked.map_err(|error| error.in_entity(owner).in_component(name))
    }

    /// Sets a value by its version and its encoding, or removes it. The owner must be alive.
    pub(crate) fn put_value(
        &self,
        draft: &mut Draft,
        owner: EntityId,
        name: &str,
        value: Option<(u32, &[u8])>,
    ) -> Result<()> {
        let state = draft.state_mut();
        match (self.entry(name), value) {
            (Some(entry), Some((version, bytes))) => {
                let mut input = Decoder::new(bytes, self.limits.depth);
                let value = input.or_leniently(|input| entry.decode(version, input));
                state.set_value(
                    owner,
                    value.map_err(|error| error.in_entity(owner).in_component(name))?,
                );
            }
            (Some(entry), None) => state.remove_value(owner, ComponentKey::Type(entry.component)),
            (None, Some((version, bytes))) => {
                let value = EncodedValue { name: name.into(), version, bytes: bytes.into() };
                state.set_value(owner, value);
                return Ok(());
            }
            (None, None) => {}
        }
        // An unknown value of a registered name is replaced or removed too.
        state.remove_value(owner, ComponentKey::Name(name));
        Ok(())
    }
}
