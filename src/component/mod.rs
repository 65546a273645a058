//! What can be a component, and when two components are the same.

mod likeness;
mod outline;
mod spelling;

use std::any::type_name;
use std::fmt::{self, Debug};
use std::ops::Deref;
use std::sync::Arc;

#[cfg(feature = "files")]
pub(crate) use likeness::match_in_any_order;
pub(crate) use likeness::{differ_only_in_opaques, print_alike, print_alike_in_any_order, same};
pub(crate) use spelling::{reject_bundle, reject_query_syntax};

/// A value that an entity can hold, or that a world can hold as a resource.
///
/// Every `Clone + PartialEq + Debug + Send + Sync + 'static` type is one: there is nothing to
/// derive or register. Wrap any other `Send + Sync` value in [`Opaque`].
///
/// # When values are cloned
///
/// A type that needs dropping or is larger than 128 bytes is shared between versions one value at
/// a time, and cloned only when that value is written while another version holds it. Any other
/// type is stored inline and cloned freely, up to 128 neighbours at once. These sizes may change.
///
/// # Large values
///
/// Rust moves a value by way of the stack, and an unoptimised build copies it for each call. Leave
/// room there for eight copies, or sixteen with [`Commands`](crate::Commands), or keep the bulk in
/// a `Box` or a `Vec`. This much fits the main thread of Windows:
///
/// ```
/// #[derive(Clone, Debug, PartialEq)]
/// struct Tiles([u8; 128 << 10]);
/// const EMPTY: Tiles = Tiles([0; 128 << 10]);
///
/// fn step<R: Send>(edit: impl FnOnce() -> R + Send) -> R {
///     let thread = std::thread::Builder::new().stack_size(1 << 20);
///     std::thread::scope(|scope| thread.spawn_scoped(scope, edit).unwrap().join().unwrap())
/// }
/// let mut draft = stillframe::Draft::new();
/// let map = step(|| draft.spawn((EMPTY,)));
/// let before = step(|| draft.snapshot().set(map, EMPTY)).unwrap();
/// step(|| draft.get_mut::<Tiles>(map).unwrap().0[7] = 1);
/// assert_ne!(before, *draft);
/// ```
///
/// # Naming a type
///
/// Only the terms of a [query](crate::Query) take `&`, and only those and the methods that say so
/// take tuples. Elsewhere `&Pos` and `(Pos, Vel)` are component types of their own, which an entity
/// is unlikely to have. So asking for one of them panics with advice if there is no such component,
/// but there is a `Pos`. So does `set` or `add` with a tuple that has a type of your own. If the
/// tuple is meant as one component, write `set_all(id, (tuple,))`, or better wrap it in a struct.
///
/// # Equality
///
/// `==` on worlds, diffs, merges and histories go by `PartialEq`. So to them `-0.0` is `0.0`, and
/// a field that it ignores never changes. Such an edit is not lost: histories, merges and files
/// keep it, though it is no step and no conflict.
///
/// A value with a NaN in it is unequal to itself. Two such values count as the same if `{:#?}`
/// prints them alike and shows the NaN. So a `Debug` of your own that shows a NaN must show all
/// else that `PartialEq` compares. The order of a map's or a set's entries does not count.
///
/// # Interior mutability
///
/// Versions share components. A write through a `Mutex` or an atomic inside one shows in all the
/// versions that share it, and so rewrites the past.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a component",
    note = "a component is `Clone + PartialEq + Debug + Send + Sync + 'static`",
    note = "add `#[derive(Clone, PartialEq, Debug)]`, or wrap the value in `stillframe::Opaque`",
    note = "only the terms of a query take `&mut`: for one component, write `get_mut::<T>`"
)]
pub trait Component: Clone + PartialEq + Debug + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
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
        write!(f, "Opaque<{}>", type_name::<T>())?;
        // Beside a NaN, the alternate form stands in for `==`.
        if f.alternate() { write!(f, " at {:p}", self.0) } else { Ok(()) }
    }
}
