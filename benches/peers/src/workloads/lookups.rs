//! Components by random id.

use bevy_ecs::change_detection::DetectChangesMut;

use crate::contestants::{Bevy, Ecs, Hecs, Ours, everyone};
use crate::data::{Position, Velocity, advance, shuffled};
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
    report.times("`query_one_mut` of two terms", at_most(1.5), |size| {
        type Mover<'a> = (&'a mut Position, &'a Velocity);
        vec![
            writing::<Ours>(size, |world, ids| {
                for &id in ids {
                    let (position, velocity) = world.0.query_one_mut::<Mover>(id).unwrap();
                    advance(position, velocity);
                }
            }),
            writing::<Hecs>(size, |world, ids| {
                for &id in ids {
                    let (position, velocity) = world.0.query_one_mut::<Mover>(id).unwrap();
                    advance(position, velocity);
                }
            }),
            // Like the other two, it prepares nothing for the next look-up.
            writing::<Bevy>(size, |bevy, ids| {
                for &id in ids {
                    let mut entity = bevy.world.entity_mut(id);
                    let (mut position, velocity) = entity.get_components_mut::<Mover>().unwrap();
                    advance(position.bypass_change_detection(), velocity);
                }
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
    writing::<E>(size, |world, ids| world.get_mut(ids, |position| position.0[1] += 1.0))
}

fn writing<E: Ecs>(size: usize, visit: impl Fn(&mut E, &[E::Id]) + 'static) -> Entrant {
    let (world, ids) = E::batched(size);
    let ids = shuffled(ids);
    Entrant::repeated(E::NAME, world, repetitions(size), move |world| visit(world, &ids), E::digest)
}
