use std::collections::HashSet;
use std::sync::{Barrier, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use stillframe::{Draft, EntityId, Schedule, Store, Tick};

use crate::fixtures::{Pos, movers, panic_message};

/// Runs a test in a pool of four threads, and fails it if it hangs.
fn in_a_pool(test: impl FnOnce() + Send + 'static) {
    let (running, ended) = mpsc::channel::<()>();
    let test = thread::spawn(move || {
        let _running = running;
        ThreadPoolBuilder::new().num_threads(4).build().unwrap().install(test);
    });
    let outcome = ended.recv_timeout(Duration::from_secs(60));
    assert_eq!(outcome, Err(mpsc::RecvTimeoutError::Disconnected), "it hangs");
    test.join().unwrap();
}

fn step(draft: &mut Draft) {
    draft.query_mut::<&mut Pos>().into_par_iter().for_each(|pos| pos.0 += 1);
    assert_eq!(draft.query::<&Pos>().par_fold(|| 0, |n, _| n + 1, |a, b| a + b), draft.len());
}

fn first(store: &Store) -> i32 {
    store.snapshot().query::<&Pos>().next().unwrap().0
}

#[test]
fn writers_that_are_rayon_jobs_all_land() {
    fn slow_step(draft: &mut Draft) {
        let few = draft.query::<&Pos>().into_par_iter().filter(|pos| pos.0 % 5000 == 0);
        few.for_each(|_| thread::sleep(Duration::from_micros(500)));
        step(draft);
    }
    in_a_pool(|| {
        let store = Store::new(movers(20_000).0);
        let schedule = Schedule::new().system("step", |draft, _| {
            slow_step(draft);
            Ok(())
        });
        let write = |n| match n % 2 {
            0 => drop(store.update(slow_step)),
            _ => drop(schedule.step_store(n, &store, &()).unwrap()),
        };
        (0..100).into_par_iter().for_each(write);
        // Jobs that arrive one by one find a writer waiting for the rest of its query.
        rayon::scope(|scope| {
            for n in 100..200 {
                scope.spawn(move |_| write(n));
                thread::sleep(Duration::from_millis(n % 5));
            }
        });
        assert_eq!((store.snapshot().version(), first(&store)), (200, 200));
    });
}

#[test]
fn a_writer_goes_on_while_all_of_rayons_threads_wait_for_it() {
    in_a_pool(|| {
        let test = || {
            let store = Store::new(movers(1000).0);
            let workers = rayon::current_num_threads();
            let all_busy = Barrier::new(workers + 1);
            rayon::in_place_scope(|scope| {
                store.update(|draft| {
                    scope.spawn_broadcast(|_, _| {
                        all_busy.wait();
                        store.update(step);
                    });
                    all_busy.wait();
                    step(draft);
                });
            });
            assert_eq!(first(&store), workers as i32 + 1);
        };
        // A plain thread uses the global pool.
        thread::spawn(test).join().unwrap();
    });
}

#[test]
fn a_query_in_an_update_may_write_to_other_stores_that_others_write_to() {
    in_a_pool(|| {
        let [outer, inner] = [(); 2].map(|()| Store::new(movers(1000).0));
        let every_page = |draft: &mut Draft| {
            let pages = draft.query::<&Pos>().into_par_iter().filter(|pos| pos.0 % 125 == 0);
            pages.for_each(|_| drop(inner.update(step)));
        };
        (0..20).into_par_iter().for_each(|_| drop((outer.update(every_page), inner.update(step))));
        assert_eq!(first(&inner), 20 * 9);
    });
}

#[test]
fn writing_from_a_query_inside_an_update_panics_at_any_depth() {
    fn each(store: &Store, work: impl Fn() + Sync) {
        store.update(|draft| draft.query::<&Pos>().into_par_iter().for_each(|_| work()));
    }
    in_a_pool(|| {
        let [store, other] = [(); 2].map(|()| Store::new(movers(1000).0));
        let write = || drop(store.update(|_| {}));
        let messages = [
            panic_message(|| each(&store, write)),
            panic_message(|| each(&store, || _ = rayon::join(write, write))),
            panic_message(|| each(&store, || each(&other, write))),
        ];
        assert!(messages.iter().all(|message| message.contains("inside its own `update`")));
        assert_eq!(store.update(step).version(), 1);
    });
}

#[test]
fn a_query_in_an_update_still_runs_on_several_threads() {
    in_a_pool(|| {
        // Other tests may keep the pools busy for a while.
        let store = Store::new(movers(2000).0);
        let threads = Mutex::new(HashSet::new());
        while threads.lock().unwrap().len() < 2 {
            threads.lock().unwrap().clear();
            store.update(|draft| {
                draft.query::<&Pos>().into_par_iter().for_each(|_| {
                    assert!(rayon::current_thread_index() < Some(4));
                    threads.lock().unwrap().insert(thread::current().id());
                    thread::yield_now();
                });
            });
        }
    });
}

#[test]
fn an_update_may_call_rayon_while_all_of_that_pools_threads_wait_to_write() {
    // The last has more waiting jobs than one thread's stack has room for.
    for (threads, writers) in [(1, 3), (4, 50), (2, 20_000)] {
        in_a_pool(move || {
            let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let store = Store::new(movers(1).0);
            let start = first(&store);
            let (done, all_done) = mpsc::channel();
            let update = |_: &mut Draft| {
                for _ in 0..writers {
                    let store = store.clone();
                    let done = done.clone();
                    pool.spawn(move || {
                        store.update(|draft| {
                            draft.query_mut::<&mut Pos>().for_each(|pos| pos.0 += 1);
                        });
                        done.send(()).unwrap();
                    });
                }
                assert_eq!(pool.install(|| (0..1000).into_par_iter().count()), 1000);
            };
            thread::scope(|scope| scope.spawn(|| _ = store.update(update)).join()).unwrap();
            assert_eq!(all_done.iter().take(writers).count(), writers);
            assert_eq!(first(&store), start + writers as i32);
        });
    }
}

/// Two systems with parallel queries, which write one type on different entities, and another type.
fn set_with_queries() -> Schedule {
    let every_other = |rest: u64| {
        move |draft: &mut Draft, _: &Tick| {
            let all = draft.query_mut::<(EntityId, &mut Pos)>().into_par_iter();
            all.filter(|(id, _)| id.index() % 2 == rest).for_each(|(_, pos)| pos.0 += 1);
            Ok(())
        }
    };
    let set = Schedule::new().system("even", every_other(0)).system("odd", every_other(1));
    Schedule::new().parallel(set.system("sum", |draft, tick| {
        let sum = draft.query::<&Pos>().par_fold(
            || 0.0,
            |sum, pos| sum + 1.0 / (1 + pos.0) as f32,
            |a, b| a + b,
        );
        draft.set_resource(sum);
        tick.commands.by(EntityId::DEAD).spawn((sum,));
        Ok(())
    }))
}

#[test]
fn sets_with_parallel_queries_run_in_the_updates_of_rayon_jobs() {
    in_a_pool(|| {
        let store = Store::new(movers(5000).0);
        let schedule = set_with_queries();
        (0..60_u64)
            .into_par_iter()
            .for_each(|tick| drop(schedule.step_store(tick, &store, &()).unwrap()));
        assert_eq!((store.snapshot().version(), first(&store)), (60, 60));
    });
}

#[test]
fn a_set_gives_the_same_bits_on_any_number_of_threads() {
    let schedule = set_with_queries();
    let run = |world, tick| schedule.step(tick, &world, &()).unwrap().world;
    let worlds = [1, 2, 8].map(|threads| {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        format!(
            "{:?}",
            Vec::from_iter(pool.install(|| (1..6).fold(movers(9000).0, run)).entities())
        )
    });
    assert!(worlds[0] == worlds[1] && worlds[0] == worlds[2]);
}

#[test]
fn the_systems_of_a_set_run_at_once() {
    in_a_pool(|| {
        let barrier = std::sync::Arc::new(Barrier::new(3));
        let set = ["a", "b", "c"].into_iter().fold(Schedule::new(), |set, name| {
            let barrier = barrier.clone();
            set.system(name, move |_, _| {
                barrier.wait();
                Ok(())
            })
        });
        assert!(Schedule::new().parallel(set).step_store(1, &Store::default(), &()).is_ok());
    });
}

#[test]
fn a_system_of_a_set_that_writes_to_the_store_that_it_steps_fails_and_does_not_hang() {
    in_a_pool(|| {
        let store = Store::default();
        let inner = store.clone();
        let set = Schedule::new().system("idle", |_, _| Ok(())).system("write", move |_, _| {
            inner.update(|_| {});
            Ok(())
        });
        let error = Schedule::new().parallel(set).step_store(1, &store, &()).unwrap_err();
        assert!(error.to_string().contains("inside its own"), "{error}");
    });
}
