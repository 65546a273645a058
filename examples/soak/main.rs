//! A long-running stress test. For each id policy, writers keep updating a store while a reader
//! checks it and another thread keeps a bounded timeline and a recording. At the same time, replays
//! run with late inputs, a parallel set, events, a relation and a live viewer. A server sends the
//! views of an endless match, and authors share an undo history. The test fails if any of these
//! gives a wrong world, or if memory use grows.
//!
//!     cargo run --release --features live --example soak -- [SECONDS]

mod authors;
mod bank;
#[path = "../../benches/shared/client.rs"]
mod client;
mod endless;
mod herd;
mod matches;
mod threads;

use std::alloc::System;
use std::array;
use std::process::ExitCode;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use cap::Cap;
use stillframe::{IdPolicy, Store};

use self::bank::WRITERS;

#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);

/// Memory is measured in this many periods. The first is not judged, since the timelines fill up.
const PERIODS: u32 = 10;
/// In a shorter run, the timelines are not yet full at the end of the first period.
const SHORTEST_FOR_MEMORY: Duration = Duration::from_secs(120);
/// How much more memory the last period may use than the second, to allow for noise.
const MAX_GROWTH: f64 = 1.05;

type Failure = Box<dyn std::error::Error + Send + Sync>;

fn ensure(holds: bool, fault: &str) -> Result<(), Failure> {
    if holds { Ok(()) } else { Err(fault.into()) }
}

fn join<T>(thread: ScopedJoinHandle<Result<T, Failure>>) -> Result<T, Failure> {
    thread.join().map_err(|_| "a thread panicked")?
}

/// Runs the writers, the reader and the recorder on one store until `end`, and checks the results.
fn soak(policy: IdPolicy, store: &Store, end: Instant) -> Result<(), Failure> {
    let file = tempfile::NamedTempFile::new()?;
    thread::scope(|scope| {
        let writers: [_; WRITERS] =
            array::from_fn(|writer| scope.spawn(move || threads::write(store, writer, end)));
        let reader = scope.spawn(|| threads::read(store, end));
        let ticks = threads::record(store, file.path(), end)?;
        let accepted = writers.into_iter().map(join).collect::<Result<Vec<_>, _>>()?;
        threads::check_updates(store, &accepted)?;
        threads::verify(file.path(), ticks.clone())?;
        println!(
            "{policy:?}: {accepted:?} updates and none lost, {} reads, {} ticks verified in {} MB",
            join(reader)?,
            ticks.end,
            file.as_file().metadata()?.len() / 1_000_000,
        );
        Ok(())
    })
}

/// Samples the heap for `length`, and returns the median bytes in use for each period.
fn watch_memory(length: Duration) -> Vec<usize> {
    const SAMPLES: u32 = 101;
    let start = Instant::now();
    let periods = (0..PERIODS).map(|period| {
        let mut samples = Vec::from_iter((0..SAMPLES).map(|sample| {
            let due = start + length * (period * SAMPLES + sample) / (PERIODS * SAMPLES);
            thread::sleep(due.saturating_duration_since(Instant::now()));
            HEAP.allocated()
        }));
        samples.sort_unstable();
        let median = samples[samples.len() / 2];
        println!("  period {:>2} of {PERIODS}: {} kB in use", period + 1, median / 1000);
        median
    });
    periods.collect()
}

fn run() -> Result<(), Failure> {
    let seconds = std::env::args().nth(1).map_or(Ok(600), |text| text.parse::<u32>());
    let length = Duration::from_secs(seconds.map_err(|_| "expected a number of seconds")?.into());
    let end = Instant::now() + length;
    let stores: [(_, fn(_) -> _); 5] = [
        (IdPolicy::ByKind, Store::new),
        (IdPolicy::Generational, Store::new),
        (IdPolicy::Unique, Store::with_deferred_reclaim),
        (IdPolicy::Packed24x8, Store::new),
        (IdPolicy::Salted16x16, Store::with_deferred_reclaim),
    ];
    let memory = thread::scope(|scope| {
        let runs = stores.map(|(policy, new_store)| {
            scope.spawn(move || soak(policy, &new_store(bank::first_world(policy)), end))
        });
        let replays = scope.spawn(|| matches::play(end));
        let authors = scope.spawn(|| authors::write_together(end));
        let server = scope.spawn(|| endless::serve(end));
        let memory = watch_memory(length);
        println!("{} views of an endless match have arrived as they were sent", join(server)?);
        println!("{} undos each took back their author's last edit", join(authors)?);
        let (played, answers) = join(replays)?;
        println!("{played} replays agree with their runs, and so do {answers} views of them");
        runs.into_iter().try_for_each(join).map(|()| memory)
    })?;
    if length < SHORTEST_FOR_MEMORY {
        println!("Memory is not judged in a run of under {SHORTEST_FOR_MEMORY:?}");
        return Ok(());
    }
    let growth = memory[memory.len() - 1] as f64 / memory[1] as f64;
    println!("The last period used {growth:.3} times the memory of the second");
    ensure(growth <= MAX_GROWTH, "memory grows")
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
