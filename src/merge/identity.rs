//! Whether what both sides have spawned into one index is one entity or two.
//!
//! It is one if its id, its GUID or its part in an instance says so, or if the sides agree on all
//! that mentions it, as they do after a cherry-pick. Otherwise theirs is renumbered.

use std::collections::{BTreeMap, BTreeSet};

use uuid::{Uuid, Version};

use super::changed::{Owned, changed_values};
use super::renumber::{Fresh, IdMap, renumber};
use crate::change::Diff;
use crate::entity::Entity;
use crate::id::{EntityId, GuidPolicy, Key, Origin};
use crate::reflect::{Registry, Result, ids_in, invalid};
use crate::scene::Part;
use crate::world::World;

/// Leaves no index into which both sides have spawned. Returns how their side was renumbered.
pub fn settle_ids(registry: &Registry, worlds: &mut [World; 3]) -> Result<IdMap> {
    let [base, ours, theirs] = &*worlds;
    let diffs = [base.diff(ours), base.diff(theirs)];
    let spawned =
        diffs.each_ref().map(|it| BTreeMap::from_iter(it.spawned().map(|id| (id.key(), id))));
    let mut maps = [IdMap::new(), IdMap::new()];
    let mut new_base = base.draft();
    if spawned.iter().any(|it| !it.is_empty()) {
        let changed = [changed_values(registry, &diffs[0])?, changed_values(registry, &diffs[1])?];
        // An id of an entity that came and went must not come to mean one of the other side.
        for (side, other) in [(0, 1), (1, 0)] {
            let is_stale = |id: &EntityId| {
                spawned[other].get(&id.key()) == Some(id) && !diffs[side].newer().contains(*id)
            };
            let held = changed[side].iter().flat_map(|(_, value)| ids_in(&value.bytes));
            maps[side].extend(held.filter(is_stale).map(|id| (id, EntityId::DEAD)));
        }
        let both =
            spawned[0].iter().filter_map(|(key, &id)| Some((*key, [id, *spawned[1].get(key)?])));
        let both = BTreeMap::from_iter(both);
        let distinct = distinct(registry, &diffs, &changed, &both)?;
        let mut fresh = Fresh::new(worlds);
        for (key, [_, id]) in both {
            if distinct.contains(&key) {
                maps[1].insert(id, fresh.instead_of(id)?);
                continue;
            }
            // With the bare entity in the base, both sides have only added to it.
            base.state()
                .roster()
                .occupant(key)
                .inspect(|&old| new_base.state_mut().despawn_alone(old));
            let guid = ours.guid(id).filter(|&guid| new_base.find_guid(guid).is_none());
            let guid = guid.filter(|&guid| theirs.guid(id) == Some(guid));
            new_base.insert(Entity::from_parts(id, guid, Default::default())).map_err(invalid)?;
        }
    }
    let [ours, theirs] =
        [renumber(registry, ours, &maps[0], base)?, renumber(registry, theirs, &maps[1], base)?];
    [&ours, &theirs].iter().for_each(|side| new_base.state_mut().skip_ids_of(side.state()));
    *worlds = [new_base.finish(), ours, theirs];
    let [_, mut renumbered] = maps;
    renumbered.retain(|_, new| *new != EntityId::DEAD);
    Ok(renumbered)
}

/// The indexes of `both` that hold two entities.
fn distinct(
    registry: &Registry,
    diffs: &[Diff; 2],
    changed: &[Vec<Owned>; 2],
    both: &BTreeMap<Key, [EntityId; 2]>,
) -> Result<BTreeSet<Key>> {
    let [ours, theirs] = diffs.each_ref().map(Diff::newer);
    // Forks draw the same GUIDs for whatever they spawn, under a seed or within a step.
    let is_seeded = |guid: Uuid| {
        matches!(ours.guid_policy(), GuidPolicy::Seeded(_))
            || guid.get_version() == Some(Version::Custom)
    };
    let is_named_alike = |[a, b]: [EntityId; 2]| {
        let has_one_guid =
            ours.guid(a).is_some_and(|guid| !is_seeded(guid) && theirs.guid(b) == Some(guid));
        let is_one_part = ours.get::<Part>(a).is_some_and(|part| theirs.get(b) == Some(part))
            && ours.parent(a) == theirs.parent(b)
            && ours
                .ancestors(a)
                .find(|&it| ours.get::<Part>(it).is_none())
                .is_some_and(|it| diffs[0].older().contains(it));
        a == b && (a.origin() != Origin::Spawned || has_one_guid || is_one_part)
    };
    let is_open = |key: &Key| both.get(key).is_some_and(|&ids| !is_named_alike(ids));
    let differ = |(_, [a, b]): &(_, &[EntityId; 2])| a != b || ours.guid(*a) != theirs.guid(*b);
    let mut pending =
        Vec::from_iter(both.iter().filter(differ).map(|(key, _)| *key).filter(is_open));

    // Where the sides agree on a value or a parent, the entities in it are all one or all two.
    let mut ties = BTreeMap::<Key, Vec<Key>>::new();
    let mut note = |ids: &mut dyn Iterator<Item = EntityId>,
                    is_agreed: &dyn Fn() -> Result<bool>| {
        let keys = Vec::from_iter(ids.map(EntityId::key).filter(is_open));
        if !keys.is_empty() && !is_agreed()? {
            pending.extend(&keys);
        }
        for (a, b) in keys.windows(2).flat_map(|it| [(it[0], it[1]), (it[1], it[0])]) {
            ties.entry(a).or_default().push(b);
        }
        Result::<()>::Ok(())
    };
    for ((diff, changed), other) in diffs.iter().zip(changed).zip([theirs, ours]) {
        for (owner, value) in changed {
            let is_agreed =
                || Ok(registry.value(other, *owner, &value.name)?.as_ref() == Some(value));
            note(&mut ids_in(&value.bytes).chain([*owner]), &is_agreed)?;
        }
        for (id, _, parent) in diff.parent_changes().filter(|(.., after)| after.is_some()) {
            note(&mut parent.into_iter().chain([id]), &|| Ok(other.parent(id) == parent))?;
        }
    }
    let mut distinct = BTreeSet::new();
    while let Some(key) = pending.pop() {
        distinct.insert(key);
        pending.extend(ties.remove(&key).into_iter().flatten());
    }
    Ok(distinct)
}
