//! Hands a delta to the applier, and decodes its values. Any delta gives an error or a valid world.

use std::collections::HashSet;
use std::sync::Arc;

use super::dropped::{DroppedFields, form_of};
use super::{Delta, Section};
use crate::change::{Plan, occupant};
use crate::files::refuse_warnings;
use crate::id::{EntityId, Key, WORLD};
use crate::reflect::cbor::Decoder;
use crate::reflect::{Registry, RegistryError, Result, invalid};
use crate::state::{ComponentKey, State};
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
            let spawned = &self.spawned_ids()?;
            let guids_drawn = self.guids_drawn;
            Plan { despawned, latest, spawned, front, queue, guids_drawn, guids, places }
                .apply(base)?
        };
        let state = draft.state_mut();
        self.check_former_names(registry, state)?;
        // All removals go first, since a value may pass from one version's section to another's.
        for section in &self.values {
            section.remove(registry, state).map_err(|error| error.in_component(&section.name))?;
        }
        let mut dropped = DroppedFields::default();
        for section in &self.values {
            let stored = section.store(registry, state, &mut dropped);
            stored.map_err(|error| error.in_component(&section.name))?;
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
                    return Err(invalid(cause)
                        .in_entity(owner(state, key)?)
                        .in_component(&old.name));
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
                state.remove_value(owner, ComponentKey::Type(entry.component));
            }
            state.remove_value(owner, ComponentKey::Name(&self.name));
        }
        Ok(())
    }

    fn store(
        &self,
        registry: &Registry,
        state: &mut State,
        dropped: &mut DroppedFields,
    ) -> Result<()> {
        let first_owner = self.owners.first().and_then(|&key| owner(state, key).ok());
        let locate = |error| first_owner.into_iter().fold(error, RegistryError::in_entity);
        let version = self.version;
        let mut input = Decoder::new(&self.bytes, registry.limits.depth);
        let Some(entry) = registry.by_name(&self.name).map_err(locate)? else {
            return self.store_unknown(input, state);
        };
        let mut sound_forms = HashSet::new();
        for &key in &self.owners {
            let owner = owner(state, key)?;
            let store = |input: &mut Decoder| {
                if owner != WORLD && entry.is_current(version) {
                    entry.codec.decode_into(input, &mut state.row(owner).expect("it is alive"))
                } else {
                    entry.decode(version, input).map(|value| state.set_value(owner, value))
                }
            };
            let start = input.rest();
            input.or_leniently(store).map_err(|error| error.in_entity(owner))?;
            if let Some(doubts) = input.take_doubts() {
                let given = (version, input.read_since(start));
                // The audit of a migrated value is slow, and its answer goes by the value's form.
                let form =
                    (!entry.is_current(version) && !doubts.is_respelled).then(|| form_of(given.1));
                if form.as_ref().is_some_and(|form| sound_forms.contains(form)) {
                    continue;
                }
                let loaded = state.typed_value(owner, entry.component).expect("it was just stored");
                let paths = entry.ignored_fields(given, loaded, &doubts, registry.limits.depth);
                let paths = paths.map_err(|error| error.in_entity(owner))?;
                sound_forms.extend(form.filter(|_| paths.is_empty()));
                dropped.add(&self.name, owner, paths);
            }
        }
        Ok(input.finish()?)
    }

    /// Keeps the values encoded, and stores them a page at a time.
    fn store_unknown(&self, mut input: Decoder, state: &mut State) -> Result<()> {
        let name = Arc::<str>::from(&*self.name);
        let mut values = Vec::new();
        for keys in self.owners.chunk_by(|a, b| a.page() == b.page()) {
            values.clear();
            for &key in keys {
                let owner = owner(state, key)?;
                let bytes =
                    input.raw().map_err(|fault| RegistryError::from(fault).in_entity(owner))?;
                values.push((key.offset(), bytes));
            }
            state.unknown_mut().set_in_page(keys[0].page(), &name, self.version, &values);
        }
        Ok(input.finish()?)
    }
}

#[inline]
pub fn owner(state: &State, key: Key) -> Result<EntityId> {
    if key == WORLD.key() { Ok(WORLD) } else { Ok(occupant(state, key)?) }
}
