use std::ops::Bound;

use stillframe::{Bisection, Draft, Timeline, World};

use crate::fixtures::{Pos, counted, movers, on_small_stack};

/// Ticks 0, 10, 20 and so on, each with its number as a resource.
fn by_tens(count: u32) -> Timeline {
    let mut timeline = Timeline::new();
    (0..count).for_each(|n| timeline.record((10 * n).into(), counted(10 * n)));
    timeline
}

fn ticks(timeline: &Timeline) -> Vec<u64> {
    timeline.range(..).map(|(tick, _)| tick).collect()
}

#[test]
fn ticks_are_found_across_gaps() {
    let timeline = by_tens(4);
    assert_eq!((timeline.at(20), timeline.at(21)), (Some(counted(20)), None));
    assert_eq!(timeline.at_or_before(u64::MAX), Some((30, counted(30))));
    assert_eq!(timeline.range(10..30).len(), 2);
    assert_eq!(timeline.range((Bound::Excluded(30), Bound::Excluded(0))).len(), 0);
}

#[test]
fn recording_an_old_tick_drops_it_and_the_later_ones_but_not_in_a_fork() {
    let mut timeline = by_tens(4);
    let fork = timeline.fork(25);
    timeline.record(10, counted(99));
    assert_eq!((ticks(&timeline), timeline.at(10)), (vec![0, 10], Some(counted(99))));
    assert_eq!(ticks(&fork), [0, 10, 20]);

    let (tick, diff) = fork.divergence(&timeline).unwrap();
    assert_eq!((tick, diff.resource::<u32>()), (10, Some((Some(&10), Some(&99)))));
    assert!(fork.divergence(&by_tens(9)).is_none());
}

#[test]
fn recording_tick_zero_again_drops_every_tick() {
    let mut timeline = by_tens(4);
    timeline.record(0, counted(99));
    assert_eq!((ticks(&timeline), timeline.at(0)), (vec![0], Some(counted(99))));
}

#[test]
fn a_shared_value_that_is_unequal_to_itself_has_not_changed() {
    #[derive(Clone, Debug)]
    struct NeverEqual(#[expect(dead_code)] String);
    impl PartialEq for NeverEqual {
        fn eq(&self, _: &Self) -> bool {
            false
        }
    }

    let mut draft = Draft::new();
    let id = draft.spawn((NeverEqual("same".into()),));
    let mut timeline = Timeline::new();
    (0..3).for_each(|tick| timeline.record(tick, draft.snapshot()));
    assert!(timeline.changes::<NeverEqual>(id).map(|(tick, _)| tick).eq([0]));
}

#[test]
fn a_rewind_replays_the_same_ids() {
    let mut timeline = Timeline::new();
    let mut draft = Draft::new();
    timeline.record(5, draft.snapshot());
    let id = draft.spawn(());
    timeline.record(6, draft.finish());

    assert_eq!((timeline.rewind(4), timeline.len()), (None, 2));
    assert_eq!(timeline.rewind(5).unwrap().1.draft().spawn(()), id);
    assert_eq!(ticks(&timeline), [5]);
}

#[test]
fn a_window_keeps_the_latest_ticks() {
    let mut timeline = by_tens(9);
    timeline.set_tick_limit(Some(21));
    assert_eq!(ticks(&timeline), [60, 70, 80]);
    timeline.record(81, World::new());
    assert_eq!(ticks(&timeline), [70, 80, 81]);
    timeline.set_byte_limit(Some(0));
    assert_eq!(ticks(&timeline), [81]);
}

#[test]
fn bisection_finds_every_fault_in_logarithmic_calls() {
    let timeline = by_tens(64);
    for from in (0..=640).step_by(10) {
        let mut calls = 0;
        let found = timeline.bisect(.., |world| {
            calls += 1;
            world.resource::<u32>() >= Some(&from)
        });
        let expected = match u64::from(from) {
            0 => Bisection::BadFromStart,
            640 => Bisection::NeverBad,
            first_bad => Bisection::Found { last_good: first_bad - 10, first_bad },
        };
        assert_eq!(found, expected);
        assert!(calls <= 2 + 6);
    }
    assert_eq!(timeline.bisect(1..9, |_| true), Bisection::NeverBad);
    assert_eq!(timeline.find(.., |world| *world == counted(30)), Some(30));
}

#[test]
fn the_life_of_a_component_lists_only_its_changes() {
    let (world, ids) = movers(1);
    let moved = world.set(ids[0], Pos(5)).unwrap();
    let mut timeline = Timeline::new();
    for (tick, world) in (0..).zip([World::new(), world.clone(), world, moved, World::new()]) {
        timeline.record(tick, world);
    }
    assert!(timeline.changes(ids[0]).eq([(1, Some(&Pos(0))), (3, Some(&Pos(5))), (4, None)]));
}

#[test]
fn a_million_ticks_need_no_deep_stack() {
    on_small_stack(|| assert_eq!(by_tens(1_000_000).len(), 1_000_000));
}

#[test]
fn timelines_diverge_where_their_next_ids_do() {
    let mut start = World::builder().ids(stillframe::IdPolicy::Packed24x8).build().draft();
    let ids = start.spawn_batch([(); 2]);
    let [mut ours, theirs] = [[0, 1], [1, 0]].map(|order| {
        let mut timeline = Timeline::new();
        let mut draft = start.clone();
        timeline.record(0, draft.snapshot());
        order.into_iter().for_each(|at| draft.despawn(ids[at]).unwrap());
        timeline.record(1, draft.into());
        timeline
    });
    assert!(matches!(ours.divergence(&theirs), Some((1, diff)) if diff.is_empty()));
    ours.record(1, theirs.at(1).unwrap());
    assert!(ours.divergence(&theirs).is_none());
}

#[test]
fn a_fork_shares_the_ticks_and_then_goes_its_own_way() {
    let world = |tick: u64| World::new().edit(|draft| draft.set_resource(tick));
    let mut timeline = Timeline::new();
    (0..20_000).for_each(|tick| timeline.record(tick, world(tick)));
    let mut fork = Timeline::new();
    let allocated = allocation_counter::measure(|| fork = timeline.fork(15_000)).bytes_total;
    assert!(allocated < 20_000, "a fork allocated {allocated} bytes");

    // The fork rolls back again and again while its window moves on.
    fork.set_tick_limit(Some(5000));
    for tick in 15_001..25_000 {
        let rolled_back = if tick % 7 == 0 { 3 } else { 0 };
        (tick - rolled_back..=tick).for_each(|tick| fork.record(tick, world(tick + 1)));
    }
    let values = |timeline: &Timeline| {
        Vec::from_iter(timeline.range(..).map(|(_, world)| *world.resource::<u64>().unwrap()))
    };
    assert_eq!(values(&timeline), Vec::from_iter(0..20_000));
    assert_eq!(values(&fork), Vec::from_iter(20_001..=25_000));
}
