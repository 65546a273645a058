//! Relations: rules for a *link*, a component that names another entity, once that *target* is
//! gone.

use super::system::SystemResult;
use crate::component::Component;
use crate::id::EntityId;
use crate::index::{Links, Lookup};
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

/// [`Links`] of any type.
trait AnyLinks: Send + Sync {
    fn broken(&self, world: &World) -> Vec<EntityId>;
    fn by_target(&self, world: &World) -> Lookup<EntityId>;
    /// Removes the link of a living entity.
    fn remove(&self, draft: &mut Draft, id: EntityId) -> SystemResult;
}

impl<T: Component> AnyLinks for Links<T> {
    fn broken(&self, world: &World) -> Vec<EntityId> {
        Self::broken(self, world)
    }

    fn by_target(&self, world: &World) -> Lookup<EntityId> {
        Self::by_target(self, world)
    }

    fn remove(&self, draft: &mut Draft, id: EntityId) -> SystemResult {
        Ok(draft.remove_all::<(T,)>(id)?)
    }
}

impl Relation {
    pub fn new<T: Component>(links: Links<T>, rule: OnDespawn) -> Self {
        Self { links: Box::new(links), rule }
    }
}

/// Applies the rules until every link leads to a living entity. Sets `has_changed` if any did not.
///
/// What is done, and in which order, depends only on the world, and not on what the links have
/// cached.
pub(super) fn enforce(
    relations: &[Relation],
    draft: &mut Draft,
    has_changed: &mut bool,
) -> SystemResult {
    let mut broken = Vec::new();
    for relation in relations {
        broken.extend(relation.links.broken(draft).into_iter().map(|id| (relation, id)));
    }
    if broken.is_empty() {
        return Ok(());
    }
    *has_changed = true;
    // No link is added from here on, so one look-up for each relation serves for a whole chain.
    let despawns = broken.iter().any(|(relation, _)| relation.rule == OnDespawn::Despawn);
    let followed = relations.iter().filter(|_| despawns);
    let lookups =
        Vec::from_iter(followed.map(|relation| (relation, relation.links.by_target(draft))));
    // The look-ups may list a link that a rule of another relation on the same type has removed.
    // Its target is gone all the same, so its own rule applies too.
    while let Some((relation, id)) = broken.pop() {
        if !draft.contains(id) {
            continue;
        }
        if relation.rule == OnDespawn::Remove {
            relation.links.remove(draft, id)?;
            continue;
        }
        for gone in draft.subtree(id) {
            for (relation, by_target) in &lookups {
                broken.extend(by_target.get(&gone).map(|id| (*relation, id)));
            }
        }
        draft.despawn(id)?;
    }
    // This finds nothing, but caches the world as sound, so that the next check starts from here.
    relations.iter().for_each(|relation| drop(relation.links.broken(draft)));
    Ok(())
}
