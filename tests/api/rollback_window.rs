use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use stillframe::{Draft, Group, Replay, ReplayError, Schedule, World};

use crate::fixtures::{Ledger, Pos, movers};

/// Each tick rewrites the whole world, and adds 1 to `steps`.
fn schedule(steps: &Arc<AtomicU64>) -> Schedule<i32> {
    let steps = Arc::clone(steps);
    Schedule::<i32>::new().system("move", move |draft, tick| {
        steps.fetch_add(1, Relaxed);
        draft.query_mut::<&mut Pos>().for_each(|pos| pos.0 = pos.0 / 2 + tick.input);
        Ok(())
    })
}

#[test]
fn a_correction_simulates_only_its_own_ticks() {
    let start = movers(5000).0;
    let one_world = 5000 * size_of::<Pos>();
    for (depth, limit) in [(8, Some(start.heap_bytes() + 16 * one_world)), (8, None), (40, None)] {
        let steps = Arc::default();
        let mut replay = Replay::new(schedule(&steps), start.clone());
        if limit.is_some() {
            replay.set_byte_limit(limit);
        }
        let mut counts = Vec::new();
        for tick in 1..=3000 {
            drop(replay.advance(0).unwrap());
            if tick > 100 && tick % 47 == 0 {
                steps.store(0, Relaxed);
                replay.set_input(tick - depth + 1, 1).unwrap();
                drop(replay.at(tick).unwrap());
                counts.push(steps.load(Relaxed));
            }
        }
        // The first correction is what widens the window beyond the usual one.
        let counted = if depth > 10 { &counts[1..] } else { &counts };
        assert!(counted.iter().all(|&count| count == depth), "{counts:?}");
    }
}

#[test]
fn an_endless_match_runs_in_constant_memory_and_gives_the_same_worlds() {
    let steps = Arc::default();
    let mut confirmed = Replay::new(schedule(&steps), movers(300).0);
    let mut whole = confirmed.fork();
    let mut sizes = Vec::new();
    for tick in 1..=2000_u64 {
        for replay in [&mut confirmed, &mut whole] {
            if tick > 8 && tick % 3 == 0 {
                replay.set_input(tick - 8, tick as i32).unwrap();
            }
            drop(replay.advance(1).unwrap());
            if tick % 50 == 0 {
                replay.edit(tick, |draft| draft.set_resource(tick)).unwrap();
            }
        }
        steps.store(0, Relaxed);
        confirmed.confirm(tick.saturating_sub(8)).unwrap();
        assert_eq!(steps.load(Relaxed), 0);
        assert_eq!(confirmed.at(tick).unwrap(), whole.at(tick).unwrap());
        sizes.push(confirmed.heap_bytes());
    }
    assert!(sizes[1000..].iter().max() <= sizes[..200].iter().max());
    assert!(confirmed.edits().eq([2000]));
}

#[test]
fn a_confirmed_tick_is_the_new_start_and_a_fork_keeps_the_old_one() {
    let mut replay = Replay::new(schedule(&Arc::default()), movers(3).0);
    (1..=20).for_each(|input| drop(replay.advance(input).unwrap()));
    let mut fork = replay.fork();
    replay.set_input(12, 99).unwrap();
    replay.confirm(15).unwrap();
    replay.confirm(3).unwrap();

    assert_eq!((replay.first_tick(), replay.last_tick(), replay.input(16)), (15, 20, Some(&16)));
    assert!(matches!(replay.at(14), Err(ReplayError::NoSuchTick { first_tick: 15, .. })));
    assert!(matches!(replay.set_input(15, 0), Err(ReplayError::NoInput { tick: 15, .. })));
    assert!(matches!(replay.confirm(21), Err(ReplayError::NoSuchTick { .. })));
    fork.set_input(12, 99).unwrap();
    assert_eq!(replay.at(20).unwrap(), fork.at(20).unwrap());
    assert_eq!(fork.first_tick(), 0);
}

#[test]
fn a_group_for_each_player_keeps_their_ids_through_a_correction() {
    let schedule = Schedule::<[bool; 2]>::new().system("build", |draft: &mut Draft, tick| {
        for (player, _) in (1..).zip(tick.input).filter(|(_, builds)| **builds) {
            draft.spawn_in(Group::new(player), (player,));
        }
        Ok(())
    });
    let mut replay = Replay::new(schedule, World::new());
    drop(replay.advance([false, false]).unwrap());
    let predicted = replay.advance([false, true]).unwrap();
    let ours = predicted.ids().next().unwrap();
    replay.set_input(1, [true, false]).unwrap();
    assert_eq!(replay.at(2).unwrap().entity(ours), predicted.entity(ours));
}

#[test]
fn no_tick_has_to_drop_more_than_a_few_worlds() {
    let ledger = Ledger::new();
    let values = Arc::clone(&ledger);
    let schedule = Schedule::new().system("renew", move |draft, _| {
        draft.set_resource(values.value(0));
        Ok(())
    });
    let mut replay = Replay::new(schedule, World::new());
    for tick in 1..=2100 {
        let before = ledger.living();
        _ = replay.advance(()).unwrap();
        assert!(ledger.living() + 5 > before, "tick {tick}");
    }
    assert!(ledger.living() < 300, "{}", ledger.living());
}
