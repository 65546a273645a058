//! Merging by field. It makes the three worlds agree on versions and on ids, lets `change` merge
//! them, and looks inside each value that both sides have changed.

mod changed;
mod conflict;
mod dangling;
mod fields;
mod identity;
mod parts;
mod renumber;
mod versions;
mod worlds;

pub use conflict::{FieldConflict, FieldMergeError, FieldReference};
pub(crate) use fields::merge_value;
pub(crate) use fields::{Ancestor, Sides};
#[cfg(feature = "cli")]
pub(crate) use renumber::renumber;
#[cfg(feature = "cli")]
pub(crate) use renumber::{Fresh, IdMap};
#[cfg(feature = "cli")]
pub(crate) use worlds::Merged;
pub(crate) use worlds::merge;
