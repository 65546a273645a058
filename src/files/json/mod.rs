//! JSON saves, which people can read, diff and edit by hand.
//!
//! A delta, which is what a binary save holds, groups values by component, but a JSON save groups
//! them by entity. [`mod@write`] and [`mod@read`] convert between the two. Most of the other
//! modules give helpful errors for the mistakes of a hand edit.

mod document;
mod integers;
mod locate;
mod read;
mod references;
mod text;
mod value;
mod versions;
mod write;

pub use document::Document;
pub use read::{format_version, read};
pub use text::check_start;
pub use versions::missing_version_warning;
pub use write::JsonWriter;

/// Fails unless a JSON save can have this format version.
fn check_format_version(version: u64) -> crate::reflect::Result<()> {
    super::check_format_version(version, &[super::FORMAT_1, super::FORMAT_3])
}
