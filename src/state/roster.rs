//! Which ids are alive in a world.

use super::allocator::Allocator;
use super::occupants::Occupants;
use super::signature::Signature;
use crate::error::Error;
use crate::id::{EntityId, Group, IdPolicy, Key, Origin, PAGE_LEN, PageIds};
use crate::storage::{AnyTree, Leaf, Mask, Meter, Tree};

/// The living ids, and the allocator of new ones.
#[derive(Clone)]
pub struct Roster {
    occupants: Tree<Occupants>,
    len: usize,
    /// An id with none of these bits cannot be stale, so [`key_of`](Self::key_of) need not look up
    /// its generation. Once some index has been used twice, all bits are set.
    doubtful_bits: u64,
    pub(super) allocator: Allocator,
}

impl Roster {
    pub fn new(policy: IdPolicy) -> Self {
        let doubtful_bits = EntityId::UNUSUAL_BITS;
        let allocator = Allocator::new(policy);
        Self { occupants: Tree::default(), len: 0, doubtful_bits, allocator }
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

    /// The key at which to read this id's values, or `None` if another generation occupies it.
    ///
    /// It does not tell whether the key is occupied at all, since a column has no value at a vacant
    /// key. So it needs no look-up until some index has been used twice.
    #[inline]
    pub fn key_of(&self, id: EntityId) -> Option<Key> {
        if id.to_bits() & self.doubtful_bits == 0 {
            return Some(id.spawned_key());
        }
        if !id.has_generation() {
            return Some(id.key());
        }
        let key = id.spawned_key();
        (self.occupants.page(key.page())?.generations()[key.offset()] == id.generation())
            .then_some(key)
    }

    #[inline]
    pub fn occupant(&self, key: Key) -> Option<EntityId> {
        Some(self.occupants.page_containing(key)?.id(key))
    }

    /// `None` if the id is not alive.
    #[inline]
    pub fn signature(&self, id: EntityId) -> Option<Signature> {
        Some(self.page_of(id)?.signature(id.key().offset()))
    }

    /// The key must be a living entity's.
    pub(super) fn set_signature(&mut self, key: Key, signature: Signature) {
        match self.occupants.page_in_place(key.page()) {
            Some(page) => page.set_signature(key.offset(), signature),
            None => self.occupants.entry(key.page()).set_signature(key.offset(), signature),
        }
    }

    /// The same for many, page by page.
    pub(super) fn set_signatures(&mut self, ids: &[EntityId], signature: Signature) {
        for ids in ids.chunk_by(|a, b| a.key().page() == b.key().page()) {
            let mut offsets = Mask::EMPTY;
            ids.iter().for_each(|id| offsets.insert(id.key().offset()));
            self.occupants.entry(ids[0].key().page()).set_signatures(offsets, signature);
        }
    }

    /// A new id, with the signature that was left at its key. `None` if the policy is full.
    #[inline]
    pub fn spawn(&mut self, group: Group) -> Option<(EntityId, Signature)> {
        let id = match self.policy() {
            IdPolicy::Unique => self.unused_unique(group),
            _ => self.allocator.issue(group)?,
        };
        Some((id, self.enter(id)))
    }

    /// Adds up to `count` new ids to `ids`: fewer only if the policy is full. Those that were never
    /// used go in a page at a time.
    pub fn spawn_many(&mut self, group: Group, count: usize, ids: &mut Vec<EntityId>) {
        let wanted = ids.len() + count;
        while ids.len() < wanted {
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

    /// Returns the signature that was left at the key, by a neighbour or an earlier occupant.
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
        Ok(self.enter(id))
    }

    /// Removes an id if it is alive, and tells whether it was. `clear` is first given its
    /// signature, so that a destructor that panics leaves no value without an entity.
    #[inline(always)]
    pub fn remove(&mut self, id: EntityId, clear: impl FnOnce(Signature)) -> bool {
        let key = id.key();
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

    /// The keys whose occupants differ, in ascending order, with the occupant on each side.
    pub fn differences<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (Option<EntityId>, Option<EntityId>)> {
        let keys =
            <dyn AnyTree>::unshared(&self.occupants, &other.occupants).flat_map(move |number| {
                let empty = Occupants::default();
                let [a, b] = [self, other].map(|it| it.occupants.page(number).unwrap_or(&empty));
                a.offsets_unlike(b).keys(number)
            });
        keys.map(|key| (self.occupant(key), other.occupant(key)))
    }

    /// Makes sure that no id that `other` has issued is issued here. Costs what differs between
    /// the two allocators. Rosters of different policies have nothing to tell each other.
    pub fn skip_ids_of(&mut self, other: &Self) {
        if self.policy() == other.policy() {
            self.allocator.catch_up_with(&other.allocator, |key| self.occupants.contains(key));
        }
    }

    /// Like [`skip_ids_of`](Self::skip_ids_of), where `later` has seen every id that this
    /// roster has. Costs only what differs among the living, however far the allocators are apart.
    pub fn resume_ids_after(&mut self, later: &Self) {
        if self.policy() != later.policy() {
            return;
        }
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

    pub fn allocator(&self) -> &Allocator {
        &self.allocator
    }

    pub fn measure(&self, meter: &mut Meter) {
        <dyn AnyTree>::measure(&self.occupants, meter);
        self.allocator.measure(meter);
    }

    /// The page of a living id.
    #[inline]
    fn page_of(&self, id: EntityId) -> Option<&Occupants> {
        let key = id.key();
        self.occupants.page(key.page()).filter(|page| page.holds(key.offset(), id.generation()))
    }

    #[inline(always)]
    fn enter(&mut self, id: EntityId) -> Signature {
        let key = id.key();
        let generation = id.generation();
        if generation != 0 {
            self.doubtful_bits = u64::MAX;
        }
        self.len += 1;
        match self.occupants.page_in_place(key.page()) {
            Some(page) => page.insert(key.offset(), generation),
            None => self.occupants.entry(key.page()).insert(key.offset(), generation),
        }
    }

    #[cold]
    fn drop_page(&mut self, number: u64) {
        *self.occupants.entry(number) = Occupants::default();
        self.occupants.prune(number);
    }

    /// The next unique id that is vacant. One that was parsed from text and inserted can be an id
    /// that the counter has yet to reach.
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
        assert!(
            ids.iter().all(|&id| self.policy().admits(id) && self.key_of(id) == Some(id.key()))
        );
        ids.retain(|id| id.origin() == Origin::Spawned);
        self.allocator.check(&ids);
    }
}

impl PartialEq for Roster {
    fn eq(&self, other: &Self) -> bool {
        self.len == other.len && self.differences(other).next().is_none()
    }
}
