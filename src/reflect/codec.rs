//! How one component type is encoded, with the type erased.

use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cbor::{self, Decoder};
use super::error::{FileError, FileErrorKind, Result};
use super::outline::outline;
use crate::component::Component;
use crate::state::Row;
use crate::storage::{AnyValue, BoxedValue, is_inline};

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
        Ok(input.decode::<T>().map(Arc::new)?.into())
    }

    fn decode_into(&self, input: &mut Decoder, row: &mut Row) -> Result<()> {
        if const { is_inline::<T>() } {
            row.set(input.decode::<T>()?);
        } else {
            row.set_box(input.decode::<T>().map(Arc::new)?);
        }
        Ok(())
    }

    fn verify(&self, value: &dyn AnyValue, bytes: &[u8], depth: usize) -> Result<()> {
        let mut input = Decoder::new(bytes, depth);
        let unreadable = |fault| FileError::from(fault).on_reading_back();
        // By reference, since an unoptimised build copies a value for each move.
        match input.decode::<T>() {
            Ok(ref loaded) => input.finish().map_err(unreadable).and(compare(typed(value), loaded)),
            Err(fault) => Err(unreadable(fault)),
        }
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

/// A value with a NaN equals nothing, so its `Debug` text has to do.
#[cold]
#[expect(clippy::eq_op, reason = "only a value with a NaN is unequal to itself")]
fn compare_texts<T: Component>(saved: &T, loaded: &T) -> Result<()> {
    let [a, b] = [saved, loaded].map(|value| format!("{value:#?}"));
    if saved != saved && loaded != loaded && (a == b || outline(&a) == outline(&b)) {
        return Ok(());
    }
    let [saved, loaded] = [saved, loaded].map(|value| format!("{value:?}"));
    Err(FileErrorKind::Unsavable.because(format!(
        "the value {saved:.200} would come back as {loaded:.200}, which is not equal to it: \
         look for a skipped field, or an untagged enum whose variants look alike"
    )))
}
