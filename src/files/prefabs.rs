//! The form in which a level stores the world of a prefab, and its migration.
//!
//! The form is that of a JSON save, with two changes. The entities are a map by id, so that each
//! field keeps its path from version to version, and a diff shows just what changed. And each
//! escape begins with `@` in place of `$`, so that the level does not take the prefab's ids for its
//! own. Format version 2 stored the bytes of a binary save instead, which are still read.

use std::collections::BTreeMap;

use super::block::FileKind;
use super::delta::Delta;
use super::error::FileError;
use super::json::{Document, JsonWriter};
use crate::reflect::cbor::{self, Decoder, Token};
use crate::reflect::path::locate;
use crate::reflect::{PREFABS_NAME, Registry, RegistryError, Result};
use crate::scene::{Prefabs, StoredWorld};
use crate::world::World;

/// How deep prefabs may be nested. Each holds a copy of those within it, four levels further down,
/// and all must fit into the default limit on the depth of a value.
pub const MAX_NESTING: usize = 32;

impl StoredWorld {
    /// Encodes a prefab. Fails unless all its values can be saved.
    pub fn of(registry: &Registry, world: &World) -> Result<Self> {
        let save = JsonWriter::new(registry, world)?.tree();
        let by_id = with_entities(&save.0, entities_by_id);
        Ok(Self(with_escapes(&by_id, hide_escape).into()))
    }

    /// Decodes and migrates the prefab. Returns it with a warning for each field that was dropped.
    pub fn load(&self, registry: &Registry) -> Result<(World, Vec<RegistryError>)> {
        if let Token::Bytes(save) = Token::take(&mut &*self.0) {
            return read_binary(registry, save, |delta| delta.apply_with_warnings(registry, None));
        }
        let save = with_entities(&with_escapes(&self.0, reveal_escape), entities_in_a_list);
        // No depth limit is needed here, since `load` applies the limit to each value.
        Decoder::new(&save, usize::MAX).decode::<Document>()?.load(registry)
    }

    /// The name and the version of each of the prefab's types, sorted by name.
    pub fn type_versions(&self, registry: &Registry) -> Result<Vec<(String, u32)>> {
        if let Token::Bytes(save) = Token::take(&mut &*self.0) {
            return read_binary(registry, save, |delta| {
                let sections = delta.values.iter();
                Ok(sections.map(|section| (section.name.to_string(), section.version)).collect())
            });
        }
        let Ok(field) = locate(&self.0, "versions") else { return Ok(Vec::new()) };
        let versions = with_escapes(&self.0[field], reveal_escape);
        Ok(Vec::from_iter(cbor::decode::<BTreeMap<_, _>>(&versions, 1)?))
    }
}

/// Migrates the values in the prefabs of a world that has just been loaded, so that a later save
/// needs the migrations no more. Returns a warning for each field that was dropped.
///
/// A prefab that has nothing to migrate keeps its bytes, and so does one that cannot be read. Its
/// error shows when it is used.
pub fn migrate_prefabs(registry: &Registry, world: &mut World) -> Vec<RegistryError> {
    let mut migration = Migration { registry, warnings: Vec::new() };
    if registry.reads_older_forms() {
        migration.migrate_world(world, 0);
    }
    migration.warnings
}

struct Migration<'a> {
    registry: &'a Registry,
    warnings: Vec<RegistryError>,
}

impl Migration<'_> {
    /// Migrates the prefabs of a world that lies `depth` prefabs deep. Returns whether any changed.
    fn migrate_world(&mut self, world: &mut World, depth: usize) -> bool {
        let Some(old) = world.resource::<Prefabs>().filter(|_| depth <= MAX_NESTING) else {
            return false;
        };
        let mut new = old.clone();
        let mut has_changed = false;
        for (name, prefab) in old.iter() {
            for (label, stored) in prefab.all_versions() {
                let Some(migrated) = self.migrated(name, stored, depth) else { continue };
                let mut prefab = new.get(name).expect("it is a clone").clone();
                if *label == prefab.latest {
                    prefab.versions.remove(label);
                    prefab.world = Some(migrated);
                } else {
                    prefab.versions.insert(label.clone(), migrated);
                }
                new.insert(name.clone(), prefab);
                has_changed = true;
            }
        }
        if has_changed {
            *world = world.edit(|draft| draft.set_resource(new));
        }
        has_changed
    }

    /// One version of the prefab `name` after its migration. `None` if it is to stay as it is.
    fn migrated(&mut self, name: &str, stored: &StoredWorld, depth: usize) -> Option<StoredWorld> {
        let registry = self.registry;
        let types = stored.type_versions(registry).ok()?;
        let is_outdated = types.iter().any(|(name, version)| registry.is_outdated(name, *version));
        if !is_outdated && types.iter().all(|(name, _)| name != PREFABS_NAME) {
            return None;
        }
        let (mut world, warnings) = stored.load(registry).ok()?;
        if !(self.migrate_world(&mut world, depth + 1) || is_outdated) {
            return None;
        }
        let migrated = StoredWorld::of(registry, &world).ok()?;
        self.warnings.extend(warnings.into_iter().map(|warning| warning.in_prefab(name)));
        Some(migrated)
    }
}

/// Calls `read` with the delta of a binary save.
fn read_binary<T>(
    registry: &Registry,
    save: &[u8],
    read: impl FnOnce(Delta) -> Result<T>,
) -> Result<T> {
    let block = FileKind::Save.decode(save, &registry.limits);
    let (_, body) = block.map_err(FileError::without_location)?;
    read(Delta::from_bytes(&body)?)
}

/// A copy of a save in which `convert` has rewritten the field `entities`, if there is one.
fn with_entities(save: &[u8], convert: fn(&[u8], &mut Vec<u8>)) -> Vec<u8> {
    let Ok(field) = locate(save, "entities") else { return save.into() };
    let mut out = save[..field.start].to_vec();
    convert(&save[field.clone()], &mut out);
    out.extend_from_slice(&save[field.end..]);
    out
}

/// Turns the list of entities that [`JsonWriter`] has written into a map by their ids.
fn entities_by_id(mut list: &[u8], out: &mut Vec<u8>) {
    let count = Token::take(&mut list).parts();
    Token::Map(count).write(out);
    for _ in 0..count {
        let mut entity = Token::take_value(&mut list);
        let Token::Map(fields) = Token::take(&mut entity) else { unreachable!("it is an object") };
        // The id is the first field.
        let (_, id) = Token::take_entry(&mut entity);
        out.extend_from_slice(id);
        Token::Map(fields - 1).write(out);
        out.extend_from_slice(entity);
    }
}

/// The inverse of [`entities_by_id`]. Whatever a hand edit has put out of shape is copied, for the
/// loader to refuse.
fn entities_in_a_list(map: &[u8], out: &mut Vec<u8>) {
    let mut entries = map;
    let Token::Map(count) = Token::take(&mut entries) else { return out.extend_from_slice(map) };
    Token::List(count).write(out);
    for _ in 0..count {
        let (id, entity) = Token::take_entry(&mut entries);
        let mut fields = entity;
        let Token::Map(len) = Token::take(&mut fields) else {
            out.extend_from_slice(entity);
            continue;
        };
        Token::Map(len + 1).write(out);
        Token::Text("id").write(out);
        out.extend(id.iter().chain(fields));
    }
}

/// A copy of `value` in which `rename` may replace the key of each map that has just one entry, as
/// an escape does.
fn with_escapes(value: &[u8], rename: fn(&str) -> Option<String>) -> Vec<u8> {
    let mut out = Vec::with_capacity(value.len());
    let mut is_only_key = false;
    for token in Token::all(value) {
        match token {
            Token::Text(key) if is_only_key => {
                Token::Text(rename(key).as_deref().unwrap_or(key)).write(&mut out);
            }
            _ => token.write(&mut out),
        }
        is_only_key = token == Token::Map(1);
    }
    out
}

/// Turns `$id` into `@id`. A key that begins with `@` already gets a second one.
fn hide_escape(key: &str) -> Option<String> {
    match key.strip_prefix('$') {
        Some(escape) if !escape.starts_with('@') => Some(format!("@{escape}")),
        _ => key.starts_with('@').then(|| format!("@{key}")),
    }
}

/// The inverse of [`hide_escape`].
fn reveal_escape(key: &str) -> Option<String> {
    let rest = key.strip_prefix('@')?;
    Some(if rest.starts_with('@') { rest.into() } else { format!("${rest}") })
}
