use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use stillframe::{Draft, EntityId};

use crate::fixtures::{Frozen, Pos, Vel, movers};

#[test]
fn a_parallel_write_does_what_a_serial_one_does() {
    let (world, ids) = movers(10_000);
    let world = world.edit(|draft| {
        ids.iter().step_by(3).for_each(|&id| draft.set(id, Frozen).unwrap());
    });
    let step = |(pos, vel): (&mut Pos, &Vel)| pos.0 += vel.0;
    let serial = world.edit(|draft| {
        draft.query_mut::<(&mut Pos, &Vel)>().without::<Frozen>().for_each(step);
    });
    let parallel = world.edit(|draft| {
        draft.query_mut::<(&mut Pos, &Vel)>().without::<Frozen>().into_par_iter().for_each(step);
    });
    assert_eq!(parallel, serial);
    assert_ne!(parallel, world);
}

#[test]
fn a_parallel_query_goes_on_in_order_where_a_serial_one_stopped() {
    let (world, ids) = movers(1000);
    for taken in [0, 1, 128, 999, 1000] {
        let mut query = world.query::<EntityId>();
        query.by_ref().take(taken).for_each(drop);
        assert_eq!(query.into_par_iter().collect::<Vec<_>>(), ids[taken..]);
    }
}

#[test]
fn a_parallel_fold_of_floats_is_the_same_on_any_number_of_threads() {
    let mut draft = Draft::new();
    draft.spawn_batch((1..50_000).map(|n| (1.0 / n as f32,)));
    let sums = [1, 2, 8].map(|threads| {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| draft.query::<&f32>().par_fold(|| 0.0, |sum, x| sum + x, |a, b| a + b))
    });
    assert_eq!(sums.map(f32::to_bits), [sums[0].to_bits(); 3]);
    assert!((sums[0] - 11.397).abs() < 0.001, "{sums:?}");
}

/// The grouping decides how users' floats round, so it is the same in every release.
#[test]
fn a_parallel_fold_groups_128_indexes() {
    let (world, ids) = movers(300);
    let world = world.despawn(ids[0]).unwrap();
    let sizes =
        world.query::<&Pos>().par_fold(|| vec![0], |n, _| vec![n[0] + 1], |a, b| [a, b].concat());
    assert_eq!(sizes, [127, 128, 44]);
}
