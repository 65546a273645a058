//! A replay keeps an edit as its changes, and makes them again when the past before it changes.

use stillframe::{
    Draft, EntityId, GuidPolicy, IdPolicy, Keep, Replay, ReplayError, Schedule, Store, Uuid, World,
};

use crate::fixtures::{Frozen, Pos, Vel, movers};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Input {
    Move(i32),
    Spawn,
    Despawn(EntityId),
    Adopt { child: EntityId, parent: EntityId },
}

fn schedule() -> Schedule<Input> {
    Schedule::new().system("obey", |draft, tick| {
        match *tick.input {
            Input::Move(by) => draft.query_mut::<&mut Pos>().for_each(|pos| pos.0 += by),
            Input::Spawn => _ = draft.spawn((Pos(0),)),
            Input::Despawn(id) => draft.despawn(id)?,
            Input::Adopt { child, parent } => draft.attach(child, parent, Keep::Local)?,
        }
        Ok(())
    })
}

/// Ten ticks that each move everything by 1.
fn run_from(start: World) -> Replay<Input> {
    let mut replay = Replay::new(schedule(), start);
    (0..10).for_each(|_| _ = replay.advance(Input::Move(1)).unwrap());
    replay
}

fn run() -> (Replay<Input>, [EntityId; 4]) {
    let mut draft = Draft::new();
    let ids = [(); 4].map(|()| draft.spawn((Pos(0), Vel(0))));
    (run_from(draft.finish()), ids)
}

fn positions(replay: &mut Replay<Input>, tick: u64) -> Vec<i32> {
    replay.at(tick).unwrap().query::<&Pos>().map(|pos| pos.0).collect()
}

#[test]
fn an_edit_outlasts_a_correction_and_an_earlier_edit() {
    let (mut replay, [a, b, ..]) = run();
    replay.edit(5, |draft| draft.set(a, Pos(100)).unwrap()).unwrap();
    replay.set_input(3, Input::Move(1)).unwrap();
    assert_eq!(positions(&mut replay, 10), [105, 10, 10, 10]);

    replay.set_input(5, Input::Move(11)).unwrap();
    replay.edit(2, |draft| draft.set(b, Pos(-10)).unwrap()).unwrap();
    assert_eq!(positions(&mut replay, 10), [105, 8, 20, 20]);
    assert!(replay.edits().eq([2, 5]));
    replay.verify().unwrap();
}

#[test]
fn every_kind_of_change_is_made_again() {
    let (mut replay, [a, b, c, d]) = run();
    let guid = Uuid::from_u128(7);
    let mut spawned = a;
    let edit = |draft: &mut Draft| {
        draft.despawn(d).unwrap();
        draft.remove::<Vel>(a).unwrap();
        draft.set(b, Frozen).unwrap();
        draft.set_guid(b, guid).unwrap();
        draft.attach(c, a, Keep::Local).unwrap();
        spawned = draft.spawn_child(a, ("new",)).unwrap();
        draft.set_resource(-0.0_f32);
    };
    replay.edit(0, |draft| draft.set_resource(0.0_f32)).unwrap();
    replay.edit(5, edit).unwrap();
    replay.set_input(1, Input::Move(3)).unwrap();

    let world = replay.at(10).unwrap();
    assert!(!world.contains(d) && !world.has::<Vel>(a) && world.has::<Frozen>(b));
    assert!(world.children(a).eq([c, spawned]) && world.find_guid(guid) == Some(b));
    assert!(world.resource::<f32>().unwrap().is_sign_negative());
    assert_eq!(positions(&mut replay, 10), [12, 12, 12]);
}

#[test]
fn an_edit_that_is_made_again_to_the_same_world_issues_the_same_ids() {
    let policies = [IdPolicy::Generational, IdPolicy::Packed24x8, IdPolicy::Salted16x16];
    for policy in policies {
        let builder = World::builder().ids(policy).guids(GuidPolicy::Seeded(1));
        let start = builder.build().edit(|draft| _ = draft.spawn_batch(vec![(Pos(0),); 3000]));
        let mut replay = run_from(start.clone());
        let churn = |draft: &mut Draft| {
            draft.retain(|_, id| id.index() % 3 == 0);
            let ids = draft.spawn_batch(vec![(Pos(5),); 2500]);
            ids.into_iter().step_by(7).for_each(|id| draft.despawn(id).unwrap());
        };
        replay.edit(2, churn).unwrap();
        replay.edit(4, |draft| *draft = start.draft()).unwrap();
        replay.edit(6, |draft| *draft = movers(2).0.draft()).unwrap();

        let before = [2, 4, 6].map(|tick| replay.at(tick).unwrap());
        replay.set_input(1, Input::Move(1)).unwrap();
        for (before, tick) in before.into_iter().zip([2, 4, 6]) {
            let after = replay.at(tick).unwrap();
            assert!(before == after && before.issues_same_ids(&after), "{policy:?} at {tick}");
        }
    }
}

#[test]
fn an_edit_that_no_longer_fits_is_an_error_until_it_is_removed_or_the_past_is_changed_back() {
    let (_, [a, b, ..]) = run();
    type Case = (Box<dyn Fn(&mut Draft)>, Input, &'static str);
    let cases: [Case; 3] = [
        (
            Box::new(move |draft| draft.set(a, Pos(9)).unwrap()),
            Input::Despawn(a),
            "needs entity 0v0",
        ),
        (Box::new(|draft| _ = draft.spawn(())), Input::Spawn, "spawns entity 4v0"),
        (
            Box::new(move |draft| draft.despawn(a).unwrap()),
            Input::Adopt { child: b, parent: a },
            "now has the child 1v0",
        ),
    ];
    for (edit, correction, cause) in cases {
        let (mut replay, _) = run();
        replay.edit(5, edit).unwrap();
        let edited = replay.at(10).unwrap();
        replay.set_input(3, correction).unwrap();
        for error in [replay.at(5).unwrap_err(), replay.advance(Input::Move(1)).unwrap_err()] {
            assert!(error.to_string().contains(cause), "{error}");
            assert!(matches!(error, ReplayError::EditFailed { tick: 5, .. }));
        }

        let mut without = replay.fork();
        assert!(without.remove_edit(5).unwrap() && !without.remove_edit(5).unwrap());
        let (mut unedited, _) = run();
        unedited.set_input(3, correction).unwrap();
        assert_eq!(without.at(10).unwrap(), unedited.at(10).unwrap());

        replay.set_input(3, Input::Move(1)).unwrap();
        assert_eq!(replay.at(10).unwrap(), edited);
    }
}

#[test]
fn what_an_edit_takes_away_may_have_gone_already() {
    let (mut replay, [a, b, ..]) = run();
    replay
        .edit(5, |draft| draft.despawn(a).and(draft.remove::<Vel>(b)).map(drop).unwrap())
        .unwrap();
    replay.set_input(2, Input::Despawn(a)).unwrap();
    replay.set_input(3, Input::Despawn(b)).unwrap();
    assert_eq!(positions(&mut replay, 10), [8, 8]);
}

#[test]
fn each_edit_costs_the_same_however_many_there_are() {
    let bytes = |edits: u64| {
        let (mut replay, [a, ..]) = run();
        let heap = allocation_counter::measure(|| {
            for tick in 11..11 + edits {
                _ = replay.advance(Input::Move(1)).unwrap();
                replay.edit(tick, |draft| draft.set(a, Pos(0)).unwrap()).unwrap();
            }
        });
        (heap.bytes_total, replay.heap_bytes() as u64)
    };
    let (few, held_by_few) = bytes(400);
    let (many, held_by_many) = bytes(4000);
    assert!(many < 15 * few && held_by_many < held_by_few + 3600 * 600);
}

/// Counts the changes to a `Vel`, which no system writes.
fn counting() -> Schedule<Input> {
    schedule().observe::<Vel>("count", |draft, _, diff| {
        let count = draft.resource::<usize>().unwrap_or(&0) + diff.changes::<Vel>().count();
        draft.set_resource(count);
        Ok(())
    })
}

#[test]
fn an_observer_sees_an_edit_of_a_replay_once_also_when_it_is_simulated_again() {
    let (world, ids) = movers(2);
    let mut replay = Replay::new(counting(), world);
    replay.set_byte_limit(Some(0));
    for tick in 0..10 {
        if tick % 4 == 0 {
            replay.edit(tick, |draft| draft.set(ids[0], Vel(-1 - tick as i32)).unwrap()).unwrap();
        }
        _ = replay.advance(Input::Move(1)).unwrap();
    }
    let count = |world: &World| world.resource::<usize>().copied().unwrap_or(0);
    for _ in 0..2 {
        assert_eq!(replay.changes(.., count).unwrap(), [(0, 0), (1, 1), (5, 2), (9, 3)]);
        replay.set_input(2, Input::Move(2)).unwrap();
    }
    assert_eq!(replay.frame(5).unwrap().stages[0].name, "count");
    assert_eq!(replay.last_change(6, count).unwrap().unwrap().system.unwrap(), "count");
}

#[test]
fn an_observer_sees_an_update_of_a_store_once_and_takes_a_publish_for_a_rewind() {
    let (world, ids) = movers(2);
    let store = Store::new(world.clone());
    let schedule = counting();
    let step = |input| {
        let frame = schedule.step_store(1, &store, &input).ok()?;
        Some(frame.world.resource::<usize>().copied().unwrap_or(0))
    };
    assert_eq!(step(Input::Move(1)), Some(0));
    store.update(|draft| draft.set(ids[0], Vel(-1)).unwrap());
    let seen = store.snapshot();
    store.publish_if(&seen, seen.set(ids[1], Vel(-1)).unwrap()).unwrap();
    assert_eq!(step(Input::Despawn(EntityId::DEAD)), None);
    assert_eq!([step(Input::Move(1)), step(Input::Move(1))], [Some(2), Some(2)]);

    store.publish(world.clone());
    assert_eq!(step(Input::Move(1)), Some(0));
    store.publish(world);
    store.update(|draft| draft.set(ids[0], Vel(-1)).unwrap());
    assert_eq!(step(Input::Move(1)), Some(1));
}
