//! What a world consists of, and the edits that must keep several of its parts in step.

use crate::entity::{Contents, Entity, Row, TypeMap};
use crate::error::Error;
use crate::id::EntityId;
use crate::storage::{Columns, Guids, Hierarchy, Roster};

#[derive(Clone, PartialEq)]
pub struct State {
    pub roster: Roster,
    pub columns: Columns,
    pub resources: TypeMap,
    pub hierarchy: Hierarchy,
    pub guids: Guids,
}

impl State {
    /// A new entity without components.
    #[inline]
    pub fn spawn(&mut self) -> Result<EntityId, Error> {
        let id = self.roster.spawn()?;
        self.guids.apply_policy(id);
        Ok(id)
    }

    pub fn insert(&mut self, entity: &Entity) -> Result<(), Error> {
        self.check_guid(entity)?;
        self.roster.insert(entity.id())?;
        self.fill(entity);
        Ok(())
    }

    /// Replaces a living entity. It keeps its place, and its GUID unless `entity` has one.
    pub fn replace(&mut self, entity: &Entity) -> Result<(), Error> {
        self.check_guid(entity)?;
        self.columns.discard_row(entity.id().key());
        self.fill(entity);
        Ok(())
    }

    /// Removes an entity and its descendants. Tells whether it was alive.
    #[inline]
    pub fn despawn(&mut self, id: EntityId) -> bool {
        if !self.hierarchy.links().is_empty() || !self.guids.column().is_empty() {
            return self.despawn_subtree(id);
        }
        self.roster.owns_slot(id) && {
            // Values go first, so that a destructor that panics leaves none without an entity.
            self.columns.discard_row(id.key());
            self.roster.remove(id)
        }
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
                self.columns.discard_row(id.key());
                self.hierarchy.unlink(id);
                self.guids.remove(id.key());
                self.roster.remove(id);
            }
        }
        true
    }

    /// The row of a living entity.
    pub fn entity(&self, id: EntityId) -> Entity {
        let guid = self.guids.column().get(id.key()).copied();
        Entity::from_parts(id, guid, self.columns.row(id.key()).collect())
    }

    fn check_guid(&self, entity: &Entity) -> Result<(), Error> {
        entity.guid().map_or(Ok(()), |guid| self.guids.check_free(entity.id(), guid))
    }

    fn fill(&mut self, entity: &Entity) {
        match entity.guid() {
            Some(guid) => self.guids.set(entity.id(), guid),
            None => self.guids.apply_policy(entity.id()),
        }
        entity.put_in(&mut Row(&mut self.columns, entity.id().key()));
    }
}
