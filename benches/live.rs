//! Times a simulation's tick with a viewer open on it, beside the same with none.

#[path = "shared/client.rs"]
mod client;
#[path = "shared/crowd.rs"]
mod crowd;

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use client::Client;
use crowd::{Health, Position, Velocity};
use stillframe::{LiveReplay, Replay, Schedule};

const ROUNDS: usize = 41;
const ROUND: Duration = Duration::from_secs(1);
/// As the page waits between its rounds.
const POLL: Duration = Duration::from_millis(250);

fn schedule() -> Schedule {
    Schedule::new()
        .system("steer", |draft, _| {
            for (Position(at), Velocity(speed)) in draft.query_mut::<(&Position, &mut Velocity)>() {
                let distance = at.iter().map(|x| x * x).sum::<f32>().sqrt().max(1.0);
                *speed = [0, 1, 2].map(|axis| speed[axis] - at[axis] / distance);
            }
            Ok(())
        })
        .system("move", |draft, _| {
            for (Position(at), Velocity(speed)) in draft.query_mut::<(&mut Position, &Velocity)>() {
                *at = [0, 1, 2].map(|axis| at[axis] + speed[axis] * 0.01);
            }
            Ok(())
        })
        .system("age", |draft, _| {
            draft.query_mut::<&mut Health>().for_each(|health| health.0 += 1);
            Ok(())
        })
}

/// What a page asks while it follows, with a plot or without.
fn follow(client: &Client, plots: bool, stop: &AtomicBool) {
    let mut plotted = None;
    while !stop.load(Ordering::Relaxed) {
        let last = client.poll() - 1;
        client.draw(last);
        if plots {
            let from = plotted.unwrap_or(last);
            let series = client.get(&format!("series?entity=7v0&component=health&from={from}"));
            plotted = series["until"].as_str().and_then(|tick| tick.parse().ok());
        }
        thread::sleep(POLL);
    }
}

/// The mean time of a tick in one round, in milliseconds.
fn time(mut tick: impl FnMut()) -> f64 {
    let start = Instant::now();
    let mut count = 0;
    while start.elapsed() < ROUND {
        tick();
        count += 1;
    }
    start.elapsed().as_secs_f64() * 1e3 / f64::from(count)
}

fn main() -> Result<(), Box<dyn Error>> {
    let (registry, draft) = crowd::crowd()?;
    let mut replay = Replay::new(schedule(), draft.finish());
    let rows = ["no server", "served, with no page", "a page follows", "a page follows and plots"];
    let mut times = rows.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        times[0].push(time(|| _ = replay.advance(()).unwrap()));
        for (row, times) in times.iter_mut().enumerate().skip(1) {
            let mut live = LiveReplay::serve(&registry, &replay, 0)?;
            let client = Client::new(live.url());
            let stop = AtomicBool::new(row == 1);
            thread::scope(|scope| {
                scope.spawn(|| follow(&client, row == 3, &stop));
                times.push(time(|| {
                    live.wait(&mut replay);
                    _ = replay.advance(()).unwrap();
                }));
                stop.store(true, Ordering::Relaxed);
            });
        }
    }
    let median = |mut all: Vec<f64>| *all.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1;
    println!("| Viewer | Tick | Ratio |\n|---|--:|--:|");
    for (row, ours) in rows.iter().zip(&times) {
        let ratios = ours.iter().zip(&times[0]).map(|(ours, bare)| ours / bare).collect();
        println!("| {row} | {:.2} ms | {:.2} |", median(ours.clone()), median(ratios));
    }
    Ok(())
}
