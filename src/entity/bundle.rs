//! Several components given at once.

use std::sync::Arc;

use super::Entity;
use crate::component::Component;
use crate::id::Key;
use crate::state::{Columns, Row, Rows, TypeMap};
use crate::storage::{BoxedValue, is_inline};
use crate::tuples::for_each_tuple;

/// The components of a new entity, or several to set at once.
///
/// A bundle is a tuple of 0 to 12 components, or an `&Entity` as a template. If a tuple holds a
/// type twice, the later value wins. The trait is sealed.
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
    note = "a bundle is a tuple of up to 12 components, or an `&Entity`",
    note = "for a single component, write `(value,)` with the comma"
)]
pub trait Bundle: Contents {}

/// A tuple of 0 to 12 component types, as `remove_all` takes it. The trait is sealed.
///
/// ```
/// use stillframe::Entity;
///
/// let knight = Entity::new().set_all(("knight", 50_u32, true));
/// assert_eq!(knight.remove_all::<(u32, bool)>().len(), 1);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of up to 12 component types",
    note = "for a single type, use `remove`"
)]
pub trait ComponentTuple: Types {}

/// The private side of [`Bundle`].
pub trait Contents: Sized {
    /// Many bundles, held column by column.
    #[doc(hidden)]
    type Batch: Default + Extend<Self>;

    #[doc(hidden)]
    fn put_in(self, sink: &mut impl Sink);

    /// Empties a batch that has a bundle for each row.
    #[doc(hidden)]
    fn put_batch(batch: &mut Self::Batch, rows: &mut Rows);
}

/// The private side of [`ComponentTuple`].
pub trait Types {
    #[doc(hidden)]
    fn remove_from(map: &mut TypeMap);
    #[doc(hidden)]
    fn discard(columns: &mut Columns, key: Key);
}

/// Receives the components of a bundle.
pub trait Sink {
    fn put<T: Component>(&mut self, value: T);
    fn put_box<T: Component>(&mut self, value: Arc<T>);
    fn put_value(&mut self, value: BoxedValue);
}

impl Sink for TypeMap {
    fn put<T: Component>(&mut self, value: T) {
        self.set(BoxedValue::new(value));
    }

    fn put_box<T: Component>(&mut self, value: Arc<T>) {
        self.set(value.into());
    }

    fn put_value(&mut self, value: BoxedValue) {
        self.set(value);
    }
}

impl Sink for Row<'_> {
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

impl Contents for &Entity {
    type Batch = Vec<Self>;

    fn put_batch(batch: &mut Vec<Self>, rows: &mut Rows) {
        for (at, template) in batch.drain(..).enumerate() {
            let Some(mut row) = rows.row(at) else { break };
            template.put_in(&mut row);
        }
    }

    fn put_in(self, sink: &mut impl Sink) {
        for value in self.components.values() {
            sink.put_value(value.clone());
        }
    }
}

macro_rules! bundle {
    ($($T:ident $value:ident),*) => {
        impl<$($T: Component),*> Bundle for ($($T,)*) {}

        impl<$($T: Component),*> Contents for ($($T,)*) {
            type Batch = ($(Vec<$T>,)*);

            fn put_batch(batch: &mut Self::Batch, _rows: &mut Rows) {
                let ($($value,)*) = batch;
                $(_rows.set_each($value);)*
            }

            #[inline]
            fn put_in(self, _sink: &mut impl Sink) {
                let ($($value,)*) = self;
                // An unoptimised build copies a value for each call, so a large one is boxed first.
                $(if const { is_inline::<$T>() } {
                    _sink.put($value);
                } else {
                    _sink.put_box(Arc::new($value));
                })*
            }
        }

        impl<$($T: Component),*> ComponentTuple for ($($T,)*) {}

        impl<$($T: Component),*> Types for ($($T,)*) {
            fn remove_from(_map: &mut TypeMap) {
                $(_map.remove::<$T>();)*
            }

            fn discard(_columns: &mut Columns, _key: Key) {
                $(_columns.remove::<$T>(_key);)*
            }
        }
    };
}

bundle!();
for_each_tuple!(bundle);
