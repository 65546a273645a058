//! The settings of a new world.

use triomphe::Arc;

use super::{State, World};
use crate::entity::TypeMap;
use crate::id::IdPolicy;
use crate::storage::{Columns, Roster};

/// The settings of a new world, from [`World::builder`]. Every method takes O(1).
#[derive(Clone, Debug, Default)]
#[must_use = "call `build` to get the world"]
pub struct WorldBuilder {
    ids: IdPolicy,
}

impl WorldBuilder {
    /// Chooses how the world issues ids.
    pub fn ids(mut self, policy: IdPolicy) -> Self {
        self.ids = policy;
        self
    }

    /// The empty world.
    pub fn build(self) -> World {
        World(Arc::new(State {
            roster: Roster::new(self.ids),
            columns: Columns::default(),
            resources: TypeMap::default(),
        }))
    }
}
