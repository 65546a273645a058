//! hecs, with views.

use hecs::{Entity, World};

use super::Ecs;
use crate::data::{Body, Data, Position, Velocity, body, digest};

#[derive(Default)]
pub struct Hecs(pub World);

impl Hecs {
    /// Copies all values of one type into a buffer that is reused.
    pub fn copy_out<T: Data>(&self, buffer: &mut Vec<T>) {
        buffer.clear();
        for column in self.0.archetypes().filter_map(|archetype| archetype.get::<&T>()) {
            buffer.extend_from_slice(&column);
        }
    }
}

impl Ecs for Hecs {
    const NAME: &'static str = "hecs";
    type Id = Entity;

    #[inline]
    fn spawn(&mut self, body: Body) -> Entity {
        self.0.spawn(body)
    }

    fn spawn_pair(&mut self, pair: (impl Data, impl Data)) {
        self.0.spawn(pair);
    }

    fn spawn_family(&mut self) {}

    fn spawn_batch(&mut self, count: usize) -> Vec<Entity> {
        self.0.spawn_batch((0..count).map(body)).collect()
    }

    #[inline]
    fn despawn(&mut self, id: Entity) {
        self.0.despawn(id).unwrap();
    }

    fn add<T: Data>(&mut self, id: Entity, value: T) {
        self.0.insert_one(id, value).unwrap();
    }

    fn remove<T: Data>(&mut self, id: Entity) {
        self.0.remove_one::<T>(id).unwrap();
    }

    fn by_for(&mut self, f: impl Fn(&mut Position, &Velocity)) {
        for (position, velocity) in self.0.query_mut::<(&mut Position, &Velocity)>() {
            f(position, velocity);
        }
    }

    fn by_for_each(&mut self, f: impl Fn(&mut Position, &Velocity)) {
        self.0.query_mut::<(&mut Position, &Velocity)>().into_iter().for_each(|(p, v)| f(p, v));
    }

    fn get(&mut self, ids: &[Entity], mut f: impl FnMut(&Position)) {
        let view = self.0.view_mut::<&Position>();
        ids.iter().for_each(|&id| f(view.get(id).unwrap()));
    }

    fn get_mut(&mut self, ids: &[Entity], mut f: impl FnMut(&mut Position)) {
        let mut view = self.0.view_mut::<&mut Position>();
        ids.iter().for_each(|&id| f(view.get_mut(id).unwrap()));
    }

    fn digest(&mut self) -> u64 {
        digest(self.0.query_mut::<&Position>())
    }
}
