//! A normal form of `Debug` text, in which the order of a map's or a set's entries does not show.

/// Sorts the comma-separated entries between each pair of braces. Entries in other brackets keep
/// their order, and a field's name stays with its value.
///
/// The result is only for comparing with another result. Every opening bracket in it becomes `(`.
pub fn normalize(mut text: &str) -> String {
    // The entries inside the innermost open bracket. The last entry is still being read.
    let mut entries = vec![String::new()];
    // The entries of each enclosing level, outermost first.
    let mut outer = Vec::new();
    while !text.is_empty() {
        let (token, rest) = text.split_at(token_len(text));
        text = rest;
        // The text that this token adds to the entry that is being read.
        let mut addition = String::new();
        match token {
            "{" | "[" | "(" => outer.push(std::mem::replace(&mut entries, vec![String::new()])),
            "," => entries.push(String::new()),
            "}" | "]" | ")" if !outer.is_empty() => {
                if token == "}" {
                    // The spaces around an entry depend on its position.
                    entries.iter_mut().for_each(|entry| *entry = entry.trim().into());
                    entries.sort_unstable();
                }
                addition = format!("({}{token}", entries.join(","));
                entries = outer.pop().expect("a bracket is open");
            }
            _ => addition += token,
        }
        *entries.last_mut().expect("an entry is being read") += &addition;
    }
    // A hand-written `Debug` may leave brackets open, so include every level.
    outer.into_iter().chain([entries]).map(|entries| entries.join(",") + "(").collect()
}

/// The length in bytes of the first token of `text`, which must not be empty.
///
/// A quoted string or character is one token, so that brackets and commas inside it have no effect.
/// Any other character, including a quote that is never closed, is a token by itself.
fn token_len(text: &str) -> usize {
    let first = text.chars().next().expect("the text is not empty");
    // How many characters to search for the closing quote. A `'` may be a mere apostrophe, so its
    // search covers only the longest character literal.
    let reach = match first {
        '"' => usize::MAX,
        '\'' => r"\u{10FFFF}'".len(),
        _ => 0,
    };
    let mut is_escaped = false;
    for (position, character) in text.char_indices().skip(1).take(reach) {
        if character == first && !is_escaped {
            return position + 1;
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    first.len_utf8()
}
