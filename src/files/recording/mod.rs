//! An append-only file of ticks.
//!
//! Each block holds a whole world, or the changes from the block before it in the file. That holds
//! after a rollback too, so the writer needs only what it wrote last.

mod background;
mod chain;
mod index;
mod reader;
mod writer;

pub use background::BackgroundRecorder;
pub use index::{Ending, FrameInfo};
pub use reader::Recording;
pub use writer::Recorder;
