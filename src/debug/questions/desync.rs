//! Finds the first point at which two runs differ.
//!
//! A *stage* is the world within a tick, after one system.

use anyhow::Result;

use crate::debug::Source;
use crate::files::checksums_differ;
use crate::time::search::{self, Past};
use crate::world::World;

/// The first difference between two runs.
pub struct Desync {
    pub tick: u64,
    /// The tick that was compared just before `tick`, if there was one.
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the command reads it"))]
    pub last_equal: Option<u64>,
    /// The index and the system of the first stage that differs. It is known only if the runs
    /// were seen to be equal at `tick - 1`, and both have recorded stages.
    pub stage: Option<(usize, String)>,
    /// The world of each run after that stage, or else at the end of the tick.
    pub worlds: [World; 2],
}

/// Compares two runs by checksum at each of `ticks`, which both must have. Returns the first
/// difference, or `None` if they are equal throughout.
pub fn desync(
    [first, second]: [&mut Source; 2],
    ticks: impl Iterator<Item = u64>,
) -> Result<Option<Desync>> {
    let mut by_checksum = checksums_differ([&first.registry, &second.registry])?;
    let mut differ = |ours: &World, theirs: &World| Ok(by_checksum(ours, theirs)?);
    // The search stops at the first difference, so the tick that it took before that was equal.
    let mut latest = None;
    let mut last_equal = None;
    let ticks = ticks.inspect(|&tick| last_equal = latest.replace(tick));
    let Some((tick, diff)) = search::divergence(first, second, ticks, &mut differ)? else {
        return Ok(None);
    };

    // A system can be blamed only if both runs began this tick with equal worlds, and only as long
    // as they run the same systems.
    if last_equal.is_some_and(|last| last + 1 == tick) {
        let stages = first.frame(tick)?.stages.into_iter().zip(second.frame(tick)?.stages);
        for (index, (a, b)) in stages.take_while(|(a, b)| a.name == b.name).enumerate() {
            if differ(&a.world, &b.world)? {
                let stage = Some((index, a.name));
                return Ok(Some(Desync { tick, last_equal, stage, worlds: [a.world, b.world] }));
            }
        }
    }
    let worlds = [diff.older().clone(), diff.newer().clone()];
    Ok(Some(Desync { tick, last_equal, stage: None, worlds }))
}

// This lets `search::divergence` read the worlds of a `Source`.
impl Past for Source {
    type Error = anyhow::Error;

    fn world(&mut self, tick: u64) -> Result<World> {
        Source::world(self, tick)
    }
}
