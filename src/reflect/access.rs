//! Reading and writing one field, by the name of its component and its path.

use serde::Serialize;

use super::cbor::{self, Decoder};
use super::error::{FileErrorKind, RegistryError, Result, invalid};
use super::inspect::Subject;
use super::path::locate;
use super::registry::{RegisteredType, Registry};
use super::streams::Encodable;
use super::value::Value;
use crate::id::EntityId;
use crate::state::{EncodedRef, OwnedValue};
use crate::storage::BoxedValue;
use crate::world::{Draft, World};

/// Reads the field at `path` in a component or a resource.
pub fn field(
    registry: &Registry,
    world: &World,
    subject: Subject,
    component: &str,
    path: &str,
) -> Result<Value> {
    let (owner, held) = require(registry, world, subject, component)?;
    let read = || {
        let bytes = held.bytes(registry.limits.depth)?;
        Ok(Value::decode(&bytes[locate(&bytes, path).map_err(|it| missing(it.explain()))?]))
    };
    read().map_err(|error: RegistryError| error.in_entity(owner).in_component(component))
}

/// Replaces the field at `path` in a component or a resource.
pub fn set_field(
    registry: &Registry,
    draft: &mut Draft,
    subject: Subject,
    component: &str,
    path: &str,
    value: &(impl Serialize + ?Sized),
) -> Result<()> {
    let (owner, held) = require(registry, draft, subject, component)?;
    let depth = registry.limits.depth;
    let change = || {
        let old = held.bytes(depth)?;
        let field = locate(&old, path).map_err(|it| missing(it.explain()))?;
        let mut new = old[..field.start].to_vec();
        cbor::encode(value, &mut new, depth)?;
        new.extend_from_slice(&old[field.end..]);
        match held {
            Encodable::Typed(entry, value) => {
                entry.codec.verify(value, &old, depth)?;
                entry.decode_strictly(&new, depth).map(OwnedValue::Typed)
            }
            Encodable::Encoded(_) => {
                Decoder::new(&new, depth).raw()?;
                let old = draft.state().unknown().get(component, owner.key());
                let EncodedRef { name, version, .. } = old.expect("the value came from there");
                Ok(OwnedValue::Unknown(EncodedRef { name, version, bytes: &new }.into()))
            }
        }
    };
    let changed =
        change().map_err(|error: RegistryError| error.in_entity(owner).in_component(component))?;
    draft.state_mut().set_value(owner, changed);
    Ok(())
}

/// The owner and the value, or an error that says which of them is missing.
fn require<'a>(
    registry: &'a Registry,
    world: &'a World,
    subject: Subject,
    name: &str,
) -> Result<(EntityId, Encodable<'a>)> {
    let owner = subject.require(world)?;
    let held = registry.encodable(world, owner, name).ok_or_else(|| {
        let is_registered = registry.entry(name).is_some();
        let remark = if is_registered { "" } else { ", and no type is registered by that name" };
        missing(format!("there is none{remark}")).in_entity(owner).in_component(name)
    })?;
    Ok((owner, held))
}

impl RegisteredType {
    pub(crate) fn decode_strictly(&self, bytes: &[u8], depth: usize) -> Result<BoxedValue> {
        let mut input = Decoder::new(bytes, depth);
        let value = input.or_leniently(|input| self.codec.decode(input))?;
        let Some(doubts) = input.take_doubts() else { return Ok(value) };
        match self.ignored_fields((self.version, bytes), value.as_dyn(), &doubts, depth)?.first() {
            Some(path) => Err(invalid(format!("its type has no field `{path}`"))),
            None => Ok(value),
        }
    }
}

fn missing(cause: String) -> RegistryError {
    FileErrorKind::Missing.because(cause)
}
