//! Parses a single [`Value`] from JSON text, such as a person types into an inspector.

use std::str::FromStr;

use super::integers::escape_long_integers;
use super::text::advice;
use crate::files::error::{FileError, invalid};
use crate::reflect::Value;

/// Parses a value in the notation of a JSON save, which is also what `Display` prints.
impl FromStr for Value {
    type Err = FileError;

    fn from_str(text: &str) -> Result<Self, FileError> {
        // `escape_long_integers` notices a number only at the byte after it, hence the space.
        serde_json::from_str(&escape_long_integers(&format!("{text} "))).map_err(|error| {
            let hint =
                advice(text.trim_start().as_bytes()).unwrap_or("write JSON, with text in quotes");
            invalid(format!("it is no value ({error}): {hint}"))
        })
    }
}
