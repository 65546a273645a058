//! Makes untrusted text, such as a name from a file, safe to print on a terminal.

/// Replaces control characters and bidirectional overrides with escapes such as `\u001b`.
///
/// JSON has the same escapes, so a JSON string keeps its meaning.
pub fn printable(text: &str) -> String {
    let is_bidi = |letter| matches!(letter, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() || is_bidi(letter) {
            safe += &format!("\\u{:04x}", u32::from(letter));
        } else {
            safe.push(letter);
        }
    }
    safe
}
