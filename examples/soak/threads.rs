//! The threads that write, read and record one store until the time is up.

use std::ops::Range;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use stillframe::{Ending, Frame, Recorder, Recording, Schedule, Store, Timeline, World};

use crate::bank::{audit, churn, registry, updates};
use crate::{Failure, ensure};

const TICK: Duration = Duration::from_millis(50);
const TIMELINE_BYTES: usize = 4 << 20;
const TICKS_PER_ROLLBACK: u64 = 50;
const ROLLBACK_DEPTH: u64 = 5;

/// Updates the store, by `try_update`, `step_store` or `publish_if` depending on `writer`. Returns
/// how many of the updates the store accepted.
pub fn write(store: &Store, writer: usize, end: Instant) -> Result<u64, Failure> {
    let schedule = Schedule::new().system("churn", move |draft, _| Ok(churn(draft, writer)?));
    let mut accepted = 0;
    while Instant::now() < end {
        match writer {
            0 => drop(store.try_update(|draft| churn(draft, writer))?),
            1 => drop(schedule.step_store(accepted, store, &())?),
            _ => {
                let base = store.snapshot();
                if store.publish_if(&base, base.try_edit(|draft| churn(draft, writer))?).is_err() {
                    continue;
                }
            }
        }
        accepted += 1;
        // Writers that never pause would leave no snapshot fresh enough for `publish_if`.
        if accepted % 64 == 0 {
            thread::sleep(Duration::from_millis(10));
        }
    }
    Ok(accepted)
}

/// Keeps checking the latest world and the previously read one. Returns the number of reads.
pub fn read(store: &Store, end: Instant) -> Result<u64, Failure> {
    let mut reader = store.reader();
    let mut last = store.snapshot();
    let mut seen = 0;
    while Instant::now() < end {
        let latest = reader.latest().clone();
        ensure(latest.version() >= last.version(), "a version went backwards")?;
        for snapshot in [&latest, &last] {
            ensure(audit(snapshot)? == snapshot.version(), "a version lacks an update")?;
        }
        last = latest;
        seen += 1;
        thread::sleep(Duration::from_millis(1));
    }
    Ok(seen)
}

/// Keeps a timeline and a recording, and rolls both back now and then. A tick's label is its
/// checksum. Returns the ticks that remain after the rollbacks.
pub fn record(store: &Store, path: &Path, end: Instant) -> Result<Range<u64>, Failure> {
    let registry = registry()?;
    let mut recorder = Recorder::create(&registry, path)?.into_background(2)?;
    let mut tracker = registry.track(&World::new())?;
    let mut timeline = Timeline::new();
    timeline.set_byte_limit(Some(TIMELINE_BYTES));
    let mut tick = 0;
    for round in (1..).take_while(|_| Instant::now() < end) {
        let mut world = World::from(store.snapshot());
        if round % TICKS_PER_ROLLBACK == 0 {
            let past = timeline.rewind(tick - ROLLBACK_DEPTH);
            (tick, world) = past.ok_or("the timeline has dropped a recent tick")?;
        }
        timeline.record(tick, world.clone());
        ensure(timeline.heap_bytes() <= TIMELINE_BYTES, "the timeline is over its limit")?;
        let mut frame = Frame::new(tick, world);
        frame.label = tracker.update(&frame.world)?.to_string();
        recorder.record_frame(frame)?;
        tick += 1;
        thread::sleep(TICK);
    }
    recorder.finish()?.close()?;
    Ok(0..tick)
}

/// Reads every tick back, recomputes its checksum, and compares that with the tick's label.
pub fn verify(path: &Path, ticks: Range<u64>) -> Result<(), Failure> {
    let registry = registry()?;
    let mut recording = Recording::open(&registry, path)?;
    recording.check_blocks()?;
    ensure(recording.ending() == Ending::Complete, "the recording is cut")?;
    let recorded = recording.frame_infos().map(|info| info.tick);
    ensure(recorded.eq(ticks.clone()), "the recording has the wrong ticks")?;
    for tick in ticks {
        let Frame { world, label, .. } = recording.frame(tick)?.ok_or("a tick is missing")?;
        audit(&world)?;
        ensure(registry.checksum(&world)?.to_string() == label, "a tick came back changed")?;
    }
    Ok(())
}

/// Fails unless the store has exactly the updates that it accepted.
pub fn check_updates(store: &Store, accepted: &[u64]) -> Result<(), Failure> {
    ensure(updates(&store.snapshot()) == accepted, "an update was lost")
}
