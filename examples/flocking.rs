//! Birds in a plane whose edges wrap around. Each bird steers towards its neighbours, away from
//! those that are too close, and in the direction in which its neighbours fly.
//!
//! A `SpatialIndex` finds the neighbours. It works for any version of the world, so going back in
//! time needs no extra code.
//!
//!     cargo run --release --example flocking

use stillframe::{Draft, EntityId, Schedule, Seed, SpatialIndex, StepError, World};

const BIRDS: u64 = 400;
const SIZE: [f64; 2] = [240.0, 120.0];
const SIGHT: f64 = 12.0;
const TOO_CLOSE: f64 = 3.0;
const TICKS: u64 = 300;

#[derive(Clone, Debug, PartialEq)]
struct Position([f64; 2]);

/// The direction of flight, as a vector of length 1.
#[derive(Clone, Debug, PartialEq)]
struct Heading([f64; 2]);

/// Birds at random positions, with random headings.
fn hatch(seed: Seed) -> World {
    let birds = (0..BIRDS).map(|n| {
        let draw = |purpose| seed.child(n).child(purpose).to_bits() as f64 / u64::MAX as f64;
        let position = Position([draw(0) * SIZE[0], draw(1) * SIZE[1]]);
        (position, Heading(unit([draw(2) - 0.5, draw(3) - 0.5])))
    });
    let mut draft = Draft::new();
    draft.spawn_batch(birds);
    draft.finish()
}

fn schedule() -> Schedule {
    let index = SpatialIndex::new(SIGHT, |position: &Position| position.0).wrapping(SIZE);
    Schedule::new()
        .system("steer", move |draft, _| {
            // Read the other birds from a snapshot, so that all birds turn at the same time.
            let before = draft.snapshot();
            let neighbours = index.of(&before);
            let headings = before.view::<Heading>();
            for (id, position, heading) in draft.query_mut::<(EntityId, &Position, &mut Heading)>()
            {
                let mut urge = [0.0; 2];
                let mut seen = 0_u32;
                for other in neighbours.within(position.0, SIGHT).filter(|other| other.id != id) {
                    let pull = if other.distance() < TOO_CLOSE { -0.5 } else { 0.01 };
                    urge = add(urge, other.offset, pull);
                    if let Some(other_heading) = headings.get(other.id) {
                        urge = add(urge, other_heading.0, 0.3);
                    }
                    seen += 1;
                }
                heading.0 = unit(add(heading.0, urge, 1.0 / f64::from(seen.max(1))));
            }
            Ok(())
        })
        .system("fly", |draft, _| {
            for (position, heading) in draft.query_mut::<(&mut Position, &Heading)>() {
                let moved = add(position.0, heading.0, 1.0);
                position.0 = [0, 1].map(|axis| moved[axis].rem_euclid(SIZE[axis]));
            }
            Ok(())
        })
}

/// Returns `sum + vector * factor`.
fn add(sum: [f64; 2], vector: [f64; 2], factor: f64) -> [f64; 2] {
    [sum[0] + vector[0] * factor, sum[1] + vector[1] * factor]
}

fn length([x, y]: [f64; 2]) -> f64 {
    (x * x + y * y).sqrt()
}

fn unit(vector: [f64; 2]) -> [f64; 2] {
    vector.map(|coordinate| coordinate / length(vector))
}

/// The length of the mean heading: 1 if all birds fly the same way, and near 0 if they scatter.
fn order(world: &World) -> f64 {
    let headings = world.query::<&Heading>();
    length(headings.fold([0.0; 2], |mean, heading| add(mean, heading.0, 1.0 / BIRDS as f64)))
}

/// Draws the world as text, with an arrow for each bird.
fn picture(world: &World) -> String {
    let mut rows = [[' '; 72]; 18];
    for (Position([x, y]), Heading([dx, dy])) in world.query::<(&Position, &Heading)>() {
        let (arrows, way) = if dx.abs() > dy.abs() { (['<', '>'], dx) } else { (['^', 'v'], dy) };
        let row = &mut rows[(y / SIZE[1] * 18.0) as usize % 18];
        row[(x / SIZE[0] * 72.0) as usize % 72] = arrows[usize::from(*way > 0.0)];
    }
    rows.map(|row| format!("|{}|", String::from_iter(row))).join("\n")
}

fn main() -> Result<(), StepError> {
    let schedule = schedule();
    let mut past = vec![hatch(Seed::new(1))];
    for tick in 1..=TICKS {
        past.push(schedule.step(tick, &past[past.len() - 1], &())?.world);
    }
    for (tick, world) in past.iter().enumerate().step_by(TICKS as usize / 2) {
        println!("tick {tick}: order {:.2}\n{}\n", order(world), picture(world));
    }
    assert!(order(&past[0]) < 0.1 && order(&past[TICKS as usize]) > 0.3);

    // Go back to tick 100 and simulate again, with an index that last saw the final tick.
    let mut world = past[100].clone();
    for tick in 101..=TICKS {
        world = schedule.step(tick, &world, &())?.world;
    }
    assert_eq!(world, past[TICKS as usize]);
    println!("From tick 100, the same index leads to the same flock again.");
    Ok(())
}

#[test]
fn a_flock_forms_and_forms_again() {
    main().unwrap();
}
