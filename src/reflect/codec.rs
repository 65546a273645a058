//! How one component type is encoded, with the type erased.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cbor::{self, Decoder, Form};
use super::error::{FileError, FileErrorKind, Result};
use super::flat::{self, Hasher, Long, Rows, Stop};
use super::outline::outline;
use crate::component::Component;
use crate::state::Row;
use crate::storage::{AnyColumn, AnyValue, BoxedValue, ByteList, Mask, Meter, Slice, is_inline};

/// Every value that it is given is of its type.
pub trait Codec: Send + Sync {
    fn encode(&self, value: &dyn AnyValue, out: &mut Vec<u8>, depth: usize) -> Result<()> {
        self.encode_as(&Form::Plain, value, out, depth)
    }
    fn encode_as(
        &self,
        form: &Form,
        value: &dyn AnyValue,
        out: &mut Vec<u8>,
        depth: usize,
    ) -> Result<()>;
    fn decode(&self, input: &mut Decoder) -> Result<BoxedValue>;
    /// Like [`decode`](Self::decode) and then storing, without the box.
    fn decode_into(&self, input: &mut Decoder, row: &mut Row) -> Result<()>;
    /// Fails unless `bytes` decode to `value`.
    fn verify(&self, value: &dyn AnyValue, bytes: &[u8], depth: usize) -> Result<()>;
    /// Fails unless `loaded` is the same as `saved`.
    fn compare(&self, saved: &dyn AnyValue, loaded: &dyn AnyValue) -> Result<()>;
    /// [Adds](Hasher::add) the values to a hash.
    fn hash(
        &self,
        values: Selection,
        hasher: &mut Hasher,
        added: &mut usize,
    ) -> Result<Option<Long>, Stop>;
    fn fill_rows(&self, values: Selection, rows: &mut Rows, depth: usize);
    /// Counts what a value owns.
    fn weigh(&self, value: &dyn Any, depth: usize, meter: &mut Meter);
}

/// Some of the values of one page, and at least one.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub column: &'a dyn AnyColumn,
    pub number: u64,
    pub offsets: Mask,
}

impl<'a> Selection<'a> {
    /// The page's values, and the ranks of those that are selected.
    fn typed<T: Component>(self) -> (Slice<'a, T>, ByteList) {
        let page = self.column.downcast().and_then(|column| column.page(self.number));
        let page = page.expect("a codec is found by its type, and the page has values");
        (page.values(), page.stored().ranks_of(self.offsets))
    }
}

pub struct Serde<T>(pub PhantomData<T>);

impl<T: Component + Serialize + DeserializeOwned> Codec for Serde<T> {
    fn encode_as(
        &self,
        form: &Form,
        value: &dyn AnyValue,
        out: &mut Vec<u8>,
        depth: usize,
    ) -> Result<()> {
        Ok(cbor::encode_as(form, typed::<T>(value), out, depth)?)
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

    fn hash(
        &self,
        values: Selection,
        hasher: &mut Hasher,
        added: &mut usize,
    ) -> Result<Option<Long>, Stop> {
        let (values, ranks) = values.typed::<T>();
        hasher.add(ranks.iter().map(|&rank| values.at(rank.into())), added)
    }

    fn fill_rows(&self, values: Selection, rows: &mut Rows, depth: usize) {
        let (offsets, (values, ranks)) = (values.offsets.to_list(), values.typed::<T>());
        let values = ranks.iter().map(|&rank| values.at(rank.into()));
        rows.fill(offsets.iter().map(|&offset| offset.into()).zip(values), depth);
    }

    fn weigh(&self, value: &dyn Any, depth: usize, meter: &mut Meter) {
        flat::weigh::<T>(value.downcast_ref().expect("a codec is found by its type"), depth, meter);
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
