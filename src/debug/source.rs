//! An open *run*: a series of worlds, one for each tick, from a file or from a live program. The
//! `stillframe` command and the viewer read all their worlds through it.
//!
//! In a saved undo history, each step counts as a tick. Those ticks form a tree, so the tick
//! "before" a step is its parent, and not the next lower number.

use std::iter::successors;

use anyhow::{Context, Result, ensure};

use super::{Refreshed, RunReader, Ticks};
use crate::files::Ending;
use crate::reflect::Registry;
use crate::time::Frame;
use crate::world::World;

/// A [`RunReader`], with the run's name and registry. Its methods turn a missing tick into an error
/// that says which ticks there are.
pub struct Source {
    /// What messages call the run, such as the path of its file.
    pub name: String,
    /// The registry that names and encodes the run's values.
    pub registry: Registry,
    pub reader: Box<dyn RunReader>,
    /// If the reader holds a whole file in memory, a test of whether that file has changed since.
    pub is_stale: Option<Box<dyn Fn() -> bool + Send>>,
}

impl Source {
    pub fn new(name: &str, registry: &Registry, reader: impl RunReader + 'static) -> Self {
        let reader = Box::new(reader);
        let mut registry = registry.clone();
        registry.shows_unregistered = true;
        Self { name: name.into(), registry, reader, is_stale: None }
    }

    /// Calls [`RunReader::refresh`]. It also fails if a loaded file has been edited or replaced.
    /// After an error, the run must be opened again.
    pub fn refresh(&mut self) -> Result<Refreshed> {
        let is_stale = self.is_stale.as_ref().is_some_and(|is_stale| is_stale());
        ensure!(!is_stale, "the save has been replaced since it was loaded");
        self.reader.refresh()
    }

    /// The tick that `tick` follows: the next lower one, or in a history the step's parent.
    pub fn before(&self, tick: u64) -> Option<u64> {
        match self.reader.history() {
            Some(history) => history.parent(tick),
            None => self.reader.ticks().before(tick),
        }
    }

    /// In a history, the step `tick` and its ancestors. In any other run, all the ticks. A search
    /// that goes backward from `tick` uses this to stay out of a history's other branches.
    pub fn lineage(&self, tick: u64) -> Ticks {
        let Some(history) = self.reader.history() else { return self.reader.ticks() };
        let up_to_root = Vec::from_iter(successors(Some(tick), |&step| history.parent(step)));
        up_to_root.into_iter().rev().collect()
    }

    /// The world at the end of a tick, with the tick's label and the world after each system.
    pub fn frame(&mut self, tick: u64) -> Result<Frame> {
        let frame = self.reader.frame(tick).with_context(|| self.name.clone())?;
        frame.with_context(|| self.missing_tick_message(tick))
    }

    /// The world at the end of a tick.
    pub fn world(&mut self, tick: u64) -> Result<World> {
        let world = self.reader.world(tick).with_context(|| self.name.clone())?;
        world.with_context(|| self.missing_tick_message(tick))
    }

    /// What is wrong with the end of the file, if anything, as words to follow the file's name.
    pub fn ending_problem(&self) -> Option<&'static str> {
        if self.reader.history().is_some_and(|history| history.is_cut) {
            return Some("is cut");
        }
        match self.reader.ending()? {
            Ending::Complete => None,
            Ending::Cut { .. } => Some("is cut"),
            Ending::Damaged { .. } => Some("is damaged"),
        }
    }

    /// Says that the run has no such tick. If it lies in a gap, this names the nearest ticks.
    fn missing_tick_message(&self, tick: u64) -> String {
        let ticks = self.reader.ticks();
        let message = self.missing_message(&format!("tick {tick}"));
        match ticks.before(tick).zip(ticks.range(tick..).next()) {
            Some((before, after)) => format!("{message}, and the nearest are {before} and {after}"),
            None => message,
        }
    }

    /// Says that the run has no `what`, and which ticks it does have.
    fn missing_message(&self, what: &str) -> String {
        let name = &self.name;
        let ticks = self.reader.ticks();
        let Some((first, last)) = ticks.at(0).zip(ticks.last()) else {
            return format!("{name} is empty, or ends within its first tick");
        };
        if let Some(failure) = self.reader.failure() {
            return format!(
                "{name} has no {what}: it goes from {first} to {last}, and {}",
                failure.message
            );
        }
        let fault =
            self.ending_problem().map_or(String::new(), |fault| format!(", and then it {fault}"));
        let gaps = if last - first >= ticks.len() { ", with gaps" } else { "" };
        format!("{name} has no {what}: its ticks go from {first} to {last}{gaps}{fault}")
    }
}

/// Resolves the tick arguments of the command.
#[cfg(feature = "cli")]
impl Source {
    /// The ticks that the run has in `range`.
    pub fn ticks(&self, range: impl std::ops::RangeBounds<u64>) -> Vec<u64> {
        self.reader.ticks().range(range).collect()
    }

    /// Whether the run has this tick.
    pub fn has(&self, tick: u64) -> bool {
        self.reader.ticks().contains(tick)
    }

    /// Like [`ticks`](Self::ticks), but it fails if there are none.
    pub fn nonempty_ticks(&self, range: std::ops::RangeInclusive<u64>) -> Result<Vec<u64>> {
        let ticks = self.ticks(range);
        ensure!(!ticks.is_empty(), self.missing_message("tick in that range"));
        Ok(ticks)
    }

    /// `tick` if it is given. Otherwise the last tick, or in a history the current step.
    pub fn tick_or_last(&self, tick: Option<u64>) -> Result<u64> {
        let current_step = self.reader.history().map(|history| history.current);
        let tick = tick.or(current_step).or_else(|| self.reader.ticks().last());
        tick.with_context(|| self.missing_message("complete tick"))
    }

    /// A warning that ticks are missing at the end. With `wanted`, there is one if the run ends
    /// before that tick. Without it, there is one if the file is cut or damaged.
    pub fn shortfall(&self, wanted: Option<u64>) -> Option<String> {
        let last = self.reader.ticks().last()?;
        let (state, missing) = match wanted {
            Some(tick) if tick <= last => return None,
            Some(tick) => {
                (self.ending_problem().unwrap_or("ends"), format!("the ticks up to {tick}"))
            }
            None => (self.ending_problem()?, "any later ticks".into()),
        };
        Some(format!("{} {state} after tick {last}, so {missing} are missing", self.name))
    }
}
