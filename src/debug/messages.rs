//! Makes text from a file short enough to read.

/// The most characters of one value or message that a person is shown.
const LONGEST: usize = 400;
/// How many are kept on each side of a difference.
const CONTEXT: usize = 30;

/// Leaves out the middle of a long text.
pub fn shortened(text: &str) -> String {
    let len = text.chars().count();
    if len <= LONGEST {
        return text.into();
    }
    let start = LONGEST * 5 / 8;
    let end = LONGEST / 4;
    let tail = String::from_iter(text.chars().skip(len - end));
    format!("{text:.start$}…({} characters left out)…{tail}", len - start - end)
}

/// Shortens two long texts, first by most of what both begin and end with.
pub fn where_they_differ(texts: [String; 2]) -> [String; 2] {
    let [a, b] = &texts;
    let lens = [a, b].map(|text| text.chars().count());
    if lens.iter().all(|&len| len <= LONGEST) {
        return texts;
    }
    let is_same = |(a, b): &(char, char)| a == b;
    let start = a.chars().zip(b.chars()).take_while(is_same).count();
    let ends = a.chars().rev().zip(b.chars().rev()).take(lens[0].min(lens[1]) - start);
    let [start, end] =
        [start, ends.take_while(is_same).count()].map(|it| it.saturating_sub(CONTEXT));
    let dots = |skipped| if skipped > 0 { "…" } else { "" };
    [(a, lens[0]), (b, lens[1])].map(|(text, len)| {
        let middle = String::from_iter(text.chars().take(len - end).skip(start));
        format!("{}{}{}", dots(start), shortened(&middle), dots(end))
    })
}

/// An error with its causes, and with the flag that raises a limit which it names.
pub fn explained(error: &anyhow::Error) -> String {
    let text = format!("{error:#}");
    let is_named = |limit: &&str| text.contains(&format!("the `{limit}` limit"));
    match ["file_bytes", "decompressed_bytes", "depth"].into_iter().find(is_named) {
        Some(limit) => format!("{text}: raise it with --max-{}", limit.replace('_', "-")),
        None => text,
    }
}
