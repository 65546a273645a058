//! Whole components by name, whether or not a Rust type has it.

use std::any::TypeId;

use serde::Serialize;

use super::access::unknown;
use super::cbor;
use super::error::{FileError, Result, invalid};
use super::inspect::Subject;
use super::registry::{RESERVED_PREFIX, Registry, UNSTATED};
use super::streams::Held;
use super::unknown::{EncodedValue, UnknownComponents};
use crate::change::put;
use crate::id::EntityId;
use crate::storage::BoxedValue;
use crate::world::{Draft, World};

impl Registry {
    /// Adds or replaces a component by its name, as a script or a plug-in needs to. If a type is
    /// registered by that name, the value becomes one of it. Otherwise it is an
    /// [unknown](UnknownComponents) one, which is saved, hashed and merged like any other.
    ///
    /// ```
    /// use stillframe::{Draft, Registry, Value};
    ///
    /// let (mut registry, mut draft) = (Registry::new(), Draft::new());
    /// registry.register::<u32>("health")?;
    /// let imp = draft.spawn(());
    /// registry.set_component(&mut draft, imp, "health", &Value::Unsigned(7))?;
    /// registry.set_component(&mut draft, imp, "mod.curse", &Value::Text("frog".into()))?;
    ///
    /// assert_eq!(draft.get(imp), Some(&7_u32));
    /// assert_eq!(registry.field(&draft, imp, "mod.curse", "")?, Value::Text("frog".into()));
    /// # Ok::<(), stillframe::FileError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Missing`](crate::FileErrorKind::Missing) if `id` is not alive.
    /// [`Invalid`](crate::FileErrorKind::Invalid) if the type refuses the value or ignores a field
    /// in it, or if no component can have the name. A [strict](Self::set_strict) registry refuses
    /// an unknown name. Nothing changes then.
    pub fn set_component(
        &self,
        draft: &mut Draft,
        id: EntityId,
        component: &str,
        value: &(impl Serialize + ?Sized),
    ) -> Result<()> {
        let (owner, depth) = (Subject::Id(id).require(draft)?, self.limits.depth);
        let mut set = || {
            let mut bytes = Vec::new();
            cbor::encode(value, &mut bytes, depth)?;
            match self.by_name(component)? {
                Some(entry) => _ = entry.decode_strictly(&bytes, depth)?,
                None if component.is_empty() || component.starts_with(RESERVED_PREFIX) => {
                    return Err(invalid("the name is empty or reserved"));
                }
                None => {}
            }
            let old = unknown(draft, owner).and_then(|all| all.get(component));
            let version =
                old.filter(|_| self.entry(component).is_none()).map_or(UNSTATED, |it| it.version);
            self.put_value(draft, owner, component, Some((version, &bytes)))
        };
        set().map_err(|error: FileError| error.of(owner).named(component))
    }

    /// Like [`set_component`](Self::set_component), for one that the entity does not have yet.
    ///
    /// # Errors
    ///
    /// As that, and [`Invalid`](crate::FileErrorKind::Invalid) if it has one.
    pub fn add_component(
        &self,
        draft: &mut Draft,
        id: EntityId,
        component: &str,
        value: &(impl Serialize + ?Sized),
    ) -> Result<()> {
        if self.held(draft, Subject::Id(id).require(draft)?, component).is_some() {
            return Err(invalid("the entity has one already").of(id).named(component));
        }
        self.set_component(draft, id, component, value)
    }

    /// Removes a component by its name, and tells whether there was one.
    ///
    /// # Errors
    ///
    /// [`Missing`](crate::FileErrorKind::Missing) if `id` is not alive.
    pub fn remove_component(
        &self,
        draft: &mut Draft,
        id: EntityId,
        component: &str,
    ) -> Result<bool> {
        let was_there = self.held(draft, Subject::Id(id).require(draft)?, component).is_some();
        if was_there {
            self.put_value(draft, id, component, None)?;
        }
        Ok(was_there)
    }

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
