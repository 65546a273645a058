//! Going through a run one step at a time: from stage to stage, or else from tick to tick.

use std::ops::ControlFlow::{self, Continue};

use anyhow::Result;

use crate::debug::source::Source;
use crate::reflect::{FieldChange, Registry, Subject, field_changes};
use crate::world::World;

/// A tick and one of its stages, in the order of time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(u64, usize);

impl Position {
    /// Without a stage, the end of the tick.
    pub fn new(tick: u64, stage: Option<usize>) -> Self {
        Self(tick, stage.unwrap_or(usize::MAX))
    }
}

/// What a step leads to.
#[derive(Clone)]
pub struct Moment {
    pub tick: u64,
    /// Its place in the tick and its name. `None` at the end of the tick.
    pub stage: Option<(usize, String)>,
    /// Whether nothing is known of the time before, so that the step comes from an empty world.
    pub is_start: bool,
}

impl Moment {
    pub fn system(&self) -> Option<&str> {
        self.stage.as_ref().map(|(_, name)| &**name)
    }

    pub fn position(&self) -> Position {
        Position::new(self.tick, self.stage.as_ref().map(|&(at, _)| at))
    }
}

/// Shows each step with the worlds before and after it, until `visit` breaks. Returns the last world.
pub fn pass(
    source: &mut Source,
    ticks: impl Iterator<Item = u64>,
    mut visit: impl FnMut(&Registry, &Moment, [&World; 2]) -> Result<ControlFlow<()>>,
) -> Result<World> {
    let mut ticks = ticks.peekable();
    let before = ticks.peek().and_then(|&first| source.past.ticks().before(first));
    let (mut last, mut is_start) = (World::new(), before.is_none());
    if let Some(tick) = before {
        last = source.world(tick)?;
    }
    for tick in ticks {
        let frame = source.frame(tick)?;
        // What the first tick of a file starts with is no system's doing.
        let stages = frame.stages.into_iter().enumerate().filter(|_| !is_start);
        let stages = stages.map(|(at, stage)| (Some((at, stage.name)), stage.world));
        for (stage, world) in stages.chain([(None, frame.world)]) {
            let moment = Moment { tick, stage, is_start };
            if visit(&source.registry, &moment, [&last, &world])?.is_break() {
                return Ok(world);
            }
            last = world;
        }
        is_start = false;
    }
    Ok(last)
}

/// Visits each change of `subject`. Returns the last world.
pub fn log(
    source: &mut Source,
    subject: Subject,
    ticks: impl Iterator<Item = u64>,
    mut visit: impl FnMut(&Moment, FieldChange) -> Result<()>,
) -> Result<World> {
    pass(source, ticks, |registry, moment, worlds| {
        let changes = field_changes(registry, worlds, subject)?;
        changes.into_iter().try_for_each(|change| visit(moment, change)).map(Continue)
    })
}
