//! Whole components by name, whether or not a Rust type has it.

use std::any::TypeId;

use serde::Serialize;

use super::access::unknown;
use super::cbor;
use super::error::{RegistryError, Result, invalid};
use super::inspect::Subject;
use super::registry::{RESERVED_PREFIX, Registry, UNSTATED};
use super::streams::Held;
use super::unknown::{EncodedValue, UnknownComponents};
use crate::change::put;
use crate::id::EntityId;
use crate::storage::BoxedValue;
use crate::world::{Draft, World};

/// See [`Registry::set_component`].
pub fn set_component(
    registry: &Registry,
    draft: &mut Draft,
    id: EntityId,
    component: &str,
    value: &(impl Serialize + ?Sized),
) -> Result<()> {
    let (owner, depth) = (Subject::Id(id).require(draft)?, registry.limits.depth);
    let mut set = || {
        let mut bytes = Vec::new();
        cbor::encode(value, &mut bytes, depth)?;
        match registry.by_name(component)? {
            Some(entry) => _ = entry.decode_strictly(&bytes, depth)?,
            None if component.is_empty() || component.starts_with(RESERVED_PREFIX) => {
                return Err(invalid("the name is empty or reserved"));
            }
            None => {}
        }
        let old = unknown(draft, owner).and_then(|all| all.get(component));
        let version =
            old.filter(|_| registry.entry(component).is_none()).map_or(UNSTATED, |it| it.version);
        registry.put_value(draft, owner, component, Some((version, &bytes)))
    };
    set().map_err(|error: RegistryError| error.of(owner).named(component))
}

/// See [`Registry::add_component`].
pub fn add_component(
    registry: &Registry,
    draft: &mut Draft,
    id: EntityId,
    component: &str,
    value: &(impl Serialize + ?Sized),
) -> Result<()> {
    if registry.held(draft, Subject::Id(id).require(draft)?, component).is_some() {
        return Err(invalid("the entity has one already").of(id).named(component));
    }
    set_component(registry, draft, id, component, value)
}

/// See [`Registry::remove_component`].
pub fn remove_component(
    registry: &Registry,
    draft: &mut Draft,
    id: EntityId,
    component: &str,
) -> Result<bool> {
    let was_there = registry.held(draft, Subject::Id(id).require(draft)?, component).is_some();
    if was_there {
        registry.put_value(draft, id, component, None)?;
    }
    Ok(was_there)
}

impl Registry {
    /// One value of an entity or of the world. An entity that is not alive has none.
    pub(crate) fn value(
        &self,
        world: &World,
        owner: EntityId,
        name: &str,
    ) -> Result<Option<EncodedValue>> {
        let held = Subject::of(owner).owner(world).and_then(|owner| self.held(world, owner, name));
        let Some(held @ Held::Typed(entry, _)) = held else {
            return Ok(held.and_then(|_| unknown(world, owner)?.get(name).cloned()));
        };
        let bytes = held.bytes(self.limits.depth).map_err(|it| it.of(owner).named(name))?;
        Ok(Some(EncodedValue {
            name: entry.name.clone(),
            version: entry.version,
            bytes: bytes.into(),
        }))
    }

    /// Fails if a typed value has a part that its encoding leaves out, which decoding it would
    /// lose.
    pub(crate) fn check_whole(&self, world: &World, owner: EntityId, name: &str) -> Result<()> {
        let Some(held @ Held::Typed(entry, typed)) = self.held(world, owner, name) else {
            return Ok(());
        };
        let depth = self.limits.depth;
        let checked = held.bytes(depth).and_then(|bytes| entry.codec.verify(typed, &bytes, depth));
        checked.map_err(|error| error.of(owner).named(name))
    }

    /// Sets or removes a value of a living entity or of the world, by its version and its encoding.
    pub(crate) fn put_value(
        &self,
        draft: &mut Draft,
        owner: EntityId,
        name: &str,
        value: Option<(u32, &[u8])>,
    ) -> Result<()> {
        let mut rest = unknown(draft, owner).and_then(|all| all.without(name));
        match (self.entry(name), value) {
            (Some(entry), _) => {
                let decode = |(version, bytes)| {
                    let mut input = cbor::Decoder::new(bytes, self.limits.depth);
                    input.or_leniently(|input| entry.decode(version, input))
                };
                let value = value.map(decode).transpose().map_err(|it| it.of(owner).named(name))?;
                put(draft.state_mut(), owner, entry.component, value);
            }
            (None, Some((version, bytes))) => {
                let value = EncodedValue { name: name.into(), version, bytes: bytes.into() };
                rest.get_or_insert(UnknownComponents(Vec::new())).set(value);
            }
            (None, None) => {}
        }
        if rest.as_ref() != unknown(draft, owner) || value.is_some() && self.entry(name).is_none() {
            put(
                draft.state_mut(),
                owner,
                TypeId::of::<UnknownComponents>(),
                rest.map(BoxedValue::new),
            );
        }
        Ok(())
    }
}
