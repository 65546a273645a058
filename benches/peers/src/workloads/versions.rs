//! Changing a world while keeping its last versions.

use std::collections::VecDeque;

use stillframe::World;

use crate::contestants::{Ecs, Hecs, Ours};
use crate::data::{Matrix, Position, Velocity, advance, digest, shuffled};
use crate::race::Entrant;
use crate::report::{Report, at_most};

const KEPT: usize = 8;

#[derive(Clone, Copy)]
enum Change {
    All,
    /// So many positions at random, other ones each tick.
    Some(usize),
}

pub fn run(report: &mut Report) {
    let both = |size, change, whole| vec![ours(size, change), copying(size, change, whole)];
    let hundredth = |size| Change::Some(size / 100);
    report.times("keep 8, all changed", at_most(0.5), |n| both(n, Change::All, true));
    report.times("keep 8, 1% changed", at_most(0.5), |n| both(n, hundredth(n), true));
    report.times("keep 8, all changed, one column", [None; 3], |n| both(n, Change::All, false));
    report.times("keep 8, 1% changed, one column", [None; 3], |n| both(n, hundredth(n), false));
    report.time("keep 8, one edit", 1_000_000, Some(0.001), |n| both(n, Change::Some(1), true));
}

/// A world, and a function that does one tick on it.
fn ticker<E: Ecs>(size: usize, change: Change) -> (E, impl FnMut(&mut E)) {
    let (world, ids) = E::batched(size);
    let ids = shuffled(ids);
    let mut next = 0;
    (world, move |world: &mut E| match change {
        Change::All => world.by_for_each(advance),
        Change::Some(count) => {
            world.get_mut(&ids[next..next + count], |position| position.0[0] += 1.0);
            next = (next + count) % size;
        }
    })
}

fn ours(size: usize, change: Change) -> Entrant {
    let (world, mut tick) = ticker::<Ours>(size, change);
    let run = move |(world, kept): &mut (Ours, VecDeque<World>)| {
        if kept.len() == KEPT {
            kept.pop_front();
        }
        tick(world);
        kept.push_back(world.0.snapshot());
    };
    let oldest = |(_, kept): &mut (Ours, VecDeque<World>)| digest(kept[0].query::<&Position>());
    Entrant::repeated(Ours::NAME, (world, VecDeque::new()), KEPT, run, oldest)
}

#[derive(Default)]
struct Copies {
    positions: Vec<Position>,
    velocities: Vec<Velocity>,
    matrices: Vec<Matrix>,
}

/// hecs, copying all its columns or only the changed one into buffers that it reuses.
fn copying(size: usize, change: Change, whole: bool) -> Entrant {
    let (world, mut tick) = ticker::<Hecs>(size, change);
    let kept: VecDeque<_> = (0..KEPT).map(|_| Copies::default()).collect();
    let run = move |(world, kept): &mut (Hecs, VecDeque<Copies>)| {
        tick(world);
        kept.rotate_left(1);
        let copies = &mut kept[KEPT - 1];
        world.copy_out(&mut copies.positions);
        if whole {
            world.copy_out(&mut copies.velocities);
            world.copy_out(&mut copies.matrices);
        }
    };
    let name = if whole { "hecs, copied" } else { "hecs, positions copied" };
    Entrant::repeated(name, (world, kept), KEPT, run, |(_, kept)| digest(&kept[0].positions))
}
