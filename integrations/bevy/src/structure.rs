//! Spawns, despawns and the hierarchy.

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::{ChildOf, Children, Entity, World as Bevy};
use stillframe::{Diff, Difference, EntityId, World};

use crate::mirror::Mirror;

/// Brings the entities and their hierarchy up to date, and returns the ids that have a new entity.
///
/// The `strangers` get a new one even if both worlds have their ids.
pub(crate) fn sync(bevy: &mut Bevy, diff: &Diff, mut strangers: Vec<EntityId>) -> Vec<EntityId> {
    let mut moved = Vec::new();
    let mut parents = Vec::new();
    let newer = diff.newer();
    for difference in diff.structural_differences() {
        match difference {
            Difference::Spawned { id, .. }
            | Difference::Despawned { id, .. }
            | Difference::Guid { id, before: Some(_), after: Some(_), .. } => strangers.push(id),
            Difference::Parent { id, .. } => moved.push(id),
            Difference::Order { id, .. } => parents.push(id),
            _ => {}
        }
    }
    let strangers = distinct(strangers);
    let born = Vec::from_iter(strangers.iter().copied().filter(|&id| newer.contains(id)));
    let gone = replace(bevy, &strangers, &born);

    moved.extend(born.iter().flat_map(|&id| newer.children(id).chain([id])));
    // Bevy appends a child, and looks for one that leaves from the end of the list.
    let (new, old): (Vec<_>, Vec<_>) =
        distinct(moved).into_iter().partition(|id| born.binary_search(id).is_ok());
    for id in old.into_iter().rev().chain(new) {
        attach(bevy, id, newer.parent(id));
        parents.extend(newer.parent(id));
    }
    // Bevy despawns children with their parent, so those that live on had to leave first.
    for entity in gone.into_iter().rev() {
        _ = bevy.try_despawn(entity);
    }
    for parent in distinct(parents) {
        order_children(bevy, newer, parent);
    }
    born
}

fn distinct(mut ids: Vec<EntityId>) -> Vec<EntityId> {
    ids.sort();
    ids.dedup();
    ids
}

/// Returns the entities that the `old` ids had.
fn replace(bevy: &mut Bevy, old: &[EntityId], new: &[EntityId]) -> Vec<Entity> {
    let spawned = Vec::from_iter(new.iter().map(|&id| (id, bevy.spawn_empty().id())));
    let entities = &mut bevy.resource_mut::<Mirror>().into_inner().entities;
    let gone = old.iter().filter_map(|id| entities.remove(id)).collect();
    entities.extend(spawned);
    gone
}

fn attach(bevy: &mut Bevy, id: EntityId, parent: Option<EntityId>) {
    let mirror = bevy.resource::<Mirror>();
    let entity = mirror.entity(id);
    let parent = parent.and_then(|id| mirror.entity(id));
    let Some(mut entity) = entity.and_then(|it| bevy.get_entity_mut(it).ok()) else { return };
    match parent {
        Some(parent) => entity.insert(ChildOf(parent)),
        None => entity.remove::<ChildOf>(),
    };
}

/// If they have to be sorted, children that are Bevy's own come last.
fn order_children(bevy: &mut Bevy, world: &World, parent: EntityId) {
    let mirror = bevy.resource::<Mirror>();
    let wanted = Vec::from_iter(world.children(parent).filter_map(|id| mirror.entity(id)));
    let Some(mut children) = mirror.entity(parent).and_then(|it| bevy.get_mut::<Children>(it))
    else {
        return;
    };
    let mut found = children.iter();
    if !wanted.iter().all(|wanted| found.any(|child| child == wanted)) {
        let ranks = EntityHashMap::from_iter(wanted.into_iter().zip(0..));
        children.sort_by_cached_key(|child| ranks.get(child).copied().unwrap_or(usize::MAX));
    }
}
