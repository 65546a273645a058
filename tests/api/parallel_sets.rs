//! Systems that run at once, on forks that are then joined.

use allocation_counter::measure;
use stillframe::{Draft, EntityId, Keep, Replay, Schedule, StepError, SystemResult, Tick, World};

use crate::fixtures::{Frozen, Ledger, Pos, Tracked, Vel, movers};

type Edit = Box<dyn Fn(&mut Draft) + Send + Sync>;

/// A schedule of one set, whose systems are called `a`, `b` and so on.
fn set_of<const N: usize>(edits: [Edit; N]) -> Schedule {
    let add = |set: Schedule, (name, edit): (char, Edit)| {
        set.system(name, move |draft, _| {
            edit(draft);
            Ok(())
        })
    };
    Schedule::new().parallel(('a'..).zip(edits).fold(Schedule::new(), add))
}

fn step<const N: usize>(world: &World, edits: [Edit; N]) -> Result<World, StepError> {
    Ok(set_of(edits).step(1, world, &())?.world)
}

fn set<T: stillframe::Component>(id: EntityId, value: T) -> Edit {
    Box::new(move |draft| draft.set(id, value.clone()).unwrap())
}

fn travel(draft: &mut Draft, _: &Tick) -> SystemResult {
    draft.query_mut::<(&mut Pos, &Vel)>().for_each(|(pos, vel)| pos.0 += vel.0);
    Ok(())
}

fn speed_up(draft: &mut Draft, _: &Tick) -> SystemResult {
    draft.query_mut::<&mut Vel>().for_each(|vel| vel.0 += 10);
    Ok(())
}

#[test]
fn each_system_sees_the_world_as_it_was_before_the_set() {
    let (world, ids) = movers(5000);
    let set = Schedule::new().system("speed up", speed_up).system("travel", travel);
    let schedule = Schedule::new().system("first", speed_up).parallel(set).system("last", travel);
    let world = schedule.step(1, &world, &()).unwrap().world;
    assert_eq!(world.query_one::<(&Pos, &Vel)>(ids[100]), Some((&Pos(100 + 11 + 21), &Vel(21))));
}

#[test]
fn systems_that_write_different_types_are_joined_without_a_copy() {
    let (world, _) = movers(100_000);
    let systems = || Schedule::new().system("travel", travel).system("speed up", speed_up);
    let bytes = |schedule: Schedule| {
        let count = || measure(|| drop(schedule.step(1, &world, &()))).bytes_total;
        // Only the allocations of one thread are counted.
        #[cfg(feature = "rayon")]
        return rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(count);
        #[cfg(not(feature = "rayon"))]
        count()
    };
    let in_turn = bytes(systems());
    assert!(in_turn > 800_000 && bytes(Schedule::new().parallel(systems())) < in_turn + 10_000);
}

#[test]
fn one_type_in_different_blocks_is_joined_without_a_comparison() {
    #[derive(Clone, Debug)]
    struct Incomparable(u32);
    impl PartialEq for Incomparable {
        fn eq(&self, _: &Self) -> bool {
            panic!("it was compared")
        }
    }
    let mut draft = Draft::new();
    let [moving, frozen] = [1, 2].map(stillframe::Group::new);
    draft.spawn_batch_in(moving, vec![(Incomparable(0), Vel(1)); 5000]);
    draft.spawn_batch_in(frozen, vec![(Incomparable(0), Frozen); 5000]);
    let world = step(
        &draft,
        [
            Box::new(|draft| {
                draft.query_mut::<&mut Incomparable>().with::<Vel>().for_each(|n| n.0 = 1);
            }),
            Box::new(|draft| {
                draft.query_mut::<&mut Incomparable>().with::<Frozen>().for_each(|n| n.0 = 2);
            }),
        ],
    );
    assert_eq!(world.unwrap().query::<&Incomparable>().map(|n| n.0).sum::<u32>(), 15_000);
}

#[test]
fn two_values_for_one_place_fail_the_tick_with_both_names() {
    let (world, ids) = movers(5000);
    let id = ids[4100];
    let error = step(&world, [set(id, Pos(-1)), set(id, Vel(0)), set(id, Pos(-2))]).unwrap_err();
    let text = error.to_string();
    assert!(text.starts_with("system \"c\" failed at tick 1: it changed the `"), "{text}");
    assert!(text.contains("Pos` of entity 4100v0 in one way, and \"a\" of the same"), "{text}");

    let error = step(&world, [set(id, Vel(0)), set(id, Pos(-1)), set(id, Pos(-2))]).unwrap_err();
    assert!(error.to_string().contains("and \"b\" of the same"), "{error}");

    let remove: Edit = Box::new(move |draft| _ = draft.remove::<Pos>(id));
    assert_eq!(step(&world, [remove, set(id, Pos(-1))]).unwrap_err().system, "b");

    let resource = |n: u8| -> Edit { Box::new(move |draft| draft.set_resource(n)) };
    let text = step(&world, [resource(1), resource(2)]).unwrap_err().to_string();
    assert!(text.contains("the resource `u8`") && text.contains("\"a\""), "{text}");
    assert_eq!(step(&world, [resource(1), resource(1)]).unwrap().resource(), Some(&1_u8));
}

#[test]
fn the_same_value_twice_is_no_conflict_and_neither_is_a_nan() {
    let mut draft = Draft::new();
    let ids = draft.spawn_batch([(f32::NAN,), (1.0,), (2.0,)]);
    let edits = [set(ids[1], f32::NAN), set(ids[1], f32::NAN), set(ids[2], 7.0_f32)];
    let values = Vec::from_iter(step(&draft, edits).unwrap().query::<&f32>().copied());
    assert_eq!(format!("{values:?}"), "[NaN, NaN, 7.0]");
}

#[test]
fn an_edit_that_equality_ignores_is_kept_whatever_the_layout() {
    let negate = |rest: u64| -> Edit {
        Box::new(move |draft| {
            for (id, x) in draft.query_mut::<(EntityId, &mut f32)>() {
                *x = if id.index() % 3 == rest { -*x } else { *x };
            }
        })
    };
    for count in [6, 9000] {
        let mut draft = Draft::new();
        let ids = draft.spawn_batch(vec![(0.0_f32,); count]);
        draft.set_resource(0.0_f32);
        let touch: Edit = Box::new(|draft| _ = draft.resource_mut::<f32>());
        let flip: Edit = Box::new(|draft| draft.set_resource(-0.0_f32));
        let world =
            step(&draft, [negate(0), set(ids[1], 5.0_f32), touch, negate(1), flip]).unwrap();
        let first = Vec::from_iter(world.query::<&f32>().take(6));
        assert_eq!(format!("{first:?}"), "[-0.0, 5.0, 0.0, -0.0, -0.0, 0.0]");
        assert!(world.resource::<f32>().unwrap().is_sign_negative());
    }
}

#[test]
fn components_that_systems_add_go_with_their_entity() {
    let ledger = Ledger::new();
    let (world, ids) = movers(300);
    let id = ids[200];
    let edits = [set(id, Frozen), set(id, ledger.value(1)), set(ids[0], Frozen), set(id, 'c')];
    let world = step(&world, edits).unwrap();
    assert_eq!(world.entity(id).unwrap().len(), 5);
    let world = world.despawn(id).unwrap();
    assert_eq!(world.query::<&Tracked>().count() + world.query::<&char>().count(), 0);
    assert_eq!(world.query::<&Frozen>().count(), 1);
}

#[test]
fn moves_and_guids_are_joined_too() {
    let (world, ids) = movers(3);
    let [a, b, c] = ids[..] else { panic!() };
    let attach = |child, parent| -> Edit {
        Box::new(move |draft| draft.attach(child, parent, Keep::Local).unwrap())
    };
    let name = || -> Edit { Box::new(move |draft| _ = draft.ensure_guid(a)) };
    let joined = step(&world, [attach(a, c), name(), attach(b, c), name()]).unwrap();
    assert!(joined.children(c).count() == 2 && joined.guid(a).is_some());

    let text = step(&world, [attach(a, b), attach(a, c)]).unwrap_err().to_string();
    assert!(text.contains("the parent of entity 0v0"), "{text}");
    let text = step(&world, [attach(a, b), attach(b, c), attach(c, a)]).unwrap_err().to_string();
    assert!(text.contains("cycle") && text.contains("\"a\", \"b\""), "{text}");
}

#[test]
fn a_spawn_or_a_despawn_in_a_fork_fails_with_advice() {
    let (world, ids) = movers(3);
    let edits: [Edit; 3] = [
        Box::new(|draft| _ = draft.spawn(())),
        Box::new(move |draft| draft.despawn(ids[0]).unwrap()),
        Box::new(|draft| {
            let id = draft.spawn(());
            draft.despawn(id).unwrap();
        }),
    ];
    for edit in edits {
        let error = step(&world, [edit]).unwrap_err();
        assert!(error.to_string().contains("`tick.commands`"), "{error}");
    }
}

#[test]
fn a_system_may_put_another_world_in_the_place_of_its_fork() {
    let (world, ids) = movers(3);
    let [first, _, last] = ids[..] else { panic!() };
    let back = Schedule::new().system("back", move |draft, tick| {
        *draft = tick.previous.draft();
        Ok(draft.set(first, 'b')?)
    });
    let mark = move |draft: &mut Draft, _: &Tick| Ok(draft.set(last, Frozen)?);
    let schedule = Schedule::new().system("mark", mark).parallel(back.system("travel", travel));
    let after = schedule.step(1, &world, &()).unwrap().world;
    let expected = world.edit(|draft| {
        draft.set(ids[0], 'b').unwrap();
        draft.query_mut::<&mut Pos>().for_each(|pos| pos.0 += 1);
    });
    assert_eq!(after, expected);
    assert_eq!(after.despawn(ids[0]).unwrap().query::<&char>().count(), 0);
}

#[test]
fn commands_are_applied_after_all_writes_in_the_order_of_the_list() {
    let (world, ids) = movers(2);
    let queue = |issuer: EntityId, mark: char| {
        move |_: &mut Draft, tick: &Tick| {
            tick.commands.by(issuer).spawn((mark,)).try_edit(move |draft| {
                draft.query_mut::<&mut Pos>().for_each(|pos| pos.0 *= 10);
                Ok(())
            });
            Ok(())
        }
    };
    let set = Schedule::new().system("a", queue(ids[1], 'a')).system("b", queue(ids[0], 'b'));
    let schedule = Schedule::new().parallel(set.system("travel", travel));
    let after = schedule.step(1, &world, &()).unwrap().world;
    assert!(after.query::<&char>().eq(&['a', 'b']));
    assert!(after.query::<&Pos>().eq(&[Pos(100), Pos(200)]));

    let trace = schedule.trace(1, &world, &()).unwrap();
    let spawns = trace.iter().map(|(name, diff)| (*name, diff.spawned().count()));
    assert!(spawns.eq([("a", 0), ("b", 0), ("travel", 0), ("a", 1), ("b", 1)]));
}

#[test]
fn stages_observers_and_replays_name_each_system() {
    let (world, ids) = movers(10);
    let set = Schedule::new().system("travel", travel).system("speed up", speed_up).observe::<Pos>(
        "count",
        |draft, _, diff| {
            draft.set_resource([diff.changes::<Pos>().count(), diff.changes::<Vel>().count()]);
            Ok(())
        },
    );
    let schedule = Schedule::new().keep_stages(true).parallel(set);
    let frame = schedule.step(1, &world, &()).unwrap();
    assert!(frame.stages.iter().map(|stage| &stage.name).eq(["travel", "speed up", "count"]));
    assert_eq!(frame.stages[0].world.get(ids[0]), Some(&Vel(1)));
    assert_eq!(frame.world.resource(), Some(&[10_usize, 10]));

    let mut replay = Replay::new(schedule, world);
    (0..3).for_each(|_| _ = replay.advance(()).unwrap());
    let change = replay.last_change(3, |world| world.get::<Vel>(ids[0]).copied()).unwrap();
    assert_eq!(change.unwrap().system.as_deref(), Some("speed up"));
}

#[test]
fn of_several_failures_the_first_in_the_list_is_reported() {
    let set = Schedule::new()
        .system("travel", travel)
        .system("slow", |_, _| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            panic!("late")
        })
        .system("quick", |_, _| Err("early".into()));
    let error = Schedule::new().parallel(set).step(1, &World::new(), &()).unwrap_err();
    assert_eq!((&*error.system, error.panicked), ("slow", true));
}

#[test]
#[should_panic = "two systems are named \"travel\""]
fn a_name_in_a_set_must_be_new() {
    let one = || Schedule::new().system("travel", travel);
    _ = one().parallel(one());
}

#[test]
fn a_value_goes_with_its_entity_also_if_another_system_had_put_that_back() {
    let (world, ids) = movers(2);
    let id = ids[0];
    let world = world.remove::<Vel>(id).unwrap();
    let put_back: Edit = Box::new(move |draft| {
        let entity = draft.entity(id).unwrap();
        draft.despawn(id).unwrap();
        draft.insert(entity).unwrap();
    });
    let joined = step(&world, [put_back, set(id, Vel(77))]).unwrap();
    assert!(joined.despawn(id).unwrap().query::<&Vel>().eq(&[Vel(1)]));
}
