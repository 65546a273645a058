//! Ticks that are simulated again are neither said to differ when they do not, nor the other way.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use stillframe::{Component, Draft, IdHolders, Opaque, Replay, ReplayError, Schedule, World};

/// Each tick spawns an entity, and calls `write` with it.
fn schedule(write: impl Fn(&mut Draft, stillframe::EntityId) + Send + Sync + 'static) -> Schedule {
    Schedule::new().system("write", move |draft, _| {
        let id = draft.spawn(());
        write(draft, id);
        Ok(())
    })
}

fn run(schedule: Schedule) -> Replay {
    let mut replay = Replay::new(schedule, World::new());
    replay.set_byte_limit(Some(0));
    (0..20).for_each(|_| _ = replay.advance(()).unwrap());
    replay
}

#[track_caller]
fn assert_repeats(write: fn(&mut Draft, stillframe::EntityId)) {
    assert!(schedule(write).check_replay(1, &World::new(), &()).unwrap().is_none());
    let mut replay = run(schedule(write));
    assert!(replay.at(7).unwrap().len() >= 7);
    replay.verify().unwrap();
    assert!(replay.divergence(&mut run(schedule(write))).unwrap().is_none());
}

#[test]
fn a_guid_that_a_system_asks_for_is_the_same_each_time() {
    assert_repeats(|draft, id| _ = draft.ensure_guid(id).unwrap());
    assert_repeats(|draft, id| {
        draft.ensure_guid(id).unwrap();
        draft.copy([id], &IdHolders::new()).unwrap();
    });
}

#[test]
fn a_guid_that_is_asked_for_after_a_step_is_random_again() {
    let world = run(schedule(|_, _| {})).at(1).unwrap();
    let id = world.ids().next().unwrap();
    assert_ne!(world.draft().ensure_guid(id), world.draft().ensure_guid(id));
}

#[test]
fn opaques_hash_sets_and_hash_maps_with_nans_are_no_difference() {
    assert_repeats(|draft, id| draft.set(id, Opaque::new(7)).unwrap());
    assert_repeats(|draft, _| draft.set_resource(vec![(1, Some(Opaque::new("script")))]));
    assert_repeats(|draft, id| draft.set(id, HashSet::<_>::from_iter(0..30)).unwrap());
    assert_repeats(|draft, id| {
        draft.set(id, HashMap::<_, _>::from_iter((0..30).map(|n| (n, f32::NAN)))).unwrap();
    });
}

/// `value` is told whether it is called for the first time.
#[track_caller]
fn assert_is_caught<T: Component>(value: fn(bool) -> T) {
    let leaking = || {
        let calls = AtomicU32::new(0);
        schedule(move |draft, id| draft.set(id, value(calls.fetch_add(1, Relaxed) == 0)).unwrap())
    };
    assert!(leaking().check_replay(1, &World::new(), &()).unwrap().is_some());
    assert!(matches!(run(leaking()).verify(), Err(ReplayError::Diverged { .. })));

    let steady = |is_first| run(schedule(move |draft, id| draft.set(id, value(is_first)).unwrap()));
    assert_eq!(steady(true).divergence(&mut steady(false)).unwrap().unwrap().0, 1);
}

#[test]
fn the_sign_of_a_zero_is_a_difference() {
    assert_is_caught(|is_first| if is_first { 0.0_f32 } else { -0.0 });
    assert_is_caught(|is_first| HashMap::from([(1, vec![if is_first { 0.0_f64 } else { -0.0 }])]));
}

#[test]
fn a_difference_beside_an_opaque_or_a_nan_is_still_one() {
    assert_is_caught(|is_first| (Opaque::new(()), is_first));
    assert_is_caught(|is_first| HashMap::from([(0, f32::NAN), (1, f32::from(is_first))]));
}
