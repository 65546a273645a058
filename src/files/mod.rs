//! The containers that hold worlds: saves, patches, recordings and histories.
//!
//! There is one path in each direction. `reflect` encodes components as CBOR, and a [`delta`]
//! gathers what differs between two worlds: a save is the delta from an empty one. That is then
//! written as a [`block`] or as [`json`]. A recording also has [`packing`], for the values of which
//! earlier blocks tell most. `docs/format.md` specifies the bytes.

mod block;
mod delta;
mod disk;
mod embedded;
mod error;
mod history;
mod json;
mod packing;
mod recording;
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
pub(crate) use error::{Result, invalid};
pub use history::HistoryRecorder;
#[cfg(feature = "live")]
pub(crate) use history::SavedHistory;
pub(crate) use history::{load_history, save_history};
pub use recording::{BackgroundRecorder, Ending, FrameInfo, Recorder, Recording};
pub use save::Format;
pub(crate) use save::{
    decode, decode_entity, decode_with_warnings, encode, encode_entity, format_version, load,
    load_with_warnings, read_save, save,
};
#[cfg(feature = "cli")]
pub(crate) use save::{read_file, read_piped};
pub use tracker::Tracker;
#[cfg(feature = "live")]
pub(crate) use tracker::checksums_differ;

use crate::reflect::{FileErrorKind, RegistryError};

/// The format version of saves, whose layout has not changed since. Recordings and patches of this
/// version are only read.
const FIRST_VERSION: u16 = 1;
/// The format version of recordings, histories and patches.
pub(crate) const SECOND_VERSION: u16 = 2;
/// The format version of replays, and of a JSON save that lists unissued ids.
pub(crate) const THIRD_VERSION: u16 = 3;

/// `known` has the versions that a file of its form can have, ascending.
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

/// Makes an error of the first warning, if there is one.
fn refuse_warnings<T, E>((loaded, warnings): (T, Vec<E>)) -> Result<T, E> {
    warnings.into_iter().next().map_or(Ok(loaded), Err)
}
