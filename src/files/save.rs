//! Saving and loading whole worlds.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use super::block::{HEAD_LEN, HEADER_LEN, Kind, MAGIC, Role};
use super::delta::Delta;
use super::json;
use crate::entity::Entity;
use crate::reflect::{FileError, FileErrorKind, Held, Registry, Result, Stream, invalid, streams};
use crate::world::World;

/// The two forms of a save. They hold the same data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Compact, compressed and checksummed.
    Binary,
    /// Text in a stable order, for version control and editing by hand.
    Json,
}

/// Saves. Each takes time and memory linear in the world.
impl Registry {
    /// The bytes of a save, with ids, the allocator, GUIDs, the hierarchy and resources.
    ///
    /// Every value is read back and compared, so what this returns loads as an equal world.
    ///
    /// # Errors
    ///
    /// If a type is not registered, a value would not come back as it is, or a limit is exceeded.
    pub fn encode(&self, world: &World, format: Format) -> Result<Vec<u8>> {
        match format {
            Format::Binary => {
                let body = Delta::whole(self, world)?.to_bytes()?;
                let role = Role { is_keyframe: true, ..Role::default() };
                Kind::Save.wrap(role, &[], &body, &self.limits)
            }
            Format::Json => {
                let bytes = json::Writer::new(self, world)?.text().into_bytes();
                self.compare(world, &self.decode(&bytes).map_err(FileError::on_reading_back)?)?;
                Ok(bytes)
            }
        }
    }

    /// The world in a save of either format.
    ///
    /// # Errors
    ///
    /// If the bytes are damaged, wrong, too new or past a limit.
    pub fn decode(&self, bytes: &[u8]) -> Result<World> {
        self.limits.check_file(bytes.len() as u64)?;
        if !is_binary(bytes) {
            return json::read(self, bytes);
        }
        let (_, body) = Kind::Save.unwrap(bytes, &self.limits)?;
        Delta::from_bytes(&body)?.apply(self, None)
    }

    /// Writes a save and flushes. Nothing is written unless the world can be encoded.
    ///
    /// # Errors
    ///
    /// As [`encode`](Self::encode), and those of the writer.
    pub fn write(&self, world: &World, format: Format, mut writer: impl Write) -> Result<()> {
        writer.write_all(&self.encode(world, format)?)?;
        Ok(writer.flush()?)
    }

    /// Reads a save of either format, which must be all that the reader has.
    ///
    /// # Errors
    ///
    /// As [`decode`](Self::decode), and those of the reader.
    pub fn read(&self, mut reader: impl Read) -> Result<World> {
        let mut bytes = Vec::new();
        reader.by_ref().take((HEADER_LEN + HEAD_LEN) as u64).read_to_end(&mut bytes)?;
        let most = if is_binary(&bytes) {
            Kind::Save.first_head(&bytes, &self.limits)?.block_len()
        } else {
            json::check_start(&bytes)?;
            self.limits.file_bytes as u64
        };
        reader.take(most).read_to_end(&mut bytes)?;
        self.decode(&bytes)
    }

    /// Saves to a file: as JSON if the path ends in `.json`, and otherwise in the binary form.
    ///
    /// The file is replaced at once, after the new one has reached the disk. A crash or a full disk
    /// leaves the old one whole. A symbolic link is followed.
    ///
    /// # Errors
    ///
    /// As [`encode`](Self::encode), and those of the file system.
    pub fn save(&self, world: &World, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let is_json = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
        let save = || -> Result<()> {
            let bytes = self.encode(world, if is_json { Format::Json } else { Format::Binary })?;
            let mut file =
                AtomicWriteFile::open(fs::canonicalize(path).as_deref().unwrap_or(path))?;
            file.write_all(&bytes)?;
            Ok(file.commit()?)
        };
        save().map_err(|error| error.in_file(path))
    }

    /// Loads a file of either format, whatever its name.
    ///
    /// # Errors
    ///
    /// As [`decode`](Self::decode), and those of the file system.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<World> {
        let load = || {
            let file = File::open(&path)?;
            self.limits.check_file(file.metadata()?.len())?;
            self.read(file)
        };
        load().map_err(|error| error.in_file(path.as_ref()))
    }

    /// The format version that a save, a patch or a recording states. It reads only the header of a
    /// binary file, and all of a JSON one.
    ///
    /// # Errors
    ///
    /// If it states none, and those of the reader.
    pub fn format_version(&self, mut reader: impl Read) -> Result<u16> {
        let mut bytes = Vec::new();
        reader.by_ref().take(HEADER_LEN as u64).read_to_end(&mut bytes)?;
        if let Some(&[low, high, _]) = bytes.strip_prefix(&MAGIC) {
            return Ok(u16::from_le_bytes([low, high]));
        }
        json::check_start(&bytes)?;
        reader.take(self.limits.file_bytes as u64).read_to_end(&mut bytes)?;
        json::format_version(&bytes)
    }

    /// One entity with its GUID, as for a clipboard. It is a save of a world that has only this.
    ///
    /// # Errors
    ///
    /// As [`encode`](Self::encode), and if its id is [`EntityId::DEAD`](crate::EntityId::DEAD).
    pub fn encode_entity(&self, entity: &Entity, format: Format) -> Result<Vec<u8>> {
        let world = World::new().insert(entity.clone());
        self.encode(&world.map_err(|error| FileErrorKind::Unsavable.because(error))?, format)
    }

    /// The inverse of [`encode_entity`](Self::encode_entity).
    ///
    /// # Errors
    ///
    /// As [`decode`](Self::decode), and unless the save has exactly one entity.
    pub fn decode_entity(&self, bytes: &[u8]) -> Result<Entity> {
        let world = self.decode(bytes)?;
        let only = world.entities().next().filter(|_| world.len() == 1);
        only.ok_or_else(|| invalid(format!("expected one entity, found {}", world.len())))
    }

    /// Fails unless each typed value has come back. JSON drops the width of floats, which a type
    /// that reads whatever it finds can tell.
    fn compare(&self, saved: &World, loaded: &World) -> Result<()> {
        let diff = saved.diff(loaded);
        for Stream { name, values, .. } in streams(self, &diff)? {
            for pair in values {
                if let (owner, Some(Held::Typed(entry, a)), Some(Held::Typed(_, b))) = pair {
                    entry.codec.compare(a, b).map_err(|it| it.of(owner).named(name))?;
                }
            }
        }
        Ok(())
    }
}

fn is_binary(bytes: &[u8]) -> bool {
    bytes.first() == MAGIC.first()
}
