//! Giving entities other ids.

use std::collections::BTreeMap;
use std::iter::successors;

use super::changed::changed_values;
use crate::entity::Entity;
use crate::id::{EntityId, Group};
use crate::reflect::{Registry, Result, invalid};
use crate::state::Link;
use crate::world::{Draft, World};

/// From old ids to new.
pub type IdMap = BTreeMap<EntityId, EntityId>;

/// Issues ids that none of some worlds has issued, at indexes that are vacant in all.
pub struct Fresh<'a> {
    worlds: &'a [World],
    issuer: Draft,
}

impl<'a> Fresh<'a> {
    pub fn new(worlds: &'a [World]) -> Self {
        let mut issuer = worlds[0].draft();
        worlds.iter().for_each(|world| issuer.state_mut().skip_ids_of(world.state()));
        Self { worlds, issuer }
    }

    /// In the group of the old one.
    pub fn instead_of(&mut self, old: EntityId) -> Result<EntityId> {
        loop {
            let id = self.issuer.try_spawn_in(Group::like(old), ()).map_err(invalid)?;
            if self.worlds.iter().all(|it| it.state().roster().occupant(id.key()).is_none()) {
                return Ok(id);
            }
        }
    }
}

/// Replaces ids: of the entities that have them, and in the values that differ from those of
/// `unaffected`. Each new id of a living entity must be vacant once the old ones have gone.
pub fn renumber(
    registry: &Registry,
    world: &World,
    ids: &IdMap,
    unaffected: &World,
) -> Result<World> {
    if ids.is_empty() {
        return Ok(world.clone());
    }
    let mut draft = world.draft();
    let new = |id| ids.get(&id).copied().unwrap_or(id);
    for (owner, value) in changed_values(registry, &unaffected.diff(world))? {
        let bytes = value.with_ids(new);
        if *bytes != *value.bytes {
            registry.check_whole(&draft, owner, &value.name)?;
            registry.put_value(&mut draft, owner, &value.name, Some((value.version, &bytes)))?;
        }
    }
    let old = draft.snapshot();
    let moved = Vec::from_iter(ids.keys().copied().filter(|&id| world.contains(id)));
    moved.iter().for_each(|&id| draft.state_mut().despawn_alone(id));
    for &id in &moved {
        let bare = Entity::from_parts(new(id), old.guid(id), Default::default());
        draft.insert(bare).map_err(|error| invalid(error).in_entity(id))?;
        for value in old.state().columns().values(id.key()) {
            draft.state_mut().set_value(new(id), value);
        }
    }

    // Each goes after a sibling that is in place: all children of a moved parent, and any other
    // stretch of moved siblings from its first.
    let links = old.state().hierarchy();
    let is_moved = |id: &EntityId| ids.contains_key(id);
    let is_first = |&&id: &&EntityId| {
        links
            .link(id)
            .is_some_and(|it| !is_moved(&it.parent) && !it.previous.is_some_and(|it| is_moved(&it)))
    };
    let stretches = moved
        .iter()
        .filter(is_first)
        .flat_map(|&first| successors(Some(first), |&id| links.next_sibling(id).filter(is_moved)));
    for child in stretches.chain(moved.iter().flat_map(|&id| old.children(id))) {
        let Link { parent, previous } = links.link(child).expect("it is a child");
        let link = Link { parent: new(parent), previous: previous.map(new) };
        draft.state_mut().attach(new(child), link).expect("the hierarchy keeps its shape");
    }
    Ok(draft.finish())
}
