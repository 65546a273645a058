//! Finds the line and the entity that an error in a JSON save belongs to.
//!
//! The text is parsed again for this, so a load that succeeds pays nothing for tracking positions.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::check_format_version;
use super::document::{Fields, Integer};
use super::text::{CONFLICT, advice, is_conflict_marker};
use crate::files::error::FileError;
use crate::id::EntityId;
use crate::reflect::{FileErrorKind, RegistryError, invalid};

/// The unparsed text of one field of a JSON object, as a slice of `object`. If the key appears
/// twice, this is the last one, which is the one that the error is about.
fn field<'a>(object: &'a str, key: &str) -> Option<&'a str> {
    let Fields(fields) = serde_json::from_str::<Fields<&RawValue>>(object).ok()?;
    fields.into_iter().rfind(|(found, _)| found == key).map(|(_, value)| value.get())
}

/// Parses one field of a JSON object. Returns `None` if it is missing or anything is malformed.
pub fn parse_field<'a, T: Deserialize<'a>>(object: &'a str, key: &str) -> Option<T> {
    serde_json::from_str(field(object, key)?).ok()
}

/// The unparsed text of each entity of a save, as slices of `text`.
fn entities(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    parse_field::<Vec<&RawValue>>(text, "entities").into_iter().flatten().map(RawValue::get)
}

/// The byte offset at which `slice` begins in `text`, which it must be a slice of.
fn offset(text: &str, slice: &str) -> usize {
    slice.as_ptr().addr() - text.as_ptr().addr()
}

/// Rewords an error of the parser, which knows its line, and adds the entity that it lies in.
pub fn parse_error(text: &str, error: &serde_json::Error) -> FileError {
    // A newer format is bound to have unknown fields, so report its version instead.
    if let Some(Integer(version)) = parse_field(text, "stillframe")
        && let Err(too_new) = check_format_version(version)
    {
        return too_new.into();
    }
    // A conflict marker also explains an error that comes before it, such as a missing comma.
    if let Some(index) = text.lines().position(is_conflict_marker) {
        return FileError::from(invalid(CONFLICT)).at_line(Some(index + 1));
    }
    let line = error.line();
    let column = error.column();
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    // Lines and columns count from 1, so `position` is just past the offending byte.
    let earlier_lines = text.split_inclusive('\n').take(line.saturating_sub(1));
    let position = earlier_lines.map(str::len).sum::<usize>() + column;
    let offending = text.as_bytes().get(position.saturating_sub(1)..);
    let mut error = match (cause, offending.and_then(advice)) {
        ("recursion limit exceeded", _) => {
            FileErrorKind::Limit.because("brackets nest over the limit of 127")
        }
        _ if error.is_eof() => FileErrorKind::Damaged.because("the file is cut short"),
        (_, Some(advice)) if error.is_syntax() => invalid(format!("at column {column}: {advice}")),
        ("expected value", _) => invalid(format!(
            "expected a value at column {column}: text needs double quotes, \
             and a NaN or an infinity is written as {{\"$float\": \"inf\"}}"
        )),
        _ => invalid(format!("{cause}, at column {column}")),
    };
    let span = |entity: &str| offset(text, entity)..=offset(text, entity) + entity.len();
    let entity = entities(text).find(|entity| span(entity).contains(&position));
    if let Some(id) = entity.and_then(|entity| parse_field::<EntityId>(entity, "id")) {
        error = error.in_entity(id);
    }
    FileError::from(error).at_line(Some(line))
}

/// Adds the line to an error that arose after parsing, and that names an entity or a component.
pub fn load_error(text: &str, error: RegistryError) -> FileError {
    let find_entity = |id| entities(text).rfind(|entity| parse_field(entity, "id") == Some(id));
    let entity = error.entity().and_then(find_entity);
    let value = error.component().and_then(|name| match entity {
        Some(entity) => field(field(entity, "components")?, name),
        None if error.is_of_a_resource() => field(field(text, "resources")?, name),
        None => field(field(text, "versions")?, name),
    });
    let line = value.or(entity).map(|slice| text[..offset(text, slice)].split('\n').count());
    FileError::from(error).at_line(line)
}
