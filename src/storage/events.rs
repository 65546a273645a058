//! The events of one type, as the resource in which a world holds them.
//!
//! An event is first [`Sent`], and waits. A tick moves it to the [`Heard`] ones, which stay until
//! the next tick begins. A schedule must do both for types that it has never met. So [`Events`] is
//! no `Component`, and has an [`AnyValue`] of its own that also gives an [`AnyEvents`].

use std::any::{TypeId, type_name};
#[cfg(feature = "files")]
use std::borrow::Cow;
use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::mem;
use std::sync::Arc;

use super::column::Column;
use super::erased::{AnyColumn, AnyEvents, AnyValue, Append, BoxedValue};
use super::meter::Meter;
use crate::component::{Component, same};
use crate::id::Key;

/// The events of type `E` in the order in which they were sent. `S` is their [`Status`].
pub struct Events<E, S> {
    /// The earlier events, in batches that were heard together. The stages of a tick share those,
    /// so a long chain of events is not copied at each round.
    batches: Vec<Arc<Vec<E>>>,
    /// The later events. Those that wait are all here.
    rest: Vec<E>,
    status: PhantomData<S>,
}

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
        Self::from_parts(Vec::new(), events)
    }

    fn from_parts(batches: Vec<Arc<Vec<E>>>, rest: Vec<E>) -> BoxedValue {
        BoxedValue::from_arc(Arc::new(Self { batches, rest, status: PhantomData }))
    }

    /// The events in `value`, which must be of this type.
    pub fn of(value: &dyn AnyValue) -> &Self {
        value.downcast().expect("events are found by their type")
    }

    /// Like [`of`](Self::of), for writing. They are copied if another version holds them.
    #[inline]
    fn of_mut(value: &mut BoxedValue) -> &mut Self {
        if value.is_shared() {
            Self::unshare(value);
        }
        value.in_place().expect("events are found by their type")
    }

    #[cold]
    fn unshare(value: &mut BoxedValue) {
        let Self { batches, rest, .. } = Self::of(value.as_dyn());
        *value = Self::from_parts(batches.clone(), rest.clone());
    }

    pub fn iter(&self) -> impl Iterator<Item = &E> {
        self.batches.iter().flat_map(|batch| batch.iter()).chain(&self.rest)
    }

    /// All events as one list, which is how they are stored and hashed.
    #[cfg(feature = "files")]
    #[expect(clippy::owned_cow, reason = "a codec needs a type that it can also decode")]
    pub fn to_list(&self) -> Cow<'_, Vec<E>> {
        match &self.batches[..] {
            [] => Cow::Borrowed(&self.rest),
            [only] if self.rest.is_empty() => Cow::Borrowed(only),
            _ => Cow::Owned(self.iter().cloned().collect()),
        }
    }
}

impl<E: Component> Events<E, Sent> {
    /// The list in `value`, which must be of this type, to add to.
    #[inline]
    pub fn waiting_in(value: &mut BoxedValue) -> &mut Vec<E> {
        &mut Self::of_mut(value).rest
    }

    fn append(earlier: Option<BoxedValue>, mut sent: BoxedValue) -> BoxedValue {
        let Some(mut all) = earlier else { return sent };
        Self::waiting_in(&mut all).append(Self::waiting_in(&mut sent));
        all
    }
}

impl<E: Component> Events<E, Heard> {
    /// The events that [`append`](Self::append) has added last.
    pub fn last_batch(&self) -> &[E] {
        self.batches.last().map_or(&[], |batch| batch)
    }

    fn append(earlier: Option<BoxedValue>, mut sent: BoxedValue) -> BoxedValue {
        let mut all = earlier.unwrap_or_else(|| Self::boxed(Vec::new()));
        let Self { batches, rest, .. } = Self::of_mut(&mut all);
        // Only events that were loaded, and not heard here, are in no batch.
        batches.extend((!rest.is_empty()).then(|| Arc::new(mem::take(rest))));
        batches.push(Arc::new(mem::take(Events::<E, Sent>::waiting_in(&mut sent))));
        all
    }
}

impl<E: Component, S: Status> AnyEvents for Events<E, S> {
    fn is_heard(&self) -> bool {
        S::IS_HEARD
    }

    fn count(&self) -> usize {
        self.batches.iter().map(|batch| batch.len()).sum::<usize>() + self.rest.len()
    }

    #[cfg(feature = "live")]
    fn get(&self, position: usize) -> &dyn AnyValue {
        self.iter().nth(position).expect("the position is below the count")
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
        other.downcast::<Self>().is_some_and(|other| {
            self.count() == other.count() && self.iter().zip(other.iter()).all(|(a, b)| same(a, b))
        })
    }

    fn weigh(&self, meter: &mut Meter) {
        for batch in &self.batches {
            if meter.enter(&**batch) {
                meter.weigh(&**batch);
            }
        }
        meter.weigh(&self.rest);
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

impl<E: Component, S: Status> Debug for Events<E, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
