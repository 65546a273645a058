//! A file or a pipe, which can be opened as often as it takes.

use std::fs::{self, File, Metadata};
use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::reader::{News, RunReader, Summary};
use super::source::Source;
use super::ticks::Ticks;
use crate::files::{FileError, Recording, Result, SavedHistory, is_replaced, read_piped};
use crate::reflect::FileErrorKind::{Invalid, WrongKind};
use crate::reflect::{Limits, Registry};
use crate::time::{Frame, Timeline};
use crate::world::World;

/// A save, a history or a recording, to be read without the user's types.
pub struct Input {
    path: PathBuf,
    registry: Registry,
    /// All of what can be read only once.
    piped: Option<Arc<[u8]>>,
}

impl Input {
    /// `-` is standard input, unless a file has that name.
    pub fn new(path: &Path, limits: Limits) -> Result<Self> {
        let mut registry = Registry::new();
        registry.limits = limits;
        let piped = match fs::metadata(path) {
            Err(_) if path == Path::new("-") => Some(read_piped(&registry, io::stdin().lock())),
            Ok(it) if it.is_file() => None,
            _ => {
                Some(File::open(path).map_err(Into::into).and_then(|it| read_piped(&registry, it)))
            }
        };
        let piped = piped.transpose().map_err(|error| error.in_file(path))?.map(Arc::from);
        Ok(Self { path: path.into(), registry, piped })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A save counts as a timeline with tick 0 alone.
    pub fn open(&self) -> Result<Source> {
        let is_another_kind = |error: &FileError| matches!(error.kind(), Invalid | WrongKind);
        let reader = match self.recording() {
            Err(error) if is_another_kind(&error) => self.loaded(),
            opened => opened,
        };
        let name = self.path.display().to_string();
        let registry = self.registry.clone();
        Ok(Source { name, registry, reader: reader.map_err(|error| error.in_file(&self.path))? })
    }

    pub fn size_and_format_version(&self) -> Result<(u64, u16)> {
        let Some(bytes) = &self.piped else {
            let file = File::open(&self.path)?;
            return Ok((file.metadata()?.len(), self.registry.format_version(file)?));
        };
        Ok((bytes.len() as u64, self.registry.format_version(&**bytes)?))
    }

    fn recording(&self) -> Result<Box<dyn RunReader>> {
        Ok(match &self.piped {
            Some(bytes) => Box::new(Recording::new(&self.registry, Cursor::new(bytes.clone()))?),
            None => Box::new(Recording::open(&self.registry, &self.path)?),
        })
    }

    fn loaded(&self) -> Result<Box<dyn RunReader>> {
        let Some(bytes) = &self.piped else {
            let loaded = fs::metadata(&self.path)?;
            let mut file = File::open(&self.path)?;
            let reader = self.history_or_save(&mut file, || self.registry.load(&self.path))?;
            return Ok(Box::new(Loaded { reader, path: self.path.clone(), loaded }));
        };
        self.history_or_save(Cursor::new(bytes), || self.registry.decode(bytes))
    }

    fn history_or_save(
        &self,
        mut reader: impl Read + Seek,
        load: impl Fn() -> Result<World>,
    ) -> Result<Box<dyn RunReader>> {
        if SavedHistory::is_in(&mut reader)? {
            return Ok(Box::new(SavedHistory::read(&self.registry, reader)?));
        }
        let mut timeline = Timeline::new();
        timeline.record(0, load()?);
        Ok(Box::new(timeline))
    }
}

/// What was read all at once, with its file as it was then.
struct Loaded {
    reader: Box<dyn RunReader>,
    path: PathBuf,
    loaded: Metadata,
}

impl RunReader for Loaded {
    fn ticks(&self) -> Ticks {
        self.reader.ticks()
    }

    fn world(&mut self, tick: u64) -> anyhow::Result<Option<World>> {
        self.reader.world(tick)
    }

    fn frame(&mut self, tick: u64) -> anyhow::Result<Option<Frame>> {
        self.reader.frame(tick)
    }

    fn summaries(&self) -> Vec<Summary> {
        self.reader.summaries()
    }

    fn history(&self) -> Option<&SavedHistory> {
        self.reader.history()
    }

    fn refresh(&mut self) -> anyhow::Result<News> {
        let stamp = |it: &Metadata| (it.len(), it.modified().ok());
        let is_edited =
            fs::metadata(&self.path).is_ok_and(|now| stamp(&now) != stamp(&self.loaded));
        let is_same = !is_edited && !is_replaced(&self.path, &self.loaded);
        anyhow::ensure!(is_same, "the save has been replaced since it was loaded");
        Ok(News::None)
    }
}
