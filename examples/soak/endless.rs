//! Runs one endless match on a server that confirms its ticks, and sends a player's view over a
//! link that loses packets. Neither end may grow.

use std::collections::VecDeque;
use std::time::Instant;

use stillframe::{PatchReceiver, PatchSender, Projection, Replay, Seed};

use crate::herd::{Indexes, first_world, registry, show};
use crate::{Failure, ensure};

/// An input is corrected this many ticks late, and an acknowledgement takes as long.
const LAG: u64 = 8;

/// Plays until `end`, and returns the number of views that have arrived.
pub fn serve(end: Instant) -> Result<u64, Failure> {
    let registry = registry()?;
    let luck = Seed::new(7);
    let mut replay = Replay::new(Indexes::new().schedule(), first_world(luck));
    let mut projection = Projection::new();
    let mut sender = PatchSender::new(&registry);
    let mut receiver = PatchReceiver::new(&registry);
    let mut acknowledgements = VecDeque::from([0; LAG as usize]);
    let mut arrived = 0;
    while Instant::now() < end {
        let world = replay.advance(0)?;
        let tick = replay.last_tick();
        if tick > LAG {
            replay.set_input(tick - LAG, luck.at(tick).below(256) as u8)?;
            replay.confirm(tick - LAG)?;
        }
        let view = projection.update(&world, |visible| show(&world, visible));
        let patch = sender.send(&view)?;
        if luck.child(tick).below(4) > 0 {
            receiver.receive(&patch)?;
            ensure(*receiver.world() == view, "a client's world is not the server's view")?;
            arrived += 1;
        }
        acknowledgements.push_back(receiver.acknowledgement());
        sender.acknowledge(acknowledgements.pop_front().unwrap_or(0));
    }
    Ok(arrived)
}
