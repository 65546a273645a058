//! Balls that bounce in a windy box, at sixty ticks a second, with the debugger attached. Open the
//! address that the program prints. Pause, go back, change `physics.gravity` or a ball's velocity,
//! and resume from there.
//!
//!     cargo run --release --features live --example live

use std::thread::sleep;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use stillframe::{Draft, LiveReplay, Registry, Replay, Schedule, Seed, World};

const BALLS: u64 = 300;
const SIDE: f32 = 100.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Position([f32; 2]);
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Velocity([f32; 2]);
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Bounces(u32);
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Physics {
    gravity: f32,
}

/// The input of a tick, which in a game would come from the player.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Weather {
    wind: f32,
}

fn start() -> World {
    let mut draft = Draft::new();
    draft.set_resource(Physics { gravity: 0.02 });
    draft.spawn_batch((0..BALLS).map(|n| {
        let draw = |purpose| Seed::new(n).child(purpose).fraction() as f32;
        (Position([draw(0) * SIDE, draw(1) * SIDE]), Velocity([draw(2) - 0.5, 0.0]), Bounces(0))
    }));
    draft.finish()
}

fn schedule() -> Schedule<Weather> {
    Schedule::<Weather>::new()
        .system("push", |draft, tick| {
            let gravity = draft.resource::<Physics>().ok_or("there is no physics")?.gravity;
            for Velocity([x, y]) in draft.query_mut::<&mut Velocity>() {
                *x += tick.input.wind;
                *y -= gravity;
            }
            Ok(())
        })
        .system("move", |draft, _| {
            for (position, velocity) in draft.query_mut::<(&mut Position, &Velocity)>() {
                position.0 = [0, 1].map(|axis| position.0[axis] + velocity.0[axis]);
            }
            Ok(())
        })
        .system("bounce", |draft, _| {
            let balls = draft.query_mut::<(&mut Position, &mut Velocity, &mut Bounces)>();
            for (position, velocity, bounces) in balls {
                for (coordinate, speed) in position.0.iter_mut().zip(&mut velocity.0) {
                    if !(0.0..=SIDE).contains(coordinate) {
                        // Undo the move that left the box, and turn around.
                        *coordinate -= *speed;
                        *speed = -*speed;
                        bounces.0 += 1;
                    }
                }
            }
            Ok(())
        })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut registry = Registry::new();
    registry.register::<Position>("position")?;
    registry.register::<Velocity>("velocity")?;
    registry.register::<Bounces>("bounces")?;
    registry.register::<Physics>("physics")?;
    let mut replay = Replay::new(schedule(), start());

    let mut live = LiveReplay::serve(&registry, &replay, 0)?;
    println!("Open {} in a browser. Ctrl-C stops the run.", live.url());
    loop {
        // This blocks while the viewer has paused the run.
        live.wait(&mut replay);
        // The wind changes every 90 ticks.
        let wind = [0.0, 0.004, 0.0, -0.004][(replay.last_tick() / 90 % 4) as usize];
        if let Err(error) = replay.advance(Weather { wind }) {
            eprintln!("{error}");
            live.pause();
        }
        sleep(Duration::from_secs(1) / 60);
    }
}
