//! Whole components by name, whether or not a Rust type has it.

use serde::Serialize;

use super::cbor;
use super::error::{RegistryError, Result, invalid};
use super::inspect::Subject;
use super::registry::{RESERVED_PREFIX, Registry, UNSTATED};
use crate::id::EntityId;
use crate::state::ComponentKey;
use crate::world::Draft;

/// See [`Registry::set_component`].
pub fn set_component(
    registry: &Registry,
    draft: &mut Draft,
    id: EntityId,
    component: &str,
    value: &(impl Serialize + ?Sized),
) -> Result<()> {
    let owner = Subject::Id(id).require(draft)?;
    let depth = registry.limits.depth;
    let mut set = || {
        let mut bytes = Vec::new();
        cbor::encode(value, &mut bytes, depth)?;
        if let Some(entry) = registry.by_name(component)? {
            let value = entry.decode_strictly(&bytes, depth)?;
            draft.state_mut().set_value(owner, value);
            // An unknown value of this name was loaded before the name was registered.
            draft.state_mut().remove_value(owner, ComponentKey::Name(component));
            return Ok(());
        }
        if component.is_empty() || component.starts_with(RESERVED_PREFIX) {
            return Err(invalid("the name is empty or reserved"));
        }
        let old = draft.state().unknown().get(component, owner.key());
        let version = old.map_or(UNSTATED, |old| old.version);
        registry.put_value(draft, owner, component, Some((version, &bytes)))
    };
    set().map_err(|error: RegistryError| error.in_entity(owner).in_component(component))
}

/// See [`Registry::add_component`].
pub fn add_component(
    registry: &Registry,
    draft: &mut Draft,
    id: EntityId,
    component: &str,
    value: &(impl Serialize + ?Sized),
) -> Result<()> {
    if registry.encodable(draft, Subject::Id(id).require(draft)?, component).is_some() {
        return Err(invalid("the entity has one already").in_entity(id).in_component(component));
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
    let was_there = registry.encodable(draft, Subject::Id(id).require(draft)?, component).is_some();
    if was_there {
        registry.put_value(draft, id, component, None)?;
    }
    Ok(was_there)
}
