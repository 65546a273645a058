//! Spawning, and adding and removing components.

use std::hint::black_box;

use crate::contestants::{Ecs, everyone};
use crate::data::{Extra, body};
use crate::race::Entrant;
use crate::report::{Report, at_most};

pub fn run(report: &mut Report) {
    report.times("spawn one by one", at_most(1.0), |size| everyone!(spawn(size)));
    report.times("spawn in a batch", at_most(1.5), |size| everyone!(spawn_batch(size)));
    report.times("add then remove", at_most(0.5), |size| everyone!(add_then_remove(size)));
}

fn spawn<E: Ecs>(size: usize) -> Entrant {
    let run = move |world: &mut E| (0..size).for_each(|n| _ = black_box(world.spawn(body(n))));
    Entrant::fresh(E::NAME, E::default, run, E::digest)
}

fn spawn_batch<E: Ecs>(size: usize) -> Entrant {
    let run = move |world: &mut E| _ = black_box(world.spawn_batch(size));
    Entrant::fresh(E::NAME, E::default, run, E::digest)
}

fn add_then_remove<E: Ecs>(size: usize) -> Entrant {
    let (world, ids) = E::batched(size);
    let run = move |world: &mut E| {
        ids.iter().for_each(|&id| world.add(id, Extra::<0>(1.0)));
        ids.iter().for_each(|&id| world.remove::<Extra<0>>(id));
    };
    Entrant::repeated(E::NAME, world, 1, run, E::digest)
}
