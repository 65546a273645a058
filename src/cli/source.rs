//! A save or a recording, seen alike as worlds by tick.

use std::ops::{RangeBounds, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use stillframe::{FileError, FileErrorKind, Frame, Recording, Registry, World};

/// Knows none of the user's types, and so keeps all their values as they are.
pub static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::new);

pub struct Source {
    pub path: PathBuf,
    pub content: Content,
}

pub enum Content {
    Save(World),
    Recording(Box<Recording>),
}

impl Source {
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let content = match Recording::open(&REGISTRY, path) {
            Err(error)
                if matches!(error.kind(), FileErrorKind::Invalid | FileErrorKind::WrongKind) =>
            {
                Content::Save(REGISTRY.load(path)?)
            }
            opened => Content::Recording(opened?.into()),
        };
        Ok(Self { path: path.into(), content })
    }

    pub fn recording(&mut self) -> Option<&mut Recording> {
        match &mut self.content {
            Content::Save(_) => None,
            Content::Recording(recording) => Some(recording),
        }
    }

    pub fn ticks(&self, range: impl RangeBounds<u64>) -> Vec<u64> {
        let mut ticks = match &self.content {
            Content::Save(_) => vec![0],
            Content::Recording(recording) => recording.frame_infos().map(|it| it.tick).collect(),
        };
        ticks.retain(|tick| range.contains(tick));
        ticks
    }

    pub fn has(&self, tick: u64) -> bool {
        !self.ticks(tick..=tick).is_empty()
    }

    /// Like [`ticks`](Self::ticks), but there must be some.
    pub fn some_ticks(&self, range: RangeInclusive<u64>) -> Result<Vec<u64>> {
        ensure!(!range.is_empty(), "--from {} comes after --to {}", range.start(), range.end());
        let ticks = Some(self.ticks(range)).filter(|it| !it.is_empty());
        ticks.with_context(|| self.lacks("tick in that range"))
    }

    pub fn or_last(&self, tick: Option<u64>) -> Result<u64> {
        tick.or_else(|| self.ticks(..).pop()).with_context(|| self.lacks("complete tick"))
    }

    pub fn frame(&mut self, tick: u64) -> Result<Frame> {
        let frame = match &mut self.content {
            Content::Save(world) => Ok((tick == 0).then(|| Frame::new(0, world.clone()))),
            Content::Recording(recording) => recording.frame(tick),
        };
        let frame = frame.with_context(|| self.path.display().to_string())?;
        frame.with_context(|| self.lacks(&format!("tick {tick}")))
    }

    pub fn world(&mut self, tick: u64) -> Result<World> {
        Ok(self.frame(tick)?.world)
    }

    fn lacks(&self, what: &str) -> String {
        let (path, ticks) = (self.path.display(), self.ticks(..));
        match ticks.first().zip(ticks.last()) {
            Some((first, last)) => {
                format!("{path} has no {what}: its ticks go from {first} to {last}")
            }
            None => format!("{path} is empty, or ends within its first tick"),
        }
    }
}
