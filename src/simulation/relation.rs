//! Relations: rules for a *link*, a component that names another entity, once that *target* is
//! gone.

use super::system::{Cause, SystemResult};
use crate::component::Component;
use crate::id::EntityId;
use crate::index::{Broken, Links, Lookup};
use crate::world::{Draft, World};

/// A *wave* applies the rules to the links that the wave before has broken. Only this many may scan
/// all links, or a long chain would take quadratic time.
const MAX_SCANNING_WAVES: usize = 3;

/// What a [relation](crate::Schedule::relation) does when the entity that a component leads to is
/// gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OnDespawn {
    /// The component is removed.
    Remove,
    /// The entity that has the component is despawned, with its descendants.
    Despawn,
}

pub(super) struct Relation {
    links: Box<dyn AnyLinks>,
    rule: OnDespawn,
}

/// [`Links`] of any type.
trait AnyLinks: Send + Sync {
    fn broken(&self, world: &World) -> Broken;
    fn note_sound(&self, world: &World, broken: &Broken);
    fn scan_for(&self, world: &World, gone: &[EntityId]) -> Vec<EntityId>;
    fn by_target(&self, world: &World) -> Lookup<EntityId>;
    fn has_link(&self, world: &World, id: EntityId) -> bool;
    /// Removes the link of a living entity.
    fn remove(&self, draft: &mut Draft, id: EntityId) -> SystemResult;
}

impl<T: Component, F: Fn(&T) -> EntityId + Send + Sync + 'static> AnyLinks for Links<T, F> {
    fn broken(&self, world: &World) -> Broken {
        Self::broken(self, world)
    }

    fn note_sound(&self, world: &World, broken: &Broken) {
        Self::note_sound(self, world, broken);
    }

    fn scan_for(&self, world: &World, gone: &[EntityId]) -> Vec<EntityId> {
        Self::scan_for(self, world, gone)
    }

    fn by_target(&self, world: &World) -> Lookup<EntityId> {
        Self::by_target(self, world)
    }

    fn has_link(&self, world: &World, id: EntityId) -> bool {
        world.has::<T>(id)
    }

    fn remove(&self, draft: &mut Draft, id: EntityId) -> SystemResult {
        Ok(draft.remove_all::<(T,)>(id)?)
    }
}

impl Relation {
    pub fn new<T: Component>(
        target: impl Fn(&T) -> EntityId + Send + Sync + 'static,
        rule: OnDespawn,
    ) -> Self {
        Self { links: Box::new(Links::new(target)), rule }
    }
}

/// Applies the rules until every link leads to a living entity. Returns whether any did not.
///
/// What is done, and in which order, depends only on the world, and not on what the links have
/// cached.
pub(super) fn enforce(relations: &[Relation], draft: &mut Draft) -> Result<bool, Cause> {
    let start = |relation| Cleanup::new(relation, draft);
    let mut cleanups = Vec::from_iter(relations.iter().map(start));
    if cleanups.iter().all(|cleanup| cleanup.broken.ids.is_empty()) {
        return Ok(false);
    }
    for wave in 1.. {
        let mut gone = Vec::new();
        cleanups.iter().try_for_each(|cleanup| cleanup.apply_rule(draft, &mut gone))?;
        if gone.is_empty() {
            break;
        }
        cleanups.iter_mut().for_each(|cleanup| cleanup.find_links_to(&gone, draft, wave));
    }
    cleanups.iter().for_each(|cleanup| cleanup.relation.links.note_sound(draft, &cleanup.broken));
    Ok(true)
}

/// One relation while the rules are applied.
struct Cleanup<'a> {
    relation: &'a Relation,
    /// Its ids are those of the present wave.
    broken: Broken,
    /// No link is added meanwhile, so once this is made it serves for all later waves.
    by_target: Option<Lookup<EntityId>>,
}

impl<'a> Cleanup<'a> {
    fn new(relation: &'a Relation, world: &World) -> Self {
        Self { relation, broken: relation.links.broken(world), by_target: None }
    }

    /// Adds the entities that it despawns to `gone`.
    fn apply_rule(&self, draft: &mut Draft, gone: &mut Vec<EntityId>) -> SystemResult {
        for &id in &self.broken.ids {
            // The entity may have gone earlier in this wave.
            if !draft.contains(id) {
                continue;
            }
            match self.relation.rule {
                OnDespawn::Remove => self.relation.links.remove(draft, id)?,
                OnDespawn::Despawn => {
                    gone.extend(draft.subtree(id));
                    draft.despawn(id)?;
                }
            }
        }
        Ok(())
    }

    /// Prepares the wave after `wave`, which has despawned `gone`.
    fn find_links_to(&mut self, gone: &[EntityId], world: &World, wave: usize) {
        let links = &self.relation.links;
        if self.broken.was_scanned && wave < MAX_SCANNING_WAVES {
            self.broken.ids = links.scan_for(world, gone);
            return;
        }
        let by_target = self.by_target.get_or_insert_with(|| links.by_target(world));
        let found = gone.iter().flat_map(|target| by_target.get(target));
        self.broken.ids = found.filter(|&id| links.has_link(world, id)).collect();
        self.broken.ids.sort_unstable();
    }
}
