//! The `desync` command, which finds the first tick at which two recordings of one run differ.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::output::{Output, Verdict, with_progress};
use crate::debug::{Source, questions};
use crate::reflect::{Registry, Subject, changed_subjects, field_changes};
use crate::world::World;

/// The most differences that are printed as text. More would scroll the line with the tick off the
/// screen. `--json` prints all of them.
const MAX_LINES: usize = 20;

/// Compares the ticks that both files have, and prints the first that differs, with its
/// differences.
pub fn desync(mut first: Source, mut second: Source, out: &mut Output) -> Result<Verdict> {
    // `ending` is `Some` only for a recording, so this refuses a recording and a save together.
    ensure!(
        first.reader.ending().is_some() == second.reader.ending().is_some(),
        "one file is a save, which does not know its tick: compare it with `diff`"
    );
    let mut ticks = first.ticks(..);
    let second_ticks = second.ticks(..);
    ticks.retain(|tick| second_ticks.binary_search(tick).is_ok());

    // A saved replay holds few worlds, but its log has hashes for the ticks between them.
    let first_log = first.reader.log().with_context(|| first.name.clone())?;
    let second_log = second.reader.log().with_context(|| second.name.clone())?;
    let logs = first_log.zip(second_log);
    let hash_mismatch = logs.as_ref().and_then(|(first, second)| first.first_hash_mismatch(second));
    ensure!(!ticks.is_empty() || hash_mismatch.is_some(), "the two files have no tick in common");
    let world_mismatch = questions::desync([&mut first, &mut second], with_progress(&ticks))?;

    // Worlds show the differing fields, so the hashes are reported only if they differ earlier.
    if let Some((tick, names)) = hash_mismatch
        && world_mismatch.as_ref().is_none_or(|mismatch| tick < mismatch.tick)
    {
        let place =
            if names.is_empty() { "ids, GUIDs or hierarchy".into() } else { names.join(", ") };
        let text = format!("the hashes of the replays first differ at tick {tick}, in {place}");
        let object = json!({
            "desync": true, "tick": tick, "system": null, "last_equal_tick": null,
            "components": names,
        });
        out.either(&text, &object)?;
        return Ok(Verdict::Found);
    }

    let Some(questions::Desync { tick, last_equal, stage, worlds }) = world_mismatch else {
        let compared = if logs.is_some() { "worlds and the hashes" } else { "ticks" };
        let mut text = format!("no difference in the {} {compared} that both have", ticks.len());
        // The lost part of an incomplete file may have differed, so such a file is a finding too.
        let mut incomplete = Vec::new();
        for source in [first, second] {
            if source.ending_problem().is_some() {
                text += &format!(", but {} is cut or damaged", source.name);
                incomplete.push(source.name);
            }
        }
        let object = json!({"desync": false, "ticks": ticks.len(), "incomplete": incomplete});
        out.either(&text, &object)?;
        return Ok(if incomplete.is_empty() { Verdict::Fine } else { Verdict::Found });
    };

    let system = stage.map(|(_, name)| name);
    let remark = match (&system, last_equal) {
        (Some(system), _) => format!(", after the system {system:?}"),
        (None, Some(last)) if last + 1 == tick => String::new(),
        (None, Some(last)) => format!(", and they were last seen equal at tick {last}"),
        (None, None) => ", the first that both have, so they may have parted earlier".into(),
    };
    out.either(
        &format!("the first difference is at tick {tick}{remark}"),
        &json!({"desync": true, "tick": tick, "system": system, "last_equal_tick": last_equal}),
    )?;
    out.text(&format!("from {} to {}:", first.name, second.name))?;
    list_changes(&first.registry, tick, &worlds, out)?;
    Ok(Verdict::Found)
}

/// Prints the differences between two worlds of `tick` whose checksums differ.
fn list_changes(registry: &Registry, tick: u64, pair: &[World; 2], out: &mut Output) -> Result<()> {
    let [first, second] = pair;
    // Resources come first, then the first world's entities, then those that only the second has.
    let mut subjects = changed_subjects(first, second);
    subjects.sort_by_key(|subject| (*subject != Subject::World, !subject.exists(first)));
    let mut count = 0;
    for subject in subjects {
        for change in field_changes(registry, [first, second], subject)? {
            count += 1;
            if out.json || count <= MAX_LINES {
                out.change(&change, "  ", json!({"tick": tick}))?;
            }
        }
    }
    if count > MAX_LINES {
        out.text(&format!("  and {} more, which --json lists", count - MAX_LINES))?;
    }
    // A checksum also covers how a world issues ids and GUIDs, which no field shows.
    if count == 0 {
        let policies = |world: &World| (world.id_policy(), world.guid_policy());
        let cause = if policies(first) == policies(second) {
            "the ids issued so far are not: look for an entity that lived for less than a tick"
        } else {
            "the policies are not"
        };
        let text = format!("  the entities are equal, but {cause}");
        out.either(&text, &json!({"tick": tick, "kind": "allocator"}))?;
    }
    Ok(())
}
