use serde::{Deserialize, Serialize};
use stillframe::{Draft, Seed, World};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub x: i32,
    pub y: i32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Energy(pub u32);

/// A hundred rabbits in the middle of a meadow of 100 by 100.
pub fn meadow() -> World {
    let mut draft = Draft::new();
    for n in 0..100 {
        draft.spawn((Position { x: 50, y: 50 }, Energy(500), Seed::new(n)));
    }
    draft.finish()
}

use stillframe::{Schedule, SystemResult, Tick};

/// The input of a tick: how far the wind blows each rabbit along x.
pub type Wind = i32;

fn hop(draft: &mut Draft, tick: &Tick<Wind>) -> SystemResult {
    for (position, energy, seed) in draft.query_mut::<(&mut Position, &mut Energy, &Seed)>() {
        // A random step from -2 to 2, drawn separately for each rabbit, tick and axis.
        let step = |axis| seed.at(tick.number).child(axis).below(5) as i32 - 2;
        position.x += step(0) + tick.input;
        position.y += step(1);
        energy.0 = energy.0.saturating_sub(1);
    }
    Ok(())
}

/// A rabbit that leaves on one side comes back on the other.
fn wrap(draft: &mut Draft, _: &Tick<Wind>) -> SystemResult {
    for position in draft.query_mut::<&mut Position>() {
        position.x %= 100;
        position.y %= 100;
    }
    Ok(())
}

pub fn rules() -> Schedule<Wind> {
    Schedule::new().system("hop", hop).system("wrap", wrap)
}
