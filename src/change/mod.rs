//! What differs between two worlds, and how to make it so.
//!
//! There is one [`walk`], which finds changes, and one applier in [`apply`], which makes them. A
//! [`Diff`], a merge, a checksum and a file are each a user of those.

mod apply;
mod column;
mod diff;
mod difference;
mod edit;
mod equal;
mod merge;
mod order;
mod places;
mod rerun;
mod unknown;
mod walk;

pub(crate) use apply::Placement;
#[cfg(feature = "files")]
pub(crate) use apply::{Plan, Refusal, occupant};
pub(crate) use column::ColumnVersion;
pub use diff::{Change, Diff};
pub use difference::Difference;
pub(crate) use edit::Edit;
#[cfg(feature = "files")]
pub(crate) use edit::Structure;
pub use merge::{Conflict, MergeError, Side};
#[cfg(feature = "files")]
pub(crate) use merge::{copy_values, summary};
#[cfg(feature = "files")]
pub(crate) use unknown::UnknownWalk;
#[cfg(feature = "files")]
pub(crate) use walk::{PageChange, Pair};
