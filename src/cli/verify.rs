//! The `verify` command, which reads a whole file and reports how much of it is intact. An open
//! merge conflict counts as a problem too.

use anyhow::Result;
use serde_json::json;

use super::output::{Output, Verdict, with_progress};
use crate::debug::questions::{self, Readable};
use crate::debug::{Source, shortened};
use crate::files::{Ending, FileError};
use crate::reflect::FileErrorKind;

/// Prints each problem of a file, and the ranges of ticks that can be read.
///
/// `opened` is the result of opening the file. A file that is too damaged to open counts as a
/// finding. Any other failure to open it, such as a missing file, is an error.
pub fn verify(opened: Result<Source, FileError>, out: &mut Output) -> Result<Verdict> {
    let (total, Readable { count, ranges, problems }) = match opened {
        Ok(source) => check(source),
        Err(error) if matches!(error.kind(), FileErrorKind::Damaged | FileErrorKind::Invalid) => {
            (0, Readable { problems: vec![error.to_string()], ..Readable::default() })
        }
        Err(error) => return Err(error.into()),
    };
    problems.iter().try_for_each(|problem| out.text(problem))?;
    let spans = Vec::from_iter(ranges.iter().map(|[first, last]| format!("{first} to {last}")));
    let summary = match count {
        0 => "no tick is readable".into(),
        _ if problems.is_empty() => format!("all is readable: ticks {}", spans.join(", ")),
        _ => format!("{count} of the {total} complete ticks are readable: {}", spans.join(", ")),
    };
    let object = json!({"ticks": total, "readable": count, "ranges": ranges, "problems": problems});
    out.either(&summary, &object)?;
    Ok(if problems.is_empty() { Verdict::Fine } else { Verdict::Found })
}

/// Reads all of `source`. Returns the number of complete ticks, and which of them are readable.
fn check(mut source: Source) -> (usize, Readable) {
    let ticks = source.ticks(..);
    let mut found = questions::readable(&mut source, with_progress(&ticks));
    // A saved replay also has a log of its inputs, which is decoded here only to check it.
    if let Err(error) = source.reader.log() {
        found.problems.push(format!("in the inputs: {error}"));
    }
    // Reading the ticks skips the blocks that a rollback has replaced. If all else is intact, any
    // damage that a check of every block finds must be in one of those.
    if found.problems.is_empty()
        && let Err(error) = source.reader.check_blocks()
    {
        found.problems.push(format!("in a tick that was rolled back: {error}"));
    }
    if let Ok(world) = source.tick_or_last(None).and_then(|tick| source.world(tick)) {
        let open = world.open_conflicts().map(|conflict| shortened(&conflict.to_string()));
        found.problems.extend(open.map(|conflict| format!("a merge has left open {conflict}")));
    }
    found.problems.extend(match source.reader.ending() {
        Some(Ending::Complete) => None,
        Some(Ending::Cut { whole_bytes }) => {
            Some(format!("the file is cut, in the tick after byte {whole_bytes}"))
        }
        Some(Ending::Damaged { whole_bytes }) => {
            Some(format!("the file is damaged after byte {whole_bytes}"))
        }
        // Only a recording has an `Ending`, but a saved history can be cut too.
        None => source.ending_problem().map(|fault| format!("the file {fault}, after these steps")),
    });
    (ticks.len(), found)
}
