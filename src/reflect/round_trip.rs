//! Checks that a typed value loses nothing when it is written to a file, and that a file's data
//! loses nothing when it is read into a type.

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cbor::{self, Decoder};
use super::error::{FileErrorKind, RegistryError, Result};
use super::ignored_fields::{FieldAudit, no_such_field};
use crate::component::{match_in_any_order, same};

/// The bounds for storing a value that is not a component, such as a replay's input.
pub trait Storable: Serialize + DeserializeOwned + PartialEq + Debug {}

impl<T: Serialize + DeserializeOwned + PartialEq + Debug> Storable for T {}

/// Appends the encoding of `value` to `out`, and fails unless it decodes to an equal value.
pub fn encode_verified<T: Storable>(value: &T, out: &mut Vec<u8>, depth: usize) -> Result<()> {
    let start = out.len();
    cbor::encode(value, out, depth)?;
    verify(value, &out[start..], depth)
}

/// Decodes the next value, and fails if the input has a field that `T` ignores.
pub fn decode_strictly<T: Storable>(input: &mut Decoder, depth: usize) -> Result<T> {
    let start = input.rest();
    let value: T = input.or_leniently(Decoder::decode)?;
    // The decoder has doubts if it saw a sign that the type dropped some input. Only then is the
    // costly search for ignored fields needed.
    let Some(doubts) = input.take_doubts() else { return Ok(value) };
    let mut kept = Vec::new();
    cbor::encode(&value, &mut kept, depth)?;
    let reload =
        |input: &mut Decoder| Some(same(&value, &input.or_leniently(Decoder::decode).ok()?));
    let audit =
        FieldAudit { given: input.read_since(start), doubts: &doubts, reload: &reload, depth };
    match audit.ignored_fields(&kept)?.first() {
        Some(path) => Err(no_such_field(path)),
        None => Ok(value),
    }
}

/// Fails unless `bytes` decode to `value`.
pub fn verify<T: Storable>(value: &T, bytes: &[u8], depth: usize) -> Result<()> {
    let mut input = Decoder::new(bytes, depth);
    let unreadable = |fault| RegistryError::from(fault).on_reading_back();
    // Compare by reference inside the closure, since an unoptimised build copies a large value on
    // the stack for each move.
    let compared = input.or_leniently(|input| match input.decode::<T>() {
        Ok(ref loaded) => Ok(compare(value, loaded)),
        Err(fault) => Err(fault),
    });
    let compared = compared.map_err(unreadable)?;
    input.finish().map_err(unreadable)?;
    compared
}

/// Fails unless `loaded` equals `saved`, allowing for NaNs.
#[inline]
pub fn compare<T: PartialEq + Debug>(saved: &T, loaded: &T) -> Result<()> {
    if saved == loaded { Ok(()) } else { compare_texts(saved, loaded) }
}

/// The slow path of [`compare`], for unequal values. A value that contains a NaN equals nothing, so
/// two such values are compared by their `Debug` text, in which the order of a hash table's entries
/// does not count.
#[cold]
#[expect(clippy::eq_op, reason = "only a value with a NaN is unequal to itself")]
fn compare_texts<T: PartialEq + Debug>(saved: &T, loaded: &T) -> Result<()> {
    let [a, b] = [saved, loaded].map(|value| format!("{value:#?}"));
    if saved != saved && loaded != loaded && match_in_any_order(&a, &b) {
        return Ok(());
    }
    let [saved, loaded] = [saved, loaded].map(|value| format!("{value:?}"));
    Err(FileErrorKind::Unsavable.because(format!(
        "the value {saved:.200} would come back as {loaded:.200}, which is not equal to it: \
         look for a skipped field, or an untagged enum whose variants look alike"
    )))
}
