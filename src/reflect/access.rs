//! Reading and writing one field, by the name of its component and its path.

use std::any::TypeId;
use std::borrow::Cow;

use serde::Serialize;

use super::cbor::{self, Decoder};
use super::columns::UnknownColumns;
use super::error::{FileErrorKind, RegistryError, Result, invalid};
use super::inspect::Subject;
use super::path::locate;
use super::registry::{Entry, Registry};
use super::streams::Held;
use super::unknown::{EncodedValue, UnknownComponents};
use super::value::Value;
use crate::change::{put, value_of};
use crate::id::EntityId;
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
    let (owner, held) = registry.require(world, subject, component)?;
    let read = || {
        let bytes = held.bytes(registry.limits.depth)?;
        Ok(Value::decode(&bytes[locate(&bytes, path).map_err(|it| missing(it.explain()))?]))
    };
    read().map_err(|error: RegistryError| error.of(owner).named(component))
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
    let ((owner, held), depth) =
        (registry.require(draft, subject, component)?, registry.limits.depth);
    let change = || {
        let old = held.bytes(depth)?;
        let field = locate(&old, path).map_err(|it| missing(it.explain()))?;
        let mut new = old[..field.start].to_vec();
        cbor::encode(value, &mut new, depth)?;
        new.extend_from_slice(&old[field.end..]);
        match held {
            Held::Typed(entry, value) => {
                entry.codec.verify(value, &old, depth)?;
                entry.decode_strictly(&new, depth)
            }
            Held::Encoded(_) => {
                Decoder::new(&new, depth).raw()?;
                let mut all = unknown(draft, owner).expect("the value came from there").clone();
                let old = all.get(component).expect("it was found by that name").clone();
                all.set(EncodedValue { bytes: new.into(), ..old });
                Ok(BoxedValue::new(all))
            }
        }
    };
    let changed = change().map_err(|error: RegistryError| error.of(owner).named(component))?;
    put(draft.state_mut(), owner, changed.component_id(), Some(changed));
    Ok(())
}

impl Registry {
    /// One value of a living entity or of the world, typed or unknown.
    pub(crate) fn held<'a>(
        &'a self,
        world: &'a World,
        owner: EntityId,
        name: &str,
    ) -> Option<Held<'a>> {
        let typed = || {
            let entry = self.entry(name)?;
            Some(Held::Typed(entry, value_of(world.state(), owner, entry.component)?))
        };
        let in_columns = || world.resource::<UnknownColumns>()?.get(name, owner.key());
        let encoded = || in_columns().or_else(|| Some(&*unknown(world, owner)?.get(name)?.bytes));
        typed().or_else(|| encoded().map(Held::Encoded))
    }

    /// The entities that have a value of this name, in order.
    pub(crate) fn owners(&self, world: &World, name: &str) -> Vec<EntityId> {
        let (state, entry) = (world.state(), self.entry(name));
        let typed = entry.and_then(|entry| state.columns().by_id(entry.component));
        let typed = typed.into_iter().flat_map(|column| column.tree().keys());
        let columns = world.resource::<UnknownColumns>().into_iter().flat_map(|it| it.keys(name));
        let unknown = world.query::<(EntityId, &UnknownComponents)>();
        let mut ids = Vec::from_iter(unknown.filter_map(|(id, all)| all.get(name).and(Some(id))));
        typed.chain(columns).for_each(|key| ids.extend(state.roster().occupant(key)));
        ids.sort();
        ids.dedup();
        ids
    }

    /// What [`held`](Self::held) gives, as bytes and for any subject.
    pub(crate) fn encoded<'a>(
        &'a self,
        world: &'a World,
        subject: Subject,
        name: &str,
    ) -> Result<Option<Cow<'a, [u8]>>> {
        let Some(owner) = subject.owner(world) else { return Ok(None) };
        let bytes = self.held(world, owner, name).map(|it| it.bytes(self.limits.depth));
        bytes.transpose().map_err(|error| error.of(owner).named(name))
    }

    fn require<'a>(
        &'a self,
        world: &'a World,
        subject: Subject,
        name: &str,
    ) -> Result<(EntityId, Held<'a>)> {
        let owner = subject.require(world)?;
        let held = self.held(world, owner, name).ok_or_else(|| {
            let is_registered = self.entry(name).is_some();
            let remark =
                if is_registered { "" } else { ", and no type is registered by that name" };
            missing(format!("there is none{remark}")).of(owner).named(name)
        })?;
        Ok((owner, held))
    }
}

impl Entry {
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

pub fn unknown(world: &World, owner: EntityId) -> Option<&UnknownComponents> {
    value_of(world.state(), owner, TypeId::of::<UnknownComponents>())?.downcast()
}

fn missing(cause: String) -> RegistryError {
    FileErrorKind::Missing.because(cause)
}
