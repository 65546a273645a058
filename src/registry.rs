//! The public operations of a [`Registry`]. Each method is a short call into the module that does
//! the work. The type itself, and the registration of types, are in `reflect/registry.rs`.

use std::fmt::Debug;
use std::io::{Read, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::change::Side;
use crate::entity::Entity;
use crate::files::{self, Embedded, FileError, Format, Tracker};
use crate::hash::{Checksums, Fingerprinter};
use crate::id::EntityId;
use crate::merge::{self, Choice, FieldConflict, FieldMergeError, OpenConflict, Renumbered};
use crate::prefab::{self, Override};
use crate::reflect::{self, FieldDifference, Registry, RegistryError, Subject, Value};
use crate::scene::IdHolders;
use crate::state::EncodedValue;
use crate::time::History;
use crate::world::{Draft, Weights, World};

/// Saving and loading. Each method takes time and memory linear in the size of the world.
impl Registry {
    /// Encodes a world as a save, including its ids, allocator, GUIDs, hierarchy and resources.
    ///
    /// Every value is decoded again and compared, so the result is known to load as an equal world.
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
    /// If a type is not registered, a value would not load unchanged, or a limit is exceeded.
    pub fn encode(&self, world: &World, format: Format) -> Result<Vec<u8>, FileError> {
        files::encode(self, world, format)
    }

    /// Decodes a save of either format.
    ///
    /// # Errors
    ///
    /// If the bytes are damaged, invalid, too new or over a limit. Also for anything that
    /// [`decode_with_warnings`](Self::decode_with_warnings) warns of: use that method to load such
    /// a file anyway.
    pub fn decode(&self, bytes: &[u8]) -> Result<World, FileError> {
        files::decode(self, bytes)
    }

    /// Like [`decode`](Self::decode), but these problems are warnings instead of errors:
    ///
    /// | The file has | This method |
    /// |---|---|
    /// | A field that its type lacks | Drops it, so the next save will not have it |
    /// | In JSON, a name that looks like a misspelling of a registered one | Keeps it as an unknown component |
    /// | In JSON, no version for a type that has migrations | Reads it as the current version |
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
    /// If the bytes are damaged, invalid, too new or over a limit.
    pub fn decode_with_warnings(&self, bytes: &[u8]) -> Result<(World, Vec<FileError>), FileError> {
        files::decode_with_warnings(self, bytes)
    }

    /// Writes a save, and flushes the writer. Nothing is written unless the whole world can be
    /// encoded.
    ///
    /// # Errors
    ///
    /// As for [`encode`](Self::encode), and if writing fails.
    pub fn write(
        &self,
        world: &World,
        format: Format,
        mut writer: impl Write,
    ) -> Result<(), FileError> {
        writer.write_all(&files::encode(self, world, format)?)?;
        Ok(writer.flush()?)
    }

    /// Reads a save of either format. The reader must contain nothing after the save.
    ///
    /// # Errors
    ///
    /// As for [`decode`](Self::decode), and if reading fails.
    pub fn read(&self, reader: impl Read) -> Result<World, FileError> {
        files::decode(self, &files::read_save(self, reader)?)
    }

    /// Saves to a file: as JSON if the path ends in `.json`, and otherwise in the binary form.
    ///
    /// The file is replaced atomically, after the new contents have reached the disk. A crash or a
    /// full disk leaves the old file intact. A symbolic link is followed, and the file keeps its
    /// mode and owner.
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
    /// As for [`encode`](Self::encode), and if the file system fails. Also if the path leads to a
    /// file that is read-only, locked or being recorded, or to something other than a regular file.
    pub fn save(&self, world: &World, path: impl AsRef<Path>) -> Result<(), FileError> {
        files::save(self, world, path.as_ref())
    }

    /// Loads a file of either format, whatever its name.
    ///
    /// # Errors
    ///
    /// As for [`decode`](Self::decode), and if the file cannot be read.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<World, FileError> {
        files::load(self, path.as_ref())
    }

    /// Like [`load`](Self::load), with [warnings](Self::decode_with_warnings).
    ///
    /// # Errors
    ///
    /// As for [`decode_with_warnings`](Self::decode_with_warnings), and if the file cannot be read.
    pub fn load_with_warnings(
        &self,
        path: impl AsRef<Path>,
    ) -> Result<(World, Vec<FileError>), FileError> {
        files::load_with_warnings(self, path.as_ref())
    }

    /// The format version of a save, a patch or a recording. This reads only the header of a binary
    /// file, but the whole of a JSON file.
    ///
    /// # Errors
    ///
    /// If the file states no version, or reading fails.
    pub fn format_version(&self, reader: impl Read) -> Result<u16, FileError> {
        files::format_version(self, reader)
    }

    /// Encodes one entity with its GUID, for a clipboard for example. The result is a save of a
    /// world that contains only this entity.
    ///
    /// # Errors
    ///
    /// As for [`encode`](Self::encode), and if the entity's id is [`EntityId::DEAD`].
    pub fn encode_entity(&self, entity: &Entity, format: Format) -> Result<Vec<u8>, FileError> {
        files::encode_entity(self, entity, format)
    }

    /// The inverse of [`encode_entity`](Self::encode_entity).
    ///
    /// # Errors
    ///
    /// As for [`decode`](Self::decode), and unless the save has exactly one entity.
    pub fn decode_entity(&self, bytes: &[u8]) -> Result<Entity, FileError> {
        files::decode_entity(self, bytes)
    }

    /// Encodes a world so that it can be a field of your own serde type.
    ///
    /// # Errors
    ///
    /// As for [`encode`](Self::encode).
    pub fn embed(&self, world: &World) -> Result<Embedded, FileError> {
        files::embed(self, world)
    }

    /// The inverse of [`embed`](Self::embed).
    ///
    /// # Errors
    ///
    /// If a value does not fit its type or is too new, or has a field that its type lacks.
    pub fn extract(&self, embedded: &Embedded) -> Result<World, FileError> {
        files::extract(self, embedded)
    }

    /// Saves the whole tree of a history, with the world, the label and the value of type `T` of
    /// each step. The file also records which steps undo and redo lead to, which step is [marked as
    /// saved](History::mark_saved), and which ids have been issued. The file is as large as one
    /// save plus the changes.
    ///
    /// The history's limits and weights are not saved. A gesture (a series of edits that becomes
    /// one step) that is still open is saved as a step with its edits so far.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("level.undo");
    /// use stillframe::{History, Registry, Transform, World};
    ///
    /// let registry = Registry::new();
    /// let mut history = History::new(World::new());
    /// history.edit("Add lamp", |draft| _ = draft.spawn((Transform::IDENTITY,)));
    /// registry.save_history(&history, &path)?;
    ///
    /// let mut loaded: History = registry.load_history(&path)?;
    /// assert_eq!(loaded.undo_label(), Some("Add lamp"));
    /// assert!(loaded.undo().unwrap().is_empty());
    /// # Ok::<(), stillframe::FileError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`save`](Self::save), which treats the path in the same way, and if a step's value
    /// would not load unchanged.
    pub fn save_history<T: PartialEq + Debug + Serialize + DeserializeOwned>(
        &self,
        history: &History<T>,
        path: impl AsRef<Path>,
    ) -> Result<(), FileError> {
        files::save_history(self, history, path)
    }

    /// Loads a file that [`save_history`](Self::save_history) or a
    /// [`HistoryRecorder`](crate::HistoryRecorder) wrote. The loaded worlds share the memory of
    /// what did not change, and all of them are migrated. The steps get new
    /// [revisions](crate::Revision). If the file is truncated, its complete steps are loaded.
    ///
    /// A step's value has no version. If you change `T`, keep it able to read the older values, for
    /// example with `#[serde(default)]`.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load), and if a step's value is not a `T` or has a field that `T`
    /// lacks.
    pub fn load_history<T: Clone + PartialEq + Debug + Serialize + DeserializeOwned>(
        &self,
        path: impl AsRef<Path>,
    ) -> Result<History<T>, FileError> {
        files::load_history(self, path)
    }
}

/// Hashes and patches.
impl Registry {
    /// A hash of the world's encoded content, its id and GUID policies, and its allocator, which
    /// decides the ids that it will issue. Linear in the world.
    ///
    /// The hash is the same in every process and release, and on every platform. All NaNs hash
    /// alike, and the order of a map's entries does not matter. It detects accidents, not forgery.
    ///
    /// ```
    /// use stillframe::{Format, World};
    ///
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// let world = World::new().edit(|draft| _ = draft.spawn((7_u32,)));
    /// let loaded = registry.decode(&registry.encode(&world, Format::Json)?)?;
    /// assert_eq!(registry.checksum(&loaded)?, registry.checksum(&world)?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a type is not registered, or a value cannot be encoded.
    pub fn checksum(&self, world: &World) -> Result<u128, RegistryError> {
        Ok(Checksums::of(self, world)?.total())
    }

    /// Creates a [`Tracker`], which keeps a checksum up to date as a world changes, and makes and
    /// applies patches. It starts at `world`, and has a clone of this registry. Linear in the
    /// world.
    ///
    /// # Errors
    ///
    /// As for [`checksum`](Self::checksum).
    pub fn track(&self, world: &World) -> Result<Tracker, RegistryError> {
        Tracker::new(self, world)
    }

    /// Creates a [`Fingerprinter`], which hashes each frame of a simulation to detect a desync. A
    /// fingerprint covers everything that a [`checksum`](Self::checksum) does. It is many times
    /// quicker to compute, but needs the Rust type of every value. The fingerprinter has a clone of
    /// this registry.
    pub fn fingerprinter(&self) -> Fingerprinter {
        Fingerprinter::new(self)
    }
}

/// Values by name, for inspectors and scripts.
impl Registry {
    /// Reads one field of an entity's component, which may be an
    /// [unknown](crate::UnknownComponents) component. This costs an encoding of the whole
    /// component.
    ///
    /// `path` is written as the `stillframe` command prints it: `hp`, `stats.speed`, `velocity[0]`,
    /// or empty for the whole value. The contents of an enum are a field with the name of the
    /// variant.
    ///
    /// ```
    /// use stillframe::{Transform, Value};
    ///
    /// # let registry = stillframe::Registry::new();
    /// # let mut draft = stillframe::Draft::new();
    /// let lamp = draft.spawn((Transform::from_translation([0.0, 2.5, 0.0]),));
    /// let height = registry.field(&draft, lamp, "stillframe.transform", "translation[1]")?;
    /// assert_eq!(height, Value::Float(2.5));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Missing`](crate::FileErrorKind::Missing) if there is no such entity, component or field.
    /// An error of another kind if the component cannot be encoded.
    pub fn field(
        &self,
        world: &World,
        id: EntityId,
        component: &str,
        path: &str,
    ) -> Result<Value, RegistryError> {
        reflect::field(self, world, Subject::Id(id), component, path)
    }

    /// Like [`field`](Self::field), for a resource.
    ///
    /// # Errors
    ///
    /// As for [`field`](Self::field).
    pub fn resource_field(
        &self,
        world: &World,
        resource: &str,
        path: &str,
    ) -> Result<Value, RegistryError> {
        reflect::field(self, world, Subject::World, resource, path)
    }

    /// Replaces one existing [field](Self::field) of an entity's component. `value` need not have
    /// the field's Rust type. It is encoded, and the field's type only has to accept that encoding,
    /// as it would from a file. So you can pass a [`Value`], or an integer for a float. All other
    /// fields keep their exact bits.
    ///
    /// ```
    /// use stillframe::{Draft, Registry, Transform, Value};
    ///
    /// let registry = Registry::new();
    /// let mut draft = Draft::new();
    /// let lamp = draft.spawn((Transform::IDENTITY,));
    /// registry.set_field(&mut draft, lamp, "stillframe.transform", "translation[1]", &2.5)?;
    /// assert_eq!(draft.get(lamp), Some(&Transform::from_translation([0.0, 2.5, 0.0])));
    ///
    /// let scale = registry.field(&draft, lamp, "stillframe.transform", "scale[0]")?;
    /// assert_eq!(scale, Value::Float(1.0));
    /// assert!(registry.set_field(&mut draft, lamp, "stillframe.transform", "scale", "big").is_err());
    /// # Ok::<(), stillframe::FileError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`field`](Self::field). [`Invalid`](crate::FileErrorKind::Invalid) if the component's
    /// type refuses the value or ignores a field in it.
    /// [`Unsavable`](crate::FileErrorKind::Unsavable) if the component has a part that serde skips,
    /// which would be lost. After an error, the draft is unchanged.
    pub fn set_field(
        &self,
        draft: &mut Draft,
        id: EntityId,
        component: &str,
        path: &str,
        value: &(impl Serialize + ?Sized),
    ) -> Result<(), RegistryError> {
        reflect::set_field(self, draft, Subject::Id(id), component, path, value)
    }

    /// Like [`set_field`](Self::set_field), for a resource.
    ///
    /// ```
    /// use stillframe::{Draft, Registry, Value};
    ///
    /// let mut registry = Registry::new();
    /// let mut draft = Draft::new();
    /// registry.register::<[f32; 2]>("gravity")?;
    /// draft.set_resource([0.0_f32, -9.8]);
    /// registry.set_resource_field(&mut draft, "gravity", "[1]", &-1.6)?;
    /// assert_eq!(registry.resource_field(&draft, "gravity", "[1]")?, Value::Float(-1.6));
    /// # Ok::<(), stillframe::FileError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`set_field`](Self::set_field).
    pub fn set_resource_field(
        &self,
        draft: &mut Draft,
        resource: &str,
        path: &str,
        value: &(impl Serialize + ?Sized),
    ) -> Result<(), RegistryError> {
        reflect::set_field(self, draft, Subject::World, resource, path, value)
    }

    /// Adds or replaces a component by its name, for scripts and plug-ins. If a type is registered
    /// under that name, the value is converted to that type. Otherwise it is stored as an
    /// [unknown](crate::UnknownComponents) component, which is saved, hashed and merged like any
    /// other. It gets the version of the world's other values of that name, if there are any.
    ///
    /// ```
    /// use stillframe::{Draft, Registry, Value};
    ///
    /// let mut registry = Registry::new();
    /// let mut draft = Draft::new();
    /// registry.register::<u32>("health")?;
    /// let imp = draft.spawn(());
    /// registry.set_component(&mut draft, imp, "health", &Value::Unsigned(7))?;
    /// registry.set_component(&mut draft, imp, "mod.curse", &Value::Text("frog".into()))?;
    ///
    /// assert_eq!(draft.get(imp), Some(&7_u32));
    /// assert_eq!(registry.field(&draft, imp, "mod.curse", "")?, Value::Text("frog".into()));
    /// # Ok::<(), stillframe::FileError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Missing`](crate::FileErrorKind::Missing) if `id` is not alive.
    /// [`Invalid`](crate::FileErrorKind::Invalid) if the type refuses the value or ignores a field
    /// in it, or if the name is empty or reserved. A [strict](Self::set_strict) registry also
    /// refuses a name that is not registered. After an error, the draft is unchanged.
    pub fn set_component(
        &self,
        draft: &mut Draft,
        id: EntityId,
        component: &str,
        value: &(impl Serialize + ?Sized),
    ) -> Result<(), RegistryError> {
        reflect::set_component(self, draft, id, component, value)
    }

    /// Like [`set_component`](Self::set_component), but never replaces a component.
    ///
    /// # Errors
    ///
    /// As for [`set_component`](Self::set_component), and
    /// [`Invalid`](crate::FileErrorKind::Invalid) if the entity has the component already.
    pub fn add_component(
        &self,
        draft: &mut Draft,
        id: EntityId,
        component: &str,
        value: &(impl Serialize + ?Sized),
    ) -> Result<(), RegistryError> {
        reflect::add_component(self, draft, id, component, value)
    }

    /// Removes a component by its name, and returns whether the entity had it.
    ///
    /// # Errors
    ///
    /// [`Missing`](crate::FileErrorKind::Missing) if `id` is not alive.
    pub fn remove_component(
        &self,
        draft: &mut Draft,
        id: EntityId,
        component: &str,
    ) -> Result<bool, RegistryError> {
        reflect::remove_component(self, draft, id, component)
    }

    /// An entity's components, both typed and unknown, encoded as a file would store them and
    /// sorted by name. The list is empty if `id` is not alive. This costs a look-up for each
    /// component type in the world.
    ///
    /// ```
    /// use stillframe::Transform;
    ///
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// # let mut draft = stillframe::Draft::new();
    /// let imp = draft.spawn((7_u32, Transform::IDENTITY));
    /// let values = registry.inspect_components(&draft, imp)?;
    /// assert!(values.iter().map(|value| value.name()).eq(["hp", "stillframe.transform"]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a type is not registered, or a value cannot be encoded.
    pub fn inspect_components(
        &self,
        world: &World,
        id: EntityId,
    ) -> Result<Vec<EncodedValue>, RegistryError> {
        reflect::inspect_components(self, world, id)
    }

    /// Like [`inspect_components`](Self::inspect_components), for the world's resources.
    ///
    /// # Errors
    ///
    /// As for [`inspect_components`](Self::inspect_components).
    pub fn inspect_resources(&self, world: &World) -> Result<Vec<EncodedValue>, RegistryError> {
        Subject::World.values(self, world)
    }

    /// The fields that differ between two worlds, in the order in which the `stillframe` command
    /// lists them: by entity, component name and path, with resources last. Each unknown component
    /// is compared separately, under its own name.
    ///
    /// For changes to entities, parents and GUIDs, see [`World::diff`]. This method has the same
    /// cost.
    ///
    /// ```
    /// use stillframe::{Draft, Registry, Transform};
    ///
    /// let mut older = Draft::new();
    /// let lamp = older.spawn((Transform::IDENTITY,));
    /// let newer = older.snapshot().set(lamp, Transform::from_translation([0.0, 2.0, 0.0]))?;
    /// assert_eq!(Registry::new().diff(&older, &newer)?[0].path, "translation[1]");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a type is not registered, or a value cannot be encoded.
    pub fn diff(
        &self,
        older: &World,
        newer: &World,
    ) -> Result<Vec<FieldDifference>, RegistryError> {
        reflect::field_differences(self, older, newer)
    }
}

/// Merging by field.
impl Registry {
    /// Like [`World::merge`], but it also merges inside values, including
    /// [unknown](crate::UnknownComponents) components.
    ///
    /// - Edits to different fields or map keys of one value are all kept, and so are edits to
    ///   different cells of a [`PagedVec`](crate::PagedVec). Any other list is merged as a whole.
    /// - Two spawns into one counted index are a conflict, however alike, unless they have the same
    ///   random GUID. Worlds from a [`History`] spawn unique ids, and never clash.
    /// - [Prefabs](Self::set_prefab) are merged by field too, and all instances follow the result.
    ///   No change of a prefab conflicts with an override.
    /// - A reference that the merge would leave dangling is a conflict.
    /// - If both sides have changed a [transient](Self::register_transient) component, the value
    ///   from `ours` is kept.
    ///
    /// It costs as much as [`World::merge`], plus encoding the values that either side has changed.
    ///
    /// ```
    /// use serde::{Deserialize, Serialize};
    /// use stillframe::{Draft, Registry};
    ///
    /// #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    /// struct Health { hp: u32, max: u32 }
    ///
    /// let mut registry = Registry::new();
    /// let mut base = Draft::new();
    /// registry.register::<Health>("health")?;
    /// let imp = base.spawn((Health { hp: 5, max: 5 },));
    /// let ours = base.snapshot().set(imp, Health { hp: 1, max: 5 })?;
    /// let theirs = base.snapshot().set(imp, Health { hp: 5, max: 9 })?;
    /// assert_eq!(registry.merge(&base, &ours, &theirs)?.get(imp), Some(&Health { hp: 1, max: 9 }));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there are conflicts, or the worlds [cannot be merged](FieldMergeError::Refused) at all.
    pub fn merge(
        &self,
        base: &World,
        ours: &World,
        theirs: &World,
    ) -> Result<World, FieldMergeError> {
        self.merge_with(base, ours, theirs, |_| None)
    }

    /// Like [`merge`](Self::merge), but calls `resolve` once for each conflict, to ask which side
    /// wins. If the answers for the fields of a value combine into something that its type refuses,
    /// `resolve` is called again for the whole value.
    ///
    /// If an answer keeps an entity that one side despawned, any entity that has since taken its
    /// index gets a new id, even on our side. To be told that id, or to keep both entities of an id
    /// clash, use [`merge_leaving_conflicts`](Self::merge_leaving_conflicts).
    ///
    /// ```
    /// use stillframe::{FieldConflict, Side, World};
    ///
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// let base = World::new();
    /// let [ours, theirs] = [1_u32, 2].map(|hp| base.edit(|draft| draft.set_resource(hp)));
    /// let merged = registry.merge_with(&base, &ours, &theirs, |conflict| match conflict {
    ///     FieldConflict::Field { component, .. } if component == "hp" => Some(Side::Theirs),
    ///     _ => None,
    /// })?;
    /// assert_eq!(merged.resource(), Some(&2_u32));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`merge`](Self::merge), with the conflicts for which `resolve` returned `None`.
    pub fn merge_with(
        &self,
        base: &World,
        ours: &World,
        theirs: &World,
        resolve: impl FnMut(&FieldConflict) -> Option<Side>,
    ) -> Result<World, FieldMergeError> {
        merge::merge(self, base, ours, theirs, resolve)
    }

    /// Like [`merge`](Self::merge), but stores each conflict in the result, where it stays
    /// [open](World::open_conflicts) until it is [settled](Self::settle). Meanwhile the world holds
    /// a provisional answer that loses nothing, and it can be edited, saved and undone as usual.
    ///
    /// ```
    /// use stillframe::{Choice, World};
    ///
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// let base = World::new();
    /// let [ours, theirs] = [1_u32, 2].map(|hp| base.edit(|draft| draft.set_resource(hp)));
    /// let mut merged = registry.merge_leaving_conflicts(&base, &ours, &theirs)?.draft();
    /// let numbers = Vec::from_iter(merged.open_conflicts().map(|conflict| conflict.number));
    /// registry.settle(&mut merged, numbers, Choice::Theirs)?;
    /// assert_eq!(*merged, theirs);
    /// # Ok::<(), stillframe::RegistryError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the worlds [cannot be merged](FieldMergeError::Refused), or `theirs` has open conflicts.
    pub fn merge_leaving_conflicts(
        &self,
        base: &World,
        ours: &World,
        theirs: &World,
    ) -> Result<World, RegistryError> {
        merge::merge_leaving_conflicts(self, [base, ours, theirs].map(World::clone))
    }

    /// Does the work of a merge driver for git: merges three saves, and replaces the file `ours`
    /// with the result, in the same format. Returns the conflicts that are open in it. An empty
    /// `base` stands for an empty world.
    ///
    /// This is what `stillframe merge` does. But with your registry, each file is migrated as it is
    /// loaded, so versions and former names make no conflict. The
    /// [manual](crate::manual::editors#your-program-as-the-driver) has the whole program.
    ///
    /// Git may pass any commit as the base. So unlike
    /// [`merge_leaving_conflicts`](Self::merge_leaving_conflicts), this does not trust a counted id
    /// without a GUID to mean the same entity on both sides.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load), [`save`](Self::save) and `merge_leaving_conflicts`. The file
    /// `ours` is then unchanged.
    pub fn merge_files(
        &self,
        base: impl AsRef<Path>,
        ours: impl AsRef<Path>,
        theirs: impl AsRef<Path>,
    ) -> Result<Vec<OpenConflict>, FileError> {
        merge::merge_files(self, [base.as_ref(), ours.as_ref(), theirs.as_ref()])
    }

    /// Settles the [open conflicts](World::open_conflicts) that have these numbers. Returns each
    /// entity that is left with a new id, because another entity has kept its index.
    ///
    /// # Errors
    ///
    /// If a number is not that of an open conflict, if a conflict does not allow [`Choice::Both`],
    /// or if the chosen value no longer fits, as after a migration. The draft is then unchanged.
    pub fn settle(
        &self,
        draft: &mut Draft,
        numbers: impl IntoIterator<Item = usize>,
        choice: Choice,
    ) -> Result<Vec<Renumbered>, RegistryError> {
        merge::settle(self, draft, numbers.into_iter().collect(), choice)
    }
}

/// Prefabs.
impl Registry {
    /// Stores a prefab in a world under a name, or replaces it with a new version. A *prefab* is a
    /// template, whose copies, called [instances](Self::instantiate), follow its changes. `prefab`
    /// is a world with one root. Its entities are matched between versions by their ids, or by
    /// their GUIDs if those are random. So make each version by editing the previous one, and do
    /// that under a [`History`], where no id is issued twice. An unchanged prefab changes nothing.
    ///
    /// Each instance is then updated with every field, component and child that it has not
    /// [overridden](Self::overrides). So are the instances nested in the world's other prefabs, and
    /// in turn the instances of those prefabs. For each instance, this costs a look-up per entity,
    /// plus the changes.
    ///
    /// ```
    /// use stillframe::{Draft, Registry, Transform};
    ///
    /// let registry = Registry::new();
    /// let mut lamp = Draft::new();
    /// let mut level = Draft::new();
    /// let base = lamp.spawn((Transform::IDENTITY,));
    /// registry.set_prefab(&mut level, "lamp", &lamp)?;
    /// let placed = registry.instantiate(&mut level, "lamp")?;
    /// level.get_mut::<Transform>(placed).unwrap().translation = [5.0, 0.0, 0.0];
    ///
    /// lamp.get_mut::<Transform>(base).unwrap().scale = [2.0; 3];
    /// lamp.spawn_child(base, (Transform::IDENTITY,))?;
    /// registry.set_prefab(&mut level, "lamp", &lamp)?;
    ///
    /// let pose = level.get::<Transform>(placed).unwrap();
    /// assert_eq!((pose.translation[0], pose.scale[0], level.len()), (5.0, 2.0, 2));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Invalid`](crate::FileErrorKind::Invalid) if the prefab does not have exactly one root, if
    /// an entity is the root in one version and a descendant in the other, if the prefab would
    /// contain itself, or if a merge has left unresolved conflicts over prefabs. Also as for
    /// [`encode`](Self::encode), and if the ids run out. After an error, the draft is unchanged.
    pub fn set_prefab(
        &self,
        draft: &mut Draft,
        name: &str,
        prefab: &World,
    ) -> Result<(), RegistryError> {
        prefab::set_prefab(self, draft, name, prefab)
    }

    /// The latest version of a prefab, as a world that you can edit. It spawns unique ids if
    /// `world` does. This costs as much as loading the prefab from a save.
    ///
    /// # Errors
    ///
    /// [`Missing`](crate::FileErrorKind::Missing) if there is no prefab of that name. The other
    /// errors are as for [`decode`](Self::decode).
    pub fn prefab(&self, world: &World, name: &str) -> Result<World, RegistryError> {
        prefab::prefab(self, world, name)
    }

    /// Spawns an instance of a prefab: a copy that will follow the prefab's later versions. Returns
    /// its root, which has an [`Instance`](crate::Instance) component.
    ///
    /// Each call decodes the prefab, so to spawn many instances, [`copy`](Draft::copy) the first.
    ///
    /// ```
    /// use stillframe::Draft;
    ///
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// let mut imp = Draft::new();
    /// let mut level = Draft::new();
    /// imp.spawn((7_u32,));
    /// registry.set_prefab(&mut level, "imp", &imp)?;
    /// let first = registry.instantiate(&mut level, "imp")?;
    /// assert_eq!(level.get(first), Some(&7_u32));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`prefab`](Self::prefab), and if the ids run out. After an error, the draft is
    /// unchanged.
    pub fn instantiate(&self, draft: &mut Draft, name: &str) -> Result<EntityId, RegistryError> {
        prefab::instantiate(self, draft, name)
    }

    /// The ways in which the instance at `root` has been made to differ from its prefab. An
    /// override is listed until it is [reverted](Self::revert), even if the prefab has come to
    /// agree with it.
    ///
    /// # Errors
    ///
    /// [`Missing`](crate::FileErrorKind::Missing) if `root` has no [`Instance`](crate::Instance).
    /// An error of another kind if a value cannot be encoded.
    pub fn overrides(&self, world: &World, root: EntityId) -> Result<Vec<Override>, RegistryError> {
        prefab::overrides(self, world, root)
    }

    /// Reverts each of the [`overrides`](Self::overrides) for which `choose` returns `true`, and
    /// returns how many were reverted.
    ///
    /// ```
    /// use stillframe::{Draft, Override, Registry, Transform};
    ///
    /// let registry = Registry::new();
    /// let mut lamp = Draft::new();
    /// let mut level = Draft::new();
    /// lamp.spawn((Transform::IDENTITY,));
    /// registry.set_prefab(&mut level, "lamp", &lamp)?;
    /// let placed = registry.instantiate(&mut level, "lamp")?;
    /// let pose = Transform::from_translation([5.0, 0.0, 0.0]);
    /// level.set(placed, Transform { scale: [9.0; 3], ..pose })?;
    ///
    /// let is_scale =
    ///     |change: &Override| matches!(change, Override::Field(field) if field.path == "scale");
    /// assert_eq!(registry.revert(&mut level, placed, is_scale)?, 1);
    /// assert_eq!(level.get(placed), Some(&pose));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`overrides`](Self::overrides), and if the ids run out. After an error, the draft is
    /// unchanged.
    pub fn revert(
        &self,
        draft: &mut Draft,
        root: EntityId,
        choose: impl FnMut(&Override) -> bool,
    ) -> Result<usize, RegistryError> {
        prefab::revert(self, draft, root, choose)
    }
}

/// Finding the ids in values, and estimating their memory.
impl Registry {
    /// The [`IdHolders`] for all registered types and for unknown components. They let
    /// [`copy`](crate::Draft::copy) remap the ids inside values, and
    /// [`dangling`](crate::World::dangling) check them. No type needs to implement
    /// [`HoldsIds`](crate::HoldsIds), since each value is encoded to find its ids.
    ///
    /// ```
    /// use stillframe::{EntityId, Registry};
    ///
    /// #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    /// struct Opens(EntityId);
    ///
    /// let mut registry = Registry::new();
    /// registry.register::<Opens>("opens")?;
    /// # let mut draft = stillframe::Draft::new();
    /// let door = draft.spawn(());
    /// let key = draft.spawn((Opens(door),));
    /// let copies = draft.copy([door, key], &registry.id_holders())?.ids;
    /// assert_eq!(draft.get(copies[&key]), Some(&Opens(copies[&door])));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn id_holders(&self) -> IdHolders {
        reflect::id_holders(self)
    }

    /// [`Weights`] that estimate the heap memory of each registered type's values. Weighing a value
    /// serializes it.
    ///
    /// The estimates count the strings, lists and maps that serde sees. They miss spare capacity
    /// and skipped fields, and count the contents of an `Arc` once for each owner. Where that
    /// matters, give the type [a weight of your own](Weights::with).
    ///
    /// ```
    /// #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    /// struct Image(Vec<u8>);
    ///
    /// let mut registry = stillframe::Registry::new();
    /// registry.register::<Image>("image")?;
    ///
    /// let world = stillframe::World::new().edit(|draft| draft.set_resource(Image(vec![0; 100_000])));
    /// assert!((100_000..101_000).contains(&registry.weights().heap_bytes([&world])));
    /// # Ok::<(), stillframe::FileError>(())
    /// ```
    pub fn weights(&self) -> Weights {
        reflect::weights(self)
    }
}
