//! The files that hold worlds: saves, patches, recordings and histories. The file of a replay is a
//! recording with extra blocks, which `replay::file` writes. Export formats such as CSV are not
//! here, but in `tables`.
//!
//! Each file here is built on a [`delta`]: the difference between two worlds, with each component
//! encoded as CBOR by `reflect`. A save is the delta from an empty world. A delta is written either
//! in a binary [`block`] or as [`json`]. A recording also uses [`packing`], which predicts values
//! from earlier blocks and stores only how far each prediction is off. `docs/format.md` specifies
//! the bytes.
//!
//! To add a format for saves, write a module beside [`json`] that converts to and from a [`Delta`].
//! Then give [`Format`] a variant in `save.rs`, which picks the format by a file's name or first
//! bytes. To add a kind of binary file, give [`block::FileKind`] a variant. Either way, write to a
//! path only through [`disk`], specify the bytes in `docs/format.md`, and add a golden file to
//! `tests/files/golden`.

mod appender;
mod block;
mod delta;
mod disk;
mod embedded;
mod error;
mod history;
mod json;
mod packing;
mod patch;
mod prefabs;
mod recording;
mod replication;
mod save;
mod tracker;

pub(crate) use block::VERSION_NOTE;
#[cfg(feature = "live")]
pub(crate) use delta::count_changes;
pub(crate) use delta::{Bytes, Delta};
pub(crate) use disk::Replacement;
#[cfg(feature = "cli")]
pub(crate) use disk::is_replaced;
pub use embedded::Embedded;
pub(crate) use embedded::{embed, extract};
pub use error::FileError;
pub(crate) use error::{Result, invalid, refuse_warnings, with_path};
pub use history::HistoryRecorder;
#[cfg(feature = "live")]
pub(crate) use history::SavedHistory;
pub(crate) use history::{load_history, save_history};
pub(crate) use prefabs::MAX_NESTING;
pub use recording::{BackgroundRecorder, Ending, FrameInfo, Recorder, Recording};
pub use replication::{PatchReceiver, PatchSender};
pub use save::Format;
pub(crate) use save::{
    check_loaded, decode, decode_entity, decode_with_warnings, encode, encode_entity,
    format_version, load, load_with_warnings, read_save, save,
};
#[cfg(feature = "cli")]
pub(crate) use save::{read_file, read_piped};
pub use tracker::Tracker;
#[cfg(feature = "live")]
pub(crate) use tracker::checksums_differ;

use crate::reflect::{FileErrorKind, RegistryError};

/// The format version that saves are written in. Recordings and patches of this version can be
/// read, but are no longer written.
const FORMAT_1: u16 = 1;
/// The format version of recordings, histories and patches. It adds packed values, the block that
/// closes a recording, and the field `front` of a delta.
pub(crate) const FORMAT_2: u16 = 2;
/// The format version of replays, of a patch that has numbers or edits of values, and of a JSON
/// save that lists *unissued* ids: ids that occur in its values, but that its world has yet to give
/// to an entity.
pub(crate) const FORMAT_3: u16 = 3;

/// Fails unless `version` is among the `known` ones, which must be in ascending order.
fn check_format_version(version: u64, known: &[u16]) -> Result<(), RegistryError> {
    if version == 0 {
        return Err(FileErrorKind::Invalid.because("there is no format version 0"));
    }
    if known.iter().any(|&known| version == u64::from(known)) {
        return Ok(());
    }
    let known = Vec::from_iter(known.iter().map(u16::to_string)).join(", ");
    Err(FileErrorKind::TooNew.because(format!(
        "the file is too new: it has format version {version}, \
         and this release reads such files in versions {known}"
    )))
}
