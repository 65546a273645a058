//! Looking GUIDs up, and giving them out.

use uuid::Uuid;

#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::id::{EntityId, GuidPolicy};
use crate::world::{Draft, World};

impl World {
    /// The policy by which this world gives out GUIDs. O(1).
    pub fn guid_policy(&self) -> GuidPolicy {
        self.state().guids().policy()
    }

    /// The entity's GUID. `None` if it has none, or if `id` is not alive. A look-up.
    pub fn guid(&self, id: EntityId) -> Option<Uuid> {
        self.state().guids().of(self.living(id)?)
    }

    /// The entity that has this GUID. O(log n).
    pub fn find_guid(&self, guid: Uuid) -> Option<EntityId> {
        self.state().guids().find(guid)
    }
}

impl Draft {
    /// The entity's GUID. If it has none it gets a random one now, in O(log n). In a system of a
    /// [`Schedule`](crate::Schedule), that is derived from the id and the tick instead, so a replay
    /// gives the same one. A second draft that the system makes for itself draws random ones.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let door = draft.spawn(("door",));
    /// let guid = draft.ensure_guid(door)?;
    /// assert_eq!(draft.find_guid(guid), Some(door));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] if `id` is not alive.
    pub fn ensure_guid(&mut self, id: EntityId) -> Result<Uuid> {
        let tick = self.tick;
        self.state_mut().ensure_guid(id, tick)
    }

    /// Gives the entity this GUID, in place of any that it had. O(log n).
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] if `id` is not alive, and [`Error::DuplicateGuid`] if another entity
    /// has the GUID.
    pub fn set_guid(&mut self, id: EntityId, guid: Uuid) -> Result<()> {
        self.state_mut().set_guid(id, guid)
    }
}
