//! `verify`: how much of a file is readable.

use anyhow::Result;
use serde_json::json;

use super::arguments::Verify;
use super::output::{Output, Verdict, with_progress};
use crate::debug::questions::{self, Readable};
use crate::debug::{Input, Source};
use crate::files::Ending;
use crate::reflect::{FileErrorKind, Limits};

pub fn verify(arguments: &Verify, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let (ticks, found) = match Input::new(&arguments.file, limits).and_then(|it| it.open()) {
        Ok(source) => check(source),
        Err(error) if matches!(error.kind(), FileErrorKind::Damaged | FileErrorKind::Invalid) => {
            (0, Readable { problems: vec![error.to_string()], ..Readable::default() })
        }
        Err(error) => return Err(error.into()),
    };
    let Readable { count, ranges, problems } = found;
    if out.json {
        out.object(
            &json!({"ticks": ticks, "readable": count, "ranges": ranges, "problems": problems}),
        )?;
    } else {
        problems.iter().try_for_each(|problem| out.text(problem))?;
        let ranges = ranges.iter().map(|[first, last]| format!("{first} to {last}"));
        let ranges = Vec::from_iter(ranges).join(", ");
        out.text(&match count {
            0 => "no tick is readable".into(),
            _ if problems.is_empty() => format!("all is readable: ticks {ranges}"),
            _ => format!("{count} of the {ticks} complete ticks are readable: {ranges}"),
        })?;
    }
    Ok(if problems.is_empty() { Verdict::Fine } else { Verdict::Found })
}

/// The number of complete ticks, and what is readable of them.
fn check(mut source: Source) -> (usize, Readable) {
    let ticks = source.ticks(..);
    let mut found = questions::readable(&mut source, with_progress(&ticks));
    found.problems.extend(source.reader.log().err().map(|it| format!("in the inputs: {it}")));
    if found.problems.is_empty() {
        let dropped = source.reader.check_blocks().err();
        found.problems.extend(dropped.map(|it| format!("in a tick that was rolled back: {it}")));
    }
    found.problems.extend(match source.reader.ending() {
        None | Some(Ending::Complete) => None,
        Some(Ending::Cut { whole_bytes }) => {
            Some(format!("the file is cut, in the tick after byte {whole_bytes}"))
        }
        Some(Ending::Damaged { whole_bytes }) => {
            Some(format!("the file is damaged after byte {whole_bytes}"))
        }
    });
    let is_cut = source.reader.history().is_some_and(|history| history.is_cut);
    found.problems.extend(is_cut.then(|| "the file is cut, after these steps".into()));
    (ticks.len(), found)
}
