//! The few worlds that the viewer keeps at hand.

use std::collections::VecDeque;

use anyhow::Result;

use crate::debug::Source;
use crate::world::World;

/// A step back reads so many ticks at once, since a recording can only be read forwards.
const READ_BEHIND: usize = 8;
const KEPT: usize = READ_BEHIND + 2;

/// The world at the tick before, if that is readable, and the one at a tick.
pub type Around = (Option<World>, World);

pub struct Worlds {
    pub source: Source,
    /// How often the source has been replaced.
    pub run: u64,
    /// Oldest use first.
    kept: VecDeque<(u64, World)>,
}

impl Worlds {
    pub fn new(source: Source) -> Self {
        Self { source, run: 0, kept: VecDeque::new() }
    }

    /// Takes in what was written since. A rollback may have replaced any tick that is kept.
    pub fn refresh(&mut self, open_again: impl FnOnce() -> Result<Source>) -> Result<()> {
        match self.source.past.refresh() {
            Ok(false) => {}
            Ok(true) => self.kept.clear(),
            Err(_) => *self = Self { run: self.run + 1, ..Self::new(open_again()?) },
        }
        Ok(())
    }

    pub fn around(&mut self, tick: u64) -> Result<Around> {
        let earlier = self.source.ticks(..tick);
        if earlier.last().is_some_and(|&it| self.find(it).is_none()) && self.find(tick).is_some() {
            earlier.iter().rev().take(READ_BEHIND).rev().for_each(|&it| _ = self.at(it));
        }
        Ok((earlier.last().and_then(|&it| self.at(it).ok()), self.at(tick)?))
    }

    fn at(&mut self, tick: u64) -> Result<World> {
        let kept = self.find(tick).and_then(|at| self.kept.remove(at));
        let world = kept.map_or_else(|| self.source.world(tick), |(_, world)| Ok(world))?;
        self.kept.push_back((tick, world.clone()));
        if self.kept.len() > KEPT {
            // Freeing a world can take half as long as loading it, and nobody need wait for that.
            let oldest = self.kept.pop_front();
            _ = std::thread::Builder::new().spawn(move || drop(oldest));
        }
        Ok(world)
    }

    fn find(&self, tick: u64) -> Option<usize> {
        self.kept.iter().position(|(kept, _)| *kept == tick)
    }
}
