//! Unifies the prefab parts that both sides of a merge have spawned.
//!
//! A *prefab* is a template, and its *instances* are copies that follow its changes. A *part* is an
//! entity of an instance, other than its root. When a prefab gains a child, each instance spawns a
//! part for it. If both sides have taken that update, the merged world must have the part only once.
//!
//! As a rule both sides derive the same id for it. But in a tick, under a 32-bit policy and in format
//! version 2 it takes the next id. The two ids may then differ, though the marks prove that they mean
//! one entity.

use std::collections::BTreeMap;

use super::renumber::{FreshIds, IdMap, renumber};
use crate::id::EntityId;
use crate::reflect::{Registry, Result};
use crate::scene::Part;
use crate::world::World;

/// Gives each part that both sides have spawned the same id and GUID on both sides. `worlds` are the
/// base, ours and theirs.
pub fn unify_parts(registry: &Registry, worlds: &mut [World; 3]) -> Result<()> {
    let [base, ours, theirs] = &*worlds;
    let their_parts = new_parts(base, theirs);
    if their_parts.is_empty() {
        return Ok(());
    }
    let mut our_ids = IdMap::new();
    let mut their_ids = IdMap::new();
    // Each matched part's final id with our GUID for it, which their side is to adopt.
    let mut guids = Vec::new();
    // Created on first use, since most merges need no fresh id.
    let mut fresh = None;
    for (role, our_id) in new_parts(base, ours) {
        let Some(&their_id) = their_parts.get(&role) else { continue };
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
    }

    let ours = renumber(registry, ours, &our_ids, base)?;
    let mut theirs = renumber(registry, theirs, &their_ids, base)?.draft();
    for (id, guid) in guids {
        // This fails if another of their entities has the GUID. Their part then keeps its own.
        _ = theirs.set_guid(id, guid);
    }
    *worlds = [base.clone(), ours, theirs.finish()];
    Ok(())
}

/// The parts that `side` has spawned since `base`, by the root of their instance and their key.
fn new_parts<'a>(base: &World, side: &'a World) -> BTreeMap<(EntityId, &'a str), EntityId> {
    let mut parts = BTreeMap::new();
    // A world without prefab parts needs no diff.
    if side.query::<&Part>().next().is_some() {
        for id in base.diff(side).spawned() {
            // Both sides may have spawned a root under one counted id, for two instances.
            let is_shared = |root: &EntityId| base.contains(*root) || !root.has_generation();
            if let Some(part) = side.get::<Part>(id)
                && let Some(root) = part.root(side, id).filter(is_shared)
            {
                parts.entry((root, &*part.original)).or_insert(id);
            }
        }
    }
    parts
}
