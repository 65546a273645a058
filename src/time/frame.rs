//! The result of one simulation tick, which schedules produce and recordings store.

use crate::world::World;

/// The result of one tick. A [`Schedule`](crate::Schedule) produces frames, and a recording stores
/// them.
///
/// ```
/// use stillframe::{Frame, Recorder, World};
///
/// # let registry = stillframe::Registry::new();
/// let mut frame = Frame::new(0, World::new());
/// frame.label = "the start".into();
/// Recorder::new(&registry, Vec::new())?.record_frame(frame)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Frame {
    /// The number of the tick.
    pub tick: u64,
    /// The world at the end of the tick.
    pub world: World,
    /// A remark, which may be empty. A recording accepts a label of up to 65,535 bytes.
    pub label: String,
    /// The intermediate worlds of the tick, in order.
    pub stages: Vec<Stage>,
}

/// An intermediate world within a tick, such as the world after one system has run.
///
/// ```
/// use stillframe::{Schedule, Stage, World};
///
/// let schedule = Schedule::new().keep_stages(true).system("sow", |draft, _| {
///     draft.spawn(("seed",));
///     Ok(())
/// });
/// let Stage { name, world, .. } = schedule.step(1, &World::new(), &())?.stages.remove(0);
/// assert_eq!((&*name, world.len()), ("sow", 1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stage {
    /// The name of what produced this world. A recording accepts a name of up to 65,535 bytes.
    pub name: String,
    /// The world at that point.
    pub world: World,
    /// Whether its system ran at once with that of the stage before, in a
    /// [parallel set](crate::Schedule::parallel).
    pub is_beside_previous: bool,
}

impl Frame {
    /// A frame without a label or stages.
    pub fn new(tick: u64, world: World) -> Self {
        Self { tick, world, label: String::new(), stages: Vec::new() }
    }
}

impl Stage {
    /// A stage with this name and world.
    pub fn new(name: impl Into<String>, world: World) -> Self {
        Self { name: name.into(), world, is_beside_previous: false }
    }
}
