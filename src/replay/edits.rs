//! The edits of a replay, by tick.

use std::sync::Arc;

use rpds::RedBlackTreeMapSync;

use super::error::{ReplayError, Result};
use crate::change::Edit;
use crate::world::World;

#[derive(Clone)]
pub struct KeptEdit {
    pub changes: Arc<Edit>,
    /// Whether the observers see it. They saw no edit in a file of format version 2, and the hashes
    /// of its later ticks depend on that.
    pub is_observed: bool,
}

/// A clone is O(1). The edits of one tick are in the order in which they were made.
#[derive(Clone, Default)]
pub struct Edits(RedBlackTreeMapSync<u64, Vec<KeptEdit>>);

impl Edits {
    pub fn ticks(&self) -> impl DoubleEndedIterator<Item = u64> {
        self.0.keys().copied()
    }

    pub fn all(&self) -> impl Iterator<Item = &Edit> {
        self.0.values().flatten().map(|edit| &*edit.changes)
    }

    pub fn at(&self, tick: u64) -> &[KeptEdit] {
        self.0.get(&tick).map_or(&[], Vec::as_slice)
    }

    pub fn push(&mut self, tick: u64, edit: KeptEdit) {
        match self.0.get_mut(&tick) {
            Some(edits) => edits.push(edit),
            None => self.0.insert_mut(tick, vec![edit]),
        }
    }

    pub fn remove(&mut self, tick: u64) {
        self.0.remove_mut(&tick);
    }

    /// Whether one is an unchanged clone of the other.
    #[cfg(feature = "live")]
    pub fn is_shared_with(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }

    /// What the edits of a tick make of the world that its systems made.
    pub fn apply(&self, tick: u64, unedited: &World) -> Result<World> {
        apply(tick, self.at(tick).iter(), unedited)
    }

    /// The same for those that the observers do not see. They come before any that are seen.
    pub fn apply_unobserved(&self, tick: u64, unedited: &World) -> Result<World> {
        apply(tick, self.at(tick).iter().take_while(|edit| !edit.is_observed), unedited)
    }
}

fn apply<'a>(
    tick: u64,
    mut edits: impl Iterator<Item = &'a KeptEdit>,
    world: &World,
) -> Result<World> {
    let edited = edits.try_fold(world.clone(), |world, edit| edit.changes.apply(world));
    edited.map_err(|cause| ReplayError::EditFailed { tick, cause })
}
