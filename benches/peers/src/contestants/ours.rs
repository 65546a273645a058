//! Stillframe.

use stillframe::{Draft, EntityId};

use super::Ecs;
use crate::data::{Body, Data, Position, Velocity, body, digest};

#[derive(Default)]
pub struct Ours(pub Draft);

impl Ecs for Ours {
    const NAME: &'static str = "Stillframe";
    type Id = EntityId;

    #[inline]
    fn spawn(&mut self, body: Body) -> EntityId {
        self.0.spawn(body)
    }

    fn spawn_pair(&mut self, pair: (impl Data, impl Data)) {
        self.0.spawn(pair);
    }

    fn spawn_family(&mut self) {
        let parent = self.0.spawn(());
        self.0.spawn_child(parent, ()).unwrap();
    }

    fn spawn_batch(&mut self, count: usize) -> Vec<EntityId> {
        self.0.spawn_batch((0..count).map(body))
    }

    #[inline]
    fn despawn(&mut self, id: EntityId) {
        self.0.despawn(id).unwrap();
    }

    fn add<T: Data>(&mut self, id: EntityId, value: T) {
        self.0.add(id, value).unwrap();
    }

    fn remove<T: Data>(&mut self, id: EntityId) {
        self.0.remove::<T>(id).unwrap().unwrap();
    }

    fn by_for(&mut self, f: impl Fn(&mut Position, &Velocity)) {
        for (position, velocity) in self.0.query_mut::<(&mut Position, &Velocity)>() {
            f(position, velocity);
        }
    }

    fn by_for_each(&mut self, f: impl Fn(&mut Position, &Velocity)) {
        self.0.query_mut::<(&mut Position, &Velocity)>().for_each(|(p, v)| f(p, v));
    }

    fn get(&mut self, ids: &[EntityId], mut f: impl FnMut(&Position)) {
        let view = self.0.view();
        ids.iter().for_each(|&id| f(view.get(id).unwrap()));
    }

    fn get_mut(&mut self, ids: &[EntityId], mut f: impl FnMut(&mut Position)) {
        let mut view = self.0.view_mut();
        ids.iter().for_each(|&id| f(view.get_mut(id).unwrap()));
    }

    fn digest(&mut self) -> u64 {
        digest(self.0.query::<&Position>())
    }
}
