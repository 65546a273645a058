//! A persistent map from types to values: an entity's components, or a world's resources.
//!
//! It is one sorted array, which an edit copies. For the dozen types of an entity, that is quicker
//! than a persistent tree, and about as small. The copies share the values.

use std::any::TypeId;
use std::fmt::{self, Debug};
use std::hash::BuildHasher;
use std::mem;

use triomphe::Arc;

use super::unmixed::BuildUnmixed;
use crate::component::{Component, reject_query_syntax};
use crate::storage::{Array, BoxedValue, Meter, make_mut};

/// At most one value of each type, by `TypeId`. Cloning is O(1).
#[derive(Clone, Default)]
pub struct TypeMap {
    /// In the order of the `TypeId`s. `None` is empty, and needs no allocation.
    entries: Option<Array<(), Entry>>,
    /// The [`bit`] of each type that has been written since the map was collected.
    written: u64,
}

type Entry = (TypeId, BoxedValue);

impl TypeMap {
    pub fn len(&self) -> usize {
        self.entries().len()
    }

    /// The value of type `T`. Panics with advice if `T` is query syntax such as `&Pos`, written in
    /// place of a type that the map holds.
    #[track_caller]
    pub fn get<T: Component>(&self) -> Option<&T> {
        let value = self.by_id(TypeId::of::<T>());
        if value.is_none() {
            reject_query_syntax::<T>(|| self.type_names());
        }
        value?.downcast()
    }

    /// The value of type `T`, for writing. Clones the value first if it is shared.
    #[track_caller]
    pub fn get_mut<T: Component>(&mut self) -> Option<&mut T> {
        // Reading first checks for query syntax, and copies nothing if there is no `T`.
        self.get::<T>()?;
        self.by_id_mut(TypeId::of::<T>())?.downcast_mut()
    }

    /// The value of the type `component`, which may still be shared.
    #[inline]
    pub fn by_id_mut(&mut self, component: TypeId) -> Option<&mut BoxedValue> {
        let at = self.entries().iter().position(|&(id, _)| id == component)?;
        self.written |= bit(component);
        Some(&mut make_mut(self.entries.as_mut()?).slice[at].1)
    }

    pub fn by_id(&self, component: TypeId) -> Option<&BoxedValue> {
        Some(&self.entries()[self.position(component).ok()?].1)
    }

    /// Adds a value, or replaces the value of the same type.
    pub fn set(&mut self, value: BoxedValue) {
        self.put(value.component_id(), Some(value));
    }

    /// Removes and returns the value of type `T`. Panics as [`get`](Self::get) does.
    #[track_caller]
    pub fn remove<T: Component>(&mut self) -> Option<BoxedValue> {
        self.get::<T>()?;
        self.put(TypeId::of::<T>(), None)
    }

    /// Sets the value of the type `component`, or removes it for `None`. Returns the old value, so
    /// that its destructor, which may panic, runs only when the map is consistent again.
    pub fn put(&mut self, component: TypeId, value: Option<BoxedValue>) -> Option<BoxedValue> {
        self.written |= bit(component);
        let position = self.position(component);
        if let (Ok(at), Some(entries), Some(_)) = (position, &mut self.entries, &value) {
            return value.map(|value| mem::replace(&mut make_mut(entries).slice[at].1, value));
        }
        let mut entries = Vec::with_capacity(self.len() + 1);
        entries.extend_from_slice(self.entries());
        let old = match position {
            Ok(at) => Some(entries.remove(at).1),
            Err(at) => {
                entries.insert(at, (component, value?));
                None
            }
        };
        self.entries = Some(Arc::from_header_and_vec((), entries));
        old
    }

    /// Whether a type's value may have been written since the map was collected. A `true` proves
    /// nothing.
    pub fn may_have_written(&self, component: TypeId) -> bool {
        self.written & bit(component) != 0
    }

    /// Reports the allocations to `meter`, which counts the memory that worlds hold. A value that
    /// several maps share counts once.
    pub fn measure(&self, meter: &mut Meter) {
        if self.entries.as_deref().is_some_and(|entries| meter.enter(entries)) {
            for value in self.values() {
                if meter.enter_box(value.as_dyn()) {
                    value.as_dyn().weigh(meter);
                }
            }
        }
    }

    /// The values in the order of their `TypeId`s. That order varies between builds, so it must
    /// never be visible to users.
    pub fn values(&self) -> impl Iterator<Item = &BoxedValue> {
        self.entries().iter().map(|(_, value)| value)
    }

    /// Like [`values`](Self::values), for writing. Each value is still shared.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut BoxedValue> {
        self.written = u64::MAX;
        self.entries
            .iter_mut()
            .flat_map(|entries| &mut make_mut(entries).slice)
            .map(|(_, value)| value)
    }

    /// Whether the two maps are one in memory.
    pub fn is_shared_with(&self, other: &Self) -> bool {
        std::ptr::eq(self.entries(), other.entries())
    }

    /// The values in the order of their type names.
    pub fn sorted(&self) -> Vec<&BoxedValue> {
        let mut values: Vec<_> = self.values().collect();
        values.sort_by_key(|value| value.type_name());
        values
    }

    pub fn type_names(&self) -> Vec<&'static str> {
        self.values().map(BoxedValue::type_name).collect()
    }

    #[inline]
    fn entries(&self) -> &[Entry] {
        self.entries.as_ref().map_or(&[], |entries| &entries.slice)
    }

    /// Where the entry of a type lies, or else where it would go.
    fn position(&self, component: TypeId) -> Result<usize, usize> {
        self.entries().binary_search_by_key(&component, |&(id, _)| id)
    }
}

/// The values must be of different types.
impl From<Vec<BoxedValue>> for TypeMap {
    fn from(mut values: Vec<BoxedValue>) -> Self {
        values.sort_unstable_by_key(BoxedValue::component_id);
        let entries = values.into_iter().map(|value| (value.component_id(), value));
        Self { entries: Some(Arc::from_header_and_iter((), entries)), written: 0 }
    }
}

impl PartialEq for TypeMap {
    fn eq(&self, other: &Self) -> bool {
        self.entries() == other.entries()
    }
}

impl Debug for TypeMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.sorted()).finish()
    }
}

/// One of 64 bits, which several types may share.
#[inline]
fn bit(component: TypeId) -> u64 {
    1 << (BuildUnmixed::default().hash_one(component) % u64::from(u64::BITS))
}
