//! [`FileError`]: why a world could not be written or read, and where in which file.

use std::fmt::{self, Debug, Display};
use std::io;
use std::path::{Path, PathBuf};

use crate::id::EntityId;
use crate::reflect::cbor::CborError;
use crate::reflect::{FileErrorKind, RegistryError};

pub type Result<T, E = FileError> = std::result::Result<T, E>;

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
pub struct FileError {
    /// The kind and the message, with the entity and the component at fault.
    error: RegistryError,
    io: Option<io::Error>,
    path: Option<PathBuf>,
    line: Option<usize>,
}

impl FileError {
    pub(crate) fn new(kind: FileErrorKind, cause: impl Display) -> Self {
        kind.because(cause).into()
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> FileErrorKind {
        self.error.kind()
    }

    /// The underlying error, if reading or writing failed. The message includes its text.
    pub fn io_error(&self) -> Option<&io::Error> {
        self.io.as_ref()
    }

    /// The file, if the call that failed was given a path.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The line of a JSON file, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// The entity at fault.
    pub fn entity(&self) -> Option<EntityId> {
        self.error.entity()
    }

    /// The name of the component or resource at fault.
    pub fn component(&self) -> Option<&str> {
        self.error.component()
    }

    /// Drops the path and the line, for a save that exists only in memory.
    pub(crate) fn without_location(self) -> RegistryError {
        self.error
    }

    /// Names the file at fault.
    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// Names the line at fault, counted from 1.
    pub(crate) fn at_line(self, line: Option<usize>) -> Self {
        Self { line, ..self }
    }

    /// Prefixes the cause with `context` and a colon.
    pub(crate) fn in_context(self, context: impl Display) -> Self {
        Self { error: self.error.in_context(context), ..self }
    }
}

impl Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.as_ref().map(|path| path.display().to_string());
        let line = self.line.map(|line| format!("line {line}"));
        self.error.write(f, path.into_iter().chain(line).collect())
    }
}

impl Debug for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FileError({:?}: {self})", self.kind())
    }
}

impl std::error::Error for FileError {}

impl From<RegistryError> for FileError {
    fn from(error: RegistryError) -> Self {
        Self { error, io: None, path: None, line: None }
    }
}

impl From<CborError> for FileError {
    fn from(fault: CborError) -> Self {
        RegistryError::from(fault).into()
    }
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        let described = Self::new(FileErrorKind::Io, &error);
        Self { io: Some(error), ..described }
    }
}

/// An error for a file whose contents are wrong.
pub fn invalid(cause: impl Display) -> FileError {
    FileError::new(FileErrorKind::Invalid, cause)
}

/// An error for a file that is truncated or fails a checksum.
pub fn damaged(cause: impl Display) -> FileError {
    FileError::new(FileErrorKind::Damaged, cause)
}

/// Runs `action`, and names `path` in its error.
pub fn with_path<T>(path: &Path, action: impl FnOnce() -> Result<T>) -> Result<T> {
    action().map_err(|error| error.in_file(path))
}

/// Returns what was loaded if there are no warnings, or else the first warning as an error.
pub fn refuse_warnings<T, E>((loaded, warnings): (T, Vec<E>)) -> Result<T, E> {
    warnings.into_iter().next().map_or(Ok(loaded), Err)
}
