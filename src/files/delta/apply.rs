//! Applies a delta. It is trusted in nothing: any delta gives an error or a valid world.

use std::any::TypeId;
use std::sync::Arc;

use super::{Delta, Placement, Section};
use crate::files::cbor::Decoder;
use crate::files::error::{FileError, invalid, refused};
use crate::files::registry::{Entry, Registry};
use crate::files::streams::WORLD;
use crate::files::unknown::{EncodedValue, UnknownComponents};
use crate::id::{EntityId, Key};
use crate::storage::{BoxedValue, Link, Row};
use crate::world::{Draft, State, World};

impl Delta<'_> {
    /// The newer world. `base` is the older one, which a snapshot does not need.
    pub fn apply(&self, registry: &Registry, base: Option<World>) -> Result<World, FileError> {
        let mut draft = Draft::from(match (&self.start, base) {
            (Some(policies), _) => policies.empty_world()?,
            (None, Some(base)) => base,
            (None, None) => return Err(invalid("it holds changes, where a whole world belongs")),
        });
        let state = draft.state_mut();
        self.apply_roster(state)?;
        self.apply_guids(state)?;
        self.apply_places(state)?;
        // All removals go first, since a value may pass from one version's section to another's.
        for section in &self.values {
            section.remove(registry, state).map_err(|error| error.named(&section.name))?;
        }
        for section in &self.values {
            section.store(registry, state).map_err(|error| error.named(&section.name))?;
        }
        Ok(draft.finish())
    }

    fn apply_roster(&self, state: &mut State) -> Result<(), FileError> {
        for &key in &self.despawned {
            state.despawn_alone(occupant(state, key)?);
        }
        // Out of order, each could cost as much as all the others.
        if !self.latest.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(invalid("the allocator lists an index twice, or out of order"));
        }
        for &(index, latest) in &self.latest {
            if !state.roster.restore_latest(index, latest) {
                return Err(invalid(format!(
                    "the id policy has no index {index} of that generation"
                )));
            }
        }
        if self.spawned.len() != self.generations.len() {
            return Err(invalid("the generations are not as many as the spawned entities"));
        }
        for (&key, &generation) in self.spawned.iter().zip(&self.generations) {
            let id = key.id(generation);
            if (id.key(), id.generation()) != (key, generation) {
                return Err(invalid(format!(
                    "key {} and generation {generation} make no id",
                    key.0
                )));
            }
            state.roster.insert(id).map_err(refused(id))?;
        }
        self.queue.iter().for_each(|&index| state.roster.requeue(Key::spawned(index)));
        Ok(())
    }

    fn apply_guids(&self, state: &mut State) -> Result<(), FileError> {
        if let Some(drawn) = self.guids_drawn {
            state.guids.set_drawn(drawn);
        }
        self.guids.iter().for_each(|&(key, _)| state.guids.remove(key));
        for &(key, guid) in &self.guids {
            let id = occupant(state, key)?;
            if let Some(guid) = guid {
                state.guids.check_free(id, guid).map_err(refused(id))?;
                state.guids.set(id, guid);
            }
        }
        for (&key, &generation) in self.spawned.iter().zip(&self.generations) {
            state.guids.apply_policy(key.id(generation));
        }
        for &(key, _) in &self.guids {
            state.guids.apply_policy(occupant(state, key)?);
        }
        Ok(())
    }

    fn apply_places(&self, state: &mut State) -> Result<(), FileError> {
        for place in &self.places {
            state.hierarchy.unlink(occupant(state, place.child)?);
        }
        for &Placement { child, parent, previous } in &self.places {
            let Some(parent) = parent else { continue };
            let (child, parent) = (occupant(state, child)?, occupant(state, parent)?);
            let previous = previous.map(|key| occupant(state, key)).transpose()?;
            let hierarchy = &mut state.hierarchy;
            if hierarchy.parent(child).is_some()
                || previous.is_some_and(|sibling| hierarchy.parent(sibling) != Some(parent))
            {
                return Err(invalid("it is placed twice, or after a stranger").of(child));
            }
            hierarchy.check_acyclic(child, parent).map_err(refused(child))?;
            hierarchy.insert(child, Link { parent, previous });
        }
        Ok(())
    }
}

impl Section<'_> {
    fn remove(&self, registry: &Registry, state: &mut State) -> Result<(), FileError> {
        for &key in &self.removed {
            let owner = owner(state, key)?;
            if let Some(entry) = registry.by_name(&self.name)? {
                put(state, entry.component, owner, None);
            }
            if let Some(unknown) = unknown_mut(state, owner) {
                let rest = unknown.without(&self.name).map(BoxedValue::new);
                put(state, TypeId::of::<UnknownComponents>(), owner, rest);
            }
        }
        Ok(())
    }

    fn store(&self, registry: &Registry, state: &mut State) -> Result<(), FileError> {
        let (entry, name) = (registry.by_name(&self.name), Arc::from(&*self.name));
        let first_owner = self.owners.first().and_then(|&key| owner(state, key).ok());
        let entry = entry.map_err(|error| first_owner.into_iter().fold(error, FileError::of))?;
        let mut input = Decoder::new(&self.bytes, registry.limits.depth);
        for &key in &self.owners {
            let owner = owner(state, key)?;
            let stored = match entry {
                Some(entry) => self.store_typed(entry, &mut input, state, owner),
                None => self.store_unknown(&name, &mut input, state, owner),
            };
            stored.map_err(|error| error.of(owner))?;
        }
        Ok(input.finish()?)
    }

    #[inline]
    fn store_typed(
        &self,
        entry: &Entry,
        input: &mut Decoder,
        state: &mut State,
        owner: EntityId,
    ) -> Result<(), FileError> {
        if owner != WORLD && entry.is_current(self.version) {
            return entry.codec.decode_into(input, &mut row(state, owner));
        }
        put(state, entry.component, owner, Some(entry.decode(self.version, input)?));
        Ok(())
    }

    fn store_unknown(
        &self,
        name: &Arc<str>,
        input: &mut Decoder,
        state: &mut State,
        owner: EntityId,
    ) -> Result<(), FileError> {
        let value =
            EncodedValue { name: name.clone(), version: self.version, bytes: input.raw()?.into() };
        if let Some(unknown) = unknown_mut(state, owner) {
            unknown.set(value);
        } else {
            let unknown = BoxedValue::new(UnknownComponents(vec![value]));
            put(state, TypeId::of::<UnknownComponents>(), owner, Some(unknown));
        }
        Ok(())
    }
}

#[inline]
fn occupant(state: &State, key: Key) -> Result<EntityId, FileError> {
    state.roster.occupant(key).ok_or_else(|| invalid(format!("no entity has the key {}", key.0)))
}

#[inline]
fn owner(state: &State, key: Key) -> Result<EntityId, FileError> {
    if key == WORLD.key() { Ok(WORLD) } else { occupant(state, key) }
}

#[inline]
fn row(state: &mut State, occupant: EntityId) -> Row<'_> {
    state.row(occupant).expect("an occupant is alive")
}

fn put(state: &mut State, component: TypeId, owner: EntityId, value: Option<BoxedValue>) {
    if owner == WORLD {
        state.resources.put(component, value);
    } else {
        row(state, owner).put(component, value);
    }
}

fn unknown_mut(state: &mut State, owner: EntityId) -> Option<&mut UnknownComponents> {
    if owner == WORLD {
        state.resources.get_mut()
    } else {
        state.columns.get_mut()?.get_mut(owner.key())
    }
}
