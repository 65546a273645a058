//! What a world consists of, and the edits that must keep several of its parts in step.

use crate::entity::{Contents, Entity, TypeMap};
use crate::error::Error;
use crate::id::{EntityId, Group};
use crate::storage::{Columns, Guids, Hierarchy, Roster, Row, Rows, Signature};

#[derive(Clone, PartialEq)]
pub struct State {
    pub roster: Roster,
    pub columns: Columns,
    pub resources: TypeMap,
    pub hierarchy: Hierarchy,
    pub guids: Guids,
}

impl State {
    /// A new entity without components, and the way to give it some. `None` if the policy is full.
    #[inline]
    pub fn spawn(&mut self, group: Group) -> Option<(EntityId, Row<'_>)> {
        let (id, stored) = self.enter(group)?;
        Some((id, Row::of_new(&mut self.roster, &mut self.columns, id, stored)))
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
        Rows::new(&mut self.roster, &mut self.columns, &ids[done..])
    }

    /// The way to give values to an entity, if it is alive.
    #[inline]
    pub fn row(&mut self, id: EntityId) -> Result<Row<'_>, Error> {
        Row::of(&mut self.roster, &mut self.columns, id).ok_or(Error::NoSuchEntity { id })
    }

    pub fn insert(&mut self, entity: &Entity) -> Result<(), Error> {
        self.check_guid(entity)?;
        let stored = self.roster.insert(entity.id())?;
        self.take_guid(entity);
        entity.put_in(&mut Row::of_new(&mut self.roster, &mut self.columns, entity.id(), stored));
        Ok(())
    }

    /// Replaces a living entity. It keeps its place, and its GUID unless `entity` has one.
    pub fn replace(&mut self, entity: &Entity) -> Result<(), Error> {
        self.check_guid(entity)?;
        self.take_guid(entity);
        let mut row = self.row(entity.id())?;
        row.clear();
        entity.put_in(&mut row);
        Ok(())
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
                // Values go first: if a destructor panics, the entity is still in its place.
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

    /// A living entity as a value.
    pub fn entity(&self, id: EntityId) -> Entity {
        let guid = self.guids.column().get(id.key()).copied();
        Entity::from_parts(id, guid, self.columns.values(id.key()).collect())
    }

    fn check_guid(&self, entity: &Entity) -> Result<(), Error> {
        entity.guid().map_or(Ok(()), |guid| self.guids.check_free(entity.id(), guid))
    }

    fn take_guid(&mut self, entity: &Entity) {
        match entity.guid() {
            Some(guid) => self.guids.set(entity.id(), guid),
            None => self.guids.apply_policy(entity.id()),
        }
    }
}
