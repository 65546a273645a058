//! Gives a part of a prefab's instance one id in all three worlds of a merge.
//!
//! A *prefab* is a template, and its *instances* are copies that follow its changes. A *part* is an
//! entity of an instance, other than its root. When a prefab gains a child, each instance spawns a
//! part for it. If both sides have taken that update, the merged world must have the part only
//! once.
//!
//! As a rule all derive the same id for it. But in a tick, under a 32-bit policy and in format
//! version 2 it takes the next id. And a part that was despawned may come back under another id
//! than the base has. The marks then prove that the ids mean one entity.
//!
//! Arrays of three are ordered base, ours, theirs.

use std::collections::BTreeMap;

use super::renumber::{FreshIds, IdMap, renumber};
use crate::id::EntityId;
use crate::reflect::{Registry, Result};
use crate::scene::Part;
use crate::world::World;

/// The id of one part in each of the three worlds, where that has it.
type Ids = [Option<EntityId>; 3];

/// Gives each part that a side has spawned the id and the GUID that the other worlds have for it.
/// `given` are the worlds before the merge had their instances follow, and their ids are preferred.
pub fn unify_parts(registry: &Registry, worlds: &mut [World; 3], given: &[World; 3]) -> Result<()> {
    let old = &worlds.clone();
    let mut new_ids = [IdMap::new(), IdMap::new(), IdMap::new()];
    let mut guids = Vec::new();
    // Created on first use, since most merges need no fresh id.
    let mut fresh = None;
    for ids in shared_parts(old) {
        let mut candidates = Vec::from_iter((0..3).filter_map(|at| Some((at, ids[at]?))));
        candidates.sort_by_key(|&(at, id)| !given[at].contains(id));
        let (first, first_id) = candidates[0];
        let id = match candidates.iter().find(|&&(_, id)| has_room(old, ids, id)) {
            Some(&(_, id)) => id,
            None => fresh.get_or_insert_with(|| FreshIds::new(old)).instead_of(first_id)?,
        };
        for (at, new_ids) in new_ids.iter_mut().enumerate() {
            // A side that has despawned the base's part may still refer to it.
            let despawned = ids[0].filter(|&id| !old[at].contains(id));
            let others = ids[at].into_iter().chain(despawned).filter(|&other| other != id);
            new_ids.extend(others.map(|other| (other, id)));
        }
        guids.extend(old[first].guid(first_id).map(|guid| (id, guid)));
    }

    // If an entity of the given base moves, even the values that nobody has changed may refer to
    // it.
    let moves_old_entity = new_ids[0].keys().any(|&id| given[0].contains(id));
    let unchanged = if moves_old_entity { &World::new() } else { &given[0] };
    for (world, ids) in worlds.iter_mut().zip(&new_ids) {
        *world = renumber(registry, world, ids, unchanged)?;
        for &(id, guid) in &guids {
            if world.contains(id) && world.guid(id) != Some(guid) && world.has::<Part>(id) {
                // This fails if another entity has the GUID. The part then keeps its own.
                _ = world.state_mut().set_guid(id, guid);
            }
        }
    }
    Ok(())
}

/// The ids of each part that a side has spawned, and that another world has too.
fn shared_parts(worlds: &[World; 3]) -> impl Iterator<Item = Ids> {
    let base = &worlds[0];
    let mut by_role = BTreeMap::<_, Ids>::new();
    // A world without parts needs no diff.
    for side in [1, 2].into_iter().filter(|&side| worlds[side].query::<&Part>().next().is_some()) {
        let diff = base.diff(&worlds[side]);
        for id in diff.spawned() {
            if let Some(role) = role_of(base, &worlds[side], id) {
                by_role.entry(role).or_default()[side].get_or_insert(id);
            }
        }
        for id in diff.despawned() {
            let ids = role_of(base, base, id).and_then(|role| by_role.get_mut(&role));
            if let Some(ids) = ids.filter(|ids| ids[side].is_some()) {
                ids[0] = Some(id);
            }
        }
    }
    let with_kept =
        |ids: Ids| [0, 1, 2].map(|at| ids[at].or(ids[0].filter(|&id| worlds[at].contains(id))));
    by_role.into_values().map(with_kept).filter(|ids| ids.iter().flatten().count() > 1)
}

/// The root of the instance and the key of the entity `id` of `world`, if it is a part.
fn role_of<'a>(base: &World, world: &'a World, id: EntityId) -> Option<(EntityId, &'a str)> {
    let part = world.get::<Part>(id)?;
    // Both sides may have spawned a root under one counted id, for two instances.
    let is_shared = |root: &EntityId| base.contains(*root) || !root.has_generation();
    Some((part.root(world, id).filter(is_shared)?, &part.original))
}

/// Whether the part with these `ids` can have `id` in all worlds: no other entity has its index.
/// The base does not count if it lacks the part, since what it has there was despawned by both
/// sides.
fn has_room(worlds: &[World; 3], ids: Ids, id: EntityId) -> bool {
    (usize::from(ids[0].is_none())..3).all(|at| {
        let occupant = worlds[at].state().roster().occupant(id.key());
        occupant.is_none() || occupant == ids[at]
    })
}
