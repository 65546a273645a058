//! Birds in a wrapping plane, which cohere, separate and match their headings.

use bevy_ecs::component::Component;
use fastrand::Rng;

use super::stores::{Store, View};
use super::{Model, digest};

pub const BIRDS: usize = 400;
const EXTENT: f64 = 150.0;
const STEPS: usize = 100;
const TRAITS: Traits =
    Traits { speed: 1.0, sight: 15.0, separation: 1.0, cohere: 0.03, separate: 0.015, align: 0.05 };
/// Cells along each side of the grid. One is as wide as a bird sees.
const CELLS: usize = (EXTENT / TRAITS.sight) as usize;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Position([f64; 2]);
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Velocity([f64; 2]);
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Traits {
    speed: f64,
    sight: f64,
    separation: f64,
    cohere: f64,
    separate: f64,
    align: f64,
}

pub struct Flock<S: Store<Position, Velocity, Traits>> {
    store: S,
    birds: Vec<S::Id>,
    grid: Vec<Vec<S::Id>>,
    random: Rng,
}

impl<S: Store<Position, Velocity, Traits>> Model for Flock<S> {
    const NAME: &'static str = S::NAME;

    fn new() -> Self {
        let (mut store, mut random) = (S::default(), Rng::with_seed(1));
        let mut grid = vec![Vec::new(); CELLS * CELLS];
        let birds = Vec::from_iter((0..BIRDS).map(|_| {
            let position = [(); 2].map(|()| random.f64() * EXTENT);
            let velocity = unit([(); 2].map(|()| random.f64() * 2.0 - 1.0));
            let id = store.spawn::<0>((Position(position), Velocity(velocity), TRAITS));
            grid[cell(position)].push(id);
            id
        }));
        Self { store, birds, grid, random }
    }

    fn run(&mut self) {
        for _ in 0..STEPS {
            self.random.shuffle(&mut self.birds);
            let mut view = self.store.view();
            self.birds.iter().for_each(|&bird| fly(&mut view, &mut self.grid, bird));
        }
    }

    fn digest(&mut self) -> u64 {
        let mut view = self.store.view();
        digest(self.birds.iter().flat_map(|&bird| view.a(bird).0.map(f64::to_bits)))
    }
}

fn fly<Id: Copy + PartialEq>(
    view: &mut impl View<Id, Position, Velocity, Traits>,
    grid: &mut [Vec<Id>],
    bird: Id,
) {
    let (Position(here), traits) = (view.a(bird), view.c(bird));
    let home = cell(here);
    let (mut seen, [mut cohere, mut separate, mut align]) = (0, [[0.0; 2]; 3]);
    for row in [CELLS - 1, 0, 1].map(|step| (home / CELLS + step) % CELLS) {
        for column in [CELLS - 1, 0, 1].map(|step| (home + step) % CELLS) {
            for &other in grid[row * CELLS + column].iter().filter(|&&other| other != bird) {
                let Position(there) = view.a(other);
                let way = [0, 1].map(|axis| shortest(there[axis] - here[axis]));
                let squared = way[0] * way[0] + way[1] * way[1];
                if squared <= traits.sight * traits.sight {
                    seen += 1;
                    add(&mut cohere, way, 1.0);
                    add(&mut align, view.b(other).0, 1.0);
                    if squared < traits.separation * traits.separation {
                        add(&mut separate, way, -1.0);
                    }
                }
            }
        }
    }
    let (Position(position), Velocity(velocity)) = view.write(bird);
    let share = 1.0 / f64::from(seen.max(1));
    add(velocity, cohere, share * traits.cohere);
    add(velocity, separate, share * traits.separate);
    add(velocity, align, share * traits.align);
    *velocity = unit(*velocity);
    add(position, *velocity, traits.speed);
    *position = position.map(|x| x.rem_euclid(EXTENT));
    if cell(*position) != home {
        grid[home].retain(|&other| other != bird);
        grid[cell(*position)].push(bird);
    }
}

#[inline]
fn cell(position: [f64; 2]) -> usize {
    let [column, row] = position.map(|x| (x / TRAITS.sight) as usize % CELLS);
    row * CELLS + column
}

#[inline]
fn shortest(way: f64) -> f64 {
    if way.abs() > EXTENT / 2.0 { way - EXTENT.copysign(way) } else { way }
}

#[inline]
fn add(sum: &mut [f64; 2], vector: [f64; 2], factor: f64) {
    *sum = [sum[0] + vector[0] * factor, sum[1] + vector[1] * factor];
}

#[inline]
fn unit([x, y]: [f64; 2]) -> [f64; 2] {
    let length = (x * x + y * y).sqrt();
    [x / length, y / length]
}
