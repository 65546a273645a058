//! Components by random id.

use crate::contestants::{Ecs, Hecs, Ours, everyone};
use crate::data::{Position, shuffled};
use crate::race::{Entrant, repetitions};
use crate::report::{Report, at_most};

pub fn run(report: &mut Report) {
    report.times("`get` at random, by view", at_most(1.5), |size| everyone!(get(size)));
    report.times("`get_mut` at random, by view", at_most(1.5), |size| everyone!(get_mut(size)));
    report.times("`get` at random, no view", at_most(1.5), |size| {
        vec![
            summing::<Ours>(size, |world, ids, sum| {
                ids.iter().for_each(|&id| add(sum, world.0.get(id).unwrap()));
            }),
            summing::<Hecs>(size, |world, ids, sum| {
                let world = &mut world.0;
                ids.iter().for_each(|&id| add(sum, world.query_one_mut::<&Position>(id).unwrap()));
            }),
        ]
    });
}

#[inline]
fn add(sum: &mut u64, position: &Position) {
    *sum = sum.wrapping_add(position.0[0].to_bits().into());
}

fn summing<E: Ecs>(size: usize, visit: impl Fn(&mut E, &[E::Id], &mut u64) + 'static) -> Entrant {
    let (world, ids) = E::batched(size);
    let ids = shuffled(ids);
    let run = move |(world, total): &mut (E, u64)| {
        let mut sum = 0;
        visit(world, &ids, &mut sum);
        *total = sum;
    };
    Entrant::repeated(E::NAME, (world, 0), repetitions(size), run, |(_, total)| *total)
}

fn get<E: Ecs>(size: usize) -> Entrant {
    summing::<E>(size, |world, ids, sum| world.get(ids, |position| add(sum, position)))
}

fn get_mut<E: Ecs>(size: usize) -> Entrant {
    let (world, ids) = E::batched(size);
    let ids = shuffled(ids);
    let run = move |world: &mut E| world.get_mut(&ids, |position| position.0[1] += 1.0);
    Entrant::repeated(E::NAME, world, repetitions(size), run, E::digest)
}
