//! Joins the forks on which the systems of a parallel set have run.
//!
//! It is a merge for forks that have the same entities, and takes whole columns and blocks by their
//! pointers where a merge would list each changed value.

use super::merge::Conflict;
use crate::id::WORLD;
use crate::world::{Draft, World};

/// Why a fork cannot be joined.
pub enum JoinError {
    /// It has spawned or despawned, or has another id policy.
    Entities,
    Conflict(Conflict),
}

/// Fails unless `fork` has the entities of `base`, and will issue the same ids.
pub fn check_entities(base: &World, fork: &World) -> Result<(), JoinError> {
    let are_same = fork.state().roster() == base.state().roster() && fork.issues_same_ids(base);
    if are_same { Ok(()) } else { Err(JoinError::Entities) }
}

impl Draft {
    /// Makes the changes from `base` to `fork` in this draft, which has the entities of `base`.
    /// After an error the draft is half joined, and must be dropped.
    pub(crate) fn join(&mut self, base: &World, fork: &World) -> Result<(), JoinError> {
        if fork.address() == base.address() {
            return Ok(());
        }
        check_entities(base, fork)?;
        if !fork.state().has_untyped_parts_of(base.state()) {
            let [base, ours, theirs] = [base, self, fork].map(World::without_typed_values);
            let merged = World::merge(&base, &ours, &theirs).map_err(|error| {
                error.conflicts().first().cloned().map_or(JoinError::Entities, JoinError::Conflict)
            })?;
            self.state_mut().take_untyped_parts_of(merged.state());
        }
        self.state_mut().join_values(base.state(), fork.state()).map_err(|(owner, name)| {
            JoinError::Conflict(match owner {
                WORLD => Conflict::Resource { resource: name, unknown_name: None },
                id => Conflict::Component { id, component: name, unknown_name: None },
            })
        })
    }
}
