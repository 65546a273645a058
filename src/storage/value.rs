//! One component value, with its type erased.

use std::any::{Any, TypeId, type_name};
use std::fmt::{self, Debug};
use std::sync::Arc;

use super::row::Row;
use crate::component::{Component, same};

/// A shared value of any component type.
#[derive(Clone)]
pub struct BoxedValue(Arc<dyn AnyValue>);

/// A value of any component type.
pub trait AnyValue: Any + Debug + Send + Sync {
    fn type_name(&self) -> &'static str;
    fn same(&self, other: &dyn AnyValue) -> bool;
    fn store(self: Arc<Self>, row: &mut Row);
}

impl<T: Component> AnyValue for T {
    fn type_name(&self) -> &'static str {
        type_name::<T>()
    }

    fn same(&self, other: &dyn AnyValue) -> bool {
        other.downcast().is_some_and(|other| same(self, other))
    }

    fn store(self: Arc<Self>, row: &mut Row) {
        row.set_box(self);
    }
}

impl dyn AnyValue {
    pub fn component_id(&self) -> TypeId {
        (self as &dyn Any).type_id()
    }

    pub fn downcast<T: Component>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }
}

impl BoxedValue {
    pub fn new<T: Component>(value: T) -> Self {
        Self(Arc::new(value))
    }

    pub fn type_name(&self) -> &'static str {
        (*self.0).type_name()
    }

    pub fn component_id(&self) -> TypeId {
        self.as_dyn().component_id()
    }

    pub fn downcast<T: Component>(&self) -> Option<&T> {
        self.as_dyn().downcast()
    }

    pub fn as_dyn(&self) -> &dyn AnyValue {
        &*self.0
    }

    /// Clones the value first if it is shared.
    pub fn downcast_mut<T: Component>(&mut self) -> Option<&mut T> {
        // `Arc::make_mut`, spelled out for an unsized pointee.
        if Arc::get_mut(&mut self.0).is_none() {
            *self = Self::new(self.downcast::<T>()?.clone());
        }
        (Arc::get_mut(&mut self.0)? as &mut dyn Any).downcast_mut()
    }

    /// Clones the value if it is shared.
    pub fn into_inner<T: Component>(self) -> Option<T> {
        let any: Arc<dyn Any + Send + Sync> = self.0;
        any.downcast().ok().map(Arc::unwrap_or_clone)
    }

    /// Puts the value into the column of its type.
    pub fn store(self, row: &mut Row) {
        self.0.store(row);
    }
}

impl<T: Component> From<Arc<T>> for BoxedValue {
    fn from(value: Arc<T>) -> Self {
        Self(value)
    }
}

impl PartialEq for BoxedValue {
    fn eq(&self, other: &Self) -> bool {
        (*self.0).same(other.as_dyn())
    }
}

impl Debug for BoxedValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
