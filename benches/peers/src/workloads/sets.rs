//! Parallel sets of systems.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use bevy_ecs::change_detection::DetectChangesMut;
use bevy_ecs::prelude::Query;
use bevy_tasks::{ComputeTaskPool, TaskPoolBuilder};
use stillframe::{Draft, Schedule, SystemResult, Tick, World};

use crate::contestants::{Ecs, Ours};
use crate::data::{Extra, Matrix, Position, Velocity, advance, body, digest, orbit};
use crate::race::{Entrant, median};
use crate::report::{Report, seconds};

const SIZE: usize = 100_000;

pub fn run(report: &mut Report) {
    let in_a_set = || stepping(Ours::NAME, Schedule::new().parallel(heavy_systems()));
    report.time("4 heavy systems in a set", SIZE, Some(0.6), |_| {
        vec![in_a_set(), stepping("in turn", heavy_systems())]
    });
    report.time("4 heavy systems in a set, beside Bevy", SIZE, Some(1.1), |_| {
        vec![in_a_set(), bevy()]
    });
    report.row("the join of 2 systems in a set", SIZE, Some(0.01), seconds, join);
}

/// The work of one system on one entity. Each system writes a type of its own.
///
/// It is not inlined, so that all contestants run the very same code, and only their schedules
/// differ.
#[inline(never)]
fn spin<const N: usize>(angle: &mut Extra<N>, velocity: &Velocity) {
    let mut position = Position([angle.0; 3]);
    orbit(&mut position, velocity);
    angle.0 = position.0[0];
}

type Spinner = (Velocity, Extra<0>, Extra<1>, Extra<2>, Extra<3>);

fn spinners() -> impl Iterator<Item = Spinner> {
    (0..SIZE).map(|n| (body(n % 100).1, Extra(0.0), Extra(1.0), Extra(2.0), Extra(3.0)))
}

/// A hash of the angles that each system has written.
fn angles<'a>(
    all: impl Iterator<Item = (&'a Extra<0>, &'a Extra<1>, &'a Extra<2>, &'a Extra<3>)>,
) -> u64 {
    digest(&Vec::from_iter(all.map(|(a, b, c, d)| Position([a.0, b.0, c.0 + d.0]))))
}

fn heavy_systems() -> Schedule {
    fn system<const N: usize>(draft: &mut Draft, _: &Tick) -> SystemResult {
        draft.query_mut::<(&mut Extra<N>, &Velocity)>().for_each(|(angle, v)| spin(angle, v));
        Ok(())
    }
    let systems = [system::<0>, system::<1>, system::<2>, system::<3>];
    ('a'..).zip(systems).fold(Schedule::new(), |all, (name, system)| all.system(name, system))
}

fn stepping(name: &'static str, schedule: Schedule) -> Entrant {
    let world = World::new().edit(|draft| _ = draft.spawn_batch(spinners()));
    let step = move |world: &mut World| *world = schedule.step(1, world, &()).unwrap().world;
    Entrant::repeated(name, world, 1, step, |world| angles(world.query::<(&_, &_, &_, &_)>()))
}

fn bevy() -> Entrant {
    fn system<const N: usize>(mut query: Query<(&mut Extra<N>, &Velocity)>) {
        query.iter_mut().for_each(|(mut angle, v)| spin(angle.bypass_change_detection(), v));
    }
    ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(2).build());
    let mut world = bevy_ecs::world::World::new();
    world.spawn_batch(spinners());
    // Its executor is the multithreaded one, by the feature.
    let mut schedule = bevy_ecs::schedule::Schedule::default();
    schedule.add_systems((system::<0>, system::<1>, system::<2>, system::<3>));
    let step = move |world: &mut bevy_ecs::world::World| schedule.run(world);
    Entrant::repeated("bevy_ecs", world, 1, step, |world| {
        angles(world.query::<(&Extra<0>, &Extra<1>, &Extra<2>, &Extra<3>)>().iter(world))
    })
}

/// The time from the end of a set's last system to the start of the next system, on one thread, and
/// that of the whole tick.
fn join() -> Vec<(&'static str, f64)> {
    let ended = Arc::new(Mutex::new(Instant::now()));
    let joins = Arc::new(Mutex::new(Vec::new()));
    let set = Schedule::new()
        .system("advance", |draft, _| {
            draft.query_mut::<(&mut Position, &Velocity)>().for_each(|(p, v)| advance(p, v));
            Ok(())
        })
        .system("slow down", {
            let ended = Arc::clone(&ended);
            move |draft, _| {
                draft.query_mut::<&mut Velocity>().with::<Matrix>().for_each(|v| v.0[0] *= 0.999);
                *ended.lock().unwrap() = Instant::now();
                Ok(())
            }
        });
    let schedule = Schedule::new().parallel(set).system("next", {
        let joins = Arc::clone(&joins);
        move |_, _| {
            let time = ended.lock().unwrap().elapsed();
            joins.lock().unwrap().push(time.as_secs_f64());
            Ok(())
        }
    });
    let mut world = Ours::batched(SIZE).0.0.finish();
    let tick = |_| {
        let start = Instant::now();
        world = schedule.step(1, &world, &()).unwrap().world;
        start.elapsed().as_secs_f64()
    };
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let ticks = one_thread.install(|| (0..501).map(tick).collect());
    let joins = joins.lock().unwrap().clone();
    vec![(Ours::NAME, median(joins)), ("their dense tick", median(ticks))]
}
