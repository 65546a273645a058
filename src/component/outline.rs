//! Compares `Debug` texts in which the entries of a hash map or set may come in any order.

/// The text, with the entries between each pair of braces sorted. All else keeps its order, and a
/// field keeps its name beside its value.
pub fn outline(text: &str) -> String {
    // For each open bracket, the entries so far. The last is still being read.
    let mut outer = Vec::new();
    let mut entries = vec![String::new()];
    for piece in pieces(text) {
        let mut closed = String::new();
        match piece {
            "{" | "[" | "(" => outer.push(std::mem::replace(&mut entries, vec![String::new()])),
            "," => entries.push(String::new()),
            "}" | "]" | ")" if !outer.is_empty() => {
                if piece == "}" {
                    entries.iter_mut().for_each(|entry| *entry = entry.trim().into());
                    entries.sort_unstable();
                }
                closed = format!("({}{piece}", entries.join(","));
                entries = outer.pop().expect("a bracket is open");
            }
            _ => closed += piece,
        }
        *entries.last_mut().expect("an entry is being read") += &closed;
    }
    outer.into_iter().chain([entries]).map(|entries| entries.join(",") + "(").collect()
}

/// Each character by itself, but a quoted string or character whole.
fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?;
        let mut is_escaped = false;
        let mut ends = |letter| {
            let ends = letter == first && !is_escaped;
            is_escaped = letter == '\\' && !is_escaped;
            ends
        };
        let longest = match first {
            '"' => usize::MAX,
            '\'' => r"\u{10FFFF}'".len(),
            _ => 0,
        };
        let end = text.char_indices().skip(1).take(longest).find(|&(_, letter)| ends(letter));
        let piece;
        (piece, text) = text.split_at(end.map_or(0, |(at, _)| at) + first.len_utf8());
        Some(piece)
    })
}
