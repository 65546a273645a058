//! One component or resource, whether its type is known or not.

use std::any::TypeId;
use std::fmt::{self, Debug};

use super::State;
use super::unknown::{EncodedRef, EncodedValue};
use crate::id::{EntityId, WORLD};
use crate::storage::{AnyValue, BoxedValue, Likeness};

/// What picks one of an entity's components, or one of a world's resources.
#[derive(Clone, Copy)]
pub enum ComponentKey<'a> {
    Type(TypeId),
    /// The name of an unknown value.
    Name(&'a str),
}

/// A borrowed value. Two are equal as they are in a world's `==`.
#[derive(Clone, Copy)]
pub enum ValueRef<'a> {
    Typed(&'a dyn AnyValue),
    Unknown(EncodedRef<'a>),
}

/// A value that can be put into another state.
#[derive(Clone)]
pub enum OwnedValue {
    Typed(BoxedValue),
    Unknown(EncodedValue),
}

/// In all of these, `owner` is a living entity, or [`WORLD`] for a resource.
impl State {
    pub fn typed_value(&self, owner: EntityId, component: TypeId) -> Option<&dyn AnyValue> {
        match owner {
            WORLD => Some(self.resources.by_id(component)?.as_dyn()),
            _ => self.columns.by_id(component)?.get_any(owner.key()),
        }
    }

    pub fn value(&self, owner: EntityId, component: ComponentKey) -> Option<ValueRef<'_>> {
        match component {
            ComponentKey::Type(id) => self.typed_value(owner, id).map(ValueRef::Typed),
            ComponentKey::Name(name) => {
                self.unknown().get(name, owner.key()).map(ValueRef::Unknown)
            }
        }
    }

    /// It shares a boxed value, and clones any other.
    pub fn owned_value(&self, owner: EntityId, component: ComponentKey) -> Option<OwnedValue> {
        Some(match component {
            ComponentKey::Type(id) if owner == WORLD => {
                OwnedValue::Typed(self.resources.by_id(id)?.clone())
            }
            ComponentKey::Type(id) => {
                OwnedValue::Typed(self.columns.by_id(id)?.value(owner.key())?)
            }
            ComponentKey::Name(name) => {
                OwnedValue::Unknown(self.unknown().get(name, owner.key())?.into())
            }
        })
    }

    pub fn set_value(&mut self, owner: EntityId, value: impl Into<OwnedValue>) {
        let key = owner.key();
        match value.into() {
            OwnedValue::Unknown(value) => self.columns.unknown.set(key, value),
            OwnedValue::Typed(value) if owner != WORLD => {
                self.row(owner).expect("the owner is alive").set_any(value);
            }
            OwnedValue::Typed(value) => {
                if !self.columns.unknown.try_replace_all(key, value.as_dyn()) {
                    self.resources.set(value);
                }
            }
        }
    }

    pub fn remove_value(&mut self, owner: EntityId, component: ComponentKey) {
        match component {
            ComponentKey::Name(name) => self.columns.unknown.remove(name, owner.key()),
            ComponentKey::Type(id) if owner == WORLD => drop(self.resources.put(id, None)),
            ComponentKey::Type(id) => {
                if let Some(number) = self.columns.number_of(id) {
                    self.columns.discard_one(number, owner.key());
                }
            }
        }
    }
}

impl<'a> ValueRef<'a> {
    pub fn key(self) -> ComponentKey<'a> {
        match self {
            Self::Typed(value) => ComponentKey::Type(value.component_id()),
            Self::Unknown(value) => ComponentKey::Name(value.name),
        }
    }

    /// An unknown value has no address of its own, so it counts as shared if its bytes are the same.
    pub fn is_like(self, other: Self, likeness: Likeness) -> bool {
        match (self, other) {
            (Self::Typed(a), Self::Typed(b)) => likeness.holds_for(a, b),
            (Self::Unknown(a), Self::Unknown(b)) if likeness == Likeness::Equal => a == b,
            (Self::Unknown(a), Self::Unknown(b)) => a.version == b.version && a.bytes == b.bytes,
            _ => false,
        }
    }
}

impl PartialEq for ValueRef<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Typed(a), Self::Typed(b)) => a.same(*b),
            _ => self.is_like(*other, Likeness::Equal),
        }
    }
}

impl Debug for ValueRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Typed(value) => value.fmt(f),
            Self::Unknown(value) => value.fmt(f),
        }
    }
}

impl OwnedValue {
    pub fn key(&self) -> ComponentKey<'_> {
        match self {
            Self::Typed(value) => ComponentKey::Type(value.component_id()),
            Self::Unknown(value) => ComponentKey::Name(&value.name),
        }
    }
}

impl From<BoxedValue> for OwnedValue {
    fn from(value: BoxedValue) -> Self {
        Self::Typed(value)
    }
}

impl From<EncodedValue> for OwnedValue {
    fn from(value: EncodedValue) -> Self {
        Self::Unknown(value)
    }
}
