use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use stillframe::{Diff, Draft, EntityId, Schedule, SystemResult, Tick, World};

use crate::fixtures::{Frozen, Ledger, Pos, Tracked, Vel, counted, movers, panic_message};

/// Each change of a position that an observer was shown, as the values before and after.
#[derive(Clone, Debug, Default, PartialEq)]
struct Seen(Vec<[Option<i32>; 2]>);

fn note(draft: &mut Draft, _: &Tick, diff: &Diff) -> SystemResult {
    let mut seen = draft.remove_resource::<Seen>().unwrap_or_default();
    seen.0.extend(
        diff.changes::<Pos>().map(|change| [change.before, change.after].map(|pos| Some(pos?.0))),
    );
    draft.set_resource(seen);
    Ok(())
}

fn shift(draft: &mut Draft, by: i32) -> SystemResult {
    draft.query_mut::<&mut Pos>().for_each(|pos| pos.0 += by);
    Ok(())
}

fn step(schedule: &Schedule, world: &World) -> World {
    schedule.step(1, world, &()).unwrap().world
}

fn seen(world: &World) -> Vec<[Option<i32>; 2]> {
    world.resource::<Seen>().cloned().unwrap_or_default().0
}

#[test]
fn one_listed_first_sees_each_removal_by_a_system_listed_last_once() {
    let (world, ids) = movers(1000);
    let schedule =
        Schedule::new().observe::<Pos>("note", note).system("cull", move |draft, tick| {
            for &id in ids.iter().step_by(100).filter(|_| tick.number == 1) {
                if draft.remove::<Pos>(id)?.is_some_and(|pos| pos.0 < 500) {
                    draft.despawn(id)?;
                }
            }
            Ok(())
        });
    let first = step(&schedule, &world);
    assert_eq!(seen(&first), Vec::from_iter((0..10).map(|n| [Some(n * 100), None])));
    assert_eq!(schedule.step(2, &first, &()).unwrap().world, first);
}

#[test]
fn it_sees_a_change_that_a_later_system_undoes() {
    let schedule = Schedule::new()
        .system("out", |draft, _| shift(draft, 5))
        .system("back", |draft, _| shift(draft, -5))
        .observe::<Pos>("note", note);
    assert_eq!(seen(&step(&schedule, &movers(1).0)), [[Some(0), Some(5)], [Some(5), Some(0)]]);
}

#[test]
fn it_sees_what_other_observers_do_in_either_order_and_not_what_it_does() {
    let double = |draft: &mut Draft, _: &Tick, _: &Diff| {
        draft.query_mut::<&mut Pos>().for_each(|pos| pos.0 *= 2);
        Ok(())
    };
    let start = || Schedule::new().system("move", |draft, _| shift(draft, 1));
    let before = start().observe::<Pos>("note", note).observe::<Pos>("double", double);
    let after = start().observe::<Pos>("double", double).observe::<Pos>("note", note);
    assert_eq!(seen(&step(&before, &movers(1).0)), [[Some(0), Some(1)], [Some(1), Some(2)]]);
    assert_eq!(seen(&step(&after, &movers(1).0)), [[Some(0), Some(2)]]);
}

#[test]
fn it_sees_an_entity_that_takes_the_place_and_the_value_of_another() {
    let (world, ids) = movers(1);
    let schedule = Schedule::new().observe::<Pos>("note", note).system("swap", move |draft, _| {
        draft.despawn(ids[0])?;
        draft.spawn((Pos(0),));
        Ok(())
    });
    assert_eq!(seen(&step(&schedule, &world)), [[Some(0), None], [None, Some(0)]]);
}

#[test]
fn it_sees_a_resource_change_and_go() {
    let schedule = Schedule::new()
        .system("same", |draft, _| Ok(_ = draft.resource_mut::<u32>()))
        .system("raise", |draft, _| {
            *draft.resource_mut::<u32>().unwrap() += 1;
            Ok(())
        })
        .system("remove", |draft, _| Ok(_ = draft.remove_resource::<u32>()))
        .observe::<u32>("note", |draft, _, diff| {
            draft.spawn((
                [diff.older(), diff.newer()].map(|world| world.resource::<u32>().copied()),
            ));
            Ok(())
        });
    let world = step(&schedule, &counted(1));
    assert!(world.query::<&[Option<u32>; 2]>().eq(&[[Some(1), Some(2)], [Some(2), None]]));
}

/// Two observers, of which each counts the other's value up, as far as `limit`.
fn circle(limit: i32) -> Schedule {
    let follow = move |draft: &mut Draft, is_pos_next: bool| {
        for (pos, vel) in draft.query_mut::<(&mut Pos, &mut Vel)>() {
            let (from, to) = if is_pos_next { (vel.0, &mut pos.0) } else { (pos.0, &mut vel.0) };
            *to = limit.min(from + 1);
        }
        Ok(())
    };
    Schedule::new()
        .observe::<Frozen>("bystander", |_, _, _| Ok(()))
        .observe::<Pos>("x", move |draft, _, _| follow(draft, false))
        .observe::<Vel>("y", move |draft, _, _| follow(draft, true))
        .system("start", |draft, _| {
            draft.spawn((Frozen,));
            shift(draft, 1)
        })
}

#[test]
fn a_circle_settles_within_the_tick_or_fails_it_and_is_named() {
    let (world, ids) = movers(1);
    let settled = step(&circle(1500), &world);
    assert_eq!(settled.query_one::<(&Pos, &Vel)>(ids[0]), Some((&Pos(1500), &Vel(1500))));

    let endless = circle(i32::MAX).observe::<Pos>("reader", |_, _, _| Ok(()));
    let error = endless.step(7, &world, &()).unwrap_err().to_string();
    assert!(
        error.contains(r#"the observers and listeners ["x", "y"] have not settled"#),
        "{error}"
    );
}

#[test]
fn each_run_shows_in_stages_and_traces() {
    let schedule = circle(4).keep_stages(true);
    let world = movers(1).0;
    let expected = ["start", "bystander", "x", "y", "x", "y", "x"];
    let frame = schedule.step(1, &world, &()).unwrap();
    assert_eq!(Vec::from_iter(frame.stages.iter().map(|stage| &stage.name)), expected);

    let trace = schedule.trace(1, &world, &()).unwrap();
    let counts = trace.iter().map(|(name, diff)| (*name, diff.changes::<Vel>().count()));
    assert!(counts.eq(expected.into_iter().zip([0, 0, 1, 0, 1, 0, 0])));
}

#[test]
fn one_that_fails_or_panics_abandons_the_tick_and_is_named() {
    let start = || Schedule::new().system("move", |draft, _| shift(draft, 1));
    let fails = start().observe::<Pos>("judge", |draft, _, _| Ok(draft.despawn(EntityId::DEAD)?));
    let panics = start().observe::<Pos>("judge", |_, _, _| panic!("planted"));
    for schedule in [fails, panics] {
        assert_eq!(schedule.step(1, &movers(1).0, &()).unwrap_err().system, "judge");
    }
    assert!(panic_message(|| start().observe::<Pos>("move", note)).contains("two systems"));
}

#[test]
fn it_does_not_run_for_other_types_or_for_a_write_that_changes_nothing() {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    let schedule = Schedule::new()
        .observe::<Pos>("count", |_, _, _| Ok(_ = RUNS.fetch_add(1, SeqCst)))
        .system("stay", |draft, _| shift(draft, 0))
        .system("spawn", |draft, _| Ok(_ = draft.spawn((Vel(0),))));
    assert_eq!(step(&schedule, &movers(1000).0).len(), 1001);
    assert_eq!(RUNS.load(SeqCst), 0);
}

#[test]
fn while_its_type_is_untouched_it_makes_no_system_copy_a_page_again() {
    let ledger = Ledger::new();
    let mut schedule = Schedule::new().observe::<Pos>("note", note);
    let world =
        movers(10).0.edit(|draft| _ = draft.spawn_batch((0..1000).map(|n| (ledger.value(n),))));
    for name in ["a", "b", "c"] {
        schedule = schedule.system(name, |draft, _| {
            draft.query_mut::<&mut Tracked>().for_each(|tracked| tracked.0 += 1);
            Ok(())
        });
    }
    let before = ledger.clones();
    let _ = step(&schedule, &world);
    assert_eq!(ledger.clones() - before, 1000);
}

#[test]
fn observing_a_query_term_fails_the_tick_with_advice() {
    let schedule = Schedule::new().observe::<&Pos>("watch", |_, _, _| Ok(()));
    let error = schedule.step(1, &movers(1).0, &()).unwrap_err();
    assert_eq!(error.system, "watch");
    assert!(error.to_string().contains("leave out the `&`"), "{error}");
}
