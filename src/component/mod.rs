//! What can be a component, and how components are compared.
//!
//! - `comparison` decides whether two values are the same, where `==` alone is not enough.
//! - `normalize` makes `Debug` texts comparable despite the order of hash maps.
//! - `misuse` catches a reference or a tuple that was written where a component type belongs.

mod comparison;
mod misuse;
mod normalize;

use std::any::type_name;
use std::fmt::{self, Debug};
use std::ops::Deref;
use std::sync::Arc;

#[cfg(feature = "files")]
pub(crate) use comparison::match_in_any_order;
pub(crate) use comparison::{differ_only_in_opaques, print_alike, print_alike_in_any_order, same};
pub(crate) use misuse::{reject_bundle, reject_query_syntax};

/// A value that an entity can hold, or that a world can hold as a resource.
///
/// Every `Clone + PartialEq + Debug + Send + Sync + 'static` type is a component: there is nothing
/// to derive or register. Wrap any other `Send + Sync` value in [`Opaque`].
///
/// # When values are cloned
///
/// If a type needs dropping or is larger than 512 bytes, each of its values is *boxed*. Versions
/// share the box, and the value is cloned only when it is written while another version holds it.
///
/// Any other type is stored *inline*. Its values are cloned freely: one write may clone a whole
/// block of up to 4,096 neighbouring values. These sizes may change.
///
/// # Large values
///
/// Rust moves values through the stack, and an unoptimised build makes a copy for each call. Leave
/// room on the stack for eight copies, or sixteen with [`Commands`](crate::Commands), or keep the
/// bulk of the value in a `Box` or a `Vec`. A value of 128 KiB fits the 1 MiB stack that Windows
/// gives the main thread:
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
/// Write `&Pos` only in a [query](crate::Query). Write a tuple of types only in a query, or for a
/// method that says it takes one. Anywhere else, `&Pos` and `(Pos, Vel)` are component types in
/// their own right, which an entity is unlikely to have. Two checks catch the mistake, and panic
/// with advice:
///
/// - Asking for `&Pos` or `(Pos, Vel)` panics if there is no component of exactly that type, but
///   there is a `Pos`.
/// - `set` and `add` panic if given a tuple that contains a type of your own. If the tuple is meant
///   as one component, write `set_all(id, (tuple,))`, or better, wrap the tuple in a struct.
///
/// # Equality
///
/// Diffs, merges, histories and `==` on worlds compare components with `PartialEq`. They therefore
/// treat `-0.0` as `0.0`, and see no change in a field that `PartialEq` ignores. Such an edit is
/// not lost: histories, merges and files keep it. But it makes no step in a history, and no
/// conflict in a merge.
///
/// A value that contains a NaN is unequal to itself. Two such values count as the same if `{:#?}`
/// prints the same text for both, and the text shows the NaN. The order of a map's or a set's
/// entries is ignored. So if your own `Debug` shows a NaN, it must also show everything else that
/// `PartialEq` compares.
///
/// # Interior mutability
///
/// Versions share components. A write through a `Mutex` or an atomic inside a component is visible
/// in every version that shares the component, and so rewrites the past.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a component",
    note = "a component is `Clone + PartialEq + Debug + Send + Sync + 'static`",
    note = "add `#[derive(Clone, PartialEq, Debug)]`, or wrap the value in `stillframe::Opaque`",
    note = "only the terms of a query take `&mut`: for one component, write `get_mut::<T>`"
)]
pub trait Component: Clone + PartialEq + Debug + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Clone + PartialEq + Debug + Send + Sync + 'static> Component for T {}

/// Turns any `Send + Sync` value into a component, by sharing it behind a pointer.
///
/// Cloning takes O(1) time. Two `Opaque`s are equal only if they point to the same allocation.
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
        // A value that holds a NaN is compared by its alternate `Debug` text instead of by `==`, so
        // that text must include the address.
        if f.alternate() { write!(f, " at {:p}", self.0) } else { Ok(()) }
    }
}
