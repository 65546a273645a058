//! Looking up and assigning GUIDs. A GUID is a second identity for an entity which, unlike its id,
//! stays the same in any world.

use uuid::Uuid;

use crate::error::Error;
use crate::id::{EntityId, GuidPolicy};
use crate::world::{Draft, World};

impl World {
    /// The policy by which this world gives out GUIDs. O(1).
    pub fn guid_policy(&self) -> GuidPolicy {
        self.state().guids().policy()
    }

    /// The entity's GUID. `None` if it has none, or if `id` is not alive. Costs one look-up.
    pub fn guid(&self, id: EntityId) -> Option<Uuid> {
        self.state().guids().of(self.living(id)?)
    }

    /// The entity that has this GUID, if any. O(log n) for `n` GUIDs.
    pub fn find_guid(&self, guid: Uuid) -> Option<EntityId> {
        self.state().guids().find(guid)
    }
}

#[cfg(feature = "files")]
impl World {
    /// The entity's GUID, if that proves which entity it is. A GUID that comes from a seed or a
    /// tick does not, since forks draw the same ones for whatever they spawn.
    pub(crate) fn identifying_guid(&self, id: EntityId) -> Option<Uuid> {
        self.guid(id).filter(|guid| guid.get_version() != Some(uuid::Version::Custom))
    }
}

impl Draft {
    /// Returns the entity's GUID, after giving it a random one if it had none. O(log n) for `n`
    /// GUIDs.
    ///
    /// In a system of a [`Schedule`](crate::Schedule), a new GUID is derived from the id and the
    /// tick instead, so that a replay gives the same GUID. This applies only to the draft that the
    /// system is given. Any other draft that the system makes still gets random GUIDs.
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
    pub fn ensure_guid(&mut self, id: EntityId) -> Result<Uuid, Error> {
        let tick = self.tick;
        self.state_mut().ensure_guid(id, tick)
    }

    /// Gives the entity this GUID, in place of any that it had. O(log n) for `n` GUIDs.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] if `id` is not alive, and [`Error::DuplicateGuid`] if another entity
    /// has the GUID.
    pub fn set_guid(&mut self, id: EntityId, guid: Uuid) -> Result<(), Error> {
        self.state_mut().set_guid(id, guid)
    }
}
