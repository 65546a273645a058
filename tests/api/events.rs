use stillframe::{Draft, Replay, Schedule, Store, SystemResult, Tick, World};

use crate::fixtures::{Ledger, Pos, Tracked, movers, panic_message};

#[derive(Clone, Debug, PartialEq)]
struct Bell(u64);

/// What each listener has heard, in order.
#[derive(Clone, Debug, Default, PartialEq)]
struct Log(Vec<(&'static str, u64)>);

fn log(name: &'static str) -> impl Fn(&mut Draft, &Tick, &Bell) -> SystemResult {
    move |draft, _, bell| {
        let mut log = draft.remove_resource::<Log>().unwrap_or_default();
        log.0.push((name, bell.0));
        draft.set_resource(log);
        Ok(())
    }
}

fn ring(numbers: &'static [u64]) -> impl Fn(&mut Draft, &Tick) -> SystemResult {
    move |draft, tick| {
        numbers.iter().for_each(|number| draft.send(Bell(100 * tick.number + number)));
        Ok(())
    }
}

fn heard_by(world: &World, listener: &str) -> Vec<u64> {
    let log = world.resource::<Log>().into_iter().flat_map(|log| &log.0);
    log.filter(|(name, _)| *name == listener).map(|&(_, number)| number).collect()
}

fn bells(world: &World) -> Vec<u64> {
    world.events::<Bell>().map(|bell| bell.0).collect()
}

#[test]
fn each_listener_hears_each_event_once_and_in_order_wherever_it_stands() {
    let schedule = Schedule::new()
        .on("first", log("first"))
        .system("early", ring(&[1, 2]))
        .on("middle", log("middle"))
        .system("late", ring(&[3]))
        .on("last", log("last"));
    let store = Store::new(World::new());
    schedule.step_store(1, &store, &()).unwrap();
    assert_eq!(bells(&store.update(|draft| draft.send(Bell(7)))), [101, 102, 103]);
    let world = schedule.step_store(2, &store, &()).unwrap().world;

    for listener in ["first", "middle", "last"] {
        assert_eq!(heard_by(&world, listener), [101, 102, 103, 7, 201, 202, 203]);
    }
    assert_eq!(bells(&world), [7, 201, 202, 203]);
    assert!(world.is_empty(), "an event is no entity");
}

#[test]
fn events_last_one_tick_even_without_a_listener_and_leave_no_trace() {
    let rung =
        Schedule::new().system("ring", ring(&[1])).step(1, &World::new(), &()).unwrap().world;
    assert_eq!(bells(&rung), [101]);
    assert!(rung != World::new() && !World::new().diff(&rung).is_empty());
    assert_eq!(Schedule::new().step(2, &rung, &()).unwrap().world, World::new());
    assert_eq!(bells(&rung), [101]);
}

#[test]
fn a_fork_does_not_hear_what_another_sends() {
    let waiting = World::new().edit(|draft| draft.send(Bell(1)));
    let forks = [2, 3].map(|number| waiting.edit(|draft| draft.send(Bell(number))));
    let step = |world| bells(&Schedule::new().step(1, world, &()).unwrap().world);
    assert_eq!([&forks[0], &forks[1], &waiting].map(step), [vec![1, 2], vec![1, 3], vec![1]]);
}

#[test]
fn events_roll_back_with_the_world_and_an_edit_may_send_one() {
    let schedule = Schedule::<u64>::new()
        .system("ring", |draft, tick| {
            draft.send(Bell(*tick.input));
            Ok(())
        })
        .on("sum", |draft, _, bell: &Bell| {
            draft.set_resource(draft.resource().unwrap_or(&0) + bell.0);
            Ok(())
        });
    let mut replay = Replay::new(schedule, World::new());
    (1..=4).for_each(|input| drop(replay.advance(input).unwrap()));
    replay.edit(3, |draft| draft.send(Bell(1000))).unwrap();
    replay.set_input(2, 50).unwrap();
    let last = replay.at(4).unwrap();
    assert_eq!(last.resource(), Some(&(1 + 50 + 3 + 1000 + 4_u64)));
    assert_eq!(bells(&last), [1000, 4]);
}

#[test]
fn a_chain_through_listeners_and_observers_settles_within_its_tick() {
    let schedule = Schedule::new()
        .on("log", log("log"))
        .on("count down", |draft, _, bell: &Bell| {
            draft.set_resource(bell.0);
            Ok(())
        })
        .observe::<u64>("ring again", |draft, _, _| {
            if let Some(next) = draft.resource::<u64>().unwrap().checked_sub(1) {
                draft.send(Bell(next));
            }
            Ok(())
        });
    let start = World::new().edit(|draft| draft.send(Bell(300)));
    let world = schedule.step(1, &start, &()).unwrap().world;
    assert!(heard_by(&world, "log").into_iter().eq((0..=300).rev()));
    assert_eq!(bells(&world).len(), 301);
}

#[test]
fn an_endless_chain_fails_the_tick_and_names_only_its_listeners() {
    for echoes in [1, 3] {
        let schedule = Schedule::new().on("idle", |_, _, _: &Bell| Ok(())).on(
            "echo",
            move |draft, _, bell: &Bell| {
                (0..echoes).for_each(|_| draft.send(bell.clone()));
                Ok(())
            },
        );
        let start = World::new().edit(|draft| draft.send(Bell(0)));
        let error = schedule.step(1, &start, &()).unwrap_err();
        assert_eq!(error.system, "echo");
        assert!(error.to_string().contains(r#"["echo"] have not settled"#), "{error}");
    }
}

#[test]
fn the_stages_of_a_long_chain_share_its_events() {
    let schedule = Schedule::new().keep_stages(true).on("echo", |draft, _, bell: &Bell| {
        draft.send(bell.clone());
        Ok(())
    });
    let start = World::new().edit(|draft| draft.send_batch((0..100).map(Bell)));
    let used = allocation_counter::measure(|| assert!(schedule.step(1, &start, &()).is_err()));
    assert!(used.bytes_total < 40_000_000, "{used:?}");
}

#[test]
fn the_events_of_a_parallel_set_come_in_the_order_of_its_list() {
    let by_command = |_: &mut Draft, tick: &Tick| {
        tick.commands.by(stillframe::EntityId::DEAD).send(Bell(9));
        Ok(())
    };
    let set = Schedule::new()
        .system("a", ring(&[1, 2]))
        .system("b", by_command)
        .system("c", ring(&[1, 2]))
        .system("d", ring(&[3]));
    let schedule = Schedule::new().system("alone", ring(&[0])).parallel(set).on("log", log("log"));
    let world = schedule.step(1, &World::new(), &()).unwrap().world;
    assert_eq!(heard_by(&world, "log"), [100, 101, 102, 101, 102, 103, 9]);
}

#[test]
fn a_listener_is_a_stage_and_its_failure_has_its_name() {
    let (world, ids) = movers(3);
    let schedule =
        Schedule::new().system("ring", ring(&[1])).on("move", move |draft, tick, _: &Bell| {
            assert_eq!(tick.number, 1, "planted");
            Ok(draft.set(ids[0], Pos(9)).map(drop)?)
        });
    let trace = schedule.trace(1, &world, &()).unwrap();
    let moved = trace.iter().map(|(name, diff)| (*name, diff.changes::<Pos>().count()));
    assert!(moved.eq([("ring", 0), ("move", 1)]));
    assert_eq!(schedule.step(2, &world, &()).unwrap_err().system, "move");
    let message = panic_message(|| schedule.on("ring", log("")));
    assert!(message.contains("two systems are named"), "{message}");
}

#[test]
fn an_event_is_never_cloned_on_its_way_and_is_dropped_with_its_world() {
    let ledger = Ledger::new();
    let schedule = ["a", "b"].into_iter().fold(Schedule::new(), |schedule, name| {
        let ledger = ledger.clone();
        schedule.system(name, move |draft, _| {
            (0..100).for_each(|n| draft.send(ledger.value(n)));
            Ok(())
        })
    });
    let schedule = schedule.on("hear", |_, _, _: &Tracked| Ok(()));
    let mut world = World::new();
    for tick in 1..=3 {
        world = schedule.step(tick, &world, &()).unwrap().world;
    }
    assert_eq!((ledger.clones(), ledger.living()), (0, 200));
}

#[test]
fn a_system_that_puts_an_older_world_back_loses_no_later_event() {
    let schedule = Schedule::new()
        .system("ring", ring(&[1, 2]))
        .system("restart", |draft, _| {
            *draft = Draft::new();
            Ok(())
        })
        .system("ring again", ring(&[3]))
        .on("log", log("log"));
    assert_eq!(heard_by(&schedule.step(1, &World::new(), &()).unwrap().world, "log"), [103]);
}
