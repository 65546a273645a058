//! The edits that reproduce another world's ids and GUIDs, for the applier in `change` and for
//! files.

use super::State;
use super::free_list::End;
use crate::error::Error;
use crate::id::{EntityId, IdPolicy, Key};

impl State {
    /// Sets the latest generation of an index, though not below its occupant's. Tells whether the
    /// policy has such an index and generation.
    pub fn restore_latest(&mut self, index: u32, latest: Option<u32>) -> bool {
        let roster = &mut self.roster;
        let key = Key::spawned(index);
        let policy = roster.policy();
        let fits = latest <= Some(policy.max_generation()) || policy == IdPolicy::Packed24x8;
        if !fits || !policy.indexes().contains(&index) {
            return false;
        }
        roster.allocator.restore(key, latest);
        roster.occupant(key).into_iter().for_each(|occupant| roster.allocator.occupy(occupant));
        true
    }

    /// Makes sure that a spawned id is never issued, as if its entity had been despawned.
    #[cfg(feature = "files")]
    pub fn reserve(&mut self, id: EntityId) {
        let key = id.key();
        if self.roster.allocator.latest(key) < Some(id.generation()) {
            // An id that the policy does not have is never issued anyway.
            _ = self.restore_latest(key.spawned_index(), Some(id.generation()));
        }
    }

    /// Sends free indexes to the ends of the queue, and sets how far the seeded GUIDs have come.
    pub fn restore_progress(&mut self, [front, back]: [&[u32]; 2], guids_drawn: Option<u64>) {
        for (indexes, end) in [(front, End::Front), (back, End::Back)] {
            indexes
                .iter()
                .for_each(|&it| self.roster.allocator.free.requeue(Key::spawned(it), end));
        }
        self.guids.drawn = guids_drawn.unwrap_or(self.guids.drawn);
    }

    /// Inserts entities, and takes the GUIDs from the occupants of `cleared`. Then `assign` sets
    /// GUIDs, and only after that does the policy draw one for any of them that has none.
    ///
    /// After an error some may lack a GUID that the policy demands, so the state must be dropped.
    pub fn restore_entities<E: From<(EntityId, Error)>>(
        &mut self,
        ids: &[EntityId],
        cleared: impl Iterator<Item = Key> + Clone,
        assign: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        for &id in ids {
            self.roster.insert(id).map_err(|error| (id, error))?;
        }
        cleared.clone().for_each(|key| self.guids.remove(key));
        assign(self)?;
        let cleared = cleared.filter_map(|key| self.roster.occupant(key));
        ids.iter().copied().chain(cleared).for_each(|id| self.guids.apply_policy(id));
        Ok(())
    }
}
