//! The [`Registry`] type, and how types are registered in it under stable names, with versions and
//! migrations. Its methods for saving, hashing and merging are in `src/registry.rs`.

use std::any::{TypeId, type_name};
use std::collections::BTreeMap;
use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cbor::{Decoder, Doubts};
use super::codec::{Codec, SerdeCodec};
use super::error::{FileErrorKind, Result, invalid};
use super::events::{
    EVENT_PREFIXES, event_boxers, event_codecs, event_type_in, event_types, events_on_an_entity,
};
use super::ignored_fields::FieldAudit;
use super::limits::Limits;
use super::reserved::{Renumberings, Unsettled};
use super::schema::Schema;
use crate::component::Component;
use crate::id::{EntityId, WORLD};
use crate::scene::{Affine, Instance, Overrides, Part, Prefabs, Transform};
use crate::simulation::Seed;
use crate::storage::{AnyValue, BoxedValue};

/// The version of a value for which a hand-written file states none. It is read as the current
/// version.
pub(crate) const UNSTATED_VERSION: u32 = 0;
/// The name of the resource that holds a world's prefabs.
pub(crate) const PREFABS_NAME: &str = "stillframe.prefabs";
/// The prefix of the names of the crate's own types, which users cannot register.
pub(super) const RESERVED_PREFIX: &str = "stillframe.";

/// Maps the types of components and resources to stable names, which identify them in files,
/// checksums, patches and recordings. The order of registration affects no output.
///
/// ```
/// use serde::{Deserialize, Serialize};
/// use stillframe::{Draft, Format, Registry};
///
/// #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
/// struct Health(u32);
///
/// let mut registry = Registry::new();
/// registry.register::<Health>("health")?;
///
/// let mut draft = Draft::new();
/// draft.spawn((Health(7),));
/// let bytes = registry.encode(&draft, Format::Binary)?;
/// assert_eq!(registry.decode(&bytes)?, *draft);
/// # Ok::<(), stillframe::FileError>(())
/// ```
#[derive(Clone)]
pub struct Registry {
    /// The registered types, by their current names.
    entries: BTreeMap<Arc<str>, RegisteredType>,
    /// Maps each former name to the current one.
    renamed: BTreeMap<Arc<str>, Arc<str>>,
    /// The current name of each type. `None` for a *transient* type, which files leave out.
    names: BTreeMap<TypeId, Option<Arc<str>>>,
    /// The Rust names of the transient types.
    pub(super) transient: Vec<&'static str>,
    /// Whether a name that is not registered is an error.
    pub(crate) strict: bool,
    /// Set only in the debugger's copy. An unregistered type is then no error. It is left out like
    /// a transient one, except that a single value of it is encoded as its `Debug` text.
    pub(crate) shows_unregistered: bool,
    pub(crate) limits: Limits,
}

/// Everything that a registry knows about one type.
#[derive(Clone)]
pub(crate) struct RegisteredType {
    pub name: Arc<str>,
    /// The current version, which is the one that is written.
    pub version: u32,
    /// An older version whose values are valid values of the current version too.
    extends: Option<u32>,
    /// The id of the Rust type, whether it is used as a component or as a resource.
    pub component: TypeId,
    pub rust_name: &'static str,
    /// Encodes, decodes and hashes the type's values.
    pub codec: Arc<dyn Codec>,
    /// How to read each older version.
    migrations: BTreeMap<u32, Migration>,
}

/// Reads the values of one older version of a type.
#[derive(Clone)]
struct Migration {
    read: Arc<ReadOld>,
    /// Returns whether the input decodes as the old type, without calling the user's conversion.
    accepts: fn(&mut Decoder) -> bool,
}

/// Decodes a value of the old type, and converts it to the current type.
type ReadOld = dyn Fn(&mut Decoder) -> Result<BoxedValue> + Send + Sync;

impl Registry {
    /// A registry that knows [`Transform`], [`Affine`], [`EntityId`], [`Seed`] and [`Instance`].
    /// You must register [`Slots<P>`](crate::Slots) yourself, for each payload type `P`.
    pub fn new() -> Self {
        let mut registry = Self {
            entries: BTreeMap::new(),
            renamed: BTreeMap::new(),
            names: BTreeMap::new(),
            transient: Vec::new(),
            strict: false,
            shows_unregistered: false,
            limits: Limits::default(),
        };
        registry.insert_with_events::<Affine>("stillframe.affine");
        registry.insert_with_events::<EntityId>("stillframe.id");
        registry.insert_with_events::<Seed>("stillframe.seed");
        registry.insert_with_events::<Transform>("stillframe.transform");
        registry.insert::<Instance>("stillframe.instance");
        registry.insert::<Part>("stillframe.part");
        registry.insert::<Overrides>("stillframe.overrides");
        registry.insert::<Renumberings>("stillframe.renumbered");
        registry.insert_extended::<Prefabs>(PREFABS_NAME);
        registry.insert_extended::<Unsettled>("stillframe.conflicts");
        registry
    }

    /// Registers `T` under the name that identifies it in files. Its version is 1, unless you set
    /// another through the returned [`Registration`].
    ///
    /// ```
    /// use stillframe::Registry;
    ///
    /// #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    /// struct Health(u32);
    ///
    /// let mut registry = Registry::new();
    /// registry.register::<Health>("health")?;
    /// assert!(registry.register::<u32>("health").is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the type or the name is taken, or the name is empty or begins with `stillframe.`.
    pub fn register<T: Component + Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
    ) -> Result<Registration<'_, T>> {
        self.check_name::<T>(name)?;
        self.check_new::<T>()?;
        Ok(Registration {
            name: self.insert_with_events::<T>(name),
            registry: self,
            _type: PhantomData,
        })
    }

    /// Marks `T` as *transient*: it is left out of files and checksums, as suits caches and
    /// handles. Diffs, merges and histories still treat it like any other component.
    ///
    /// ```
    /// use stillframe::{Format, Registry};
    ///
    /// #[derive(Clone, Debug, PartialEq)]
    /// struct GpuHandle(u32);
    ///
    /// let mut registry = Registry::new();
    /// registry.register_transient::<GpuHandle>()?;
    /// # let mut draft = stillframe::Draft::new();
    /// let lamp = draft.spawn((GpuHandle(7),));
    /// let loaded = registry.decode(&registry.encode(&draft, Format::Binary)?)?;
    /// assert!(loaded.contains(lamp) && !loaded.has::<GpuHandle>(lamp));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the type is registered already.
    pub fn register_transient<T: Component>(&mut self) -> Result<()> {
        self.check_new::<T>()?;
        self.names.insert(TypeId::of::<T>(), None);
        self.names.extend(event_types::<T>().map(|(events, _)| (events, None)));
        self.transient.push(type_name::<T>());
        Ok(())
    }

    /// Sets whether to refuse a file that contains a name which is not registered. By default, the
    /// values of such a name are kept as [`UnknownComponents`](crate::UnknownComponents).
    ///
    /// ```
    /// use stillframe::Registry;
    ///
    /// let text = r#"{"stillframe": 1, "resources": {"fog": 0.5}, "entities": []}"#;
    /// let mut registry = Registry::new();
    /// assert!(registry.decode(text.as_bytes()).is_ok());
    /// registry.set_strict(true);
    /// assert!(registry.decode(text.as_bytes()).is_err());
    /// ```
    pub fn set_strict(&mut self, strict: bool) {
        self.strict = strict;
    }

    /// Mutable access to the limits on what is read and written.
    pub fn limits_mut(&mut self) -> &mut Limits {
        &mut self.limits
    }

    /// The registered types, sorted by name.
    pub(crate) fn entries(&self) -> impl Iterator<Item = &RegisteredType> {
        self.entries.values()
    }

    /// The type that has this name, or formerly had it.
    pub(crate) fn entry(&self, name: &str) -> Option<&RegisteredType> {
        self.entries.get(name).or_else(|| self.entries.get(self.renamed.get(name)?))
    }

    /// Whether loading changes a value of this name and version, by a migration or a new name.
    pub(crate) fn is_outdated(&self, name: &str, version: u32) -> bool {
        self.entry(name).is_some_and(|entry| *entry.name != *name || !entry.is_current(version))
    }

    /// Whether any type has a migration or a former name.
    pub(crate) fn reads_older_forms(&self) -> bool {
        !self.renamed.is_empty() || self.entries().any(RegisteredType::has_migrations)
    }

    /// Like [`entry`](Self::entry), but a strict registry fails for a name that is not registered.
    /// `None` means that the name's values are to be kept as *unknown* values, in their encoding.
    pub(crate) fn by_name(&self, name: &str) -> Result<Option<&RegisteredType>> {
        match self.entry(name) {
            None if self.strict => Err(FileErrorKind::Unregistered
                .because("the name is not registered, and the registry is strict")),
            entry => Ok(entry),
        }
    }

    /// Looks up a type by its id. `name` is its Rust name, for the error if it is not registered.
    /// `None` for a transient type.
    pub(crate) fn by_type(&self, (name, id): (&str, TypeId)) -> Result<Option<&RegisteredType>> {
        if self.is_shown_as_text(id) {
            return Ok(None);
        }
        let known = self.names.get(&id).ok_or_else(|| {
            let name = event_type_in(name).unwrap_or(name);
            let tuple = ", or give the tuple to `set_all` if its members are the components";
            FileErrorKind::Unregistered.because(format!(
                "the type `{name}` is not registered: call `register` or `register_transient`{}",
                if name.starts_with('(') { tuple } else { "" }
            ))
        })?;
        Ok(known.as_ref().map(|name| &self.entries[name]))
    }

    /// See [`shows_unregistered`](Self::shows_unregistered).
    pub(super) fn is_shown_as_text(&self, component: TypeId) -> bool {
        self.shows_unregistered && !self.names.contains_key(&component)
    }

    /// Fails unless `name` is free for users to register. `T` is only used in the message.
    fn check_name<T>(&self, name: &str) -> Result<()> {
        let refusal = match name {
            "" => "the name is empty",
            _ if self.entries.contains_key(name) => "the name is registered already",
            _ if self.renamed.contains_key(name) => "it is the former name of a type",
            _ if name.starts_with(RESERVED_PREFIX) => "names that begin so are reserved",
            _ => return Ok(()),
        };
        let cause = format!("cannot register `{}` as {name:?}: {refusal}", type_name::<T>());
        Err(FileErrorKind::Registration.because(cause))
    }

    /// Fails if `T` is registered already, under a name or as transient.
    fn check_new<T: Component>(&self) -> Result<()> {
        let Some(name) = self.names.get(&TypeId::of::<T>()) else { return Ok(()) };
        let name = name.as_ref().map_or("transient".into(), |name| format!("{name:?}"));
        let cause = format!("`{}` is registered already, as {name}", type_name::<T>());
        Err(FileErrorKind::Registration.because(cause))
    }

    /// Registers `T` at version 1, without any checks.
    fn insert<T: Component + Serialize + DeserializeOwned>(&mut self, name: &str) -> Arc<str> {
        let codec = Arc::new(SerdeCodec::<T>(PhantomData));
        self.insert_codec(name, (TypeId::of::<T>(), type_name::<T>()), codec)
    }

    /// Like [`insert`](Self::insert), and also registers the resources that hold events of type
    /// `T`.
    fn insert_with_events<T: Component + Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
    ) -> Arc<str> {
        let resources = event_types::<T>().into_iter().zip(event_codecs::<T>());
        for (prefix, (resource, codec)) in EVENT_PREFIXES.into_iter().zip(resources) {
            self.insert_codec(&format!("{prefix}{name}"), resource, codec);
        }
        self.insert::<T>(name)
    }

    fn insert_codec(
        &mut self,
        name: &str,
        (component, rust_name): (TypeId, &'static str),
        codec: Arc<dyn Codec>,
    ) -> Arc<str> {
        let name = Arc::<str>::from(name);
        self.names.insert(component, Some(name.clone()));
        let migrations = BTreeMap::new();
        let entry = RegisteredType {
            name: name.clone(),
            version: 1,
            extends: None,
            component,
            rust_name,
            codec,
            migrations,
        };
        self.entries.insert(name.clone(), entry);
        name
    }

    /// Registers one of the crate's own types at version 2, which only adds to version 1. A release
    /// that knows only version 1 then refuses it as too new, and drops no field.
    fn insert_extended<T: Component + Serialize + DeserializeOwned>(&mut self, name: &str) {
        let name = self.insert::<T>(name);
        let entry = self.entries.get_mut(&name).expect("it was just registered");
        entry.version = 2;
        entry.extends = Some(1);
    }
}

impl RegisteredType {
    /// Whether this is a list of another type's events.
    pub fn is_events(&self) -> bool {
        EVENT_PREFIXES.iter().any(|prefix| self.name.starts_with(prefix))
    }

    /// Fails if `owner`, an entity or [`WORLD`], cannot have a value of this type.
    pub fn check_owner(&self, owner: EntityId) -> Result<()> {
        if owner != WORLD && self.is_events() { Err(events_on_an_entity()) } else { Ok(()) }
    }

    /// Whether a value of this version is read without a migration.
    pub fn is_current(&self, version: u32) -> bool {
        version == self.version || version == UNSTATED_VERSION || self.extends == Some(version)
    }

    /// Everything but the values themselves that this type's fingerprints (the hashes that detect a
    /// desync) depend on: its layout and its version. A replay file stores this, to tell whether
    /// its fingerprints can still be compared.
    pub fn schema(&self) -> Schema {
        self.codec.schema().with(&format!("version {}", self.version))
    }

    pub fn has_migrations(&self) -> bool {
        !self.migrations.is_empty()
    }

    /// The paths of the fields that this type ignored when it decoded the bytes `given`, of this
    /// `version`, into `loaded`. `doubts` are the signs that the decoder saw of fields being
    /// dropped.
    pub fn ignored_fields(
        &self,
        (version, given): (u32, &[u8]),
        loaded: &dyn AnyValue,
        doubts: &Doubts,
        depth: usize,
    ) -> Result<Vec<String>> {
        // Decodes an altered copy of the input, and tells whether the result still equals `loaded`.
        let reload = |input: &mut Decoder| {
            let reloaded = input.or_leniently(|input| self.decode(version, input)).ok()?;
            Some(reloaded.as_dyn().same(loaded))
        };
        let audit = FieldAudit { given, doubts, reload: &reload, depth };
        if let Some(migration) = self.migrations.get(&version) {
            return audit.ignored_old_fields(&migration.accepts);
        }
        let mut kept = Vec::new();
        match self.codec.encode(loaded, &mut kept, depth) {
            Ok(()) => audit.ignored_fields(&kept),
            // The value cannot be encoded for comparison with the input. Use the search for the old
            // type of a migration, which needs no encoding.
            Err(_) => audit.ignored_old_fields(&|input| reload(input).is_some()),
        }
    }

    /// Decodes a value of the current version, and fails if it has a field that the type ignores.
    pub fn decode_strictly(&self, bytes: &[u8], depth: usize) -> Result<BoxedValue> {
        let mut input = Decoder::new(bytes, depth);
        let value = input.or_leniently(|input| self.codec.decode(input))?;
        let Some(doubts) = input.take_doubts() else { return Ok(value) };
        match self.ignored_fields((self.version, bytes), value.as_dyn(), &doubts, depth)?.first() {
            Some(path) => Err(invalid(format!("its type has no field `{path}`"))),
            None => Ok(value),
        }
    }

    /// Decodes a value of the current version, or migrates one of an older version.
    pub fn decode(&self, version: u32, input: &mut Decoder) -> Result<BoxedValue> {
        let known = self.version;
        match self.migrations.get(&version) {
            _ if self.is_current(version) => self.codec.decode(input),
            _ if version > known => Err(FileErrorKind::TooNew.because(format!(
                "version {version} is too new: this program knows up to version {known}"
            ))),
            Some(migration) => (migration.read)(input),
            None => {
                Err(invalid(format!("there is no migration from version {version} to {known}")))
            }
        }
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}

impl Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map()
            .entries(
                self.entries()
                    .filter(|entry| !entry.is_events())
                    .map(|entry| (&entry.name, entry.version)),
            )
            .finish()
    }
}

/// A type that has just been [registered](Registry::register). Use this to give it a version,
/// migrations and former names.
///
/// ```
/// # use serde::{Deserialize, Serialize};
/// #[derive(Deserialize)]
/// struct HealthV1 { hp: u32 }
///
/// #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
/// struct Health { hp: u32, max: u32 }
///
/// let mut registry = stillframe::Registry::new();
/// registry.register("health")?.version(2).migrate(1, |old: HealthV1| Health { hp: old.hp, max: 100 });
/// # Ok::<(), stillframe::FileError>(())
/// ```
pub struct Registration<'a, T> {
    registry: &'a mut Registry,
    name: Arc<str>,
    _type: PhantomData<T>,
}

impl<T: Component> Registration<'_, T> {
    /// Sets the version that is written. Raise it whenever the type's encoding changes.
    ///
    /// # Panics
    ///
    /// If `version` is 0.
    #[track_caller]
    pub fn version(mut self, version: u32) -> Self {
        assert_ne!(version, UNSTATED_VERSION, "versions count from 1");
        for prefix in [""].into_iter().chain(EVENT_PREFIXES) {
            self.entry(prefix).version = version;
        }
        self
    }

    /// Adds a migration: values of the version `from` are decoded as `Old`, which may be a
    /// [`Value`](crate::Value), and converted to the current type.
    ///
    /// Loading fails if the file has a field that `Old` lacks. So to drop a field, declare it in
    /// `Old` and leave it unused.
    ///
    /// ```
    /// use stillframe::{Format, Registry, World};
    ///
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// let world = World::new().edit(|draft| draft.set_resource(7_u32));
    /// let old = registry.encode(&world, Format::Json)?;
    ///
    /// let mut registry = Registry::new();
    /// registry.register("hp")?.version(2).migrate(1, |hp: u32| [hp, 100]);
    /// assert_eq!(registry.decode(&old)?.resource(), Some(&[7_u32, 100]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Unless `from` is at least 1 and below the [`version`](Self::version).
    #[track_caller]
    pub fn migrate<Old: DeserializeOwned>(
        mut self,
        from: u32,
        convert: impl Fn(Old) -> T + Send + Sync + 'static,
    ) -> Self {
        let version = self.entry("").version;
        assert!((1..version).contains(&from), "version {from} is not an older one than {version}");
        let convert = Arc::new(convert);
        for (prefix, boxed) in EVENT_PREFIXES.into_iter().zip(event_boxers::<T>()) {
            let convert = Arc::clone(&convert);
            let read = move |input: &mut Decoder| {
                Ok(boxed(input.decode::<Vec<Old>>()?.into_iter().map(&*convert).collect()))
            };
            let accepts =
                |input: &mut Decoder| input.or_leniently(Decoder::decode::<Vec<Old>>).is_ok();
            self.entry(prefix).migrations.insert(from, Migration { read: Arc::new(read), accepts });
        }
        let read = move |input: &mut Decoder| Ok(BoxedValue::new(convert(input.decode()?)));
        let accepts = |input: &mut Decoder| input.or_leniently(Decoder::decode::<Old>).is_ok();
        self.entry("").migrations.insert(from, Migration { read: Arc::new(read), accepts });
        self
    }

    /// Adds a former name, so that values stored under that name load as this type. Version numbers
    /// continue across names, and the next save uses the current name.
    ///
    /// ```
    /// let mut registry = stillframe::Registry::new();
    /// registry.register::<u32>("health")?.formerly("hp")?;
    ///
    /// let world = registry.decode(br#"{"stillframe": 1, "resources": {"hp": 7}}"#)?;
    /// assert_eq!(world.resource(), Some(&7_u32));
    /// # Ok::<(), stillframe::FileError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If [`register`](Registry::register) would refuse the name.
    pub fn formerly(self, name: &str) -> Result<Self> {
        self.registry.check_name::<T>(name)?;
        for prefix in [""].into_iter().chain(EVENT_PREFIXES) {
            let [former, current] = [name, &self.name].map(|name| format!("{prefix}{name}").into());
            self.registry.renamed.insert(former, current);
        }
        Ok(self)
    }

    /// The type's own entry for an empty prefix, and otherwise that of its events.
    fn entry(&mut self, prefix: &str) -> &mut RegisteredType {
        self.registry
            .entries
            .get_mut(&*format!("{prefix}{}", self.name))
            .expect("it was just registered")
    }
}

impl<T> Debug for Registration<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Registration<{}>({:?})", type_name::<T>(), self.name)
    }
}
