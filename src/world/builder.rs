//! The builder that chooses the policies of a new world.

use triomphe::Arc;

use super::World;
use crate::id::{GuidPolicy, IdPolicy};
use crate::state::State;

/// Chooses the policies of a new world. Get one from [`World::builder`]. Every method is O(1).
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

    /// Creates an empty world with the chosen policies.
    pub fn build(self) -> World {
        World(Arc::new(State::new(self.ids, self.guids)))
    }
}
