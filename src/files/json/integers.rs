//! Keeps integers of over 64 bits, which `serde_json` would round to floats.

use std::borrow::Cow;

/// The fewest digits that an integer beyond `i64` has.
const MIN_DIGITS: usize = 19;

/// Writes each such integer as an escape. Lines stay as they are.
pub fn escape_long_integers(text: &str) -> Cow<'_, str> {
    let mut escaped = String::new();
    let mut copied = 0;
    let mut is_quoted = false;
    let mut is_escaped = false;
    let mut word_start = 0;
    for (at, byte) in text.bytes().enumerate() {
        if !is_quoted && (byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)) {
            continue;
        }
        if at - word_start >= MIN_DIGITS && would_be_rounded(&text[word_start..at]) {
            let before = &text[copied..word_start];
            let digits = &text[word_start..at];
            escaped.extend([before, r#"{"$int": ""#, digits, r#""}"#]);
            copied = at;
        }
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        word_start = at + 1;
    }
    if copied == 0 { text.into() } else { (escaped + &text[copied..]).into() }
}

fn would_be_rounded(word: &str) -> bool {
    let is_integer = word.strip_prefix('-').unwrap_or(word).bytes().all(|it| it.is_ascii_digit());
    if !is_integer || word.parse::<u64>().is_ok() || word.parse::<i64>().is_ok() {
        return false;
    }
    // Beyond 128 bits it can only be a float, which some programs print without a point.
    let is_float = |x: f64| x.to_string() == word || format!("{x:.0}") == word;
    word.parse::<u128>().is_ok()
        || word.parse::<i128>().is_ok()
        || !word.parse().is_ok_and(is_float)
}
