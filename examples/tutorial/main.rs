//! The program that the tutorial ends with, including its deliberate bug.
//!
//!     cargo run --features live --example tutorial

mod model;

use model::*;
use stillframe::{LiveReplay, Registry, Replay};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut registry = Registry::new();
    registry.register::<Position>("position")?;
    registry.register::<Energy>("energy")?;

    let mut replay = Replay::new(rules(), meadow());
    for _ in 0..300 {
        _ = replay.advance(0)?;
    }
    let mut live = LiveReplay::serve(&registry, &replay, 0)?;
    println!("Open {}", live.url());
    live.pause();
    loop {
        live.wait(&mut replay); // until you press Step or Resume
        _ = replay.advance(0)?;
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}
