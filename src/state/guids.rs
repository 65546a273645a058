//! The GUIDs of a world's entities, with look-up in both directions.
//!
//! A GUID is a second name for an entity, which stays the same in any world. To *draw* a GUID is to
//! generate the next one under the world's [`GuidPolicy`].

use uuid::Uuid;

use crate::error::Error;
use crate::id::{EntityId, GuidPolicy, Key};
use crate::storage::{Column, MeasuredMap, Meter};

/// Mixed into the seed of a GUID that is derived from an id and a tick, to keep such GUIDs apart
/// from those of the seeds that users choose.
const TICK_SALT: u128 = u128::from_be_bytes(*b"stillframe.guids");

/// A one-to-one map between entities and GUIDs. `==` compares only that map.
#[derive(Clone, Default)]
pub struct Guids {
    policy: GuidPolicy,
    /// How many GUIDs of a seeded policy's sequence have been drawn.
    pub(super) drawn: u64,
    /// The GUID of each entity that has one.
    column: Column<Uuid>,
    /// The inverse of `column`.
    index: MeasuredMap<EntityId>,
}

impl Guids {
    pub fn new(policy: GuidPolicy) -> Self {
        Self { policy, ..Self::default() }
    }

    pub fn policy(&self) -> GuidPolicy {
        self.policy
    }

    #[inline]
    pub fn column(&self) -> &Column<Uuid> {
        &self.column
    }

    pub fn drawn(&self) -> u64 {
        self.drawn
    }

    /// The entity that has this GUID.
    pub fn find(&self, guid: Uuid) -> Option<EntityId> {
        self.index.get(&guid).copied()
    }

    /// The GUID of `id`, which must be alive.
    #[inline]
    pub fn of(&self, id: EntityId) -> Option<Uuid> {
        self.column.get(id.key()).copied()
    }

    /// Returns an error if an entity other than `id` has `guid`.
    pub fn check_free(&self, id: EntityId, guid: Uuid) -> Result<(), Error> {
        match self.find(guid) {
            Some(holder) if holder != id => Err(Error::DuplicateGuid { id, guid, holder }),
            _ => Ok(()),
        }
    }

    /// Sets or replaces the GUID of `id`. The GUID must have passed
    /// [`check_free`](Self::check_free).
    pub fn set(&mut self, id: EntityId, guid: Uuid) {
        if self.of(id) != Some(guid) {
            self.remove(id.key());
            self.column.set(id.key(), guid);
            self.index.insert(guid, id);
        }
    }

    /// Removes the GUID at `key`, an id without its generation, if there is one. In a world without
    /// GUIDs, a despawn pays only one test.
    #[inline]
    pub fn remove(&mut self, key: Key) {
        if !self.column.is_empty() {
            self.remove_if_present(key);
        }
    }

    #[inline(never)]
    fn remove_if_present(&mut self, key: Key) {
        if let Some(guid) = self.column.take(key) {
            self.index.remove(guid);
        }
    }

    /// Gives the entity a GUID if it has none and the policy wants one for every entity.
    #[inline]
    pub fn apply_policy(&mut self, id: EntityId) {
        if !matches!(self.policy, GuidPolicy::OnDemand) {
            self.ensure(id, None);
        }
    }

    /// Returns the entity's GUID, after generating one if it has none.
    ///
    /// `tick` is the simulation tick that is running, if any. Under [`GuidPolicy::OnDemand`], a
    /// GUID made during a tick is not random but depends only on the id and the tick, so that
    /// simulating the tick again gives the same GUID.
    #[inline(never)]
    pub fn ensure(&mut self, id: EntityId, tick: Option<u64>) -> Uuid {
        let mut drawn_for_tick = 0;
        loop {
            if let Some(guid) = self.of(id) {
                return guid;
            }
            let guid = match tick {
                Some(tick) if self.policy == GuidPolicy::OnDemand => {
                    let seed = (u128::from(tick) << 64 | u128::from(id.to_bits())) ^ TICK_SALT;
                    GuidPolicy::Seeded(seed).draw(&mut drawn_for_tick)
                }
                _ => self.policy.draw(&mut self.drawn),
            };
            // A seeded GUID may be taken, by an entity that was inserted from a later version of
            // the world. The loop then draws the next.
            if self.find(guid).is_none() {
                self.set(id, guid);
            }
        }
    }

    /// Skips the seeded GUIDs that `other` has drawn, if both have the same policy and seed. After
    /// an undo or a merge, that keeps a GUID from being drawn a second time.
    pub fn catch_up_with(&mut self, other: &Self) {
        if self.policy == other.policy {
            self.drawn = self.drawn.max(other.drawn);
        }
    }

    pub fn measure(&self, meter: &mut Meter) {
        self.column.as_any().tree().measure(meter);
        meter.enter_map(&self.index);
    }

    /// Panics unless the index mirrors the column, and the policy is met.
    #[cfg(test)]
    pub fn check(&self, roster: &super::roster::Roster) {
        let keys = self.column.as_any().check();
        assert_eq!(keys.len(), self.index.len());
        assert!(self.policy == GuidPolicy::OnDemand || keys.len() == roster.len());
        for key in keys {
            let holder = self.find(*self.column.get(key).unwrap());
            assert!(holder.is_some() && holder == roster.occupant(key));
        }
    }
}

impl PartialEq for Guids {
    fn eq(&self, other: &Self) -> bool {
        self.column.as_any().same(&other.column)
    }
}
