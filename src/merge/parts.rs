//! The parts that both sides have spawned by following the same change of a prefab.

use std::collections::HashMap;

use super::renumber::{Fresh, IdMap, renumber};
use crate::id::EntityId;
use crate::reflect::{Registry, Result};
use crate::scene::Part;
use crate::world::World;

/// Gives each such part one id and one GUID. Returns how our side and theirs were renumbered.
pub fn join_parts(registry: &Registry, worlds: &mut [World; 3]) -> Result<[IdMap; 2]> {
    let [base, ours, theirs] = &*worlds;
    let mut maps = [IdMap::new(), IdMap::new()];
    let [of_ours, of_theirs] = [ours, theirs].map(|side| new_parts(base, side));
    let mut pending =
        Vec::from_iter(of_ours.keys().copied().filter(|&it| base.contains(it)).map(|it| [it; 2]));
    pending.sort();
    let mut fresh = None;
    let mut joined = Vec::new();
    while let Some([our_parent, their_parent]) = pending.pop() {
        let mut others = of_theirs.get(&their_parent).cloned().unwrap_or_default();
        for &(id, part) in of_ours.get(&our_parent).into_iter().flatten() {
            let Some(at) = others.iter().position(|&(_, other)| other == part) else { continue };
            let (other, _) = others.remove(at);
            let is_free = id == other || theirs.state().roster().occupant(id.key()).is_none();
            let new = if is_free {
                id
            } else {
                fresh.get_or_insert_with(|| Fresh::new(worlds)).instead_of(id)?
            };
            maps.iter_mut()
                .zip([id, other])
                .filter(|it| it.1 != new)
                .for_each(|(map, old)| _ = map.insert(old, new));
            joined.extend(ours.guid(id).map(|guid| (new, guid)));
            pending.push([id, other]);
        }
    }
    let [ours, theirs] =
        [renumber(registry, ours, &maps[0], base)?, renumber(registry, theirs, &maps[1], base)?];
    let theirs =
        theirs.edit(|draft| joined.into_iter().for_each(|(id, guid)| _ = draft.set_guid(id, guid)));
    (worlds[1], worlds[2]) = (ours, theirs);
    Ok(maps)
}

/// By their parents.
fn new_parts<'a>(base: &World, side: &'a World) -> HashMap<EntityId, Vec<(EntityId, &'a Part)>> {
    let mut parts = HashMap::<_, Vec<_>>::new();
    if side.query::<&Part>().next().is_some() {
        for id in base.diff(side).spawned() {
            if let Some((parent, part)) = side.parent(id).zip(side.get(id)) {
                parts.entry(parent).or_default().push((id, part));
            }
        }
    }
    parts
}
