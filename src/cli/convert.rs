//! `convert`: from one file to another.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::arguments::Convert;
use super::output::{Output, Verdict, tell, with_progress};
use super::unfinished::create;
use crate::debug::Input;
use crate::files::{Format, Recorder};
use crate::reflect::Limits;

pub fn convert(arguments: &Convert, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let Convert { input, output, tick, ticks, force } = arguments;
    let mut source = Input::new(input, limits)?.open()?;
    let is_range = ticks.from.or(ticks.to).is_some();
    let ticks = tick.map_or_else(|| ticks.of(&source), |tick| Ok(vec![tick]))?;
    let format = Format::of(output);
    ensure!(
        !is_range || format != Format::Json,
        "JSON holds one tick, not a range: choose one with --tick"
    );
    let mut file = create(output, *force)?;

    let kind = if !is_range {
        ensure!(
            ticks.len() == 1,
            "a save holds one tick, and this has {}: choose one with --tick, \
             or write a recording with --from or --to",
            ticks.len()
        );
        let world = source.world(ticks[0])?;
        source.registry.write(&world, format, &mut file)?;
        "save"
    } else {
        if source.reader.log().is_ok_and(|log| log.is_some()) {
            tell(
                "warning",
                &format!("only the worlds of {} are converted, not its inputs", source.name),
            );
        }
        let mut recorder = Recorder::new(&source.registry, &mut file)?;
        for tick in with_progress(&ticks) {
            recorder.record_frame(source.frame(tick)?)?;
        }
        if source.reader.is_finished() {
            recorder.close()?;
        }
        "recording"
    };
    file.commit().with_context(|| output.display().to_string())?;
    let path = output.display().to_string();
    let first = ticks[0];
    let last = ticks[ticks.len() - 1];
    let object = json!({"path": path, "kind": kind, "first_tick": first, "last_tick": last});
    out.either(&format!("wrote the {kind} {path}"), &object)?;
    Ok(Verdict::Fine)
}
