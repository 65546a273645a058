//! Stable names for component types.

use std::any::{TypeId, type_name};
use std::collections::BTreeMap;
use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cbor::{Decoder, Doubts};
use super::codec::{Codec, Serde};
use super::error::{FileErrorKind, Result};
use super::ignored::Audit;
use super::limits::Limits;
use super::reserved::{Renumberings, Unsettled};
use super::schema::Schema;
use crate::component::Component;
use crate::id::EntityId;
use crate::scene::{Affine, Instance, Part, Prefabs, Transform};
use crate::simulation::Seed;
use crate::storage::{AnyValue, BoxedValue};

/// The version of a value that a hand-written file left unstated. It counts as the current one.
pub(crate) const UNSTATED: u32 = 0;
pub(super) const RESERVED_PREFIX: &str = "stillframe.";

/// Stable names for the types of components and resources: what files, checksums, patches and
/// recordings go by. The order of registration never shows.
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
    entries: BTreeMap<Arc<str>, RegisteredType>,
    /// Each former name, with the present one.
    renamed: BTreeMap<Arc<str>, Arc<str>>,
    /// `None` for a transient type.
    names: BTreeMap<TypeId, Option<Arc<str>>>,
    pub(crate) strict: bool,
    pub(crate) limits: Limits,
}

#[derive(Clone)]
pub(crate) struct RegisteredType {
    pub name: Arc<str>,
    pub version: u32,
    pub component: TypeId,
    pub codec: Arc<dyn Codec>,
    migrations: BTreeMap<u32, Migration>,
}

#[derive(Clone)]
struct Migration {
    read: Arc<Read>,
    /// Whether the input is a value of the old type.
    accepts: fn(&mut Decoder) -> bool,
}

type Read = dyn Fn(&mut Decoder) -> Result<BoxedValue> + Send + Sync;

impl Registry {
    /// A registry that knows [`Transform`], [`Affine`], [`EntityId`], [`Seed`] and [`Instance`].
    /// Register [`Slots<P>`](crate::Slots) for each payload yourself.
    pub fn new() -> Self {
        let mut registry = Self {
            entries: BTreeMap::new(),
            renamed: BTreeMap::new(),
            names: BTreeMap::new(),
            strict: false,
            limits: Limits::default(),
        };
        registry.insert::<Affine>("stillframe.affine");
        registry.insert::<EntityId>("stillframe.id");
        registry.insert::<Seed>("stillframe.seed");
        registry.insert::<Transform>("stillframe.transform");
        registry.insert::<Instance>("stillframe.instance");
        registry.insert::<Part>("stillframe.part");
        registry.insert::<Prefabs>("stillframe.prefabs");
        registry.insert::<Renumberings>("stillframe.renumbered");
        registry.insert::<Unsettled>("stillframe.conflicts");
        registry
    }

    /// Gives `T` the name that files know it by, at version 1 unless you say otherwise.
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
        Ok(Registration { name: self.insert::<T>(name), registry: self, _type: PhantomData })
    }

    /// Leaves `T` out of files and checksums: for caches and handles. To a diff, a merge and a
    /// history it is a component like any other.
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
        Ok(())
    }

    /// Whether to refuse a file with a name that is not registered. By default its values are kept
    /// as [`UnknownComponents`](crate::UnknownComponents).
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

    /// The limits on what is read and written, for changing them.
    pub fn limits_mut(&mut self) -> &mut Limits {
        &mut self.limits
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &RegisteredType> {
        self.entries.values()
    }

    /// By its present name or a former one.
    pub(crate) fn entry(&self, name: &str) -> Option<&RegisteredType> {
        self.entries.get(name).or_else(|| self.entries.get(self.renamed.get(name)?))
    }

    /// `None` for a name whose values are to be kept as unknown ones.
    pub(crate) fn by_name(&self, name: &str) -> Result<Option<&RegisteredType>> {
        match self.entry(name) {
            None if self.strict => Err(FileErrorKind::Unregistered
                .because("the name is not registered, and the registry is strict")),
            entry => Ok(entry),
        }
    }

    /// `None` for a transient type.
    pub(crate) fn by_type(&self, (name, id): (&str, TypeId)) -> Result<Option<&RegisteredType>> {
        let known = self.names.get(&id).ok_or_else(|| {
            let tuple = ", or give the tuple to `set_all` if its members are the components";
            FileErrorKind::Unregistered.because(format!(
                "the type `{name}` is not registered: call `register` or `register_transient`{}",
                if name.starts_with('(') { tuple } else { "" }
            ))
        })?;
        Ok(known.as_ref().map(|name| &self.entries[name]))
    }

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

    fn check_new<T: Component>(&self) -> Result<()> {
        let Some(name) = self.names.get(&TypeId::of::<T>()) else { return Ok(()) };
        let name = name.as_ref().map_or("transient".into(), |name| format!("{name:?}"));
        let cause = format!("`{}` is registered already, as {name}", type_name::<T>());
        Err(FileErrorKind::Registration.because(cause))
    }

    fn insert<T: Component + Serialize + DeserializeOwned>(&mut self, name: &str) -> Arc<str> {
        let name = Arc::<str>::from(name);
        let component = TypeId::of::<T>();
        self.names.insert(component, Some(name.clone()));
        let codec = Arc::new(Serde::<T>(PhantomData));
        let migrations = BTreeMap::new();
        let entry = RegisteredType { name: name.clone(), version: 1, component, codec, migrations };
        self.entries.insert(name.clone(), entry);
        name
    }
}

impl RegisteredType {
    pub fn is_current(&self, version: u32) -> bool {
        version == self.version || version == UNSTATED
    }

    /// All that the fingerprints of its values depend on, beside the values.
    pub fn schema(&self) -> Schema {
        self.codec.schema().with(&format!("version {}", self.version))
    }

    pub fn has_migrations(&self) -> bool {
        !self.migrations.is_empty()
    }

    /// The paths of the fields in `given` that its type did not read. It was decoded to `loaded`.
    pub fn ignored_fields(
        &self,
        (version, given): (u32, &[u8]),
        loaded: &dyn AnyValue,
        doubts: &Doubts,
        depth: usize,
    ) -> Result<Vec<String>> {
        let reload = |input: &mut Decoder| {
            let reloaded = input.or_leniently(|input| self.decode(version, input)).ok()?;
            Some(reloaded.as_dyn().same(loaded))
        };
        let audit = Audit { given, doubts, reload: &reload, depth };
        if let Some(migration) = self.migrations.get(&version) {
            return audit.ignored_old_fields(&migration.accepts);
        }
        let mut kept = Vec::new();
        match self.codec.encode(loaded, &mut kept, depth) {
            Ok(()) => audit.ignored_fields(&kept),
            // A type that cannot be written is like an old one.
            Err(_) => audit.ignored_old_fields(&|input| reload(input).is_some()),
        }
    }

    /// Reads a value of any version that can be migrated.
    pub fn decode(&self, version: u32, input: &mut Decoder) -> Result<BoxedValue> {
        let known = self.version;
        match self.migrations.get(&version) {
            _ if self.is_current(version) => self.codec.decode(input),
            _ if version > known => Err(FileErrorKind::TooNew.because(format!(
                "version {version} is too new: this program knows up to version {known}"
            ))),
            Some(migration) => (migration.read)(input),
            None => Err(FileErrorKind::Invalid
                .because(format!("there is no migration from version {version} to {known}"))),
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
        f.debug_map().entries(self.entries().map(|entry| (&entry.name, entry.version))).finish()
    }
}

/// A type that was just [registered](Registry::register), for giving it a version, migrations and
/// former names.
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
        assert_ne!(version, UNSTATED, "versions count from 1");
        self.entry().version = version;
        self
    }

    /// Reads values of an older version as an `Old`, which may be a [`Value`](crate::Value), and
    /// converts them to the present type. A field that `Old` lacks fails the load, so to drop a
    /// field, declare it in `Old` and leave it unused.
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
        let version = self.entry().version;
        assert!((1..version).contains(&from), "version {from} is not an older one than {version}");
        let read = move |input: &mut Decoder| Ok(BoxedValue::new(convert(input.decode()?)));
        let accepts = |input: &mut Decoder| input.or_leniently(Decoder::decode::<Old>).is_ok();
        self.entry().migrations.insert(from, Migration { read: Arc::new(read), accepts });
        self
    }

    /// Also reads the values that files have under an earlier name. Versions count on across names,
    /// and the next save has the present one.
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
        self.registry.renamed.insert(name.into(), self.name.clone());
        Ok(self)
    }

    fn entry(&mut self) -> &mut RegisteredType {
        self.registry.entries.get_mut(&self.name).expect("it was just registered")
    }
}

impl<T> Debug for Registration<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Registration<{}>({:?})", type_name::<T>(), self.name)
    }
}
