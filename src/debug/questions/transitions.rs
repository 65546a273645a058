//! Goes through a run in the smallest steps that it has recorded.
//!
//! A *stage* is the world within a tick, after one system. A *transition* leads from one world to
//! the next: to a stage, or to the end of a tick. A run without stages has one transition for each
//! tick.
//!
//! In a saved undo *history*, each step counts as a tick and follows its parent step, which need
//! not have the next lower number.

use std::mem;

use anyhow::Result;

use crate::debug::Source;
use crate::world::World;

/// A tick and the index of one of its stages, in a form that sorts by time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(u64, usize);

impl Position {
    /// Without a stage, the position is the end of the tick, which comes after all its stages.
    pub fn new(tick: u64, stage: Option<usize>) -> Self {
        Self(tick, stage.unwrap_or(usize::MAX))
    }
}

/// The point in a run at which a transition ends.
#[derive(Clone)]
pub struct Moment {
    pub tick: u64,
    /// The index of the stage in its tick, and the name of its system. `None` at the end of a tick.
    pub stage: Option<(usize, String)>,
    /// If the transition spans ticks that the run has not recorded, the tick at which it starts.
    pub since: Option<u64>,
}

impl Moment {
    /// The system that caused the transition. There is none at the end of a tick, and none can be
    /// named if the transition spans missing ticks.
    pub fn system(&self) -> Option<&str> {
        self.stage.as_ref().filter(|_| self.since.is_none()).map(|(_, name)| name.as_str())
    }

    /// Text such as `tick 7 [movement]`, or `tick 20 (or any since 10)` after missing ticks.
    pub fn describe(&self) -> String {
        match (self.system(), self.since) {
            (Some(system), _) => format!("tick {} [{system}]", self.tick),
            (None, Some(since)) => format!("tick {} (or any since {since})", self.tick),
            (None, None) => format!("tick {}", self.tick),
        }
    }

    pub fn position(&self) -> Position {
        Position::new(self.tick, self.stage.as_ref().map(|&(index, _)| index))
    }
}

/// A step from one recorded world to the next.
pub struct Transition {
    pub moment: Moment,
    pub older: World,
    pub newer: World,
    /// Whether this leads to the first tick of the run. `older` is then an empty world.
    pub is_start: bool,
    /// Whether `older` is not the `newer` of the previous transition. That is so for the first
    /// transition that is read, and where a branch of a history begins.
    pub is_jump: bool,
}

/// The transitions of these ticks, in order. A tick is taken from `ticks` and read only when the
/// transitions of the one before have been consumed. The caller must stop at the first error.
pub fn transitions(
    source: &mut Source,
    ticks: impl Iterator<Item = u64>,
) -> impl Iterator<Item = Result<Transition>> {
    let mut last_read = None;
    let mut world = World::new();
    ticks.flat_map(move |tick| match read_tick(source, tick, last_read.replace(tick), &mut world) {
        Ok(transitions) => transitions.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    })
}

/// Reads the transitions of one tick. `world` comes in as the world at the end of `last_read`, and
/// is advanced to the end of `tick`.
fn read_tick(
    source: &mut Source,
    tick: u64,
    last_read: Option<u64>,
    world: &mut World,
) -> Result<Vec<Transition>> {
    let is_history = source.reader.history().is_some();
    // `Source::before` may list all the ticks of the run, so avoid it where the answer is known.
    let before = if is_history || last_read.is_none() { source.before(tick) } else { last_read };
    let mut is_jump = last_read.is_none() || last_read != before;
    if is_jump && let Some(before) = before {
        *world = source.world(before)?;
    }
    let frame = source.frame(tick)?;
    let is_start = before.is_none();
    let mut since = before.filter(|&before| !is_history && before + 1 < tick);

    // Skip the stages of the run's first tick, or its first system would be blamed for everything
    // that the world started with.
    let stages = if is_start { Vec::new() } else { frame.stages };
    let stages = (0..).zip(stages).map(|(index, stage)| (Some((index, stage.name)), stage.world));
    let mut transitions = Vec::new();
    for (stage, newer) in stages.chain([(None, frame.world)]) {
        // Only the first transition of the tick can span missing ticks, or be a jump.
        let moment = Moment { tick, stage, since: since.take() };
        let older = mem::replace(world, newer.clone());
        transitions.push(Transition { moment, older, newer, is_start, is_jump });
        is_jump = false;
    }
    Ok(transitions)
}
