//! What a program does with a [`Registry`]. Each method is a short call into the module that does the
//! work. The type itself, and how types are registered, are in `reflect/registry.rs`.

use std::fmt::Debug;
use std::io::{Read, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::change::Side;
use crate::entity::Entity;
use crate::files::{self, Embedded, FileError, Format, Tracker};
use crate::hash::{Fingerprinter, Sums};
use crate::id::EntityId;
use crate::merge::{self, FieldConflict, FieldMergeError};
use crate::prefab::{self, Override};
use crate::reflect::{self, FieldDifference, Registry, RegistryError, Subject, Value};
use crate::scene::IdHolders;
use crate::state::EncodedValue;
use crate::time::History;
use crate::world::{Draft, Weights, World};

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
    pub fn encode(&self, world: &World, format: Format) -> Result<Vec<u8>, FileError> {
        files::encode(self, world, format)
    }

    /// The world in a save of either format.
    ///
    /// # Errors
    ///
    /// If the bytes are damaged, wrong, too new or past a limit. Also for anything that
    /// [`decode_with_warnings`](Self::decode_with_warnings) warns of, which is the way to go on.
    pub fn decode(&self, bytes: &[u8]) -> Result<World, FileError> {
        files::decode(self, bytes)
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
    pub fn decode_with_warnings(&self, bytes: &[u8]) -> Result<(World, Vec<FileError>), FileError> {
        files::decode_with_warnings(self, bytes)
    }

    /// Writes a save and flushes. Nothing is written unless the world can be encoded.
    ///
    /// # Errors
    ///
    /// As [`encode`](Self::encode), and those of the writer.
    pub fn write(
        &self,
        world: &World,
        format: Format,
        mut writer: impl Write,
    ) -> Result<(), FileError> {
        writer.write_all(&files::encode(self, world, format)?)?;
        Ok(writer.flush()?)
    }

    /// Reads a save of either format, which must be all that the reader has.
    ///
    /// # Errors
    ///
    /// As [`decode`](Self::decode), and those of the reader.
    pub fn read(&self, reader: impl Read) -> Result<World, FileError> {
        files::decode(self, &files::read_save(self, reader)?)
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
    pub fn save(&self, world: &World, path: impl AsRef<Path>) -> Result<(), FileError> {
        files::save(self, world, path.as_ref())
    }

    /// Loads a file of either format, whatever its name.
    ///
    /// # Errors
    ///
    /// As [`decode`](Self::decode), and those of the file system.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<World, FileError> {
        files::load(self, path.as_ref())
    }

    /// Like [`load`](Self::load), with [warnings](Self::decode_with_warnings).
    ///
    /// # Errors
    ///
    /// As [`decode_with_warnings`](Self::decode_with_warnings), and those of the file system.
    pub fn load_with_warnings(
        &self,
        path: impl AsRef<Path>,
    ) -> Result<(World, Vec<FileError>), FileError> {
        files::load_with_warnings(self, path.as_ref())
    }

    /// The format version that a save, a patch or a recording states. It reads only the header of a
    /// binary file, and all of a JSON one.
    ///
    /// # Errors
    ///
    /// If it states none, and those of the reader.
    pub fn format_version(&self, reader: impl Read) -> Result<u16, FileError> {
        files::format_version(self, reader)
    }

    /// One entity with its GUID, as for a clipboard. It is a save of a world that has only this.
    ///
    /// # Errors
    ///
    /// As [`encode`](Self::encode), and if its id is [`EntityId::DEAD`](crate::EntityId::DEAD).
    pub fn encode_entity(&self, entity: &Entity, format: Format) -> Result<Vec<u8>, FileError> {
        files::encode_entity(self, entity, format)
    }

    /// The inverse of [`encode_entity`](Self::encode_entity).
    ///
    /// # Errors
    ///
    /// As [`decode`](Self::decode), and unless the save has exactly one entity.
    pub fn decode_entity(&self, bytes: &[u8]) -> Result<Entity, FileError> {
        files::decode_entity(self, bytes)
    }

    /// Encodes a world, to be a field of your own serde structure. Linear in the world.
    ///
    /// # Errors
    ///
    /// As [`encode`](Self::encode).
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

    /// Writes the whole tree of a history: worlds, labels, your values, where undo and redo lead,
    /// the saved mark, and the ids that were issued. The file costs one save and the changes.
    ///
    /// The limits and the weights are not saved. An open gesture is saved as the step that it is so
    /// far.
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
    /// As [`save`](Self::save), which treats the path alike, and if a step's value would not come
    /// back as it is.
    pub fn save_history<T: PartialEq + Debug + Serialize + DeserializeOwned>(
        &self,
        history: &History<T>,
        path: impl AsRef<Path>,
    ) -> Result<(), FileError> {
        files::save_history(self, history, path)
    }

    /// Reads what [`save_history`](Self::save_history) or a
    /// [`HistoryRecorder`](crate::HistoryRecorder) wrote. Its worlds share what did not change, and
    /// every one of them is migrated. The steps have new [revisions](crate::Revision). Of a file
    /// that is cut, it gives the complete steps.
    ///
    /// A step's value has no version, so let a later type read the earlier, as with
    /// `#[serde(default)]`.
    ///
    /// # Errors
    ///
    /// As [`load`](Self::load), and if a step's value is no `T` or has a field that `T` lacks.
    pub fn load_history<T: Clone + PartialEq + Debug + Serialize + DeserializeOwned>(
        &self,
        path: impl AsRef<Path>,
    ) -> Result<History<T>, FileError> {
        files::load_history(self, path)
    }
}

/// Hashes and patches.
impl Registry {
    /// A hash of the world's encoded content, its policies and its allocator. Linear in the world.
    ///
    /// It is the same in every process and release, and on every platform. All NaNs count as one,
    /// and the order of a map's entries does not count. It detects accidents, not forgery.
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
        Ok(Sums::of(self, world)?.total())
    }

    /// A tracker that stands at `world`, with a clone of this registry. Linear in the world.
    ///
    /// # Errors
    ///
    /// As [`checksum`](Self::checksum).
    pub fn track(&self, world: &World) -> Result<Tracker, RegistryError> {
        Tracker::new(self, world)
    }

    /// A fingerprinter with a clone of this registry.
    pub fn fingerprinter(&self) -> Fingerprinter {
        Fingerprinter::new(self)
    }
}

/// Values by name, for inspectors and scripts.
impl Registry {
    /// One field of an entity's component, which may be an [unknown](crate::UnknownComponents) one. It
    /// encodes the whole component.
    ///
    /// `path` is as the `stillframe` command prints it: `hp`, `stats.speed`, `velocity[0]`, or
    /// empty for the whole value. The contents of an enum lie under the name of the variant.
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
    /// [`Missing`](crate::FileErrorKind::Missing) if there is no such entity, component or field. Those of
    /// encoding the value.
    pub fn field(
        &self,
        world: &World,
        id: EntityId,
        component: &str,
        path: &str,
    ) -> Result<Value, RegistryError> {
        reflect::field(self, world, Subject::Id(id), component, path)
    }

    /// The same for a resource.
    ///
    /// # Errors
    ///
    /// As [`field`](Self::field).
    pub fn resource_field(
        &self,
        world: &World,
        resource: &str,
        path: &str,
    ) -> Result<Value, RegistryError> {
        reflect::field(self, world, Subject::World, resource, path)
    }

    /// Replaces one [field](Self::field) that is there. `value` may be of any type that a file
    /// could have in its place, such as a [`Value`], or an integer for a float. All else keeps its
    /// bits.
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
    /// As [`field`](Self::field). [`Invalid`](crate::FileErrorKind::Invalid) if the component's type refuses the
    /// value or ignores a field in it, and [`Unsavable`](crate::FileErrorKind::Unsavable) if the component has a part
    /// that serde skips, which would be lost. Nothing changes then.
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

    /// The same for a resource.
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
    /// As [`set_field`](Self::set_field).
    pub fn set_resource_field(
        &self,
        draft: &mut Draft,
        resource: &str,
        path: &str,
        value: &(impl Serialize + ?Sized),
    ) -> Result<(), RegistryError> {
        reflect::set_field(self, draft, Subject::World, resource, path, value)
    }

    /// Adds or replaces a component by its name, as a script or a plug-in needs to. If a type is
    /// registered by that name, the value becomes one of it. Otherwise it is an
    /// [unknown](crate::UnknownComponents) one, which is saved, hashed and merged like any other.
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
    /// in it, or if no component can have the name. A [strict](Self::set_strict) registry refuses
    /// an unknown name. Nothing changes then.
    pub fn set_component(
        &self,
        draft: &mut Draft,
        id: EntityId,
        component: &str,
        value: &(impl Serialize + ?Sized),
    ) -> Result<(), RegistryError> {
        reflect::set_component(self, draft, id, component, value)
    }

    /// Like [`set_component`](Self::set_component), for one that the entity does not have yet.
    ///
    /// # Errors
    ///
    /// As that, and [`Invalid`](crate::FileErrorKind::Invalid) if it has one.
    pub fn add_component(
        &self,
        draft: &mut Draft,
        id: EntityId,
        component: &str,
        value: &(impl Serialize + ?Sized),
    ) -> Result<(), RegistryError> {
        reflect::add_component(self, draft, id, component, value)
    }

    /// Removes a component by its name, and tells whether there was one.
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

    /// An entity's components as a file would hold them, typed and unknown alike, sorted by name.
    /// There are none if `id` is not alive. A look-up per component type in the world.
    ///
    /// ```
    /// use stillframe::Transform;
    ///
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// # let mut draft = stillframe::Draft::new();
    /// let imp = draft.spawn((7_u32, Transform::IDENTITY));
    /// let values = registry.inspect_components(&draft, imp)?;
    /// assert!(values.iter().map(|it| it.name()).eq(["hp", "stillframe.transform"]));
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

    /// The same for the world's resources.
    ///
    /// # Errors
    ///
    /// As [`inspect_components`](Self::inspect_components).
    pub fn inspect_resources(&self, world: &World) -> Result<Vec<EncodedValue>, RegistryError> {
        reflect::inspect_resources(self, world)
    }

    /// The fields that differ between two worlds, as the `stillframe` command lists them: by
    /// entity, name and path, and then those of resources. Each unknown component is one by itself.
    /// For entities, parents and GUIDs, see [`World::diff`], which this costs as much as.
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
    /// Like [`World::merge`], but it looks inside values, [unknown](crate::UnknownComponents) ones
    /// too.
    ///
    /// - Edits to different fields and map keys of one value all land. A list is one value.
    /// - Where both sides have spawned into one index, theirs gets a new id, and their references
    ///   follow. The two are one entity if they have the same GUID, or if nothing about them differs.
    /// - A part that both sides have spawned by following one change of a prefab lands once.
    /// - A reference that the merge would leave dangling is a conflict.
    /// - Of a transient component that both have changed, ours stands.
    ///
    /// It costs what that does, and encoding the values that either side has changed.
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
    /// The conflicts, or why the worlds [cannot be merged](FieldMergeError::Refused) at all.
    pub fn merge(
        &self,
        base: &World,
        ours: &World,
        theirs: &World,
    ) -> Result<World, FieldMergeError> {
        self.merge_with(base, ours, theirs, |_| None)
    }

    /// Like [`merge`](Self::merge), asking `resolve` once for each conflict which side wins. If the
    /// answers together make a value that its type refuses, it is asked again about the whole of
    /// that.
    ///
    /// An entity that is kept loses no other its place: one that has taken its index is renumbered,
    /// even on our side.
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
    /// As [`merge`](Self::merge), with the conflicts for which `resolve` returned `None`.
    pub fn merge_with(
        &self,
        base: &World,
        ours: &World,
        theirs: &World,
        resolve: impl FnMut(&FieldConflict) -> Option<Side>,
    ) -> Result<World, FieldMergeError> {
        merge::merge(self, base, ours, theirs, resolve)
    }
}

/// Prefabs.
impl Registry {
    /// Gives a world a prefab under a name, or a new version of it. `prefab` is a world with one
    /// root. Its entities are told by their ids, or their GUIDs if those are random, so make each
    /// version by editing the one before.
    ///
    /// Each instance then takes every field, component and child that it has not
    /// [overridden](Self::overrides). So do the instances within the world's other prefabs, and
    /// theirs in turn. For each instance it costs a look-up per entity, and what has changed.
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
    /// [`Invalid`](crate::FileErrorKind::Invalid) unless the prefab has one root, which is no new parent of its old
    /// one, if it would contain itself, or while a merge has left conflicts over prefabs. Those of
    /// [`encode`](Self::encode), and if the ids run out. Nothing changes then.
    pub fn set_prefab(
        &self,
        draft: &mut Draft,
        name: &str,
        prefab: &World,
    ) -> Result<(), RegistryError> {
        prefab::set_prefab(self, draft, name, prefab)
    }

    /// The latest version of a prefab, for editing it. It costs a load.
    ///
    /// # Errors
    ///
    /// [`Missing`](crate::FileErrorKind::Missing) if there is none by that name, and those of
    /// [`decode`](Self::decode).
    pub fn prefab(&self, world: &World, name: &str) -> Result<World, RegistryError> {
        prefab::prefab(self, world, name)
    }

    /// Spawns a copy of a prefab that will follow it, and returns its root. That has an
    /// [`Instance`](crate::Instance). It costs a load of the prefab, so for many, [`copy`](Draft::copy) the first.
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
    /// As [`prefab`](Self::prefab), and if the ids run out. Nothing changes then.
    pub fn instantiate(&self, draft: &mut Draft, name: &str) -> Result<EntityId, RegistryError> {
        prefab::instantiate(self, draft, name)
    }

    /// How an instance, given by its root, differs from the version of its prefab that it has
    /// followed.
    ///
    /// # Errors
    ///
    /// [`Missing`](crate::FileErrorKind::Missing) if `root` has no [`Instance`](crate::Instance), and if a value cannot be encoded.
    pub fn overrides(&self, world: &World, root: EntityId) -> Result<Vec<Override>, RegistryError> {
        prefab::overrides(self, world, root)
    }

    /// Takes back each of the [`overrides`](Self::overrides) for which `choose` returns `true`,
    /// and tells how many those were.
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
    /// let is_scale = |it: &Override| matches!(it, Override::Field(it) if it.path == "scale");
    /// assert_eq!(registry.revert(&mut level, placed, is_scale)?, 1);
    /// assert_eq!(level.get(placed), Some(&pose));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`overrides`](Self::overrides), and if the ids run out. Nothing changes then.
    pub fn revert(
        &self,
        draft: &mut Draft,
        root: EntityId,
        choose: impl FnMut(&Override) -> bool,
    ) -> Result<usize, RegistryError> {
        prefab::revert(self, draft, root, choose)
    }
}

/// What copies and byte limits need to know about the registered types.
impl Registry {
    /// All registered types, and unknown components, for a [copy](crate::Draft::copy) to remap or
    /// [`dangling`](crate::World::dangling) to check. None needs [`HoldsIds`](crate::HoldsIds),
    /// since each value is encoded to find its ids.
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

    /// A weight for each registered type. Weighing a value serializes it.
    ///
    /// They are estimates from the texts, lists and maps that serde shows. They miss spare capacity
    /// and skipped fields, and count the contents of an `Arc` for each owner. Where that matters,
    /// give the type [a weight of your own](Weights::with).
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
