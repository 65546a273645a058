//! The worlds that the panels need in order to show one tick, or one stage of it.
//!
//! A *stage* is the world within a tick, after one system. A *frame* is the final world of a tick,
//! with its stages.

use anyhow::{Result, ensure};

use super::cached_run::CachedRun;
use crate::reflect::Registry;
use crate::time::Frame;
use crate::world::World;

/// The tick that a person is looking at, with the worlds that it is compared to.
pub struct ViewedTick {
    pub registry: Registry,
    pub frame: Frame,
    /// The world in view: after the selected stage, or else at the end of the tick.
    pub world: World,
    /// The world at the same point of another run, if two runs are being compared.
    pub other: Option<World>,
    /// The world that differences are shown against. It is the first of these that exists:
    /// `other`, the stage before the selected one, and the tick before.
    pub base: Option<World>,
    /// The world that the first system began with, if the run has the tick `frame.tick - 1`.
    start: Option<World>,
}

impl ViewedTick {
    /// Reads `tick` from `run`. `other` is the same tick of the run that is compared with it. Fails
    /// if the tick cannot be read, or has no stage with the index `stage`.
    pub fn read(
        run: &mut CachedRun,
        tick: u64,
        stage: Option<usize>,
        other: Option<Frame>,
    ) -> Result<Self> {
        let (frame, previous) = run.frame_with_previous(tick)?;
        let count = frame.stages.len();
        ensure!(stage.is_none_or(|index| index < count), "tick {tick} has {count} stages");
        let world = stage.map_or(&frame.world, |index| &frame.stages[index].world).clone();
        let other = other.map(|other| {
            // If the other run has another system at that index, use the end of its tick.
            let same_stage = stage.and_then(|index| {
                other.stages.get(index).filter(|theirs| theirs.name == frame.stages[index].name)
            });
            same_stage.map_or(other.world, |stage| stage.world.clone())
        });
        let base = match stage {
            _ if other.is_some() => other.clone(),
            Some(index @ 1..) => Some(frame.stages[index - 1].world.clone()),
            _ => previous.as_ref().map(|previous| previous.world.clone()),
        };
        let start = previous.filter(|previous| previous.tick + 1 == tick).map(|frame| frame.world);
        Ok(Self { registry: run.source.registry.clone(), frame, world, other, base, start })
    }

    /// The base and the world in view. Without a base, both are the world, so nothing differs.
    pub fn base_and_world(&self) -> [&World; 2] {
        [self.base.as_ref().unwrap_or(&self.world), &self.world]
    }

    /// The worlds before and after the stage with this index. `None` for the first stage if the
    /// world that it began with is unknown.
    pub fn around_stage(&self, index: usize) -> Option<[&World; 2]> {
        let stages = &self.frame.stages;
        let before = if index == 0 { self.start.as_ref()? } else { &stages[index - 1].world };
        Some([before, &stages[index].world])
    }
}
