//! The text form of a save: its delta, turned around so that it goes entity by entity.

mod document;
mod integers;
mod locate;
mod read;
mod text;
mod value;
mod versions;
mod write;

pub use document::Document;
pub use read::{format_version, read};
pub use text::check_start;
pub use write::Writer;
