//! Sheep that eat grass and wolves that eat sheep, on a bounded grid. Both are born and die.

use bevy_ecs::component::Component;
use fastrand::Rng;

use super::stores::{Store, View};
use super::{Model, digest};

/// At the start, two thirds of them sheep.
pub const ANIMALS: usize = 1500;
const SIDE: usize = 100;
const REGROWTH: u32 = 10;
const STEPS: usize = 100;
const SHEEP: u8 = 0;
const WOLVES: u8 = 1;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Cell([usize; 2]);
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Energy(f64);
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Nature {
    fertility: f64,
    meal: f64,
}

pub struct Meadow<S: Store<Cell, Energy, Nature>> {
    store: S,
    /// The sheep, and the wolves.
    herds: [Vec<S::Id>; 2],
    /// For each cell, the steps until its grass is grown.
    grass: Vec<u32>,
    /// For each cell, the sheep that are in it, as places in their herd.
    prey: Vec<Vec<usize>>,
    random: Rng,
}

impl<S: Store<Cell, Energy, Nature>> Meadow<S> {
    fn populate<const KIND: u8>(&mut self, count: usize, nature: Nature) {
        for _ in 0..count {
            let cell = Cell([(); 2].map(|()| self.random.usize(..SIDE)));
            let energy = Energy(self.random.u32(1..=2 * nature.meal as u32).into());
            self.herds[usize::from(KIND)].push(self.store.spawn::<KIND>((cell, energy, nature)));
        }
    }

    /// Each of a herd walks, eats if `eat` finds food in its cell, and then starves or may breed.
    fn roam<const KIND: u8>(&mut self, least_energy: f64, mut eat: impl FnMut(usize) -> bool) {
        let (herd, random) = (&mut self.herds[usize::from(KIND)], &mut self.random);
        let (mut born, mut starved) = (Vec::new(), Vec::new());
        random.shuffle(herd);
        let mut view = self.store.view();
        herd.retain(|&animal| {
            let nature = view.c(animal);
            let (cell, energy) = view.write(animal);
            cell.walk(random);
            energy.0 += if eat(cell.number()) { nature.meal - 1.0 } else { -1.0 };
            if energy.0 < least_energy {
                starved.push(animal);
                return false;
            }
            if random.f64() < nature.fertility {
                energy.0 /= 2.0;
                born.push((*cell, *energy, nature));
            }
            true
        });
        drop(view);
        starved.into_iter().for_each(|animal| self.store.despawn(animal));
        herd.extend(born.into_iter().map(|young| self.store.spawn::<KIND>(young)));
    }

    fn graze(&mut self) {
        let mut grass = std::mem::take(&mut self.grass);
        self.roam::<SHEEP>(1.0, |cell| {
            let is_grown = grass[cell] == 0;
            if is_grown {
                grass[cell] = REGROWTH;
            }
            is_grown
        });
        self.grass = grass;
    }

    fn hunt(&mut self) {
        let (mut prey, mut eaten) = (std::mem::take(&mut self.prey), Vec::new());
        prey.iter_mut().for_each(Vec::clear);
        let mut view = self.store.view();
        for (place, &sheep) in self.herds[usize::from(SHEEP)].iter().enumerate() {
            prey[view.a(sheep).number()].push(place);
        }
        drop(view);
        self.roam::<WOLVES>(0.0, |cell| prey[cell].pop().map(|place| eaten.push(place)).is_some());
        eaten.sort_unstable();
        for place in eaten.into_iter().rev() {
            self.store.despawn(self.herds[usize::from(SHEEP)].swap_remove(place));
        }
        self.prey = prey;
    }
}

impl<S: Store<Cell, Energy, Nature>> Model for Meadow<S> {
    const NAME: &'static str = S::NAME;

    fn new() -> Self {
        let mut random = Rng::with_seed(1);
        let tuft = |_| if random.bool() { 0 } else { random.u32(1..=REGROWTH) };
        let (grass, prey) = ((0..SIDE * SIDE).map(tuft).collect(), vec![Vec::new(); SIDE * SIDE]);
        let mut meadow =
            Self { store: S::default(), herds: Default::default(), grass, prey, random };
        meadow.populate::<SHEEP>(ANIMALS / 3 * 2, Nature { fertility: 0.4, meal: 5.0 });
        meadow.populate::<WOLVES>(ANIMALS / 3, Nature { fertility: 0.2, meal: 13.0 });
        meadow
    }

    fn run(&mut self) {
        for _ in 0..STEPS {
            self.graze();
            self.hunt();
            self.grass.iter_mut().for_each(|left| *left = left.saturating_sub(1));
        }
    }

    fn digest(&mut self) -> u64 {
        assert!(self.herds.iter().any(|herd| !herd.is_empty()), "there is nothing to compare");
        let mut view = self.store.view();
        let animals = self.herds.iter().flatten();
        digest(animals.flat_map(|&id| [view.a(id).number() as u64, view.b(id).0.to_bits()]))
    }
}

impl Cell {
    #[inline]
    fn number(self) -> usize {
        self.0[1] * SIDE + self.0[0]
    }

    /// To any of the 8 cells around, as far as the edges allow.
    #[inline]
    fn walk(&mut self, random: &mut Rng) {
        let way = [0, 1, 2, 3, 5, 6, 7, 8][random.usize(..8)];
        let step = |at: usize, by: usize| (at + by).clamp(1, SIDE) - 1;
        self.0 = [step(self.0[0], way % 3), step(self.0[1], way / 3)];
    }
}
