//! Relations: rules for a *link*, a component that names another entity, once that *target* is
//! gone.

use super::system::{Cause, SystemResult};
use crate::component::Component;
use crate::id::EntityId;
use crate::index::{LinkChecker, Links};
use crate::world::{Draft, World};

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

/// A relation during one tick.
pub(super) struct ActiveRelation<'s> {
    checker: Box<dyn AnyChecker + 's>,
    rule: OnDespawn,
    /// The entities whose link is broken, and to which the rule is yet to be applied.
    broken: Vec<EntityId>,
}

/// [`Links`] of any type.
trait AnyLinks: Send + Sync {
    fn checker(&self) -> Box<dyn AnyChecker + '_>;
}

/// A [`LinkChecker`] of any type.
trait AnyChecker {
    fn broken(&mut self, world: &World) -> Vec<EntityId>;
    fn leading_to(&mut self, gone: &[EntityId], world: &World) -> Vec<EntityId>;
    fn note_sound(&mut self, world: &World);
    fn finish(&mut self);
    /// Removes the link of a living entity.
    fn remove(&self, draft: &mut Draft, id: EntityId) -> SystemResult;
}

impl<T: Component, F: Fn(&T) -> EntityId + Send + Sync + 'static> AnyLinks for Links<T, F> {
    fn checker(&self) -> Box<dyn AnyChecker + '_> {
        Box::new(Self::checker(self))
    }
}

impl<T: Component, F> AnyChecker for LinkChecker<'_, T, F>
where
    F: Fn(&T) -> EntityId + Send + Sync + 'static,
{
    fn broken(&mut self, world: &World) -> Vec<EntityId> {
        Self::broken(self, world)
    }

    fn leading_to(&mut self, gone: &[EntityId], world: &World) -> Vec<EntityId> {
        Self::leading_to(self, gone, world)
    }

    fn note_sound(&mut self, world: &World) {
        Self::note_sound(self, world);
    }

    fn finish(&mut self) {
        Self::finish(self);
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

    /// Begins a tick.
    pub fn activate(&self) -> ActiveRelation<'_> {
        ActiveRelation { checker: self.links.checker(), rule: self.rule, broken: Vec::new() }
    }
}

impl ActiveRelation<'_> {
    /// Ends the tick.
    pub fn finish(mut self) {
        self.checker.finish();
    }

    /// Adds the entities that it despawns to `gone`.
    fn apply_rule(&self, draft: &mut Draft, gone: &mut Vec<EntityId>) -> SystemResult {
        for &id in &self.broken {
            // The entity may have gone earlier in this wave.
            if !draft.contains(id) {
                continue;
            }
            match self.rule {
                OnDespawn::Remove => self.checker.remove(draft, id)?,
                OnDespawn::Despawn => {
                    gone.extend(draft.subtree(id));
                    draft.despawn(id)?;
                }
            }
        }
        Ok(())
    }
}

/// Applies the rules until every link leads to a living entity. Returns whether any did not.
///
/// What is done, and in which order, depends only on the world, and not on what the links have
/// cached.
pub(super) fn enforce(relations: &mut [ActiveRelation], draft: &mut Draft) -> Result<bool, Cause> {
    for relation in relations.iter_mut() {
        relation.broken = relation.checker.broken(draft);
    }
    if relations.iter().all(|relation| relation.broken.is_empty()) {
        return Ok(false);
    }
    // Each *wave* applies the rules to the links that the wave before has broken.
    loop {
        let mut gone = Vec::new();
        relations.iter().try_for_each(|relation| relation.apply_rule(draft, &mut gone))?;
        if gone.is_empty() {
            break;
        }
        for relation in relations.iter_mut() {
            relation.broken = relation.checker.leading_to(&gone, draft);
        }
    }
    relations.iter_mut().for_each(|relation| relation.checker.note_sound(draft));
    Ok(true)
}
