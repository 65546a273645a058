//! The merge driver for git, which merges three saves: the *base*, "ours" and "theirs".
//!
//! In a cherry-pick, a rebase or a revert, the base is no ancestor of our side, and git does not
//! tell a driver which it is. So a counted id may mean another entity in each of the three files.
//! `doubts` finds each place where that would matter, `doubt_conflicts` makes it a conflict, and
//! `driver` does the rest.

mod doubt_conflicts;
mod doubts;
mod driver;

#[cfg(feature = "cli")]
pub use doubts::agree;
pub use driver::merge_files;
#[cfg(feature = "cli")]
pub use driver::{MergeInput, merge_saves};
