//! An append-only file of ticks.
//!
//! Each block holds a whole world, or the changes from the block before it in the file. That holds
//! after a rollback too, so the writer needs only what it wrote last.

mod background;
mod chain;
mod index;
mod reader;
mod search;
mod writer;

pub use background::BackgroundRecorder;
pub(super) use index::Index;
pub use index::{Ending, FrameInfo};
pub use reader::Recording;
pub(super) use reader::read_body;
pub use writer::Recorder;
