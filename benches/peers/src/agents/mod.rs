//! The three models of JuliaDynamics' ABMFrameworksComparison, at its large sizes, written from
//! its declarations.
//!
//! Each file has a model's rules, and the model on Stillframe. The peers run the same rules from
//! the same seeds, with grids that are written [by hand](by_hand).

mod by_hand;
mod flocking;
mod schelling;
mod wolf_sheep;

use fastrand::Rng;
use stillframe::Seed;

use self::by_hand::{OnBevy, OnDraft, OnHecs, OnVectors};
use crate::race::{Entrant, race};
use crate::report::{Report, seconds};

const SEED: Seed = Seed::new(1);

/// A model, set up and ready to run.
trait Model: 'static {
    const NAME: &'static str = "Stillframe";

    fn new() -> Self;
    fn step(&mut self, tick: u64);
    /// The sum of a [`digest`] of each agent.
    fn digest(&mut self) -> u64;
}

pub fn run(report: &mut Report) {
    macro_rules! row {
        ($work:literal, $target:expr, $model:ident::$Model:ident, $Ours:ty) => {
            report.row_with_floor($work, $model::AGENTS, Some($target), seconds, || {
                race(vec![
                    entrant::<$Ours>($model::STEPS),
                    entrant::<by_hand::$Model<OnHecs>>($model::STEPS),
                    entrant::<by_hand::$Model<OnBevy<_, _, _>>>($model::STEPS),
                    entrant::<by_hand::$Model<OnVectors<_, _, _>>>($model::STEPS),
                ])
            });
        };
    }
    row!("flocking, 100 steps", 1.2, flocking::Flock, flocking::Flock);
    row!("flocking, with the peers' grid", 1.2, flocking::Flock, by_hand::Flock<OnDraft>);
    row!("Schelling, 20 steps", 1.2, schelling::Town, schelling::Town);
    row!("wolf-sheep, 100 steps", 1.5, wolf_sheep::Meadow, wolf_sheep::Meadow);
    row!("wolf-sheep, with the peers' grid", 1.5, wolf_sheep::Meadow, by_hand::Meadow<OnDraft>);
}

fn entrant<M: Model>(steps: u64) -> Entrant {
    let run = move |model: &mut M| (1..=steps).for_each(|tick| model.step(tick));
    let digest =
        |model: &mut M| Some(model.digest()).filter(|&digest| digest != 0).expect("none is left");
    Entrant::fresh(M::NAME, M::new, run, digest)
}

/// What an agent draws from at one tick.
#[inline]
fn dice(seed: &Seed, tick: u64) -> Rng {
    Rng::with_seed(seed.at(tick).to_bits())
}

/// Of 32 bits, so that sums do not overflow.
fn digest<const N: usize>(seed: &Seed, numbers: [u64; N]) -> u64 {
    numbers.into_iter().fold(*seed, Seed::child).to_bits() >> 32
}
