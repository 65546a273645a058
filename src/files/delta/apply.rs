//! Applies a delta to a world, and decodes its values.
//!
//! The delta is not trusted: whatever it holds, the result is an error or a valid world.
//!
//! A delta names entities by *key*, which is an id without its generation. The *owner* of a value
//! is its entity, or `WORLD` for a resource. A *section* holds the encoded values of one component
//! name and version.

use std::collections::HashSet;
use std::sync::Arc;

use super::dropped::{DroppedFields, structure_hash};
use super::{Delta, Section};
use crate::change::{Plan, occupant};
use crate::files::error::refuse_warnings;
use crate::id::{EntityId, Key, WORLD};
use crate::reflect::cbor::Decoder;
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

    /// Decodes each value, migrates it if need be, and gives it to its owner. Adds the fields that
    /// the type ignored to `dropped`.
    fn store(
        &self,
        registry: &Registry,
        state: &mut State,
        dropped: &mut DroppedFields,
    ) -> Result<()> {
        let version = self.version;
        let mut input = Decoder::new(&self.bytes, registry.limits.depth);
        // A strict registry refuses an unknown name. Point to the first entity that has it.
        let locate = |error: RegistryError| match self.owners.first().map(|&key| owner(state, key))
        {
            Some(Ok(first_owner)) => error.in_entity(first_owner),
            _ => error,
        };
        let Some(entry) = registry.by_name(&self.name).map_err(locate)? else {
            return self.store_unknown(input, state);
        };
        // The structure hashes of the migrated values that were found to lose no field.
        let mut lossless = HashSet::new();
        for &key in &self.owners {
            let owner = owner(state, key)?;
            let store = |input: &mut Decoder| {
                // The common case decodes straight into the column, without boxing the value.
                if owner != WORLD && entry.is_current(version) {
                    entry.codec.decode_into(input, &mut state.row(owner).expect("it is alive"))
                } else {
                    entry.check_owner(owner)?;
                    entry.decode(version, input).map(|value| state.set_value(owner, value))
                }
            };
            let start = input.rest();
            input.or_leniently(store).map_err(|error| error.in_entity(owner))?;

            // The decoder reports *doubts* if it saw signs that the type ignored part of the value.
            // Without any, no field was dropped.
            let Some(doubts) = input.take_doubts() else { continue };
            let encoded = input.read_since(start);
            // Searching a migrated value for ignored fields is slow, so cache the answer by the
            // value's structure. That does not work if a number was *respelled*, such as `1.0` for
            // `1`, since two keys of a map may then have become one.
            let is_cacheable = !entry.is_current(version) && !doubts.is_respelled;
            let structure = is_cacheable.then(|| structure_hash(encoded));
            if structure.is_some_and(|structure| lossless.contains(&structure)) {
                continue;
            }
            let loaded = state.typed_value(owner, entry.component).expect("it was just stored");
            let depth = registry.limits.depth;
            let paths = entry.ignored_fields((version, encoded), loaded, &doubts, depth);
            match paths.map_err(|error| error.in_entity(owner))? {
                paths if paths.is_empty() => lossless.extend(structure),
                paths => dropped.add(&self.name, owner, paths),
            }
        }
        Ok(input.finish()?)
    }

    /// Stores the values of an unregistered name, still encoded, a page at a time.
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

/// The owner that a key stands for: [`WORLD`] for a resource, or else a living entity. Fails if no
/// entity has the key.
#[inline]
pub fn owner(state: &State, key: Key) -> Result<EntityId> {
    if key == WORLD.key() { Ok(WORLD) } else { Ok(occupant(state, key)?) }
}
