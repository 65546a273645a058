//! `verify`: how much of a file is readable.

use anyhow::Result;
use serde_json::json;
use stillframe::{Ending, FileErrorKind};

use super::Verdict;
use crate::arguments::Verify;
use crate::output::{Output, with_progress};
use crate::source::Source;

#[derive(Default)]
struct Report {
    ticks: usize,
    readable: usize,
    /// The first and the last tick of each readable stretch.
    ranges: Vec<[u64; 2]>,
    problems: Vec<String>,
}

pub fn verify(arguments: &Verify, out: &mut Output) -> Result<Verdict> {
    let Report { ticks, readable, ranges, problems } = match Source::open(&arguments.file) {
        Ok(source) => check(source),
        Err(error) if matches!(error.kind(), FileErrorKind::Damaged | FileErrorKind::Invalid) => {
            Report { problems: vec![error.to_string()], ..Report::default() }
        }
        Err(error) => return Err(error.into()),
    };
    if out.json {
        out.object(
            &json!({"ticks": ticks, "readable": readable, "ranges": ranges, "problems": problems}),
        )?;
    } else {
        problems.iter().try_for_each(|problem| out.text(problem))?;
        let ranges =
            Vec::from_iter(ranges.iter().map(|[first, last]| format!("{first} to {last}")));
        out.text(&match readable {
            0 => "no tick is readable".into(),
            _ if problems.is_empty() => format!("all is readable: ticks {}", ranges.join(", ")),
            _ => format!(
                "{readable} of the {ticks} complete ticks are readable: {}",
                ranges.join(", ")
            ),
        })?;
    }
    Ok(if problems.is_empty() { Verdict::Fine } else { Verdict::Found })
}

fn check(mut source: Source) -> Report {
    let ticks = source.ticks(..);
    let (mut report, mut last_was_readable) =
        (Report { ticks: ticks.len(), ..Report::default() }, None);
    for tick in with_progress(&ticks) {
        let frame = source.frame(tick);
        match (&frame, report.ranges.last_mut()) {
            (Ok(_), Some([_, last])) if last_was_readable == Some(true) => *last = tick,
            (Ok(_), _) => report.ranges.push([tick, tick]),
            (Err(_), _) if last_was_readable == Some(false) => {}
            (Err(error), _) => report.problems.push(format!("{error:#}")),
        }
        report.readable += usize::from(frame.is_ok());
        last_was_readable = Some(frame.is_ok());
    }
    if let Some(recording) = source.recording() {
        if report.problems.is_empty() {
            let dropped = recording.check_blocks().err();
            report
                .problems
                .extend(dropped.map(|it| format!("in a tick that was rolled back: {it}")));
        }
        report.problems.extend(match recording.ending() {
            Ending::Complete => None,
            Ending::Cut { whole_bytes, .. } => {
                Some(format!("the file is cut, in the tick after byte {whole_bytes}"))
            }
            Ending::Damaged { whole_bytes, .. } => {
                Some(format!("the file is damaged after byte {whole_bytes}"))
            }
            other => Some(format!("the file ends badly: {other:?}")),
        });
    }
    report
}
