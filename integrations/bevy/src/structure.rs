//! Syncs which Bevy entities exist, their parents, and the order of their children.

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::{ChildOf, Children, Entity, World as Bevy};
use stillframe::{Diff, Difference, EntityId, World};

use crate::mirror::Mirror;

/// Brings the entities and their hierarchy up to date. Returns the ids that got a new Bevy entity,
/// in ascending order.
///
/// Each id in `to_replace` gets a new Bevy entity even if both worlds have that id.
pub(crate) fn sync(bevy: &mut Bevy, diff: &Diff, mut to_replace: Vec<EntityId>) -> Vec<EntityId> {
    let mut moved = Vec::new();
    let mut parents = Vec::new();
    let newer = diff.newer();
    for difference in diff.structural_differences() {
        match difference {
            Difference::Spawned { id, .. }
            | Difference::Despawned { id, .. }
            | Difference::Guid { id, before: Some(_), after: Some(_), .. } => to_replace.push(id),
            Difference::Parent { id, .. } => moved.push(id),
            Difference::Order { id, .. } => parents.push(id),
            _ => {}
        }
    }
    let to_replace = distinct(to_replace);
    let spawned = Vec::from_iter(to_replace.iter().copied().filter(|&id| newer.contains(id)));
    let gone = replace(bevy, &to_replace, &spawned);

    // A new Bevy entity has to be attached to its parent, and its children to it.
    moved.extend(spawned.iter().flat_map(|&id| newer.children(id).chain([id])));
    // Bevy appends a new child, and searches for a removed child from the end of the list. So it is
    // fastest to move the existing entities in reverse order, and then to attach the new ones.
    let (new, old): (Vec<_>, Vec<_>) =
        distinct(moved).into_iter().partition(|id| spawned.binary_search(id).is_ok());
    for id in old.into_iter().rev().chain(new) {
        attach(bevy, id, newer.parent(id));
        parents.extend(newer.parent(id));
    }
    // Bevy despawns children with their parent, so the surviving children were moved away first.
    for entity in gone.into_iter().rev() {
        _ = bevy.try_despawn(entity);
    }
    for parent in distinct(parents) {
        order_children(bevy, newer, parent);
    }
    spawned
}

/// Sorts the ids and removes duplicates.
fn distinct(mut ids: Vec<EntityId>) -> Vec<EntityId> {
    ids.sort();
    ids.dedup();
    ids
}

/// Unmaps the `old` ids, and spawns an empty Bevy entity for each `new` id. Returns the entities of
/// the `old` ids, which the caller must despawn.
fn replace(bevy: &mut Bevy, old: &[EntityId], new: &[EntityId]) -> Vec<Entity> {
    let spawned = Vec::from_iter(new.iter().map(|&id| (id, bevy.spawn_empty().id())));
    let entities = &mut bevy.resource_mut::<Mirror>().into_inner().entities;
    let gone = old.iter().filter_map(|id| entities.remove(id)).collect();
    entities.extend(spawned);
    gone
}

/// Sets or removes the Bevy parent of the entity that mirrors `id`.
fn attach(bevy: &mut Bevy, id: EntityId, parent: Option<EntityId>) {
    let mirror = bevy.resource::<Mirror>();
    let entity = mirror.entity(id);
    let parent = parent.and_then(|id| mirror.entity(id));
    let Some(mut entity) = entity.and_then(|entity| bevy.get_entity_mut(entity).ok()) else {
        return;
    };
    match parent {
        Some(parent) => entity.insert(ChildOf(parent)),
        None => entity.remove::<ChildOf>(),
    };
}

/// Puts a parent's Bevy children in the order that they have in `world`. If that takes a sort,
/// children that exist only in Bevy come last.
fn order_children(bevy: &mut Bevy, world: &World, parent: EntityId) {
    let mirror = bevy.resource::<Mirror>();
    let wanted = Vec::from_iter(world.children(parent).filter_map(|id| mirror.entity(id)));
    let Some(mut children) =
        mirror.entity(parent).and_then(|entity| bevy.get_mut::<Children>(entity))
    else {
        return;
    };
    // No sort is needed if `wanted` is already a subsequence of the children.
    let mut found = children.iter();
    if !wanted.iter().all(|wanted| found.any(|child| child == wanted)) {
        let ranks = EntityHashMap::from_iter(wanted.into_iter().zip(0..));
        children.sort_by_cached_key(|child| ranks.get(child).copied().unwrap_or(usize::MAX));
    }
}
