//! Saving and loading whole worlds, in any [`Format`].
//!
//! A new format needs a variant of [`Format`], a rule in [`Format::of`] and in
//! [`Format::of_contents`], and an arm in each `match` on the format in this file.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use super::FORMAT_1;
use super::block::{FileKind, HEAD_LEN, HEADER_LEN, MAGIC};
use super::delta::Delta;
use super::disk::Replacement;
use super::error::{FileError, Result, invalid, refuse_warnings, with_path};
use super::json::{self, JsonWriter};
use super::prefabs::migrate_prefabs;
use crate::entity::Entity;
use crate::reflect::{Encodable, FileErrorKind, Registry, RegistryError, Stream, streams};
use crate::world::World;

/// The two forms of a save. They hold the same data.
///
/// ```
/// use stillframe::{Format, Registry, World};
///
/// let text = Registry::new().encode(&World::new(), Format::Json)?;
/// assert!(String::from_utf8(text)?.contains(r#""entities": ["#));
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
    /// The format to write to a path: JSON if the name ends in `.json`, and otherwise binary.
    pub(crate) fn of(path: &Path) -> Self {
        let is_json = path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("json"));
        if is_json { Self::Json } else { Self::Binary }
    }

    /// The format of a file, judged by its first byte.
    pub(crate) fn of_contents(bytes: &[u8]) -> Self {
        if bytes.first() == MAGIC.first() { Self::Binary } else { Self::Json }
    }
}

/// Encodes a world as a save. See [`Registry::encode`].
pub fn encode(registry: &Registry, world: &World, format: Format) -> Result<Vec<u8>> {
    match format {
        Format::Binary => {
            FileKind::Save.encode(FORMAT_1, &[], Delta::whole(registry, world)?, registry)
        }
        Format::Json => {
            let bytes = JsonWriter::new(registry, world)?.text();
            let limit = registry.limits.check_file(bytes.len() as u64);
            limit.map_err(RegistryError::on_reading_back)?;
            check_round_trip(registry, world, &bytes)?;
            Ok(bytes)
        }
    }
}

/// Loads a JSON save again, and fails unless each typed value equals the one in `saved`.
///
/// [`Delta::whole`] has checked the binary encoding of each value. But JSON also drops the width of
/// floats, which matters to a type that accepts whatever it finds, such as an untagged enum.
fn check_round_trip(registry: &Registry, saved: &World, json: &[u8]) -> Result<()> {
    let loaded = json::read(registry, json).and_then(refuse_warnings);
    let loaded = loaded.map_err(|error| error.without_location().on_reading_back())?;
    Ok(check_loaded(registry, saved, &loaded)?)
}

/// Fails unless each typed value of `loaded` equals the one in `saved`.
pub fn check_loaded(
    registry: &Registry,
    saved: &World,
    loaded: &World,
) -> Result<(), RegistryError> {
    let diff = saved.diff(loaded);
    for Stream { name, values, .. } in streams(registry, &diff)? {
        for pair in values {
            if let (owner, Some(Encodable::Typed(entry, a)), Some(Encodable::Typed(_, b))) = pair {
                let compared = entry.codec.compare(a, b);
                compared.map_err(|error| error.in_value(owner, name))?;
            }
        }
    }
    Ok(())
}

/// Decodes a save, and treats any warning as an error. See [`Registry::decode`].
pub fn decode(registry: &Registry, bytes: &[u8]) -> Result<World> {
    decode_with_warnings(registry, bytes).and_then(refuse_warnings)
}

/// Decodes a save of any format. See [`Registry::decode_with_warnings`].
pub fn decode_with_warnings(registry: &Registry, bytes: &[u8]) -> Result<(World, Vec<FileError>)> {
    registry.limits.check_file(bytes.len() as u64)?;
    let (mut world, mut warnings) = match Format::of_contents(bytes) {
        Format::Json => json::read(registry, bytes)?,
        Format::Binary => {
            // The block's note is ignored, since a save has none.
            let (_, body) = FileKind::Save.decode(bytes, &registry.limits)?;
            let (world, warnings) =
                Delta::from_bytes(&body)?.apply_with_warnings(registry, None)?;
            (world, warnings.into_iter().map(FileError::from).collect())
        }
    };
    warnings.extend(migrate_prefabs(registry, &mut world).into_iter().map(FileError::from));
    Ok((world, warnings))
}

/// Replaces the file at `path` with a save, atomically. See [`Registry::save`].
pub fn save(registry: &Registry, world: &World, path: &Path) -> Result<()> {
    with_path(path, || {
        let bytes = encode(registry, world, Format::of(path))?;
        let mut file = Replacement::begin(path)?;
        file.write_all(&bytes)?;
        Ok(file.commit()?)
    })
}

/// Loads a save, and treats any warning as an error. See [`Registry::load`].
pub fn load(registry: &Registry, path: &Path) -> Result<World> {
    load_with_warnings(registry, path).and_then(refuse_warnings)
}

/// Loads a save. The error and each warning name the path. See [`Registry::load_with_warnings`].
pub fn load_with_warnings(registry: &Registry, path: &Path) -> Result<(World, Vec<FileError>)> {
    let (world, warnings) =
        with_path(path, || decode_with_warnings(registry, &read_file(registry, path)?))?;
    Ok((world, warnings.into_iter().map(|warning| warning.in_file(path)).collect()))
}

/// Reads the format version that a file states. See [`Registry::format_version`].
pub fn format_version(registry: &Registry, mut reader: impl Read) -> Result<u16> {
    let mut bytes = Vec::new();
    reader.by_ref().take(HEADER_LEN as u64).read_to_end(&mut bytes)?;
    // The last byte of the header is the kind of file, and any kind will do.
    if let Some(&[low, high, _]) = bytes.strip_prefix(&MAGIC) {
        return Ok(u16::from_le_bytes([low, high]));
    }
    // In JSON the version may stand anywhere, so all of the text is needed.
    json::check_start(&bytes)?;
    reader.take(registry.limits.file_bytes as u64).read_to_end(&mut bytes)?;
    json::format_version(&bytes)
}

/// Encodes a world that holds only this entity. See [`Registry::encode_entity`].
pub fn encode_entity(registry: &Registry, entity: &Entity, format: Format) -> Result<Vec<u8>> {
    let unsavable = |error| FileError::new(FileErrorKind::Unsavable, error);
    encode(registry, &World::new().insert(entity.clone()).map_err(unsavable)?, format)
}

/// Decodes a save that must hold exactly one entity. See [`Registry::decode_entity`].
pub fn decode_entity(registry: &Registry, bytes: &[u8]) -> Result<Entity> {
    let world = decode(registry, bytes)?;
    match world.entities().next() {
        Some(entity) if world.len() == 1 => Ok(entity),
        _ => Err(invalid(format!("expected one entity, found {}", world.len()))),
    }
}

/// Reads the bytes of the save at `path`. A file over the size limit is refused unread.
pub fn read_file(registry: &Registry, path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path)?;
    registry.limits.check_file(file.metadata()?.len())?;
    read_save(registry, file)
}

/// Reads the bytes of a save from a stream that may be endless.
///
/// It stops a little past the length that a binary save states, or past the size limit for JSON.
/// The excess lets the decoder see that the input is too long.
pub fn read_save(registry: &Registry, mut reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = read_start(&mut reader)?;
    let max_rest = match Format::of_contents(&bytes) {
        Format::Binary => FileKind::Save.first_head(&bytes, &registry.limits)?.block_len(),
        Format::Json => registry.limits.file_bytes as u64,
    };
    reader.take(max_rest).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads all of a file of any kind from a reader that cannot seek, up to the size limit. The
/// `stillframe` command uses it for pipes.
#[cfg(feature = "cli")]
pub fn read_piped(registry: &Registry, mut reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = read_start(&mut reader)?;
    reader.take(registry.limits.file_bytes as u64).read_to_end(&mut bytes)?;
    registry.limits.check_file(bytes.len() as u64)?;
    Ok(bytes)
}

/// Reads enough bytes for a binary header and a block head. Fails early if they are neither binary
/// nor the start of a JSON object.
fn read_start(reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take((HEADER_LEN + HEAD_LEN) as u64).read_to_end(&mut bytes)?;
    if Format::of_contents(&bytes) == Format::Json {
        json::check_start(&bytes)?;
    }
    Ok(bytes)
}
