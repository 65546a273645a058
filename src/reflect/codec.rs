//! [`Codec`]: everything that needs a registered type's serde implementations, behind a trait
//! object.
//!
//! A *column* stores all components of one type, in *pages* of 128 entities. An entity's *offset*
//! is its position in its page.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cbor::{self, Decoder, Form};
use super::error::Result;
use super::flat::{self, Hasher, LongValue, Rows};
use super::round_trip::{compare, verify};
use super::schema::Schema;
use super::serde_support::Abort;
use crate::component::Component;
use crate::id::Key;
use crate::storage::{
    AnyColumn, AnyValue, BoxedValue, ByteList, Column, Mask, Meter, Page, is_inline,
};

/// Encodes, decodes, hashes and weighs the values of one type.
///
/// Each method panics if it is given a value of another type. `depth` is the number of levels that
/// a value may nest.
pub trait Codec: Send + Sync {
    /// Appends the CBOR encoding of `value` to `out`.
    fn encode(&self, value: &dyn AnyValue, out: &mut Vec<u8>, depth: usize) -> Result<()> {
        self.encode_as(&Form::Plain, value, out, depth)
    }
    /// Like [`encode`](Self::encode), in any [`Form`].
    fn encode_as(
        &self,
        form: &Form,
        value: &dyn AnyValue,
        out: &mut Vec<u8>,
        depth: usize,
    ) -> Result<()>;
    /// Decodes the next value of `input`.
    fn decode(&self, input: &mut Decoder) -> Result<BoxedValue>;
    /// Decodes the next value straight into its column, without a box if the type is stored inline.
    fn decode_into(&self, input: &mut Decoder, column: &mut dyn AnyColumn, key: Key) -> Result<()>;
    /// An empty column of the type.
    fn new_column(&self) -> Box<dyn AnyColumn>;
    /// Fails unless `bytes` decode to `value`.
    fn verify(&self, value: &dyn AnyValue, bytes: &[u8], depth: usize) -> Result<()>;
    /// Fails unless `loaded` equals `saved`, allowing for NaNs.
    fn compare(&self, saved: &dyn AnyValue, loaded: &dyn AnyValue) -> Result<()>;
    /// Adds the selected values to a fingerprint, with [`Hasher::add`]. That stops at the first
    /// value that is long enough to be hashed alone, and returns it. `added` is set to the number
    /// of values before it.
    fn hash(
        &self,
        values: Selection,
        hasher: &mut Hasher,
        added: &mut usize,
    ) -> Result<Option<LongValue>, Abort>;
    /// Writes the numbers in the selected values into a table that a recording compresses, with
    /// [`Rows::fill`].
    fn fill_rows(&self, values: Selection, rows: &mut Rows, depth: usize);
    /// Adds an estimate of the heap memory that `value` owns to `meter`.
    fn weigh(&self, value: &dyn Any, depth: usize, meter: &mut Meter);
    /// The names, order and widths of the type's parts.
    fn schema(&self) -> Schema;
}

/// A non-empty subset of the values in one page of a column.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub column: &'a dyn AnyColumn,
    /// The number of the page.
    pub number: u64,
    /// The offsets of the selected values in the page.
    pub offsets: Mask,
}

impl<'a> Selection<'a> {
    /// The page's stored values, and the indexes among them of the selected ones.
    fn typed<T: Component>(self) -> (Page<'a, T>, ByteList) {
        let page = self.column.downcast().expect("a codec is found by its type").page(self.number);
        (page, page.ranks_of(self.offsets))
    }
}

/// The codec of a type that implements serde's traits.
pub struct SerdeCodec<T>(pub PhantomData<T>);

impl<T: Component + Serialize + DeserializeOwned> Codec for SerdeCodec<T> {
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

    fn decode_into(&self, input: &mut Decoder, column: &mut dyn AnyColumn, key: Key) -> Result<()> {
        let column = column.downcast_mut::<T>().expect("a codec is found by its type");
        // A type that is not stored inline is boxed at once, since it may be too large to move
        // cheaply.
        if const { is_inline::<T>() } {
            column.set(key, input.decode::<T>()?);
        } else {
            column.set_box(key, input.decode::<T>().map(Arc::new)?);
        }
        Ok(())
    }

    fn new_column(&self) -> Box<dyn AnyColumn> {
        Box::new(Column::<T>::default())
    }

    fn verify(&self, value: &dyn AnyValue, bytes: &[u8], depth: usize) -> Result<()> {
        verify(typed::<T>(value), bytes, depth)
    }

    fn compare(&self, saved: &dyn AnyValue, loaded: &dyn AnyValue) -> Result<()> {
        compare(typed::<T>(saved), typed(loaded))
    }

    fn hash(
        &self,
        values: Selection,
        hasher: &mut Hasher,
        added: &mut usize,
    ) -> Result<Option<LongValue>, Abort> {
        let (values, ranks) = values.typed::<T>();
        hasher.add(ranks.iter().map(|&rank| values.at(rank.into())), added)
    }

    fn fill_rows(&self, values: Selection, rows: &mut Rows, depth: usize) {
        let offsets = values.offsets.to_list();
        let (values, ranks) = values.typed::<T>();
        let values = ranks.iter().map(|&rank| values.at(rank.into()));
        rows.fill(offsets.iter().map(|&offset| offset.into()).zip(values), depth);
    }

    fn weigh(&self, value: &dyn Any, depth: usize, meter: &mut Meter) {
        flat::weigh::<T>(value.downcast_ref().expect("a codec is found by its type"), depth, meter);
    }

    fn schema(&self) -> Schema {
        Schema::of::<T>()
    }
}

/// Downcasts `value` to `T`. Panics if it has another type.
#[inline]
fn typed<T: Component>(value: &dyn AnyValue) -> &T {
    value.downcast().expect("a codec is found by its type")
}
