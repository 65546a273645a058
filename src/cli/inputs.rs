//! `inputs`: what a replay was given at each tick.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::arguments::Inputs;
use super::output::{Output, Verdict, tell};
use crate::debug::Input;
use crate::reflect::Limits;

pub fn inputs(arguments: &Inputs, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let mut source = Input::new(&arguments.file, limits)?.open()?;
    let range = arguments.ticks.range()?;
    let name = &source.name;
    let log = source.reader.log().with_context(|| name.clone())?;
    let log = log.with_context(|| format!("{name} has no inputs: only a saved `Replay` has"))?;
    let all = log.inputs.iter().map(|it| (it, false)).chain(log.failed.iter().map(|it| (it, true)));
    let ticks = (log.first_tick..=u64::MAX).skip(1).zip(all);
    let mut wanted = ticks.filter(|(tick, _)| range.contains(tick)).peekable();
    let first = log.first_tick;
    let last = log.last_tick();
    ensure!(
        wanted.peek().is_some(),
        "{name} has no input in that range: it starts from tick {first}, and goes to {last}"
    );
    for (tick, (input, failed)) in wanted {
        let text = format!("tick {tick}{}: {input}", if failed { " (failed)" } else { "" });
        out.either(&text, &json!({"tick": tick, "input": input, "failed": failed}))?;
    }
    if let Some(fault) = source.fault() {
        tell(
            "warning",
            &format!("{name} {fault} after tick {last}, so any later inputs are missing"),
        );
    }
    Ok(Verdict::Fine)
}
