//! Each contestant as a store of agents with three components, reached by views.

use bevy_ecs::prelude::{Component, Query, QueryState};
use stillframe::{Draft, EntityId, Group};

use crate::data::Data;

/// Makes agents of one kind a type of their own.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
struct Species<const KIND: u8>;

/// A model writes `A` and `B`, and only reads `C`.
pub trait Store<A, B, C>: Default + 'static {
    const NAME: &'static str;
    type Id: Copy + PartialEq;

    fn spawn<const KIND: u8>(&mut self, agent: (A, B, C)) -> Self::Id;
    fn despawn(&mut self, id: Self::Id);
    fn view(&mut self) -> impl View<Self::Id, A, B, C>;
}

/// Each panics if the agent is gone.
pub trait View<Id, A, B, C> {
    fn a(&mut self, id: Id) -> A;
    fn b(&mut self, id: Id) -> B;
    fn c(&mut self, id: Id) -> C;
    fn write(&mut self, id: Id) -> (&mut A, &mut B);
}

#[derive(Default)]
pub struct OnStillframe(Draft);

impl<A: Data, B: Data, C: Data> Store<A, B, C> for OnStillframe {
    const NAME: &'static str = "Stillframe";
    type Id = EntityId;

    fn spawn<const KIND: u8>(&mut self, (a, b, c): (A, B, C)) -> EntityId {
        self.0.spawn_in(Group::new(KIND), (a, b, c, Species::<KIND>))
    }

    fn despawn(&mut self, id: EntityId) {
        self.0.despawn(id).unwrap();
    }

    fn view(&mut self) -> impl View<EntityId, A, B, C> {
        self.0.views::<(&mut A, &mut B, &C)>()
    }
}

impl<A: Data, B: Data, C: Data> View<EntityId, A, B, C>
    for (stillframe::ViewMut<'_, A>, stillframe::ViewMut<'_, B>, stillframe::View<'_, C>)
{
    #[inline]
    fn a(&mut self, id: EntityId) -> A {
        *self.0.get(id).unwrap()
    }

    #[inline]
    fn b(&mut self, id: EntityId) -> B {
        *self.1.get(id).unwrap()
    }

    #[inline]
    fn c(&mut self, id: EntityId) -> C {
        *self.2.get(id).unwrap()
    }

    #[inline]
    fn write(&mut self, id: EntityId) -> (&mut A, &mut B) {
        (self.0.get_mut(id).unwrap(), self.1.get_mut(id).unwrap())
    }
}

#[derive(Default)]
pub struct OnHecs(hecs::World);

impl<A: Data, B: Data, C: Data> Store<A, B, C> for OnHecs {
    const NAME: &'static str = "hecs";
    type Id = hecs::Entity;

    fn spawn<const KIND: u8>(&mut self, (a, b, c): (A, B, C)) -> hecs::Entity {
        self.0.spawn((a, b, c, Species::<KIND>))
    }

    fn despawn(&mut self, id: hecs::Entity) {
        self.0.despawn(id).unwrap();
    }

    fn view(&mut self) -> impl View<hecs::Entity, A, B, C> {
        self.0.view_mut::<(&mut A, &mut B, &C)>()
    }
}

impl<A: Data, B: Data, C: Data> View<hecs::Entity, A, B, C>
    for hecs::View<'_, (&mut A, &mut B, &C)>
{
    #[inline]
    fn a(&mut self, id: hecs::Entity) -> A {
        *self.get_mut(id).unwrap().0
    }

    #[inline]
    fn b(&mut self, id: hecs::Entity) -> B {
        *self.get_mut(id).unwrap().1
    }

    #[inline]
    fn c(&mut self, id: hecs::Entity) -> C {
        *self.get_mut(id).unwrap().2
    }

    #[inline]
    fn write(&mut self, id: hecs::Entity) -> (&mut A, &mut B) {
        self.get_mut(id).map(|(a, b, _)| (a, b)).unwrap()
    }
}

type Terms<A, B, C> = (&'static mut A, &'static mut B, &'static C);
type BevyId = bevy_ecs::entity::Entity;

pub struct OnBevy<A: Data, B: Data, C: Data> {
    agents: QueryState<Terms<A, B, C>>,
    world: bevy_ecs::world::World,
}

impl<A: Data, B: Data, C: Data> Default for OnBevy<A, B, C> {
    fn default() -> Self {
        let mut world = bevy_ecs::world::World::new();
        Self { agents: world.query(), world }
    }
}

impl<A: Data, B: Data, C: Data> Store<A, B, C> for OnBevy<A, B, C> {
    const NAME: &'static str = "bevy_ecs";
    type Id = BevyId;

    fn spawn<const KIND: u8>(&mut self, (a, b, c): (A, B, C)) -> BevyId {
        self.world.spawn((a, b, c, Species::<KIND>)).id()
    }

    fn despawn(&mut self, id: BevyId) {
        assert!(self.world.despawn(id));
    }

    fn view(&mut self) -> impl View<BevyId, A, B, C> {
        self.world.clear_trackers();
        self.agents.query_mut(&mut self.world)
    }
}

impl<A: Data, B: Data, C: Data> View<BevyId, A, B, C> for Query<'_, '_, Terms<A, B, C>> {
    #[inline]
    fn a(&mut self, id: BevyId) -> A {
        *self.get(id).unwrap().0
    }

    #[inline]
    fn b(&mut self, id: BevyId) -> B {
        *self.get(id).unwrap().1
    }

    #[inline]
    fn c(&mut self, id: BevyId) -> C {
        *self.get(id).unwrap().2
    }

    #[inline]
    fn write(&mut self, id: BevyId) -> (&mut A, &mut B) {
        let (a, b, _) = self.get_mut(id).unwrap();
        (a.into_inner(), b.into_inner())
    }
}

/// The floor: a `Vec` for each component. An id is an index, and may be used again at once.
pub struct OnVectors<A, B, C> {
    columns: (Vec<A>, Vec<B>, Vec<C>),
    free: Vec<u32>,
}

impl<A, B, C> Default for OnVectors<A, B, C> {
    fn default() -> Self {
        Self { columns: Default::default(), free: Vec::new() }
    }
}

impl<A: Data, B: Data, C: Data> Store<A, B, C> for OnVectors<A, B, C> {
    const NAME: &'static str = "plain `Vec`s";
    type Id = u32;

    fn spawn<const KIND: u8>(&mut self, agent: (A, B, C)) -> u32 {
        let Some(id) = self.free.pop() else {
            self.columns.extend([agent]);
            return self.columns.0.len() as u32 - 1;
        };
        let ((a, b, c), at) = (&mut self.columns, id as usize);
        (a[at], b[at], c[at]) = agent;
        id
    }

    fn despawn(&mut self, id: u32) {
        self.free.push(id);
    }

    fn view(&mut self) -> impl View<u32, A, B, C> {
        self
    }
}

impl<A: Data, B: Data, C: Data> View<u32, A, B, C> for &mut OnVectors<A, B, C> {
    #[inline]
    fn a(&mut self, id: u32) -> A {
        self.columns.0[id as usize]
    }

    #[inline]
    fn b(&mut self, id: u32) -> B {
        self.columns.1[id as usize]
    }

    #[inline]
    fn c(&mut self, id: u32) -> C {
        self.columns.2[id as usize]
    }

    #[inline]
    fn write(&mut self, id: u32) -> (&mut A, &mut B) {
        (&mut self.columns.0[id as usize], &mut self.columns.1[id as usize])
    }
}
