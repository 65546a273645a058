//! Following renumbered entities from one merge to the next.
//!
//! Once their entity 5 has become 6, their next commit still calls it 5, and so does the base of
//! that merge. Taken as they are, its edits would land on our 5.

use std::collections::BTreeSet;

use crate::id::{EntityId, GuidPolicy, Origin};
use crate::merge::{Fresh, IdMap, renumber};
use crate::reflect::fields::fields;
use crate::reflect::reserved::{Renumbering, Renumberings};
use crate::reflect::{Registry, Result, invalid};
use crate::world::World;

/// A branch that so many merges with renumbering have passed by is no longer recognised.
const MAX_RECORDS: usize = 32;

/// The hash of a file, and how its ids have changed.
type Record = (String, IdMap);

/// How the ids of the base, of our side and of theirs stand to each other.
pub struct Lineage {
    /// Those of the two sides.
    records: [Vec<Record>; 2],
    /// For each of the three, what makes its ids agree with the others'.
    maps: [IdMap; 3],
}

impl Lineage {
    pub fn of(registry: &Registry, worlds: &[World; 3], files: [&str; 3]) -> Result<Self> {
        let [old, ours, theirs] = worlds.each_ref().map(records);
        let old = old?;
        let records = [ours?, theirs?];
        let mut known = [IdMap::new(), IdMap::new()];
        for (side, known) in known.iter_mut().enumerate() {
            let new = Vec::from_iter(records[side].iter().rev().filter(|it| !old.contains(it)));
            let exact = [files[0], files[2 - side]]
                .into_iter()
                .find_map(|file| new.iter().find(|it| it.0 == file));
            let base = &worlds[0];
            let world = &worlds[1 + side];
            *known = exact
                .map_or_else(|| likeliest(registry, base, world, &new), |it| Ok(it.1.clone()))?;
        }
        // The side that has renumbered is ahead. If both have, and alike, only the base is behind.
        let ahead = known.iter().position(|ids| !ids.is_empty()).unwrap_or(0);
        let behind =
            [0, 2 - ahead].into_iter().filter(|&it| it == 0 || known[1 - ahead] != known[ahead]);
        let mut maps = <[IdMap; 3]>::default();
        let mut fresh = Fresh::new(worlds);
        let ids = &known[ahead];
        let mut moved_aside = IdMap::new();
        let needed = BTreeSet::from_iter(ids.values().map(|id| id.key()));
        let mut aside = |id| loop {
            let new = fresh.instead_of(id)?;
            if !needed.contains(&new.key()) {
                break Result::<_>::Ok(new);
            }
        };
        for at in behind {
            maps[at] = ids.clone();
            let blockers =
                needed.iter().filter_map(|&key| worlds[at].state().roster().occupant(key));
            for id in blockers.filter(|id| !ids.contains_key(id)) {
                let new = moved_aside.get(&id).copied().map_or_else(|| aside(id), Ok)?;
                moved_aside.insert(id, new);
                maps[at].insert(id, new);
            }
        }
        if ids.is_empty() {
            for (side, id) in strangers(worlds) {
                let new = aside(id)?;
                [0, 3 - side].into_iter().for_each(|at| _ = maps[at].insert(id, new));
            }
        }
        Ok(Self { records, maps })
    }

    /// Makes the ids agree, and takes the records out.
    pub fn align(&self, registry: &Registry, worlds: &mut [World; 3]) -> Result<()> {
        for (world, ids) in worlds.iter_mut().zip(&self.maps) {
            let aligned = renumber(registry, world, ids, &World::new())?;
            *world = aligned.edit(|draft| _ = draft.remove_resource::<Renumberings>());
        }
        Ok(())
    }

    /// The records for the result of a merge that has renumbered further, and each side's ids in
    /// all.
    pub fn after(self, further: &[IdMap; 2], files: [String; 2]) -> (Renumberings, [IdMap; 2]) {
        let totals = [0, 1].map(|side| composed(&self.maps[1 + side], &further[side]));
        let mut records = Vec::new();
        let mut seen = BTreeSet::new();
        let older = self.records.into_iter().zip(&totals).flat_map(|(records, total)| {
            let follow = |(old, new)| (old, total.get(&new).copied().unwrap_or(new));
            records
                .into_iter()
                .map(move |(file, ids)| (file, ids.into_iter().map(follow).collect()))
        });
        for (file, ids) in older.chain(files.into_iter().zip(totals.clone())) {
            if !ids.is_empty() && seen.insert(file.clone()) {
                let ids =
                    ids.into_iter().map(|(old, new)| [old, new].map(|id| id.to_string())).collect();
                records.push(Renumbering { file, ids });
            }
        }
        records.drain(..records.len().saturating_sub(MAX_RECORDS));
        (Renumberings(records), totals)
    }
}

/// For a base that was never merged itself, as after a skipped commit: the latest record by which
/// its entities have more in common with the side's than they have by their own ids.
fn likeliest(
    registry: &Registry,
    base: &World,
    side: &World,
    records: &[&Record],
) -> Result<IdMap> {
    let facts = |world: &World, id| {
        let values = registry.inspect_components(world, id)?;
        let fields = values.iter().flat_map(|value| {
            fields(value.value())
                .into_iter()
                .map(move |(path, field)| format!("{:?} {path} {field}", value.name()))
        });
        Result::<_>::Ok(BTreeSet::from_iter(
            fields.chain(world.guid(id).map(|guid| guid.to_string())),
        ))
    };
    for (_, ids) in records {
        let ids =
            IdMap::from_iter(ids.iter().map(|(&a, &b)| (a, b)).filter(|it| base.contains(it.0)));
        let mut common = [0; 2];
        for (&old, &new) in &ids {
            let ours = facts(base, old)?;
            for (count, id) in common.iter_mut().zip([old, new]) {
                *count += ours.intersection(&facts(side, id)?).count();
            }
        }
        if common[1] > common[0] {
            return Ok(ids);
        }
    }
    Ok(IdMap::new())
}

/// Each id whose entity has another GUID on just one side, with the place of that side. It is
/// another entity there, as when a commit is picked without the one that spawned it.
fn strangers(worlds: &[World; 3]) -> Vec<(usize, EntityId)> {
    let base = &worlds[0];
    let mut all = Vec::new();
    for side in [1, 2].into_iter().filter(|_| !matches!(base.guid_policy(), GuidPolicy::Seeded(_)))
    {
        let diff = base.diff(&worlds[side]);
        let changed = diff.guid_changes().filter(|it| it.before.is_some() && it.after.is_some());
        let ids = changed.map(|it| it.id).filter(|id| id.origin() == Origin::Spawned);
        all.extend(
            ids.filter(|&id| worlds[3 - side].guid(id) == base.guid(id)).map(|id| (side, id)),
        );
    }
    all
}

fn composed(first: &IdMap, second: &IdMap) -> IdMap {
    let images = BTreeSet::from_iter(first.values());
    let only_second =
        second.iter().filter(|(old, _)| !images.contains(old)).map(|(&old, &new)| (old, new));
    only_second
        .chain(first.iter().map(|(&old, new)| (old, *second.get(new).unwrap_or(new))))
        .collect()
}

fn records(world: &World) -> Result<Vec<Record>> {
    let parse = |text: &String| {
        text.parse::<EntityId>().map_err(|it| invalid(it).in_component("stillframe.renumbered"))
    };
    let ids = |ids: &[[String; 2]]| {
        ids.iter().map(|[old, new]| Ok((parse(old)?, parse(new)?))).collect::<Result<_>>()
    };
    let all = world.resource().into_iter().flat_map(|Renumberings(all)| all);
    all.map(|it| Ok((it.file.clone(), ids(&it.ids)?))).collect()
}
