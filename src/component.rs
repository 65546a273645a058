//! What can be a component, and when two components are the same.

use std::any::type_name;
use std::fmt::{self, Debug};
use std::ops::Deref;
use std::sync::Arc;

/// A value that an entity can hold, or that a world can hold as a resource.
///
/// Every `Clone + PartialEq + Debug + Send + Sync + 'static` type is one: there is nothing to
/// derive or register. Wrap any other `Send + Sync` value in [`Opaque`].
///
/// # When values are cloned
///
/// A type that needs dropping or is larger than 128 bytes is shared between versions one value at
/// a time, and cloned only when that value is written while another version holds it. Any other
/// type is stored inline and cloned freely, up to 128 neighbours at once.
///
/// # Interior mutability
///
/// Versions share components. A write through a `Mutex` or an atomic inside one shows in all the
/// versions that share it, and so rewrites the past.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a component",
    note = "a component is `Clone + PartialEq + Debug + Send + Sync + 'static`",
    note = "add `#[derive(Clone, PartialEq, Debug)]`, or wrap the value in `stillframe::Opaque`"
)]
pub trait Component: Clone + PartialEq + Debug + Send + Sync + 'static {}

impl<T: Clone + PartialEq + Debug + Send + Sync + 'static> Component for T {}

/// Shares any `Send + Sync` value as a component. Clones are O(1), and equal by identity.
///
/// ```
/// use std::sync::Arc;
/// use stillframe::{Entity, Opaque};
///
/// type Script = dyn Fn(i32) -> i32 + Send + Sync;
///
/// let double: Arc<Script> = Arc::new(|n| n * 2);
/// let entity = Entity::new().set(Opaque::from(double));
/// assert_eq!(entity.get::<Opaque<Script>>().unwrap()(21), 42);
/// assert_ne!(Opaque::new(1), Opaque::new(1));
/// ```
pub struct Opaque<T: ?Sized>(Arc<T>);

impl<T> Opaque<T> {
    /// Moves `value` to the heap. For an unsized type, convert from an `Arc` or a `Box`.
    pub fn new(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T: ?Sized> From<Arc<T>> for Opaque<T> {
    fn from(value: Arc<T>) -> Self {
        Self(value)
    }
}

impl<T: ?Sized> From<Box<T>> for Opaque<T> {
    fn from(value: Box<T>) -> Self {
        Self(value.into())
    }
}

impl<T: ?Sized> Deref for Opaque<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: ?Sized> Clone for Opaque<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: ?Sized> PartialEq for Opaque<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T: ?Sized> Eq for Opaque<T> {}

impl<T: ?Sized> Debug for Opaque<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Opaque<{}>", type_name::<T>())
    }
}

/// `PartialEq`, except that a copy of a value that holds a NaN is the same as its original.
#[expect(clippy::eq_op, reason = "only a value with a NaN is unequal to itself")]
pub(crate) fn same<T: Component>(a: &T, b: &T) -> bool {
    std::ptr::eq(a, b) || a == b || (a != a && b != b && format!("{a:?}") == format!("{b:?}"))
}

/// In debug builds, catches `get::<&Pos>` written for `get::<Pos>`, which would find nothing.
///
/// Call it when no `T` was found. `holds` tells whether there is a type of the given name.
#[inline]
#[track_caller]
pub(crate) fn reject_reference<T>(holds: impl FnOnce(&str) -> bool) {
    if cfg!(debug_assertions)
        && let Some(referent) = type_name::<T>().strip_prefix('&')
    {
        assert!(
            !holds(referent),
            "asked for `&{referent}`, but the stored type is `{referent}`: leave out the `&`, \
             which only queries take"
        );
    }
}
