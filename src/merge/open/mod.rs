//! Conflicts that stay open in a merged world, until a person settles them.
//!
//! A file with conflicts must still load, and must lose nothing. So the merge gives each conflict a
//! provisional answer, and stores a [`StoredConflict`](crate::reflect::reserved::StoredConflict)
//! with the edits that lead to each other answer.
//!
//! `store` writes those, with the help of `renames`. `settle` carries them out through `edits`, and
//! `list` shows them to the user.

mod edits;
mod list;
mod renames;
mod settle;
mod store;

pub(super) use edits::{apply, change};
pub use list::{OpenConflict, Renumbered};
pub(super) use settle::blank_out_conflicts;
pub use settle::settle;
pub use store::merge_leaving_conflicts;
pub(super) use store::{OpenMerge, add_conflicts};
