//! The events of one type, as the resource in which a world holds them.
//!
//! An event is first [`Sent`], and waits. A tick moves it to the [`Heard`] ones, which stay until
//! the next tick begins. A schedule must do both for types that it has never met. So [`Events`] is
//! no `Component`, and has an [`AnyValue`] of its own that also gives an [`AnyEvents`].

use std::any::{TypeId, type_name};
use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::sync::Arc;

use super::column::Column;
use super::erased::{AnyColumn, AnyEvents, AnyValue, Append, BoxedValue};
use super::meter::Meter;
use crate::component::{Component, same};
use crate::id::Key;

/// The events of type `E` in the order in which they were sent. `S` is their [`Status`].
pub struct Events<E, S>(pub Vec<E>, PhantomData<S>);

/// Either [`Sent`] or [`Heard`].
pub trait Status: Send + Sync + 'static {
    const IS_HEARD: bool;
}

pub struct Sent;
pub struct Heard;

impl Status for Sent {
    const IS_HEARD: bool = false;
}

impl Status for Heard {
    const IS_HEARD: bool = true;
}

impl<E: Component, S: Status> Events<E, S> {
    pub fn boxed(events: Vec<E>) -> BoxedValue {
        BoxedValue::from_arc(Arc::new(Self(events, PhantomData)))
    }

    /// The events in `value`, which must be of this type.
    pub fn of(value: &dyn AnyValue) -> &Vec<E> {
        &value.downcast::<Self>().expect("events are found by their type").0
    }

    /// Like [`of`](Self::of), for writing. They are cloned if another version holds them.
    #[inline]
    pub fn of_mut(value: &mut BoxedValue) -> &mut Vec<E> {
        if value.is_shared() {
            *value = Self::boxed(Self::of(value.as_dyn()).clone());
        }
        &mut value.in_place::<Self>().expect("events are found by their type").0
    }

    fn append(earlier: Option<BoxedValue>, mut sent: BoxedValue) -> BoxedValue {
        let sent = Events::<E, Sent>::of_mut(&mut sent);
        let Some(mut all) = earlier else { return Self::boxed(std::mem::take(sent)) };
        Self::of_mut(&mut all).append(sent);
        all
    }
}

impl<E: Component, S: Status> AnyEvents for Events<E, S> {
    fn is_heard(&self) -> bool {
        S::IS_HEARD
    }

    fn count(&self) -> usize {
        self.0.len()
    }

    #[cfg(feature = "live")]
    fn get(&self, position: usize) -> &dyn AnyValue {
        &self.0[position]
    }

    #[cfg(feature = "live")]
    fn event_type(&self) -> (&'static str, TypeId) {
        (type_name::<E>(), TypeId::of::<E>())
    }

    fn heard_type(&self) -> TypeId {
        TypeId::of::<Events<E, Heard>>()
    }

    fn appender(&self, are_heard: bool) -> Append {
        if are_heard { Events::<E, Heard>::append } else { Events::<E, Sent>::append }
    }
}

impl<E: Component, S: Status> AnyValue for Events<E, S> {
    fn type_name(&self) -> &'static str {
        type_name::<Self>()
    }

    fn same(&self, other: &dyn AnyValue) -> bool {
        other.downcast::<Self>().is_some_and(|other| same(&self.0, &other.0))
    }

    fn weigh(&self, meter: &mut Meter) {
        meter.weigh(&self.0);
    }

    fn as_events(&self) -> Option<&dyn AnyEvents> {
        Some(self)
    }

    /// No entity has events. Only a fingerprint puts them into a column, as it does each resource.
    /// One type of column serves for all events, so that none is compiled for each.
    fn new_column(&self) -> Box<dyn AnyColumn> {
        Box::new(Column::<BoxedValue>::default())
    }

    fn store(self: Arc<Self>, column: &mut dyn AnyColumn, key: Key) {
        BoxedValue::new(BoxedValue::from_arc(self)).store(column, key);
    }
}

impl<E: Debug, S> Debug for Events<E, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
