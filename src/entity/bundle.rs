//! Bundles: several components, or several component types, given at once as a tuple.
//!
//! Each public trait here is empty. Its methods lie in a supertrait that the crate does not export,
//! which also seals it.
//!
//! A world stores the values of each component type in a *column*, under each entity's *key*, which
//! is its id without the generation. A `Row` writes the components of one entity into their
//! columns, and `Rows` does so for a batch of new entities.

use std::any::{TypeId, type_name};
use std::convert::Infallible;
use std::sync::Arc;

use super::Entity;
use crate::component::Component;
use crate::id::{Key, Origin};
use crate::state::{Columns, KindOf, Roster, Row, Rows, TypeMap};
use crate::storage::{BoxedValue, is_inline};
use crate::tuples::for_each_tuple;

/// Several components at once: those of a new entity, or those to set on an existing one.
///
/// A bundle is a tuple of 0 to 16 components, or an `&Entity` that serves as a template. If a tuple
/// contains a type twice, the later value wins. The trait is sealed.
///
/// ```
/// use stillframe::Bundle;
///
/// fn knight(health: u32) -> impl Bundle {
///     ("knight", health)
/// }
/// # let mut draft = stillframe::Draft::new();
/// let id = draft.spawn(knight(50));
/// assert_eq!(draft.get(id), Some(&50_u32));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a bundle",
    note = "a bundle is a tuple of up to 16 components, or an `&Entity`",
    note = "for a single component, write `(value,)` with the comma"
)]
pub trait Bundle: SealedBundle {}

/// A tuple of 0 to 16 component types, which tells `remove_all` what to remove. The trait is
/// sealed.
///
/// ```
/// use stillframe::Entity;
///
/// let knight = Entity::new().set_all(("knight", 50_u32, true));
/// assert_eq!(knight.remove_all::<(u32, bool)>().len(), 1);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of up to 16 component types",
    note = "for a single type, use `remove`"
)]
pub trait ComponentTuple: SealedTuple {}

/// The methods of a [`Bundle`].
pub trait SealedBundle: Sized {
    /// A buffer for many bundles. For a tuple, it has one `Vec` for each component type.
    #[doc(hidden)]
    type Batch;

    #[doc(hidden)]
    fn new_batch() -> Self::Batch;

    #[doc(hidden)]
    fn add_to(self, batch: &mut Self::Batch);

    /// The kind of every bundle of this type, if they have the same types.
    #[doc(hidden)]
    fn fixed_kind() -> Option<KindOf<'static>>;

    /// The kind of an entity that is spawned from this bundle, among these living entities.
    #[doc(hidden)]
    fn kind(&self, roster: &Roster) -> KindOf<'_>;

    /// Passes each component to `sink`, in order.
    #[doc(hidden)]
    fn put_in(self, sink: &mut impl ComponentSink);

    /// Moves the bundles out of `batch`, one into each of the new entities in `rows`. It is only
    /// called if they have a fixed kind.
    #[doc(hidden)]
    fn put_batch(batch: &mut Self::Batch, rows: &mut Rows);
}

/// The methods of a [`ComponentTuple`].
pub trait SealedTuple {
    /// Removes each of the types from the components of an [`Entity`].
    #[doc(hidden)]
    fn remove_from(map: &mut TypeMap);
    /// Removes the value at `key` from the column of each of the types.
    #[doc(hidden)]
    fn discard(columns: &mut Columns, key: Key);
    #[doc(hidden)]
    fn types() -> Vec<TypeId>;
}

/// Receives the components of a bundle: an [`Entity`]'s map, or an entity's row in a world.
pub trait ComponentSink {
    /// Stores a value whose type is known only at run time.
    fn put_value(&mut self, value: BoxedValue);

    /// Stores a value of a type that columns hold inline: one that is small and needs no dropping.
    fn put<T: Component>(&mut self, value: T) {
        self.put_value(BoxedValue::new(value));
    }

    /// Stores a value of a type that columns hold in boxes.
    fn put_box<T: Component>(&mut self, value: Arc<T>) {
        self.put_value(value.into());
    }
}

impl ComponentSink for TypeMap {
    fn put_value(&mut self, value: BoxedValue) {
        self.set(value);
    }
}

impl ComponentSink for Row<'_> {
    #[inline]
    fn put<T: Component>(&mut self, value: T) {
        self.set(value);
    }

    #[inline]
    fn put_box<T: Component>(&mut self, value: Arc<T>) {
        self.set_box(value);
    }

    fn put_value(&mut self, value: BoxedValue) {
        self.set_any(value);
    }
}

impl Bundle for &Entity {}

impl SealedBundle for &Entity {
    // Entities have no fixed kind, so they are spawned one by one.
    type Batch = Infallible;

    fn new_batch() -> Infallible {
        unreachable!("there is no batch without a fixed kind")
    }

    fn add_to(self, batch: &mut Infallible) {
        match *batch {}
    }

    fn fixed_kind() -> Option<KindOf<'static>> {
        None
    }

    fn kind(&self, roster: &Roster) -> KindOf<'_> {
        // An entity that was made by hand has a unique id, which differs from run to run.
        match self.id().origin() != Origin::Unique || roster.contains(self.id()) {
            true => KindOf::CopyOf(self.id()),
            false => KindOf::Values(&self.components),
        }
    }

    fn put_batch(batch: &mut Infallible, _: &mut Rows) {
        match *batch {}
    }

    fn put_in(self, sink: &mut impl ComponentSink) {
        for value in self.components.values() {
            sink.put_value(value.clone());
        }
    }
}

/// Implements both traits for one length of tuple. The arguments that begin with `_` are unused for
/// the empty tuple.
macro_rules! bundle {
    ($($T:ident $value:ident),*) => {
        impl<$($T: Component),*> Bundle for ($($T,)*) {}

        impl<$($T: Component),*> SealedBundle for ($($T,)*) {
            type Batch = ($(Vec<$T>,)*);

            #[allow(clippy::unused_unit, reason = "that is the batch of the empty bundle")]
            fn new_batch() -> Self::Batch {
                ($(Vec::<$T>::new(),)*)
            }

            #[inline]
            #[allow(non_snake_case)]
            fn add_to(self, ($($T,)*): &mut Self::Batch) {
                let ($($value,)*) = self;
                $($T.push($value);)*
            }

            #[inline]
            fn fixed_kind() -> Option<KindOf<'static>> {
                let digest = 0_u64$(.wrapping_add(KindOf::digest(TypeId::of::<$T>())))*;
                Some(KindOf::Types { digest, names: || vec![$(type_name::<$T>()),*] })
            }

            #[inline]
            fn kind(&self, _: &Roster) -> KindOf<'_> {
                Self::fixed_kind().unwrap_or(KindOf::BARE)
            }

            fn put_batch(batch: &mut Self::Batch, _rows: &mut Rows) {
                let ($($value,)*) = batch;
                $(_rows.set_each($value);)*
            }

            #[inline]
            fn put_in(self, _sink: &mut impl ComponentSink) {
                let ($($value,)*) = self;
                // An unoptimised build copies a value on the stack for each call that passes it on.
                // So box a large value at once.
                $(if const { is_inline::<$T>() } {
                    _sink.put($value);
                } else {
                    _sink.put_box(Arc::new($value));
                })*
            }
        }

        impl<$($T: Component),*> ComponentTuple for ($($T,)*) {}

        impl<$($T: Component),*> SealedTuple for ($($T,)*) {
            fn remove_from(_map: &mut TypeMap) {
                $(_map.remove::<$T>();)*
            }

            fn discard(_columns: &mut Columns, _key: Key) {
                $(_columns.remove::<$T>(_key);)*
            }

            fn types() -> Vec<TypeId> {
                vec![$(TypeId::of::<$T>()),*]
            }
        }
    };
}

bundle!();
// An entity is placed by the types that it is spawned with, so even a large one should fit one
// bundle.
for_each_tuple!(bundle, up to 16);
