//! The meadow, with a grid of sheep that is filled again at each step.

use stillframe::Seed;

use super::stores::Store;
use crate::agents::wolf_sheep::{
    CELLS, Cell, Energy, Nature, SHEEP, WOLVES, grass, graze, herd, live,
};
use crate::agents::{Model, SEED};

pub struct Meadow<S: Store<Cell, Energy, Nature>> {
    store: S,
    grass: Vec<u64>,
    sheep: Vec<Vec<(Seed, S::Id)>>,
}

impl<S: Store<Cell, Energy, Nature>> Model for Meadow<S> {
    const NAME: &'static str = S::NAME;

    fn new() -> Self {
        let mut store = S::default();
        store.spawn::<SHEEP>(herd(SHEEP));
        store.spawn::<WOLVES>(herd(WOLVES));
        Self { store, grass: grass().collect(), sheep: vec![Vec::new(); CELLS] }
    }

    fn step(&mut self, tick: u64) {
        roam::<SHEEP>(&mut self.store, tick, |cell| graze(&mut self.grass, cell, tick));

        self.sheep.iter_mut().for_each(Vec::clear);
        let sheep = self.store.agents::<SHEEP>();
        sheep.for_each(|(&seed, (id, cell, ..))| self.sheep[cell.number()].push((seed, id)));
        let mut eaten = Vec::new();
        roam::<WOLVES>(&mut self.store, tick, |cell| {
            let prey = &mut self.sheep[cell];
            let lowest = (0..prey.len()).min_by_key(|&at| prey[at].0);
            lowest.map(|at| eaten.push(prey.swap_remove(at).1)).is_some()
        });
        self.store.despawn::<SHEEP>(eaten);
    }

    fn digest(&mut self) -> u64 {
        digest::<SHEEP>(&mut self.store) + digest::<WOLVES>(&mut self.store)
    }
}

fn roam<const KIND: u8>(
    store: &mut impl Store<Cell, Energy, Nature>,
    tick: u64,
    mut eat: impl FnMut(usize) -> bool,
) {
    let mut born = Vec::new();
    let mut starved = Vec::new();
    for (seed, (id, cell, energy, nature)) in SEED.at(tick).shuffle(store.agents::<KIND>()) {
        if !live(tick, (seed, cell, energy, nature), &mut eat, &mut born) {
            starved.push(id);
        }
    }
    store.despawn::<KIND>(starved);
    store.spawn::<KIND>(born);
}

fn digest<const KIND: u8>(store: &mut impl Store<Cell, Energy, Nature>) -> u64 {
    store.agents::<KIND>().map(|(seed, (_, cell, energy, _))| cell.digest(seed, energy)).sum()
}
