//! The town, with its streets in a `Vec`.

use super::stores::Store;
use crate::agents::schelling::{Happy, Home, Party, SIDE, Street, VACANT, act, settlers};
use crate::agents::{Model, SEED, dice};

pub struct Town<S> {
    store: S,
    streets: Vec<Street>,
}

impl<S: Store<Home, Happy, Party>> Model for Town<S> {
    const NAME: &'static str = S::NAME;

    fn new() -> Self {
        let mut store = S::default();
        let mut streets = vec![[VACANT; SIDE]; SIDE];
        store.spawn::<0>(settlers(&mut streets));
        Self { store, streets }
    }

    fn step(&mut self, tick: u64) {
        let agents = self.store.agents::<0>().map(|(seed, (_, a, b, c))| (seed, (a, b, c)));
        for (seed, (home, happy, party)) in SEED.at(tick).shuffle(agents) {
            act(&mut self.streets, || dice(seed, tick), home, happy, *party);
        }
    }

    fn digest(&mut self) -> u64 {
        self.store.agents::<0>().map(|(seed, (_, home, happy, _))| home.digest(seed, happy)).sum()
    }
}
