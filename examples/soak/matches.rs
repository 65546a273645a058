//! Plays one match after another. A match is a replay with late inputs, seeks, a file and a live
//! viewer, all checked against the same run with its inputs on time.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use stillframe::{Fingerprinter, LiveReplay, Recorder, Recording, Registry, Replay, Seed};

use crate::client::Client;
use crate::herd::{Indexes, first_world, registry};
use crate::{Failure, ensure, join};

const TICKS: u64 = 300;
/// A wrong guess of an input is corrected this many ticks later. Older ticks are *settled*: they
/// no longer change.
const LAG: u64 = 6;
const REPLAY_BYTES: usize = 400_000;

struct Match<'a> {
    registry: &'a Registry,
    indexes: &'a Indexes,
    /// Shared by all matches, so that its cache is tested on many unrelated worlds.
    fingerprinter: &'a mut Fingerprinter,
    seed: Seed,
}

/// Plays until `end`. Returns the number of matches, and the number of viewer answers checked.
pub fn play(end: Instant) -> Result<(u64, u64), Failure> {
    let registry = &registry()?;
    let indexes = &Indexes::new();
    let folder = tempfile::tempdir()?;
    let fingerprinter = &mut registry.fingerprinter();
    let mut played = 0;
    let mut answers = 0;
    while Instant::now() < end {
        answers += Match { registry, indexes, fingerprinter, seed: Seed::new(played) }
            .run(folder.path())?;
        played += 1;
    }
    Ok((played, answers))
}

impl Match<'_> {
    fn run(mut self, folder: &Path) -> Result<u64, Failure> {
        let [saved, recorded] = ["match.replay", "match.rec"].map(|name| folder.join(name));
        let truth = self.record_without_lag(&recorded)?;
        let mut replay = Replay::new(self.indexes.schedule(), first_world(self.seed));
        replay.set_byte_limit(Some(REPLAY_BYTES));
        replay.start_saving(self.registry, &saved)?;
        let mut live = LiveReplay::serve(self.registry, &replay, 0)?;

        let client = Client::new(live.url());
        let seed = self.seed;
        let settled = AtomicU64::new(0);
        let is_over = AtomicBool::new(false);
        let answers = thread::scope(|scope| {
            let viewer = scope.spawn(|| watch(&client, seed, &settled, &is_over));
            let played = (1..=TICKS).try_for_each(|tick| {
                self.tick(&mut replay, tick, &truth)?;
                live.wait(&mut replay);
                settled.store(tick.saturating_sub(LAG), Relaxed);
                Ok(())
            });
            is_over.store(true, Relaxed);
            played.and(join(viewer))
        })?;
        replay.finish_saving()?;

        // Both files must reproduce the run.
        let mut loaded = Replay::load(self.registry, self.indexes.schedule(), &saved)?;
        loaded.verify()?;
        ensure(loaded.at(TICKS)? == replay.at(TICKS)?, "a saved replay ends otherwise")?;
        let mut recording = Recording::open(self.registry, recorded)?;
        for tick in (0..=TICKS).rev().step_by(7) {
            let world = recording.at(tick)?.ok_or("a tick is missing")?;
            // A new fingerprinter has nothing cached.
            let fingerprint = self.registry.fingerprinter().fingerprint(&world)?;
            ensure(fingerprint == truth[tick as usize], "a packed tick came back changed")?;
        }
        Ok(answers)
    }

    /// Records the match with every input on time, and returns the fingerprint of each tick.
    fn record_without_lag(&mut self, path: &Path) -> Result<Vec<u128>, Failure> {
        let schedule = self.indexes.schedule();
        let mut world = first_world(self.seed);
        let mut recorder = Recorder::create(self.registry, path)?;
        let mut truth = Vec::new();
        for tick in 0..=TICKS {
            truth.push(self.fingerprinter.fingerprint(&world)?);
            recorder.record(tick, world.clone())?;
            world = schedule.step(tick + 1, &world, &input(self.seed, tick + 1))?.world;
        }
        recorder.close()?;
        Ok(truth)
    }

    /// Advances the replay by one tick. Every third input is guessed wrongly, and corrected later.
    fn tick(&mut self, replay: &mut Replay<u8>, tick: u64, truth: &[u128]) -> Result<(), Failure> {
        let settled = tick.saturating_sub(LAG);
        if settled > 0 && settled.is_multiple_of(3) {
            replay.set_input(settled, input(self.seed, settled))?;
        }
        let guess = input(self.seed, tick) ^ u8::from(tick.is_multiple_of(3));
        self.indexes.audit(&replay.advance(guess)?)?;
        ensure(replay.heap_bytes() <= REPLAY_BYTES, "the replay is over its limit")?;
        // Now and then, seek to a random settled tick.
        if tick.is_multiple_of(10) {
            let past = self.seed.at(tick).to_bits() % (settled + 1);
            let world = replay.at(past)?;
            self.indexes.audit(&world)?;
            let is_true = self.fingerprinter.fingerprint(&world)? == truth[past as usize];
            ensure(is_true, "a seek gives another world than the run without lag")?;
        }
        Ok(())
    }
}

/// The real input of a tick.
fn input(seed: Seed, tick: u64) -> u8 {
    seed.child(tick).to_bits() as u8
}

/// Sends a browser's requests for random settled ticks, and checks the `Clock` in each answer.
/// Returns how many answers it checked.
fn watch(
    client: &Client,
    seed: Seed,
    settled: &AtomicU64,
    is_over: &AtomicBool,
) -> Result<u64, Failure> {
    let mut answers = 0;
    while !is_over.load(Relaxed) {
        let tick = seed.at(answers).to_bits() % (settled.load(Relaxed) + 1);
        client.poll();
        client.draw(tick);
        let sum: u64 = (1..=tick).map(|past| u64::from(input(seed, past))).sum();
        let shown = client.get(&format!("entity?entity=world&tick={tick}"));
        let clock = [0, 1].map(|field| &shown["components"][0]["fields"][field]["text"]);
        ensure(clock == [&tick.to_string(), &sum.to_string()], "the viewer shows another world")?;
        answers += 1;
        thread::sleep(Duration::from_millis(20));
    }
    Ok(answers)
}
