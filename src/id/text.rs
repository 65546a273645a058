//! Printing and parsing ids: `7v2`, `custom:42`, `unique:1f` and `dead`.

use std::fmt;
use std::str::FromStr;

use super::{EntityId, IdPolicy, Origin};

/// The error from parsing a text that is not an [`EntityId`].
///
/// ```
/// use stillframe::EntityId;
///
/// let error = "seven".parse::<EntityId>().unwrap_err();
/// assert!(error.to_string().contains("is not an entity id"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{text:?} is not an entity id: expected `7v2` (a 32-bit index and a 30-bit generation), \
     `custom:42` (decimal, 62 bits), `unique:1f` (hexadecimal, 62 bits) or `dead`"
)]
#[non_exhaustive]
pub struct ParseIdError {
    /// The start of the rejected text.
    text: String,
}

impl fmt::Display for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Padding needs the whole text in a `String`, so allocate only if the format asks for it.
        let is_unpadded = f.width().or(f.precision()).is_none();
        let mut write = |text: fmt::Arguments| {
            if is_unpadded { f.write_fmt(text) } else { f.pad(&text.to_string()) }
        };
        let index = self.index();
        match self.origin() {
            Origin::Dead => write(format_args!("dead")),
            Origin::Spawned => write(format_args!("{index}v{}", self.generation())),
            Origin::Custom => write(format_args!("custom:{index}")),
            Origin::Unique => write(format_args!("unique:{index:016x}")),
        }
    }
}

impl fmt::Debug for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for EntityId {
    type Err = ParseIdError;

    fn from_str(text: &str) -> Result<Self, ParseIdError> {
        /// How much of the text the error quotes: more than any id, but little enough for a
        /// message.
        const QUOTED_CHARS: usize = 48;
        parse(text).ok_or_else(|| ParseIdError { text: text.chars().take(QUOTED_CHARS).collect() })
    }
}

/// The inverse of `Display`. `None` if the text is malformed, or a number is out of range.
fn parse(text: &str) -> Option<EntityId> {
    match text.split_once(':') {
        Some(("custom", n)) => EntityId::try_custom(n.parse().ok()?),
        Some(("unique", n)) => {
            EntityId::try_from_parts(Origin::Unique, u64::from_str_radix(n, 16).ok()?)
        }
        _ if text == "dead" => Some(EntityId::DEAD),
        _ => {
            let (index, generation) = text.split_once('v')?;
            // This policy has the widest ranges, so it accepts the spawned ids of every policy.
            IdPolicy::Generational.id(index.parse().ok()?, generation.parse().ok()?)
        }
    }
}
