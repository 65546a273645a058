//! Following renumbered entities from one merge to the next.
//!
//! Once their entity 5 has become 6, their next commit still calls it 5, and so does the base of that
//! merge. Taken as they are, its edits would land on our 5.

use std::collections::BTreeSet;

use crate::id::EntityId;
use crate::reflect::merge::{Fresh, IdMap};
use crate::reflect::reserved::{Renumbering, Renumberings};
use crate::reflect::{Registry, Result, invalid};
use crate::world::World;

/// A branch that so many merges with renumbering have passed by is no longer recognised.
const MOST_RECORDS: usize = 32;

/// For our side and for theirs, its records, and how it was renumbered to agree with the other.
pub struct Lineage([(Vec<(String, IdMap)>, IdMap); 2]);

impl Lineage {
    /// Takes the records out of the worlds. If a side has renumbered the base, so are the others.
    pub fn align(registry: &Registry, worlds: &mut [World; 3], base: &str) -> Result<Self> {
        let [_, ours, theirs] = worlds.each_mut().map(take_records);
        let mut sides = [(ours?, IdMap::new()), (theirs?, IdMap::new())];
        let known = sides
            .each_ref()
            .map(|(records, _)| Some(records.iter().rfind(|it| it.0 == base)?.1.clone()));
        let Some(ids) = known.iter().flatten().next() else { return Ok(Self(sides)) };
        worlds[0] = registry.renumber(&worlds[0], ids, &World::new())?;

        if let Some(behind) = known.iter().position(Option::is_none) {
            // It may have spawned since, into an index that is needed.
            let (mut all, mut fresh, roster) =
                (ids.clone(), Fresh::new(worlds), worlds[1 + behind].state().roster());
            for blocker in ids
                .values()
                .filter_map(|id| roster.occupant(id.key()))
                .filter(|id| !ids.contains_key(id))
            {
                all.insert(blocker, fresh.instead_of(blocker)?);
            }
            worlds[1 + behind] = registry.renumber(&worlds[1 + behind], &all, &World::new())?;
            sides[behind].1 = all;
        }
        Ok(Self(sides))
    }

    /// The records for the result of a merge that has renumbered further, and each side's ids in all.
    pub fn after(self, further: &[IdMap; 2], files: [String; 2]) -> (Renumberings, [IdMap; 2]) {
        let totals = [0, 1].map(|side| composed(&self.0[side].1, &further[side]));
        let (mut records, mut seen) = (Vec::new(), BTreeSet::new());
        let older = self.0.into_iter().zip(&totals).flat_map(|((records, _), total)| {
            records.into_iter().map(|(file, ids)| {
                (
                    file,
                    ids.into_iter()
                        .map(|(old, new)| (old, total.get(&new).copied().unwrap_or(new)))
                        .collect(),
                )
            })
        });
        for (file, ids) in older.chain(files.into_iter().zip(totals.clone())) {
            if !ids.is_empty() && seen.insert(file.clone()) {
                let ids =
                    ids.into_iter().map(|(old, new)| [old, new].map(|id| id.to_string())).collect();
                records.push(Renumbering { file, ids });
            }
        }
        records.drain(..records.len().saturating_sub(MOST_RECORDS));
        (Renumberings(records), totals)
    }
}

fn composed(first: &IdMap, second: &IdMap) -> IdMap {
    let images = BTreeSet::from_iter(first.values());
    let only_second =
        second.iter().filter(|(old, _)| !images.contains(old)).map(|(&old, &new)| (old, new));
    only_second
        .chain(first.iter().map(|(&old, new)| (old, *second.get(new).unwrap_or(new))))
        .collect()
}

fn take_records(world: &mut World) -> Result<Vec<(String, IdMap)>> {
    let mut draft = world.draft();
    let Renumberings(records) = draft.remove_resource().unwrap_or_default();
    *world = draft.finish();
    let parse = |text: &String| {
        text.parse::<EntityId>().map_err(|it| invalid(it).named("stillframe.renumbered"))
    };
    let ids = |ids: &[[String; 2]]| {
        ids.iter().map(|[old, new]| Ok((parse(old)?, parse(new)?))).collect::<Result<_>>()
    };
    records.into_iter().map(|Renumbering { file, ids: texts }| Ok((file, ids(&texts)?))).collect()
}
