//! Chooses the index of each spawn, and gives kinds their blocks.
//!
//! The blocks that no kind owns are *common*. They take the first page of ids of each [`Group`],
//! the first few entities of each kind, and every spawn under a policy other than
//! [`IdPolicy::ByKind`]. A spawn into a full group overflows into the next. `allocator.rs` defines
//! *fresh* and *free*.
//!
//! Stored replays are simulated again, so a policy must go on choosing the same ids for ever.

use super::allocator::Allocator;
use super::kinds::{KindChanges, KindOf};
use super::stretches::{NO_OWNER, Owner};
use crate::id::{BLOCK_LEN, EntityId, Group, IdPolicy, Key, Origin, PAGE_LEN};

/// A kind gets its first block after this many spawns in common blocks.
const FEWEST_COMMON_SPAWNS: usize = 4;
/// It takes one more for every this many kinds, so that many rare kinds do not each get a block.
const KINDS_PER_COMMON_SPAWN: usize = 4;
/// But it never takes more than this.
const MOST_COMMON_SPAWNS: usize = PAGE_LEN;

/// The number of blocks that 32-bit indexes have room for.
const BLOCK_COUNT: u32 = 1 << (u32::BITS - BLOCK_LEN.ilog2());

/// The index that a spawn is to take.
enum Next {
    Free(Key),
    Fresh(Key),
}

impl Allocator {
    /// Issues the next id for a kind in `group` or a later group. Returns `None` if there is none
    /// left.
    #[inline]
    pub fn issue(&mut self, group: Group, kind: &KindOf) -> Option<EntityId> {
        let group = self.policy().group(group);
        let owner = self.owner_for(group, kind);
        match owner.and_then(|owner| self.next_of(owner)) {
            Some(next) => Some(self.take(next)),
            None => self.issue_elsewhere(group, kind, owner),
        }
    }

    /// Issues an id for a kind that has no room in blocks of its own.
    #[inline(never)]
    fn issue_elsewhere(
        &mut self,
        group: Group,
        kind: &KindOf,
        owner: Option<Owner>,
    ) -> Option<EntityId> {
        let claimed = owner.and_then(|owner| self.claim_block(owner));
        // A copy in a common block would found a new kind when it is copied in turn.
        if claimed.is_none() && matches!(kind, KindOf::CopyOf(_)) {
            return self.issue(group, &KindOf::BARE);
        }
        let next = claimed.or_else(|| self.next_common(group)).or_else(|| self.next_left(group))?;
        Some(self.take(next))
    }

    #[inline(always)]
    fn take(&mut self, next: Next) -> EntityId {
        match next {
            Next::Free(key) => self.reissue(key),
            Next::Fresh(key) => {
                self.extend_used_prefix(key, 1);
                key.id(0)
            }
        }
    }

    /// Issues a whole page of fresh ids at once, and returns the page number. Returns `None` unless
    /// repeated calls of [`issue`](Self::issue) would have issued exactly those ids.
    pub fn issue_page(&mut self, group: Group, kind: &KindOf) -> Option<u64> {
        let group = self.policy().group(group);
        if self.is_unique() {
            return None;
        }
        let next = match self.owner_for(group, kind) {
            Some(owner) => self.next_of(owner),
            None => self.next_common(group),
        };
        let Some(Next::Fresh(first)) = next else { return None };
        let last_index = Key::new(first.page(), PAGE_LEN - 1).spawned_index();
        let is_whole = first.offset() == 0
            && last_index <= *self.policy().indexes().end()
            && self.latest.mask(first.page()).is_empty();
        is_whole.then(|| {
            self.extend_used_prefix(first, PAGE_LEN as u32);
            first.page()
        })
    }

    /// Appends to `ids` the next ids of a kind that reuse the indexes of one page, at most `count`.
    /// They are what repeated calls of [`issue`](Self::issue) would have issued. There may be none.
    pub fn reissue_page(
        &mut self,
        group: Group,
        kind: &KindOf,
        count: usize,
        ids: &mut Vec<EntityId>,
    ) {
        if !self.is_unique()
            && let Some(owner) = self.owner_for(self.policy().group(group), kind)
            && let Some((number, offsets)) = self.free.take_from_page(owner, count)
        {
            ids.extend(offsets.keys(number).map(|key| self.next_generation(key)));
        }
    }

    /// Whether `count` more spawns are certain to succeed, in any groups. A `false` proves nothing.
    ///
    /// Every group overflows towards the policy's highest indexes, so it is enough that the highest
    /// `count` indexes are fresh.
    pub fn has_room_for(&self, count: usize) -> bool {
        let last = *self.policy().indexes().end();
        let last_group = Group::of(last);
        let first = u32::try_from(count).ok().and_then(|count| last.checked_sub(count));
        let Some(first) = first.filter(|&first| Group::of(first) == last_group) else {
            return false;
        };
        let is_unused_from = |first| self.latest.first_from(Key::spawned(first)).is_none();
        match self.policy() {
            IdPolicy::ByKind => {
                self.stretches.ends_before(last_group) && is_unused_from(last_group.first_index())
            }
            _ => self.stretches.prefix(first).end <= first.into() && is_unused_from(first),
        }
    }

    /// Changes the kinds and the owners of blocks. Fails, changing nothing, unless the result is
    /// valid.
    pub fn restore_kinds(&mut self, changes: &KindChanges) -> Result<(), &'static str> {
        if self.policy() != IdPolicy::ByKind {
            return Err("it has kinds, which only the id policy `by_kind` has");
        }
        let mut new = self.clone();
        new.kinds = self.kinds.with(changes).ok_or("the kinds are too many, or one is missing")?;
        // All blocks are given up first, since one may pass from a kind to another.
        let outdated = self.kinds.changes_since(&new.kinds).unwrap_or_default().changed;
        for &block in outdated.iter().flat_map(|(_, kind)| &kind.blocks) {
            new.set_owner(block, NO_OWNER);
        }
        for (owner, kind) in new.kinds.changes_since(&self.kinds).unwrap_or_default().changed {
            for block in kind.blocks {
                if block >= BLOCK_COUNT || new.stretches.get(first_index(block)).owner != NO_OWNER {
                    return Err("a kind has a block that does not exist, or that is taken");
                }
                new.set_owner(block, owner);
            }
        }
        *self = new;
        Ok(())
    }

    /// The number of the kind, if kinds count for a spawn in `group`.
    #[inline]
    fn owner_for(&mut self, group: Group, kind: &KindOf) -> Option<Owner> {
        let first_block = self.stretches.get(group.first_index());
        let is_small = (first_block.used as usize) < PAGE_LEN && first_block.owner == NO_OWNER;
        if self.policy() != IdPolicy::ByKind || is_small {
            return None;
        }
        let stretches = &self.stretches;
        self.kinds.number(group, kind, |original| match original.origin() {
            Origin::Spawned => stretches.get(original.key().spawned_index()).owner,
            _ => NO_OWNER,
        })
    }

    /// The lowest free index in the blocks of a kind, or else the next fresh one in its last block.
    #[inline]
    fn next_of(&self, owner: Owner) -> Option<Next> {
        if let Some(key) = self.free.next(owner, Key::spawned(0)) {
            return Some(Next::Free(key));
        }
        let &block = self.kinds.get(owner)?.blocks.last()?;
        let used = self.stretches.get(first_index(block)).used;
        (used < BLOCK_LEN as u32).then(|| Next::Fresh(Key::spawned(first_index(block) + used)))
    }

    /// For a kind that has no room: the first index of a new block, if it is to get one. Otherwise
    /// this counts as one of its spawns in the common blocks.
    #[cold]
    fn claim_block(&mut self, owner: Owner) -> Option<Next> {
        let kind = self.kinds.get(owner)?;
        let group = kind.group;
        let allowed = FEWEST_COMMON_SPAWNS + self.kinds.count_in(group) / KINDS_PER_COMMON_SPAWN;
        let search_from = match kind.blocks.last() {
            Some(&block) => first_index(block),
            None if (kind.spawns as usize) < allowed.min(MOST_COMMON_SPAWNS) => {
                self.kinds.get_mut(owner).spawns += 1;
                return None;
            }
            None => group.first_index(),
        };
        // The first kind of a group takes the common block over, so that its ids go on without a
        // gap.
        let is_first = kind.blocks.is_empty() && self.kinds.count_in(group) == 1;
        let first = self.stretches.from(search_from).find(|&first| {
            let stretch = self.stretches.get(first);
            stretch.owner == NO_OWNER
                && (is_first || stretch.used == 0)
                && self.fresh_in(first).is_some()
        })?;
        let block = first / BLOCK_LEN as u32;
        self.kinds.get_mut(owner).blocks.push(block);
        self.set_owner(block, owner);
        self.next_of(owner)
    }

    /// The free index that the policy reuses next in the common blocks from `group` on, or else the
    /// lowest fresh one.
    #[inline]
    fn next_common(&self, group: Group) -> Option<Next> {
        let is_common = |&first: &u32| self.stretches.get(first).owner == NO_OWNER;
        let mut stretches = self.stretches.from(group.first_index()).filter(is_common);
        let fresh = stretches.find_map(|first| self.fresh_in(first));
        let fresh = fresh.filter(|key| key.spawned_index() <= *self.policy().indexes().end());
        // A free index beyond the fresh one belongs to a later group. A queue knows no groups.
        let is_near = |&free: &Key| {
            self.policy() == IdPolicy::Packed24x8 || fresh.is_none_or(|fresh| free < fresh)
        };
        let free = self.free.next(NO_OWNER, Key::spawned(group.first_index())).filter(is_near);
        free.map(Next::Free).or(fresh.map(Next::Fresh))
    }

    /// The last resort: a fresh index in the block of any kind, from `group` on.
    #[cold]
    fn next_left(&self, group: Group) -> Option<Next> {
        let has_kinds = self.policy() == IdPolicy::ByKind;
        let mut blocks = has_kinds.then(|| self.stretches.from(group.first_index()))?;
        blocks.find_map(|first| self.fresh_in(first)).map(Next::Fresh)
    }

    /// The lowest fresh key of the stretch that contains `index`, unless that is full.
    #[inline]
    fn fresh_in(&self, index: u32) -> Option<Key> {
        let fresh = self.stretches.prefix(index).end;
        (fresh < self.stretches.range(index).end).then(|| Key::spawned(fresh as u32))
    }

    /// Gives a block, with its free indexes, to another owner.
    fn set_owner(&mut self, block: u32, owner: Owner) {
        let first = Key::spawned(first_index(block));
        let old = std::mem::replace(&mut self.stretches.get_mut(first_index(block)).owner, owner);
        while let Some(key) = self.free.next(old, first)
            && key.block() == first.block()
            && old != owner
        {
            self.free.remove(old, key);
            self.free.insert(owner, key);
        }
    }

    /// Panics unless the kinds and the blocks agree on who owns what.
    #[cfg(test)]
    pub(super) fn check_owners(&self) {
        for (owner, kind) in self.kinds.iter() {
            for &block in &kind.blocks {
                assert_eq!(self.stretches.get(first_index(block)).owner, owner);
            }
        }
        let owned = self.kinds.iter().map(|(_, kind)| kind.blocks.len());
        assert_eq!(self.stretches.count_owned(), owned.sum::<usize>(), "a block has a stale owner");
    }
}

/// The first index of a block.
#[inline]
fn first_index(block: u32) -> u32 {
    block * BLOCK_LEN as u32
}
