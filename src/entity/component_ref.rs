//! A reference to a component whose type is not known at compile time.

use std::any::type_name;
use std::fmt::{self, Debug};

use crate::component::Component;
use crate::state::{UnknownComponents, ValueRef};
use crate::storage::AnyValue;

/// A borrowed component of any type, for inspectors and logs. Its `Debug` prints the value.
///
/// ```
/// use stillframe::Entity;
///
/// let entity = Entity::new().set(23);
/// let component = entity.components().next().unwrap();
/// assert_eq!(component.type_name(), "i32");
/// assert_eq!(format!("{component:?}"), "23");
/// assert_eq!(component.downcast_ref::<i32>(), Some(&23));
/// ```
///
/// Two references compare their values, as a world's `==` does. Values of different types are
/// unequal.
#[derive(Clone, Copy)]
pub struct ComponentRef<'a>(pub(crate) ValueRef<'a>);

impl<'a> ComponentRef<'a> {
    /// Wraps a value that has a Rust type, as opposed to one that was loaded without its type.
    pub(crate) fn typed(value: &'a dyn AnyValue) -> Self {
        Self(ValueRef::Typed(value))
    }

    /// The name of the value's type, as [`std::any::type_name`] gives it. For a value that has an
    /// [`unknown_name`](Self::unknown_name), this is the name of `UnknownComponents`. O(1).
    pub fn type_name(self) -> &'static str {
        match self.0 {
            ValueRef::Typed(value) => value.type_name(),
            ValueRef::Unknown(_) => type_name::<UnknownComponents>(),
        }
    }

    /// The name that the value had in its file, if it was loaded without its type being registered.
    /// Diffs and conflicts list such values one by one. `None` for a value that has a Rust type.
    /// That includes `UnknownComponents`, as which an entity and a world list them together. O(1).
    pub fn unknown_name(self) -> Option<&'a str> {
        match self.0 {
            ValueRef::Typed(_) => None,
            ValueRef::Unknown(value) => Some(value.name),
        }
    }

    /// The value, if it is a `T`. O(1).
    pub fn downcast_ref<T: Component>(self) -> Option<&'a T> {
        match self.0 {
            ValueRef::Typed(value) => value.downcast(),
            ValueRef::Unknown(_) => None,
        }
    }

    /// The name to use in a message: the [`unknown_name`](Self::unknown_name) if there is one, or
    /// else the type's name.
    pub(crate) fn name(self) -> &'a str {
        self.unknown_name().unwrap_or(self.type_name())
    }
}

impl Debug for ComponentRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl PartialEq for ComponentRef<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}
