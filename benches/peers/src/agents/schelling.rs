//! Two groups on a bounded grid, where an agent with too few neighbours like it moves away.

use bevy_ecs::component::Component;
use fastrand::Rng;

use super::stores::{Store, View};
use super::{Model, digest};

pub const AGENTS: usize = 8000;
const SIDE: usize = 100;
const RADIUS: usize = 2;
const STEPS: usize = 20;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Home([usize; 2]);
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Happy(bool);
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Party(u32);

pub struct Town<S: Store<Home, Happy, Party>> {
    store: S,
    agents: Vec<S::Id>,
    grid: Vec<[Option<S::Id>; SIDE]>,
    least_alike: usize,
    random: Rng,
}

impl<S: Store<Home, Happy, Party>> Model for Town<S> {
    const NAME: &'static str = S::NAME;

    fn new() -> Self {
        let (mut store, mut random) = (S::default(), Rng::with_seed(1));
        let mut grid = vec![[None; SIDE]; SIDE];
        let agents = Vec::from_iter((0..AGENTS as u32).map(|n| {
            let [x, y] = vacancy(&grid, &mut random);
            *grid[y][x].insert(store.spawn::<0>((Home([x, y]), Happy(false), Party(n % 2))))
        }));
        Self { store, agents, grid, least_alike: 8, random }
    }

    fn run(&mut self) {
        for _ in 0..STEPS {
            self.random.shuffle(&mut self.agents);
            let mut view = self.store.view();
            for &agent in &self.agents {
                let (Home([x, y]), party) = (view.a(agent), view.c(agent));
                let near = |at: usize| at.saturating_sub(RADIUS)..SIDE.min(at + RADIUS + 1);
                // The agent finds itself too.
                let mut alike = 0;
                for row in &self.grid[near(y)] {
                    for &other in row[near(x)].iter().flatten() {
                        alike += usize::from(view.c(other) == party);
                    }
                }
                let (home, happy) = view.write(agent);
                if alike > self.least_alike {
                    happy.0 = true;
                } else {
                    home.0 = vacancy(&self.grid, &mut self.random);
                    self.grid[home.0[1]][home.0[0]] = self.grid[y][x].take();
                }
            }
        }
    }

    fn digest(&mut self) -> u64 {
        let mut view = self.store.view();
        digest(self.agents.iter().flat_map(|&agent| {
            let Home([x, y]) = view.a(agent);
            [x as u64, y as u64, view.b(agent).0.into()]
        }))
    }
}

fn vacancy<Id>(grid: &[[Option<Id>; SIDE]], random: &mut Rng) -> [usize; 2] {
    loop {
        let [x, y] = [(); 2].map(|()| random.usize(..SIDE));
        if grid[y][x].is_none() {
            return [x, y];
        }
    }
}
