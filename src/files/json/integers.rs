//! Protects integers of over 64 bits from `serde_json`, which would round them to floats.

use std::borrow::Cow;

/// An integer with fewer digits always fits an `i64`, so shorter words are not examined.
const MIN_DIGITS: usize = 19;

/// Rewrites each integer that `serde_json` would round as `{"$int": "…"}`. Line numbers do not
/// change. An integer is noticed only at the byte after it, so one at the very end of the text is
/// missed. A save ends in `}`, and any other caller must append a space.
pub fn escape_long_integers(text: &str) -> Cow<'_, str> {
    let mut escaped = String::new();
    // The text before this position has been copied to `escaped`.
    let mut copied = 0;
    let mut is_quoted = false;
    let mut follows_backslash = false;
    let mut word_start = 0;
    for (at, byte) in text.bytes().enumerate() {
        // A word is a run of these bytes outside a string: a number, `true`, `false` or `null`.
        if !is_quoted && (byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)) {
            continue;
        }
        if at - word_start >= MIN_DIGITS && would_be_rounded(&text[word_start..at]) {
            let before = &text[copied..word_start];
            let digits = &text[word_start..at];
            escaped.extend([before, r#"{"$int": ""#, digits, r#""}"#]);
            copied = at;
        }
        is_quoted ^= byte == b'"' && !follows_backslash;
        follows_backslash = byte == b'\\' && !follows_backslash;
        word_start = at + 1;
    }
    if copied == 0 { text.into() } else { (escaped + &text[copied..]).into() }
}

/// Whether `word` is an integer of over 64 bits, which `serde_json` would turn into a float. The
/// exception is an integer of over 128 bits that is exactly how some float prints.
fn would_be_rounded(word: &str) -> bool {
    let digits = word.strip_prefix('-').unwrap_or(word);
    let is_integer = digits.bytes().all(|byte| byte.is_ascii_digit());
    if !is_integer || word.parse::<u64>().is_ok() || word.parse::<i64>().is_ok() {
        return false;
    }
    // No integer type goes beyond 128 bits. But some programs print a large float without a point,
    // so leave the word alone if it is exactly how a float prints.
    let is_float = |x: f64| x.to_string() == word || format!("{x:.0}") == word;
    word.parse::<u128>().is_ok()
        || word.parse::<i128>().is_ok()
        || !word.parse().is_ok_and(is_float)
}
