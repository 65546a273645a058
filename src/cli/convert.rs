//! The `convert` command, which writes one tick of a file as a save, or a range of ticks as a new
//! recording.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::arguments::ConvertArgs;
use super::output::{Output, report, with_progress};
use super::unfinished::create_output;
use crate::debug::Source;
use crate::files::{Format, Recorder};

/// Writes a recording if `--from` or `--to` is given. Otherwise it writes a save, whose format
/// follows from the name of the output.
pub fn convert(mut source: Source, args: &ConvertArgs, out: &mut Output) -> Result<()> {
    let is_range = args.ticks.from.is_some() || args.ticks.to.is_some();
    let ticks = if let Some(tick) = args.tick { vec![tick] } else { args.ticks.select(&source)? };
    let count = ticks.len();
    let format = Format::of(&args.output);
    ensure!(
        !is_range || format != Format::Json,
        "JSON holds one tick, not a range: choose one with --tick"
    );
    let mut file = create_output(&args.output, args.force)?;

    if is_range {
        // Only a saved replay has a log, which holds the input of each tick.
        if source.reader.has_log() {
            let name = &source.name;
            report("warning", &format!("only the worlds of {name} are converted, not its inputs"));
        }
        let mut recorder = Recorder::new(&source.registry, &mut file)?;
        for tick in with_progress(&ticks) {
            recorder.record_frame(source.frame(tick)?)?;
        }
        // Closing marks the run as finished, so the copy is closed only if the original was.
        if source.reader.is_finished() {
            recorder.close()?;
        }
    } else {
        ensure!(
            count == 1,
            "a save holds one tick, and this has {count}: choose one with --tick, \
             or write a recording with --from or --to"
        );
        let world = source.world(ticks[0])?;
        source.registry.write(&world, format, &mut file)?;
    }
    let path = args.output.display().to_string();
    file.commit().with_context(|| path.clone())?;

    let kind = if is_range { "recording" } else { "save" };
    let object =
        json!({"path": path, "kind": kind, "first_tick": ticks[0], "last_tick": ticks[count - 1]});
    out.either(&format!("wrote the {kind} {path}"), &object)
}
