//! The world that the viewer is timed on.

use serde::{Deserialize, Serialize};
use stillframe::{Draft, FileError, Registry, Seed};

const ENTITIES: u32 = 100_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position(pub [f32; 3]);
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Velocity(pub [f32; 3]);
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Health(pub u32);

pub fn vector(seed: Seed) -> [f32; 3] {
    [0, 1, 2].map(|axis| seed.child(axis).to_bits() as u32 as f32 / 1e7)
}

pub fn crowd() -> Result<(Registry, Draft), FileError> {
    let mut registry = Registry::new();
    let mut draft = Draft::new();
    registry.register::<Position>("position")?;
    registry.register::<Velocity>("velocity")?;
    registry.register::<Health>("health")?;
    draft.spawn_batch((0..ENTITIES).map(|n| {
        let [at, speed] = [0, 1].map(|what| vector(Seed::new(n.into()).child(what)));
        (Position(at), Velocity(speed), Health(n))
    }));
    Ok((registry, draft))
}
