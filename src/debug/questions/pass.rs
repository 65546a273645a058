//! Going through a run one step at a time: from stage to stage, or else from tick to tick.

use std::mem;
use std::ops::ControlFlow;

use anyhow::Result;

use crate::debug::source::Source;
use crate::reflect::Registry;
#[cfg(feature = "cli")]
use crate::reflect::{FieldChange, Subject, field_changes};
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
    /// If the step passes over ticks that the run lacks, the one that it comes from.
    pub since: Option<u64>,
    /// Whether it does not go on from the step before: it is the first, or begins a branch of a
    /// history.
    pub is_jump: bool,
}

impl Moment {
    /// A step over missing ticks is no one system's doing.
    pub fn system(&self) -> Option<&str> {
        self.stage.as_ref().filter(|_| self.since.is_none()).map(|(_, name)| &**name)
    }

    /// For people: the tick, and the system or how vague the tick is.
    pub fn describe(&self) -> String {
        match (self.system(), self.since) {
            (Some(system), _) => format!("tick {} [{system}]", self.tick),
            (None, Some(since)) => format!("tick {} (or any since {since})", self.tick),
            (None, None) => format!("tick {}", self.tick),
        }
    }

    pub fn position(&self) -> Position {
        Position::new(self.tick, self.stage.as_ref().map(|&(at, _)| at))
    }
}

/// Shows each step with the worlds before and after it, until `visit` breaks. Returns the last
/// world.
pub fn pass(
    source: &mut Source,
    ticks: impl Iterator<Item = u64>,
    mut visit: impl FnMut(&Registry, &Moment, [&World; 2]) -> Result<ControlFlow<()>>,
) -> Result<World> {
    let mut last = World::new();
    let mut last_tick = None;
    for tick in ticks {
        let is_tree = source.reader.history().is_some();
        let before = if is_tree || last_tick.is_none() { source.before(tick) } else { last_tick };
        let mut is_jump = last_tick.replace(tick).is_none_or(|last| Some(last) != before);
        if let Some(before) = before.filter(|_| is_jump) {
            last = source.world(before)?;
        }
        let frame = source.frame(tick)?;
        let is_start = before.is_none();
        let mut since = before.filter(|&before| !is_tree && before + 1 < tick);
        // What the first tick of a file starts with is no system's doing.
        let stages = frame.stages.into_iter().enumerate().filter(|_| !is_start);
        let stages = stages.map(|(at, stage)| (Some((at, stage.name)), stage.world));
        for (stage, world) in stages.chain([(None, frame.world)]) {
            let moment = Moment {
                tick,
                stage,
                is_start,
                since: since.take(),
                is_jump: mem::take(&mut is_jump),
            };
            if visit(&source.registry, &moment, [&last, &world])?.is_break() {
                return Ok(world);
            }
            last = world;
        }
    }
    Ok(last)
}

/// Visits each change of `subject`. Returns the last world.
#[cfg(feature = "cli")]
pub fn log(
    source: &mut Source,
    subject: Subject,
    ticks: impl Iterator<Item = u64>,
    mut visit: impl FnMut(&Moment, FieldChange) -> Result<()>,
) -> Result<World> {
    pass(source, ticks, |registry, moment, worlds| {
        let changes = field_changes(registry, worlds, subject)?;
        changes.into_iter().try_for_each(|change| visit(moment, change)).map(ControlFlow::Continue)
    })
}
