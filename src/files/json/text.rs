//! From bytes to text, in the encodings that editors and shells write.

use std::borrow::Cow;

use crate::reflect::{Result, invalid};

/// Fails if bytes that begin so cannot be a JSON object, in any of the encodings.
pub fn check_start(bytes: &[u8]) -> Result<()> {
    const MARKS: [u8; 5] = [0xEF, 0xBB, 0xBF, 0xFE, 0xFF];

    let mut visible =
        bytes.iter().filter(|it| **it != 0 && !it.is_ascii_whitespace() && !MARKS.contains(it));
    match visible.next() {
        _ if bytes.is_empty() => Err(invalid("the file is empty")),
        Some(b'{') => Ok(()),
        None if !bytes.starts_with(&[0, 0]) => Ok(()),
        _ => Err(invalid("it is not a Stillframe save: neither the binary form nor a JSON object")),
    }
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
