//! Renumbering: moving entities to other ids, and updating the references to them.
//!
//! A merge needs this to keep two entities that its sides have at the same *index*. An
//! index, or key, is an id without its generation, and holds one living entity at a time.

use std::collections::BTreeMap;
use std::iter::successors;

use super::changed::{ChangedValues, changed_values};
use crate::entity::Entity;
use crate::id::{EntityId, Group};
use crate::reflect::{Registry, Result, invalid};
use crate::state::Link;
use crate::world::{Draft, World};

/// Maps old ids to new ids. An id that is not in the map stays as it is.
pub type IdMap = BTreeMap<EntityId, EntityId>;

/// Issues ids that none of several worlds has ever issued, at indexes that are vacant in all of
/// them.
pub struct FreshIds<'a> {
    worlds: &'a [World],
    /// A scratch world, into which an entity is spawned to obtain each id.
    issuer: Draft,
}

impl<'a> FreshIds<'a> {
    pub fn new(worlds: &'a [World]) -> Self {
        let mut issuer = worlds[0].draft();
        for world in worlds {
            issuer.state_mut().skip_ids_of(world.state());
        }
        Self { worlds, issuer }
    }

    /// Issues a replacement for `old`, in the same [`Group`]. Fails if the ids are exhausted.
    pub fn instead_of(&mut self, old: EntityId) -> Result<EntityId> {
        loop {
            let id = self.issuer.try_spawn_in(Group::like(old), ()).map_err(invalid)?;
            // An index that is free in the issuer may be occupied in one of the other worlds.
            if self.worlds.iter().all(|world| world.state().roster().occupant(id.key()).is_none()) {
                return Ok(id);
            }
        }
    }
}

/// Returns `world` with the entities in `ids` moved to their new ids.
///
/// References are updated only in the values that differ from `base`, so pass an empty world to
/// update all. The new index of each living entity must be vacant once the old ids are gone.
pub fn renumber(registry: &Registry, world: &World, ids: &IdMap, base: &World) -> Result<World> {
    // Usually there is nothing to renumber, and then no value needs to be encoded.
    let values = if ids.is_empty() { vec![] } else { changed_values(registry, &base.diff(world))? };
    renumber_within(registry, world, ids, &values)
}

/// Like [`renumber`], for a caller that already has the `values` whose references are to be
/// updated.
pub fn renumber_within(
    registry: &Registry,
    world: &World,
    ids: &IdMap,
    values: &ChangedValues,
) -> Result<World> {
    if ids.is_empty() {
        return Ok(world.clone());
    }
    let mut draft = world.draft();
    let new_id = |id| ids.get(&id).copied().unwrap_or(id);
    for (owner, value) in values {
        let bytes = value.with_ids(new_id);
        if *bytes != *value.bytes {
            // The value is rebuilt from its encoding, which would lose any field that serde skips.
            // Fail if it has one.
            registry.check_round_trip(&draft, *owner, &value.name)?;
            registry.put_value(&mut draft, *owner, &value.name, Some((value.version, &bytes)))?;
        }
    }

    // Despawn all before inserting any, since an entity may move to the index that another leaves.
    let old = draft.snapshot();
    let moved = Vec::from_iter(ids.keys().copied().filter(|&id| world.contains(id)));
    for &id in &moved {
        draft.state_mut().despawn_alone(id);
    }
    for &id in &moved {
        let bare = Entity::from_parts(new_id(id), old.guid(id), Default::default());
        draft.insert(bare).map_err(|error| invalid(error).in_entity(id))?;
        for value in old.state().columns().values(id.key()) {
            draft.state_mut().set_value(new_id(id), value);
        }
    }

    // Despawning has detached the moved entities and their children. A child is attached after its
    // previous sibling, which must be in place by then. So under a parent that keeps its id, find
    // the first of each run of adjacent moved siblings, and attach the run from there. Under a
    // moved parent, attach all children in order.
    let hierarchy = old.state().hierarchy();
    let is_moved = |id: &EntityId| ids.contains_key(id);
    let mut sibling_runs = Vec::new();
    for &id in &moved {
        let Some(Link { parent, previous }) = hierarchy.link(id) else { continue };
        if !is_moved(&parent) && !previous.as_ref().is_some_and(is_moved) {
            let next_moved = |&sibling: &EntityId| hierarchy.next_sibling(sibling).filter(is_moved);
            sibling_runs.extend(successors(Some(id), next_moved));
        }
    }
    for child in sibling_runs.into_iter().chain(moved.iter().flat_map(|&id| old.children(id))) {
        let Link { parent, previous } = hierarchy.link(child).expect("it is a child");
        let link = Link { parent: new_id(parent), previous: previous.map(new_id) };
        draft.state_mut().attach(new_id(child), link).expect("the hierarchy keeps its shape");
    }
    Ok(draft.finish())
}
