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
//! 2. `parts` and `identity` make each id mean one entity on both sides. Where it means two, that
//!    is a conflict, whose answer `renumber` carries out.
//! 3. `prefabs` merges the prefabs, and has the instances of all three worlds follow the result.
//! 4. `worlds` runs `World::merge`, and merges the fields of each value that both sides changed.
//! 5. `dangling` finds references to entities that the merge has despawned.
//!
//! `open` stores the conflicts of a merge in the merged world, and settles them later. `git` merges
//! three files, of which the base may be no real ancestor.
//!
//! To add a kind of conflict that needs names or fields, add a variant to [`FieldConflict`] in
//! `conflict.rs`, and raise it with `FieldMerger::ask` in `worlds.rs`. Then teach
//! `edit_for_other_side` in `open/store.rs` how to store it. A conflict over entities, GUIDs or the
//! hierarchy goes in `change/merge/conflict.rs`, and arrives here as [`FieldConflict::Structure`].

mod changed;
mod conflict;
mod dangling;
mod git;
mod identity;
mod late_types;
mod open;
mod parts;
mod prefabs;
mod renumber;
mod versions;
mod worlds;

pub use conflict::{Choice, FieldConflict, FieldMergeError, FieldReference};
pub(crate) use git::merge_files;
#[cfg(feature = "cli")]
pub(crate) use git::{MergeInput, agree, merge_saves};
pub use open::{OpenConflict, Renumbered};
pub(crate) use open::{merge_leaving_conflicts, settle};
pub(crate) use worlds::merge;
