//! The edits of a [`State`] that create and despawn entities. To *spawn* an entity is to create it
//! with a new id, and to *insert* one is to create it with an id that the caller gives.
//!
//! A new entity has no components. The caller adds them through the [`Row`] that it gets back.
//!
//! The *roster* is the set of living ids. It stores each entity's [`Signature`]: the set of
//! component columns in which the entity may have a value, so that a despawn visits only those.

use uuid::Uuid;

use super::{KindOf, Row, Rows, Signature, State};
use crate::error::Error;
use crate::id::{EntityId, Group};

impl State {
    /// Spawns an entity in `group`, a range of ids, beside the others of its kind. Returns `None`
    /// if the id policy has run out of ids.
    #[inline]
    pub fn spawn(&mut self, group: Group, kind: KindOf) -> Option<(EntityId, Row<'_>)> {
        let (id, stale_signature) = self.spawn_id(group, &kind)?;
        Some((id, Row::of_new(self, id, stale_signature)))
    }

    /// The part of `spawn` that is not inlined into each caller. Returns the new id, and the stale
    /// signature that an earlier entity or a neighbour left in its place in the roster. The `Row`
    /// need not write a signature if the new entity ends up with that one.
    #[inline(never)]
    fn spawn_id(&mut self, group: Group, kind: &KindOf) -> Option<(EntityId, Signature)> {
        let (id, stale_signature) = self.roster.spawn(group, kind)?;
        self.guids.apply_policy(id);
        Some((id, stale_signature))
    }

    /// Spawns `count` entities, or fewer if the id policy runs out, and appends their ids to `ids`.
    pub fn spawn_many<'a>(
        &'a mut self,
        group: Group,
        kind: KindOf,
        count: usize,
        ids: &'a mut Vec<EntityId>,
    ) -> Rows<'a> {
        let old_len = ids.len();
        self.roster.spawn_many(group, &kind, count, ids);
        let new_ids = &ids[old_len..];
        new_ids.iter().for_each(|&id| self.guids.apply_policy(id));
        Rows { state: self, ids: new_ids, signature: Signature::default() }
    }

    /// Creates an entity with the given id and GUID. Without a GUID, the GUID policy decides
    /// whether the entity gets one. Fails, changing nothing, if the id policy forbids the id, or if
    /// a living entity has its index or the GUID. `Draft::insert` is built on this.
    pub fn insert(&mut self, id: EntityId, guid: Option<Uuid>) -> Result<Row<'_>, Error> {
        if let Some(guid) = guid {
            self.guids.check_free(id, guid)?;
        }
        let stale_signature = self.roster.insert(id)?;
        match guid {
            Some(guid) => self.guids.set(id, guid),
            None => self.guids.apply_policy(id),
        }
        Ok(Row::of_new(self, id, stale_signature))
    }

    /// Removes an entity and its descendants. Returns whether the entity was alive.
    pub fn despawn(&mut self, id: EntityId) -> bool {
        if self.hierarchy.involves(id) { self.despawn_subtree(id) } else { self.remove(id, false) }
    }

    /// Removes a living entity, but not its children, which become roots. Loading, merging and
    /// replaying use this, because they decide about each child separately.
    pub fn despawn_alone(&mut self, id: EntityId) {
        while let Some(child) = self.hierarchy.last_child(id) {
            self.hierarchy.unlink(child);
        }
        self.despawn(id);
    }

    /// Removes an entity that has no children. Returns whether it was alive. A caller that knows
    /// the entity to be a root passes `false` for `may_have_parent`, which saves a look-up.
    #[inline(always)]
    fn remove(&mut self, id: EntityId, may_have_parent: bool) -> bool {
        self.roster.remove(
            id,
            #[inline(always)]
            |signature| {
                // Values go first: if a destructor panics, the entity is still alive and linked.
                self.columns.discard(id.key(), signature);
                if may_have_parent {
                    self.hierarchy.unlink(id);
                }
                self.guids.remove(id.key());
            },
        )
    }

    /// Removes `root` and its descendants from the leaves up, so that the hierarchy is valid after
    /// each removal. Returns whether `root` was alive.
    #[inline(never)]
    fn despawn_subtree(&mut self, root: EntityId) -> bool {
        if !self.roster.contains(root) {
            return false;
        }
        let mut next = Some(root);
        while let Some(id) = next {
            next = self.hierarchy.last_child(id);
            if next.is_none() {
                // `id` is a leaf. Remove it and go back to its parent, which may be a leaf now.
                next = if id == root { None } else { self.hierarchy.parent(id) };
                self.remove(id, true);
            }
        }
        true
    }
}
