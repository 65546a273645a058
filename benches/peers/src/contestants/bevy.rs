//! `bevy_ecs`, with cached queries and without change detection.

use bevy_ecs::prelude::*;

use super::Ecs;
use crate::data::{Body, Data, Position, Velocity, body, digest};

pub struct Bevy {
    pub world: World,
    pub movers: QueryState<(&'static mut Position, &'static Velocity)>,
    positions: QueryState<&'static mut Position>,
}

impl Default for Bevy {
    fn default() -> Self {
        let mut world = World::new();
        Self { movers: world.query(), positions: world.query(), world }
    }
}

impl Ecs for Bevy {
    const NAME: &'static str = "bevy_ecs";
    type Id = Entity;

    #[inline]
    fn spawn(&mut self, body: Body) -> Entity {
        self.world.spawn(body).id()
    }

    fn spawn_pair(&mut self, pair: (impl Data, impl Data)) {
        self.world.spawn(pair);
    }

    fn spawn_family(&mut self) {
        self.world.spawn(()).with_child(());
    }

    fn spawn_batch(&mut self, count: usize) -> Vec<Entity> {
        self.world.spawn_batch((0..count).map(body)).collect()
    }

    #[inline]
    fn despawn(&mut self, id: Entity) {
        assert!(self.world.despawn(id));
    }

    fn add<T: Data>(&mut self, id: Entity, value: T) {
        self.world.entity_mut(id).insert(value);
    }

    fn remove<T: Data>(&mut self, id: Entity) {
        self.world.entity_mut(id).remove::<T>();
    }

    fn by_for(&mut self, f: impl Fn(&mut Position, &Velocity)) {
        for (mut position, velocity) in self.movers.iter_mut(&mut self.world) {
            f(position.bypass_change_detection(), velocity);
        }
    }

    fn by_for_each(&mut self, f: impl Fn(&mut Position, &Velocity)) {
        let movers = self.movers.iter_mut(&mut self.world);
        movers.for_each(|(mut p, v)| f(p.bypass_change_detection(), v));
    }

    fn get(&mut self, ids: &[Entity], mut f: impl FnMut(&Position)) {
        let query = self.positions.query(&self.world);
        ids.iter().for_each(|&id| f(query.get(id).unwrap()));
    }

    fn get_mut(&mut self, ids: &[Entity], mut f: impl FnMut(&mut Position)) {
        let mut query = self.positions.query_mut(&mut self.world);
        ids.iter().for_each(|&id| f(query.get_mut(id).unwrap().bypass_change_detection()));
    }

    fn digest(&mut self) -> u64 {
        digest(self.positions.iter(&self.world))
    }
}
