//! Reads and writes a single component or resource without naming its type at compile time.
//!
//! A value is either *typed*, or *unknown*: loaded from a file without its Rust type, and still
//! encoded. Its *owner* is the entity that has the component, or the id [`WORLD`] for a resource.

use std::any::TypeId;
use std::fmt::{self, Debug};

use super::unknown::{EncodedRef, EncodedValue};
use super::{Signature, State};
use crate::id::{EntityId, Key, WORLD};
use crate::storage::{AnyColumn, AnyValue, BoxedValue, Likeness, Mask};

/// Selects one of an entity's components, or one of a world's resources.
#[derive(Clone, Copy)]
pub enum ComponentKey<'a> {
    /// The type of a typed value.
    Type(TypeId),
    /// The name that an unknown value had in its file.
    Unknown(&'a str),
}

/// A borrowed value. `==` compares two values in the same way as `==` on worlds does.
#[derive(Clone, Copy)]
pub enum ValueRef<'a> {
    Typed(&'a dyn AnyValue),
    Unknown(EncodedRef<'a>),
}

/// An owned value, which can be stored in another state.
#[derive(Clone)]
pub enum OwnedValue {
    Typed(BoxedValue),
    Unknown(EncodedValue),
}

/// In all these methods, `owner` must be a living entity, or [`WORLD`] for a resource.
impl State {
    /// The owner's value of the type `component`. It never finds an unknown value.
    pub fn typed_value(&self, owner: EntityId, component: TypeId) -> Option<&dyn AnyValue> {
        match owner {
            WORLD => Some(self.resources.by_id(component)?.as_dyn()),
            _ => self.columns.by_id(component)?.get_any(owner.key()),
        }
    }

    /// The owner's typed or unknown value.
    pub fn value(&self, owner: EntityId, component: ComponentKey) -> Option<ValueRef<'_>> {
        Some(match component {
            ComponentKey::Type(id) => ValueRef::Typed(self.typed_value(owner, id)?),
            ComponentKey::Unknown(name) => {
                ValueRef::Unknown(self.unknown().get(name, owner.key())?)
            }
        })
    }

    /// Like [`value`](Self::value), but owned. A typed value that is stored in an `Arc` is shared,
    /// and any other value is cloned.
    pub fn owned_value(&self, owner: EntityId, component: ComponentKey) -> Option<OwnedValue> {
        let key = owner.key();
        Some(match component {
            ComponentKey::Type(id) if owner == WORLD => self.resources.by_id(id)?.clone().into(),
            ComponentKey::Type(id) => self.columns.by_id(id)?.value(key)?.into(),
            ComponentKey::Unknown(name) => {
                EncodedValue::from(self.unknown().get(name, key)?).into()
            }
        })
    }

    /// Whether an entity that is alive in both states has equal components in them.
    pub fn has_values_of(&self, other: &Self, id: EntityId) -> bool {
        let mut is_equal = self.unknown().values(id.key()).eq(other.unknown().values(id.key()));
        for state in [self, other] {
            let signature = state.roster.signature(id).expect("the entity is alive");
            signature.for_each(state.columns.list.len(), |number| {
                let component = ComponentKey::Type(state.columns.list[number].component().1);
                is_equal = is_equal && self.value(id, component) == other.value(id, component);
            });
        }
        is_equal
    }

    /// Adds or replaces a value. A value of the type `UnknownComponents`, which is how users see
    /// unknown values, replaces all unknown values of the owner.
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

    /// Removes a value, if the owner has it.
    pub fn remove_value(&mut self, owner: EntityId, component: ComponentKey) {
        match component {
            ComponentKey::Unknown(name) => self.columns.unknown.remove(name, owner.key()),
            ComponentKey::Type(id) if owner == WORLD => drop(self.resources.put(id, None)),
            ComponentKey::Type(id) => self.remove_at(owner.key(), id),
        }
    }

    /// Removes the typed component at `key`, if there is one.
    pub fn remove_at(&mut self, key: Key, component: TypeId) {
        if let Some(slot) = self.columns.types.get(component) {
            self.columns.discard_one(slot.number, key);
        }
    }

    /// Copies the values at some offsets of a page from another state's column. Those offsets must
    /// have values there, and entities here.
    pub fn take_values(&mut self, from: &dyn AnyColumn, number: u64, offsets: Mask) {
        if !offsets.is_empty() {
            let column =
                self.column_to_fill(from.component().1, number, offsets, &|| from.emptied());
            column.take_values(from, number, offsets);
        }
    }

    /// The column of a type, in which the caller may add values at these offsets of a page, and
    /// nowhere else. They must have entities. `create` makes an empty column of that type.
    pub fn column_to_fill(
        &mut self,
        component: TypeId,
        number: u64,
        offsets: Mask,
        create: &dyn Fn() -> Box<dyn AnyColumn>,
    ) -> &mut dyn AnyColumn {
        let mut signature = Signature::default();
        let column = self.columns.for_adding_any(component, &mut signature, create);
        // The signatures go first, since the caller may fail or panic halfway.
        self.roster.widen_signatures(number, offsets, signature);
        column
    }
}

impl<'a> ValueRef<'a> {
    /// The key that selects this value, or its counterpart in another world.
    pub fn key(self) -> ComponentKey<'a> {
        match self {
            Self::Typed(value) => ComponentKey::Type(value.component_id()),
            Self::Unknown(value) => ComponentKey::Unknown(value.name),
        }
    }

    /// Whether two values of the same type or name are alike, in the sense of `likeness`: equal,
    /// identical (equal and printed alike), or shared in memory.
    ///
    /// An unknown value has no address of its own. So two unknown values count as shared, and as
    /// identical, if their format versions and bytes are the same.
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
            // `is_like` trusts equal addresses, which zero-sized values of two types can have.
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
    /// The key that selects this value once it is stored.
    pub fn key(&self) -> ComponentKey<'_> {
        match self {
            Self::Typed(value) => ComponentKey::Type(value.component_id()),
            Self::Unknown(value) => ComponentKey::Unknown(&value.name),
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
