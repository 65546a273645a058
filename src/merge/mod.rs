//! Three-way merging of worlds, field by field.
//!
//! A merge takes two *sides*, "ours" and "theirs", and the *base* that both were derived from.
//! Arrays of three are always ordered base, ours, theirs, and arrays of two are ours, theirs.
//!
//! [`World::merge`](crate::World::merge), in the `change` layer, merges entities and the hierarchy,
//! but treats each component as a whole. This layer uses the registry to look inside components:
//!
//! 1. `versions` checks that the sides have the same versions of their unregistered components.
//!    `late_types` decodes those whose types have been registered since they were loaded.
//! 2. `parts` and `identity` give entities new ids, with the help of `renumber`, until each id
//!    means the same entity on both sides.
//! 3. `worlds` runs `World::merge`, and lets `fields` merge each value that both sides changed.
//! 4. `dangling` finds references to entities that the merge has despawned.
//!
//! To add a kind of conflict that needs names or fields, add a variant to [`FieldConflict`] in
//! `conflict.rs`, and raise it with `FieldMerger::ask` in `worlds.rs`. Then teach
//! `edit_for_other_side` in `cli/driver/choices.rs` how to store it in a file. A conflict over
//! entities, GUIDs or the hierarchy goes in `change/merge/conflict.rs`, and arrives here as
//! [`FieldConflict::Structure`].

mod changed;
mod conflict;
mod dangling;
mod fields;
mod identity;
mod late_types;
mod parts;
mod renumber;
mod versions;
mod worlds;

pub use conflict::{FieldConflict, FieldMergeError, FieldReference};
pub(crate) use fields::{Ancestor, EncodedSides, merge_value};
#[cfg(feature = "cli")]
pub(crate) use renumber::{FreshIds, IdMap, renumber};
#[cfg(feature = "cli")]
pub(crate) use worlds::MergeOutcome;
pub(crate) use worlds::merge;
