//! Unifies the prefab parts that both sides of a merge have spawned.
//!
//! A *prefab* is a template, and its *instances* are copies that follow its changes. A *part* is an
//! entity of an instance, other than its root. Its [`Part`] component says which entity of the
//! prefab it is a copy of. When a prefab gains a child, each instance spawns a part for it. If both
//! sides have taken that update, each has spawned the same part, perhaps under different ids, and
//! the merged world must have it only once.

use std::collections::HashMap;

use super::renumber::{FreshIds, IdMap, renumber};
use crate::id::EntityId;
use crate::reflect::{Registry, Result};
use crate::scene::Part;
use crate::world::World;

/// Gives each part that both sides have spawned the same id and GUID on both sides.
///
/// `worlds` are the base, ours and theirs. Returns a map from old ids to new ids for our side, and
/// one for theirs.
pub fn unify_parts(registry: &Registry, worlds: &mut [World; 3]) -> Result<[IdMap; 2]> {
    let [base, ours, theirs] = &*worlds;
    let our_parts = new_parts_by_parent(base, ours);
    let their_parts = new_parts_by_parent(base, theirs);
    let mut our_ids = IdMap::new();
    let mut their_ids = IdMap::new();
    // Each matched part's final id with our GUID for it, which their side is to adopt.
    let mut guids = Vec::new();
    // Created on first use, since most merges need no fresh id.
    let mut fresh = None;

    // Walk down both hierarchies in step, starting from the parents that the base already had.
    // Sorting makes the order, and with it the fresh ids, independent of the hash map.
    let old_parents = our_parts.keys().filter(|&&parent| base.contains(parent));
    let mut pending = Vec::from_iter(old_parents.map(|&parent| (parent, parent)));
    pending.sort();
    while let Some((our_parent, their_parent)) = pending.pop() {
        let mut unmatched = their_parts.get(&their_parent).cloned().unwrap_or_default();
        for &(our_id, part) in our_parts.get(&our_parent).into_iter().flatten() {
            let Some(at) = unmatched.iter().position(|&(_, other)| other == part) else { continue };
            let (their_id, _) = unmatched.remove(at);
            // The part keeps our id, unless their side uses that index for another entity.
            let mut id = our_id;
            if our_id != their_id && theirs.state().roster().occupant(our_id.key()).is_some() {
                id = fresh.get_or_insert_with(|| FreshIds::new(worlds)).instead_of(our_id)?;
                our_ids.insert(our_id, id);
            }
            if their_id != id {
                their_ids.insert(their_id, id);
            }
            guids.extend(ours.guid(our_id).map(|guid| (id, guid)));
            pending.push((our_id, their_id));
        }
    }

    let ours = renumber(registry, ours, &our_ids, base)?;
    let mut theirs = renumber(registry, theirs, &their_ids, base)?.draft();
    for (id, guid) in guids {
        // This fails if another of their entities has the GUID. Their part then keeps its own.
        _ = theirs.set_guid(id, guid);
    }
    *worlds = [base.clone(), ours, theirs.finish()];
    Ok([our_ids, their_ids])
}

/// Parts with their entities, grouped by the entities' parent.
type PartsByParent<'a> = HashMap<EntityId, Vec<(EntityId, &'a Part)>>;

/// The parts that `side` has spawned since `base`.
fn new_parts_by_parent<'a>(base: &World, side: &'a World) -> PartsByParent<'a> {
    let mut parts = PartsByParent::new();
    // A world without prefab parts needs no diff.
    if side.query::<&Part>().next().is_some() {
        for id in base.diff(side).spawned() {
            if let Some((parent, part)) = side.parent(id).zip(side.get(id)) {
                parts.entry(parent).or_default().push((id, part));
            }
        }
    }
    parts
}
