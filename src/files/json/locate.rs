//! Finds the line and the entity of an error in a JSON save. It reads the text again, so only
//! failures pay.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::check_format_version;
use super::document::{Fields, Whole};
use super::text::{CONFLICT, advice, is_conflict_marker};
use crate::files::error::FileError;
use crate::id::EntityId;
use crate::reflect::{FileErrorKind, RegistryError, invalid};

/// The fields of an object, unread. None if it is no object.
fn fields(text: &str) -> Vec<(String, &str)> {
    let Fields(fields) = serde_json::from_str::<Fields<&RawValue>>(text).unwrap_or_default();
    fields.into_iter().map(|(key, value)| (key, value.get())).collect()
}

/// The last, which is the one at fault if there are two.
fn field<'a>(object: &'a str, key: &str) -> Option<&'a str> {
    fields(object).into_iter().rfind(|(found, _)| found == key).map(|(_, value)| value)
}

pub fn parsed<'a, T: Deserialize<'a>>(object: &'a str, key: &str) -> Option<T> {
    serde_json::from_str(field(object, key)?).ok()
}

fn entities(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    parsed::<Vec<&RawValue>>(text, "entities").into_iter().flatten().map(RawValue::get)
}

fn offset(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// Adds the entity to an error of the parser, which knows the line.
pub fn syntax(text: &str, error: &serde_json::Error) -> FileError {
    // A newer format is bound to have fields that this one lacks.
    if let Some(Err(too_new)) = parsed(text, "stillframe").map(|Whole(it)| check_format_version(it))
    {
        return too_new.into();
    }
    // The marker explains an error that comes before it too, such as a missing comma.
    if let Some(at) = text.lines().position(is_conflict_marker) {
        return FileError::from(invalid(CONFLICT)).at_line(Some(at + 1));
    }
    let line = error.line();
    let column = error.column();
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let before: usize = text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let stumbled_at = text.as_bytes().get((before + column).saturating_sub(1)..);
    let advice = stumbled_at.filter(|_| error.is_syntax()).and_then(advice).unwrap_or_default();
    let error = match cause {
        "recursion limit exceeded" => {
            FileErrorKind::Limit.because("brackets nest over the limit of 127")
        }
        _ if error.is_eof() => FileErrorKind::Damaged.because("the file is cut short"),
        _ if !advice.is_empty() => invalid(format!("at column {column}: {advice}")),
        "expected value" => invalid(format!(
            "expected a value at column {column}: text needs double quotes, \
             and a NaN or an infinity is written as {{\"$float\": \"inf\"}}"
        )),
        _ => invalid(format!("{cause}, at column {column}")),
    };
    let holds_it = |part: &&str| {
        (before + column).checked_sub(offset(text, part)).is_some_and(|at| at <= part.len())
    };
    let entity = entities(text).find(holds_it).and_then(|entity| parsed::<EntityId>(entity, "id"));
    FileError::from(entity.into_iter().fold(error, RegistryError::in_entity)).at_line(Some(line))
}

/// Adds the line to an error that knows its entity or its component.
pub fn meaning(text: &str, error: RegistryError) -> FileError {
    let entity =
        error.entity().and_then(|id| entities(text).rfind(|it| parsed(it, "id") == Some(id)));
    let value = error.component().and_then(|name| match entity {
        Some(entity) => field(field(entity, "components")?, name),
        None if error.is_of_a_resource() => field(field(text, "resources")?, name),
        None => field(field(text, "versions")?, name),
    });
    let line = value.or(entity).map(|part| text[..offset(text, part)].split('\n').count());
    FileError::from(error).at_line(line)
}
