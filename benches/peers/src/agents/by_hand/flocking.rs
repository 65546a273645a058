//! The flock, with a grid that is filled again at each step.

use super::stores::Store;
use crate::agents::Model;
use crate::agents::flocking::{EXTENT, Position, SIGHT, Traits, Urges, Velocity, birds, squared};

/// Cells along each side of the grid. One is as wide as a bird sees.
const CELLS: usize = (EXTENT / SIGHT) as usize;

pub struct Flock<S: Store<Position, Velocity, Traits>> {
    store: S,
    grid: Vec<Vec<(S::Id, Position, Velocity)>>,
}

impl<S: Store<Position, Velocity, Traits>> Model for Flock<S> {
    const NAME: &'static str = S::NAME;

    fn new() -> Self {
        let mut store = S::default();
        store.spawn::<0>(birds());
        Self { store, grid: vec![Vec::new(); CELLS * CELLS] }
    }

    fn step(&mut self, _: u64) {
        self.grid.iter_mut().for_each(Vec::clear);
        self.store.agents::<0>().for_each(|(_, (id, position, velocity, _))| {
            let [column, row] = cell(*position);
            self.grid[row * CELLS + column].push((id, *position, *velocity));
        });
        self.store.agents::<0>().for_each(|(_, (id, position, velocity, traits))| {
            let [columns, rows] = cell(*position).map(around);
            let mut urges = Urges::default();
            for row in rows {
                for column in columns {
                    for (other, there, heading) in &self.grid[row * CELLS + column] {
                        let way = [0, 1].map(|axis| shortest(there.0[axis] - position.0[axis]));
                        if squared(way) <= traits.sight * traits.sight && *other != id {
                            urges.see(way, heading, traits);
                        }
                    }
                }
            }
            urges.fly(position, velocity, traits);
        });
    }

    fn digest(&mut self) -> u64 {
        self.store.agents::<0>().map(|(seed, (_, position, ..))| position.digest(seed)).sum()
    }
}

#[inline]
fn cell(position: Position) -> [usize; 2] {
    position.0.map(|x| (x * (CELLS as f64 / EXTENT)) as usize % CELLS)
}

/// In ascending order, so that sums come out as the index's do.
#[inline]
fn around(at: usize) -> [usize; 3] {
    match at {
        0 => [0, 1, CELLS - 1],
        _ if at == CELLS - 1 => [0, at - 1, at],
        _ => [at - 1, at, at + 1],
    }
}

#[inline]
fn shortest(way: f64) -> f64 {
    if way.abs() > EXTENT / 2.0 { way - EXTENT.copysign(way) } else { way }
}
