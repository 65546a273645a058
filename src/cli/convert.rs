//! `convert`: from one file to another.

use anyhow::{Result, ensure};
use serde_json::json;

use super::arguments::Convert;
use super::output::{Output, Verdict, create, with_progress};
use crate::debug::Source;
use crate::files::{Format, Recorder};

pub fn convert(arguments: &Convert, out: &mut Output) -> Result<Verdict> {
    let Convert { input, output, tick, ticks, force } = arguments;
    let mut source = Source::open(input)?;
    let is_range = ticks.from.or(ticks.to).is_some();
    let ticks = tick.map_or_else(|| source.some_ticks(ticks.range()?), |tick| Ok(vec![tick]))?;
    let is_json = output.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
    ensure!(!(is_range && is_json), "JSON holds one tick, not a range: choose one with --tick");
    let mut file = create(output, *force)?;

    let kind = if !is_range {
        ensure!(
            ticks.len() == 1,
            "a save holds one tick, and this has {}: choose one with --tick, \
             or write a recording with --from or --to",
            ticks.len()
        );
        let format = if is_json { Format::Json } else { Format::Binary };
        let world = source.world(ticks[0])?;
        source.registry.write(&world, format, &mut file)?;
        "save"
    } else {
        let mut recorder = Recorder::new(&source.registry, &mut file)?;
        for tick in with_progress(&ticks) {
            recorder.record_frame(source.frame(tick)?)?;
        }
        "recording"
    };
    file.commit()?;
    let (path, first, last) = (output.display().to_string(), ticks[0], ticks[ticks.len() - 1]);
    let object = json!({"path": path, "kind": kind, "first_tick": first, "last_tick": last});
    out.either(&format!("wrote the {kind} {path}"), &object)?;
    Ok(Verdict::Fine)
}
