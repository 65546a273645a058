//! Sheep that eat grass and wolves that eat sheep, on a bounded grid. Both are born and die, and
//! act in a random order. Of the sheep in its cell, a wolf takes the one with the lowest seed.

use std::collections::BTreeSet;
use std::ops::IndexMut;

use bevy_ecs::component::Component;
use fastrand::Rng;
use stillframe::{Draft, EntityId, PagedVec, Seed, ValueIndex};

use super::{Model, SEED, dice, digest};

/// At the start, two thirds of them sheep.
pub const AGENTS: usize = 1500;
pub const STEPS: u64 = 100;
pub const CELLS: usize = SIDE * SIDE;
pub const SHEEP: u8 = 0;
pub const WOLVES: u8 = 1;
const SIDE: usize = 100;
const REGROWTH: u64 = 10;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Cell([u16; 2]);
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Energy(f64);
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Nature {
    fertility: f64,
    meal: f64,
    least_energy: f64,
}

pub type Animal = (Seed, Cell, Energy, Nature);

/// The cell of an animal of one kind.
#[derive(Clone, Copy, Debug, PartialEq)]
struct At<const KIND: u8>(Cell);

pub struct Meadow {
    draft: Draft,
    sheep: ValueIndex<At<SHEEP>, usize>,
}

impl Model for Meadow {
    fn new() -> Self {
        let mut draft = Draft::new();
        draft.set_resource(PagedVec::from_iter(grass()));
        spawn::<SHEEP>(&mut draft, herd(SHEEP));
        spawn::<WOLVES>(&mut draft, herd(WOLVES));
        Self { draft, sheep: ValueIndex::new(|at: &At<SHEEP>| at.0.number()) }
    }

    fn step(&mut self, tick: u64) {
        let step = |draft: &mut Draft, grass: &mut PagedVec<u64>| {
            roam::<SHEEP>(draft, tick, |cell| graze(grass, cell, tick));
        };
        self.draft.lend_resource(step).unwrap();

        let before = self.draft.snapshot();
        let mut eaten = BTreeSet::new();
        let sheep = self.sheep.of(&before);
        let seeds = before.view::<Seed>();
        roam::<WOLVES>(&mut self.draft, tick, |cell| {
            let prey = sheep.get(&cell).filter(|id| !eaten.contains(id));
            prey.min_by_key(|&id| seeds.get(id)).is_some_and(|id| eaten.insert(id))
        });
        drop(before);
        eaten.into_iter().for_each(|id| self.draft.despawn(id).unwrap());
    }

    fn digest(&mut self) -> u64 {
        let sheep = self
            .draft
            .query::<(&Seed, &At<SHEEP>, &Energy)>()
            .map(|(seed, at, energy)| at.0.digest(seed, energy));
        let wolves = self
            .draft
            .query::<(&Seed, &At<WOLVES>, &Energy)>()
            .map(|(seed, at, energy)| at.0.digest(seed, energy));
        sheep.chain(wolves).sum()
    }
}

fn spawn<const KIND: u8>(draft: &mut Draft, animals: impl IntoIterator<Item = Animal>) {
    let bundle = |(seed, cell, energy, nature)| (seed, At::<KIND>(cell), energy, nature);
    draft.spawn_batch(animals.into_iter().map(bundle));
}

fn roam<const KIND: u8>(draft: &mut Draft, tick: u64, mut eat: impl FnMut(usize) -> bool) {
    let mut born = Vec::new();
    let mut starved = Vec::new();
    let herd = draft.query_mut::<(&Seed, (EntityId, &mut At<KIND>, &mut Energy, &Nature))>();
    for (seed, (id, at, energy, nature)) in SEED.at(tick).shuffle(herd) {
        if !live(tick, (seed, &mut at.0, energy, nature), &mut eat, &mut born) {
            starved.push(id);
        }
    }
    starved.into_iter().for_each(|id| draft.despawn(id).unwrap());
    spawn::<KIND>(draft, born);
}

/// For each cell, the tick from which its grass is grown.
pub fn grass() -> impl Iterator<Item = u64> {
    let mut random = dice(&SEED, 0);
    (0..CELLS).map(move |_| if random.bool() { 0 } else { 1 + random.u64(1..=REGROWTH) })
}

pub fn herd(kind: u8) -> impl Iterator<Item = Animal> {
    let (count, nature) = match kind {
        SHEEP => (AGENTS / 3 * 2, Nature { fertility: 0.4, meal: 5.0, least_energy: 1.0 }),
        _ => (AGENTS / 3, Nature { fertility: 0.2, meal: 13.0, least_energy: 0.0 }),
    };
    (0..count as u64).map(move |n| {
        let seed = SEED.child(kind.into()).child(n);
        let mut random = dice(&seed, 0);
        let cell = Cell([(); 2].map(|()| random.u16(..SIDE as u16)));
        (seed, cell, Energy(random.u32(1..=2 * nature.meal as u32).into()), nature)
    })
}

#[inline]
pub fn graze(grass: &mut impl IndexMut<usize, Output = u64>, cell: usize, tick: u64) -> bool {
    let is_grown = grass[cell] <= tick;
    if is_grown {
        grass[cell] = tick + REGROWTH;
    }
    is_grown
}

/// An animal walks, eats if `eat` finds food in its cell, and may breed. Tells whether it lives on.
#[inline]
pub fn live(
    tick: u64,
    (seed, cell, energy, nature): (&Seed, &mut Cell, &mut Energy, &Nature),
    eat: impl FnOnce(usize) -> bool,
    born: &mut Vec<Animal>,
) -> bool {
    let mut random = dice(seed, tick);
    cell.walk(&mut random);
    energy.0 += if eat(cell.number()) { nature.meal - 1.0 } else { -1.0 };
    if energy.0 < nature.least_energy {
        return false;
    }
    if random.f64() < nature.fertility {
        energy.0 /= 2.0;
        born.push((seed.child(tick), *cell, *energy, *nature));
    }
    true
}

impl Cell {
    #[inline]
    pub fn number(self) -> usize {
        usize::from(self.0[1]) * SIDE + usize::from(self.0[0])
    }

    pub fn digest(self, seed: &Seed, energy: &Energy) -> u64 {
        digest(seed, [self.number() as u64, energy.0.to_bits()])
    }

    /// To any of the 8 cells around, as far as the edges allow.
    #[inline]
    fn walk(&mut self, random: &mut Rng) {
        let way = [0, 1, 2, 3, 5, 6, 7, 8][random.usize(..8)];
        let step = |at: u16, by: u16| (at + by).clamp(1, SIDE as u16) - 1;
        self.0 = [step(self.0[0], way % 3), step(self.0[1], way / 3)];
    }
}
