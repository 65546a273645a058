//! Hands a delta to the applier, and decodes its values. Any delta gives an error or a valid world.

use std::any::TypeId;
use std::sync::Arc;

use super::{Delta, Section};
use crate::change::{Plan, WORLD, occupant, put};
use crate::files::cbor::Decoder;
use crate::files::error::{FileError, invalid};
use crate::files::registry::{Entry, Registry};
use crate::files::unknown::{EncodedValue, UnknownComponents};
use crate::id::{EntityId, Key};
use crate::state::State;
use crate::storage::BoxedValue;
use crate::world::World;

impl Delta<'_> {
    /// The newer world. `base` is the older one, which a snapshot does not need.
    pub fn apply(&self, registry: &Registry, base: Option<World>) -> Result<World, FileError> {
        let base = match (&self.start, base) {
            (Some(policies), _) => policies.empty_world()?,
            (None, Some(base)) => base,
            (None, None) => return Err(invalid("it holds changes, where a whole world belongs")),
        };
        let Self { despawned, latest, queue, guids, places, .. } = self;
        let mut draft = {
            let (spawned, guids_drawn) = (&self.spawned_ids()?, self.guids_drawn);
            Plan { despawned, latest, spawned, queue, guids_drawn, guids, places }.apply(base)?
        };
        let state = draft.state_mut();
        // All removals go first, since a value may pass from one version's section to another's.
        for section in &self.values {
            section.remove(registry, state).map_err(|error| error.named(&section.name))?;
        }
        for section in &self.values {
            section.store(registry, state).map_err(|error| error.named(&section.name))?;
        }
        Ok(draft.finish())
    }

    fn spawned_ids(&self) -> Result<Vec<EntityId>, FileError> {
        if self.spawned.len() != self.generations.len() {
            return Err(invalid("the generations are not as many as the spawned entities"));
        }
        let ids = self.spawned.iter().zip(&self.generations).map(|(&key, &generation)| {
            let id = Some(key.id(generation))
                .filter(|id| (id.key(), id.generation()) == (key, generation));
            id.ok_or_else(|| {
                invalid(format!("key {} and generation {generation} make no id", key.0))
            })
        });
        ids.collect()
    }
}

impl Section<'_> {
    fn remove(&self, registry: &Registry, state: &mut State) -> Result<(), FileError> {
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
            return entry.codec.decode_into(input, &mut state.row(owner).expect("it is alive"));
        }
        put(state, owner, entry.component, Some(entry.decode(self.version, input)?));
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
            put(state, owner, TypeId::of::<UnknownComponents>(), Some(unknown));
        }
        Ok(())
    }
}

#[inline]
fn owner(state: &State, key: Key) -> Result<EntityId, FileError> {
    if key == WORLD.key() { Ok(WORLD) } else { Ok(occupant(state, key)?) }
}

fn unknown_mut(state: &mut State, owner: EntityId) -> Option<&mut UnknownComponents> {
    if owner == WORLD {
        state.resources_mut().get_mut()
    } else {
        state.lend().1.get_mut()?.get_mut(owner.key())
    }
}
