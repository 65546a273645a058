//! How much memory worlds hold.

use std::any::TypeId;
use std::fmt::{self, Debug};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use super::{Draft, World};
use crate::component::Component;
use crate::storage::{Meter, Scales};

/// What the values of each type own on the heap, for `heap_bytes` and for byte limits.
///
/// You seldom need any. Without a weight, what a value owns is estimated from its `Debug` text, and
/// its [`PagedVec`](crate::PagedVec)s count by their pages. Text does not show how wide a number
/// is, so one in a type of yours counts as 6 bytes. Of many values, or of large ones of a steady
/// size, about one in 32 is read.
///
/// A weight makes the count exact, and so keeps more versions under one limit. It also tells what
/// `Debug` cannot: the contents of an [`Opaque`](crate::Opaque), spare capacity, the room of a large
/// variant that no item has, and that an `Arc` is shared between versions. `Registry::weights` has
/// one for each registered type.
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
    /// No weights.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the weight of `T`, as a component, a resource or an item of a `PagedVec`. A registry's
    /// weight for a type covers the items of its lists too, so there this one is not asked.
    ///
    /// `owned` gives the bytes that dropping a value frees, apart from its `PagedVec`s. It must
    /// always give the same for one value, and is not called for a type that needs no dropping.
    pub fn with<T: Component>(
        mut self,
        owned: impl Fn(&T) -> usize + Send + Sync + 'static,
    ) -> Self {
        self.0.insert(
            TypeId::of::<T>(),
            Arc::new(move |value, meter| {
                let value = value.downcast_ref().expect("a weight is found by its type");
                meter.add(owned(value));
                meter.visit_shared_parts::<T>(value);
            }),
        );
        self
    }

    /// The bytes that these worlds hold together, with what they share counted once. Linear in
    /// the result.
    pub fn heap_bytes<'a>(&self, worlds: impl IntoIterator<Item = &'a World>) -> usize {
        self.meter(worlds).bytes()
    }

    fn meter<'a, M: Measured + ?Sized + 'a>(&self, held: impl IntoIterator<Item = &'a M>) -> Meter {
        let mut meter = Meter::new(self.0.clone());
        held.into_iter().for_each(|value| meter.hold(|meter| value.measure(meter)));
        meter
    }
}

impl Debug for Weights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Weights").field("types", &self.0.len()).finish()
    }
}

impl World {
    /// The bytes that this world holds on the heap, shared with other versions or not. Linear in
    /// its pages and its boxed values.
    ///
    /// What a component owns, such as the text of a `String`, is [estimated](Weights). The
    /// allocator's own overhead is left out.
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
    /// Shares the `T`s with `older` again where they are equal to its. Costs the pages of `T` that
    /// the two do not share.
    ///
    /// A mutable query copies each page that it opens, whether or not you then change a value. Call
    /// this after one that seldom does, before the version is kept. It formats both copies of each
    /// equal value with `Debug`, so that an edit which `==` ignores stays, such as to `-0.0`.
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

/// What a [`Budget`] can hold.
pub trait Measured {
    fn measure(&self, meter: &mut Meter);
}

impl Measured for World {
    fn measure(&self, meter: &mut Meter) {
        self.state().measure(meter);
    }
}

/// A limit on the bytes of a collection of worlds. Without a limit it keeps no count.
#[derive(Clone, Default)]
pub struct Budget {
    weights: Weights,
    limited: Option<(usize, Meter)>,
}

// A weight is a pure function, so a panic leaves nothing of it half changed. Without these, a
// history and a timeline could not cross `catch_unwind`.
impl UnwindSafe for Budget {}
impl RefUnwindSafe for Budget {}

impl Budget {
    /// The same limit and weights, for other worlds.
    pub fn for_others<'a, M: Measured + ?Sized + 'a>(
        &self,
        held: impl IntoIterator<Item = &'a M>,
    ) -> Self {
        let limited = self.limit().map(|limit| (limit, self.weights.meter(held)));
        Self { weights: self.weights.clone(), limited }
    }

    pub fn set<'a, M: Measured + ?Sized + 'a>(
        &mut self,
        limit: Option<usize>,
        held: impl IntoIterator<Item = &'a M>,
    ) {
        let running = self.limited.take().map(|(_, meter)| meter);
        self.limited =
            limit.map(|limit| (limit, running.unwrap_or_else(|| self.weights.meter(held))));
    }

    pub fn set_weights<'a, M: Measured + ?Sized + 'a>(
        &mut self,
        weights: Weights,
        held: impl IntoIterator<Item = &'a M>,
    ) {
        self.weights = weights;
        *self = self.for_others(held);
    }

    pub fn hold(&mut self, value: &impl Measured) {
        if let Some((_, meter)) = &mut self.limited {
            meter.hold(|meter| value.measure(meter));
        }
    }

    pub fn release(&mut self, value: &impl Measured) {
        if let Some((_, meter)) = &mut self.limited {
            meter.release(|meter| value.measure(meter));
        }
    }

    /// The bytes of the worlds, which are walked only if no count is kept. Those of the count are
    /// always added, so that setting a limit does not change the answer.
    pub fn bytes<'a, M: Measured + ?Sized + 'a>(
        &self,
        held: impl IntoIterator<Item = &'a M>,
    ) -> usize {
        self.limited.as_ref().map_or_else(|| total(&self.weights.meter(held)), |(_, it)| total(it))
    }

    /// The running count, which is 0 without a limit.
    pub fn counted(&self) -> usize {
        self.limited.as_ref().map_or(0, |(_, meter)| total(meter))
    }

    /// Whether the worlds and `overhead` bytes more are over the limit.
    pub fn is_exceeded(&self, overhead: usize) -> bool {
        self.limit().is_some_and(|limit| self.counted().saturating_add(overhead) > limit)
    }

    #[cfg(feature = "live")]
    pub fn without_limit(&self) -> Self {
        Self { weights: self.weights.clone(), limited: None }
    }

    pub fn limit(&self) -> Option<usize> {
        self.limited.as_ref().map(|&(limit, _)| limit)
    }
}

fn total(meter: &Meter) -> usize {
    meter.bytes().saturating_add(meter.own_bytes())
}

impl Debug for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.limit().fmt(f)
    }
}
