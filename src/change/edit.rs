//! Records the changes between two worlds, so that a replay can apply them again later.
//!
//! A [`WorldEdit`] holds neither world. Applied to the world that it was recorded from, it
//! reproduces the result exactly, down to the ids that will be issued next. Applied to a different
//! world, as when a replay's earlier inputs have changed, it sets the same values and leaves
//! everything else alone.
//!
//! A spawned id is an *index* and a *generation*, which rises each time the index is reused. A
//! *key* is an id without its generation. The *owner* of a value is its entity, or [`WORLD`] for a
//! resource.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use super::apply::Plan;
use super::diff::Diff;
use super::places::Move;
use crate::id::{EntityId, GuidPolicy, IdPolicy, Key, Origin, WORLD};
use crate::state::{KindChanges, Link, OwnedValue, State, ValueRef};
use crate::storage::{Likeness, Meter};
use crate::world::{Measured, World};

/// A message that says why an edit cannot be applied to a world.
type Mismatch = String;

/// The changes that turn one world into another.
pub struct WorldEdit {
    /// The new policies, if the edit replaced the world with one that has different policies. The
    /// other fields are then changes to an empty world.
    pub restart: Option<(IdPolicy, GuidPolicy)>,
    pub structure: Structure,
    /// If the edit changed the kinds of entity: how those were before, and how afterwards.
    pub kinds: Option<[KindChanges; 2]>,
    /// The values that were added or changed, each with its entity, or [`WORLD`] for a resource.
    pub set: Vec<(EntityId, OwnedValue)>,
    /// The removed resources, and the components that were removed from entities that stay alive.
    /// Each has its old value, which serves only to say which type or name to remove.
    pub removed: Vec<(EntityId, OwnedValue)>,
}

/// The changes to everything but components and resources. Saved replays store this type, and
/// `docs/format.md` specifies its fields.
#[derive(Clone, Default)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "files", serde(deny_unknown_fields))]
pub struct Structure {
    despawned: Vec<EntityId>,
    spawned: Vec<EntityId>,
    /// The indexes whose *latest* generation, the highest that they have ever had, has changed.
    /// Each item is the index, the old generation and the new, with `None` for never used.
    /// Ascending.
    slots: Vec<(u32, Option<u32>, Option<u32>)>,
    /// Free indexes to move to the front of the allocator's reuse queue, one after another.
    front: Vec<u32>,
    /// Free indexes to move to the back of that queue, one after another.
    queue: Vec<u32>,
    /// How many GUIDs the world had generated from its seed, before and after.
    guids_drawn: (u64, u64),
    /// The GUIDs that were set or removed.
    guids: Vec<(EntityId, Option<Uuid>)>,
    /// The moves in the hierarchy: each child, its new parent, and the sibling just before it.
    places: Vec<Move>,
}

impl WorldEdit {
    /// The edit that turns `older` into `newer`. The cost is proportional to the pages that the two
    /// worlds do not share.
    pub fn between(older: &World, newer: &World) -> Self {
        let policies = |world: &World| (world.id_policy(), world.guid_policy());
        let restart = (policies(newer) != policies(older)).then(|| policies(newer));
        let diff = restart.map_or_else(|| older.clone(), empty_world).diff(newer);

        let mut set = Vec::new();
        let mut removed = Vec::new();
        // `Identical` also catches the edits that `==` ignores, such as from `0.0` to `-0.0`.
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
        // A replay keeps its edits for as long as it lives.
        set.shrink_to_fit();
        let [old_kinds, new_kinds] = diff.states().map(|state| state.roster().allocator().kinds());
        let kinds = old_kinds.changes_since(new_kinds).zip(new_kinds.changes_since(old_kinds));
        Self {
            restart,
            structure: Structure::of(&diff),
            kinds: kinds.map(Into::into),
            set,
            removed,
        }
    }

    /// Makes the changes to `world`. It is not an error if an entity or a value that the edit
    /// removes is already gone, but it is an error if an entity that the edit changes is missing.
    pub fn apply(&self, world: World) -> Result<World, Mismatch> {
        let mut world = self.structure.apply(self.restart.map_or(world, empty_world))?;
        let state = world.state_mut();
        // Kinds only decide where later spawns go. So a world whose kinds have turned out otherwise
        // just keeps them, and has the edit's entities in common blocks.
        if let Some([before, after]) = &self.kinds
            && state.roster().allocator().kinds().is_as(before)
        {
            _ = state.restore_kinds(after);
        }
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

impl Measured for WorldEdit {
    fn measure(&self, meter: &mut Meter) {
        let Structure { despawned, spawned, slots, front, queue, guids, places, .. } =
            &self.structure;
        let ids = size_of_val(&**despawned) + size_of_val(&**spawned) + size_of_val(&**slots);
        let queued = size_of_val(&**front) + size_of_val(&**queue);
        let guids_and_moves = size_of_val(&**guids) + size_of_val(&**places);
        let values = size_of_val(&*self.set) + size_of_val(&*self.removed);
        meter.add(size_of::<Self>() + ids + queued + guids_and_moves + values);
        // A value may be shared with a world, so what it owns counts only when it is first met.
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
    /// The structural changes of `diff`.
    fn of(diff: &Diff) -> Self {
        let [older, newer] = diff.states();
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

    /// Adapts the changes to `world`, which may differ from the recorded one, and applies them.
    fn apply(&self, world: World) -> Result<World, Mismatch> {
        let despawned = &self.keys_to_despawn(&world)?;
        let latest = &self.generations_to_set(&world)?;
        let new_ids = BTreeSet::from_iter(&self.spawned);
        for (id, _) in self.guids.iter().filter(|(id, _)| !new_ids.contains(id)) {
            require(world.state(), *id)?;
        }
        let guids = &Vec::from_iter(self.guids.iter().map(|&(id, guid)| (id.key(), guid)));

        // In the recorded world the GUID sequence is restored exactly, even backwards. In any other
        // world it only advances, so that no GUID is drawn twice.
        let drawn = world.state().guids().drawn();
        let (before, after) = self.guids_drawn;
        let guids_drawn = Some(if drawn == before { after } else { drawn.max(after) });

        // A `Plan` fails if the sibling that a child is to follow has moved away, as it may have in
        // a different world. So the plan gets no moves, and `move_children` makes them.
        let Self { spawned, front, queue, .. } = self;
        let plan = Plan {
            kinds: None,
            despawned,
            latest,
            spawned,
            front,
            queue,
            guids_drawn,
            guids,
            places: &[],
        };
        let mut draft = plan.apply(world).map_err(|refusal| refusal.cause)?;
        self.move_children(draft.state_mut())?;
        Ok(draft.finish())
    }

    /// The keys of the entities that the edit despawns and that `world` still has. Fails if one of
    /// them has a child that the edit neither despawns nor moves.
    fn keys_to_despawn(&self, world: &World) -> Result<Vec<Key>, Mismatch> {
        let moved = self.places.iter().map(|(child, ..)| child);
        let accounted_for = BTreeSet::from_iter(self.despawned.iter().chain(moved));
        let mut keys = Vec::new();
        for &id in self.despawned.iter().filter(|&&id| world.contains(id)) {
            // There is no telling whether a child that the edit never saw should be despawned too.
            if let Some(child) = world.children(id).find(|child| !accounted_for.contains(child)) {
                return Err(format!("it despawns entity {id}, which now has the child {child}"));
            }
            keys.push(id.key());
        }
        Ok(keys)
    }

    /// The latest generations to set in `world`, other than those that the spawns set themselves.
    /// Fails if `world` has meanwhile issued an id that the edit spawns.
    fn generations_to_set(&self, world: &World) -> Result<Vec<(u32, Option<u32>)>, Mismatch> {
        let allocated = self.spawned.iter().filter(|id| id.origin() == Origin::Spawned);
        let spawned = BTreeMap::from_iter(allocated.map(|&id| (id.key(), id)));
        let mut latest = Vec::new();
        for &(index, before, after) in &self.slots {
            let key = Key::spawned(index);
            let now = world.state().roster().allocator().latest(key);
            match spawned.get(&key) {
                // Reusing the id would redirect any stored reference to a different entity.
                Some(id) if now != before && now >= after => {
                    return Err(format!("it spawns entity {id}, and that id has now been issued"));
                }
                // The spawn itself raises the generation.
                Some(id) if before < after && after == Some(id.generation()) => {}
                // The index is as it was in the recorded world.
                _ if now == before => latest.push((index, after)),
                // `world` has used this index in another way, so its generation is left alone.
                _ => {}
            }
        }
        Ok(latest)
    }

    /// Makes the moves in the hierarchy.
    fn move_children(&self, state: &mut State) -> Result<(), Mismatch> {
        // All moved entities become roots first, so that no cycle arises halfway through the moves.
        for &(child, ..) in &self.places {
            require(state, child)?;
            state.detach(child);
        }
        for &(child, parent, mut previous) in &self.places {
            let Some(parent) = parent else { continue };
            require(state, parent)?;
            // A damaged file may list a child twice.
            state.detach(child);
            // If the sibling that the child followed is no longer there, the child goes last.
            let hierarchy = state.hierarchy();
            if let Some(sibling) = previous
                && !(state.roster().contains(sibling) && hierarchy.parent(sibling) == Some(parent))
            {
                previous = hierarchy.last_child(parent);
            }
            state.attach(child, Link { parent, previous }).map_err(|error| error.to_string())?;
        }
        Ok(())
    }
}

/// Fails unless `id` is alive.
fn require(state: &State, id: EntityId) -> Result<(), Mismatch> {
    state.require(id).map_err(|_| format!("it needs entity {id}, which is not there"))
}

fn empty_world((ids, guids): (IdPolicy, GuidPolicy)) -> World {
    World::builder().ids(ids).guids(guids).build()
}
