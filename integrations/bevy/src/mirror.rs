//! Which Bevy entity stands for which id.

use std::collections::BTreeMap;

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::{Component, Entity, Resource};
use bevy_ecs::world::DeferredWorld;
use stillframe::{EntityId, World};

/// The resource through which you say which world Bevy shows.
#[derive(Debug, Default, Resource)]
pub struct Mirror {
    pub(crate) shown: World,
    pub(crate) next: Option<World>,
    pub(crate) entities: BTreeMap<EntityId, Entity>,
    /// Those that something else has despawned, or stripped of [`Mirrored`].
    pub(crate) lost: Vec<EntityId>,
}

impl Mirror {
    /// Has the next sync show this world. It may be any: a later one, an earlier one or a fork.
    pub fn show(&mut self, world: World) {
        self.next = Some(world);
    }

    /// The world of the last sync. It is empty at first.
    pub fn world(&self) -> &World {
        &self.shown
    }

    /// The Bevy entity for an id of that world. For the way back, see [`Mirrored`]. O(log n).
    pub fn entity(&self, id: EntityId) -> Option<Entity> {
        self.entities.get(&id).copied()
    }
}

/// Marks a Bevy entity that stands for one of Stillframe's.
///
/// It is added last, so an observer of that sees the transform, the parent and the chosen
/// components.
#[derive(Component, Debug)]
#[component(immutable, on_remove = note_loss)]
pub struct Mirrored(pub(crate) EntityId);

impl Mirrored {
    /// The id that it stands for.
    pub fn id(&self) -> EntityId {
        self.0
    }
}

fn note_loss(mut bevy: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(&Mirrored(id)) = bevy.get(entity) else { return };
    // A sync takes an entity off the list before it despawns it.
    if let Some(mut mirror) = bevy.get_resource_mut::<Mirror>()
        && mirror.entity(id) == Some(entity)
    {
        mirror.lost.push(id);
    }
}
