//! An epidemic on a ring of agents. It is warmed up once and saved, and then forked into many runs
//! with seeds of their own, each of which writes a recording.
//!
//!     cargo run --release --features rayon --example ensemble -- FOLDER [--runs N] [--shard I/N]
//!
//! Under a cluster's scheduler, give job `I` of `N` (from 1) its `--shard I/N` and one folder.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use stillframe::{Draft, EntityId, FileError, Recorder, Registry, Schedule, Seed, World};

const AGENTS: usize = 2000;
const WARM_UP: u64 = 50;
const TICKS: u64 = 100;
const USAGE: &str = "arguments: FOLDER [--runs N] [--shard I/N], where I is from 1 to N";

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Health {
    Susceptible,
    Infected,
    Immune,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Contacts([EntityId; 3]);

/// An agent's own random numbers in one run. They do not depend on who is handled first.
fn dice(agent: Seed, run: Seed, tick: u64) -> impl FnMut() -> u32 {
    let mut random = ChaCha8Rng::seed_from_u64(agent.child(run.to_bits()).at(tick).to_bits());
    move || random.next_u32() % 100
}

fn schedule() -> Schedule {
    Schedule::new().system("spread", |draft, tick| {
        let run = *tick.before.resource::<Seed>().ok_or("the world has no seed")?;
        let agents = draft.query_mut::<(&Seed, &mut Health, &Contacts)>();
        agents.into_par_iter().for_each(|(&seed, health, contacts)| {
            let mut roll = dice(seed, run, tick.number);
            // Neighbours are read from the version before, which no thread is writing.
            let mut sick =
                contacts.0.iter().filter(|&&it| tick.before.get(it) == Some(&Health::Infected));
            *health = match *health {
                Health::Susceptible if sick.any(|_| roll() < 20) => Health::Infected,
                Health::Infected if roll() < 10 => Health::Immune,
                Health::Immune if roll() < 3 => Health::Susceptible,
                same => same,
            };
        });
        Ok(())
    })
}

fn registry() -> Result<Registry, FileError> {
    let mut registry = Registry::new();
    registry.register::<Health>("health")?;
    registry.register::<Contacts>("contacts")?;
    Ok(registry)
}

/// Jobs that start together may each warm up. They save the same bytes, and a save is atomic.
fn warm_world(registry: &Registry, path: &Path) -> Result<World, Failure> {
    if !path.exists() {
        let mut draft = Draft::new();
        let health = |n| if n % 200 == 0 { Health::Infected } else { Health::Susceptible };
        let ids = draft.spawn_batch((0..AGENTS).map(|n| (health(n), Seed::new(n as u64))));
        for (n, &id) in ids.iter().enumerate() {
            draft.set(
                id,
                Contacts([n + 1, n + AGENTS - 1, n * 37 + 11].map(|it| ids[it % AGENTS])),
            )?;
        }
        draft.set_resource(Seed::new(0));
        let (schedule, mut world) = (schedule(), draft.finish());
        for tick in 1..=WARM_UP {
            world = schedule.step(tick, &world, &())?.world;
        }
        registry.save(&world, path)?;
    }
    Ok(registry.load(path)?)
}

/// Runs one shard of the runs. Returns a line for each.
fn ensemble(folder: &Path, runs: u64, (shard, shards): (u64, u64)) -> Result<Vec<String>, Failure> {
    std::fs::create_dir_all(folder)?;
    let (registry, schedule) = (registry()?, schedule());
    let warm = warm_world(&registry, &folder.join("warm.save"))?;
    let ours = (1..=runs).into_par_iter().filter(|run| run % shards == shard % shards);
    ours.map(|run| {
        // The fork shares every page with the warm world, until it writes to one.
        let mut world = warm.edit(|draft| draft.set_resource(Seed::new(run)));
        let mut recorder = Recorder::create(&registry, folder.join(format!("run-{run}.rec")))?;
        recorder.record(WARM_UP, world.clone())?;
        for tick in WARM_UP + 1..=WARM_UP + TICKS {
            world = schedule.step(tick, &world, &())?.world;
            recorder.record(tick, world.clone())?;
        }
        recorder.close()?;
        let infected = world.query::<&Health>().filter(|it| **it == Health::Infected).count();
        Ok(format!(
            "run {run:>4}: {infected:>4} infected, checksum {:032x}",
            registry.checksum(&world)?
        ))
    })
    .collect()
}

fn run() -> Result<(), Failure> {
    let (mut folder, mut runs, mut shard) = (None, 16, (1, 1));
    let parse_shard = |text: String| {
        let (index, count) = text.split_once('/')?;
        Some((index.parse().ok()?, count.parse().ok()?)).filter(|&(i, n)| (1..=n).contains(&i))
    };
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--runs" => runs = arguments.next().and_then(|it| it.parse().ok()).ok_or(USAGE)?,
            "--shard" => shard = arguments.next().and_then(parse_shard).ok_or(USAGE)?,
            _ if argument.starts_with('-') || folder.is_some() => return Err(USAGE.into()),
            _ => folder = Some(PathBuf::from(argument)),
        }
    }
    ensemble(&folder.ok_or(USAGE)?, runs, shard)?.iter().for_each(|line| println!("{line}"));
    Ok(())
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

#[test]
fn one_shard_and_four_give_the_same_checksums_and_recordings() {
    let [whole, split] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let expected = ensemble(whole.path(), 5, (1, 1)).unwrap();
    let mut found =
        Vec::from_iter((1..=4).flat_map(|it| ensemble(split.path(), 5, (it, 4)).unwrap()));
    found.sort();
    assert_eq!(found, expected);
    assert_ne!(found[0][10..24], found[1][10..24], "each seed takes its own course");
    let [a, b] = [whole, split].map(|it| std::fs::read(it.path().join("run-5.rec")).unwrap());
    assert_eq!(a, b);
}
