//! The answers for the timeline: the ticks of a run, how much changed at each, and the stages of
//! the tick in view.
//!
//! The *page* is the viewer's code in the browser. A *stage* is the world within a tick, after one
//! system. The *base* is the world that the world in view is compared with: that of the previous
//! tick, of the previous system within the tick, or of another run.

use std::num::NonZeroU16;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::Parameters;
use super::cached_run::CachedRun;
use super::viewed_tick::ViewedTick;
use crate::debug::TickSummary;
use crate::debug::ticks::Stride;
use crate::files::{Ending, count_changes};

/// The ticks that a run has, as arithmetic progressions (*strides*). The page polls this to learn
/// of any change. `revision` rises whenever existing ticks are rewritten, as by a rollback, and
/// `rewrites` has the first tick of each recent rewrite.
pub fn overview(run: &mut CachedRun) -> Json {
    let strides = run.ticks.strides().iter().map(|&Stride { first, step, count, .. }| {
        json!({"first": first.to_string(), "step": step.to_string(), "count": count})
    });
    let rewrites = Vec::from_iter(run.rewrites.iter().map(u64::to_string));
    json!({
        "strides": Vec::from_iter(strides), "count": run.ticks.len(), "damaged": is_damaged(run),
        "revision": run.revision, "rewrites": rewrites, "problem": run.source.ending_problem(),
        "failedTick": run.source.reader.failed_tick().map(|tick| tick.to_string()),
    })
}

/// Lists the ticks one by one, with their labels and counts of changes. This is for scripts: the
/// page does not ask it. The answer's `run` changes whenever the file has had to be opened again.
pub fn ticks(run: &mut CachedRun) -> Json {
    let frames = run.summaries().into_iter().map(|TickSummary { info, .. }| {
        json!({"tick": info.tick.to_string(), "label": info.label, "changes": info.changes})
    });
    let name = Path::new(&run.source.name).file_name().map(|name| name.to_string_lossy());
    json!({
        "name": name, "frames": Vec::from_iter(frames), "damaged": is_damaged(run),
        "run": run.times_reopened,
    })
}

/// The steps of a saved undo history, or null for any other kind of run.
pub fn steps(run: &CachedRun) -> Json {
    let Some(history) = run.source.reader.history() else { return Json::Null };
    let steps = history.steps.iter().map(|(&number, step)| {
        let parent = step.parent.map(|parent| parent.to_string());
        json!({
            "tick": number.to_string(), "parent": parent, "label": step.label, "author": step.author,
            "current": history.current == number, "saved": history.saved == Some(number),
        })
    });
    steps.collect()
}

/// The bar chart of changes. The ticks are divided evenly among the bars, whose number the
/// parameter `most` limits. Each bar has the greatest count of changes among its ticks, and their
/// first label.
pub fn bars(run: &mut CachedRun, parameters: &Parameters) -> Result<Json> {
    let tick_count = run.ticks.len();
    let bar_count = tick_count.min(parameters.parse::<NonZeroU16>("most")?.get().into());
    let mut bars = vec![(0, String::new()); bar_count as usize];
    for TickSummary { info, follows_rollback } in run.summaries() {
        let index = run.ticks.count_below(info.tick);
        let bar = u128::from(index) * u128::from(bar_count) / u128::from(tick_count.max(1));
        let Some((changes, label)) = bars.get_mut(bar as usize) else { continue };
        // The first tick adds the whole world, which would dwarf the other bars. A tick that is
        // still marked `follows_rollback` has a wrong count, which `CachedRun` has yet to correct.
        if index > 0 && !follows_rollback {
            *changes = info.changes.max(*changes);
        }
        if label.is_empty() {
            *label = info.label;
        }
    }
    Ok(bars.iter().map(|(changes, label)| json!({"changes": changes, "label": label})).collect())
}

/// The label and the stages of the tick in view, and the number of its differences from the base.
/// Without a base, everything in the world counts as a change.
pub fn moment(viewed: &ViewedTick) -> Result<Json> {
    let base = viewed.base.clone().unwrap_or_default();
    Ok(json!({
        "label": viewed.frame.label,
        "stages": Vec::from_iter(viewed.frame.stages.iter().map(|stage| &stage.name)),
        "besides": Vec::from_iter(viewed.frame.stages.iter().map(|stage| stage.is_beside_previous)),
        "failure": viewed.failure.as_ref().map(|(system, message)| json!({"system": system, "message": message})),
        "otherLacksStage": viewed.other_lacks_stage,
        "changes": count_changes(&viewed.registry, [&base, &viewed.world])?,
    }))
}

fn is_damaged(run: &CachedRun) -> bool {
    matches!(run.source.reader.ending(), Some(Ending::Damaged { .. }))
}
