//! Saves, checksums, patches and recordings.
//!
//! There is one path in each direction. Components are encoded as [`cbor`], and the differences of
//! two worlds gathered in a [`delta`]: a save is the delta from an empty world. That is then
//! written as a [`block`] or as [`json`]. `docs/format.md` specifies the bytes.

mod error;
mod limits;

mod cbor;

mod value;

mod codec;
mod registry;
mod unknown;

mod streams;

mod delta;

mod block;
mod json;

mod checksum;
mod embedded;
mod inspect;
mod recording;
mod remap;
mod save;
mod tracker;

pub use embedded::Embedded;
pub use error::{FileError, FileErrorKind};
pub use limits::Limits;
pub use recording::{BackgroundRecorder, Ending, FrameInfo, Recorder, Recording};
pub use registry::{Registration, Registry};
pub use save::Format;
pub use tracker::Tracker;
pub use unknown::{EncodedValue, UnknownComponents};
pub use value::Value;

/// The version of the file format that this release writes.
const FORMAT_VERSION: u16 = 1;

fn check_format_version(version: u64) -> Result<(), FileError> {
    match version {
        0 => Err(FileErrorKind::Invalid.because("there is no format version 0")),
        known if known <= FORMAT_VERSION.into() => Ok(()),
        _ => Err(FileErrorKind::TooNew.because(format!(
            "the file is too new: it has format version {version}, \
             and this release reads up to {FORMAT_VERSION}"
        ))),
    }
}
