//! Prepares values and errors for a person to read. Text from a file can be of any length.

/// The most characters of one value or message that are shown: about five lines of a terminal.
const MAX_CHARS: usize = 400;
/// How many equal characters are kept on each side of a difference, so that it can be located.
const CONTEXT_CHARS: usize = 30;

/// Replaces the middle of a text that is over [`MAX_CHARS`] with a count of what was left out.
pub fn shortened(text: &str) -> String {
    let len = text.chars().count();
    if len <= MAX_CHARS {
        return text.into();
    }
    // The remaining eighth is room for the note between the head and the tail.
    let head_len = MAX_CHARS * 5 / 8;
    let tail_len = MAX_CHARS / 4;
    let tail = String::from_iter(text.chars().skip(len - tail_len));
    format!("{text:.head_len$}…({} characters left out)…{tail}", len - head_len - tail_len)
}

/// Shortens two texts so that their difference stays visible. If either is over [`MAX_CHARS`], most
/// of their common prefix and suffix is cut off, and what remains is [`shortened`].
pub fn where_they_differ(texts: [String; 2]) -> [String; 2] {
    let [a, b] = &texts;
    let [a_len, b_len] = [a, b].map(|text| text.chars().count());
    if a_len.max(b_len) <= MAX_CHARS {
        return texts;
    }
    let is_same = |(a, b): &(char, char)| a == b;
    let prefix = a.chars().zip(b.chars()).take_while(is_same).count();
    // The suffix must not overlap the prefix.
    let from_end = a.chars().rev().zip(b.chars().rev()).take(a_len.min(b_len) - prefix);
    let cut_end = from_end.take_while(is_same).count().saturating_sub(CONTEXT_CHARS);
    let cut_start = prefix.saturating_sub(CONTEXT_CHARS);
    let dots = |cut| if cut > 0 { "…" } else { "" };
    [(a, a_len), (b, b_len)].map(|(text, len)| {
        let middle = String::from_iter(text.chars().take(len - cut_end).skip(cut_start));
        format!("{}{}{}", dots(cut_start), shortened(&middle), dots(cut_end))
    })
}

/// Formats an error with its causes. If the error is about an exceeded limit, this adds the
/// command-line flag that raises the limit.
pub fn explained(error: &anyhow::Error) -> String {
    let text = format!("{error:#}");
    let is_named = |limit: &&str| text.contains(&format!("the `{limit}` limit"));
    match ["file_bytes", "decompressed_bytes", "depth"].into_iter().find(is_named) {
        Some(limit) => format!("{text}: raise it with --max-{}", limit.replace('_', "-")),
        None => text,
    }
}
