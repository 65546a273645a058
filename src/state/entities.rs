//! The edits of a [`State`] that spawn, insert and despawn entities.
//!
//! A new entity has no components. The caller adds them through the [`Row`] that it gets back.

use uuid::Uuid;

use super::{Row, Rows, Signature, State};
use crate::error::Error;
use crate::id::{EntityId, Group};

impl State {
    /// Spawns an entity in `group`. Returns `None` if the id policy has run out of ids.
    #[inline]
    pub fn spawn(&mut self, group: Group) -> Option<(EntityId, Row<'_>)> {
        let (id, stored) = self.spawn_id(group)?;
        Some((id, Row::of_new(self, id, stored)))
    }

    /// The part of `spawn` that is not inlined into each caller. Returns the new id, and the
    /// leftover signature that the roster has at its key.
    #[inline(never)]
    fn spawn_id(&mut self, group: Group) -> Option<(EntityId, Signature)> {
        let (id, stored) = self.roster.spawn(group)?;
        self.guids.apply_policy(id);
        Some((id, stored))
    }

    /// Spawns `count` entities, or fewer if the id policy runs out, and appends their ids to `ids`.
    pub fn spawn_many<'a>(
        &'a mut self,
        group: Group,
        count: usize,
        ids: &'a mut Vec<EntityId>,
    ) -> Rows<'a> {
        let old_len = ids.len();
        self.roster.spawn_many(group, count, ids);
        let new_ids = &ids[old_len..];
        new_ids.iter().for_each(|&id| self.guids.apply_policy(id));
        Rows { state: self, ids: new_ids, signature: Signature::default() }
    }

    /// Creates an entity with the given id and GUID. Without a GUID, the GUID policy decides
    /// whether the entity gets one. Fails, changing nothing, if the id is invalid or either is
    /// taken.
    pub fn insert(&mut self, id: EntityId, guid: Option<Uuid>) -> Result<Row<'_>, Error> {
        if let Some(guid) = guid {
            self.guids.check_free(id, guid)?;
        }
        let stored = self.roster.insert(id)?;
        match guid {
            Some(guid) => self.guids.set(id, guid),
            None => self.guids.apply_policy(id),
        }
        Ok(Row::of_new(self, id, stored))
    }

    /// Removes an entity and its descendants. Returns whether the entity was alive.
    pub fn despawn(&mut self, id: EntityId) -> bool {
        if self.hierarchy.involves(id) { self.despawn_subtree(id) } else { self.remove(id, false) }
    }

    /// Removes a living entity, but not its children, which become roots.
    pub fn despawn_alone(&mut self, id: EntityId) {
        while let Some(child) = self.hierarchy.last_child(id) {
            self.hierarchy.unlink(child);
        }
        self.despawn(id);
    }

    /// Removes an entity that has no children. Returns whether it was alive.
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
