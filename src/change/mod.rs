//! Finds what differs between two worlds, and makes those changes to another world.
//!
//! Two pieces do the work, and diffs, merges, checksums and files are all built on them:
//!
//! - [`walk`] finds the changed values of one type, by skipping the memory that the worlds share.
//!   [`unknown`] does the same for values that were loaded without their types.
//! - [`apply`] makes changes to entities, GUIDs and the hierarchy, and checks that they are valid.
//!
//! New code that consumes changes belongs in its own layer. It starts from [`Diff::walk`] for the
//! pages of one type, or from [`Diff::values`] for single values. A new kind of [`Difference`] is
//! reported by [`Diff::structural_differences`]. For a new kind of conflict, see [`merge`].

mod apply;
mod column;
mod diff;
mod difference;
mod edit;
mod equal;
mod join;
mod merge;
mod order;
mod places;
mod rerun;
mod unknown;
mod walk;

pub(crate) use apply::Placement;
#[cfg(feature = "files")]
pub(crate) use apply::{Plan, PlanError, occupant};
pub(crate) use column::ColumnVersion;
pub use diff::{Change, Diff};
pub use difference::Difference;
#[cfg(feature = "files")]
pub(crate) use edit::Structure;
pub(crate) use edit::WorldEdit;
pub(crate) use join::{JoinError, check_entities};
#[cfg(feature = "files")]
pub(crate) use merge::copy_values;
pub(crate) use merge::summary;
pub use merge::{Conflict, MergeError, Side};
#[cfg(feature = "files")]
pub(crate) use unknown::UnknownWalk;
#[cfg(feature = "files")]
pub(crate) use walk::{PageChange, Pair};
