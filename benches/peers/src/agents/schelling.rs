//! Two parties on a bounded grid, where an agent with too few neighbours like it moves away. Agents
//! act in a random order.

use std::ops::{IndexMut, Range};

use bevy_ecs::component::Component;
use fastrand::Rng;
use stillframe::{Draft, PagedVec, Seed};

use super::{Model, SEED, dice, digest};

pub const AGENTS: usize = 8000;
pub const STEPS: u64 = 20;
pub const SIDE: usize = 100;
const RADIUS: usize = 2;
const LEAST_ALIKE: usize = 8;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Home([usize; 2]);
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Happy(bool);
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Party(u8);

/// The party of whoever lives in each house.
pub type Street = [Party; SIDE];
pub const VACANT: Party = Party(0);

pub struct Town(Draft);

impl Model for Town {
    fn new() -> Self {
        let mut draft = Draft::new();
        let mut streets = PagedVec::from(vec![[VACANT; SIDE]; SIDE]);
        draft.spawn_batch(settlers(&mut streets));
        draft.set_resource(streets);
        Self(draft)
    }

    fn step(&mut self, tick: u64) {
        let step = |draft: &mut Draft, streets: &mut PagedVec<Street>| {
            let agents = draft.query_mut::<(&Seed, (&mut Home, &mut Happy, &Party))>();
            for (seed, (home, happy, party)) in SEED.at(tick).shuffle(agents) {
                act(streets, || dice(seed, tick), home, happy, *party);
            }
        };
        self.0.lend_resource(step).unwrap();
    }

    fn digest(&mut self) -> u64 {
        self.0
            .query::<(&Seed, &Home, &Happy)>()
            .map(|(seed, home, happy)| home.digest(seed, happy))
            .sum()
    }
}

pub fn settlers(
    streets: &mut impl IndexMut<usize, Output = Street>,
) -> impl Iterator<Item = (Seed, Home, Happy, Party)> {
    (0..AGENTS as u64).map(|n| {
        let seed = SEED.child(n);
        let party = Party(1 + n as u8 % 2);
        (seed, move_in(streets, dice(&seed, 0), party), Happy(false), party)
    })
}

#[inline]
pub fn act(
    streets: &mut impl IndexMut<usize, Output = Street>,
    random: impl FnOnce() -> Rng,
    home: &mut Home,
    happy: &mut Happy,
    party: Party,
) {
    let Home([x, y]) = *home;
    let alike =
        |row: usize| streets[row][near(x)].iter().filter(|&&resident| resident == party).count();
    // The agent finds itself too.
    if near(y).map(alike).sum::<usize>() > LEAST_ALIKE {
        happy.0 = true;
    } else {
        *home = move_in(streets, random(), party);
        streets[y][x] = VACANT;
    }
}

#[inline]
fn near(at: usize) -> Range<usize> {
    at.saturating_sub(RADIUS)..SIDE.min(at + RADIUS + 1)
}

fn move_in(
    streets: &mut impl IndexMut<usize, Output = Street>,
    mut random: Rng,
    party: Party,
) -> Home {
    loop {
        let [x, y] = [(); 2].map(|()| random.usize(..SIDE));
        if streets[y][x] == VACANT {
            streets[y][x] = party;
            return Home([x, y]);
        }
    }
}

impl Home {
    pub fn digest(self, seed: &Seed, happy: &Happy) -> u64 {
        digest(seed, [self.0[0] as u64, self.0[1] as u64, happy.0.into()])
    }
}
