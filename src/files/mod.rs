//! Saves, checksums, patches and recordings.
//!
//! There is one path in each direction. `reflect` encodes components as CBOR, and a [`delta`]
//! gathers what differs between two worlds: a save is the delta from an empty one. That is then
//! written as a [`block`] or as [`json`]. `docs/format.md` specifies the bytes.

mod block;
mod checksum;
mod delta;
mod disk;
mod embedded;
mod json;
mod recording;
mod save;
mod tracker;

pub(crate) use disk::{Replacement, is_replaced};
pub use embedded::Embedded;
pub use recording::{BackgroundRecorder, Ending, FrameInfo, Recorder, Recording};
pub use save::Format;
pub use tracker::Tracker;

use crate::reflect::{FileErrorKind, Result};

/// The version of the file format that this release writes.
const FORMAT_VERSION: u16 = 1;

fn check_format_version(version: u64) -> Result<()> {
    match version {
        0 => Err(FileErrorKind::Invalid.because("there is no format version 0")),
        known if known <= FORMAT_VERSION.into() => Ok(()),
        _ => Err(FileErrorKind::TooNew.because(format!(
            "the file is too new: it has format version {version}, \
             and this release reads up to {FORMAT_VERSION}"
        ))),
    }
}
