//! Events in files. Registering a type also registers two resources, for its events that wait and
//! those that were heard. Each is a list of the type's values, and has the type's version and
//! migrations.

use std::any::{Any, TypeId, type_name};
use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cbor::{self, Decoder, Form};
use super::codec::{Codec, Selection};
use super::error::{RegistryError, Result, invalid};
use super::flat::{self, Hasher, LongValue, Rows};
use super::round_trip::{compare, verify};
use super::schema::Schema;
use super::serde_support::Abort;
use crate::component::Component;
use crate::id::Key;
use crate::storage::{AnyColumn, AnyValue, BoxedValue, Events, Heard, Meter, Sent, Status};

/// What goes before a type's name in the names of its sent events, and of its heard ones.
pub const EVENT_PREFIXES: [&str; 2] = ["stillframe.sent.", "stillframe.heard."];

/// The ids and the Rust names of the two resources, in the order of [`EVENT_PREFIXES`].
pub fn event_types<E: Component>() -> [(TypeId, &'static str); 2] {
    [
        (TypeId::of::<Events<E, Sent>>(), type_name::<Events<E, Sent>>()),
        (TypeId::of::<Events<E, Heard>>(), type_name::<Events<E, Heard>>()),
    ]
}

/// Their codecs, in the same order.
pub fn event_codecs<E: Component + Serialize + DeserializeOwned>() -> [Arc<dyn Codec>; 2] {
    [Arc::new(EventsCodec::<E, Sent>(PhantomData)), Arc::new(EventsCodec::<E, Heard>(PhantomData))]
}

/// The functions that make those resources from a list, in the same order.
pub fn event_boxers<E: Component>() -> [fn(Vec<E>) -> BoxedValue; 2] {
    [Events::<E, Sent>::boxed, Events::<E, Heard>::boxed]
}

/// The Rust name of the events' own type, if `name` is that of one of those resources.
pub fn event_type_in(name: &str) -> Option<&str> {
    let (start, _) = type_name::<Events<(), Sent>>().split_once('<')?;
    Some(name.strip_prefix(start)?.strip_prefix('<')?.rsplit_once(", ")?.0)
}

pub fn events_on_an_entity() -> RegistryError {
    invalid("events belong to the world, and no entity has them")
}

struct EventsCodec<E, S>(PhantomData<(E, S)>);

impl<E: Component + Serialize + DeserializeOwned, S: Status> Codec for EventsCodec<E, S> {
    fn encode_as(
        &self,
        form: &Form,
        value: &dyn AnyValue,
        out: &mut Vec<u8>,
        depth: usize,
    ) -> Result<()> {
        Ok(cbor::encode_as(form, &*Events::<E, S>::of(value).to_list(), out, depth)?)
    }

    fn decode(&self, input: &mut Decoder) -> Result<BoxedValue> {
        Ok(Events::<E, S>::boxed(input.decode()?))
    }

    fn decode_into(&self, _: &mut Decoder, _: &mut dyn AnyColumn, _: Key) -> Result<()> {
        unreachable!("only components are decoded into columns");
    }

    fn new_column(&self) -> Box<dyn AnyColumn> {
        unreachable!("only components are decoded into columns");
    }

    fn verify(&self, value: &dyn AnyValue, bytes: &[u8], depth: usize) -> Result<()> {
        verify(&*Events::<E, S>::of(value).to_list(), bytes, depth)
    }

    fn compare(&self, saved: &dyn AnyValue, loaded: &dyn AnyValue) -> Result<()> {
        compare(&*Events::<E, S>::of(saved).to_list(), &*Events::<E, S>::of(loaded).to_list())
    }

    fn hash(
        &self,
        values: Selection,
        hasher: &mut Hasher,
        added: &mut usize,
    ) -> Result<Option<LongValue>, Abort> {
        // The selection is the one resource, in the column that its `new_column` has made.
        let stored = values.column.get_any(Key::new(values.number, values.offsets.lowest()));
        let events =
            stored.and_then(|stored| stored.downcast::<BoxedValue>()).expect("it was stored");
        hasher.add([&*Events::<E, S>::of(events.as_dyn()).to_list()].into_iter(), added)
    }

    fn fill_rows(&self, _: Selection, _: &mut Rows, _: usize) {
        unreachable!("only components are packed");
    }

    fn weigh(&self, value: &dyn Any, depth: usize, meter: &mut Meter) {
        let events: &Events<E, S> = value.downcast_ref().expect("a codec is found by its type");
        flat::weigh(&*events.to_list(), depth, meter);
    }

    fn schema(&self) -> Schema {
        Schema::of::<E>()
    }
}
