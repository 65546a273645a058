//! The mapping between Stillframe's ids and Bevy's entities.

use std::collections::HashMap;

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::{Component, Entity, Resource};
use bevy_ecs::world::DeferredWorld;
use stillframe::{EntityId, World};

/// The Bevy resource that holds the Stillframe world to show.
#[derive(Debug, Default, Resource)]
pub struct Mirror {
    /// The world of the last sync.
    pub(crate) shown: World,
    /// The world for the next sync, if `show` has been called since the last.
    pub(crate) next: Option<World>,
    pub(crate) entities: HashMap<EntityId, Entity>,
    /// Ids whose Bevy entity other code has despawned, or stripped of [`Mirrored`]. The next sync
    /// gives each a new entity.
    pub(crate) lost: Vec<EntityId>,
}

impl Mirror {
    /// Sets the world that the next sync shows: a later version, an earlier one or a fork.
    pub fn show(&mut self, world: World) {
        self.next = Some(world);
    }

    /// The world of the last sync. It is empty at first.
    pub fn world(&self) -> &World {
        &self.shown
    }

    /// The Bevy entity for an id of the last synced world. For the reverse, see [`Mirrored`].
    /// O(1).
    pub fn entity(&self, id: EntityId) -> Option<Entity> {
        self.entities.get(&id).copied()
    }
}

/// Marks a Bevy entity that mirrors a Stillframe entity.
///
/// This component is added last, so a Bevy observer that reacts to its addition already sees the
/// transform, the parent and the mirrored components.
#[derive(Component, Debug)]
#[component(immutable, on_remove = note_loss)]
pub struct Mirrored(pub(crate) EntityId);

impl Mirrored {
    /// The id of the Stillframe entity.
    pub fn id(&self) -> EntityId {
        self.0
    }
}

/// The hook that runs when `Mirrored` is removed. It records removals that no sync has made.
fn note_loss(mut bevy: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(&Mirrored(id)) = bevy.get(entity) else { return };
    // A sync removes an entity from `entities` before despawning it, so its own despawns fail this
    // test.
    if let Some(mut mirror) = bevy.get_resource_mut::<Mirror>()
        && mirror.entity(id) == Some(entity)
    {
        mirror.lost.push(id);
    }
}
