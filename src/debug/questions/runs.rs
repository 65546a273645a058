//! Questions about whole runs: how much can be read, and where two part.

use anyhow::Result;

#[cfg(feature = "cli")]
use crate::debug::messages::explained;
use crate::debug::source::Source;
use crate::files::checksums_differ;
use crate::time::search;
use crate::world::World;

/// How many ticks can be read.
#[derive(Default)]
#[cfg(feature = "cli")]
pub struct Readable {
    pub count: usize,
    /// The first and the last tick of each readable stretch.
    pub ranges: Vec<[u64; 2]>,
    /// Why each stretch between those cannot be read.
    pub problems: Vec<String>,
}

#[cfg(feature = "cli")]
pub fn readable(source: &mut Source, ticks: impl Iterator<Item = u64>) -> Readable {
    let mut found = Readable::default();
    let mut last_was_readable = None;
    for tick in ticks {
        let frame = source.frame(tick);
        match (&frame, found.ranges.last_mut()) {
            (Ok(_), Some([_, last])) if last_was_readable == Some(true) => *last = tick,
            (Ok(_), _) => found.ranges.push([tick, tick]),
            (Err(_), _) if last_was_readable == Some(false) => {}
            (Err(error), _) => found.problems.push(explained(error)),
        }
        found.count += usize::from(frame.is_ok());
        last_was_readable = Some(frame.is_ok());
    }
    found
}

/// Where two runs part.
pub struct Desync {
    pub tick: u64,
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the command reads it"))]
    pub last_equal: Option<u64>,
    /// Known only if the tick just before is equal, and stages were recorded.
    pub stage: Option<(usize, String)>,
    /// The first worlds of that tick that differ.
    pub worlds: [World; 2],
}

/// Finds the first of these ticks at which two runs differ, and the first stage of it if it can.
pub fn desync(
    [first, second]: [&mut Source; 2],
    ticks: impl Iterator<Item = u64>,
) -> Result<Option<Desync>> {
    let mut by_checksum = checksums_differ([&first.registry, &second.registry])?;
    let mut differ = |ours: &World, theirs: &World| Ok(by_checksum(ours, theirs)?);
    // The last two ticks that were compared.
    let mut compared = [None, None];
    let ticks = ticks.inspect(|&tick| compared = [compared[1], Some(tick)]);
    let Some((tick, diff)) = search::divergence(first, second, ticks, &mut differ)? else {
        return Ok(None);
    };
    let last_equal = compared[0];

    // A stage is to blame only if the tick began alike in both runs.
    if last_equal.is_some_and(|last| last + 1 == tick) {
        let stages = first.frame(tick)?.stages.into_iter().zip(second.frame(tick)?.stages);
        for (at, (a, b)) in stages.take_while(|(a, b)| a.name == b.name).enumerate() {
            if differ(&a.world, &b.world)? {
                let stage = Some((at, a.name));
                return Ok(Some(Desync { tick, last_equal, stage, worlds: [a.world, b.world] }));
            }
        }
    }
    let worlds = [diff.older().clone(), diff.newer().clone()];
    Ok(Some(Desync { tick, last_equal, stage: None, worlds }))
}
