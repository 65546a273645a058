//! Why a type could not be registered, or a value encoded, decoded or found.

use std::fmt::{self, Debug, Display};

use crate::change::Refusal;
use crate::id::EntityId;

pub(crate) type Result<T, E = RegistryError> = std::result::Result<T, E>;

/// Why a type could not be registered, or a value encoded, decoded or found. Its message names the
/// entity and the component, as far as they are known.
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
    /// [`EntityId::DEAD`] stands for the world, whose values are its resources.
    owner: Option<EntityId>,
    component: Option<String>,
}

/// The kinds of [`FileError`](crate::FileError), and of the [`RegistryError`] that one may be made from.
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
    /// A value cannot be encoded, or would not come back as it is.
    Unsavable,
    /// The bytes are cut short, or fail their checksum.
    Damaged,
    /// The input is no Stillframe file, or what it says is wrong.
    Invalid,
    /// It is a save, a patch or a recording, where another of those was expected.
    WrongKind,
    /// The format or a component has a newer version than this program knows.
    TooNew,
    /// One of the [`Limits`](crate::Limits) is exceeded.
    Limit,
    /// A patch was made for another world.
    WrongBase,
    /// The entity, the component or the field that was asked for is not there.
    Missing,
}

impl FileErrorKind {
    /// An error of this kind.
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

    /// Names the entity at fault, or the world for a resource.
    pub(crate) fn in_entity(mut self, owner: EntityId) -> Self {
        self.0.owner = Some(owner);
        self
    }

    /// Names the component or resource at fault.
    pub(crate) fn in_component(mut self, component: &str) -> Self {
        self.0.component = Some(component.into());
        self
    }

    /// Puts `context` before the cause.
    pub(crate) fn in_context(mut self, context: impl Display) -> Self {
        self.0.cause = format!("{context}: {}", self.0.cause);
        self
    }

    /// Puts `remark` after the cause.
    pub(crate) fn followed_by(mut self, remark: impl Display) -> Self {
        self.0.cause = format!("{}{remark}", self.0.cause);
        self
    }

    /// Turns a failure to read back what was just written into a failure to save.
    pub(crate) fn on_reading_back(mut self) -> Self {
        if self.0.kind != FileErrorKind::Limit {
            self.0.kind = FileErrorKind::Unsavable;
        }
        self.in_context("it would not load again")
    }

    /// Writes the message. It begins with `location`, to which the entity and component are added.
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

/// An error for input that is wrong.
pub(crate) fn invalid(cause: impl Display) -> RegistryError {
    FileErrorKind::Invalid.because(cause)
}

impl From<Refusal> for RegistryError {
    fn from(Refusal { entity, cause }: Refusal) -> Self {
        entity.into_iter().fold(invalid(cause), Self::in_entity)
    }
}
