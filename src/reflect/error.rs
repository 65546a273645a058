//! [`RegistryError`], and the kinds of error that it shares with `FileError`.

use std::fmt::{self, Debug, Display};

use crate::change::PlanError;
use crate::id::EntityId;

pub(crate) type Result<T, E = RegistryError> = std::result::Result<T, E>;

/// Why a type could not be registered, or why a value could not be encoded, decoded or found. The
/// message names the entity and the component, where they are known.
///
/// `?` turns it into a [`FileError`](crate::FileError) of the same kind.
///
/// ```
/// use stillframe::{Draft, Registry};
///
/// let mut draft = Draft::new();
/// let lamp = draft.spawn(());
/// let error = Registry::new().set_field(&mut draft, lamp, "light", "watts", &60).unwrap_err();
/// assert_eq!((error.entity(), error.component()), (Some(lamp), Some("light")));
/// ```
// Boxed, so that the `Result` of encoding one value stays small.
pub struct RegistryError(Box<Details>);

struct Details {
    kind: FileErrorKind,
    cause: String,
    /// The entity that has the faulty value. [`EntityId::DEAD`] stands for the world, which owns
    /// the resources.
    owner: Option<EntityId>,
    component: Option<String>,
}

/// The kind of a [`FileError`](crate::FileError) or of a [`RegistryError`].
///
/// ```
/// use stillframe::{FileErrorKind, Registry};
///
/// let error = Registry::new().load("no such file").unwrap_err();
/// assert_eq!(error.kind(), FileErrorKind::Io);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileErrorKind {
    /// Reading or writing failed. See [`FileError::io_error`](crate::FileError::io_error).
    Io,
    /// A name or a type cannot be registered.
    Registration,
    /// A world has a type that is not registered, a file has a field that its type lacks or a
    /// misspelled name, or a strict registry met an unknown name.
    Unregistered,
    /// A value cannot be encoded, or would not load as an equal value.
    Unsavable,
    /// The bytes are truncated, or fail their checksum.
    Damaged,
    /// The input is not a Stillframe file, or its contents are invalid.
    Invalid,
    /// The file is of another kind than was expected, such as a patch in place of a save or a
    /// recording.
    WrongKind,
    /// The format or a component has a newer version than this program knows.
    TooNew,
    /// One of the [`Limits`](crate::Limits) is exceeded.
    Limit,
    /// A patch was made for another world.
    WrongBase,
    /// The requested entity, component or field does not exist.
    Missing,
}

impl FileErrorKind {
    /// Creates an error of this kind, with `cause` as its message.
    #[cold]
    pub(crate) fn because(self, cause: impl Display) -> RegistryError {
        let cause = cause.to_string();
        RegistryError(Box::new(Details { kind: self, cause, owner: None, component: None }))
    }
}

impl RegistryError {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> FileErrorKind {
        self.0.kind
    }

    /// The entity at fault.
    pub fn entity(&self) -> Option<EntityId> {
        self.0.owner.filter(|&owner| owner != EntityId::DEAD)
    }

    /// The name of the component or resource at fault.
    pub fn component(&self) -> Option<&str> {
        self.0.component.as_deref()
    }

    pub(crate) fn is_of_a_resource(&self) -> bool {
        self.0.owner == Some(EntityId::DEAD)
    }

    /// Sets the entity at fault. For a resource, pass [`EntityId::DEAD`].
    pub(crate) fn in_entity(mut self, owner: EntityId) -> Self {
        self.0.owner = Some(owner);
        self
    }

    /// Sets the name of the component or resource at fault.
    pub(crate) fn in_component(mut self, component: &str) -> Self {
        self.0.component = Some(component.into());
        self
    }

    /// Sets both the owner and the name of the value at fault.
    pub(crate) fn in_value(self, owner: EntityId, name: &str) -> Self {
        self.in_entity(owner).in_component(name)
    }

    /// Prefixes the message with `context` and a colon.
    pub(crate) fn in_context(mut self, context: impl Display) -> Self {
        self.0.cause = format!("{context}: {}", self.0.cause);
        self
    }

    /// Says that the fault lies in a prefab. The entity and the component are the prefab's, so they
    /// move into the message.
    pub(crate) fn in_prefab(self, name: &str) -> Self {
        self.kind().because(format!("in the prefab {name:?}: {self}"))
    }

    /// Appends `remark` to the message, with no separator.
    pub(crate) fn followed_by(mut self, remark: impl Display) -> Self {
        self.0.cause = format!("{}{remark}", self.0.cause);
        self
    }

    /// Turns a failure to read back what was just written into a failure to save. An exceeded limit
    /// keeps its kind, which tells the user to raise the limit.
    pub(crate) fn on_reading_back(mut self) -> Self {
        if self.0.kind != FileErrorKind::Limit {
            self.0.kind = FileErrorKind::Unsavable;
        }
        self.in_context("it would not load again")
    }

    /// Writes the full message: the parts of `location`, such as a path and a line, then the entity
    /// and the component, and then the cause.
    pub(crate) fn write(&self, f: &mut fmt::Formatter, mut location: Vec<String>) -> fmt::Result {
        let noun = if self.is_of_a_resource() { "resource" } else { "component" };
        location.extend(self.entity().map(|id| format!("entity {id}")));
        location.extend(self.component().map(|name| format!("{noun} {name:?}")));
        if !location.is_empty() {
            write!(f, "{}: ", location.join(", "))?;
        }
        f.write_str(&self.0.cause)
    }
}

impl Display for RegistryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, Vec::new())
    }
}

impl Debug for RegistryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RegistryError({:?}: {self})", self.kind())
    }
}

impl std::error::Error for RegistryError {}

/// Creates an error of the kind [`FileErrorKind::Invalid`].
pub(crate) fn invalid(cause: impl Display) -> RegistryError {
    FileErrorKind::Invalid.because(cause)
}

impl From<PlanError> for RegistryError {
    fn from(PlanError { entity, cause }: PlanError) -> Self {
        let error = invalid(cause);
        if let Some(entity) = entity { error.in_entity(entity) } else { error }
    }
}
