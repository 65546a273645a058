//! The [`RunReader`] trait, and its implementations for timelines, saved histories and recordings.
//!
//! A *run* is a series of worlds, one for each tick. A recording is a file of *blocks*, and each
//! tick takes one block or several. After a *rollback*, the program records ticks again, and their
//! new blocks override the old ones.

use std::io::{Read, Seek};

use anyhow::Result;

use super::Ticks;
use crate::files::{Ending, FrameInfo, Recording, SavedHistory};
use crate::simulation::TickCosts;
use crate::time::{Frame, Timeline};
use crate::world::{Weights, World};
#[cfg(feature = "cli")]
use crate::{reflect::Value, replay::ReplayLog};

/// Reads the worlds of a run by tick. The default methods suit a finished run that is in memory.
pub trait RunReader: Send {
    /// The ticks that the run has.
    fn ticks(&self) -> Ticks;

    /// The world at the end of a tick, or `None` if the run has no such tick.
    fn world(&mut self, tick: u64) -> Result<Option<World>>;

    /// Like [`world`](Self::world), with the tick's label and its *stages*: the world after each
    /// system. This can take much longer.
    fn frame(&mut self, tick: u64) -> Result<Option<Frame>> {
        Ok(self.world(tick)?.map(|world| Frame::new(tick, world)))
    }

    /// What is known about the ticks without reading their worlds, in ascending order. A tick
    /// about which nothing is known may be left out.
    fn summaries(&self) -> Vec<TickSummary>;

    /// Catches up with a run that is still being written. After an error, such as that its file
    /// was replaced, the run must be opened again.
    fn refresh(&mut self) -> Result<Refreshed> {
        Ok(Refreshed::Unchanged)
    }

    /// Whether going back by one tick costs as much as a seek to any other tick. The viewer then
    /// caches several earlier ticks at once when a person steps back.
    fn only_reads_forward(&self) -> bool {
        false
    }

    /// The tick with which the run ends because it has failed, if that is known. Reading a tick may
    /// make it known, and so shorten the run.
    fn failed_tick(&self) -> Option<u64> {
        None
    }

    /// Why the [failed tick](Self::failed_tick) has failed, once it has been read.
    fn failure(&self) -> Option<&Failure> {
        None
    }

    /// What the systems of a tick cost. `None` if the reader cannot simulate that tick.
    fn costs(&mut self, _tick: u64, _weights: &Weights) -> Result<Option<TickCosts>> {
        Ok(None)
    }

    /// How the file ends, if the run is a recording.
    fn ending(&self) -> Option<Ending> {
        None
    }

    /// The tree of steps, if the run is a saved undo history. Each step is then a tick, and
    /// follows its parent.
    fn history(&self) -> Option<&SavedHistory> {
        None
    }

    /// Whether it is known that no more ticks will come.
    #[cfg(feature = "cli")]
    fn is_finished(&self) -> bool {
        true
    }

    /// Whether the run is the file of a replay. Unlike [`log`](Self::log), this decodes nothing.
    #[cfg(feature = "cli")]
    fn has_log(&self) -> bool {
        false
    }

    /// The log of inputs, if the run is the file of a replay.
    #[cfg(feature = "cli")]
    fn log(&mut self) -> Result<Option<ReplayLog<Value>>> {
        Ok(None)
    }

    /// Looks for damage in the file that reading every frame would not find.
    #[cfg(feature = "cli")]
    fn check_blocks(&mut self) -> Result<()> {
        Ok(())
    }
}

/// A tick that a system has abandoned.
pub struct Failure {
    /// It has the stages that completed, and the world after the last of them.
    pub frame: Frame,
    /// `None` if the tick has failed in the program, but not when it was simulated again.
    pub system: Option<String>,
    pub message: String,
}

/// What a [refresh](RunReader::refresh) has found.
pub enum Refreshed {
    Unchanged,
    /// There may be new ticks, and old ones may have been evicted. No tick has changed.
    Extended,
    /// The ticks from this one on may be gone, or may have other worlds.
    RewrittenFrom(u64),
}

/// A tick's number, its label and its count of changes.
pub struct TickSummary {
    pub info: FrameInfo,
    /// Whether the changes were counted from a tick that a rollback has since dropped. The count
    /// then does not describe the step from the tick before.
    pub follows_rollback: bool,
}

impl TickSummary {
    /// The summary of a tick whose changes have not been counted.
    pub fn new(tick: u64, label: &str) -> Self {
        Self { info: FrameInfo { tick, label: label.into(), changes: 0 }, follows_rollback: false }
    }
}

impl RunReader for Timeline {
    fn ticks(&self) -> Ticks {
        self.range(..).map(|(tick, _)| tick).collect()
    }

    fn world(&mut self, tick: u64) -> Result<Option<World>> {
        Ok(self.at(tick))
    }

    fn summaries(&self) -> Vec<TickSummary> {
        self.range(..).map(|(tick, _)| TickSummary::new(tick, "")).collect()
    }
}

impl RunReader for SavedHistory {
    fn ticks(&self) -> Ticks {
        self.steps.keys().copied().collect()
    }

    fn world(&mut self, tick: u64) -> Result<Option<World>> {
        Ok(self.steps.get(&tick).map(|step| step.world.clone()))
    }

    fn frame(&mut self, tick: u64) -> Result<Option<Frame>> {
        let Some(step) = self.steps.get(&tick) else { return Ok(None) };
        Ok(Some(Frame { label: step.label.clone(), ..Frame::new(tick, step.world.clone()) }))
    }

    fn summaries(&self) -> Vec<TickSummary> {
        self.steps.iter().map(|(&tick, step)| TickSummary::new(tick, &step.label)).collect()
    }

    fn history(&self) -> Option<&SavedHistory> {
        Some(self)
    }
}

impl<R: Read + Seek + Send> RunReader for Recording<R> {
    fn ticks(&self) -> Ticks {
        self.index().frames.iter().map(|(tick, _)| *tick).collect()
    }

    fn world(&mut self, tick: u64) -> Result<Option<World>> {
        Ok(self.unshared_world(tick)?)
    }

    fn frame(&mut self, tick: u64) -> Result<Option<Frame>> {
        Ok(self.unshared_frame(tick)?)
    }

    fn summaries(&self) -> Vec<TickSummary> {
        let frames = self.frame_infos().zip(self.index().follow_rollbacks());
        frames.map(|(info, follows_rollback)| TickSummary { info, follows_rollback }).collect()
    }

    fn refresh(&mut self) -> Result<Refreshed> {
        let old_blocks = self.index().blocks.len();
        let old_frames = self.index().frames.len();
        if !Recording::refresh(self)? {
            return Ok(Refreshed::Unchanged);
        }
        // Blocks are only appended, so the frames that begin in an old block have not changed. If
        // there are fewer of them than before, a rollback has dropped the others.
        let frames = &self.index().frames;
        let kept = &frames[..frames.partition_point(|(_, blocks)| blocks.start < old_blocks)];
        if kept.len() == old_frames {
            return Ok(Refreshed::Extended);
        }
        Ok(Refreshed::RewrittenFrom(kept.last().map_or(0, |(tick, _)| tick + 1)))
    }

    fn only_reads_forward(&self) -> bool {
        true
    }

    fn ending(&self) -> Option<Ending> {
        Some(Recording::ending(self))
    }

    #[cfg(feature = "cli")]
    fn is_finished(&self) -> bool {
        self.is_closed()
    }

    #[cfg(feature = "cli")]
    fn has_log(&self) -> bool {
        !self.index().log.is_empty()
    }

    #[cfg(feature = "cli")]
    fn log(&mut self) -> Result<Option<ReplayLog<Value>>> {
        Ok(Recording::log(self)?)
    }

    #[cfg(feature = "cli")]
    fn check_blocks(&mut self) -> Result<()> {
        Ok(Recording::check_blocks(self)?)
    }
}
