//! Looks up and stores one component or resource by its name in files.
//!
//! The value may be *typed* (held as a registered Rust type) or *unknown* (held only as its
//! encoding). Throughout, `owner` is an entity, or [`WORLD`] for a resource.

use super::cbor::{Decoder, Form};
use super::error::Result;
use super::registry::Registry;
use super::streams::Encodable;
use super::three_way::Cells;
use super::value::Value;
use crate::id::{EntityId, WORLD};
use crate::state::{ComponentKey, EncodedValue, ValueRef};
use crate::storage::AnyValue;
use crate::world::{Draft, World};

impl Registry {
    /// The owner's value of this name. If it has both a typed and an unknown one, this is the typed
    /// one. `None` for an entity that is not alive.
    fn find<'w>(&self, world: &'w World, owner: EntityId, name: &str) -> Option<ValueRef<'w>> {
        if owner != WORLD && !world.contains(owner) {
            return None;
        }
        let value = |component| world.state().value(owner, component);
        let typed = self.entry(name).and_then(|entry| value(ComponentKey::Type(entry.component)));
        typed.or_else(|| value(ComponentKey::Unknown(name)))
    }

    /// Borrows the owner's value of this name, together with what is needed to encode it.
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

    /// The owner's value of this name, encoded as a file would store it.
    pub(crate) fn value(
        &self,
        world: &World,
        owner: EntityId,
        name: &str,
    ) -> Result<Option<EncodedValue>> {
        self.find(world, owner, name).map_or(Ok(None), |value| self.encode_value(owner, value))
    }

    /// Encodes a value as a file would store it. `None` if its type is transient, that is,
    /// registered as one that files leave out. `owner` is only used in errors.
    pub(crate) fn encode_value(
        &self,
        owner: EntityId,
        value: ValueRef,
    ) -> Result<Option<EncodedValue>> {
        let value = match value {
            ValueRef::Typed(value) => value,
            ValueRef::Unknown(value) => return Ok(Some(value.into())),
        };
        if self.is_shown_as_text(value.component_id()) && value.as_events().is_none() {
            let bytes = Value::Text(format!("{value:?}")).encode().into();
            return Ok(Some(EncodedValue {
                name: AnyValue::type_name(value).into(),
                version: 1,
                bytes,
            }));
        }
        let Some(entry) = self.by_type((AnyValue::type_name(value), value.component_id()))? else {
            return Ok(None);
        };
        let bytes = Encodable::Typed(entry, value).bytes(self.limits.depth);
        let bytes = bytes.map_err(|error| error.in_value(owner, &entry.name))?.into();
        Ok(Some(EncodedValue { name: entry.name.clone(), version: entry.version, bytes }))
    }

    /// The version of the owner's value of this name, if it has one.
    pub(crate) fn version(&self, world: &World, owner: EntityId, name: &str) -> Option<u32> {
        match self.find(world, owner, name)? {
            ValueRef::Typed(_) => Some(self.entry(name)?.version),
            ValueRef::Unknown(value) => Some(value.version),
        }
    }

    /// Where the owner's value of this name has lists that a merge takes cell by cell.
    pub(crate) fn cells(&self, world: &World, owner: EntityId, name: &str) -> Result<Cells> {
        let Some(Encodable::Typed(entry, value)) = self.encodable(world, owner, name) else {
            return Ok(Cells::InLongLists);
        };
        let mut marked = Vec::new();
        let encoded = entry.codec.encode_as(&Form::Marked, value, &mut marked, self.limits.depth);
        encoded.map_err(|error| error.in_value(owner, name))?;
        Ok(Cells::of_marked(&marked))
    }

    /// The entities that have a value of this name, typed or unknown, in ascending order. The
    /// viewer uses this to find the entities to draw on its map.
    #[cfg(feature = "live")]
    pub(crate) fn owners(&self, world: &World, name: &str) -> Vec<EntityId> {
        let state = world.state();
        let typed = self.entry(name).and_then(|entry| state.columns().by_id(entry.component));
        let mut keys = Vec::from_iter(typed.into_iter().flat_map(|column| column.tree().keys()));
        // Unknown values are stored in pages of 128 entities. A page has one *sheet* for each name,
        // whose mask says which of those entities have a value.
        for number in state.unknown().page_numbers() {
            let sheet = state.unknown().sheet(number, name);
            keys.extend(sheet.into_iter().flat_map(|sheet| sheet.mask().keys(number)));
        }
        keys.sort();
        keys.dedup();
        // A key is an id without its generation. The roster gives the living entity of each key,
        // and none for the key under which resources are stored.
        keys.into_iter().filter_map(|key| state.roster().occupant(key)).collect()
    }

    /// Fails if the value is typed and would not survive encoding and decoding, as when serde skips
    /// one of its fields. Merges and prefabs call this before they rebuild a value from an edited
    /// encoding.
    pub(crate) fn check_round_trip(
        &self,
        world: &World,
        owner: EntityId,
        name: &str,
    ) -> Result<()> {
        let Some(stored @ Encodable::Typed(entry, typed)) = self.encodable(world, owner, name)
        else {
            return Ok(());
        };
        let depth = self.limits.depth;
        let checked =
            stored.bytes(depth).and_then(|bytes| entry.codec.verify(typed, &bytes, depth));
        checked.map_err(|error| error.in_value(owner, name))
    }

    /// Stores a value given as its version and its encoding, or removes the value if given `None`.
    /// If the name is registered, the value is decoded and migrated. The owner must be alive.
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
                entry.check_owner(owner).map_err(|error| error.in_value(owner, name))?;
                let mut input = Decoder::new(bytes, self.limits.depth);
                let value = input.or_leniently(|input| entry.decode(version, input));
                state.set_value(owner, value.map_err(|error| error.in_value(owner, name))?);
            }
            (Some(entry), None) => state.remove_value(owner, ComponentKey::Type(entry.component)),
            (None, Some((version, bytes))) => {
                let value = EncodedValue { name: name.into(), version, bytes: bytes.into() };
                state.set_value(owner, value);
                return Ok(());
            }
            (None, None) => {}
        }
        // Even a registered name can have an unknown value, loaded before it was registered.
        state.remove_value(owner, ComponentKey::Unknown(name));
        Ok(())
    }
}
