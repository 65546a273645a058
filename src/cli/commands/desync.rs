//! `desync`: where two runs part.

use anyhow::{Result, ensure};
use serde_json::json;
use stillframe::{Ending, Frame, Tracker, World};

use super::Verdict;
use crate::arguments::Desync;
use crate::changes::changes;
use crate::output::{Output, with_progress};
use crate::source::{REGISTRY, Source};
use crate::subject::Subject;

/// More would scroll the tick off the screen. JSON has them all.
const MOST_LINES: usize = 20;

/// One for each file. The two share no pages, so comparing worlds would cost their size each time.
struct Trackers([Tracker; 2]);

impl Trackers {
    fn differ_at(&mut self, first: &World, second: &World) -> Result<bool> {
        Ok(self.0[0].update(first)? != self.0[1].update(second)?)
    }

    /// Moves to the first worlds of a tick that differ, and returns the system that made them.
    fn find_system(&mut self, first: &Frame, second: &Frame) -> Result<Option<String>> {
        for (a, b) in first.stages.iter().zip(&second.stages).take_while(|(a, b)| a.name == b.name)
        {
            if self.differ_at(&a.world, &b.world)? {
                return Ok(Some(a.name.clone()));
            }
        }
        self.differ_at(&first.world, &second.world).map(|_| None)
    }
}

pub fn desync(arguments: &Desync, out: &mut Output) -> Result<Verdict> {
    let [mut first, mut second] =
        [Source::open(&arguments.first)?, Source::open(&arguments.second)?];
    ensure!(
        first.recording().is_some() == second.recording().is_some(),
        "one file is a save, which does not know its tick: compare it with `diff`"
    );
    let mut ticks = first.ticks(..);
    let theirs = second.ticks(..);
    ticks.retain(|tick| theirs.binary_search(tick).is_ok());
    ensure!(!ticks.is_empty(), "the two files have no tick in common");

    let empty = REGISTRY.track(&World::new())?;
    let (mut trackers, mut last_equal, mut found) = (Trackers([empty.clone(), empty]), None, None);
    for tick in with_progress(&ticks) {
        let frames = (first.frame(tick)?, second.frame(tick)?);
        if trackers.differ_at(&frames.0.world, &frames.1.world)? {
            found = Some(frames);
            break;
        }
        last_equal = Some(tick);
    }
    let Some((a, b)) = found else { return report_none([first, second], ticks.len(), out) };

    // Unless the tick before is known to be equal, no system can be blamed.
    let follows_equal = last_equal.is_some_and(|tick| tick + 1 == a.tick);
    let system = if follows_equal { trackers.find_system(&a, &b)? } else { None };
    let remark = match (&system, last_equal) {
        (Some(system), _) => format!(", after the system {system:?}"),
        (None, Some(_)) if follows_equal => String::new(),
        (None, Some(tick)) => format!(", and they were last seen equal at tick {tick}"),
        (None, None) => ", the first that both have, so they may have parted earlier".into(),
    };
    let tick = a.tick;
    out.either(
        &format!("the first difference is at tick {tick}{remark}"),
        &json!({"desync": true, "tick": tick, "system": system, "last_equal_tick": last_equal}),
    )?;
    if !out.json {
        out.text(&format!("from {} to {}:", first.path.display(), second.path.display()))?;
    }
    report_changes(tick, trackers.0.each_ref().map(Tracker::world), out)?;
    Ok(Verdict::Found)
}

fn report_none(sources: [Source; 2], ticks: usize, out: &mut Output) -> Result<Verdict> {
    let incomplete = Vec::from_iter(sources.into_iter().filter_map(|mut source| {
        (source.recording()?.ending() != Ending::Complete)
            .then(|| source.path.display().to_string())
    }));
    let remarks = incomplete.iter().map(|path| format!(", but {path} is cut or damaged"));
    out.either(
        &format!("no difference in the {ticks} ticks that both have{}", String::from_iter(remarks)),
        &json!({"desync": false, "ticks": ticks, "incomplete": incomplete}),
    )?;
    Ok(if incomplete.is_empty() { Verdict::Fine } else { Verdict::Found })
}

fn report_changes(tick: u64, [a, b]: [&World; 2], out: &mut Output) -> Result<()> {
    let only_second = b.ids().filter(|&id| !a.contains(id)).map(Subject::Id);
    let mut count = 0;
    for subject in Subject::all(a).chain(only_second) {
        for change in changes(a, b, subject)? {
            count += 1;
            if out.json || count <= MOST_LINES {
                change.print(out, "  ", json!({"tick": tick}))?;
            }
        }
    }
    if count > MOST_LINES && !out.json {
        out.text(&format!("  and {} more, which --json lists", count - MOST_LINES))?;
    }
    if count == 0 {
        let cause = if (a.id_policy(), a.guid_policy()) == (b.id_policy(), b.guid_policy()) {
            "the ids issued so far are not: look for an entity that lived for less than a tick"
        } else {
            "the policies are not"
        };
        let text = format!("  the entities are equal, but {cause}");
        out.either(&text, &json!({"tick": tick, "kind": "allocator"}))?;
    }
    Ok(())
}
