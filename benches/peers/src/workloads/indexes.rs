//! What follows one type from version to version: indexes and observers.

use fastrand::Rng;
use stillframe::{Draft, EntityId, Schedule, SpatialIndex, ValueIndex, World};

use crate::data::{Matrix, Position, Velocity, body, shuffled};
use crate::race::{Entrant, race};
use crate::report::{Report, seconds};

const SIZE: usize = 1_000_000;
/// Of a cube that has about 8 entities in each cell of width 1.
const SIDE: f32 = 50.0;

pub fn run(report: &mut Report) {
    report.row("`ValueIndex` after one edit", SIZE, Some(0.001), seconds, || {
        let new = || ValueIndex::new(|position: &Position| position.0[0].to_bits());
        updating(new, |index, world| index.of(world).range(..).next().is_some())
    });
    report.row("`SpatialIndex` after one edit", SIZE, Some(0.001), seconds, || {
        let new = || SpatialIndex::new(1.0, |position: &Position| position.0.map(f64::from));
        updating(new, |index, world| index.of(world).within([9.0; 3], 1.0).next().is_some())
    });
    for size in [1000, 100_000] {
        report.time("4 systems, 8 idle observers", size, None, |size| {
            vec![stepping("", size, 8), stepping("no observers", size, 0)]
        });
    }
}

fn world(size: usize) -> (World, Vec<EntityId>) {
    let mut draft = Draft::new();
    let mut random = Rng::with_seed(1);
    let ids = draft.spawn_batch((0..size).map(body));
    draft.query_mut::<&mut Position>().for_each(|position| *position = anywhere(&mut random));
    (draft.finish(), shuffled(ids))
}

fn anywhere(random: &mut Rng) -> Position {
    Position([(); 3].map(|()| random.f32() * SIDE))
}

/// Each round moves another entity far away, and finds the caches cold from the build.
fn updating<I: 'static>(new: fn() -> I, ask: fn(&I, &World) -> bool) -> Vec<(&'static str, f64)> {
    let (start, ids) = world(SIZE);
    let index = new();
    ask(&index, &start);
    let mut ids = ids.into_iter();
    let mut random = Rng::with_seed(2);
    let first = start.clone();
    let edit = move |(world, _): &mut (World, bool)| {
        *world = world.set(ids.next().unwrap(), anywhere(&mut random)).unwrap();
    };
    let update = move |(world, found): &mut (World, bool)| *found = ask(&index, world);
    let build = move |(index, found): &mut (I, bool)| *found = ask(index, &first);
    race(vec![
        Entrant::paced("", (start, false), edit, update, |state| state.1.into()),
        Entrant::fresh("building it", move || (new(), false), build, |state| state.1.into()),
    ])
}

fn stepping(name: &'static str, size: usize, observers: usize) -> Entrant {
    let mut schedule = Schedule::new();
    for n in 0..4 {
        schedule = schedule.system(format!("move {n}"), |draft, _| {
            let bodies = draft.query_mut::<(&mut Position, &Velocity)>();
            bodies.for_each(|(position, velocity)| position.0[0] += velocity.0[0]);
            Ok(())
        });
    }
    for n in 0..observers {
        schedule = schedule.observe::<Matrix>(format!("watch {n}"), |_, _, _| Err("woken".into()));
    }
    let step = move |world: &mut World| *world = schedule.step(1, world, &()).unwrap().world;
    let digest =
        |world: &mut World| world.query::<&Position>().next().unwrap().0[0].to_bits().into();
    Entrant::repeated(name, world(size).0, 10, step, digest)
}
