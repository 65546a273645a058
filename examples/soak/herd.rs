//! A model for the replays: a herd that grazes on a map, and finds its neighbours through indexes.

use serde::{Deserialize, Serialize};
use stillframe::{
    Draft, EntityId, FileError, Group, PagedVec, Registry, Schedule, Seed, SpatialIndex,
    ValueIndex, World,
};

use crate::{Failure, ensure};

const ANIMALS: u64 = 200;
const SIDE: usize = 64;
const SIGHT: f64 = 4.0;
const OLDEST: u32 = 60;
const HERD: Group = Group::new(1);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position([f64; 2]);
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Age(u32);
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Grass(PagedVec<u8>);
/// The tick, and the sum of all inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Clock(u64, u64);

#[derive(Clone)]
pub struct Indexes {
    places: SpatialIndex<Position, 2>,
    ages: ValueIndex<Age, u32>,
}

pub fn registry() -> Result<Registry, FileError> {
    let mut registry = Registry::new();
    registry.register::<Position>("position")?;
    registry.register::<Age>("age")?;
    registry.register::<Grass>("grass")?;
    registry.register::<Clock>("clock")?;
    Ok(registry)
}

pub fn first_world(seed: Seed) -> World {
    let mut draft = Draft::new();
    draft.spawn_batch_in(HERD, (0..ANIMALS).map(|n| animal(seed.child(n))));
    draft.set_resource(Grass(vec![0; SIDE * SIDE].into()));
    draft.set_resource(Clock(0, 0));
    draft.finish()
}

fn animal(seed: Seed) -> (Position, Age, Seed) {
    let [x, y, age] = [0, 1, 2].map(|n| seed.child(n).fraction());
    (Position([x, y].map(|it| it * SIDE as f64)), Age((age * f64::from(OLDEST)) as u32), seed)
}

impl Indexes {
    pub fn new() -> Self {
        let places = SpatialIndex::new(SIGHT, |it: &Position| it.0);
        Self { places, ages: ValueIndex::new(|it: &Age| it.0) }
    }

    /// Its systems share these indexes with every other user of them.
    pub fn schedule(&self) -> Schedule<u8> {
        let Self { places, ages } = self.clone();
        Schedule::<u8>::new()
            .system("roam", move |draft, tick| {
                let around = places.of(draft);
                let wind = f64::from(*tick.input) / 256.0;
                for (Position(at), age) in draft.query_mut::<(&mut Position, &mut Age)>() {
                    let crowd = around.within(*at, SIGHT).count() as f64;
                    *at = [at[0] + wind, at[1] + crowd / 8.0].map(|it| it % SIDE as f64);
                    age.0 += 1;
                }
                let clock = draft.resource_mut::<Clock>().ok_or("there is no clock")?;
                *clock = Clock(tick.number, clock.1 + u64::from(*tick.input));
                Ok(())
            })
            .system("turn over", move |draft, tick| {
                let before = draft.snapshot();
                for id in ages.of(draft).range(OLDEST..) {
                    let old = before.query_one::<(&Position, &Seed)>(id);
                    let (Position([x, y]), seed) = old.ok_or("an index has a stranger")?;
                    let grass = draft.resource_mut::<Grass>().ok_or("there is no grass")?;
                    grass.0[*y as usize * SIDE + *x as usize] ^= 1;
                    draft.despawn(id)?;
                    draft.spawn_in(HERD, animal(seed.child(tick.number)));
                }
                Ok(())
            })
    }

    /// Holds their answers against a search of everything.
    pub fn audit(&self, world: &World) -> Result<(), Failure> {
        let point = [SIDE as f64 / 2.0; 2];
        let is_near =
            |Position([x, y]): &Position| (x - point[0]).hypot(y - point[1]) <= 3.0 * SIGHT;
        let near = world.query::<(EntityId, &Position)>().filter(|it| is_near(it.1)).map(|it| it.0);
        let mut found =
            Vec::from_iter(self.places.of(world).within(point, 3.0 * SIGHT).map(|it| it.id));
        found.sort();
        ensure(near.eq(found), "the spatial index is wrong")?;
        let aged =
            world.query::<(EntityId, &Age)>().filter(|it| it.1.0 == OLDEST / 2).map(|it| it.0);
        ensure(aged.eq(self.ages.of(world).get(&(OLDEST / 2))), "the value index is wrong")
    }
}
