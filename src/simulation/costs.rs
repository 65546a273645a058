//! Measures what each system of a tick costs: its time, and the memory that it copies.

use std::time::{Duration, Instant};

use super::schedule::Schedule;
use super::system::Stopwatch;
use crate::storage::Meter;
use crate::threads::lock;
use crate::world::{Measured, Weights, World};

/// The costs of one tick, as far as it got.
#[derive(Default)]
pub struct TickCosts {
    /// This is less than the sum over the systems if some have run at once.
    pub time: Duration,
    /// In the order of their first stages. Reactions count as systems here.
    pub systems: Vec<SystemCost>,
}

pub struct SystemCost {
    pub name: String,
    pub time: Duration,
    /// How much it has added to the memory that the world does not share with the last tick's. A
    /// block counts for the first system that writes to it, since only that one copies it.
    pub bytes: usize,
}

impl<I: ?Sized> Schedule<I> {
    /// Simulates a tick as [`run_tick`](Self::run_tick) does, only to measure it. No stage is kept,
    /// so the systems copy what they do in a plain step.
    pub(crate) fn costs(
        &self,
        tick: u64,
        [previous, observed]: [&World; 2],
        input: &I,
        weights: &Weights,
    ) -> TickCosts {
        let mut meter = Meter::new(weights.0.clone());
        meter.hold(|meter| previous.measure(meter));
        let mut bytes_so_far = meter.bytes();
        let mut costs = TickCosts::default();
        let stopwatch = Stopwatch::default();
        let mut start = Instant::now();
        // Whoever reads the tick itself reports its failure.
        _ = self.run_tick(tick, previous, observed, input, Some(&stopwatch), |name, world| {
            let elapsed = start.elapsed();
            costs.time += elapsed;
            // All systems of a set have ended before its first stage, so each has its own time.
            let own_time = lock(&stopwatch).extract_if(.., |(timed, _)| timed == name).next();
            meter.hold(|meter| world.measure(meter));
            let system = costs.system(name);
            system.time += own_time.map_or(elapsed, |(_, time)| time);
            system.bytes += meter.bytes().saturating_sub(bytes_so_far);
            bytes_so_far = meter.bytes();
            meter.release(|meter| world.measure(meter));
            start = Instant::now();
        });
        costs
    }
}

impl TickCosts {
    /// The entry with this name, which is added if there is none.
    fn system(&mut self, name: &str) -> &mut SystemCost {
        let position = self.systems.iter().position(|system| system.name == name);
        let position = position.unwrap_or_else(|| {
            self.systems.push(SystemCost { name: name.into(), time: Duration::ZERO, bytes: 0 });
            self.systems.len() - 1
        });
        &mut self.systems[position]
    }
}
