//! The text form of a save: its delta, turned around so that it goes entity by entity.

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
pub use versions::doubt_of_version;
pub use write::Writer;

fn check_format_version(version: u64) -> crate::reflect::Result<()> {
    super::check_format_version(version, &[super::FIRST_VERSION, super::THIRD_VERSION])
}
