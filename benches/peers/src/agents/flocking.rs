//! Birds in a wrapping plane, which cohere, separate and match their headings. All steer by the
//! flock as it was before the step.

use bevy_ecs::component::Component;
use stillframe::{Draft, EntityId, Seed, SpatialIndex};

use super::{Model, SEED, dice, digest};

pub const AGENTS: usize = 400;
pub const STEPS: u64 = 100;
pub const EXTENT: f64 = 150.0;
pub const SIGHT: f64 = 15.0;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Position(pub [f64; 2]);
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Velocity([f64; 2]);
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Traits {
    speed: f64,
    pub sight: f64,
    separation: f64,
    cohere: f64,
    separate: f64,
    align: f64,
}

pub struct Flock {
    draft: Draft,
    index: SpatialIndex<Position, 2>,
}

impl Model for Flock {
    fn new() -> Self {
        let mut draft = Draft::new();
        draft.spawn_batch(birds());
        let index =
            SpatialIndex::new(SIGHT, |position: &Position| position.0).wrapping([EXTENT; 2]);
        Self { draft, index }
    }

    fn step(&mut self, _: u64) {
        let before = self.draft.snapshot();
        let neighbours = self.index.of(&before);
        let velocities = before.view::<Velocity>();
        let birds = self.draft.query_mut::<(EntityId, &mut Position, &mut Velocity, &Traits)>();
        birds.for_each(|(id, position, velocity, traits)| {
            let mut urges = Urges::default();
            let others = neighbours.within(position.0, traits.sight).filter(|other| other.id != id);
            others.for_each(|other| {
                urges.see(other.offset, velocities.get(other.id).unwrap(), traits)
            });
            urges.fly(position, velocity, traits);
        });
    }

    fn digest(&mut self) -> u64 {
        self.draft.query::<(&Seed, &Position)>().map(|(seed, position)| position.digest(seed)).sum()
    }
}

pub fn birds() -> impl Iterator<Item = (Seed, Position, Velocity, Traits)> {
    let traits = Traits {
        speed: 1.0,
        sight: SIGHT,
        separation: 1.0,
        cohere: 0.03,
        separate: 0.015,
        align: 0.05,
    };
    (0..AGENTS as u64).map(|n| SEED.child(n)).map(move |seed| {
        let mut random = dice(&seed, 0);
        let position = [(); 2].map(|()| random.f64() * EXTENT);
        let velocity = unit([(); 2].map(|()| random.f64() * 2.0 - 1.0));
        (seed, Position(position), Velocity(velocity), traits)
    })
}

impl Position {
    pub fn digest(self, seed: &Seed) -> u64 {
        digest(seed, self.0.map(f64::to_bits))
    }
}

/// Sums over the birds that one sees.
#[derive(Default)]
pub struct Urges {
    seen: u32,
    cohere: [f64; 2],
    separate: [f64; 2],
    align: [f64; 2],
}

impl Urges {
    #[inline]
    pub fn see(&mut self, way: [f64; 2], velocity: &Velocity, traits: &Traits) {
        self.seen += 1;
        add(&mut self.cohere, way, 1.0);
        add(&mut self.align, velocity.0, 1.0);
        if squared(way) < traits.separation * traits.separation {
            add(&mut self.separate, way, -1.0);
        }
    }

    #[inline]
    pub fn fly(
        self,
        Position(position): &mut Position,
        Velocity(velocity): &mut Velocity,
        traits: &Traits,
    ) {
        let share = 1.0 / f64::from(self.seen.max(1));
        add(velocity, self.cohere, share * traits.cohere);
        add(velocity, self.separate, share * traits.separate);
        add(velocity, self.align, share * traits.align);
        *velocity = unit(*velocity);
        add(position, *velocity, traits.speed);
        *position = position.map(|x| x.rem_euclid(EXTENT));
    }
}

#[inline]
pub fn squared([x, y]: [f64; 2]) -> f64 {
    x * x + y * y
}

#[inline]
fn add(sum: &mut [f64; 2], vector: [f64; 2], factor: f64) {
    *sum = [sum[0] + vector[0] * factor, sum[1] + vector[1] * factor];
}

#[inline]
fn unit(vector: [f64; 2]) -> [f64; 2] {
    let length = squared(vector).sqrt();
    vector.map(|x| x / length)
}
