//! Each library as a store of agents with a seed and three components, in up to two kinds.

use bevy_ecs::prelude::{Component, QueryState, With};
use stillframe::{Draft, EntityId, Seed};

use crate::data::Data;

/// Makes agents of one kind a type of their own.
#[derive(Component, Clone, Debug, PartialEq)]
struct Species<const KIND: u8>;

/// A model writes `A` and `B`, and only reads `C`.
pub trait Store<A: 'static, B: 'static, C: 'static>: Default + 'static {
    const NAME: &'static str;
    type Id: Copy + PartialEq;

    fn spawn<const KIND: u8>(&mut self, agents: impl IntoIterator<Item = (Seed, A, B, C)>);
    fn despawn<const KIND: u8>(&mut self, ids: Vec<Self::Id>);
    fn agents<const KIND: u8>(&mut self) -> impl Iterator<Item = Agent<'_, Self::Id, A, B, C>>;
}

type Agent<'a, Id, A, B, C> = (&'a Seed, (Id, &'a mut A, &'a mut B, &'a C));

#[derive(Default)]
pub struct OnDraft(Draft);

impl<A: Data, B: Data, C: Data> Store<A, B, C> for OnDraft {
    const NAME: &'static str = "Stillframe";
    type Id = EntityId;

    fn spawn<const KIND: u8>(&mut self, agents: impl IntoIterator<Item = (Seed, A, B, C)>) {
        self.0.spawn_batch(
            agents.into_iter().map(|(seed, a, b, c)| (seed, a, b, c, Species::<KIND>)),
        );
    }

    fn despawn<const KIND: u8>(&mut self, ids: Vec<EntityId>) {
        ids.into_iter().for_each(|id| self.0.despawn(id).unwrap());
    }

    fn agents<const KIND: u8>(&mut self) -> impl Iterator<Item = Agent<'_, EntityId, A, B, C>> {
        self.0.query_mut::<(&Seed, (EntityId, &mut A, &mut B, &C))>().with::<Species<KIND>>()
    }
}

#[derive(Default)]
pub struct OnHecs(hecs::World);

impl<A: Data, B: Data, C: Data> Store<A, B, C> for OnHecs {
    const NAME: &'static str = "hecs";
    type Id = hecs::Entity;

    fn spawn<const KIND: u8>(&mut self, agents: impl IntoIterator<Item = (Seed, A, B, C)>) {
        self.0.spawn_batch(
            agents.into_iter().map(|(seed, a, b, c)| (seed, a, b, c, Species::<KIND>)),
        );
    }

    fn despawn<const KIND: u8>(&mut self, ids: Vec<Self::Id>) {
        ids.into_iter().for_each(|id| self.0.despawn(id).unwrap());
    }

    fn agents<const KIND: u8>(&mut self) -> impl Iterator<Item = Agent<'_, Self::Id, A, B, C>> {
        let agents = self.0.query_mut::<(&Seed, (hecs::Entity, &mut A, &mut B, &C))>();
        agents.with::<&Species<KIND>>().into_iter()
    }
}

#[derive(Component)]
struct Luck(Seed);

type BevyId = bevy_ecs::entity::Entity;
type Terms<A, B, C> = (&'static Luck, BevyId, &'static mut A, &'static mut B, &'static C);

pub struct OnBevy<A: Data, B: Data, C: Data> {
    kinds: [QueryState<Terms<A, B, C>>; 2],
    world: bevy_ecs::world::World,
}

impl<A: Data, B: Data, C: Data> Default for OnBevy<A, B, C> {
    fn default() -> Self {
        use bevy_ecs::query::QueryBuilder;

        let mut world = bevy_ecs::world::World::new();
        let first = QueryBuilder::new(&mut world).filter::<With<Species<0>>>().build();
        let second = QueryBuilder::new(&mut world).filter::<With<Species<1>>>().build();
        Self { kinds: [first, second], world }
    }
}

impl<A: Data, B: Data, C: Data> Store<A, B, C> for OnBevy<A, B, C> {
    const NAME: &'static str = "bevy_ecs";
    type Id = BevyId;

    fn spawn<const KIND: u8>(&mut self, agents: impl IntoIterator<Item = (Seed, A, B, C)>) {
        let bundle = |(seed, a, b, c)| (Luck(seed), a, b, c, Species::<KIND>);
        self.world.spawn_batch(agents.into_iter().map(bundle));
    }

    fn despawn<const KIND: u8>(&mut self, ids: Vec<BevyId>) {
        ids.into_iter().for_each(|id| assert!(self.world.despawn(id)));
        self.world.clear_trackers();
    }

    fn agents<const KIND: u8>(&mut self) -> impl Iterator<Item = Agent<'_, BevyId, A, B, C>> {
        let agents = self.kinds[usize::from(KIND)].iter_mut(&mut self.world);
        agents.map(|(luck, id, a, b, c)| (&luck.0, (id, a.into_inner(), b.into_inner(), c)))
    }
}

/// The floor: a `Vec` for each kind. An id is an index, and holds until the next despawn.
pub struct OnVectors<A, B, C>([Vec<(Seed, A, B, C)>; 2]);

impl<A, B, C> Default for OnVectors<A, B, C> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<A: Data, B: Data, C: Data> Store<A, B, C> for OnVectors<A, B, C> {
    const NAME: &'static str = "plain `Vec`s";
    type Id = usize;

    fn spawn<const KIND: u8>(&mut self, agents: impl IntoIterator<Item = (Seed, A, B, C)>) {
        self.0[usize::from(KIND)].extend(agents);
    }

    fn despawn<const KIND: u8>(&mut self, mut ids: Vec<usize>) {
        ids.sort_unstable();
        ids.into_iter().rev().for_each(|id| _ = self.0[usize::from(KIND)].swap_remove(id));
    }

    fn agents<const KIND: u8>(&mut self) -> impl Iterator<Item = Agent<'_, usize, A, B, C>> {
        let agents = self.0[usize::from(KIND)].iter_mut().enumerate();
        agents.map(|(id, (seed, a, b, c))| (&*seed, (id, a, b, &*c)))
    }
}
