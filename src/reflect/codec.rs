//! How one component type is encoded, with the type erased.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cbor::{self, Decoder, Form};
use super::error::Result;
use super::flat::{self, Hasher, Long, Rows, Stop};
use super::round_trip::{compare, verify};
use super::schema::Schema;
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
    fn schema(&self) -> Schema;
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
    ) -> Result<Option<Long>, Stop> {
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

#[inline]
fn typed<T: Component>(value: &dyn AnyValue) -> &T {
    value.downcast().expect("a codec is found by its type")
}
