//! One tick, as a simulation makes it and a recording holds it.

use crate::world::World;

/// One tick, as a [`Schedule`](crate::Schedule) makes it and a recording holds it.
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
    /// A remark, which may be empty. A recording takes up to 65,535 bytes.
    pub label: String,
    /// The worlds on the way there, in order.
    pub stages: Vec<Stage>,
}

/// A world within a tick, such as that after one system.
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
    /// What made it. A recording takes up to 65,535 bytes.
    pub name: String,
    /// The world at that point.
    pub world: World,
}

impl Frame {
    /// A frame without a label or stages.
    pub fn new(tick: u64, world: World) -> Self {
        Self { tick, world, label: String::new(), stages: Vec::new() }
    }
}

impl Stage {
    /// A stage of this name.
    pub fn new(name: impl Into<String>, world: World) -> Self {
        Self { name: name.into(), world }
    }
}
