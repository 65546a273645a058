//! The three models of JuliaDynamics' ABMFrameworksComparison, at its large sizes, written from
//! its declarations. Agents act in a random order, so nearly all access is by id.
//!
//! Each model is written once, with its neighbour grid, over a [`Store`](stores::Store) of agents.

mod flocking;
mod schelling;
mod stores;
mod wolf_sheep;

use self::stores::{OnBevy, OnHecs, OnStillframe, OnVectors};
use crate::race::{Entrant, race};
use crate::report::{Report, seconds};

/// A model, set up and ready to run.
trait Model: 'static {
    const NAME: &'static str;

    fn new() -> Self;
    fn run(&mut self);
    fn digest(&mut self) -> u64;
}

pub fn run(report: &mut Report) {
    macro_rules! row {
        ($work:literal, $size:expr, $model:ident::$Model:ident) => {
            report.row_with_floor($work, $size, Some(1.0), seconds, || {
                race(vec![
                    entrant::<$model::$Model<OnStillframe>>(),
                    entrant::<$model::$Model<OnHecs>>(),
                    entrant::<$model::$Model<OnBevy<_, _, _>>>(),
                    entrant::<$model::$Model<OnVectors<_, _, _>>>(),
                ])
            });
        };
    }
    row!("flocking, 100 steps", flocking::BIRDS, flocking::Flock);
    row!("Schelling, 20 steps", schelling::AGENTS, schelling::Town);
    row!("wolf-sheep, 100 steps", wolf_sheep::ANIMALS, wolf_sheep::Meadow);
}

fn entrant<M: Model>() -> Entrant {
    Entrant::fresh(M::NAME, M::new, M::run, M::digest)
}

fn digest(numbers: impl Iterator<Item = u64>) -> u64 {
    numbers.fold(1, |hash, n| (hash ^ n).wrapping_mul(0x100_0000_01B3).rotate_left(23))
}
