//! A past with all that a question needs: a name for messages, and the registry of its values.

use std::iter::successors;
#[cfg(feature = "cli")]
use std::ops::{RangeBounds, RangeInclusive};

use anyhow::{Context, Result};

use super::reader::RunReader;
use super::ticks::Ticks;
use crate::files::Ending;
use crate::reflect::Registry;
use crate::time::Frame;
use crate::time::search::Past;
use crate::world::World;

pub struct Source {
    pub name: String,
    pub registry: Registry,
    pub reader: Box<dyn RunReader>,
}

impl Source {
    #[cfg(feature = "cli")]
    pub fn ticks(&self, range: impl RangeBounds<u64>) -> Vec<u64> {
        self.reader.ticks().range(range).collect()
    }

    #[cfg(feature = "cli")]
    pub fn has(&self, tick: u64) -> bool {
        self.reader.ticks().contains(tick)
    }

    /// Like [`ticks`](Self::ticks), but there must be some.
    #[cfg(feature = "cli")]
    pub fn some_ticks(&self, range: RangeInclusive<u64>) -> Result<Vec<u64>> {
        let ticks = Some(self.ticks(range)).filter(|it| !it.is_empty());
        ticks.with_context(|| self.lacks("tick in that range"))
    }

    /// The tick that one comes from.
    pub fn before(&self, tick: u64) -> Option<u64> {
        self.reader.history().map_or_else(|| self.reader.ticks().before(tick), |it| it.parent(tick))
    }

    /// The ticks of the line that leads to one: all, unless they are the steps of a tree.
    pub fn lineage(&self, tick: u64) -> Ticks {
        let Some(history) = self.reader.history() else { return self.reader.ticks() };
        Vec::from_iter(successors(Some(tick), |&it| history.parent(it))).into_iter().rev().collect()
    }

    /// Of a history, the current step stands for the last.
    #[cfg(feature = "cli")]
    pub fn or_last(&self, tick: Option<u64>) -> Result<u64> {
        let last = || {
            self.reader.history().map_or_else(|| self.reader.ticks().last(), |it| Some(it.current))
        };
        tick.or_else(last).with_context(|| self.lacks("complete tick"))
    }

    pub fn frame(&mut self, tick: u64) -> Result<Frame> {
        let frame = self.reader.frame(tick).with_context(|| self.name.clone())?;
        frame.with_context(|| self.lacks_tick(tick))
    }

    pub fn world(&mut self, tick: u64) -> Result<World> {
        let world = self.reader.world(tick).with_context(|| self.name.clone())?;
        world.with_context(|| self.lacks_tick(tick))
    }

    /// What is missing of the ticks up to `wanted`, or up to the end of the run.
    #[cfg(feature = "cli")]
    pub fn shortfall(&self, wanted: Option<u64>) -> Option<String> {
        let last =
            self.reader.ticks().last().filter(|&last| wanted.is_none_or(|tick| tick > last))?;
        let state = self.fault().or(wanted.and(Some("ends")))?;
        let missing =
            wanted.map_or("any later ticks are".into(), |it| format!("the ticks up to {it} are"));
        Some(format!("{} {state} after tick {last}, so {missing} missing", self.name))
    }

    /// What is wrong with the end of the file.
    pub fn fault(&self) -> Option<&'static str> {
        if self.reader.history().is_some_and(|history| history.is_cut) {
            return Some("is cut");
        }
        match self.reader.ending()? {
            Ending::Complete => None,
            Ending::Cut { .. } => Some("is cut"),
            Ending::Damaged { .. } => Some("is damaged"),
        }
    }

    fn lacks_tick(&self, tick: u64) -> String {
        let ticks = self.reader.ticks();
        let lack = self.lacks(&format!("tick {tick}"));
        match ticks.before(tick).zip(ticks.range(tick..).next()) {
            Some((before, after)) => format!("{lack}, and the nearest are {before} and {after}"),
            None => lack,
        }
    }

    fn lacks(&self, what: &str) -> String {
        let name = &self.name;
        let ticks = self.reader.ticks();
        match ticks.at(0).zip(ticks.last()) {
            Some((first, last)) => {
                let fault = self.fault().map_or(String::new(), |it| format!(", and then it {it}"));
                let gaps = if last - first >= ticks.len() { ", with gaps" } else { "" };
                format!("{name} has no {what}: its ticks go from {first} to {last}{gaps}{fault}")
            }
            None => format!("{name} is empty, or ends within its first tick"),
        }
    }
}

impl Past for Source {
    type Error = anyhow::Error;

    fn world(&mut self, tick: u64) -> Result<World> {
        Self::world(self, tick)
    }
}
