//! Opens a file that is named on the command line as a run. A pipe is read into memory first, so
//! that it too can be opened any number of times.

use std::fs::{self, File, Metadata};
use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{RunReader, Source};
use crate::files::{Recording, Result, SavedHistory, is_replaced, read_piped};
use crate::reflect::FileErrorKind::{Invalid, WrongKind};
use crate::reflect::{Limits, Registry};
use crate::time::Timeline;
use crate::world::World;

/// A save, a saved history or a recording, to be read without the user's types.
pub struct Input {
    path: PathBuf,
    /// A registry with the limits on reading a file, and with none of the user's types.
    registry: Registry,
    /// The whole contents, if the path is not a regular file and so can be read only once.
    piped: Option<Arc<[u8]>>,
}

impl Input {
    /// Reads a pipe to its end, but leaves a regular file for [`open`](Self::open). The path `-`
    /// means standard input, unless a file has that name.
    pub fn new(path: &Path, limits: Limits) -> Result<Self> {
        let mut registry = Registry::new();
        registry.limits = limits;
        let bytes = match fs::metadata(path) {
            Ok(file) if file.is_file() => {
                return Ok(Self { path: path.into(), registry, piped: None });
            }
            Err(_) if path == Path::new("-") => read_piped(&registry, io::stdin().lock()),
            _ => File::open(path).map_err(Into::into).and_then(|pipe| read_piped(&registry, pipe)),
        };
        let bytes = bytes.map_err(|error| error.in_file(path))?;
        Ok(Self { path: path.into(), registry, piped: Some(bytes.into()) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Opens the input as whichever kind of file it is. A save becomes a run with only tick 0.
    pub fn open(&self) -> Result<Source> {
        let opened = match self.open_recording() {
            // It is no recording, but may be a saved history or a save.
            Err(error) if matches!(error.kind(), Invalid | WrongKind) => self.load(),
            opened => opened,
        };
        opened.map_err(|error| error.in_file(&self.path))
    }

    /// The size of the input in bytes, and the version of the file format that it declares.
    pub fn size_and_format_version(&self) -> Result<(u64, u16)> {
        let Some(bytes) = &self.piped else {
            let file = File::open(&self.path)?;
            return Ok((file.metadata()?.len(), self.registry.format_version(file)?));
        };
        Ok((bytes.len() as u64, self.registry.format_version(&**bytes)?))
    }

    fn open_recording(&self) -> Result<Source> {
        Ok(match &self.piped {
            Some(bytes) => self.source(Recording::new(&self.registry, Cursor::new(bytes.clone()))?),
            None => self.source(Recording::open(&self.registry, &self.path)?),
        })
    }

    /// Loads a saved history or a save into memory.
    fn load(&self) -> Result<Source> {
        if let Some(bytes) = &self.piped {
            return self.load_from(Cursor::new(bytes), || self.registry.decode(bytes));
        }
        // Take the metadata first, so that a write during the load is noticed at the next refresh.
        let metadata = fs::metadata(&self.path)?;
        let source = self.load_from(File::open(&self.path)?, || self.registry.load(&self.path))?;
        let path = self.path.clone();
        Ok(Source { is_stale: Some(Box::new(move || has_changed(&path, &metadata))), ..source })
    }

    /// Reads `contents` if they are a saved history, and otherwise calls `load_save`.
    fn load_from(
        &self,
        mut contents: impl Read + Seek,
        load_save: impl Fn() -> Result<World>,
    ) -> Result<Source> {
        if SavedHistory::has_header(&mut contents)? {
            return Ok(self.source(SavedHistory::read(&self.registry, contents)?));
        }
        let mut timeline = Timeline::new();
        timeline.record(0, load_save()?);
        Ok(self.source(timeline))
    }

    fn source(&self, reader: impl RunReader + 'static) -> Source {
        Source::new(&self.path.to_string_lossy(), &self.registry, reader)
    }
}

/// Whether the file at `path` has been edited or replaced since it had the metadata `loaded`. A
/// file that has only been deleted has not changed.
fn has_changed(path: &Path, loaded: &Metadata) -> bool {
    let stamp = |file: &Metadata| (file.len(), file.modified().ok());
    fs::metadata(path).is_ok_and(|now| stamp(&now) != stamp(loaded)) || is_replaced(path, loaded)
}
