//! `desync`: where two runs part.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::arguments::Desync;
use super::output::{Output, Verdict, with_progress};
use crate::debug::{Input, Source, questions};
use crate::files::Ending;
use crate::reflect::{Limits, Registry, Subject, changed_subjects, field_changes};
use crate::world::World;

/// More would scroll the tick off the screen. JSON has them all.
const MAX_LINES: usize = 20;

pub fn desync(arguments: &Desync, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let [mut first, mut second] = [
        Input::new(&arguments.first, limits)?.open()?,
        Input::new(&arguments.second, limits)?.open()?,
    ];
    ensure!(
        first.reader.ending().is_some() == second.reader.ending().is_some(),
        "one file is a save, which does not know its tick: compare it with `diff`"
    );
    let mut ticks = first.ticks(..);
    let theirs = second.ticks(..);
    ticks.retain(|tick| theirs.binary_search(tick).is_ok());
    let [a, b] =
        [&mut first, &mut second].map(|it| it.reader.log().with_context(|| it.name.clone()));
    let logs = a?.zip(b?);
    let parting = logs.as_ref().and_then(|(a, b)| a.parting(b));
    ensure!(!ticks.is_empty() || parting.is_some(), "the two files have no tick in common");

    let found = questions::desync([&mut first, &mut second], with_progress(&ticks))?;
    if let Some((tick, names)) = parting.filter(|it| found.as_ref().is_none_or(|by| it.0 < by.tick))
    {
        let place =
            if names.is_empty() { "ids, GUIDs or hierarchy".into() } else { names.join(", ") };
        out.either(
            &format!("the hashes of the replays first differ at tick {tick}, in {place}"),
            &json!({
                "desync": true, "tick": tick, "system": null, "last_equal_tick": null,
                "components": names,
            }),
        )?;
        return Ok(Verdict::Found);
    }
    let Some(questions::Desync { tick, last_equal, stage, worlds }) = found else {
        return report_none([first, second], ticks.len(), logs.is_some(), out);
    };
    let system = stage.map(|(_, name)| name);
    let remark = match (&system, last_equal) {
        (Some(system), _) => format!(", after the system {system:?}"),
        (None, Some(last)) if last + 1 == tick => String::new(),
        (None, Some(tick)) => format!(", and they were last seen equal at tick {tick}"),
        (None, None) => ", the first that both have, so they may have parted earlier".into(),
    };
    out.either(
        &format!("the first difference is at tick {tick}{remark}"),
        &json!({"desync": true, "tick": tick, "system": system, "last_equal_tick": last_equal}),
    )?;
    if !out.json {
        out.text(&format!("from {} to {}:", first.name, second.name))?;
    }
    report_changes(&first.registry, tick, &worlds, out)?;
    Ok(Verdict::Found)
}

fn report_none(
    sources: [Source; 2],
    ticks: usize,
    are_replays: bool,
    out: &mut Output,
) -> Result<Verdict> {
    let is_incomplete = |it: &Source| it.reader.ending().is_some_and(|it| it != Ending::Complete);
    let incomplete = Vec::from_iter(sources.into_iter().filter(is_incomplete).map(|it| it.name));
    let remarks = incomplete.iter().map(|path| format!(", but {path} is cut or damaged"));
    let compared = if are_replays { "worlds and the hashes" } else { "ticks" };
    out.either(
        &format!(
            "no difference in the {ticks} {compared} that both have{}",
            String::from_iter(remarks)
        ),
        &json!({"desync": false, "ticks": ticks, "incomplete": incomplete}),
    )?;
    Ok(if incomplete.is_empty() { Verdict::Fine } else { Verdict::Found })
}

fn report_changes(
    registry: &Registry,
    tick: u64,
    [a, b]: &[World; 2],
    out: &mut Output,
) -> Result<()> {
    let mut subjects = changed_subjects(a, b);
    let mut count = 0;
    subjects.sort_by_key(|it| (*it != Subject::World, !it.exists(a)));
    for subject in subjects {
        for change in field_changes(registry, [a, b], subject)? {
            count += 1;
            if out.json || count <= MAX_LINES {
                out.change(&change, "  ", json!({"tick": tick}))?;
            }
        }
    }
    if count > MAX_LINES && !out.json {
        out.text(&format!("  and {} more, which --json lists", count - MAX_LINES))?;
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
