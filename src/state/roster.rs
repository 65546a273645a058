//! The *roster* of a world: the set of its living entities, and the allocator of new ids.
//!
//! A *key* is an id without its generation, and its *occupant* is the living entity that has the
//! key. The roster stores the generation and the [`Signature`] of each occupant, in pages of 128
//! keys. The signature is the set of component columns in which the entity may have a value.
//!
//! A vacant key keeps a *stale* signature, left by an earlier occupant or shared by its whole page.
//! Adding an entity returns that signature, so that the caller can skip writing an equal one.

use super::allocator::Allocator;
use super::occupants::Occupants;
use super::signature::Signature;
use crate::error::Error;
use crate::id::{EntityId, Group, IdPolicy, Key, Origin, PAGE_LEN, PageIds};
use crate::storage::{AnyTree, Leaf, Mask, Meter, Tree};

/// The living ids, and the allocator of new ids. `==` compares only the living ids.
#[derive(Clone)]
pub struct Roster {
    occupants: Tree<Occupants>,
    /// The number of living entities.
    len: usize,
    /// An id that has any of these bits set takes the slow path of [`key_of`](Self::key_of). At
    /// first only the spawned ids of generation 0 take the fast path. Once an entity of a higher
    /// generation has lived, it may occupy the key of such an id, so all bits are set.
    slow_path_bits: u64,
    pub(super) allocator: Allocator,
}

impl Roster {
    pub fn new(policy: IdPolicy) -> Self {
        let slow_path_bits = EntityId::GENERATION_AND_TOP_BITS;
        let allocator = Allocator::new(policy);
        Self { occupants: Tree::default(), len: 0, slow_path_bits, allocator }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn policy(&self) -> IdPolicy {
        self.allocator.policy()
    }

    #[inline]
    pub fn occupants(&self) -> &Tree<Occupants> {
        &self.occupants
    }

    #[inline]
    pub fn contains(&self, id: EntityId) -> bool {
        self.page_of(id).is_some()
    }

    /// The key at which to read the components of `id`, or `None` if another generation occupies
    /// it.
    ///
    /// The key of a dead id may be returned too if it is vacant. That is harmless, since no column
    /// has a value at a vacant key, and it saves the look-up until some index has been reused.
    #[inline]
    pub fn key_of(&self, id: EntityId) -> Option<Key> {
        if id.to_bits() & self.slow_path_bits == 0 {
            return Some(id.spawned_key());
        }
        // The key of a custom or unique id is the whole id, so no other entity can occupy it.
        if !id.has_generation() {
            return Some(id.key());
        }
        let key = id.spawned_key();
        let generation = self.occupants.page(key.page())?.generations()[key.offset()];
        (generation == id.generation()).then_some(key)
    }

    /// The living entity that has this key.
    #[inline]
    pub fn occupant(&self, key: Key) -> Option<EntityId> {
        Some(self.occupants.page_containing(key)?.id(key))
    }

    /// The columns in which `id` may have a value, or `None` if the entity is not alive.
    #[inline]
    pub fn signature(&self, id: EntityId) -> Option<Signature> {
        Some(self.page_of(id)?.signature(id.key().offset()))
    }

    /// Sets the signature of the living entity at `key`.
    pub(super) fn set_signature(&mut self, key: Key, signature: Signature) {
        match self.occupants.page_in_place(key.page()) {
            Some(page) => page.set_signature(key.offset(), signature),
            None => self.occupants.entry(key.page()).set_signature(key.offset(), signature),
        }
    }

    /// Gives all these living entities the same signature, a page at a time.
    pub(super) fn set_signatures(&mut self, ids: &[EntityId], signature: Signature) {
        for ids in ids.chunk_by(|a, b| a.key().page() == b.key().page()) {
            let mut offsets = Mask::EMPTY;
            ids.iter().for_each(|id| offsets.insert(id.key().offset()));
            self.occupants.entry(ids[0].key().page()).set_signatures(offsets, signature);
        }
    }

    /// Adds an entity with a new id. Returns the id and the stale signature at its key, or `None`
    /// if the policy has run out of ids.
    #[inline]
    pub fn spawn(&mut self, group: Group) -> Option<(EntityId, Signature)> {
        let id = match self.allocator.is_unique() {
            true => self.unused_unique(group),
            false => self.allocator.issue(group)?,
        };
        Some((id, self.add_occupant(id)))
    }

    /// Adds `count` entities, or fewer if the policy runs out of ids, and appends their ids to
    /// `ids`.
    pub fn spawn_many(&mut self, group: Group, count: usize, ids: &mut Vec<EntityId>) {
        let wanted = ids.len() + count;
        while ids.len() < wanted {
            // Fast path: fill a whole page of never-used ids at once.
            if wanted - ids.len() >= PAGE_LEN
                && let Some(number) = self.allocator.issue_page(group)
            {
                *self.occupants.entry(number) = Occupants::full();
                self.len += PAGE_LEN;
                let page = PageIds::new(number);
                ids.extend((0..PAGE_LEN).map(|offset| page.id(offset, 0)));
            } else {
                let Some((id, _)) = self.spawn(group) else { return };
                ids.push(id);
            }
        }
    }

    /// Adds an entity with the given id, and returns the stale signature at its key. Fails if the
    /// policy forbids the id, or the key is occupied.
    pub fn insert(&mut self, id: EntityId) -> Result<Signature, Error> {
        let policy = self.policy();
        if !policy.admits(id) {
            return Err(Error::InvalidId { id, policy });
        }
        if let Some(occupant) = self.occupant(id.key()) {
            return Err(Error::IdTaken { id, occupant });
        }
        if id.origin() == Origin::Spawned {
            self.allocator.occupy(id);
        }
        Ok(self.add_occupant(id))
    }

    /// Removes `id` if it is alive, and returns whether it was.
    ///
    /// `clear` is given the entity's signature, and must remove its components. It runs before the
    /// id is removed, so a destructor that panics leaves no component without an entity.
    #[inline(always)]
    pub fn remove(&mut self, id: EntityId, clear: impl FnOnce(Signature)) -> bool {
        let key = id.key();
        // `page_in_place` is the fast path, for a page that no other version shares.
        let page = match self.occupants.page_in_place(key.page()) {
            Some(page) => page,
            None => match self.occupants.unshare_page_containing(key) {
                Some(page) => page,
                None => return false,
            },
        };
        if !page.holds(key.offset(), id.generation()) {
            return false;
        }
        clear(page.signature(key.offset()));
        page.remove(key.offset());
        if page.is_empty() {
            self.drop_page(key.page());
        }
        self.len -= 1;
        if id.origin() == Origin::Spawned {
            self.allocator.vacate(key);
        }
        true
    }

    /// For each key whose occupant differs, in ascending order: its occupant here, and in `other`.
    pub fn differences<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (Option<EntityId>, Option<EntityId>)> {
        let pages = <dyn AnyTree>::unshared(&self.occupants, &other.occupants);
        let keys = pages.flat_map(move |number| {
            let empty = Occupants::default();
            let ours = self.occupants.page(number).unwrap_or(&empty);
            ours.offsets_unlike(other.occupants.page(number).unwrap_or(&empty)).keys(number)
        });
        keys.map(|key| (self.occupant(key), other.occupant(key)))
    }

    /// Makes sure that this roster never issues an id that `other` has issued. The cost is
    /// proportional to the difference between the allocators, or to their size if the policies differ.
    /// It does nothing if this roster's policy cannot hold the ids of the other.
    pub fn skip_ids_of(&mut self, other: &Self) {
        let is_occupied = |key| self.occupants.contains(key);
        if self.allocator.policy() == other.policy() {
            self.allocator.catch_up_with(&other.allocator, is_occupied);
        } else if let Ok(converted) = other.allocator.converted_to(self.allocator.policy()) {
            self.allocator.catch_up_with(&converted, is_occupied);
        }
    }

    /// A cheaper [`skip_ids_of`](Self::skip_ids_of), for when `later` has already issued or skipped
    /// every id that this roster has. The cost is proportional to the difference between the living
    /// entities, however far apart the allocators are. Undo and redo use this.
    pub fn resume_ids_after(&mut self, later: &Self) {
        if self.policy() != later.policy() {
            return self.skip_ids_of(later);
        }
        // Adopt the later allocator, and correct which of its indexes are occupied.
        let mut allocator = later.allocator.clone();
        for occupants in self.differences(later) {
            match occupants {
                (Some(id), _) if id.origin() == Origin::Spawned => allocator.occupy(id),
                (None, Some(id)) if id.origin() == Origin::Spawned => allocator.vacate(id.key()),
                _ => {}
            }
        }
        self.allocator = allocator;
    }

    /// Switches to another id policy, and keeps all ids. Fails, changing nothing, if the policy
    /// cannot hold an id that has been issued.
    pub fn set_policy(&mut self, policy: IdPolicy) -> Result<(), Error> {
        let converted = self.allocator.converted_to(policy);
        let mut allocator = converted.map_err(|id| Error::InvalidId { id, policy })?;
        let living = <dyn AnyTree>::keys(&self.occupants).filter_map(|key| self.occupant(key));
        living.filter(|id| id.origin() == Origin::Spawned).for_each(|id| allocator.occupy(id));
        self.allocator = allocator;
        Ok(())
    }

    pub fn allocator(&self) -> &Allocator {
        &self.allocator
    }

    pub fn measure(&self, meter: &mut Meter) {
        <dyn AnyTree>::measure(&self.occupants, meter);
        self.allocator.measure(meter);
    }

    /// The page that holds `id`, or `None` if the entity is not alive.
    #[inline]
    fn page_of(&self, id: EntityId) -> Option<&Occupants> {
        let key = id.key();
        self.occupants.page(key.page()).filter(|page| page.holds(key.offset(), id.generation()))
    }

    /// Makes `id` the occupant of its key, which must be vacant. Returns the stale signature there.
    #[inline(always)]
    fn add_occupant(&mut self, id: EntityId) -> Signature {
        let key = id.key();
        let generation = id.generation();
        if generation != 0 {
            self.slow_path_bits = u64::MAX;
        }
        self.len += 1;
        match self.occupants.page_in_place(key.page()) {
            Some(page) => page.insert(key.offset(), generation),
            None => self.occupants.entry(key.page()).insert(key.offset(), generation),
        }
    }

    /// Frees a page that has just lost its last occupant.
    #[cold]
    fn drop_page(&mut self, number: u64) {
        *self.occupants.entry(number) = Occupants::default();
        self.occupants.prune(number);
    }

    /// Draws ids from the process-wide counter until one is vacant. An id can be taken before the
    /// counter reaches it, if it was parsed from text and inserted.
    fn unused_unique(&self, group: Group) -> EntityId {
        loop {
            let id = EntityId::unique(group);
            if !self.occupants.contains(id.key()) {
                return id;
            }
        }
    }

    /// Panics unless the count and the allocator agree with the living ids.
    #[cfg(test)]
    pub fn check(&self) {
        let tree: &dyn AnyTree = &self.occupants;
        tree.check();
        let mut ids: Vec<_> = tree.keys().filter_map(|key| self.occupant(key)).collect();
        assert_eq!(ids.len(), self.len);
        assert!(ids.iter().all(|&id| self.policy().admits(id)));
        assert!(ids.iter().all(|&id| self.key_of(id) == Some(id.key())));
        ids.retain(|id| id.origin() == Origin::Spawned);
        self.allocator.check(&ids);
    }
}

impl PartialEq for Roster {
    fn eq(&self, other: &Self) -> bool {
        self.len == other.len && self.differences(other).next().is_none()
    }
}
