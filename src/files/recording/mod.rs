//! Recordings: append-only files that hold a world for each tick.
//!
//! Each block holds either a whole world (a *keyframe*), or the changes from the block before it in
//! the file. That is true after a rollback too, so the writer needs only the world that it wrote
//! last. A tick is one block for each of its stages, and then one for its final world. A *stage* is
//! a world from partway through a tick, such as the world after one system.
//!
//! [`writer`] and [`background`] write a recording, and [`chain`] decides where its keyframes go.
//! [`index`] finds the blocks, [`reader`] decodes them, and [`search`] looks through the ticks.

mod background;
mod chain;
mod index;
mod reader;
mod search;
mod writer;

pub use background::BackgroundRecorder;
pub(super) use index::BlockIndex;
pub use index::{Ending, FrameInfo};
pub use reader::Recording;
pub use writer::Recorder;
