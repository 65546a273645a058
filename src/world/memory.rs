//! Measuring the memory that worlds hold, and keeping a collection of worlds under a byte limit.
//!
//! The counting is done by a [`Meter`], which counts each allocation once however many versions
//! share it. A value is *held* on a meter to add its bytes, and *released* to subtract them again.
//! A type's *weight* is a function that tells how much heap memory one of its values owns.

use std::any::TypeId;
use std::fmt::{self, Debug};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use super::{Draft, World};
use crate::component::Component;
use crate::storage::{Meter, Scales};

/// Functions that tell how much heap memory the values of each type own. `heap_bytes` and byte
/// limits use them.
///
/// You seldom need any. If a type has no weight, what its values own is estimated from their
/// `Debug` text, and any [`PagedVec`](crate::PagedVec)s in them are counted by their pages. Text
/// does not show how wide a number is, so a number in one of your own types counts as 6 bytes. If
/// there are many values, or large values of a steady size, only about one in 32 is examined.
///
/// A weight makes the count exact, and so lets more versions fit under one limit. It can also
/// account for what `Debug` does not show:
///
/// - the contents of an [`Opaque`](crate::Opaque),
/// - spare capacity,
/// - the room reserved for a large enum variant that no item uses,
/// - that an `Arc` is shared between versions.
///
/// `Registry::weights` gives a weight for each registered type.
///
/// ```
/// use stillframe::{Draft, Timeline, Weights};
///
/// #[derive(Clone, Debug, PartialEq)]
/// struct Mesh(Vec<f32>);
///
/// let mut timeline = Timeline::new();
/// timeline.set_weights(Weights::new().with(|mesh: &Mesh| mesh.0.capacity() * size_of::<f32>()));
/// timeline.set_byte_limit(Some(1_000_000));
///
/// let mut draft = Draft::new();
/// for tick in 0..100 {
///     draft.set_resource(Mesh(vec![tick as f32; 100_000]));
///     timeline.record(tick, draft.snapshot());
/// }
/// assert_eq!(timeline.len(), 2);
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Weights(pub(crate) Scales);

impl Weights {
    /// An empty set of weights, under which every type is estimated.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the weight of `T`, which applies to components, resources and the items of a
    /// `PagedVec`. The exception is a list inside a type whose weight comes from a registry,
    /// because that weight already covers the items.
    ///
    /// `owned` returns the bytes that dropping the value would free, not counting its `PagedVec`s.
    /// It must always return the same number for the same value. It is never called for a type that
    /// needs no dropping.
    pub fn with<T: Component>(
        mut self,
        owned: impl Fn(&T) -> usize + Send + Sync + 'static,
    ) -> Self {
        self.0.insert(
            TypeId::of::<T>(),
            Arc::new(move |value, meter| {
                let value = value.downcast_ref().expect("a weight is found by its type");
                meter.add(owned(value));
                // `owned` leaves out the value's `PagedVec`s, whose pages versions may share.
                meter.visit_shared_parts::<T>(value);
            }),
        );
        self
    }

    /// The bytes that these worlds hold together, counting what they share only once. The time is
    /// linear in the result.
    pub fn heap_bytes<'a>(&self, worlds: impl IntoIterator<Item = &'a World>) -> usize {
        self.meter(worlds).bytes()
    }

    /// A new meter that uses these weights, and holds each of `held`.
    fn meter(&self, held: impl IntoIterator<Item: Measured>) -> Meter {
        let mut meter = Meter::new(self.0.clone());
        for value in held {
            meter.hold(|meter| value.measure(meter));
        }
        meter
    }
}

impl Debug for Weights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Weights").field("types", &self.0.len()).finish()
    }
}

impl World {
    /// The bytes that this world holds on the heap, whether or not other versions share them. The
    /// time is linear in the number of its pages and boxed values.
    ///
    /// Memory that a component owns, such as the text of a `String`, is [estimated](Weights). The
    /// allocator's own overhead is not counted.
    ///
    /// ```
    /// use stillframe::World;
    ///
    /// let world = World::new().edit(|draft| _ = draft.spawn_batch(vec![(0_u64,); 100_000]));
    /// assert!((800_000..1_200_000).contains(&world.heap_bytes()));
    /// ```
    pub fn heap_bytes(&self) -> usize {
        Weights::new().heap_bytes([self])
    }
}

impl Draft {
    /// Saves memory by sharing the values of type `T` with `older` again, wherever they are equal.
    /// Takes time for the pages of `T` that the two do not share.
    ///
    /// A mutable query copies each value that it visits, whether or not you then change a value.
    /// After a query that seldom changes anything, call this before you keep the version.
    ///
    /// Both copies of each equal value are also formatted with `Debug` and compared. That preserves
    /// an edit which `==` ignores, such as from `0.0` to `-0.0`.
    ///
    /// ```
    /// let mut draft = stillframe::Draft::new();
    /// draft.spawn_batch((0..10_000_u32).map(|hp| (hp,)));
    /// let older = draft.snapshot();
    ///
    /// draft.query_mut::<&mut u32>().for_each(|hp| *hp = (*hp).max(5));
    /// draft.share_equal::<u32>(&older);
    /// assert!(stillframe::Weights::new().heap_bytes([&older, &draft]) < older.heap_bytes() + 3000);
    /// ```
    #[track_caller]
    pub fn share_equal<T: Component>(&mut self, older: &World) {
        self.state_mut().share_equal::<T>(older.state());
    }
}

/// Something whose memory a [`Budget`] can count: a world, or a replay's edit.
pub trait Measured {
    /// Visits every allocation with `meter`.
    fn measure(&self, meter: &mut Meter);
}

impl<M: Measured + ?Sized> Measured for &M {
    fn measure(&self, meter: &mut Meter) {
        M::measure(self, meter);
    }
}

impl Measured for World {
    fn measure(&self, meter: &mut Meter) {
        self.state().measure(meter);
    }
}

/// An optional limit on the bytes that a collection of worlds holds, with a running count.
///
/// The owner of the collection calls [`hold`](Self::hold) and [`release`](Self::release) as values
/// come and go. Without a limit no count is kept, and those calls cost nothing. The methods that
/// may have to count from scratch take `held`, which must be the whole collection.
#[derive(Clone, Default)]
pub struct Budget {
    weights: Weights,
    /// The limit in bytes, and the running count. `None` if there is no limit.
    limited: Option<(usize, Meter)>,
}

// A weight is a pure function, so a panic cannot leave it half changed. Without these impls, a
// history or a timeline could not cross `catch_unwind`.
impl UnwindSafe for Budget {}
impl RefUnwindSafe for Budget {}

impl Budget {
    /// A budget with the same limit and weights, for the collection `held`, such as a timeline's
    /// fork.
    pub fn for_collection(&self, held: impl IntoIterator<Item: Measured>) -> Self {
        let limited = self.limit().map(|limit| (limit, self.weights.meter(held)));
        Self { weights: self.weights.clone(), limited }
    }

    /// Sets or removes the limit. `held` is counted only if there was no limit before.
    pub fn set(&mut self, limit: Option<usize>, held: impl IntoIterator<Item: Measured>) {
        let running = self.limited.take().map(|(_, meter)| meter);
        if let Some(limit) = limit {
            self.limited = Some((limit, running.unwrap_or_else(|| self.weights.meter(held))));
        }
    }

    /// Sets the weights, and counts `held` again if there is a limit.
    pub fn set_weights(&mut self, weights: Weights, held: impl IntoIterator<Item: Measured>) {
        self.weights = weights;
        *self = self.for_collection(held);
    }

    /// Adds a value to the count.
    pub fn hold(&mut self, value: &impl Measured) {
        if let Some((_, meter)) = &mut self.limited {
            meter.hold(|meter| value.measure(meter));
        }
    }

    /// Subtracts a value that was held from the count.
    pub fn release(&mut self, value: &impl Measured) {
        if let Some((_, meter)) = &mut self.limited {
            meter.release(|meter| value.measure(meter));
        }
    }

    /// The bytes of the collection. `held` is walked only if no running count is kept.
    ///
    /// The meter's own bytes are included either way, so that setting a limit does not change the
    /// answer.
    pub fn bytes(&self, held: impl IntoIterator<Item: Measured>) -> usize {
        if self.limited.is_some() { self.counted() } else { total(&self.weights.meter(held)) }
    }

    /// The running count, or 0 if there is no limit.
    pub fn counted(&self) -> usize {
        self.limited.as_ref().map_or(0, |(_, meter)| total(meter))
    }

    /// Whether the running count plus `overhead` bytes is over the limit. `overhead` is what the
    /// collection uses for its own bookkeeping. Always `false` if there is no limit.
    pub fn is_exceeded(&self, overhead: usize) -> bool {
        self.limit().is_some_and(|limit| self.counted().saturating_add(overhead) > limit)
    }

    /// A budget with the same weights, but no limit and therefore no count. It is for the live
    /// viewer's copy of a replay, and is cheaper than a clone, which would copy the meter.
    #[cfg(feature = "live")]
    pub fn without_limit(&self) -> Self {
        Self { weights: self.weights.clone(), limited: None }
    }

    /// The limit in bytes, if there is one.
    pub fn limit(&self) -> Option<usize> {
        self.limited.as_ref().map(|&(limit, _)| limit)
    }
}

/// The bytes that `meter` has counted, plus the bytes of its own bookkeeping.
fn total(meter: &Meter) -> usize {
    meter.bytes().saturating_add(meter.own_bytes())
}

impl Debug for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.limit().fmt(f)
    }
}
