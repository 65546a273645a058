use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use stillframe::{Draft, Store, Timeline, World};

use crate::fixtures::{Ledger, Pos, movers, panic_message};

#[test]
fn no_update_is_lost_and_none_is_seen_half_done() {
    let store = Store::new(movers(300).0);
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                let mut reader = store.reader();
                let mut last = 0;
                while !done.load(Ordering::Relaxed) {
                    for snapshot in [store.snapshot(), reader.latest().clone()] {
                        assert!(snapshot.version() >= last);
                        last = snapshot.version();
                        let expected = (last as i32..).take(300).map(Pos);
                        assert!(snapshot.query::<&Pos>().copied().eq(expected));
                    }
                    thread::yield_now();
                }
            });
        }
        let write = || {
            let mut calls = 0;
            for _ in 0..200 {
                store.update(|draft| {
                    calls += 1;
                    draft.query_mut::<&mut Pos>().for_each(|pos| pos.0 += 1);
                });
            }
            calls
        };
        let calls = [write; 3].map(|write| scope.spawn(write)).map(|writer| writer.join().ok());
        done.store(true, Ordering::Relaxed);
        assert_eq!(calls, [Some(200); 3]);
    });
    assert_eq!(store.snapshot().query::<&Pos>().next(), Some(&Pos(600)));
}

#[test]
fn readers_go_on_while_a_writer_is_stuck() {
    let store = Store::new(movers(3).0);
    let (entered, has_entered) = mpsc::channel();
    let (release, released) = mpsc::channel();
    let writer = thread::spawn({
        let store = store.clone();
        move || {
            store.update(|draft| {
                draft.retain(|_, _| false);
                entered.send(()).unwrap();
                released.recv().unwrap();
            })
        }
    });
    has_entered.recv().unwrap();

    let mut reader = store.reader();
    assert_eq!((store.snapshot().len(), reader.latest().len()), (3, 3));
    assert!(store.wait_for_newer(0, Duration::from_millis(5)).is_none());
    release.send(()).unwrap();
    assert_eq!(store.wait_for_newer(0, Duration::MAX).unwrap().version(), 1);
    assert_eq!((writer.join().unwrap().len(), reader.latest().len()), (0, 0));
}

#[test]
fn a_closure_that_fails_or_panics_publishes_nothing() {
    let store = Store::default();
    let failed = store.try_update(|draft| Err::<(), _>(draft.spawn(())));
    assert!(failed.is_err());
    panic_message(|| {
        store.update(|draft| {
            draft.spawn(());
            panic!("planted");
        })
    });

    let (snapshot, id) = store.try_update(|draft| draft.try_spawn(())).unwrap();
    assert_eq!((snapshot.version(), Vec::from_iter(snapshot.ids())), (1, vec![id]));
}

#[test]
fn writing_from_inside_an_update_panics_with_an_explanation() {
    let store = Store::default();
    let messages = [
        panic_message(|| store.update(|_| drop(store.update(|_| {})))),
        panic_message(|| store.update(|_| drop(store.clone().publish(World::new())))),
    ];
    assert!(messages.iter().all(|message| message.contains("inside its own `update`")));
    assert_eq!(store.update(|_| drop(Store::default().update(|_| {}))).version(), 1);
}

#[test]
fn a_conditional_publish_needs_the_latest_snapshot_of_this_store() {
    let store = Store::default();
    let base = store.snapshot();
    assert!(store.publish_if(&Store::default().snapshot(), movers(9).0).is_err());
    assert_eq!(store.publish_if(&base, movers(1).0).unwrap().version(), 1);

    let stale = store.publish_if(&base, movers(2).0).unwrap_err();
    assert_eq!((stale.current.len(), stale.rejected.len(), store.snapshot().len()), (1, 2, 1));
    assert_eq!(store.publish_if(&stale.current, stale.rejected).unwrap().len(), 2);
}

#[test]
fn with_deferred_reclaim_no_destructor_runs_on_a_reader() {
    let ledger = Ledger::new();
    let mut draft = Draft::new();
    draft.spawn_batch((0..100_000).map(|n| (ledger.value(n),)));
    let store = Store::with_deferred_reclaim(draft.finish());
    let snapshot = store.snapshot();
    let mut reader = store.reader();
    let world = snapshot.world().clone();
    store.publish(World::new());

    thread::spawn(move || drop((snapshot, reader.latest()))).join().unwrap();
    assert_eq!(store.reclaim(), 0);
    thread::spawn(move || drop(world)).join().unwrap();
    assert_eq!(ledger.living(), 100_000);

    assert_eq!(store.reclaim(), 1);
    assert_eq!(ledger.dropped_on(), vec![thread::current().id(); 100_000]);
}

#[test]
fn a_destructor_that_panics_leaves_the_store_usable() {
    let ledger = Ledger::new();
    let store = Store::new(World::new().edit(|draft| _ = draft.spawn((ledger.value(0),))));
    ledger.panic_at(1);
    panic_message(|| store.publish(World::new()));
    assert_eq!((store.update(|_| {}).version(), ledger.living()), (2, 0));
}

#[test]
fn waiting_for_a_newer_version_inside_an_update_ends_at_once() {
    let store = Store::default();
    store.update(|_| assert!(store.wait_for_newer(0, Duration::MAX).is_none()));
}

#[test]
#[cfg(target_os = "linux")]
fn the_end_of_a_turn_wakes_one_writer_of_many() {
    fn times_asleep() -> usize {
        let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
        let count = status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
        count.unwrap().trim().parse().unwrap()
    }
    let store = Store::default();
    let all_started = std::sync::Barrier::new(256);
    let write = || {
        all_started.wait();
        let before = times_asleep();
        (0..10).for_each(|_| drop(store.update(|_| thread::sleep(Duration::from_micros(1)))));
        times_asleep() - before
    };
    let sleeps: usize = thread::scope(|scope| {
        [write; 256]
            .map(|write| scope.spawn(write))
            .map(|thread| thread.join().unwrap())
            .iter()
            .sum()
    });
    assert!(sleeps < 10 * 2560, "{sleeps} sleeps for 2,560 updates");
}

#[test]
fn deferred_reclaim_keeps_up_with_a_long_timeline_and_frees_all_in_the_end() {
    let ledger = Ledger::new();
    let mut timeline = Timeline::new();
    let store = Store::with_deferred_reclaim(World::new());
    timeline.set_tick_limit(Some(2000));
    for tick in 0..6000 {
        let snapshot = store.update(|draft| draft.set_resource(ledger.value(0)));
        timeline.record(tick, snapshot.into());
        store.reclaim();
        assert!(ledger.living() <= 2020);
    }
    store.reclaim();
    assert_eq!(ledger.living(), 2000);
    let kept = timeline.at(5000);
    drop(timeline);
    assert_eq!((store.reclaim(), ledger.living()), (1998, 2));
    drop(kept);
    assert_eq!(store.reclaim(), 1);
}

#[test]
fn an_edit_hands_back_the_id_that_it_has_published() {
    let store = Store::default();
    let id = store.edit(|draft| draft.spawn((7_u8,)));
    assert_eq!((store.snapshot().version(), store.snapshot().get(id)), (1, Some(&7_u8)));
}
