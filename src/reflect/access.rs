//! Reads and edits components and their fields by name, for inspectors and scripts.
//!
//! A field is edited in the value's encoding, which is then decoded again. Each edit is fully
//! checked before the draft is touched, so an error changes nothing.
//!
//! A value is *typed* if the world holds it as a Rust type, and *unknown* if its name was not
//! registered, so that the world holds only its encoding. Its *owner* is its entity, or the id
//! `WORLD` if it is a resource. A [`Subject`] is an owner as the caller names it.

use serde::Serialize;

use super::cbor::{self, Decoder};
use super::error::{FileErrorKind, RegistryError, Result, invalid};
use super::path::{PathError, locate};
use super::registry::{RESERVED_PREFIX, Registry, UNSTATED_VERSION};
use super::streams::Encodable;
use super::subject::Subject;
use super::value::Value;
use crate::id::EntityId;
use crate::state::{ComponentKey, EncodedRef, OwnedValue};
use crate::world::{Draft, World};

/// Reads the field at `path` in a component or a resource.
pub fn field(
    registry: &Registry,
    world: &World,
    subject: Subject,
    component: &str,
    path: &str,
) -> Result<Value> {
    let (owner, stored) = require(registry, world, subject, component)?;
    let in_value = |error: RegistryError| error.in_value(owner, component);
    let bytes = stored.bytes(registry.limits.depth).map_err(in_value)?;
    let field = locate(&bytes, path).map_err(missing_field).map_err(in_value)?;
    Ok(Value::decode(&bytes[field]))
}

/// Replaces the field at `path` in a component or a resource. An unknown value is stored as bytes
/// again, with the version number that it had.
pub fn set_field(
    registry: &Registry,
    draft: &mut Draft,
    subject: Subject,
    component: &str,
    path: &str,
    value: &(impl Serialize + ?Sized),
) -> Result<()> {
    let (owner, stored) = require(registry, draft, subject, component)?;
    let depth = registry.limits.depth;
    let edit = || -> Result<OwnedValue> {
        let old = stored.bytes(depth)?;
        let field = locate(&old, path).map_err(missing_field)?;
        let mut new = old[..field.start].to_vec();
        cbor::encode(value, &mut new, depth)?;
        new.extend_from_slice(&old[field.end..]);

        if let Encodable::Typed(entry, typed) = stored {
            // Decoding would silently reset any part of the old value that serde skips. `verify`
            // fails if the old value has such a part, by checking that `old` decodes to an equal
            // value.
            entry.codec.verify(typed, &old, depth)?;
            return entry.decode_strictly(&new, depth).map(OwnedValue::Typed);
        }
        // The new field is within the depth limit, but the whole value may not be. `raw` is called
        // only to check that.
        Decoder::new(&new, depth).raw()?;
        let unknown = draft.state().unknown().get(component, owner.key());
        let unknown = unknown.expect("the value came from there");
        Ok(OwnedValue::Unknown(EncodedRef { bytes: &new, ..unknown }.into()))
    };
    let edited = edit().map_err(|error| error.in_value(owner, component))?;
    draft.state_mut().set_value(owner, edited);
    Ok(())
}

/// Adds or replaces a whole component: a typed value if the name is registered, and otherwise an
/// unknown value. See [`Registry::set_component`].
pub fn set_component(
    registry: &Registry,
    draft: &mut Draft,
    id: EntityId,
    component: &str,
    value: &(impl Serialize + ?Sized),
) -> Result<()> {
    Subject::Id(id).require(draft)?;
    let depth = registry.limits.depth;
    let mut set = || {
        let mut bytes = Vec::new();
        cbor::encode(value, &mut bytes, depth)?;
        // `put_value` can store a registered type too, but would silently drop any field of `value`
        // that the type does not have.
        if let Some(entry) = registry.by_name(component)? {
            entry.check_owner(id)?;
            let value = entry.decode_strictly(&bytes, depth)?;
            draft.state_mut().set_value(id, value);
            // An unknown value of this name may have been loaded before the name was registered.
            // Remove it. The typed value is stored under another key, and stays.
            draft.state_mut().remove_value(id, ComponentKey::Unknown(component));
            return Ok(());
        }
        if component.is_empty() || component.starts_with(RESERVED_PREFIX) {
            return Err(invalid("the name is empty or reserved"));
        }
        // Without a type, the current version number is not known. Keep the number of the value
        // that is replaced, or else take that of the other values of this name. If the value
        // stated no version, a program that has the type would skip its migration.
        let unknown = draft.state().unknown();
        let replaced = unknown.get(component, id.key()).map(|old| old.version);
        let version = replaced.or_else(|| unknown.version_near(component, id.key()));
        let version = version.unwrap_or(UNSTATED_VERSION);
        registry.put_value(draft, id, component, Some((version, &bytes)))
    };
    set().map_err(|error| error.in_value(id, component))
}

/// Like [`set_component`], but fails if the entity has the component already.
pub fn add_component(
    registry: &Registry,
    draft: &mut Draft,
    id: EntityId,
    component: &str,
    value: &(impl Serialize + ?Sized),
) -> Result<()> {
    if registry.encodable(draft, Subject::Id(id).require(draft)?, component).is_some() {
        return Err(invalid("the entity has one already").in_value(id, component));
    }
    set_component(registry, draft, id, component, value)
}

/// Removes a component, and returns whether the entity had it. Fails if the entity is not alive.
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

/// Returns the subject's id (`WORLD` for a resource) and its value of this name. The error says
/// whether the entity or the value is missing.
fn require<'a>(
    registry: &'a Registry,
    world: &'a World,
    subject: Subject,
    name: &str,
) -> Result<(EntityId, Encodable<'a>)> {
    let owner = subject.require(world)?;
    let stored = registry.encodable(world, owner, name).ok_or_else(|| {
        let is_registered = registry.entry(name).is_some();
        let remark = if is_registered { "" } else { ", and no type is registered by that name" };
        FileErrorKind::Missing.because(format!("there is none{remark}")).in_value(owner, name)
    })?;
    Ok((owner, stored))
}

fn missing_field(miss: PathError) -> RegistryError {
    FileErrorKind::Missing.because(miss.explain())
}
