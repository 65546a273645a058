//! The edits of a replay: changes that were made to a tick's world after its systems had run.
//!
//! An edit is stored as its changes, so it can be applied again when the tick is simulated again.

use std::sync::Arc;

use super::error::{ReplayError, Result};
use crate::change::WorldEdit;
use crate::world::World;

/// The changes of one call of [`Replay::edit`](crate::Replay::edit).
#[derive(Clone)]
pub struct ReplayEdit {
    pub changes: Arc<WorldEdit>,
    /// Whether observers, which are the schedule's callbacks for changes, see the edit as the next
    /// tick begins. It is false only for an edit from a file of format version 2, whose later
    /// hashes were made with observers that saw no edits.
    pub is_observed: bool,
}

/// Applies edits in order to the world of `tick`. Fails at the first edit that does not fit.
pub fn apply_edits(tick: u64, edits: &[ReplayEdit], world: &World) -> Result<World> {
    let edited = edits.iter().try_fold(world.clone(), |world, edit| edit.changes.apply(world));
    edited.map_err(|cause| ReplayError::EditFailed { tick, cause })
}
