//! Prefabs, and the instances that follow them.
//!
//! A *prefab* is a world with one root, which another world stores under a name. An *instance* is a
//! copy of it in that world. Its entities other than the root are its *parts*. An instance is flat:
//! what is an instance within the prefab is just some parts of it. To *follow* a new version of the
//! prefab is to take each of its changes that the instance has not *overridden*.
//!
//! - `library` stores a version, and has each instance follow it.
//! - `template` is one version, in the form that instances are compared with.
//! - `members` finds the entities of one instance, and spawns its parts.
//! - `follow` updates one instance by the `changes` between two versions, and leaves the parts that
//!   come and go to `parts`.
//! - `overrides` lists and reverts the overrides of one instance.
//! - `values` handles single components, and `records` the recorded overrides.
//!
//! The stored types are in `scene`, since a copy must carry them, and their encoding is in `files`.

mod changes;
mod follow;
mod library;
mod members;
mod overrides;
mod parts;
mod records;
mod template;
mod values;

pub(crate) use library::{
    change_prefab, follow_version, instantiate, load_latest, new_version, prefab, rename_prefabs,
    set_prefab,
};
pub(crate) use members::NewPart;
pub use overrides::Override;
pub(crate) use overrides::{overrides, revert};
