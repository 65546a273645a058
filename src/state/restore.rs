//! The edits of a [`State`] that reproduce another world's ids and GUIDs, or keep clear of them.
//!
//! Loading, merging and undo use these to control which ids and GUIDs a world issues next.
//!
//! A spawned id is an *index* and a *generation*, which rises each time the index is reused. A
//! *key* is an id without its generation, and its *occupant* is the living entity there.

use uuid::Uuid;

use super::free_list::End;
use super::{KindChanges, State};
use crate::error::Error;
use crate::id::{EntityId, IdPolicy, Key};

impl State {
    /// Switches to another id policy. Fails, changing nothing, if that cannot hold an issued id.
    pub fn set_id_policy(&mut self, policy: IdPolicy) -> Result<(), Error> {
        self.roster.set_policy(policy)
    }

    /// Makes spawns take unique ids or counted ones, as far as the id policy leaves the choice.
    pub fn prefer_unique_ids(&mut self, is_preferred: bool) {
        self.roster.allocator.prefers_unique = is_preferred;
    }

    /// Makes sure that this state never issues an id or a GUID that `other` has issued. The cost is
    /// proportional to the difference between the two allocators.
    pub fn skip_ids_of(&mut self, other: &Self) {
        self.roster.skip_ids_of(&other.roster);
        self.guids.catch_up_with(&other.guids);
    }

    /// Continues to issue ids and GUIDs from where `later` stopped. `later` must have issued or
    /// skipped every id that this state has issued. Undo and redo use this as a cheaper
    /// `skip_ids_of`.
    pub fn resume_ids_after(&mut self, later: &Self) {
        self.roster.resume_ids_after(&later.roster);
        self.guids.catch_up_with(&later.guids);
    }

    /// Makes this state issue the same ids and GUIDs as `equal`, which must have the same living
    /// entities and GUIDs. An undo history uses this to replace a step's values and keep the step's
    /// allocator.
    pub fn issue_ids_as(&mut self, equal: &Self) {
        debug_assert!(self.roster == equal.roster && self.guids == equal.guids);
        self.roster.allocator = equal.roster.allocator.clone();
        self.guids = equal.guids.clone();
    }

    /// Sets the highest generation that `index` has ever had, where `None` means never used. If the
    /// index is occupied, the result is at least the occupant's generation.
    ///
    /// Returns `false`, and changes nothing, if the id policy has no such index or generation.
    pub fn restore_latest(&mut self, index: u32, latest: Option<u32>) -> bool {
        let policy = self.roster.policy();
        // Under `Packed24x8` the allocator keeps counting after the generation in an id wraps.
        let fits = latest <= Some(policy.max_generation()) || policy == IdPolicy::Packed24x8;
        if !fits || !policy.indexes().contains(&index) {
            return false;
        }
        let key = Key::spawned(index);
        self.roster.allocator.restore(key, latest);
        // `restore` has marked the index as vacant, which is wrong if an entity lives there.
        if let Some(occupant) = self.roster.occupant(key) {
            self.roster.allocator.occupy(occupant);
        }
        true
    }

    /// Changes which kinds of entity own which blocks of ids. Fails, changing nothing, with the
    /// cause.
    pub fn restore_kinds(&mut self, changes: &KindChanges) -> Result<(), &'static str> {
        self.roster.allocator.restore_kinds(changes)
    }

    /// Makes sure that the spawned id `id` is never issued, as if its entity had been despawned.
    /// Loading JSON uses this for ids that values still refer to, though their entities were
    /// deleted from the file by hand.
    #[cfg(feature = "files")]
    pub fn reserve(&mut self, id: EntityId) {
        if self.roster.allocator.latest(id.key()) < Some(id.generation()) {
            // The result is ignored: an id outside the policy is never issued anyway.
            self.restore_latest(id.key().spawned_index(), Some(id.generation()));
        }
    }

    /// Reorders the queue of free indexes, if the id policy has a queue: moves each index of
    /// `front` to the front in turn, and then each index of `back` to the back.
    pub fn requeue(&mut self, front: &[u32], back: &[u32]) {
        for (indexes, end) in [(front, End::Front), (back, End::Back)] {
            for &index in indexes {
                self.roster.allocator.free.requeue(Key::spawned(index), end);
            }
        }
    }

    /// Inserts the entities `ids` without components, and then sets or removes each GUID in
    /// `guids`. An entry of `guids` whose key has no occupant is skipped. `guids_drawn` is the new
    /// position in the sequence of seeded GUIDs, if that changes.
    ///
    /// An error names the entity that was refused. The state must then be dropped, because some
    /// entities may lack a GUID that the policy demands.
    pub fn restore_entities(
        &mut self,
        ids: &[EntityId],
        guids: &[(Key, Option<Uuid>)],
        guids_drawn: Option<u64>,
    ) -> Result<(), (EntityId, Error)> {
        for &id in ids {
            self.roster.insert(id).map_err(|error| (id, error))?;
        }
        // All old GUIDs are removed first, so that two entities can swap theirs.
        for &(key, _) in guids {
            self.guids.remove(key);
        }
        for &(key, guid) in guids {
            if let Some((id, guid)) = self.roster.occupant(key).zip(guid) {
                self.set_guid(id, guid).map_err(|error| (id, error))?;
            }
        }
        // The policy fills the gaps last, so that it cannot generate a GUID that `guids` assigns.
        self.guids.drawn = guids_drawn.unwrap_or(self.guids.drawn);
        let changed = guids.iter().filter_map(|&(key, _)| self.roster.occupant(key));
        for id in ids.iter().copied().chain(changed) {
            self.guids.apply_policy(id);
        }
        Ok(())
    }
}
