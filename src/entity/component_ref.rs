//! A component seen without knowing its type.

use std::fmt::{self, Debug};

use crate::component::Component;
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
#[derive(Clone, Copy)]
pub struct ComponentRef<'a>(pub(crate) &'a dyn AnyValue);

impl<'a> ComponentRef<'a> {
    /// The type's name, as [`std::any::type_name`] gives it. O(1).
    pub fn type_name(self) -> &'static str {
        self.0.type_name()
    }

    /// The value, if it is a `T`. O(1).
    pub fn downcast_ref<T: Component>(self) -> Option<&'a T> {
        self.0.downcast()
    }
}

impl Debug for ComponentRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl PartialEq for ComponentRef<'_> {
    /// Compares as worlds do. Values of different types differ.
    fn eq(&self, other: &Self) -> bool {
        self.0.same(other.0)
    }
}
