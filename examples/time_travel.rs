//! Simulates a colony of 100,000 cells that move, die and are born, while other threads read it.
//! Then goes back in time to find a deliberate bug, and fixes its effect on a branch.
//!
//!     cargo run --release --example time_travel -- [CELLS] [--record FILE]

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use stillframe::{
    BackgroundRecorder, Bisection, Draft, EntityId, FileError, Frame, Recorder, Registry, Replay,
    Schedule, Store, SystemResult, Tick, World,
};

const MAX_CELLS: u64 = 1_000_000;
const TICKS: u64 = 1000;
const BUG_AT: u64 = 937;
const READERS: usize = 2;
const LIFESPAN: u64 = 400;
const ENERGY_PER_CELL: u64 = 1000;

type Failure = Box<dyn std::error::Error + Send + Sync>;

// Any `Clone + Debug + PartialEq` type is a component. Serde is only for the recording.

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Position([f32; 2]);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Velocity([f32; 2]);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Energy(u64);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct DiesAt(u64);

/// A resource: a value that belongs to the whole world. All state lives in the world, the random
/// generator included, so that going back in time restores everything.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Pond {
    tick: u64,
    /// Energy that is in no cell.
    nutrients: u64,
    seed: u64,
}

impl Pond {
    /// A number in `0..below`, from a linear congruential generator.
    fn random(&mut self, below: u64) -> u64 {
        self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.seed >> 33) % below
    }

    /// The components of a new cell, whose energy comes out of the pond. Any tuple of components
    /// can be spawned as an entity.
    fn new_cell(&mut self, position: Position) -> (Position, Velocity, Energy, DiesAt) {
        let velocity = Velocity([(); 2].map(|()| self.random(201) as f32 / 100.0 - 1.0));
        let energy = self.nutrients.min(ENERGY_PER_CELL / 2 + self.random(ENERGY_PER_CELL));
        self.nutrients -= energy;
        (position, velocity, Energy(energy), DiesAt(self.tick + 1 + self.random(LIFESPAN)))
    }
}

fn pond(world: &World) -> Pond {
    *world.resource().expect("every version has a pond")
}

/// A `World` never changes. A `Draft` is a world being edited, and `finish` freezes it.
fn first_world(cells: u64) -> World {
    let mut pond = Pond { tick: 0, nutrients: cells * ENERGY_PER_CELL, seed: 1 };
    let mut draft = Draft::new();
    draft.spawn_batch((0..cells).map(|_| pond.new_cell(Position([0.0; 2]))));
    draft.set_resource(pond);
    draft.finish()
}

/// The systems of one tick. They read like code for any ECS, yet they leave every earlier version
/// unchanged: the draft copies a block of components before it writes to that block.
///
/// The two systems of the parallel set each get a fork of the world. With the feature `rayon` they
/// run at once, and the result is the same.
fn schedule() -> Schedule {
    let set = Schedule::new().system("swim", swim).system("turn over", turn_over);
    Schedule::new().parallel(set).system("dart", dart)
}

fn swim(draft: &mut Draft, _: &Tick) -> SystemResult {
    for (position, velocity) in draft.query_mut::<(&mut Position, &Velocity)>() {
        position.0[0] += velocity.0[0];
        position.0[1] += velocity.0[1];
    }
    Ok(())
}

/// Replaces each cell whose time has come with a new cell at the same position.
fn turn_over(draft: &mut Draft, tick: &Tick) -> SystemResult {
    let mut pond = Pond { tick: tick.number, ..pond(draft) };
    // Queries run in ascending id order, so a replay visits the same cells in the same order.
    let dying: Vec<_> = draft
        .query::<(EntityId, &DiesAt, &Energy, &Position)>()
        .filter(|(_, dies_at, ..)| dies_at.0 == pond.tick)
        .map(|(id, _, &energy, &position)| (id, energy, position))
        .collect();
    pond.nutrients += dying.iter().map(|(_, energy, _)| energy.0).sum::<u64>();
    for (id, _, position) in dying {
        // Spawns and despawns wait until all systems of the set have ended.
        tick.commands.by(id).despawn(id).spawn(pond.new_cell(position));
    }
    draft.set_resource(pond);
    Ok(())
}

/// The deliberate bug: at one tick, the cell with the longest life ahead of it becomes too fast.
fn dart(draft: &mut Draft, tick: &Tick) -> SystemResult {
    if tick.number == BUG_AT {
        let cells = draft.query_mut::<(&mut Velocity, &DiesAt)>();
        let last_to_die = cells.max_by_key(|(_, dies_at)| dies_at.0);
        let (velocity, _) = last_to_die.ok_or("there are no cells")?;
        velocity.0[0] = 50.0;
    }
    Ok(())
}

/// Energy only moves between the cells and the pond, so the total is the same in every version.
/// It differs until the commands of `turn_over` are applied, but no reader can see a half-finished
/// tick.
fn total_energy(world: &World) -> u64 {
    pond(world).nutrients + world.query::<&Energy>().map(|energy| energy.0).sum::<u64>()
}

/// A reader thread, such as a renderer. It takes no lock and never blocks the simulation.
/// Returns how many snapshots it checked.
fn watch(store: &Store, expected: u64, done: &AtomicBool) -> Result<u64, String> {
    let mut reader = store.reader();
    let mut checked = 0;
    loop {
        let snapshot = reader.latest();
        let found = total_energy(snapshot);
        if found != expected {
            return Err(format!(
                "version {} has {found} energy, not {expected}",
                snapshot.version()
            ));
        }
        checked += 1;
        if done.load(Ordering::Relaxed) {
            return Ok(checked);
        }
        thread::sleep(Duration::from_millis(1));
    }
}

/// Starts a recording, in which types have the names below. Encoding runs on its own thread.
fn start_saving(path: String) -> Result<BackgroundRecorder, FileError> {
    let mut registry = Registry::new();
    registry.register::<Position>("position")?;
    registry.register::<Velocity>("velocity")?;
    registry.register::<Energy>("energy")?;
    registry.register::<DiesAt>("dies_at")?;
    registry.register::<Pond>("pond")?;
    Recorder::create(&registry, path)?.into_background(8)
}

/// Runs the simulation and publishes each tick. The returned replay can reproduce any tick.
fn simulate(store: &Store, mut recorder: Option<BackgroundRecorder>) -> Result<Replay, Failure> {
    let mut replay = Replay::new(schedule(), store.snapshot().world().clone());
    let start = Instant::now();
    for tick in 1..=TICKS {
        // A version is a value. Keeping or publishing one copies nothing.
        let world = replay.advance(())?;
        store.publish(world.clone());
        if let Some(recorder) = &mut recorder {
            let mut frame = Frame::new(tick, world.clone());
            if tick % LIFESPAN == 0 {
                frame.label = format!("generation {}", tick / LIFESPAN + 1);
            }
            recorder.record_frame(frame)?;
        }
        if tick % (TICKS / 5) == 0 {
            println!("  tick {tick:>4} of {TICKS}: {} cells", world.len());
        }
    }
    println!("  {:.2?} per tick, published and kept", start.elapsed() / TICKS as u32);
    println!("  all {TICKS} ticks are in reach, for {} kB", replay.heap_bytes() / 1000);
    if let Some(recorder) = recorder {
        recorder.finish()?.close()?;
    }
    Ok(replay)
}

/// The first cell that moves faster along x than any cell is born with.
fn too_fast(world: &World) -> Option<EntityId> {
    let mut cells = world.query::<(EntityId, &Velocity)>();
    cells.find(|(_, velocity)| velocity.0[0] > 1.0).map(|(id, _)| id)
}

/// Returns the tick at which a cell first went too fast, and that cell. Prints the system at fault.
fn hunt(replay: &mut Replay) -> Result<(u64, EntityId), Failure> {
    let start = Instant::now();
    let found = replay.bisect(.., |world| too_fast(world).is_some())?;
    let Bisection::Found { last_good, first_bad } = found else {
        return Err(format!("the hunt ended with {found:?}").into());
    };
    let good = replay.at(last_good)?;
    let bad = replay.at(first_bad)?;
    let cell = too_fast(&bad).ok_or("the cell has slowed down")?;
    let cause = replay.last_change(first_bad, |world| world.get::<Velocity>(cell).copied())?;
    let system =
        cause.and_then(|change| change.system).ok_or("no system has changed the velocity")?;
    println!("A cell first goes too fast at tick {first_bad}, through the system {system:?}:");
    for difference in good.diff(&bad).differences().filter(|change| change.id() == Some(cell)) {
        println!("  {difference}");
    }
    println!("  the hunt took {:.2?}", start.elapsed());
    Ok((first_bad, cell))
}

/// Goes back on a branch, slows the cell down, and runs forward again.
fn fix(store: &Store, replay: &mut Replay, tick: u64, cell: EntityId) -> Result<(), Failure> {
    let mut branch = replay.fork();
    branch.edit(tick, |draft| {
        draft.get_mut::<Velocity>(cell).expect("the hunt found it at this tick").0[0] = 1.0;
    })?;
    if let Some(tick) = branch.find(tick.., |world| too_fast(world).is_some())? {
        return Err(format!("the branch is ill again at tick {tick}").into());
    }
    let (fixed_at, _) = replay.divergence(&mut branch)?.ok_or("the edit changed nothing")?;
    println!("A branch is fixed at tick {fixed_at}, and stays healthy up to tick {TICKS}");

    // The id allocator is part of the world, so both runs give their cells the same ids.
    // `world.entity` returns one entity with all its components, as a value.
    let ill = replay.at(TICKS)?;
    let healthy = branch.at(TICKS)?;
    for (name, world) in [("as it ran", &ill), ("fixed", &healthy)] {
        println!("  {name}: {:?}", world.entity(cell));
    }
    println!("  they differ in {} values", ill.diff(&healthy).differences().count());
    store.publish(healthy);
    Ok(())
}

fn run() -> Result<(), Failure> {
    let mut cells = 100_000;
    let mut path = None;
    let mut arguments = std::env::args().skip(1);
    while let Some(text) = arguments.next() {
        if text == "--record" {
            path = Some(arguments.next().ok_or("--record needs the name of a file")?);
        } else if let Ok(count @ 1..=MAX_CELLS) = text.parse::<u64>() {
            cells = count;
        } else {
            let message = format!("expected --record or from 1 to {MAX_CELLS} cells, not {text:?}");
            return Err(message.into());
        }
    }
    let recorder = path.map(start_saving).transpose()?;
    println!("Simulating {cells} cells, watched by {READERS} reader threads");
    let store = Store::new(first_world(cells));
    let done = AtomicBool::new(false);

    thread::scope(|scope| {
        let reader = || watch(&store, cells * ENERGY_PER_CELL, &done);
        let readers = [reader; READERS].map(|reader| scope.spawn(reader));
        // The simulation has its own thread, so that the readers are stopped even if it panics.
        let simulation = scope.spawn(|| {
            let mut replay = simulate(&store, recorder)?;
            let (tick, cell) = hunt(&mut replay)?;
            fix(&store, &mut replay, tick, cell)
        });
        let outcome = simulation.join();
        done.store(true, Ordering::Relaxed);
        for reader in readers {
            let checked = reader.join().map_err(|_| "a reader panicked")??;
            println!("A reader found the energy conserved in all of its {checked} snapshots");
        }
        outcome.map_err(|_| "the simulation panicked")?
    })
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
