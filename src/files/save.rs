//! Saving and loading whole worlds.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use super::block::{HEAD_LEN, HEADER_LEN, Kind, MAGIC, Role};
use super::delta::Delta;
use super::disk::Replacement;
use super::{FIRST_VERSION, json, refuse_warnings};
use crate::entity::Entity;
use crate::reflect::{FileError, FileErrorKind, Held, Registry, Result, Stream, invalid, streams};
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

    pub(crate) fn of_contents(bytes: &[u8]) -> Self {
        if is_binary(bytes) { Self::Binary } else { Self::Json }
    }
}

/// Saves. Each takes time and memory linear in the world.
impl Registry {
    /// The bytes of a save, with ids, the allocator, GUIDs, the hierarchy and resources.
    ///
    /// Every value is read back and compared, so what this returns loads as an equal world.
    ///
    /// ```
    /// use stillframe::{Format, World};
    ///
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// let world = World::new().edit(|draft| _ = draft.spawn((7_u32,)));
    /// let text = registry.encode(&world, Format::Json)?;
    /// assert!(str::from_utf8(&text)?.contains(r#""hp": 7"#));
    /// assert_eq!(registry.decode(&text)?, world);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a type is not registered, a value would not come back as it is, or a limit is exceeded.
    pub fn encode(&self, world: &World, format: Format) -> Result<Vec<u8>> {
        match format {
            Format::Binary => {
                let body = Delta::whole(self, world)?.to_bytes()?;
                let role = Role { is_keyframe: true, ..Role::default() };
                Kind::Save.wrap(FIRST_VERSION, role, &[], &body, &self.limits)
            }
            Format::Json => {
                let bytes = json::Writer::new(self, world)?.text();
                let loaded = self.for_reading().decode(&bytes);
                self.compare(world, &loaded.map_err(FileError::on_reading_back)?)?;
                Ok(bytes)
            }
        }
    }

    /// The world in a save of either format.
    ///
    /// # Errors
    ///
    /// If the bytes are damaged, wrong, too new or past a limit. Also for anything that
    /// [`decode_with_warnings`](Self::decode_with_warnings) warns of, which is the way to go on.
    pub fn decode(&self, bytes: &[u8]) -> Result<World> {
        self.decode_with_warnings(bytes).and_then(refuse_warnings)
    }

    /// Like [`decode`](Self::decode), but it goes on with a warning where that refuses:
    ///
    /// | The file has | This |
    /// |---|---|
    /// | A field that its type lacks | Drops it, so the next save will not have it |
    /// | In JSON, a name that looks like a misspelling of a registered one | Keeps it as an unknown component |
    /// | In JSON, no version for a type that has migrations | Reads it as the present version |
    ///
    /// ```
    /// #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    /// struct Door { #[serde(default)] key: u32 }
    ///
    /// let mut registry = stillframe::Registry::new();
    /// registry.register::<Door>("door")?;
    /// let text = br#"{"stillframe": 1, "resources": {"door": {"kye": 1}}}"#;
    /// let (_, warnings) = registry.decode_with_warnings(text)?;
    /// assert_eq!(warnings[0].to_string(), r#"line 1, resource "door": its type has no field `kye`"#);
    /// # Ok::<(), stillframe::FileError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the bytes are damaged, wrong, too new or past a limit.
    pub fn decode_with_warnings(&self, bytes: &[u8]) -> Result<(World, Vec<FileError>)> {
        self.limits.check_file(bytes.len() as u64)?;
        if !is_binary(bytes) {
            return json::read(self, bytes);
        }
        let (_, body) = Kind::Save.unwrap(bytes, &self.limits)?;
        Delta::from_bytes(&body)?.apply_with_warnings(self, None)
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
    pub fn read(&self, reader: impl Read) -> Result<World> {
        self.decode(&self.read_save(reader)?)
    }

    /// Saves to a file: as JSON if the path ends in `.json`, and otherwise in the binary form.
    ///
    /// The file is replaced at once, after the new one has reached the disk. A crash or a full disk
    /// leaves the old one whole. A symbolic link is followed, and the mode and the owner stay.
    ///
    /// ```
    /// use stillframe::World;
    ///
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("file");
    /// let world = World::new().edit(|draft| _ = draft.spawn((7_u32,)));
    /// registry.save(&world, &path)?;
    /// assert_eq!(registry.load(&path)?, world);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`encode`](Self::encode), and those of the file system. Also if the path leads to a
    /// read-only file, to one that is locked or being recorded, or to no regular file.
    pub fn save(&self, world: &World, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let save = || -> Result<()> {
            let bytes = self.encode(world, Format::of(path))?;
            let mut file = Replacement::begin(path)?;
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
        let path = path.as_ref();
        self.read_file(path).and_then(|bytes| self.decode(&bytes)).map_err(|it| it.in_file(path))
    }

    /// Like [`load`](Self::load), with [warnings](Self::decode_with_warnings).
    ///
    /// # Errors
    ///
    /// As [`decode_with_warnings`](Self::decode_with_warnings), and those of the file system.
    pub fn load_with_warnings(&self, path: impl AsRef<Path>) -> Result<(World, Vec<FileError>)> {
        let (path, named) = (path.as_ref(), |it: FileError| it.in_file(path.as_ref()));
        let loaded = self.read_file(path).and_then(|bytes| self.decode_with_warnings(&bytes));
        let (world, warnings) = loaded.map_err(named)?;
        Ok((world, warnings.into_iter().map(named).collect()))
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

    pub(crate) fn read_file(&self, path: &Path) -> Result<Vec<u8>> {
        let file = File::open(path)?;
        self.limits.check_file(file.metadata()?.len())?;
        self.read_save(file)
    }

    fn read_save(&self, reader: impl Read) -> Result<Vec<u8>> {
        self.read_bounded(reader, |start| {
            Ok(Kind::Save.first_head(start, &self.limits)?.block_len())
        })
    }

    /// All of a save or a recording, from a reader that cannot seek.
    pub(crate) fn read_piped(&self, reader: impl Read) -> Result<Vec<u8>> {
        let bytes = self.read_bounded(reader, |_| Ok(self.limits.file_bytes as u64))?;
        self.limits.check_file(bytes.len() as u64).map(|()| bytes)
    }

    /// Reads no further than the first bytes allow, and then a little, to show if there is more.
    fn read_bounded(
        &self,
        mut reader: impl Read,
        most_if_binary: impl Fn(&[u8]) -> Result<u64>,
    ) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        reader.by_ref().take((HEADER_LEN + HEAD_LEN) as u64).read_to_end(&mut bytes)?;
        let most = if is_binary(&bytes) {
            most_if_binary(&bytes)?
        } else {
            json::check_start(&bytes)?;
            self.limits.file_bytes as u64
        };
        reader.take(most).read_to_end(&mut bytes)?;
        Ok(bytes)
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
