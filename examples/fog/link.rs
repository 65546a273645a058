//! A simulated network in one direction, which delays, reorders and loses packets.

use stillframe::Seed;

const LOSS_PERCENT: u64 = 20;
/// A packet takes from 1 to this many ticks.
const LONGEST_DELAY: u64 = 5;

pub struct Link<T> {
    luck: Seed,
    /// Each packet with the tick at which it arrives.
    on_the_way: Vec<(u64, T)>,
}

impl<T> Link<T> {
    pub fn new(luck: Seed) -> Self {
        Self { luck, on_the_way: Vec::new() }
    }

    pub fn send(&mut self, tick: u64, packet: T) {
        let luck = self.luck.at(tick);
        if luck.child(0).below(100) >= LOSS_PERCENT {
            self.on_the_way.push((tick + 1 + luck.child(1).below(LONGEST_DELAY), packet));
        }
    }

    /// The packets that have arrived by `tick`.
    pub fn receive(&mut self, tick: u64) -> Vec<T> {
        let arrived = self.on_the_way.extract_if(.., |&mut (due, _)| due <= tick);
        arrived.map(|(_, packet)| packet).collect()
    }
}
