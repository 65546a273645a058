//! The worlds that the panels show at one moment.

use anyhow::{Result, ensure};

use crate::reflect::Registry;
use crate::time::Frame;
use crate::world::World;

pub struct Sight {
    pub registry: Registry,
    /// The world of the tick before, if there is one and it is readable.
    previous: Option<World>,
    /// Whether that is the tick just before, so that the first stage began with it.
    is_adjacent: bool,
    pub frame: Frame,
    stage: Option<usize>,
    /// The same moment of the run that this one is compared with.
    pub other: Option<World>,
}

impl Sight {
    pub fn new(
        registry: Registry,
        (previous, frame): (Option<Frame>, Frame),
        stage: Option<usize>,
        other: Option<Frame>,
    ) -> Result<Self> {
        let tick = frame.tick;
        let count = frame.stages.len();
        ensure!(stage.is_none_or(|at| at < count), "tick {tick} has {count} stages");
        let other = other.map(|Frame { world, stages, .. }| {
            let alike =
                stage.and_then(|at| stages.get(at).filter(|it| it.name == frame.stages[at].name));
            alike.map_or(world, |it| it.world.clone())
        });
        let is_adjacent = previous.as_ref().is_some_and(|it| it.tick + 1 == tick);
        Ok(Self {
            registry,
            previous: previous.map(|it| it.world),
            is_adjacent,
            frame,
            stage,
            other,
        })
    }

    pub fn world(&self) -> &World {
        self.stage.map_or(&self.frame.world, |at| &self.frame.stages[at].world)
    }

    /// What differences are shown against: the other run, the stage before, or the tick before.
    pub fn base(&self) -> Option<&World> {
        let earlier = self.stage.and_then(|at| self.frame.stages.get(at.checked_sub(1)?));
        self.other.as_ref().or(earlier.map(|it| &it.world)).or(self.previous.as_ref())
    }

    /// The base and the world. Without a base, nothing counts as changed.
    pub fn both(&self) -> [&World; 2] {
        [self.base().unwrap_or(self.world()), self.world()]
    }

    /// Each stage whose start is known: its place, its name, and the worlds before and after it.
    pub fn steps(&self) -> impl Iterator<Item = (usize, &str, [&World; 2])> {
        let stages = &self.frame.stages;
        let starts = [self.previous.as_ref().filter(|_| self.is_adjacent)]
            .into_iter()
            .chain(stages.iter().map(|it| Some(&it.world)));
        let steps = stages.iter().zip(starts).enumerate();
        steps.filter_map(|(at, (stage, start))| Some((at, &*stage.name, [start?, &stage.world])))
    }
}
