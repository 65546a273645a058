//! Decodes the bytes of a JSON save to text, and gives advice on text that is not JSON.

use std::borrow::Cow;

use encoding_rs::UTF_8;

use crate::files::error::{Result, invalid};

/// The message for a file in which git has left a merge conflict.
pub const CONFLICT: &str = "this is one of git's conflict markers: settle the merge first";

/// Decodes a file as UTF-8, or as UTF-16 if its byte-order mark says so. Fails if the text is
/// malformed or cannot be a JSON object.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    check_first_token(&text)?;
    if is_malformed {
        // Decode again, up to the first malformed byte. A search for U+FFFD in `text` would not
        // do, since a valid file may hold that character.
        let mut valid_start = String::with_capacity(text.len());
        let mut decoder = UTF_8.new_decoder();
        _ = decoder.decode_to_string_without_replacement(bytes, &mut valid_start, true);
        let cause = format!("the text is not {}: save it as UTF-8", encoding.name());
        return Err(invalid(cause).at_line(Some(valid_start.split('\n').count())));
    }
    Ok(text)
}

/// Fails if a file that begins with these bytes cannot be a JSON object.
pub fn check_start(start: &[u8]) -> Result<()> {
    let (text, ..) = UTF_8.decode(start);
    // The bytes may end in the middle of a character.
    match text.strip_suffix(char::REPLACEMENT_CHARACTER) {
        Some("") => Ok(()),
        whole_characters => check_first_token(whole_characters.unwrap_or(&text)),
    }
}

/// Fails unless the text begins with `{` or is all whitespace. The error guesses what it is
/// instead.
fn check_first_token(text: &str) -> Result<()> {
    const NO_SAVE: &str = "it is not a Stillframe save: neither the binary form nor a JSON object";

    let start = text.trim_ascii_start();
    let cause = match start.chars().next() {
        _ if text.is_empty() => return Err(invalid("the file is empty")),
        Some('{') | None => return Ok(()),
        Some('#' | '/') => "it is not a Stillframe save, unless you remove its first comments",
        // One zero byte suggests UTF-16, but two suggest binary data.
        _ if start.starts_with("\0\0") => return Err(invalid(NO_SAVE)),
        _ if start.starts_with("<<<") => CONFLICT,
        _ if start.starts_with("version http") => "it is a pointer of Git LFS: run `git lfs pull`",
        _ => advice(start.as_bytes()).ok_or_else(|| invalid(NO_SAVE))?,
    };
    let blank = &text[..text.len() - start.len()];
    Err(invalid(cause).at_line(Some(blank.split('\n').count())))
}

/// Whether a line is one of those with which git marks a merge conflict.
pub fn is_conflict_marker(line: &str) -> bool {
    ["<<<<<<<", "|||||||", "=======", ">>>>>>>"].iter().any(|marker| line.starts_with(marker))
}

/// Advice for text that begins with something that JSON lacks, but that people type by habit or
/// editors insert: a comment, a typographic quote, and so on.
pub fn advice(text: &[u8]) -> Option<&'static str> {
    let begins = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start.as_bytes()));
    let known: [(&[&str], _); 5] = [
        (&["//", "/*", "#"], "JSON has no comments, and a save would lose them: remove this one"),
        (&["'", "‘", "’", "“", "”", "„"], "JSON needs straight double quotes"),
        (&["\u{A0}", "\u{200B}", "\u{3000}", "\u{FEFF}"], "this is no plain space: type it again"),
        (&["−", "–"], "this is no plain minus sign: type it again"),
        (&["\0"], "this is a zero byte, as in UTF-16 without a byte-order mark: save it as UTF-8"),
    ];
    known.into_iter().find(|(starts, _)| begins(starts)).map(|(_, advice)| advice)
}
