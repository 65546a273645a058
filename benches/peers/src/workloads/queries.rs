//! Position += velocity, on worlds of several shapes.

use stillframe::{Entity, IdPolicy, World};

use crate::contestants::{Bevy, Ecs, Hecs, Ours, everyone};
use crate::data::{Extra, Position, Velocity, advance, body, digest, shuffled};
use crate::race::{Entrant, race, repetitions};
use crate::report::{Report, at_most, seconds};

#[derive(Clone, Copy)]
enum Loop {
    For,
    ForEach,
}

#[derive(Clone, Copy)]
enum Shape {
    Batched,
    OneByOne,
    Churned,
    Scattered,
    Kinds,
    Rare,
}

pub fn run(report: &mut Report) {
    use {Loop::*, Shape::*};

    let dense = at_most(1.1);
    for (work, shape, form, targets) in [
        ("tick, `for`", Batched, For, dense),
        ("tick, `for_each`", Batched, ForEach, dense),
        ("tick, spawned one by one, `for`", OneByOne, For, dense),
        ("tick, spawned one by one, `for_each`", OneByOne, ForEach, dense),
        ("tick after churn, `for`", Churned, For, at_most(1.5)),
        ("tick after churn, `for_each`", Churned, ForEach, at_most(1.5)),
        ("tick, scattered, `for`", Scattered, For, at_most(3.0)),
        ("tick, scattered, `for_each`", Scattered, ForEach, at_most(3.0)),
        ("100 matches", Rare, ForEach, [None; 3]),
    ] {
        report.times(work, targets, |size| everyone!(shaped(shape, size, form)));
    }
    for (work, form) in [("26 kinds of 20, `for`", For), ("26 kinds of 20, `for_each`", ForEach)] {
        report.time(work, 520, Some(1.0), |size| everyone!(shaped(Kinds, size, form)));
    }

    report.times("tick, beside two `Vec`s", [None; 3], |size| {
        vec![shaped::<Ours>(Batched, size, ForEach), vectors(size)]
    });
    report.times("tick, built from `Entity::new()`", [None; 3], |size| {
        let entities = (0..size).map(|n| Entity::new().set_all(body(n)));
        beside_peers(Ours(entities.collect()), size)
    });
    report.times("tick, `IdPolicy::Unique`", [None; 3], |size| {
        let mut world = Ours(World::builder().ids(IdPolicy::Unique).build().draft());
        world.spawn_batch(size);
        beside_peers(world, size)
    });
    report.time("tick, `for_each`", 10_000_000, None, |size| {
        everyone!(shaped(Batched, size, ForEach))
    });
    report.row("tick, per entity", 10_000_000, None, seconds, || {
        let each = |size| race(vec![shaped::<Ours>(Batched, size, ForEach)])[0].1 / size as f64;
        vec![("", each(10_000_000)), ("at 1M", each(1_000_000))]
    });
}

fn beside_peers(ours: Ours, size: usize) -> Vec<Entrant> {
    vec![
        ticking(ours, size, Loop::ForEach),
        shaped::<Hecs>(Shape::Batched, size, Loop::ForEach),
        shaped::<Bevy>(Shape::Batched, size, Loop::ForEach),
    ]
}

fn ticking<E: Ecs>(world: E, size: usize, form: Loop) -> Entrant {
    let run: fn(&mut E) = match form {
        Loop::For => |world| world.by_for(advance),
        Loop::ForEach => |world| world.by_for_each(advance),
    };
    Entrant::repeated(E::NAME, world, repetitions(size), run, E::digest)
}

fn vectors(size: usize) -> Entrant {
    let columns: (Vec<_>, Vec<_>) = (0..size).map(body).map(|(p, v, _)| (p, v)).unzip();
    Entrant::repeated(
        "loop",
        columns,
        repetitions(size),
        |(positions, velocities)| {
            positions.iter_mut().zip(velocities).for_each(|(p, v)| advance(p, v));
        },
        |(positions, _)| digest(&*positions),
    )
}

fn shaped<E: Ecs>(shape: Shape, size: usize, form: Loop) -> Entrant {
    let (mut world, mut ids) = match shape {
        Shape::OneByOne => E::one_by_one(size),
        _ => E::batched(size),
    };
    let mut random = fastrand::Rng::with_seed(2);
    match shape {
        Shape::Batched | Shape::OneByOne => {}
        Shape::Churned => {
            for _ in 0..100 {
                random.shuffle(&mut ids);
                let victims = &mut ids[..size / 10];
                victims.iter().for_each(|&id| world.despawn(id));
                victims.iter_mut().enumerate().for_each(|(n, id)| *id = world.spawn(body(n)));
            }
        }
        Shape::Scattered => {
            for id in ids {
                if random.f32() >= 0.8 {
                    world.remove::<Position>(id);
                }
                if random.f32() >= 0.5 {
                    world.remove::<Velocity>(id);
                }
            }
        }
        Shape::Kinds => {
            let mut kinds = ids.chunks(20);
            macro_rules! mark {
                ($($kind:literal)*) => {$(
                    kinds.next().unwrap().iter().for_each(|&id| world.add(id, Extra::<$kind>(0.0)));
                )*};
            }
            mark!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25);
        }
        Shape::Rare => {
            shuffled(ids)[100..].iter().for_each(|&id| world.remove::<Velocity>(id));
            return ticking(world, 10_000, form);
        }
    }
    ticking(world, size, form)
}
