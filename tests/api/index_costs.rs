//! How many values an index reads, and how much it holds.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread;

use stillframe::{Draft, SpatialIndex, ValueIndex, World};

use crate::fixtures::{Ledger, Pos, Tracked, Vel, movers};

const SIZE: usize = 20_000;
/// The values of a page, in the older world and in the newer.
const PER_EDIT: usize = 2 * 128;

/// An index by position, and a function that tells how many values it has read since it last told.
fn counting() -> (ValueIndex<Pos, i32>, impl Fn() -> usize) {
    let reads = Arc::new(AtomicUsize::new(0));
    let counter = reads.clone();
    let index = ValueIndex::new(move |pos: &Pos| {
        counter.fetch_add(1, SeqCst);
        pos.0
    });
    (index, move || reads.swap(0, SeqCst))
}

#[test]
fn it_reads_only_the_pages_of_its_type_that_differ() {
    let (index, reads) = counting();
    let (world, ids) = movers(SIZE as i32);
    index.of(&world);
    assert_eq!(reads(), SIZE);

    let faster = world.edit(|draft| draft.query_mut::<&mut Vel>().for_each(|vel| vel.0 += 1));
    index.clone().of(&faster);
    assert_eq!(reads(), 0);

    let moved = faster.set(ids[5000], Pos(-1)).unwrap();
    assert!(index.of(&moved).get(&-1).eq([ids[5000]]));
    assert!((2..=PER_EDIT).contains(&reads()));

    assert_eq!(index.of(&world).get(&-1).count(), 0);
    assert_eq!(reads(), 0);
}

/// Worlds that share no page of positions.
fn forks(count: i32) -> Vec<World> {
    let (world, _) = movers(SIZE as i32);
    let shift =
        |n: i32| world.edit(|draft| draft.query_mut::<&mut Pos>().for_each(|pos| pos.0 += n));
    (1..=count).map(shift).collect()
}

fn step(index: &ValueIndex<Pos, i32>, world: &mut World, tick: usize) {
    let id = world.query::<stillframe::EntityId>().nth(tick * 131).unwrap();
    *world = world.set(id, Pos(-1)).unwrap();
    assert_eq!(index.of(world).get(&-1).count(), tick + 1);
}

#[test]
fn forks_on_threads_share_it_and_none_builds_it_twice() {
    const THREADS: usize = 40;
    let (index, reads) = counting();
    let barrier = Barrier::new(THREADS);
    let later_reads = AtomicUsize::new(0);
    thread::scope(|scope| {
        for mut world in forks(THREADS as i32) {
            let index = &index;
            let reads = &reads;
            let barrier = &barrier;
            let later_reads = &later_reads;
            scope.spawn(move || {
                for tick in 0..5 {
                    step(index, &mut world, tick);
                    if barrier.wait().is_leader() {
                        later_reads.fetch_add(reads() * usize::from(tick > 0), SeqCst);
                    }
                    barrier.wait();
                }
            });
        }
    });
    assert!((1..=4 * THREADS * PER_EDIT).contains(&later_reads.into_inner()));
}

#[test]
fn forks_that_take_turns_on_one_thread_soon_stop_building_it() {
    let (index, reads) = counting();
    let mut worlds = forks(8);
    let rounds = Vec::from_iter((0..10).map(|tick| {
        worlds.iter_mut().for_each(|world| step(&index, world, tick));
        reads()
    }));
    assert!(rounds[4..].iter().all(|&reads| reads <= 8 * PER_EDIT), "{rounds:?}");
}

#[test]
fn a_run_that_goes_forward_leaves_it_three_versions() {
    let ledger = Ledger::new();
    let index = ValueIndex::new(|tracked: &Tracked| tracked.0);
    let mut draft = Draft::new();
    draft.spawn_batch((0..1000).map(|n| (ledger.value(n),)));
    for _ in 0..100 {
        draft.query_mut::<&mut Tracked>().for_each(|tracked| tracked.0 += 1);
        index.of(&draft);
        assert!(ledger.living() <= 3000);
    }
    drop(index);
    assert_eq!(ledger.living(), 1000);
}

#[test]
fn far_outliers_and_small_cells_take_no_more_memory() {
    let most_bytes = |cell: f64, spread: f64| {
        let index = SpatialIndex::new(cell, move |pos: &Pos| [f64::from(pos.0) * spread; 3]);
        let (world, _) = movers(1000);
        let search = || assert_eq!(index.of(&world).within([0.0; 3], f64::MAX).count(), 1000);
        allocation_counter::measure(search).bytes_max
    };
    for (cell, spread) in [(1.0, 0.01), (1.0, 1.0), (1e-9, 1.0), (1.0, 1e300)] {
        assert!(most_bytes(cell, spread) < 250 * 1000, "{cell}, {spread}");
    }
}
