//! A past with all that a question needs: a name for messages, and the registry of its values.

use std::ops::{RangeBounds, RangeInclusive};
use std::path::Path;

use anyhow::{Context, Result};

use super::past::Past;
use crate::files::Recording;
use crate::reflect::FileErrorKind::{Invalid, WrongKind};
use crate::reflect::{FileError, Registry};
use crate::time::{Frame, Timeline};
use crate::world::World;

pub struct Source {
    pub name: String,
    pub registry: Registry,
    pub past: Box<dyn Past>,
}

impl Source {
    /// Reads a file without the user's types. A save counts as a timeline with tick 0 alone.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let registry = Registry::new();
        let past: Box<dyn Past> = match Recording::open(&registry, path) {
            Err(error) if matches!(error.kind(), Invalid | WrongKind) => {
                let mut timeline = Timeline::new();
                timeline.record(0, registry.load(path)?);
                Box::new(timeline)
            }
            opened => Box::new(opened?),
        };
        Ok(Self { name: path.display().to_string(), registry, past })
    }

    pub fn ticks(&self, range: impl RangeBounds<u64>) -> Vec<u64> {
        self.past.frame_infos().iter().map(|it| it.tick).filter(|it| range.contains(it)).collect()
    }

    pub fn has(&self, tick: u64) -> bool {
        !self.ticks(tick..=tick).is_empty()
    }

    /// Like [`ticks`](Self::ticks), but there must be some.
    pub fn some_ticks(&self, range: RangeInclusive<u64>) -> Result<Vec<u64>> {
        let ticks = Some(self.ticks(range)).filter(|it| !it.is_empty());
        ticks.with_context(|| self.lacks("tick in that range"))
    }

    pub fn or_last(&self, tick: Option<u64>) -> Result<u64> {
        tick.or_else(|| self.ticks(..).pop()).with_context(|| self.lacks("complete tick"))
    }

    pub fn frame(&mut self, tick: u64) -> Result<Frame> {
        let frame = self.past.frame(tick).with_context(|| self.name.clone())?;
        frame.with_context(|| self.lacks(&format!("tick {tick}")))
    }

    pub fn world(&mut self, tick: u64) -> Result<World> {
        Ok(self.frame(tick)?.world)
    }

    fn lacks(&self, what: &str) -> String {
        let (name, ticks) = (&self.name, self.ticks(..));
        match ticks.first().zip(ticks.last()) {
            Some((first, last)) => {
                format!("{name} has no {what}: its ticks go from {first} to {last}")
            }
            None => format!("{name} is empty, or ends within its first tick"),
        }
    }
}
