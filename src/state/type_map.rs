//! A persistent map from types to values: an entity's components, or a world's resources.
//!
//! Clones share both the map's nodes and the values.

use std::any::TypeId;
use std::fmt::{self, Debug};

use rpds::RedBlackTreeMapSync;

use crate::component::{Component, reject_query_syntax};
use crate::storage::{BoxedValue, Meter, map_entry_bytes};

/// At most one value of each type, by `TypeId`. Cloning is O(1).
#[derive(Clone, Default, PartialEq)]
pub struct TypeMap(RedBlackTreeMapSync<TypeId, BoxedValue>);

impl TypeMap {
    pub fn len(&self) -> usize {
        self.0.size()
    }

    /// The value of type `T`. Panics with advice if `T` is query syntax such as `&Pos`, written in
    /// place of a type that the map holds.
    #[track_caller]
    pub fn get<T: Component>(&self) -> Option<&T> {
        let value = self.0.get(&TypeId::of::<T>());
        if value.is_none() {
            reject_query_syntax::<T>(|| self.type_names());
        }
        value?.downcast()
    }

    /// The value of type `T`, for writing. Clones the value first if it is shared.
    #[track_caller]
    pub fn get_mut<T: Component>(&mut self) -> Option<&mut T> {
        // Reading first checks for query syntax, and copies no shared node if there is no `T`.
        self.get::<T>()?;
        self.0.get_mut(&TypeId::of::<T>())?.downcast_mut()
    }

    pub fn by_id(&self, component: TypeId) -> Option<&BoxedValue> {
        self.0.get(&component)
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
        let old = self.by_id(component).cloned();
        match value {
            Some(value) => self.0.insert_mut(component, value),
            None => drop(self.0.remove_mut(&component)),
        }
        old
    }

    /// Reports the allocations to `meter`, which counts the memory that worlds hold. A value that
    /// several maps share counts once.
    pub fn measure(&self, meter: &mut Meter) {
        for value in self.values() {
            if meter.enter_box(value.as_dyn()) {
                // The map's nodes cannot be visited, so each value stands in for its share of them.
                meter.add(2 * map_entry_bytes::<TypeId, BoxedValue>());
                value.as_dyn().weigh(meter);
            }
        }
    }

    pub fn type_names(&self) -> Vec<&'static str> {
        self.values().map(BoxedValue::type_name).collect()
    }

    /// The values in the order of their `TypeId`s. That order varies between builds, so it must
    /// never be visible to users.
    pub fn values(&self) -> impl Iterator<Item = &BoxedValue> {
        self.0.values()
    }

    /// The values in the order of their type names.
    pub fn sorted(&self) -> Vec<&BoxedValue> {
        let mut values: Vec<_> = self.values().collect();
        values.sort_by_key(|value| value.type_name());
        values
    }
}

impl FromIterator<BoxedValue> for TypeMap {
    fn from_iter<I: IntoIterator<Item = BoxedValue>>(values: I) -> Self {
        Self(values.into_iter().map(|value| (value.component_id(), value)).collect())
    }
}

impl Debug for TypeMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.sorted()).finish()
    }
}
