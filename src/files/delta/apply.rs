//! Applies a delta to a world. `store.rs` decodes its values.
//!
//! The delta is not trusted: whatever it holds, the result is an error or a valid world.
//!
//! A delta names entities by *key*, which is an id without its generation. The *owner* of a value
//! is its entity, or `WORLD` for a resource. A *section* holds the encoded values of one component
//! name and version.

use super::dropped::DroppedFields;
use super::store::owner;
use super::{Delta, Section};
use crate::change::Plan;
use crate::files::error::refuse_warnings;
use crate::id::EntityId;
use crate::reflect::reserved::Unsettled;
use crate::reflect::{Registry, RegistryError, Result, invalid};
use crate::state::{ComponentKey, State};
use crate::world::{Draft, World};

impl Delta<'_> {
    /// Returns the newer world, given the older world as `base`. A delta that has `start` holds a
    /// whole world, and ignores `base`. Any other delta fails without it.
    pub fn apply(&self, registry: &Registry, base: Option<World>) -> Result<World> {
        self.apply_with_warnings(registry, base).and_then(refuse_warnings)
    }

    /// Like [`apply`](Self::apply), but a field that its type lacks is dropped, with a warning.
    pub fn apply_with_warnings(
        &self,
        registry: &Registry,
        base: Option<World>,
    ) -> Result<(World, Vec<RegistryError>)> {
        // A recording's reader takes the packed fields out before it applies the rest.
        if !(self.shapes.is_empty() && self.pages.is_empty() && self.lists.is_empty()) {
            return Err(invalid("it has packed values, which belong in a recording"));
        }
        if !self.edited.is_empty() {
            return Err(invalid("it has edits of values, which belong in a patch"));
        }
        let base = match &self.start {
            Some(policies) => policies.empty_world()?,
            None => base.ok_or_else(|| invalid("it holds changes, where a whole world belongs"))?,
        };
        // Everything but the values goes first, so that each value finds its owner.
        let mut draft = {
            let Self { despawned, latest, front, queue, guids, places, .. } = self;
            let spawned = &self.spawned_ids()?;
            let guids_drawn = self.guids_drawn;
            let kinds = self.kinds.as_ref().map(|stored| stored.load(registry));
            let kinds = kinds.as_ref();
            Plan { kinds, despawned, latest, spawned, front, queue, guids_drawn, guids, places }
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
        self.note_migrations(registry, &mut draft);
        Ok((draft.finish(), dropped.into_warnings()))
    }

    /// Tells the world's open merge conflicts, if it has any, which components have been migrated.
    fn note_migrations(&self, registry: &Registry, draft: &mut Draft) {
        for Section { name, version, .. } in &self.values {
            if let Some(entry) = registry.entry(name)
                && registry.is_outdated(name, *version)
                && let Some(open) = draft.resource_mut::<Unsettled>()
            {
                open.note_migration(name, *version, &entry.name);
            }
        }
    }

    /// Fails if an owner has values under two names of one renamed type, since one value would
    /// overwrite the other.
    fn check_former_names(&self, registry: &Registry, state: &State) -> Result<()> {
        let current_name = |name: &str| registry.entry(name).map(|entry| &*entry.name);
        let is_former = |name: &str| current_name(name).is_some_and(|current| current != name);
        for old in self.values.iter().filter(|section| is_former(&section.name)) {
            for Section { name, owners, .. } in &self.values {
                if *name != old.name
                    && current_name(name) == current_name(&old.name)
                    && let Some(&key) =
                        old.owners.iter().find(|key| owners.binary_search(key).is_ok())
                {
                    let error =
                        invalid(format!("it is there as {name:?} too: keep one of the two"));
                    return Err(error.in_value(owner(state, key)?, &old.name));
                }
            }
        }
        Ok(())
    }

    /// Joins the keys and generations of the spawned entities into ids.
    fn spawned_ids(&self) -> Result<Vec<EntityId>> {
        if self.spawned.len() != self.generations.len() {
            return Err(invalid("the generations are not as many as the spawned entities"));
        }
        let ids = self.spawned.iter().zip(&self.generations).map(|(&key, &generation)| {
            let id = key.id(generation);
            // An impossible key or generation does not come back out of the id.
            let fault = || invalid(format!("key {} and generation {generation} make no id", key.0));
            (id.key() == key && id.generation() == generation).then_some(id).ok_or_else(fault)
        });
        ids.collect()
    }
}

impl Section<'_> {
    /// Removes this component from the `removed` owners, whether they hold it typed or encoded.
    fn remove(&self, registry: &Registry, state: &mut State) -> Result<()> {
        for &key in &self.removed {
            let owner = owner(state, key)?;
            if let Some(entry) = registry.by_name(&self.name)? {
                state.remove_value(owner, ComponentKey::Type(entry.component));
            }
            state.remove_value(owner, ComponentKey::Unknown(&self.name));
        }
        Ok(())
    }
}
