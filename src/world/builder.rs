//! The settings of a new world.

use triomphe::Arc;

use super::World;
use crate::id::{GuidPolicy, IdPolicy};
use crate::state::State;

/// The settings of a new world, from [`World::builder`]. Every method takes O(1).
///
/// ```
/// use stillframe::{GuidPolicy, IdPolicy, World};
///
/// let level = World::builder().ids(IdPolicy::Unique).guids(GuidPolicy::Random).build();
/// assert_eq!(level.id_policy(), IdPolicy::Unique);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "call `build` to get the world"]
pub struct WorldBuilder {
    ids: IdPolicy,
    guids: GuidPolicy,
}

impl WorldBuilder {
    /// Chooses how the world issues ids.
    pub fn ids(mut self, policy: IdPolicy) -> Self {
        self.ids = policy;
        self
    }

    /// Chooses which entities get a GUID.
    pub fn guids(mut self, policy: GuidPolicy) -> Self {
        self.guids = policy;
        self
    }

    /// The empty world.
    pub fn build(self) -> World {
        World(Arc::new(State::new(self.ids, self.guids)))
    }
}
