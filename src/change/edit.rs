//! An edit as its changes, which can be made again to the same world or to a similar one.
//!
//! It holds neither world. Made to the world that it came from, it gives the same result, down to
//! the ids that will be issued. Made to another, it sets the same values and leaves all else.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use super::apply::Plan;
use super::diff::Diff;
use super::places::Place;
use crate::id::{EntityId, GuidPolicy, IdPolicy, Key, Origin, WORLD};
use crate::state::{Link, OwnedValue, State, ValueRef};
use crate::storage::{Likeness, Meter};
use crate::world::{Measured, World};

/// Why an edit does not fit a world, for people to read.
type Misfit = String;

pub struct Edit {
    /// If the edit replaced the world by one of other policies, those. It then starts from nothing.
    pub restart: Option<(IdPolicy, GuidPolicy)>,
    pub structure: Structure,
    /// The values that were added or changed, each with its entity or with [`WORLD`].
    pub set: Vec<(EntityId, OwnedValue)>,
    /// The values that were taken from an entity that stays, or from the world.
    pub removed: Vec<(EntityId, OwnedValue)>,
}

/// The changes to all but values. `docs/format.md` has these fields.
#[derive(Clone, Default)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "files", serde(deny_unknown_fields))]
pub struct Structure {
    despawned: Vec<EntityId>,
    spawned: Vec<EntityId>,
    /// Ascending indexes, each with its latest generation before and after.
    slots: Vec<(u32, Option<u32>, Option<u32>)>,
    front: Vec<u32>,
    queue: Vec<u32>,
    /// How far the seeded GUIDs had come before and after.
    guids_drawn: (u64, u64),
    guids: Vec<(EntityId, Option<Uuid>)>,
    places: Vec<Place>,
}

impl Edit {
    /// It costs the pages that the two worlds do not share.
    pub fn between(older: &World, newer: &World) -> Self {
        let policies = |world: &World| (world.id_policy(), world.guid_policy());
        let restart = Some(policies(newer)).filter(|&new| new != policies(older));
        let diff = restart.map_or_else(|| older.clone(), empty_world).diff(newer);

        let mut set = Vec::new();
        let mut removed = Vec::new();
        for (owner, before, after) in diff.values(Likeness::Identical) {
            let owned = |world: &World, value: Option<ValueRef>| {
                Some((owner, world.state().owned_value(owner, value?.key())?))
            };
            if after.is_some() {
                set.extend(owned(newer, after));
            } else if owner == WORLD || newer.contains(owner) {
                removed.extend(owned(older, before));
            }
        }
        set.shrink_to_fit();
        Self { restart, structure: Structure::of(&diff), set, removed }
    }

    /// An entity or a value that it removes may be gone already. That is no error.
    pub fn apply(&self, world: World) -> Result<World, Misfit> {
        let mut world = self.structure.apply(self.restart.map_or(world, empty_world))?;
        let state = world.state_mut();
        for (owner, value) in &self.removed {
            if *owner == WORLD || state.roster().contains(*owner) {
                state.remove_value(*owner, value.key());
            }
        }
        for (owner, value) in &self.set {
            if *owner != WORLD {
                require(state, *owner)?;
            }
            state.set_value(*owner, value.clone());
        }
        Ok(world)
    }
}

impl Measured for Edit {
    fn measure(&self, meter: &mut Meter) {
        let Structure { despawned, spawned, slots, front, queue, guids, places, .. } =
            &self.structure;
        let ids = size_of_val(&**despawned) + size_of_val(&**spawned) + size_of_val(&**slots);
        let queued = size_of_val(&**front) + size_of_val(&**queue);
        let links = size_of_val(&**guids) + size_of_val(&**places);
        let values = size_of_val(&*self.set) + size_of_val(&*self.removed);
        meter.add(size_of::<Self>() + ids + queued + links + values);
        for (_, value) in self.set.iter().chain(&self.removed) {
            match value {
                OwnedValue::Typed(value) => {
                    if meter.enter_box(value.as_dyn()) {
                        value.as_dyn().weigh(meter);
                    }
                }
                OwnedValue::Unknown(value) => _ = meter.enter_box(&*value.bytes),
            }
        }
    }
}

impl Structure {
    fn of(diff: &Diff) -> Self {
        let [older, newer] = [diff.older().state(), diff.newer().state()];
        let [old_allocator, allocator] = [older, newer].map(|state| state.roster().allocator());
        let slots = old_allocator.differences(allocator);
        let queued = allocator.free_list().queued_since(old_allocator.free_list());
        let [front, queue] = queued.map(|keys| keys.into_iter().map(Key::spawned_index).collect());
        let guids = diff.guid_changes().filter(|change| diff.newer().contains(change.id));
        Self {
            despawned: diff.despawned().collect(),
            spawned: diff.spawned().collect(),
            slots: slots.map(|(key, before, after)| (key.spawned_index(), before, after)).collect(),
            front,
            queue,
            guids_drawn: (older.guids().drawn(), newer.guids().drawn()),
            guids: guids.map(|change| (change.id, change.after.copied())).collect(),
            places: diff.places(),
        }
    }

    fn apply(&self, world: World) -> Result<World, Misfit> {
        let despawned = self.check_despawns(&world)?;
        let latest = self.check_spawns(&world)?;
        let spawned = BTreeSet::from_iter(&self.spawned);
        let mut guids = Vec::new();
        for &(id, guid) in &self.guids {
            if !spawned.contains(&id) {
                require(world.state(), id)?;
            }
            guids.push((id.key(), guid));
        }
        let drawn = world.state().guids().drawn();
        let (drawn_before, drawn_after) = self.guids_drawn;
        let plan = Plan {
            despawned: &despawned,
            latest: &latest,
            spawned: &self.spawned,
            front: &self.front,
            queue: &self.queue,
            guids_drawn: Some(if drawn == drawn_before {
                drawn_after
            } else {
                drawn.max(drawn_after)
            }),
            guids: &guids,
            places: &[],
        };
        let mut draft = plan.apply(world).map_err(|refusal| refusal.cause)?;
        self.place(draft.state_mut())?;
        Ok(draft.finish())
    }

    /// The keys of the entities that it despawns, and that the world still has.
    fn check_despawns(&self, world: &World) -> Result<Vec<Key>, Misfit> {
        let moved = self.places.iter().map(|(child, ..)| child);
        let accounted_for = BTreeSet::from_iter(self.despawned.iter().chain(moved));
        let mut keys = Vec::new();
        for &id in self.despawned.iter().filter(|&&id| world.contains(id)) {
            // Whether a child that the edit did not know should go too is anybody's guess.
            if let Some(child) = world.children(id).find(|child| !accounted_for.contains(child)) {
                return Err(format!("it despawns entity {id}, which now has the child {child}"));
            }
            keys.push(id.key());
        }
        Ok(keys)
    }

    /// The latest generations that are to be set, beside those that the spawns imply.
    fn check_spawns(&self, world: &World) -> Result<Vec<(u32, Option<u32>)>, Misfit> {
        let counted = self.spawned.iter().filter(|id| id.origin() == Origin::Spawned);
        let spawned = BTreeMap::from_iter(counted.map(|&id| (id.key(), id)));
        let mut latest = Vec::new();
        for &(index, before, after) in &self.slots {
            let key = Key::spawned(index);
            let now = world.state().roster().allocator().latest(key);
            match spawned.get(&key) {
                // Whatever refers to the id would come to mean another entity.
                Some(id) if now != before && now >= after => {
                    return Err(format!("it spawns entity {id}, and that id has now been issued"));
                }
                // The spawn itself raises the generation.
                Some(id) if before < after && after == Some(id.generation()) => {}
                _ if now == before => latest.push((index, after)),
                // The new past has used this index otherwise, and its generation stays.
                _ => {}
            }
        }
        Ok(latest)
    }

    fn place(&self, state: &mut State) -> Result<(), Misfit> {
        for &(child, ..) in &self.places {
            require(state, child)?;
            state.detach(child);
        }
        for &(child, parent, previous) in &self.places {
            let Some(parent) = parent else { continue };
            require(state, parent)?;
            // A damaged file may list a child twice.
            state.detach(child);
            // If the sibling that it followed has left, it goes last.
            let hierarchy = state.hierarchy();
            let is_sibling =
                |id| state.roster().contains(id) && hierarchy.parent(id) == Some(parent);
            let previous = if previous.is_none_or(is_sibling) {
                previous
            } else {
                hierarchy.last_child(parent)
            };
            state.attach(child, Link { parent, previous }).map_err(|error| error.to_string())?;
        }
        Ok(())
    }
}

fn require(state: &State, id: EntityId) -> Result<(), Misfit> {
    state.require(id).map_err(|_| format!("it needs entity {id}, which is not there"))
}

fn empty_world((ids, guids): (IdPolicy, GuidPolicy)) -> World {
    World::builder().ids(ids).guids(guids).build()
}
