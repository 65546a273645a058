//! Questions about whole runs: how much can be read, and where two part.

use anyhow::Result;

use crate::debug::messages::explained;
use crate::debug::source::Source;
use crate::world::World;

/// How many ticks can be read.
#[derive(Default)]
pub struct Readable {
    pub count: usize,
    /// The first and the last tick of each readable stretch.
    pub ranges: Vec<[u64; 2]>,
    /// Why each stretch between those cannot be read.
    pub problems: Vec<String>,
}

pub fn readable(source: &mut Source, ticks: impl Iterator<Item = u64>) -> Readable {
    let (mut found, mut last_was_readable) = (Readable::default(), None);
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
    pub last_equal: Option<u64>,
    /// Known only if the tick just before is equal, and stages were recorded.
    pub stage: Option<(usize, String)>,
    /// The first worlds of that tick that differ.
    pub worlds: [World; 2],
}

pub fn desync(
    [first, second]: [&mut Source; 2],
    ticks: impl Iterator<Item = u64>,
) -> Result<Option<Desync>> {
    // The two runs share no pages, so comparing their worlds would cost their size each time.
    let (empty, mut last_equal) = (World::new(), None);
    let [mut ours, mut theirs] = [first.registry.track(&empty)?, second.registry.track(&empty)?];
    let mut differ = |a: &World, b: &World| anyhow::Ok(ours.update(a)? != theirs.update(b)?);
    for tick in ticks {
        let (a, b) = (first.frame(tick)?, second.frame(tick)?);
        if !differ(&a.world, &b.world)? {
            last_equal = Some(tick);
            continue;
        }
        let follows_equal = last_equal.is_some_and(|last| last + 1 == tick);
        let stages = a.stages.into_iter().zip(b.stages).enumerate();
        for (at, (a, b)) in stages.take_while(|(_, (a, b))| follows_equal && a.name == b.name) {
            if differ(&a.world, &b.world)? {
                let (stage, worlds) = (Some((at, a.name)), [a.world, b.world]);
                return Ok(Some(Desync { tick, last_equal, stage, worlds }));
            }
        }
        return Ok(Some(Desync { tick, last_equal, stage: None, worlds: [a.world, b.world] }));
    }
    Ok(None)
}
