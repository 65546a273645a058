//! The one interface to whatever holds worlds by tick.

use std::io::{Read, Seek};

use crate::files::{Ending, FrameInfo, Log, Recording};
use crate::reflect::{FileError, Value};
use crate::time::{Frame, Timeline};

/// Worlds by tick. The methods with defaults matter only to a file that is written tick by tick.
pub trait Past: Send {
    /// In ascending order.
    fn frame_infos(&self) -> Vec<FrameInfo>;

    fn frame(&mut self, tick: u64) -> Result<Option<Frame>, FileError>;

    /// Takes in new ticks, which may replace old ones. Tells whether there were any. After an
    /// error, such as that its file was replaced, it has to be opened again.
    fn refresh(&mut self) -> Result<bool, FileError> {
        Ok(false)
    }

    fn ending(&self) -> Option<Ending> {
        None
    }

    /// Whether it is known that no more ticks will come.
    fn is_finished(&self) -> bool {
        true
    }

    /// The inputs, if it is the file of a replay.
    fn log(&mut self) -> Result<Option<Log<Value>>, FileError> {
        Ok(None)
    }

    /// Looks for damage that reading each frame does not find.
    fn check_blocks(&mut self) -> Result<(), FileError> {
        Ok(())
    }
}

impl Past for Timeline {
    fn frame_infos(&self) -> Vec<FrameInfo> {
        self.range(..)
            .map(|(tick, _)| FrameInfo { tick, label: String::new(), changes: 0 })
            .collect()
    }

    fn frame(&mut self, tick: u64) -> Result<Option<Frame>, FileError> {
        Ok(self.at(tick).map(|world| Frame::new(tick, world)))
    }
}

impl<R: Read + Seek + Send> Past for Recording<R> {
    fn frame_infos(&self) -> Vec<FrameInfo> {
        self.frame_infos().collect()
    }

    fn frame(&mut self, tick: u64) -> Result<Option<Frame>, FileError> {
        self.passing_frame(tick)
    }

    fn refresh(&mut self) -> Result<bool, FileError> {
        self.refresh()
    }

    fn ending(&self) -> Option<Ending> {
        Some(self.ending())
    }

    fn is_finished(&self) -> bool {
        self.is_closed()
    }

    fn log(&mut self) -> Result<Option<Log<Value>>, FileError> {
        self.log()
    }

    fn check_blocks(&mut self) -> Result<(), FileError> {
        self.check_blocks()
    }
}
