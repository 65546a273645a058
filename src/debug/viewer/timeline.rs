//! What the timeline shows: the ticks of a run, how much changed at each, and the stages of one.

use std::num::NonZeroU16;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::parameters::Parameters;
use super::run::Run;
use super::sight::Sight;
use crate::debug::reader::Summary;
use crate::files::{Ending, count_changes};
use crate::world::World;

pub fn run(run: &Run) -> Json {
    let strides = run.ticks.strides().iter().map(
        |it| json!({"first": it.first.to_string(), "step": it.step.to_string(), "count": it.count}),
    );
    json!({
        "strides": Vec::from_iter(strides), "count": run.ticks.len(), "damaged": is_damaged(run),
        "revision": run.revision, "rewrites": Vec::from_iter(run.rewrites.iter().map(u64::to_string)),
    })
}

/// Every tick, for scripts.
pub fn ticks(run: &mut Run) -> Json {
    let frames = run.summaries().into_iter().map(|Summary { info, .. }| {
        json!({"tick": info.tick.to_string(), "label": info.label, "changes": info.changes})
    });
    let name = Path::new(&run.source.name).file_name().map(|name| name.to_string_lossy());
    json!({"name": name, "frames": Vec::from_iter(frames), "damaged": is_damaged(run), "run": run.replaced})
}

/// Null unless it is a history.
pub fn steps(run: &Run) -> Json {
    let Some(history) = run.source.reader.history() else { return Json::Null };
    let steps = history.steps.iter().map(|(&number, step)| {
        json!({
            "tick": number.to_string(), "parent": step.parent.map(|it| it.to_string()), "label": step.label,
            "current": history.current == number, "saved": history.saved == Some(number),
        })
    });
    steps.collect()
}

/// The ticks in at most so many even parts, each with its most changes and its first label.
pub fn bars(run: &mut Run, asked: &Parameters) -> Result<Json> {
    let len = run.ticks.len();
    let most = asked.parse::<NonZeroU16>("most")?;
    let mut bars = vec![(0, String::new()); len.min(most.get().into()) as usize];
    let count = bars.len() as u128;
    for Summary { info, follows_rollback } in run.summaries() {
        let place = run.ticks.place(info.tick);
        let at = u128::from(place) * count / u128::from(len.max(1));
        let Some((changes, label)) = bars.get_mut(at as usize) else { continue };
        // The first tick brings the whole world, which would dwarf the others.
        if place > 0 && !follows_rollback {
            *changes = info.changes.max(*changes);
        }
        if label.is_empty() {
            *label = info.label;
        }
    }
    Ok(bars.iter().map(|(changes, label)| json!({"changes": changes, "label": label})).collect())
}

pub fn moment(sight: &Sight) -> Result<Json> {
    let worlds = [sight.base().unwrap_or(&World::new()).clone(), sight.world().clone()];
    Ok(json!({
        "label": sight.frame.label,
        "stages": Vec::from_iter(sight.frame.stages.iter().map(|it| &it.name)),
        "changes": count_changes(&sight.registry, worlds.each_ref())?,
    }))
}

fn is_damaged(run: &Run) -> bool {
    matches!(run.source.reader.ending(), Some(Ending::Damaged { .. }))
}
