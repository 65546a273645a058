//! From bytes to text, in the encodings that editors and shells write.

use std::borrow::Cow;

use crate::files::error::{Result, invalid};

pub const CONFLICT: &str = "this is one of git's conflict markers: settle the merge first";

/// Fails if bytes that begin so cannot be a JSON object, in any of the encodings.
pub fn check_start(bytes: &[u8]) -> Result<()> {
    const MARKS: [u8; 5] = [0xEF, 0xBB, 0xBF, 0xFE, 0xFF];
    const NO_SAVE: &str = "it is not a Stillframe save: neither the binary form nor a JSON object";

    let is_blank = |it: &&u8| **it == 0 || it.is_ascii_whitespace() || MARKS.contains(it);
    let (blank, rest) = bytes.split_at(bytes.iter().take_while(is_blank).count());
    let start = Vec::from_iter(rest.iter().take(64).copied().filter(|&byte| byte != 0));
    let cause = match start.first() {
        _ if bytes.is_empty() => return Err(invalid("the file is empty")),
        Some(b'{') => return Ok(()),
        None if !bytes.starts_with(&[0, 0]) => return Ok(()),
        _ if start.starts_with(b"<<<") => CONFLICT,
        Some(b'#' | b'/') => "it is not a Stillframe save, unless you remove its first comments",
        _ if start.starts_with(b"version http") => "it is a pointer of Git LFS: run `git lfs pull`",
        _ => advice(&start).ok_or_else(|| invalid(NO_SAVE))?,
    };
    Err(invalid(cause).at_line(Some(blank.split(|&byte| byte == b'\n').count())))
}

pub fn is_conflict_marker(line: &str) -> bool {
    ["<<<<<<<", "|||||||", "=======", ">>>>>>>"].iter().any(|marker| line.starts_with(marker))
}

/// Names what people write by habit, or an editor does, where JSON has no such thing.
pub fn advice(text: &[u8]) -> Option<&'static str> {
    let begins = |starts: &[&str]| starts.iter().any(|it| text.starts_with(it.as_bytes()));
    let known: [(&[&str], _); 4] = [
        (&["//", "/*", "#"], "JSON has no comments, and a save would lose them: remove this one"),
        (&["'", "‘", "’", "“", "”", "„"], "JSON needs straight double quotes"),
        (&["\u{A0}", "\u{200B}", "\u{3000}", "\u{FEFF}"], "this is no plain space: type it again"),
        (&["−", "–"], "this is no plain minus sign: type it again"),
    ];
    known.into_iter().find(|(starts, _)| begins(starts)).map(|(_, advice)| advice)
}

/// UTF-8 or UTF-16, with a byte-order mark or without. JSON begins with ASCII, which tells them
/// apart.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    check_start(bytes)?;
    let unit = match bytes {
        [0xFF, 0xFE, ..] | [_, 0, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] | [0, ..] => u16::from_be_bytes,
        _ => {
            let text = str::from_utf8(bytes).map_err(|error| {
                let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
                invalid("the text is not UTF-8: save it as UTF-8 or UTF-16").at_line(Some(line))
            })?;
            return Ok(text.trim_start_matches('\u{FEFF}').into());
        }
    };
    let (pairs, odd) = bytes.as_chunks();
    let text =
        char::decode_utf16(pairs.iter().copied().map(unit)).skip_while(|it| *it == Ok('\u{FEFF}'));
    match text.collect::<Result<String, _>>() {
        Ok(text) if odd.is_empty() => Ok(text.into()),
        _ => Err(invalid("the text begins as UTF-16, but is not valid as that")),
    }
}
