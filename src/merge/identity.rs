//! Resolves id clashes: the entities that both sides of a merge have spawned into the same index.
//!
//! Forks of a world issue the same ids, so a clash usually involves two unrelated entities, and the
//! one on their side is then *renumbered*: given a new id. But the two are the same entity if the
//! id, the GUID or the prefab part (the entity of a prefab that both are copies of) proves it, or
//! if the sides agree on every value and parent that mentions the entity, as they do after a
//! cherry-pick.
//!
//! The *sides*, ours and theirs, were both derived from the *base*. Arrays of two are ordered ours,
//! theirs. A [`Key`] is an id without its generation: the index.

use std::collections::{BTreeMap, BTreeSet};

use uuid::{Uuid, Version};

use super::changed::{ChangedValues, changed_values};
use super::renumber::{FreshIds, IdMap, renumber_within};
use crate::change::Diff;
use crate::entity::Entity;
use crate::id::{EntityId, GuidPolicy, Key, Origin};
use crate::reflect::{Registry, Result, ids_in, invalid};
use crate::scene::Part;
use crate::world::World;

/// Rewrites `worlds` (the base, ours and theirs) so that there is no index into which both sides
/// have spawned. Returns how their side was renumbered.
pub fn resolve_id_clashes(registry: &Registry, worlds: &mut [World; 3]) -> Result<IdMap> {
    let [base, ours, theirs] = &*worlds;
    let diffs = [base.diff(ours), base.diff(theirs)];
    let spawned_by_key = |diff: &Diff| BTreeMap::from_iter(diff.spawned().map(|id| (id.key(), id)));
    let spawned = diffs.each_ref().map(spawned_by_key);
    // Without spawns nothing can clash, so no value needs to be encoded.
    let mut changed = [Vec::new(), Vec::new()];
    if spawned.iter().any(|ids| !ids.is_empty()) {
        changed = [changed_values(registry, &diffs[0])?, changed_values(registry, &diffs[1])?];
    }

    // A side may still hold the id of an entity that it spawned and despawned again. If the other
    // side has issued the same id, replace it with `EntityId::DEAD`, or it would mean the other
    // side's entity. `our_ids` and `their_ids` map each id that is to change to its replacement.
    let [our_ids, mut their_ids] = [(0, 1), (1, 0)].map(|(side, other)| {
        let is_stale = |id: &EntityId| {
            spawned[other].get(&id.key()) == Some(id) && !diffs[side].newer().contains(*id)
        };
        let held = changed[side].iter().flat_map(|(_, value)| ids_in(&value.bytes));
        IdMap::from_iter(held.filter(is_stale).map(|id| (id, EntityId::DEAD)))
    });

    // Each index into which both sides have spawned, with our id and theirs.
    let clash = |(key, &our_id): (&Key, _)| Some((*key, [our_id, *spawned[1].get(key)?]));
    let clashes = BTreeMap::from_iter(spawned[0].iter().filter_map(clash));
    let distinct = distinct_entities(registry, &diffs, &changed, &clashes)?;
    // Most merges need no new id, so the issuer is made on first use.
    let mut fresh = None;
    let mut new_base = base.draft();
    for (key, [_, id]) in clashes {
        if distinct.contains(&key) {
            let fresh = fresh.get_or_insert_with(|| FreshIds::new(worlds));
            their_ids.insert(id, fresh.instead_of(id)?);
            continue;
        }
        // Both sides spawned the same entity. Put it into the base without components, so that the
        // merge sees two sides that have added components to an existing entity. An entity that the
        // base has at that index was despawned by both sides, and must make room.
        if let Some(previous) = base.state().roster().occupant(key) {
            new_base.state_mut().despawn_alone(previous);
        }
        let shared_guid = ours.guid(id).filter(|&guid| theirs.guid(id) == Some(guid));
        let guid = shared_guid.filter(|&guid| new_base.find_guid(guid).is_none());
        new_base.insert(Entity::from_parts(id, guid, Default::default())).map_err(invalid)?;
    }

    let ours = renumber_within(registry, ours, &our_ids, &changed[0])?;
    let theirs = renumber_within(registry, theirs, &their_ids, &changed[1])?;
    // An index into which both sides have spawned would still count as a clash after those entities
    // are gone. Prevent that by marking the ids of both sides as issued in the base.
    new_base.state_mut().skip_ids_of(ours.state());
    new_base.state_mut().skip_ids_of(theirs.state());
    *worlds = [new_base.finish(), ours, theirs];
    their_ids.retain(|_, new| *new != EntityId::DEAD);
    Ok(their_ids)
}

/// Returns the indexes among `clashes` at which the sides have spawned two different entities.
///
/// `diffs` lead from the base to each side, and `changed` has the values that each side changed.
fn distinct_entities(
    registry: &Registry,
    diffs: &[Diff; 2],
    changed: &[ChangedValues; 2],
    clashes: &BTreeMap<Key, [EntityId; 2]>,
) -> Result<BTreeSet<Key>> {
    let [ours, theirs] = diffs.each_ref().map(Diff::newer);
    // Whether there is a clash at this index, and no proof that its two entities are the same.
    let is_in_doubt = |key: &Key| match clashes.get(key) {
        Some(&[our_id, their_id]) => our_id != their_id || !is_provably_same(diffs, our_id),
        None => false,
    };
    // The indexes that are known to hold two entities. A different id or GUID shows it at once.
    let mut pending = Vec::new();
    for (key, &[our_id, their_id]) in clashes {
        if (our_id != their_id || ours.guid(our_id) != theirs.guid(their_id)) && is_in_doubt(key) {
            pending.push(*key);
        }
    }

    // Each changed value and each new parent is a fact that mentions some entities. If the other
    // side disagrees with the fact, those entities are distinct. If it agrees, they are linked: the
    // agreement only holds while none of them is renumbered.
    let mut links = BTreeMap::<Key, Vec<Key>>::new();
    let mut add_fact = |keys: Vec<Key>, sides_agree: bool| {
        for pair in keys.windows(2) {
            links.entry(pair[0]).or_default().push(pair[1]);
            links.entry(pair[1]).or_default().push(pair[0]);
        }
        if !sides_agree {
            pending.extend(keys);
        }
    };
    for (side, other) in [(0, theirs), (1, ours)] {
        for (owner, value) in &changed[side] {
            let mentioned = ids_in(&value.bytes).chain([*owner]).map(EntityId::key);
            let keys = Vec::from_iter(mentioned.filter(is_in_doubt));
            if !keys.is_empty() {
                add_fact(keys, registry.value(other, *owner, &value.name)?.as_ref() == Some(value));
            }
        }
        for (child, _, new_parent) in diffs[side].parent_changes() {
            let Some(parent) = new_parent else { continue };
            let keys = [parent.key(), child.key()].into_iter().filter(is_in_doubt);
            add_fact(keys.collect(), other.parent(child) == new_parent);
        }
    }

    // Whatever is linked to a distinct entity is distinct too.
    let mut distinct = BTreeSet::new();
    while let Some(key) = pending.pop() {
        distinct.insert(key);
        pending.extend(links.remove(&key).into_iter().flatten());
    }
    Ok(distinct)
}

/// Whether `id`, which both sides have spawned, is the same entity whatever its components are.
fn is_provably_same(diffs: &[Diff; 2], id: EntityId) -> bool {
    let [ours, theirs] = diffs.each_ref().map(Diff::newer);
    // Deterministic GUIDs prove nothing, since forks draw the same ones for whatever they spawn.
    // GUIDs are deterministic under a seeded policy, and within a step of a simulation.
    let is_deterministic = |guid: Uuid| {
        matches!(ours.guid_policy(), GuidPolicy::Seeded(_))
            || guid.get_version() == Some(Version::Custom)
    };
    let has_same_guid =
        ours.guid(id).is_some_and(|guid| !is_deterministic(guid) && theirs.guid(id) == Some(guid));
    // Equal `Part` components name the same entity of a prefab. That makes them one entity only if
    // they belong to one instance, so its root must have existed in the base.
    let instance_root = || ours.ancestors(id).find(|&above| ours.get::<Part>(above).is_none());
    let is_same_part = ours.get::<Part>(id).is_some_and(|part| theirs.get(id) == Some(part))
        && ours.parent(id) == theirs.parent(id)
        && instance_root().is_some_and(|root| diffs[0].older().contains(root));
    // Custom ids, which the user chooses, and those of `IdPolicy::Unique` never coincide by
    // accident.
    id.origin() != Origin::Spawned || has_same_guid || is_same_part
}
