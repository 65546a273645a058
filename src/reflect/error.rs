//! Why a world could not be written or read.

use std::fmt::{self, Debug, Display};
use std::io;
use std::path::{Path, PathBuf};

use crate::change::Refusal;
use crate::id::EntityId;

pub(crate) type Result<T, E = FileError> = std::result::Result<T, E>;

/// Why a world could not be written or read. Its message names the file, the line, the entity and
/// the component, as far as they are known.
///
/// ```
/// use stillframe::Registry;
///
/// let text = r#"{"stillframe": 1, "entities": [
///   {"id": "0v0", "components": {"stillframe.seed": "seven"}}
/// ]}"#;
/// let error = Registry::new().decode(text.as_bytes()).unwrap_err();
/// assert_eq!((error.line(), error.component()), (Some(2), Some("stillframe.seed")));
/// ```
pub struct FileError(Box<Details>);

struct Details {
    kind: FileErrorKind,
    cause: String,
    io: Option<io::Error>,
    path: Option<PathBuf>,
    line: Option<usize>,
    /// [`EntityId::DEAD`] stands for the world, whose values are its resources.
    owner: Option<EntityId>,
    component: Option<String>,
}

/// The kinds of [`FileError`].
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
    /// Reading or writing failed. See [`FileError::io_error`].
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
    #[cold]
    pub(crate) fn because(self, cause: impl Display) -> FileError {
        let (cause, (io, path, line, owner, component)) = (cause.to_string(), Default::default());
        FileError(Box::new(Details { kind: self, cause, io, path, line, owner, component }))
    }
}

impl FileError {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> FileErrorKind {
        self.0.kind
    }

    /// The underlying error, if reading or writing failed. The message includes its text.
    pub fn io_error(&self) -> Option<&io::Error> {
        self.0.io.as_ref()
    }

    /// The file, if the call that failed was given a path.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The line of a JSON file, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.0.line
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

    pub(crate) fn in_file(mut self, path: &Path) -> Self {
        self.0.path = Some(path.into());
        self
    }

    pub(crate) fn at_line(mut self, line: Option<usize>) -> Self {
        self.0.line = line;
        self
    }

    pub(crate) fn of(mut self, owner: EntityId) -> Self {
        self.0.owner = Some(owner);
        self
    }

    pub(crate) fn named(mut self, component: &str) -> Self {
        self.0.component = Some(component.into());
        self
    }

    /// Puts `context` before the cause.
    pub(crate) fn within(mut self, context: impl Display) -> Self {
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
        self.at_line(None).within("it would not load again")
    }
}

impl Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { cause, path, line, component, .. } = &*self.0;
        let noun = if self.is_of_a_resource() { "resource" } else { "component" };
        let parts = [
            path.as_ref().map(|path| path.display().to_string()),
            line.map(|line| format!("line {line}")),
            self.entity().map(|id| format!("entity {id}")),
            component.as_ref().map(|name| format!("{noun} {name:?}")),
        ];
        let location = Vec::from_iter(parts.into_iter().flatten()).join(", ");
        if location.is_empty() { f.write_str(cause) } else { write!(f, "{location}: {cause}") }
    }
}

impl Debug for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FileError({:?}: {self})", self.kind())
    }
}

impl std::error::Error for FileError {}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        let mut this = FileErrorKind::Io.because(&error);
        this.0.io = Some(error);
        this
    }
}

/// What a file says is wrong.
pub(crate) fn invalid(cause: impl Display) -> FileError {
    FileErrorKind::Invalid.because(cause)
}

impl From<Refusal> for FileError {
    fn from(Refusal { entity, cause }: Refusal) -> Self {
        entity.into_iter().fold(invalid(cause), Self::of)
    }
}
