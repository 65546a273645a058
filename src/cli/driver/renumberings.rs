//! Follows renumbered entities from one git merge to the next.
//!
//! Suppose that both branches spawned an entity 5, and a merge renumbered theirs to 6. Their next
//! commit still calls it 5, and so does the base of the next merge. Merged as they are, their edits
//! would land on our entity 5.
//!
//! So each merge stores a *record* in its result for each side that it renumbered: the hash of that
//! side's file, and the new ids. A later merge uses the records to translate the files that still
//! have the old ids.

use std::collections::BTreeSet;

use crate::id::{EntityId, GuidPolicy, Origin, ParseIdError};
use crate::merge::{FreshIds, IdMap, renumber};
use crate::reflect::fields::fields;
use crate::reflect::reserved::{Renumbering, Renumberings};
use crate::reflect::{Registry, Result, invalid};
use crate::world::{Draft, World};

/// The most records that a file keeps, so that it does not grow with every merge. A branch is no
/// longer recognised once this many newer records have been added.
const MAX_RECORDS: usize = 32;

// Indexes into the arrays that have an item for each of the three files.
const BASE: usize = 0;
const OURS: usize = 1;
const THEIRS: usize = 2;

/// A stored [`Renumbering`], with its ids parsed.
#[derive(PartialEq)]
struct IdRecord {
    /// The hash of a file that was an input of an earlier merge.
    file: String,
    /// Maps the ids in that file to the ids in the file that holds this record.
    ids: IdMap,
}

/// The renumbering that makes each id mean the same entity in all three files of a merge.
pub struct IdAlignment {
    /// The records that our file and theirs hold, oldest first.
    records: [Vec<IdRecord>; 2],
    /// The ids to replace in the base, on our side and on their side.
    maps: [IdMap; 3],
}

impl IdAlignment {
    /// Works out the alignment from the three `worlds` and the `hashes` of their files.
    pub fn find(registry: &Registry, worlds: &[World; 3], hashes: [&str; 3]) -> Result<Self> {
        let base_records = read_records(&worlds[BASE])?;
        let records = [read_records(&worlds[OURS])?, read_records(&worlds[THEIRS])?];

        // How a side has been renumbered since the base. A record for the base's file or for the
        // other side's file says so exactly. Without one, it is guessed. Newer records come first.
        let renumbered_since_base = |side: usize, other: usize, records: &[IdRecord]| {
            let added = records.iter().filter(|record| !base_records.contains(record));
            let added = Vec::from_iter(added.rev());
            let record_for = |hash: &str| added.iter().find(|record| record.file == hash);
            match record_for(hashes[BASE]).or(record_for(hashes[other])) {
                Some(record) => Ok(record.ids.clone()),
                None => guess_renumbering(registry, &worlds[BASE], &worlds[side], &added),
            }
        };
        let our_ids = renumbered_since_base(OURS, THEIRS, &records[0])?;
        let their_ids = renumbered_since_base(THEIRS, OURS, &records[1])?;

        // The files that still have the old ids adopt the new ones. If both sides were renumbered,
        // but differently, ours is adopted.
        let (ids, outdated) = match (our_ids, their_ids) {
            (ours, theirs) if ours == theirs => (ours, vec![BASE]),
            (ours, theirs) if ours.is_empty() => (theirs, vec![BASE, OURS]),
            (ours, _) => (ours, vec![BASE, THEIRS]),
        };
        let mut maps = <[IdMap; 3]>::default();
        let mut fresh = FreshIds::new(worlds);
        // A key is the index of an id without its generation. Only one living entity can have it.
        let needed = BTreeSet::from_iter(ids.values().map(|id| id.key()));
        // An outdated file may have another entity at the index of a new id. That entity moves to a
        // fresh id, which must be the same in every file, and must not be at a needed index either.
        let mut displaced = IdMap::new();
        for file in outdated {
            maps[file] = ids.clone();
            // The roster is the world's table of living entities.
            let roster = worlds[file].state().roster();
            let occupants = needed.iter().filter_map(|&key| roster.occupant(key));
            for id in occupants.filter(|id| !ids.contains_key(id)) {
                while !displaced.contains_key(&id) {
                    let candidate = fresh.instead_of(id)?;
                    if !needed.contains(&candidate.key()) {
                        displaced.insert(id, candidate);
                    }
                }
                maps[file].insert(id, displaced[&id]);
            }
        }

        // If no record applies, GUIDs can still show that an id means another entity on one side.
        // The base and the other side then move their entity out of the way.
        if ids.is_empty() {
            for (side, other) in [(OURS, THEIRS), (THEIRS, OURS)] {
                for id in ids_with_other_guid(&worlds[BASE], &worlds[side], &worlds[other]) {
                    let new = fresh.instead_of(id)?;
                    maps[BASE].insert(id, new);
                    maps[other].insert(id, new);
                }
            }
        }
        Ok(Self { records, maps })
    }

    /// Renumbers the three `worlds`. It also removes their records, which are not merged like other
    /// resources: [`store`](Self::store) writes those of the result.
    pub fn apply(&self, registry: &Registry, worlds: &mut [World; 3]) -> Result<()> {
        for (world, ids) in worlds.iter_mut().zip(&self.maps) {
            // Compared with an empty world every value is new, so all references are updated.
            let mut aligned = renumber(registry, world, ids, &World::new())?.draft();
            aligned.remove_resource::<Renumberings>();
            *world = aligned.finish();
        }
        Ok(())
    }

    /// Stores the records in the `merged` world. `by_merge` tells how the merge has renumbered our
    /// side and theirs after the alignment.
    ///
    /// Returns the total renumbering of each side, from the ids in its file to those in `merged`.
    pub fn store(self, merged: &mut Draft, by_merge: &[IdMap; 2], hashes: [&str; 3]) -> [IdMap; 2] {
        let [_, our_ids, their_ids] = &self.maps;
        let totals = [compose(our_ids, &by_merge[0]), compose(their_ids, &by_merge[1])];
        // The records of each side lead to that side's ids, and must now lead to the merged ids.
        let mut records = Vec::new();
        for (side_records, total) in self.records.into_iter().zip(&totals) {
            for mut record in side_records {
                for id in record.ids.values_mut() {
                    *id = *total.get(id).unwrap_or(id);
                }
                records.push(record);
            }
        }
        records.push(IdRecord { file: hashes[OURS].into(), ids: totals[0].clone() });
        records.push(IdRecord { file: hashes[THEIRS].into(), ids: totals[1].clone() });

        // Both sides may hold a record for the same file. The first is kept.
        let mut seen = BTreeSet::new();
        let mut stored = Vec::new();
        for IdRecord { file, ids } in records {
            if !ids.is_empty() && seen.insert(file.clone()) {
                let ids = ids.iter().map(|(old, new)| [old.to_string(), new.to_string()]).collect();
                stored.push(Renumbering { file, ids });
            }
        }
        stored.drain(..stored.len().saturating_sub(MAX_RECORDS));
        if !stored.is_empty() {
            merged.set_resource(Renumberings(stored));
        }
        totals
    }
}

/// Guesses how `side` was renumbered since a `base` that has no record, because that file was never
/// an input of a merge. This happens after a commit is skipped, for example.
///
/// Returns the ids of the first of the `records` under which the base's entities have more in
/// common with the side's than they have under their own ids. The map is empty if no record is that
/// good.
fn guess_renumbering(
    registry: &Registry,
    base: &World,
    side: &World,
    records: &[&IdRecord],
) -> Result<IdMap> {
    // The GUID and the fields of an entity, each as a string that can be compared.
    let facts_of = |world: &World, id| -> Result<BTreeSet<String>> {
        let mut facts = BTreeSet::from_iter(world.guid(id).map(|guid| guid.to_string()));
        for value in registry.inspect_components(world, id)? {
            let describe = |(path, field)| format!("{:?} {path} {field}", value.name());
            facts.extend(fields(value.value()).into_iter().map(describe));
        }
        Ok(facts)
    };
    for record in records {
        let mut ids = record.ids.clone();
        ids.retain(|&old, _| base.contains(old));
        let mut shared_under_old_ids = 0;
        let mut shared_under_new_ids = 0;
        for (&old, &new) in &ids {
            let in_base = facts_of(base, old)?;
            shared_under_old_ids += in_base.intersection(&facts_of(side, old)?).count();
            shared_under_new_ids += in_base.intersection(&facts_of(side, new)?).count();
        }
        if shared_under_new_ids > shared_under_old_ids {
            return Ok(ids);
        }
    }
    Ok(IdMap::new())
}

/// The spawned ids whose GUID in `side` differs from the GUID that `base` and `other` agree on.
///
/// Such an id means a different entity in `side`. This happens when a commit is cherry-picked
/// without the commit that spawned its entity.
fn ids_with_other_guid(base: &World, side: &World, other: &World) -> Vec<EntityId> {
    // If GUIDs come from a seed, two branches generate the same ones, and a merge replaces the
    // duplicates. A changed GUID then proves nothing.
    if matches!(base.guid_policy(), GuidPolicy::Seeded(_)) {
        return Vec::new();
    }
    let diff = base.diff(side);
    let replaced = diff.guid_changes().filter(|guid| guid.before.is_some() && guid.after.is_some());
    let ids = replaced.map(|guid| guid.id).filter(|id| id.origin() == Origin::Spawned);
    ids.filter(|&id| other.guid(id) == base.guid(id)).collect()
}

/// The single renumbering that has the effect of `first` followed by `second`.
fn compose(first: &IdMap, second: &IdMap) -> IdMap {
    // An id that `first` produces did not name that entity at the start, so it is no key here.
    let produced = BTreeSet::from_iter(first.values());
    let mut both = second.clone();
    both.retain(|old, _| !produced.contains(old));
    both.extend(first.iter().map(|(old, new)| (old, second.get(new).unwrap_or(new))));
    both
}

/// Parses the records that `world` holds, oldest first. Fails if an id in them is malformed.
fn read_records(world: &World) -> Result<Vec<IdRecord>> {
    let Some(Renumberings(stored)) = world.resource() else { return Ok(Vec::new()) };
    let malformed = |error| invalid(error).in_component("stillframe.renumbered");
    let mut records = Vec::new();
    for Renumbering { file, ids } in stored {
        let pairs = ids.iter().map(|[old, new]| Ok((old.parse()?, new.parse()?)));
        let ids = pairs.collect::<Result<_, ParseIdError>>().map_err(malformed)?;
        records.push(IdRecord { file: file.clone(), ids });
    }
    Ok(records)
}
