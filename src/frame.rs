//! One tick, as a simulation makes it and a recording holds it.

use crate::world::World;

/// One tick, as a [`Schedule`](crate::Schedule) makes it and a recording holds it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Frame {
    /// The number of the tick.
    pub tick: u64,
    /// The world at the end of the tick.
    pub world: World,
    /// A remark, which may be empty. A recording takes up to 65,535 bytes.
    pub label: String,
    /// The worlds on the way there, each with a name, such as that of the system which made it.
    pub steps: Vec<(String, World)>,
}

impl Frame {
    /// A frame without a label or steps.
    pub fn new(tick: u64, world: World) -> Self {
        Self { tick, world, label: String::new(), steps: Vec::new() }
    }
}
