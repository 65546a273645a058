//! Makes text from a file safe to show.

/// Writes what could steer a terminal as `\u001b`, which inside a JSON string means the same.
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
