//! A persistent map from types to values: an entity's components, or a world's resources.

use std::any::TypeId;
use std::fmt::{self, Debug};

use rpds::RedBlackTreeMapSync;

use crate::component::{Component, reject_reference};
use crate::storage::Value;

#[derive(Clone, Default, PartialEq)]
pub struct TypeMap(RedBlackTreeMapSync<TypeId, Value>);

impl TypeMap {
    pub fn len(&self) -> usize {
        self.0.size()
    }

    #[track_caller]
    pub fn get<T: Component>(&self) -> Option<&T> {
        let value = self.0.get(&TypeId::of::<T>());
        if value.is_none() {
            reject_reference::<T>(|name| self.values().any(|value| value.type_name() == name));
        }
        value?.downcast()
    }

    #[track_caller]
    pub fn get_mut<T: Component>(&mut self) -> Option<&mut T> {
        self.get::<T>()?;
        self.0.get_mut(&TypeId::of::<T>())?.downcast_mut()
    }

    pub fn set(&mut self, value: Value) {
        // Held until the map is whole again, since its destructor may panic.
        let _replaced = self.0.get(&value.component_id()).cloned();
        self.0.insert_mut(value.component_id(), value);
    }

    #[track_caller]
    pub fn remove<T: Component>(&mut self) -> Option<Value> {
        self.get::<T>()?;
        let removed = self.0.get(&TypeId::of::<T>()).cloned();
        self.0.remove_mut(&TypeId::of::<T>());
        removed
    }

    /// In the order of `TypeId`s, which must never show.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.0.values()
    }

    /// In the order of type names.
    pub fn sorted(&self) -> Vec<&Value> {
        let mut values: Vec<_> = self.values().collect();
        values.sort_by_key(|value| value.type_name());
        values
    }
}

impl FromIterator<Value> for TypeMap {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        Self(values.into_iter().map(|value| (value.component_id(), value)).collect())
    }
}

impl Debug for TypeMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.sorted()).finish()
    }
}
