//! The GUIDs of a world, in both directions.

use uuid::Uuid;

use crate::error::Error;
use crate::id::{EntityId, GuidPolicy, Key};
use crate::storage::{Column, MeasuredMap, Meter};

#[derive(Clone, Default)]
pub struct Guids {
    policy: GuidPolicy,
    /// How far a seeded sequence has come.
    pub(super) drawn: u64,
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

    pub fn find(&self, guid: Uuid) -> Option<EntityId> {
        self.index.get(&guid).copied()
    }

    #[inline]
    pub fn of(&self, id: EntityId) -> Option<Uuid> {
        self.column.get(id.key()).copied()
    }

    /// Refuses a GUID that an entity other than `id` has.
    pub fn check_free(&self, id: EntityId, guid: Uuid) -> Result<(), Error> {
        match self.find(guid) {
            Some(holder) if holder != id => Err(Error::DuplicateGuid { id, guid, holder }),
            _ => Ok(()),
        }
    }

    /// Sets a GUID that [is free](Self::check_free).
    pub fn set(&mut self, id: EntityId, guid: Uuid) {
        if self.of(id) != Some(guid) {
            self.remove(id.key());
            self.column.set(id.key(), guid);
            self.index.insert(guid, id);
        }
    }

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
            self.ensure(id);
        }
    }

    /// The entity's GUID, which is drawn now if it has none.
    #[inline(never)]
    pub fn ensure(&mut self, id: EntityId) -> Uuid {
        self.ensure_with(id, |guids| guids.policy.draw(&mut guids.drawn))
    }

    /// Like [`ensure`](Self::ensure), but a new GUID depends only on the id and the tick, so that
    /// simulating the tick again gives the same one.
    pub fn derive(&mut self, id: EntityId, tick: u64) -> Uuid {
        // The constant keeps these sequences apart from those of the seeds that people choose.
        const SALT: u128 = u128::from_be_bytes(*b"stillframe.guids");
        let seed = (u128::from(tick) << 64 | u128::from(id.to_bits())) ^ SALT;
        let mut drawn = 0;
        self.ensure_with(id, |_| GuidPolicy::Seeded(seed).draw(&mut drawn))
    }

    fn ensure_with(&mut self, id: EntityId, mut draw: impl FnMut(&mut Self) -> Uuid) -> Uuid {
        loop {
            if let Some(guid) = self.of(id) {
                return guid;
            }
            // The next of a seeded sequence can be taken, by an entity from a later version.
            let guid = draw(self);
            if self.find(guid).is_none() {
                self.set(id, guid);
            }
        }
    }

    /// Makes sure that no GUID that `other` has drawn is drawn here.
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
