//! The one interface to whatever holds worlds by tick.

use std::io::{Read, Seek};

use anyhow::Result;

use super::ticks::Ticks;
use crate::files::{Ending, FrameInfo, Recording, SavedHistory};
#[cfg(feature = "cli")]
use crate::reflect::Value;
#[cfg(feature = "cli")]
use crate::replay::Log;
use crate::time::{Frame, Timeline};
use crate::world::World;

/// Worlds by tick. The methods with defaults matter only to one that is still being made.
pub trait RunReader: Send {
    fn ticks(&self) -> Ticks;

    /// The world at the end of a tick.
    fn world(&mut self, tick: u64) -> Result<Option<World>>;

    /// The same with its label and stages, which can take much longer.
    fn frame(&mut self, tick: u64) -> Result<Option<Frame>> {
        Ok(self.world(tick)?.map(|world| Frame::new(tick, world)))
    }

    /// What is known of ticks without reading them, in ascending order.
    fn summaries(&self) -> Vec<Summary>;

    /// Takes in new ticks. After an error, such as that its file was replaced, it has to be opened
    /// again.
    fn refresh(&mut self) -> Result<News> {
        Ok(News::None)
    }

    /// Whether a step back costs as much as going to any tick.
    fn only_reads_forward(&self) -> bool {
        false
    }

    fn ending(&self) -> Option<Ending> {
        None
    }

    /// Whether it is known that no more ticks will come.
    #[cfg(feature = "cli")]
    fn is_finished(&self) -> bool {
        true
    }

    /// The inputs, if it is the file of a replay.
    #[cfg(feature = "cli")]
    fn log(&mut self) -> Result<Option<Log<Value>>> {
        Ok(None)
    }

    /// The tree, if its ticks are the steps of a history. Each then follows its parent.
    fn history(&self) -> Option<&SavedHistory> {
        None
    }

    /// Looks for damage that reading each frame does not find.
    #[cfg(feature = "cli")]
    fn check_blocks(&mut self) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum News {
    None,
    /// The ticks that it still has are as they were.
    MoreTicks,
    /// Ticks from this one on may be gone, or be others.
    RewrittenFrom(u64),
}

pub struct Summary {
    pub info: FrameInfo,
    /// Whether its changes were counted from a tick that a rollback has dropped.
    pub follows_rollback: bool,
}

impl Summary {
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

    fn summaries(&self) -> Vec<Summary> {
        self.range(..).map(|(tick, _)| Summary::new(tick, "")).collect()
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
        let step = self.steps.get(&tick);
        Ok(step.map(|it| Frame { label: it.label.clone(), ..Frame::new(tick, it.world.clone()) }))
    }

    fn summaries(&self) -> Vec<Summary> {
        self.steps.iter().map(|(&tick, step)| Summary::new(tick, &step.label)).collect()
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
        Ok(self.passing_world(tick)?)
    }

    fn frame(&mut self, tick: u64) -> Result<Option<Frame>> {
        Ok(self.passing_frame(tick)?)
    }

    fn summaries(&self) -> Vec<Summary> {
        let all = self.frame_infos().zip(self.index().follow_rollbacks());
        all.map(|(info, follows_rollback)| Summary { info, follows_rollback }).collect()
    }

    fn refresh(&mut self) -> Result<News> {
        let blocks = self.index().blocks.len();
        let frames = self.index().frames.len();
        if !self.refresh()? {
            return Ok(News::None);
        }
        let now = &self.index().frames;
        Ok(match &now[..now.partition_point(|(_, its)| its.start < blocks)] {
            kept if kept.len() == frames => News::MoreTicks,
            kept => News::RewrittenFrom(kept.last().map_or(0, |(tick, _)| tick + 1)),
        })
    }

    fn only_reads_forward(&self) -> bool {
        true
    }

    fn ending(&self) -> Option<Ending> {
        Some(self.ending())
    }

    #[cfg(feature = "cli")]
    fn is_finished(&self) -> bool {
        self.is_closed()
    }

    #[cfg(feature = "cli")]
    fn log(&mut self) -> Result<Option<Log<Value>>> {
        Ok(self.log()?)
    }

    #[cfg(feature = "cli")]
    fn check_blocks(&mut self) -> Result<()> {
        Ok(self.check_blocks()?)
    }
}
