//! One value from text, as a person types it into an inspector.

use std::str::FromStr;

use super::integers::escape_long_integers;
use super::text::advice;
use crate::files::error::{FileError, invalid};
use crate::reflect::Value;

/// Reads JSON as a save has it, and so what `Display` prints.
impl FromStr for Value {
    type Err = FileError;

    fn from_str(text: &str) -> Result<Self, FileError> {
        // A number is seen to end only by what follows it.
        serde_json::from_str(&escape_long_integers(&format!("{text} "))).map_err(|error| {
            let hint =
                advice(text.trim_start().as_bytes()).unwrap_or("write JSON, with text in quotes");
            invalid(format!("it is no value ({error}): {hint}"))
        })
    }
}
