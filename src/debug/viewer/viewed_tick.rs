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
    /// Whether the other run has no such stage as the selected one. Nothing is compared then.
    pub other_lacks_stage: bool,
    /// If the tick has failed: the system, if that is known, and the message.
    pub failure: Option<(Option<String>, String)>,
    /// The world that the first system began with, if the run has the tick `frame.tick - 1`.
    pub start: Option<World>,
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
        let is_compared = other.is_some();
        let other = other.and_then(|other| match stage {
            Some(index) => same_stage(&frame, index, &other).cloned(),
            None => Some(other.world),
        });
        let other_lacks_stage = is_compared && other.is_none();
        let base = match stage {
            _ if other_lacks_stage => Some(world.clone()),
            _ if other.is_some() => other.clone(),
            Some(index @ 1..) => Some(frame.stages[index - 1].world.clone()),
            _ => previous.as_ref().map(|previous| previous.world.clone()),
        };
        let start = previous.filter(|previous| previous.tick + 1 == tick).map(|frame| frame.world);
        let failure = run.source.reader.failure().filter(|failure| failure.frame.tick == tick);
        let failure = failure.map(|failure| (failure.system.clone(), failure.message.clone()));
        let registry = run.source.registry.clone();
        Ok(Self { registry, frame, world, other, base, other_lacks_stage, failure, start })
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

/// The world of `other` after the stage that corresponds to the one with this index in `frame`. An
/// observer or a listener may have several stages in a tick, and those are matched in order.
fn same_stage<'a>(frame: &Frame, index: usize, other: &'a Frame) -> Option<&'a World> {
    let name = &frame.stages[index].name;
    let earlier = frame.stages[..index].iter().filter(|stage| stage.name == *name).count();
    other.stages.iter().filter(|stage| stage.name == *name).nth(earlier).map(|stage| &stage.world)
}
