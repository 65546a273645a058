//! Questions that take a pass over ticks. Each is given those, so its caller can show progress.

use anyhow::Result;

use super::printable::explained;
use super::source::Source;
use crate::reflect::fields::field;
use crate::reflect::{FieldChange, Subject, Value, field_changes};
use crate::world::World;

/// Visits each change of `subject` with its tick, and its system if stages were recorded. Returns
/// the last world.
pub fn log(
    source: &mut Source,
    subject: Subject,
    ticks: impl Iterator<Item = u64>,
    mut visit: impl FnMut(u64, Option<&str>, FieldChange) -> Result<()>,
) -> Result<World> {
    let mut last = World::new();
    for (count, tick) in ticks.enumerate() {
        if count == 0
            && let Some(before) = source.ticks(..tick).pop()
        {
            last = source.world(before)?;
        }
        let mut frame = source.frame(tick)?;
        // What the first tick of a file starts with is no system's doing.
        frame.stages.retain(|_| count > 0 || !last.is_empty());
        let stages = frame.stages.into_iter().map(|stage| (Some(stage.name), stage.world));
        for (system, world) in stages.chain([(None, frame.world)]) {
            for change in field_changes(&source.registry, [&last, &world], subject)? {
                visit(tick, system.as_deref(), change)?;
            }
            last = world;
        }
    }
    Ok(last)
}

/// Each readable tick at which one field changed, with its new value.
pub fn field_history(
    source: &mut Source,
    subject: Subject,
    component: &str,
    path: &str,
) -> Result<Vec<(u64, Option<Value>)>> {
    let (mut points, mut last) = (Vec::new(), None);
    for tick in source.ticks(..) {
        let Ok(world) = source.world(tick) else { continue };
        let values = subject.values(&source.registry, &world)?;
        let value =
            values.iter().find(|it| it.name() == component).and_then(|it| field(it.value(), path));
        let text = value.as_ref().map(Value::to_string);
        if text != last {
            points.push((tick, value));
            last = text;
        }
    }
    Ok(points)
}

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
    pub system: Option<String>,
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
        let stages = a.stages.into_iter().zip(b.stages);
        for (a, b) in stages.take_while(|(a, b)| follows_equal && a.name == b.name) {
            if differ(&a.world, &b.world)? {
                let (system, worlds) = (Some(a.name), [a.world, b.world]);
                return Ok(Some(Desync { tick, last_equal, system, worlds }));
            }
        }
        return Ok(Some(Desync { tick, last_equal, system: None, worlds: [a.world, b.world] }));
    }
    Ok(None)
}
