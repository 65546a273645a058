//! Prefabs that their instances follow.
//!
//! A world has each prefab as a save, so that it is undone and saved with the instances, and no
//! query sees its entities. An instance is flat: what was an instance within its prefab is just a
//! part of it.

mod follow;
mod library;
mod overrides;
mod template;

pub(crate) use library::{instantiate, prefab, set_prefab};
pub use overrides::Override;
pub(crate) use overrides::{overrides, revert};
