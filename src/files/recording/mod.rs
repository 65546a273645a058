//! An append-only file of ticks.
//!
//! Each block holds a whole world, or the changes from the block before it in the file. That holds
//! after a rollback too, so the writer needs only the last world that it wrote.

mod background;
mod index;
mod reader;
mod writer;

pub use background::BackgroundRecorder;
pub use index::{Ending, FrameInfo};
pub use reader::Recording;
pub use writer::Recorder;

use crate::world::World;

/// One tick of a recording.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Frame {
    /// The number of the tick.
    pub tick: u64,
    /// The world at the end of the tick.
    pub world: World,
    /// A remark of up to 65,535 bytes. It may be empty.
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
