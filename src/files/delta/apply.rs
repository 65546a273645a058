//! Hands a delta to the applier, and decodes its values. Any delta gives an error or a valid world.

use std::any::TypeId;
use std::collections::HashSet;
use std::sync::Arc;

use super::dropped::{DroppedFields, form_of};
use super::{Delta, Section};
use crate::change::{Plan, WORLD, occupant, put, value_of};
use crate::files::refuse_warnings;
use crate::id::{EntityId, Key};
use crate::reflect::cbor::Decoder;
use crate::reflect::{
    EncodedValue, Registry, RegistryError, Result, UnknownColumns, UnknownComponents, invalid,
};
use crate::state::State;
use crate::storage::BoxedValue;
use crate::world::World;

impl Delta<'_> {
    /// The newer world. `base` is the older one, which a whole world does not need.
    pub fn apply(&self, registry: &Registry, base: Option<World>) -> Result<World> {
        self.apply_with_warnings(registry, base).and_then(refuse_warnings)
    }

    /// Like [`apply`](Self::apply), but a field that its type lacks is dropped, with a warning.
    pub fn apply_with_warnings(
        &self,
        registry: &Registry,
        base: Option<World>,
    ) -> Result<(World, Vec<RegistryError>)> {
        if !(self.shapes.is_empty() && self.pages.is_empty() && self.lists.is_empty()) {
            return Err(invalid("it has packed values, which belong in a recording"));
        }
        let base = match (&self.start, base) {
            (Some(policies), _) => policies.empty_world()?,
            (None, Some(base)) => base,
            (None, None) => return Err(invalid("it holds changes, where a whole world belongs")),
        };
        let Self { despawned, latest, front, queue, guids, places, .. } = self;
        let mut draft = {
            let (spawned, guids_drawn) = (&self.spawned_ids()?, self.guids_drawn);
            Plan { despawned, latest, spawned, front, queue, guids_drawn, guids, places }
                .apply(base)?
        };
        let state = draft.state_mut();
        if let Some(columns) = state.resources_mut().get_mut::<UnknownColumns>() {
            columns.remove(None, despawned);
        }
        self.check_former_names(registry, state)?;
        // All removals go first, since a value may pass from one version's section to another's.
        for section in &self.values {
            section.remove(registry, state).map_err(|error| error.named(&section.name))?;
        }
        let mut dropped = DroppedFields::default();
        for section in &self.values {
            let stored = section.store(registry, state, &mut dropped);
            stored.map_err(|error| error.named(&section.name))?;
        }
        Ok((draft.finish(), dropped.into_warnings()))
    }

    /// Refuses an owner with values under two names of one type, since one would replace the other.
    fn check_former_names(&self, registry: &Registry, state: &State) -> Result<()> {
        let present = |it: &Section| Some(&registry.by_name(&it.name).ok()??.name);
        for old in self.values.iter().filter(|it| present(it).is_some_and(|name| **name != it.name))
        {
            let others = self.values.iter().filter(|it| it.name != old.name);
            for other in others.filter(|it| present(it) == present(old)) {
                if let Some(&key) =
                    old.owners.iter().find(|it| other.owners.binary_search(it).is_ok())
                {
                    let cause = format!("it is there as {:?} too: keep one of the two", other.name);
                    return Err(invalid(cause).of(owner(state, key)?).named(&old.name));
                }
            }
        }
        Ok(())
    }

    fn spawned_ids(&self) -> Result<Vec<EntityId>> {
        if self.spawned.len() != self.generations.len() {
            return Err(invalid("the generations are not as many as the spawned entities"));
        }
        let ids = self.spawned.iter().zip(&self.generations).map(|(&key, &generation)| {
            let id = key.id(generation);
            let fault = || invalid(format!("key {} and generation {generation} make no id", key.0));
            ((id.key(), id.generation()) == (key, generation)).then_some(id).ok_or_else(fault)
        });
        ids.collect()
    }
}

impl Section<'_> {
    fn remove(&self, registry: &Registry, state: &mut State) -> Result<()> {
        for &key in &self.removed {
            let owner = owner(state, key)?;
            if let Some(entry) = registry.by_name(&self.name)? {
                put(state, owner, entry.component, None);
            }
            if let Some(unknown) = unknown_mut(state, owner) {
                let rest = unknown.without(&self.name).map(BoxedValue::new);
                put(state, owner, TypeId::of::<UnknownComponents>(), rest);
            }
        }
        if !self.removed.is_empty()
            && let Some(columns) = state.resources_mut().get_mut::<UnknownColumns>()
        {
            columns.remove(Some(&self.name), &self.removed);
        }
        Ok(())
    }

    fn store(
        &self,
        registry: &Registry,
        state: &mut State,
        dropped: &mut DroppedFields,
    ) -> Result<()> {
        let (entry, name) = (registry.by_name(&self.name), Arc::<str>::from(&*self.name));
        let first_owner = self.owners.first().and_then(|&key| owner(state, key).ok());
        let entry =
            entry.map_err(|error| first_owner.into_iter().fold(error, RegistryError::of))?;
        let (mut input, version) = (Decoder::new(&self.bytes, registry.limits.depth), self.version);
        if entry.is_none() && registry.only_reads {
            self.store_in_columns(name, &mut input, state)?;
            return Ok(input.finish()?);
        }
        let mut sound_forms = HashSet::new();
        for &key in &self.owners {
            let owner = owner(state, key)?;
            let store = |input: &mut Decoder| match entry {
                Some(entry) if owner != WORLD && entry.is_current(version) => {
                    entry.codec.decode_into(input, &mut state.row(owner).expect("it is alive"))
                }
                Some(entry) => {
                    let value = entry.decode(version, input);
                    value.map(|value| put(state, owner, entry.component, Some(value)))
                }
                None => {
                    let bytes = input.raw()?.into();
                    keep_unknown(state, owner, EncodedValue { name: name.clone(), version, bytes });
                    Ok(())
                }
            };
            let start = input.rest();
            input.or_leniently(store).map_err(|error| error.of(owner))?;
            if let Some((doubts, entry)) = input.take_doubts().zip(entry) {
                let given = (version, input.read_since(start));
                // The audit of a migrated value is slow, and its answer goes by the value's form.
                let form =
                    (!entry.is_current(version) && !doubts.is_respelled).then(|| form_of(given.1));
                if form.as_ref().is_some_and(|form| sound_forms.contains(form)) {
                    continue;
                }
                let loaded = value_of(state, owner, entry.component).expect("it was just stored");
                let paths = entry.ignored_fields(given, loaded, &doubts, registry.limits.depth);
                let paths = paths.map_err(|error| error.of(owner))?;
                sound_forms.extend(form.filter(|_| paths.is_empty()));
                dropped.add(&self.name, owner, paths);
            }
        }
        Ok(input.finish()?)
    }

    fn store_in_columns(
        &self,
        name: Arc<str>,
        input: &mut Decoder,
        state: &mut State,
    ) -> Result<()> {
        // Taken out, since a clone would cost all the other names.
        let taken = state.resources_mut().remove::<UnknownColumns>();
        let mut columns: UnknownColumns =
            taken.and_then(BoxedValue::into_inner).unwrap_or_default();
        let (mut values, version) = (Vec::new(), self.version);
        for keys in self.owners.chunk_by(|a, b| a.page() == b.page()) {
            values.clear();
            for &key in keys {
                let owner = owner(state, key)?;
                let bytes = input.raw().map_err(|fault| RegistryError::from(fault).of(owner))?;
                if owner == WORLD {
                    let value = EncodedValue { name: name.clone(), version, bytes: bytes.into() };
                    keep_unknown(state, owner, value);
                } else {
                    values.push((key, bytes));
                }
            }
            columns.set(&name, version, &values);
        }
        put(state, WORLD, TypeId::of::<UnknownColumns>(), Some(BoxedValue::new(columns)));
        Ok(())
    }
}

fn keep_unknown(state: &mut State, owner: EntityId, value: EncodedValue) {
    if let Some(unknown) = unknown_mut(state, owner) {
        unknown.set(value);
    } else {
        let unknown = BoxedValue::new(UnknownComponents(vec![value]));
        put(state, owner, TypeId::of::<UnknownComponents>(), Some(unknown));
    }
}

#[inline]
pub fn owner(state: &State, key: Key) -> Result<EntityId> {
    if key == WORLD.key() { Ok(WORLD) } else { Ok(occupant(state, key)?) }
}

fn unknown_mut(state: &mut State, owner: EntityId) -> Option<&mut UnknownComponents> {
    if owner == WORLD {
        state.resources_mut().get_mut()
    } else {
        state.lend().1.get_mut()?.get_mut(owner.key())
    }
}
