//! The edits that bring entities into a state, and take them out.

use uuid::Uuid;

use super::{Row, Rows, Signature, State};
use crate::error::Error;
use crate::id::{EntityId, Group};

impl State {
    /// A new entity without components, and the way to give it some. `None` if the policy is full.
    #[inline]
    pub fn spawn(&mut self, group: Group) -> Option<(EntityId, Row<'_>)> {
        let (id, stored) = self.enter(group)?;
        Some((id, Row::of_new(self, id, stored)))
    }

    #[inline(never)]
    fn enter(&mut self, group: Group) -> Option<(EntityId, Signature)> {
        let entered = self.roster.spawn(group)?;
        self.guids.apply_policy(entered.0);
        Some(entered)
    }

    /// Like [`spawn`](Self::spawn), for up to `count` entities. Their ids are added to `ids`.
    pub fn spawn_many<'a>(
        &'a mut self,
        group: Group,
        count: usize,
        ids: &'a mut Vec<EntityId>,
    ) -> Rows<'a> {
        let done = ids.len();
        self.roster.spawn_many(group, count, ids);
        ids[done..].iter().for_each(|&id| self.guids.apply_policy(id));
        Rows { state: self, ids: &ids[done..], signature: Signature::default() }
    }

    /// The way to give values to an entity, if it is alive.
    #[inline]
    pub fn row(&mut self, id: EntityId) -> Result<Row<'_>, Error> {
        Row::of(self, id).ok_or(Error::NoSuchEntity { id })
    }

    /// Like [`spawn`](Self::spawn), under a given id, and with this GUID or else the policy's.
    pub fn insert(&mut self, id: EntityId, guid: Option<Uuid>) -> Result<Row<'_>, Error> {
        guid.map_or(Ok(()), |guid| self.guids.check_free(id, guid))?;
        let stored = self.roster.insert(id)?;
        match guid {
            Some(guid) => self.guids.set(id, guid),
            None => self.guids.apply_policy(id),
        }
        Ok(Row::of_new(self, id, stored))
    }

    /// Removes an entity and its descendants. Tells whether it was alive.
    pub fn despawn(&mut self, id: EntityId) -> bool {
        if self.hierarchy.involves(id) { self.despawn_subtree(id) } else { self.remove(id, false) }
    }

    /// Removes an entity that has no children. Tells whether it was alive.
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

    /// Removes a living entity. Its children become roots.
    pub fn despawn_alone(&mut self, id: EntityId) {
        while let Some(child) = self.hierarchy.last_child(id) {
            self.hierarchy.unlink(child);
        }
        self.despawn(id);
    }

    /// Goes from the leaves up, so that the hierarchy is whole after each entity.
    #[inline(never)]
    fn despawn_subtree(&mut self, root: EntityId) -> bool {
        if !self.roster.contains(root) {
            return false;
        }
        let mut next = Some(root);
        while let Some(id) = next {
            next = self.hierarchy.last_child(id);
            if next.is_none() {
                next = self.hierarchy.parent(id).filter(|_| id != root);
                self.remove(id, true);
            }
        }
        true
    }
}
