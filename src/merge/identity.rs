//! Makes each id mean one entity on both sides of a merge.
//!
//! Forks that count their ids issue the same ones, so two spawns into one *index* (an id without
//! its generation) are two entities as a rule, however alike they look. That is a *clash*, and a
//! conflict. They are one entity only if that is proven: by an id that is not counted, by a GUID
//! that was not drawn from a seed, or by being the same part of the same instance.
//!
//! The *sides*, ours and theirs, were both derived from the *base*. Arrays of two are ordered ours,
//! theirs.

use std::collections::BTreeMap;

use super::changed::changed_values;
use super::conflict::Choice;
use super::renumber::{FreshIds, IdMap, renumber_within};
use crate::entity::Entity;
use crate::id::{EntityId, Origin};
use crate::reflect::reserved::Displaced;
use crate::reflect::{Registry, Result, ids_in, invalid};
use crate::scene::Part;
use crate::world::World;

/// Rewrites the sides in `worlds` so that no index holds two entities. `ask` is given our id at
/// each clash. The loser's entity is despawned, and if both are to stay, theirs gets a new id.
///
/// Returns those new ids.
pub fn resolve_clashes(
    registry: &Registry,
    worlds: &mut [World; 3],
    mut ask: impl FnMut(EntityId) -> Choice,
) -> Result<Vec<Displaced>> {
    let [base, ours, theirs] = &*worlds;
    let diffs = [base.diff(ours), base.diff(theirs)];
    let spawned = diffs.each_ref().map(|diff| {
        let counted = diff.spawned().filter(|&id| may_clash(base, diff.newer(), id));
        BTreeMap::from_iter(counted.map(|id| (id.key(), id)))
    });
    if spawned.iter().all(BTreeMap::is_empty) {
        return Ok(Vec::new());
    }
    let changed = [changed_values(registry, &diffs[0])?, changed_values(registry, &diffs[1])?];

    // A side may still hold the id of an entity that it spawned and despawned again. If the other
    // side has issued the same id, replace it with `EntityId::DEAD`, or it would mean the other
    // side's entity. `new_ids` maps each id that is to change on a side to its replacement.
    let mut new_ids = [(0, 1), (1, 0)].map(|(side, other)| {
        let is_stale = |id: &EntityId| {
            spawned[other].get(&id.key()) == Some(id) && !diffs[side].newer().contains(*id)
        };
        let held = changed[side].iter().flat_map(|(_, value)| ids_in(&value.bytes));
        IdMap::from_iter(held.filter(is_stale).map(|id| (id, EntityId::DEAD)))
    });

    let mut sides = [ours.clone(), theirs.clone()];
    let mut displaced = Vec::new();
    // Most merges need no new id, so the issuer is made on first use.
    let mut fresh = None;
    for (key, &our_id) in &spawned[0] {
        let Some(&their_id) = spawned[1].get(key) else { continue };
        if our_id == their_id && is_provably_one(worlds, our_id) {
            continue;
        }
        let (side, loser) = match ask(our_id) {
            Choice::Ours => (1, their_id),
            Choice::Theirs => (0, our_id),
            Choice::Both => {
                let after =
                    fresh.get_or_insert_with(|| FreshIds::new(worlds)).instead_of(their_id)?;
                new_ids[1].insert(their_id, after);
                displaced.push(Displaced { is_ours: false, before: their_id, after });
                continue;
            }
        };
        sides[side].state_mut().despawn_alone(loser);
        new_ids[side].insert(loser, EntityId::DEAD);
    }
    for (side, world) in sides.iter().enumerate() {
        let mut values = changed[side].clone();
        values.retain(|&(owner, _)| world.contains(owner) || !diffs[side].newer().contains(owner));
        worlds[side + 1] = renumber_within(registry, world, &new_ids[side], &values)?;
    }
    Ok(displaced)
}

/// Puts each entity that both sides have spawned into the base, without components. The merge then
/// sees two sides that have added components to an existing entity. No clash may be left.
pub fn share_spawns(worlds: &mut [World; 3]) -> Result<()> {
    let [base, ours, theirs] = &*worlds;
    let mut new_base = base.draft();
    for id in base.diff(ours).spawned().filter(|&id| theirs.contains(id)) {
        // An entity that the base has at that index was despawned by both sides, and makes room.
        if let Some(previous) = base.state().roster().occupant(id.key()) {
            new_base.state_mut().despawn_alone(previous);
        }
        let shared_guid = ours.guid(id).filter(|&guid| theirs.guid(id) == Some(guid));
        let guid = shared_guid.filter(|&guid| new_base.find_guid(guid).is_none());
        new_base.insert(Entity::from_parts(id, guid, Default::default())).map_err(invalid)?;
    }
    // An index into which both sides have spawned would still count as a clash after those entities
    // are gone. Prevent that by marking the ids of both sides as issued in the base.
    new_base.state_mut().skip_ids_of(ours.state());
    new_base.state_mut().skip_ids_of(theirs.state());
    worlds[0] = new_base.finish();
    Ok(())
}

/// Whether the other side may have given `id`, which `side` has spawned, to another entity. That is
/// so for a counted id. It is also so for a part of a new instance whose root has a counted id,
/// since the part's id may be derived from that.
fn may_clash(base: &World, side: &World, id: EntityId) -> bool {
    let root = side.get::<Part>(id).and_then(|part| part.root(side, id));
    let new_root = root.filter(|&root| !base.contains(root));
    [Some(id), new_root].into_iter().flatten().any(|id| id.origin() == Origin::Spawned)
}

/// Whether `id`, which both sides have spawned, is one entity.
fn is_provably_one([base, ours, theirs]: &[World; 3], id: EntityId) -> bool {
    // A part with a derived id is one entity exactly if its root is.
    let root = ours.get::<Part>(id).and_then(|part| part.root(ours, id));
    let id_with_guid = root.filter(|_| id.origin() == Origin::Unique).unwrap_or(id);
    let guid = ours.identifying_guid(id_with_guid);
    // Equal marks name the same entity of a prefab. That makes them one entity only if they belong
    // to one instance, so its root must have existed in the base.
    let [our_role, their_role] = [ours, theirs].map(|side| {
        let part = side.get::<Part>(id)?;
        Some((part.root(side, id).filter(|&root| base.contains(root))?, &part.original))
    });
    (guid.is_some() && guid == theirs.guid(id_with_guid))
        || (our_role.is_some() && our_role == their_role)
}
