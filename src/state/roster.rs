//! The *roster* of a world: the set of its living entities, and the allocator of new ids.
//!
//! A *key* is an id without its generation, and its *occupant* is the living entity that has the
//! key. The roster stores the generation and the [`Signature`] of each occupant.
//! The signature is the set of component columns in which the entity may have a value.
//!
//! A vacant key keeps a *stale* signature, left by an earlier occupant or shared by its whole page.
//! Adding an entity returns that signature, so that the caller can skip writing an equal one.

use super::allocator::Allocator;
use super::kinds::KindOf;
use super::occupants::{Details, Occupants};
use super::signature::Signature;
use crate::error::Error;
use crate::id::{EntityId, Group, IdPolicy, IdSequence, Key, Origin, PAGE_LEN};
use crate::storage::{AnyTree, Mask, Meter};

/// The living ids, and the allocator of new ids. `==` compares only the living ids.
#[derive(Clone)]
pub struct Roster {
    occupants: Occupants,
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
        Self { occupants: Occupants::default(), len: 0, slow_path_bits, allocator }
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
    pub fn occupants(&self) -> &Occupants {
        &self.occupants
    }

    #[inline]
    pub fn contains(&self, id: EntityId) -> bool {
        self.details_of(id).is_some()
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
        let details = self.occupants.candidate(key.block())?.payload.page(key.page());
        let generation = details.generation(key.offset());
        (generation == id.generation()).then_some(key)
    }

    /// The living entity that has this key.
    #[inline]
    pub fn occupant(&self, key: Key) -> Option<EntityId> {
        let details = self.occupants.block_containing(key)?.payload.page(key.page());
        Some(key.id(details.generation(key.offset())))
    }

    /// The columns in which `id` may have a value, or `None` if the entity is not alive.
    #[inline]
    pub fn signature(&self, id: EntityId) -> Option<Signature> {
        Some(self.details_of(id)?.signature(id.key().offset()))
    }

    /// Sets the signature of the living entity at `key`.
    pub(super) fn set_signature(&mut self, key: Key, signature: Signature) {
        self.set_signatures_in_page(key, Mask::only(key.offset()), signature);
    }

    /// Adds columns to the signatures of the living entities at some offsets of a page. It copies
    /// nothing if they have them already.
    pub(super) fn widen_signatures(&mut self, number: u64, offsets: Mask, added: Signature) {
        if offsets.is_empty() {
            return;
        }
        let first = Key::new(number, offsets.lowest());
        let block = self.occupants.block_containing(first).expect("the entity is alive");
        if !block.payload.page(number).all_include(offsets, added) {
            let block = self.occupants.block_containing_mut(first).expect("it was just found");
            let occupied = block.masks.of_page(number);
            block.payload.page_mut(number).widen_signatures(offsets, occupied, added);
        }
    }

    /// Sets the signature at some occupied offsets of the page of `key`, which is one of them.
    #[inline]
    fn set_signatures_in_page(&mut self, key: Key, offsets: Mask, signature: Signature) {
        let block = self.occupants.block_containing_mut(key).expect("the entity is alive");
        let occupied = block.masks.of_page(key.page());
        block.payload.page_mut(key.page()).set_signatures(offsets, occupied, signature);
    }

    /// Gives all these living entities the same signature, a page at a time.
    pub(super) fn set_signatures(&mut self, ids: &[EntityId], signature: Signature) {
        for ids in ids.chunk_by(|a, b| a.key().page() == b.key().page()) {
            let mut offsets = Mask::EMPTY;
            ids.iter().for_each(|id| offsets.insert(id.key().offset()));
            self.set_signatures_in_page(ids[0].key(), offsets, signature);
        }
    }

    /// Adds an entity with a new id. Returns the id and the stale signature at its key, or `None`
    /// if the policy has run out of ids.
    #[inline]
    pub fn spawn(&mut self, group: Group, kind: &KindOf) -> Option<(EntityId, Signature)> {
        let id = match self.allocator.is_unique() {
            true => self.unused_unique(group, kind),
            false => self.allocator.issue(group, kind)?,
        };
        Some((id, self.add_occupant(id)))
    }

    /// Adds `count` entities, or fewer if the policy runs out of ids, and appends their ids to
    /// `ids`.
    pub fn spawn_many(
        &mut self,
        group: Group,
        kind: &KindOf,
        count: usize,
        ids: &mut Vec<EntityId>,
    ) {
        let wanted = ids.len() + count;
        while ids.len() < wanted {
            // Free indexes are reused first. Those of one page are taken at once, and so is a whole
            // page of never-used ones.
            let old_len = ids.len();
            self.allocator.reissue_page(group, kind, wanted - old_len, ids);
            if ids.len() > old_len {
                ids[old_len..].iter().for_each(|&id| _ = self.add_occupant(id));
            } else if wanted - ids.len() >= PAGE_LEN
                && let Some(number) = self.allocator.issue_page(group, kind)
            {
                let block = self.occupants.entry(Key::new(number, 0));
                block.masks.insert_all(number, Mask::FULL);
                *block.payload.page_mut(number) = Details::default();
                self.len += PAGE_LEN;
                let mut page = IdSequence::starting_at(Key::new(number, 0));
                ids.extend((0..PAGE_LEN).map(|_| page.next(0)));
            } else {
                let Some((id, _)) = self.spawn(group, kind) else { return };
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
        let Some(block) = self.occupants.block_containing_mut(key) else { return false };
        let details = block.payload.page(key.page());
        if details.generation(key.offset()) != id.generation() {
            return false;
        }
        clear(details.signature(key.offset()));
        block.masks.remove(key);
        if block.masks.count() == 0 {
            self.occupants.prune(key.block());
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
            self.occupants.page(number).offsets_unlike(&other.occupants.page(number)).keys(number)
        });
        keys.map(|key| (self.occupant(key), other.occupant(key)))
    }

    /// Makes sure that this roster never issues an id that `other` has issued. The cost is
    /// proportional to the difference between the allocators, or to their size if the policies
    /// differ. It does nothing if this roster's policy cannot hold the ids of the other.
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

    /// The details of the page that holds `id`, or `None` if the entity is not alive.
    #[inline]
    fn details_of(&self, id: EntityId) -> Option<&Details> {
        let key = id.key();
        let details = self.occupants.block_containing(key)?.payload.page(key.page());
        (details.generation(key.offset()) == id.generation()).then_some(details)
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
        let block = match self.occupants.block_in_place(key) {
            Some(block) => block,
            None => self.occupants.entry(key),
        };
        block.masks.insert(key);
        let details = block.payload.page(key.page());
        let stale_signature = details.signature(key.offset());
        if details.generation(key.offset()) != generation {
            block.payload.page_mut(key.page()).set_generation(key.offset(), generation);
        }
        stale_signature
    }

    /// Draws ids from the process-wide counters until one is vacant. An id can be taken before the
    /// counter reaches it, if it was parsed from text and inserted.
    fn unused_unique(&self, group: Group, kind: &KindOf) -> EntityId {
        loop {
            // A small world gets its ids in order, as with counted ones.
            let id = match self.len < PAGE_LEN {
                true => EntityId::unique(group),
                false => EntityId::unique_of_kind(group, kind.total_digest()),
            };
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
