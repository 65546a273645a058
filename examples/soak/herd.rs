//! The model that the replays run: a herd that grazes on a map, and uses both kinds of index.

use serde::{Deserialize, Serialize};
use stillframe::{
    Draft, EntityId, OnDespawn, PagedVec, Registry, RegistryError, Schedule, Seed, SpatialIndex,
    SystemResult, Tick, ValueIndex, Visible, World,
};

use crate::{Failure, ensure};

const ANIMALS: u64 = 200;
const SIDE: usize = 64;
const SIGHT: f64 = 4.0;
const OLDEST: u32 = 60;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position([f64; 2]);
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Age(u32);
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Grass(PagedVec<u8>);
/// An entity that goes with its animal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Bell(EntityId);
/// The event of an animal that has reached the oldest age.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Retired(EntityId);
/// The tick, and the sum of all inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Clock(u64, u64);

#[derive(Clone)]
pub struct Indexes {
    places: SpatialIndex<Position, 2>,
    ages: ValueIndex<Age, u32>,
}

pub fn registry() -> Result<Registry, RegistryError> {
    let mut registry = Registry::new();
    registry.register::<Position>("position")?;
    registry.register::<Age>("age")?;
    registry.register::<Grass>("grass")?;
    registry.register::<Bell>("bell")?;
    registry.register::<Retired>("retired")?;
    registry.register::<Clock>("clock")?;
    Ok(registry)
}

pub fn first_world(seed: Seed) -> World {
    let mut draft = Draft::new();
    let animals = draft.spawn_batch((0..ANIMALS).map(|n| animal(seed.child(n))));
    draft.spawn_batch(animals.into_iter().map(|id| (Bell(id),)));
    draft.set_resource(Grass(vec![0; SIDE * SIDE].into()));
    draft.set_resource(Clock(0, 0));
    draft.finish()
}

fn animal(seed: Seed) -> (Position, Age, Seed) {
    let [x, y, age] = [0, 1, 2].map(|n| seed.child(n).fraction());
    let position = Position([x * SIDE as f64, y * SIDE as f64]);
    (position, Age((age * f64::from(OLDEST)) as u32), seed)
}

/// Two systems of one set call this, so their writes to one type have to be joined.
fn age(draft: &mut Draft, is_due: fn(u32) -> bool) -> SystemResult {
    draft.query_mut::<&mut Age>().filter(|age| is_due(age.0)).for_each(|age| age.0 += 1);
    Ok(())
}

/// A retired animal flips its cell of grass, and a new one takes its place.
fn replace(draft: &mut Draft, tick: &Tick<u8>, &Retired(id): &Retired) -> SystemResult {
    let old = draft.query_one::<(&Position, &Seed)>(id);
    let (&Position([x, y]), &seed) = old.ok_or("the index lists a missing animal")?;
    let grass = draft.resource_mut::<Grass>().ok_or("there is no grass")?;
    grass.0[y as usize * SIDE + x as usize] ^= 1;
    draft.despawn(id)?;
    let young = draft.spawn(animal(seed.child(tick.number)));
    draft.spawn((Bell(young),));
    Ok(())
}

/// Shows a player the western half of the herd, the grass, and who has retired.
pub fn show(world: &World, visible: &mut Visible) {
    let animals = world.query::<(EntityId, &Position)>();
    let western = animals.filter(|(_, position)| position.0[0] < SIDE as f64 / 2.0);
    visible.components::<(Position, Age)>(western.map(|(id, _)| id));
    visible.resource::<Grass>();
    visible.events(|_: &Retired| true);
}

impl Indexes {
    pub fn new() -> Self {
        let places = SpatialIndex::new(SIGHT, |position: &Position| position.0);
        Self { places, ages: ValueIndex::new(|age: &Age| age.0) }
    }

    /// A schedule whose systems use these indexes, as all other schedules made here do.
    pub fn schedule(&self) -> Schedule<u8> {
        let Self { places, ages } = self.clone();
        let set = Schedule::<u8>::new()
            .system("roam", move |draft, tick| {
                let around = places.of(draft);
                let wind = f64::from(*tick.input) / 256.0;
                for Position(point) in draft.query_mut::<&mut Position>() {
                    let crowd = around.within(*point, SIGHT).count() as f64;
                    point[0] = (point[0] + wind) % SIDE as f64;
                    point[1] = (point[1] + crowd / 8.0) % SIDE as f64;
                }
                let clock = draft.resource_mut::<Clock>().ok_or("there is no clock")?;
                *clock = Clock(tick.number, clock.1 + u64::from(*tick.input));
                Ok(())
            })
            .system("age the young", |draft, _| age(draft, |age| age < OLDEST / 2))
            .system("age the old", |draft, _| age(draft, |age| age >= OLDEST / 2));
        Schedule::new()
            .relation(|bell: &Bell| bell.0, OnDespawn::Despawn)
            .parallel(set)
            .system("retire", move |draft, _| {
                draft.send_batch(ages.of(draft).range(OLDEST..).map(Retired));
                Ok(())
            })
            .on("replace", replace)
    }

    /// Compares the answers of both indexes with a brute-force search of the world, and counts the
    /// bells.
    pub fn audit(&self, world: &World) -> Result<(), Failure> {
        ensure(world.len() as u64 == 2 * ANIMALS, "an animal and its bell have parted")?;
        let point = [SIDE as f64 / 2.0; 2];
        let is_near =
            |Position([x, y]): &Position| (x - point[0]).hypot(y - point[1]) <= 3.0 * SIGHT;
        let positions = world.query::<(EntityId, &Position)>();
        let near = positions.filter(|(_, position)| is_near(position)).map(|(id, _)| id);
        let places = self.places.of(world);
        let mut found =
            Vec::from_iter(places.within(point, 3.0 * SIGHT).map(|neighbour| neighbour.id));
        found.sort();
        ensure(near.eq(found), "the spatial index is wrong")?;

        let ages = world.query::<(EntityId, &Age)>();
        let aged = ages.filter(|(_, age)| age.0 == OLDEST / 2).map(|(id, _)| id);
        ensure(aged.eq(self.ages.of(world).get(&(OLDEST / 2))), "the value index is wrong")
    }
}
