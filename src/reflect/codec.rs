//! How one component type is encoded, with the type erased.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cbor::{self, Decoder};
use super::error::{FileError, FileErrorKind, Result};
use crate::component::Component;
use crate::state::Row;
use crate::storage::{AnyValue, BoxedValue};

/// Every value that it is given is of its type.
pub trait Codec: Send + Sync {
    fn encode(&self, value: &dyn AnyValue, out: &mut Vec<u8>, depth: usize) -> Result<()>;
    fn decode(&self, input: &mut Decoder) -> Result<BoxedValue>;
    /// Like [`decode`](Self::decode) and then storing, without the box.
    fn decode_into(&self, input: &mut Decoder, row: &mut Row) -> Result<()>;
    /// Fails unless `bytes` decode to `value`.
    fn verify(&self, value: &dyn AnyValue, bytes: &[u8], depth: usize) -> Result<()>;
    /// Fails unless `loaded` is the same as `saved`.
    fn compare(&self, saved: &dyn AnyValue, loaded: &dyn AnyValue) -> Result<()>;
}

pub struct Serde<T>(pub PhantomData<T>);

impl<T: Component + Serialize + DeserializeOwned> Codec for Serde<T> {
    fn encode(&self, value: &dyn AnyValue, out: &mut Vec<u8>, depth: usize) -> Result<()> {
        Ok(cbor::encode(typed::<T>(value), out, depth)?)
    }

    fn decode(&self, input: &mut Decoder) -> Result<BoxedValue> {
        Ok(BoxedValue::new(input.decode::<T>()?))
    }

    fn decode_into(&self, input: &mut Decoder, row: &mut Row) -> Result<()> {
        row.set(input.decode::<T>()?);
        Ok(())
    }

    fn verify(&self, value: &dyn AnyValue, bytes: &[u8], depth: usize) -> Result<()> {
        let mut input = Decoder::new(bytes, depth);
        let loaded = input.decode::<T>().and_then(|loaded| input.finish().map(|()| loaded));
        compare(typed(value), &loaded.map_err(|fault| FileError::from(fault).on_reading_back())?)
    }

    fn compare(&self, saved: &dyn AnyValue, loaded: &dyn AnyValue) -> Result<()> {
        compare(typed::<T>(saved), typed(loaded))
    }
}

#[inline]
fn typed<T: Component>(value: &dyn AnyValue) -> &T {
    value.downcast().expect("a codec is found by its type")
}

#[inline]
fn compare<T: Component>(saved: &T, loaded: &T) -> Result<()> {
    if saved == loaded { Ok(()) } else { compare_texts(saved, loaded) }
}

/// A value with a NaN equals nothing, so its `Debug` text has to do. That is sorted, since a hash
/// map comes back in another order.
#[cold]
#[expect(clippy::eq_op, reason = "only a value with a NaN is unequal to itself")]
fn compare_texts<T: Component>(saved: &T, loaded: &T) -> Result<()> {
    let [a, b] = [saved, loaded].map(|value| {
        let mut bytes = format!("{value:#?}").into_bytes();
        bytes.sort_unstable();
        bytes
    });
    if saved != saved && a == b {
        return Ok(());
    }
    let [saved, loaded] = [saved, loaded].map(|value| format!("{value:?}"));
    Err(FileErrorKind::Unsavable.because(format!(
        "the value {saved:.200} would come back as {loaded:.200}, which is not equal to it: \
         look for a skipped field, or an untagged enum whose variants look alike"
    )))
}
