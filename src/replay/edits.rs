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
    /// If set, this makes the edit, and `changes` are only what it did last. The live viewer's edit
    /// of one field has it, so that the other fields of that value still follow a changed past.
    pub redo: Option<Redo>,
}

/// Makes an edit on any world.
pub type Redo = Arc<dyn Fn(&World) -> World + Send + Sync>;

impl ReplayEdit {
    fn apply(&self, tick: u64, world: World) -> Result<World> {
        match &self.redo {
            Some(redo) => Ok(redo(&world)),
            None => {
                self.changes.apply(world).map_err(|cause| ReplayError::EditFailed { tick, cause })
            }
        }
    }
}

/// Applies edits in order to the world of `tick`. Fails at the first edit that does not fit.
pub fn apply_edits(tick: u64, edits: &[ReplayEdit], world: &World) -> Result<World> {
    edits.iter().try_fold(world.clone(), |world, edit| edit.apply(tick, world))
}

/// The same edits, each with the changes that it makes now that the world of `tick` is `world`.
pub fn renewed_edits(tick: u64, edits: &[ReplayEdit], world: &World) -> Result<Vec<ReplayEdit>> {
    let mut before = world.clone();
    let mut renewed = edits.to_vec();
    for edit in &mut renewed {
        let after = edit.apply(tick, before.clone())?;
        if edit.redo.is_some() {
            edit.changes = Arc::new(WorldEdit::between(&before, &after));
        }
        before = after;
    }
    Ok(renewed)
}
