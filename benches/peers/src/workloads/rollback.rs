//! A frame that goes back 8 ticks and simulates them again, saving each.

use stillframe::{Schedule, World};

use crate::contestants::{Ecs, Hecs, Ours};
use crate::data::{Data, Matrix, Position, Velocity, advance, digest, shuffled};
use crate::race::Entrant;
use crate::report::Report;

const TICKS: usize = 8;

pub fn run(report: &mut Report) {
    for (work, scattered) in
        [("rollback, 10% move, spawned together", false), ("rollback, 10% move, at random", true)]
    {
        for size in [10_000, 100_000] {
            report.time(work, size, Some(0.25), |size| {
                vec![ours(size, scattered), hecs(size, scattered)]
            });
        }
    }
}

/// Only a tenth of the entities have a velocity.
fn start<E: Ecs>(size: usize, scattered: bool) -> E {
    let (mut world, ids) = E::batched(size);
    let ids = if scattered { shuffled(ids) } else { ids };
    ids[size / 10..].iter().for_each(|&id| world.remove::<Velocity>(id));
    world
}

fn ours(size: usize, scattered: bool) -> Entrant {
    let schedule = Schedule::new().system("move", |draft, _| {
        draft.query_mut::<(&mut Position, &Velocity)>().for_each(|(p, v)| advance(p, v));
        Ok(())
    });
    let run = move |saved: &mut Vec<World>| {
        for tick in 1..=TICKS {
            saved[tick] = schedule.step(tick as u64, &saved[tick - 1], &()).unwrap().world;
        }
    };
    let saved = vec![start::<Ours>(size, scattered).0.finish(); TICKS + 1];
    Entrant::repeated(Ours::NAME, saved, 4, run, |saved| digest(saved[TICKS].query::<&Position>()))
}

#[derive(Clone, Default)]
struct Saved(Vec<Position>, Vec<Velocity>, Vec<Matrix>);

fn hecs(size: usize, scattered: bool) -> Entrant {
    let save = |world: &Hecs, saved: &mut Saved| {
        world.copy_out(&mut saved.0);
        world.copy_out(&mut saved.1);
        world.copy_out(&mut saved.2);
    };
    let world = start::<Hecs>(size, scattered);
    let mut saved = vec![Saved::default(); TICKS + 1];
    save(&world, &mut saved[0]);
    let run = move |(world, saved): &mut (Hecs, Vec<Saved>)| {
        restore(world, &saved[0].0);
        restore(world, &saved[0].1);
        restore(world, &saved[0].2);
        for saved in &mut saved[1..] {
            world.by_for_each(advance);
            save(world, saved);
        }
    };
    Entrant::repeated("hecs, copied", (world, saved), 4, run, |(_, saved)| digest(&saved[TICKS].0))
}

fn restore<T: Data>(world: &Hecs, mut saved: &[T]) {
    for mut column in world.0.archetypes().filter_map(|archetype| archetype.get::<&mut T>()) {
        let values = saved.split_off(..column.len()).unwrap();
        column.copy_from_slice(values);
    }
}
