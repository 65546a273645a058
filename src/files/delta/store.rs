//! Decodes the values of a section, and gives them to their owners, a page at a time.
//!
//! A *section* holds the encoded values of one component name and version. The *owner* of a value
//! is its entity, or `WORLD` for a resource. The section is not trusted.

use std::collections::HashSet;
use std::sync::Arc;

use super::Section;
use super::dropped::{DroppedFields, structure_hash};
use crate::change::occupant;
use crate::id::{EntityId, Key, WORLD};
use crate::reflect::cbor::{Decoder, Doubts};
use crate::reflect::{RegisteredType, Registry, RegistryError, Result};
use crate::state::State;
use crate::storage::{AnyValue, Mask};

/// Reads the values of a section whose type is registered.
struct TypedReader<'a> {
    section: &'a Section<'a>,
    entry: &'a RegisteredType,
    input: Decoder<'a>,
    /// The number of levels that a value may nest.
    depth: usize,
    /// The structure hashes of the migrated values that were found to lose no field.
    lossless: HashSet<u64>,
    dropped: &'a mut DroppedFields,
}

impl Section<'_> {
    /// Decodes each value, migrates it if need be, and gives it to its owner. Adds the fields that
    /// the type ignored to `dropped`.
    pub(super) fn store(
        &self,
        registry: &Registry,
        state: &mut State,
        dropped: &mut DroppedFields,
    ) -> Result<()> {
        let depth = registry.limits.depth;
        let input = Decoder::new(&self.bytes, depth);
        // A strict registry refuses an unknown name. Point to the first entity that has it.
        let locate = |error: RegistryError| match self.owners.first().map(|&key| owner(state, key))
        {
            Some(Ok(first_owner)) => error.in_entity(first_owner),
            _ => error,
        };
        let Some(entry) = registry.by_name(&self.name).map_err(locate)? else {
            return self.store_unknown(input, state);
        };
        let lossless = HashSet::new();
        let mut reader = TypedReader { section: self, entry, input, depth, lossless, dropped };
        for keys in self.owners_by_page() {
            match &owners(state, keys)?[..] {
                [WORLD] => reader.store_resource(state)?,
                entities => reader.store_components(state, entities)?,
            }
        }
        Ok(reader.input.finish()?)
    }

    /// Stores the values of an unregistered name, still encoded.
    fn store_unknown(&self, mut input: Decoder, state: &mut State) -> Result<()> {
        let name = Arc::<str>::from(&*self.name);
        let mut values = Vec::new();
        for keys in self.owners_by_page() {
            values.clear();
            for owner in owners(state, keys)? {
                let bytes =
                    input.raw().map_err(|fault| RegistryError::from(fault).in_entity(owner))?;
                values.push((owner.key().offset(), bytes));
            }
            state.unknown_mut().set_in_page(keys[0].page(), &name, self.version, &values);
        }
        Ok(input.finish()?)
    }

    /// The keys of the owners in each page. The key of `WORLD` comes alone.
    fn owners_by_page(&self) -> impl Iterator<Item = &[Key]> {
        self.owners.chunk_by(|&a, &b| a.page() == b.page() && ![a, b].contains(&WORLD.key()))
    }
}

impl TypedReader<'_> {
    fn store_resource(&mut self, state: &mut State) -> Result<()> {
        let (entry, version) = (self.entry, self.section.version);
        let start = self.input.rest();
        let decoded = self.input.or_leniently(|input| entry.decode(version, input));
        let value = decoded.map_err(|error| error.in_entity(WORLD))?;
        if let Some(doubts) = self.input.take_doubts() {
            self.note_dropped(WORLD, self.input.read_since(start), value.as_dyn(), &doubts)?;
        }
        state.set_value(WORLD, value);
        Ok(())
    }

    /// Stores a value for each of some living entities of one page.
    fn store_components(&mut self, state: &mut State, entities: &[EntityId]) -> Result<()> {
        let (entry, version) = (self.entry, self.section.version);
        let first = entities[0];
        entry.check_owner(first).map_err(|error| error.in_entity(first))?;
        let mut offsets = Mask::EMPTY;
        entities.iter().for_each(|id| offsets.insert(id.key().offset()));
        let create = || entry.codec.new_column();
        let column = state.column_to_fill(entry.component, first.key().page(), offsets, &create);

        for &id in entities {
            let start = self.input.rest();
            let stored = self.input.or_leniently(|input| match entry.is_current(version) {
                true => entry.codec.decode_into(input, column, id.key()),
                false => entry.decode(version, input).map(|value| value.store(column, id.key())),
            });
            stored.map_err(|error| error.in_entity(id))?;
            if let Some(doubts) = self.input.take_doubts() {
                let loaded = column.get_any(id.key()).expect("it was just stored");
                self.note_dropped(id, self.input.read_since(start), loaded, &doubts)?;
            }
        }
        Ok(())
    }

    /// Notes the fields of `encoded` that `loaded` lacks. The decoder has *doubts* if it saw signs
    /// that the type ignored part of the value. Without any, no field was dropped.
    fn note_dropped(
        &mut self,
        owner: EntityId,
        encoded: &[u8],
        loaded: &dyn AnyValue,
        doubts: &Doubts,
    ) -> Result<()> {
        let version = self.section.version;
        // Searching a migrated value for ignored fields is slow, so cache the answer by the value's
        // structure. That does not work if a number was *respelled*, such as `1.0` for `1`, since
        // two keys of a map may then have become one.
        let is_cacheable = !self.entry.is_current(version) && !doubts.is_respelled;
        let structure = is_cacheable.then(|| structure_hash(encoded));
        if structure.is_some_and(|structure| self.lossless.contains(&structure)) {
            return Ok(());
        }
        let paths = self.entry.ignored_fields((version, encoded), loaded, doubts, self.depth);
        match paths.map_err(|error| error.in_entity(owner))? {
            paths if paths.is_empty() => self.lossless.extend(structure),
            paths => self.dropped.add(&self.section.name, owner, paths),
        }
        Ok(())
    }
}

/// The owner that a key stands for: [`WORLD`] for a resource, or else a living entity. Fails if no
/// entity has the key.
#[inline]
pub fn owner(state: &State, key: Key) -> Result<EntityId> {
    if key == WORLD.key() { Ok(WORLD) } else { Ok(occupant(state, key)?) }
}

/// The [`owner`] of each of some keys of one page, which is looked up only once.
fn owners(state: &State, keys: &[Key]) -> Result<Vec<EntityId>> {
    let page = state.roster().occupants().page(keys[0].page());
    let mut ids = Vec::with_capacity(keys.len());
    for &key in keys {
        ids.push(if page.mask.contains(key.offset()) { page.id(key) } else { owner(state, key)? });
    }
    Ok(ids)
}
