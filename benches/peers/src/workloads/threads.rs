//! Readers under a busy writer, and parallel queries.

use std::hint::black_box;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, RwLock};
use std::thread::{self, JoinHandle};

use bevy_ecs::change_detection::DetectChangesMut;
use bevy_tasks::{ComputeTaskPool, TaskPoolBuilder};
use rayon::prelude::*;
use stillframe::{Draft, EntityId, Store, World};

use crate::contestants::{Bevy, Ecs, Ours};
use crate::data::{Position, Velocity, orbit};
use crate::race::Entrant;
use crate::report::Report;

const READS: usize = 500_000;

pub fn run(report: &mut Report) {
    report.time("500k `Reader::latest`, busy writer", 10_000, Some(0.2), |size| {
        let read = |store: &Store| {
            let mut reader = store.reader();
            sum(|| reader.latest().len())
        };
        vec![stored(size, read), locked(size)]
    });
    report.time("500k `Store::snapshot`, busy writer", 10_000, Some(1.1), |size| {
        vec![stored(size, |store| sum(|| store.snapshot().len())), locked(size)]
    });
    report.time("heavy tick, 2 threads over 1", 100_000, Some(0.588), |size| {
        vec![parallel(size, 2), serial(size)]
    });
    report.time("heavy tick, 2 threads", 100_000, Some(1.0), |size| {
        vec![parallel(size, 2), bevy(size)]
    });
}

fn sum(mut read: impl FnMut() -> usize) -> usize {
    (0..READS).map(|_| black_box(read())).sum()
}

/// A thread that publishes one edit after another, until this is dropped.
struct Writer(Arc<AtomicBool>, Option<JoinHandle<()>>);

impl Writer {
    fn start(mut write: impl FnMut() + Send + 'static) -> Self {
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = Arc::clone(&stop);
        let thread = thread::spawn(move || {
            while !stopped.load(Relaxed) {
                write();
            }
        });
        Self(stop, Some(thread))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
        self.1.take().unwrap().join().unwrap();
    }
}

/// Times `read` while a writer runs. Starting and stopping that is a small part of the time.
fn reading<S: Send + Sync + 'static>(
    name: &'static str,
    shared: S,
    write: impl Fn(&S) + Copy + Send + 'static,
    read: impl Fn(&S) -> usize + 'static,
) -> Entrant {
    let shared = Arc::new(shared);
    let run = move |total: &mut usize| {
        let written = Arc::clone(&shared);
        let _writer = Writer::start(move || write(&written));
        *total = read(&shared);
    };
    Entrant::repeated(name, 0, 1, run, |total| *total as u64)
}

fn nudge(draft: &mut Draft, id: EntityId) {
    draft.get_mut::<Position>(id).unwrap().0[0] += 1.0;
}

fn stored(size: usize, read: fn(&Store) -> usize) -> Entrant {
    let (world, ids) = Ours::batched(size);
    let id = ids[0];
    let write = move |store: &Store| _ = store.update(|draft| nudge(draft, id));
    reading(Ours::NAME, Store::new(world.0.finish()), write, read)
}

/// The writer edits outside the lock, and holds it only to swap the pointer.
fn locked(size: usize) -> Entrant {
    let (world, ids) = Ours::batched(size);
    let id = ids[0];
    let load = |lock: &RwLock<Arc<World>>| Arc::clone(&lock.read().unwrap());
    let write = move |lock: &RwLock<Arc<World>>| {
        let next = Arc::new(load(lock).edit(|draft| nudge(draft, id)));
        let _replaced = std::mem::replace(&mut *lock.write().unwrap(), next);
    };
    let lock = RwLock::new(Arc::new(world.0.finish()));
    reading("`RwLock<Arc<_>>`", lock, write, move |lock| sum(|| load(lock).len()))
}

fn serial(size: usize) -> Entrant {
    let run = |world: &mut Ours| world.by_for_each(orbit);
    Entrant::repeated("1 thread", Ours::batched(size).0, 1, run, Ours::digest)
}

fn parallel(size: usize, threads: usize) -> Entrant {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let run = move |world: &mut Ours| {
        let query = world.0.query_mut::<(&mut Position, &Velocity)>();
        pool.install(|| query.into_par_iter().for_each(|(p, v)| orbit(p, v)));
    };
    Entrant::repeated(Ours::NAME, Ours::batched(size).0, 1, run, Ours::digest)
}

fn bevy(size: usize) -> Entrant {
    ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(2).build());
    let run = |Bevy { world, movers, .. }: &mut Bevy| {
        movers.par_iter_mut(world).for_each(|(mut p, v)| orbit(p.bypass_change_detection(), v));
    };
    Entrant::repeated(Bevy::NAME, Bevy::batched(size).0, 1, run, Bevy::digest)
}
