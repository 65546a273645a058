//! The running programs that the viewer's tests steer or follow. The argument chooses one:
//!
//! - `quiet` makes 60 ticks a second.
//! - `late` learns each input five ticks late. While it is paused, a line on standard input makes
//!   all inputs arrive.
//! - `fails` has a system that panics at tick 51.
//! - `slow` has 40 ticks, and from then on takes 150 ms for any tick, also when it is simulated
//!   again.
//! - `record FILE` writes a recording, and rolls back 5 ticks in every 30.

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread::{sleep, spawn};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use stillframe::{Draft, EntityId, LiveReplay, Recorder, Registry, Replay, Schedule, World};

/// The input of a tick whose real input has not arrived. A real input is below 10.
const GUESS: u64 = 1000;
const FRAME: Duration = Duration::from_millis(16);

static IS_SLOW: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Score {
    last: u64,
    total: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Rules {
    fails_at: u64,
    mood: Mood,
    path: Vec<u8>,
    shield: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Mood {
    Calm { depth: u8 },
    Angry { at: EntityId },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Aim {
    at: EntityId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Hit(EntityId);

/// Neither this nor `Sound` is registered.
#[derive(Clone, Debug, PartialEq)]
struct Secret {
    code: u8,
}

#[derive(Clone, Debug, PartialEq)]
struct Sound(&'static str);

/// `0v0` aims at `1v0`, which is despawned at tick 20.
fn start(fails_at: u64) -> World {
    let mut draft = Draft::new();
    draft.set_resource(Score { last: 0, total: 0 });
    draft.set_resource(Rules {
        fails_at,
        mood: Mood::Calm { depth: 1 },
        path: vec![1],
        shield: Some(3),
    });
    let [archer, deer] = [0.0_f32, 10.0].map(|x| draft.spawn(([x, 2.0 * x], 1.0_f32)));
    draft.set(archer, Aim { at: deer }).unwrap();
    draft.spawn_batch((0..1000_u64).map(|n| (n,)));
    draft.finish()
}

fn schedule(has_sounds: bool) -> Schedule<u64> {
    let set = Schedule::<u64>::new()
        .system("score", |draft, tick| {
            let score = draft.resource_mut::<Score>().unwrap();
            *score = Score { last: *tick.input, total: score.total + tick.input };
            Ok(())
        })
        .system("count", |draft, _| {
            draft.query_mut::<&mut u64>().for_each(|count| *count += 1);
            Ok(())
        });
    Schedule::new()
        .keep_stages(true)
        .parallel(set)
        .system("shoot", |draft, tick| {
            sleep(Duration::from_millis(if IS_SLOW.load(Ordering::Relaxed) { 150 } else { 1 }));
            let (archer, &Aim { at }) = draft.query::<(EntityId, &Aim)>().next().unwrap();
            if tick.number == 20 {
                draft.send(Hit(at));
            }
            if tick.number == 25 {
                *draft.get_mut::<f32>(archer).unwrap() = -f32::NAN;
            }
            Ok(())
        })
        .on("die", move |draft, _, &Hit(target)| {
            draft.send_batch(has_sounds.then_some(Sound("thud")));
            Ok(draft.despawn(target)?)
        })
        .system("check", |draft, tick| {
            assert!(
                tick.number != draft.resource::<Rules>().unwrap().fails_at,
                "the rules forbid it"
            );
            Ok(())
        })
}

fn record(registry: &Registry, path: &str) -> Result<(), Box<dyn Error>> {
    let schedule = schedule(false);
    let mut recorder = Recorder::create(registry, path)?;
    let mut worlds = vec![start(0)];
    let mut make = |tick: u64, input| -> Result<(), Box<dyn Error>> {
        worlds.truncate(tick as usize);
        let frame = schedule.step(tick, &worlds[tick as usize - 1], &input)?;
        worlds.push(frame.world.clone());
        Ok(recorder.record_frame(frame)?)
    };
    make(1, 1)?;
    println!("recording");
    for tick in 2..=300 {
        sleep(FRAME);
        make(tick, if matches!(tick % 30, 26.. | 0) { GUESS } else { tick % 10 })?;
        if tick % 30 == 0 {
            sleep(2 * FRAME);
            (tick - 4..=tick).try_for_each(|again| make(again, again % 10))?;
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut registry = Registry::new();
    registry.register::<Score>("score")?;
    registry.register::<Rules>("rules")?;
    registry.register::<Aim>("aim")?;
    registry.register::<Hit>("hit")?;
    registry.register::<[f32; 2]>("position")?;
    registry.register::<f32>("speed")?;
    registry.register::<u64>("count")?;
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let mode = arguments.first().ok_or("name a program")?.as_str();
    if mode == "record" {
        return record(&registry, &arguments[1]);
    }

    let mut world = start(if mode == "fails" { 51 } else { 0 });
    if mode == "quiet" {
        let archer = world.ids().next().unwrap();
        world = world.set(archer, Secret { code: 42 })?;
    }
    let mut replay = Replay::new(schedule(mode == "quiet"), world);
    if mode == "slow" {
        (1..=40).try_for_each(|tick| replay.advance(tick % 10).map(drop))?;
        IS_SLOW.store(true, Ordering::Relaxed);
    }
    let mut live = LiveReplay::serve(&registry, &replay, 0)?;
    println!("Open {}", live.url());
    let (sender, lines) = mpsc::channel();
    spawn(move || std::io::stdin().lines().try_for_each(|_| sender.send(())));
    let mut known = 0;
    loop {
        sleep(FRAME);
        let may_advance = live.poll(&mut replay);
        let last = replay.last_tick();
        // A branch may end earlier than the run that it was made from.
        known = last.min(known);
        let arrived = if lines.try_recv().is_ok() { last } else { last.saturating_sub(5) };
        while mode == "late" && known < arrived {
            known += 1;
            replay.set_input(known, known % 10)?;
        }
        let input = if mode == "late" { GUESS } else { (last + 1) % 10 };
        if may_advance && replay.advance(input).is_err() {
            live.pause();
        }
    }
}
