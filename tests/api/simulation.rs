use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};

use stillframe::{
    Behaviour, Behaviours, Commands, Draft, EntityId, Schedule, Store, SystemResult, Tick, World,
};

use crate::fixtures::{Ledger, Pos, Vel, movers};

fn accelerate_and_move() -> Schedule<i32> {
    Schedule::<i32>::new()
        .system("accelerate", |draft, tick| {
            draft.query_mut::<&mut Vel>().for_each(|vel| vel.0 += tick.input);
            Ok(())
        })
        .system("move", |draft, _| {
            draft.query_mut::<(&mut Pos, &Vel)>().for_each(|(pos, vel)| pos.0 += vel.0);
            Ok(())
        })
}

#[test]
fn a_system_sees_the_last_tick_and_the_work_of_those_before_it() {
    let (world, ids) = movers(1);
    let schedule = accelerate_and_move().keep_stages(true).system("look", move |draft, tick| {
        let before = draft.snapshot();
        draft.set(ids[0], Pos(99))?;
        let [previous, before] =
            [tick.previous, &before].map(|world| world.get::<Pos>(ids[0]).copied());
        draft.set_resource((tick.number, previous, before));
        Ok(())
    });
    let frame = schedule.step(7, &world, &2).unwrap();
    assert_eq!(frame.world.resource(), Some(&(7_u64, Some(Pos(0)), Some(Pos(3)))));
    assert!(frame.stages.iter().map(|stage| &stage.name).eq(["accelerate", "move", "look"]));
    assert!(accelerate_and_move().step(7, &world, &2).unwrap().stages.is_empty());
}

#[test]
fn an_input_may_be_a_slice() {
    let schedule = Schedule::<[u8]>::new().system("count", |draft, tick| {
        draft.set_resource(tick.input.len());
        Ok(())
    });
    assert_eq!(schedule.step(1, &World::new(), &[7, 8]).unwrap().world.resource(), Some(&2_usize));
}

#[test]
fn a_trace_tells_which_system_changed_a_value() {
    let schedule = accelerate_and_move();
    let trace = schedule.trace(1, &movers(3).0, &1).unwrap();
    let counts = trace.iter().map(|(name, diff)| (*name, diff.changes::<Pos>().count()));
    assert!(counts.eq([("accelerate", 0), ("move", 3)]));
}

#[test]
fn a_system_that_fails_or_panics_abandons_the_tick() {
    let schedule = accelerate_and_move().system("judge", |draft, tick| match tick.input {
        1 => Ok(draft.despawn(EntityId::DEAD)?),
        2 => panic!("planted {}", tick.input),
        _ => Ok(()),
    });
    let store = Store::new(movers(2).0);
    let fail = |input| schedule.step_store(5, &store, &input).unwrap_err();
    assert!(fail(1).to_string().starts_with("system \"judge\" failed at tick 5: entity dead"));
    assert!(fail(1).cause.is::<stillframe::Error>());
    assert_eq!(fail(2).to_string(), "system \"judge\" panicked at tick 5: planted 2");
    assert_eq!((store.snapshot().version(), &*store.snapshot()), (0, &movers(2).0));

    let frame = schedule.step_store(5, &store, &0).unwrap();
    assert_eq!((store.snapshot().version(), &*store.snapshot()), (1, &frame.world));
}

#[test]
fn a_replay_check_exposes_an_unordered_iteration() {
    let schedule = Schedule::new().system("spawn", |draft, _| {
        draft.spawn_batch(HashSet::<_>::from_iter(0..100).into_iter().map(|n| (Pos(n),)));
        Ok(())
    });
    assert!(
        schedule.check_replay(1, &World::new(), &()).unwrap().unwrap().changes::<Pos>().count() > 0
    );
    assert!(accelerate_and_move().check_replay(1, &movers(9).0, &1).unwrap().is_none());
}

#[test]
fn a_replay_check_exposes_an_entity_that_lived_in_only_one_run() {
    let has_run = AtomicBool::new(false);
    let schedule = Schedule::new().system("ghost", move |draft, _| {
        if !has_run.swap(true, Ordering::Relaxed) {
            let ghost = draft.spawn(());
            draft.despawn(ghost)?;
        }
        Ok(())
    });
    assert!(schedule.check_replay(1, &World::new(), &()).unwrap().unwrap().is_empty());
}

/// Notes each of its calls in a resource, despawns its victim, and spawns another of its kind.
#[derive(Clone, Debug, Default, PartialEq)]
struct Actor<const PRIORITY: i32> {
    calls: u32,
    victim: Option<EntityId>,
}

impl<const PRIORITY: i32> Behaviour for Actor<PRIORITY> {
    const PRIORITY: i32 = PRIORITY / 10;

    fn tick(&mut self, draft: &mut Draft, id: EntityId, _: &Tick) -> SystemResult {
        self.calls += 1;
        draft.resource_mut::<Vec<(i32, u64)>>().ok_or("no log")?.push((PRIORITY, id.index()));
        if let Some(victim) = self.victim {
            draft.despawn(victim)?;
            draft.spawn((Self::default(),));
        }
        Ok(())
    }
}

#[test]
fn behaviours_run_by_priority_and_id_and_only_those_there_at_the_start() {
    let behaviours = Behaviours::new().with::<Actor<11>>().with::<Actor<10>>().with::<Actor<0>>();
    let schedule = Schedule::new().behaviours("act", behaviours.with::<Actor<11>>());
    let mut draft = Draft::new();
    let ids = draft.spawn_batch([(); 5]);
    draft.set(ids[0], Actor::<11> { calls: 0, victim: Some(ids[2]) }).unwrap();
    draft.set_all(ids[1], (Actor::<11>::default(), Actor::<10>::default())).unwrap();
    draft.set(ids[2], Actor::<10>::default()).unwrap();
    draft.set(ids[3], Actor::<0>::default()).unwrap();
    draft.set(ids[4], Actor::<10> { calls: 0, victim: Some(ids[4]) }).unwrap();
    let error = schedule.step(1, &draft, &()).unwrap_err();
    assert!(error.to_string().ends_with("Actor<0>` of entity 3v0: no log"), "{error}");
    assert_eq!((error.behaviour.unwrap().0, error.cause.to_string()), (ids[3], "no log".into()));

    draft.set_resource(Vec::<(i32, u64)>::new());
    let world = schedule.step(1, &draft, &()).unwrap().world;
    assert_eq!(world.resource(), Some(&vec![(0, 3_u64), (11, 0), (11, 1), (10, 1), (10, 4)]));
    assert!(world.query::<&Actor<10>>().map(|actor| actor.calls).eq([1, 0]));
    assert!(draft.query::<&Actor<10>>().all(|actor| actor.calls == 0));
}

#[test]
fn commands_apply_by_issuer_skip_the_dead_and_fail_as_a_whole() {
    let (world, ids) = movers(3);
    let commands = Commands::new();
    let mut draft = world.draft();
    commands.by(ids[2]).set(ids[0], Pos(2)).despawn(ids[1]).set(ids[1], Pos(0));
    commands.by(ids[0]).set(ids[0], Pos(1)).remove::<Vel>(ids[0]).despawn(ids[1]);
    commands.apply(&mut draft).unwrap();
    let expected = world.set(ids[0], Pos(2)).unwrap().remove::<Vel>(ids[0]).unwrap();
    assert_eq!(*draft, expected.despawn(ids[1]).unwrap());

    let commands = Commands::new();
    let mut draft = world.draft();
    commands.by(ids[0]).spawn(()).try_edit(|draft| draft.add(ids[0], Pos(0)));
    assert!(commands.apply(&mut draft).is_err());
    assert_eq!(*draft, world);
}

#[test]
fn a_fork_equals_its_run_from_scratch_and_clones_no_component() {
    let schedule = accelerate_and_move();
    let ledger = Ledger::new();
    let run = |world: &World, ticks: std::ops::Range<u64>, fork: i32| {
        let input = |tick| if tick < 100 { 1 } else { fork };
        ticks.fold(world.clone(), |world, tick| {
            schedule.step(tick, &world, &input(tick)).unwrap().world
        })
    };
    let start = || {
        let (world, ids) = movers(200);
        world.edit(|draft| ids.iter().for_each(|&id| draft.set(id, ledger.value(0)).unwrap()))
    };
    let warm = run(&start(), 0..100, 0);
    for fork in 0..8 {
        assert_eq!(run(&warm, 100..200, fork), run(&start(), 0..200, fork));
    }
    assert_eq!(ledger.clones(), 0);

    #[cfg(feature = "files")]
    {
        let mut registry = stillframe::Registry::new();
        registry.register::<Pos>("pos").unwrap();
        registry.register::<Vel>("vel").unwrap();
        registry.register_transient::<crate::fixtures::Tracked>().unwrap();
        let loaded = registry.decode(&registry.encode(&warm, stillframe::Format::Binary).unwrap());
        for fork in 0..8 {
            let through_file = run(loaded.as_ref().unwrap(), 100..200, fork);
            assert_eq!(through_file, run(&movers(200).0, 0..200, fork));
        }
    }
}

#[cfg(all(feature = "rayon", feature = "files"))]
#[test]
fn births_deaths_and_a_float_sum_are_the_same_on_any_number_of_threads() {
    use rayon::prelude::*;

    let schedule = Schedule::new().system("live", |draft, _| {
        let total = draft.query::<&f32>().par_fold(|| 0.0, |sum, x| sum + x, |a, b| a + b);
        let commands = Commands::new();
        draft.query_mut::<(EntityId, &mut f32)>().into_par_iter().for_each(|(id, mass)| {
            *mass = (*mass * 1.37 + total / 977.0).fract();
            if *mass < 0.1 {
                commands.by(id).despawn(id);
            } else if *mass > 0.9 {
                commands.by(id).spawn((*mass / 3.0,));
            }
        });
        Ok(commands.apply(draft)?)
    });
    let mut registry = stillframe::Registry::new();
    registry.register::<f32>("mass").unwrap();
    let ends = [1, 2, 8].map(|threads| {
        let start = World::new()
            .edit(|draft| _ = draft.spawn_batch((1..=1000).map(|n| ((n as f32).sqrt(),))));
        let run =
            || (1..=50).fold(start, |world, tick| schedule.step(tick, &world, &()).unwrap().world);
        let end =
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(run);
        (Vec::from_iter(end.ids()), registry.checksum(&end).unwrap())
    });
    assert!(ends[0].0.len() > 256 && ends[0].0.iter().any(|id| id.generation() > 2));
    assert!(ends[0] == ends[1] && ends[0] == ends[2]);
}

#[test]
fn systems_are_traced_and_leave_the_last_tick_whole_when_they_fail() {
    let (world, ids) = movers(1);
    let schedule = accelerate_and_move().system("double", move |draft, tick| {
        draft.get_mut::<Pos>(ids[0]).ok_or("no position")?.0 *= 2;
        draft.set_resource((tick.number, tick.previous.get::<Pos>(ids[0]).copied()));
        if *tick.input < 0 { Err("planted".into()) } else { Ok(()) }
    });
    let error = schedule.step(7, &world, &-5).unwrap_err();
    assert_eq!(error.to_string(), "system \"double\" failed at tick 7: planted");
    assert_eq!(world, movers(1).0);

    let next = schedule.step(7, &world, &2).unwrap().world;
    assert_eq!(next.resource(), Some(&(7_u64, Some(Pos(0)))));
    assert!(next.query::<&Pos>().eq(&[Pos(6)]));
    let trace = schedule.trace(7, &world, &2).unwrap();
    let counts = trace.iter().map(|(name, diff)| (*name, diff.changes::<Pos>().count()));
    assert!(counts.eq([("accelerate", 0), ("move", 1), ("double", 1)]));
}

#[test]
fn a_ticks_commands_are_applied_once_when_their_system_or_observer_ends() {
    let schedule = Schedule::new()
        .keep_stages(true)
        .system("split", |draft, tick| {
            for (id, &Pos(x)) in draft.query::<(EntityId, &Pos)>() {
                tick.commands.by(id).spawn((Pos(x + 10),)).despawn(id);
            }
            assert!(draft.query::<&Pos>().eq(&[Pos(0), Pos(1)]));
            Ok(())
        })
        .observe::<Pos>("mark", |_, tick, _| {
            tick.commands.by(EntityId::DEAD).spawn((Pos(-1),));
            Ok(())
        })
        .system("rest", |_, _| Ok(()));
    let frame = schedule.step(1, &movers(2).0, &()).unwrap();
    let stages = frame.stages.iter().map(|stage| {
        let mut positions = Vec::from_iter(stage.world.query::<&Pos>().map(|pos| pos.0));
        positions.sort();
        (&*stage.name, positions)
    });
    let expected =
        [("split", vec![10, 11]), ("mark", vec![-1, 10, 11]), ("rest", vec![-1, 10, 11])];
    assert_eq!(Vec::from_iter(stages), expected);
}

#[test]
fn a_command_that_fails_fails_the_tick_in_the_name_of_its_system() {
    let schedule = Schedule::new().system("reap", |_, tick| {
        tick.commands.by(EntityId::DEAD).try_edit(|draft| draft.despawn(EntityId::DEAD));
        Ok(())
    });
    let error = schedule.step(3, &World::new(), &()).unwrap_err();
    assert_eq!((&*error.system, error.tick, error.panicked), ("reap", 3, false));
    assert!(matches!(error.cause.downcast_ref(), Some(stillframe::Error::NoSuchEntity { .. })));
}
