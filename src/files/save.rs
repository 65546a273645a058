//! Saving and loading whole worlds.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use super::block::{HEAD_LEN, HEADER_LEN, Kind, MAGIC, Role};
use super::delta::Delta;
use super::disk::Replacement;
use super::error::{FileError, Result, invalid};
use super::{FIRST_VERSION, json, refuse_warnings};
use crate::entity::Entity;
use crate::reflect::{Encodable, FileErrorKind, Registry, Stream, streams};
use crate::world::World;

/// The two forms of a save. They hold the same data.
///
/// ```
/// use stillframe::{Format, Registry, World};
///
/// let text = Registry::new().encode(&World::new(), Format::Json)?;
/// assert!(String::from_utf8(text)?.contains(r#""stillframe": 1"#));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Compact, compressed and checksummed.
    Binary,
    /// Text in a stable order, for version control and editing by hand.
    Json,
}

impl Format {
    /// JSON for a name that ends in `.json`.
    pub(crate) fn of(path: &Path) -> Self {
        let is_json = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
        if is_json { Self::Json } else { Self::Binary }
    }

    #[cfg(feature = "cli")]
    pub(crate) fn of_contents(bytes: &[u8]) -> Self {
        if is_binary(bytes) { Self::Binary } else { Self::Json }
    }
}

/// See [`Registry::encode`].
pub fn encode(registry: &Registry, world: &World, format: Format) -> Result<Vec<u8>> {
    match format {
        Format::Binary => {
            let body = Delta::whole(registry, world)?.to_bytes()?;
            let role = Role { is_keyframe: true, ..Role::default() };
            Kind::Save.wrap(FIRST_VERSION, role, &[], &body, &registry.limits)
        }
        Format::Json => {
            let bytes = json::Writer::new(registry, world)?.text();
            let loaded = decode(registry, &bytes);
            compare(
                registry,
                world,
                &loaded.map_err(|error| error.without_place().on_reading_back())?,
            )?;
            Ok(bytes)
        }
    }
}

/// See [`Registry::decode`].
pub fn decode(registry: &Registry, bytes: &[u8]) -> Result<World> {
    decode_with_warnings(registry, bytes).and_then(refuse_warnings)
}

/// See [`Registry::decode_with_warnings`].
pub fn decode_with_warnings(registry: &Registry, bytes: &[u8]) -> Result<(World, Vec<FileError>)> {
    registry.limits.check_file(bytes.len() as u64)?;
    if !is_binary(bytes) {
        return json::read(registry, bytes);
    }
    let (_, body) = Kind::Save.unwrap(bytes, &registry.limits)?;
    let (world, warnings) = Delta::from_bytes(&body)?.apply_with_warnings(registry, None)?;
    Ok((world, warnings.into_iter().map(FileError::from).collect()))
}

/// See [`Registry::save`].
pub fn save(registry: &Registry, world: &World, path: &Path) -> Result<()> {
    let save = || -> Result<()> {
        let bytes = encode(registry, world, Format::of(path))?;
        let mut file = Replacement::begin(path)?;
        file.write_all(&bytes)?;
        Ok(file.commit()?)
    };
    save().map_err(|error| error.in_file(path))
}

/// See [`Registry::load`].
pub fn load(registry: &Registry, path: &Path) -> Result<World> {
    read_file(registry, path)
        .and_then(|bytes| decode(registry, &bytes))
        .map_err(|it| it.in_file(path))
}

/// See [`Registry::load_with_warnings`].
pub fn load_with_warnings(registry: &Registry, path: &Path) -> Result<(World, Vec<FileError>)> {
    let named = |error: FileError| error.in_file(path);
    let loaded = read_file(registry, path).and_then(|bytes| decode_with_warnings(registry, &bytes));
    let (world, warnings) = loaded.map_err(named)?;
    Ok((world, warnings.into_iter().map(named).collect()))
}

/// See [`Registry::format_version`].
pub fn format_version(registry: &Registry, mut reader: impl Read) -> Result<u16> {
    let mut bytes = Vec::new();
    reader.by_ref().take(HEADER_LEN as u64).read_to_end(&mut bytes)?;
    if let Some(&[low, high, _]) = bytes.strip_prefix(&MAGIC) {
        return Ok(u16::from_le_bytes([low, high]));
    }
    json::check_start(&bytes)?;
    reader.take(registry.limits.file_bytes as u64).read_to_end(&mut bytes)?;
    json::format_version(&bytes)
}

/// See [`Registry::encode_entity`].
pub fn encode_entity(registry: &Registry, entity: &Entity, format: Format) -> Result<Vec<u8>> {
    let world = World::new().insert(entity.clone());
    encode(
        registry,
        &world.map_err(|error| FileError::new(FileErrorKind::Unsavable, error))?,
        format,
    )
}

/// See [`Registry::decode_entity`].
pub fn decode_entity(registry: &Registry, bytes: &[u8]) -> Result<Entity> {
    let world = decode(registry, bytes)?;
    let only = world.entities().next().filter(|_| world.len() == 1);
    only.ok_or_else(|| invalid(format!("expected one entity, found {}", world.len())))
}

pub fn read_file(registry: &Registry, path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path)?;
    registry.limits.check_file(file.metadata()?.len())?;
    read_save(registry, file)
}

pub fn read_save(registry: &Registry, reader: impl Read) -> Result<Vec<u8>> {
    read_bounded(registry, reader, |start| {
        Ok(Kind::Save.first_head(start, &registry.limits)?.block_len())
    })
}

/// All of a save or a recording, from a reader that cannot seek.
#[cfg(feature = "cli")]
pub fn read_piped(registry: &Registry, reader: impl Read) -> Result<Vec<u8>> {
    let bytes = read_bounded(registry, reader, |_| Ok(registry.limits.file_bytes as u64))?;
    registry.limits.check_file(bytes.len() as u64)?;
    Ok(bytes)
}

/// Reads no further than the first bytes allow, and then a little, to show if there is more.
fn read_bounded(
    registry: &Registry,
    mut reader: impl Read,
    most_if_binary: impl Fn(&[u8]) -> Result<u64>,
) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.by_ref().take((HEADER_LEN + HEAD_LEN) as u64).read_to_end(&mut bytes)?;
    let most = if is_binary(&bytes) {
        most_if_binary(&bytes)?
    } else {
        json::check_start(&bytes)?;
        registry.limits.file_bytes as u64
    };
    reader.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Fails unless each typed value has come back. JSON drops the width of floats, which a type
/// that reads whatever it finds can tell.
fn compare(registry: &Registry, saved: &World, loaded: &World) -> Result<()> {
    let diff = saved.diff(loaded);
    for Stream { name, values, .. } in streams(registry, &diff)? {
        for pair in values {
            if let (owner, Some(Encodable::Typed(entry, a)), Some(Encodable::Typed(_, b))) = pair {
                entry.codec.compare(a, b).map_err(|it| it.in_entity(owner).in_component(name))?;
            }
        }
    }
    Ok(())
}

fn is_binary(bytes: &[u8]) -> bool {
    bytes.first() == MAGIC.first()
}
