//! The components of a world, stored as one copy-on-write column for each type.
//!
//! A column maps *keys*, which are entity ids without their generation, to values. Values that were
//! loaded without their types lie in [`UnknownColumns`] instead. To users those look like one
//! component, [`UnknownComponents`], so the generic methods here redirect that type.
//!
//! An entity's [`Signature`] is the set of columns in which it may have a value.

use std::any::TypeId;

use triomphe::Arc;

use super::signature::Signature;
use super::type_table::TypeTable;
use super::unknown::{UnknownColumns, UnknownComponents};
use crate::component::{Component, reject_bundle};
use crate::id::Key;
use crate::storage::{AnyColumn, BoxedValue, Column, Meter, make_mut};

/// A column of any type. The `Box` keeps the `Arc` one word wide, which matters because every
/// version of a world holds one of these for each type.
pub type SharedColumn = Arc<Box<dyn AnyColumn>>;

/// One column for each component type that the world has ever held.
///
/// Values are added only through a [`Row`](super::Row) or `State::column_to_fill`, which keep the
/// entity's [`Signature`] up to date.
#[derive(Clone, Default)]
pub struct Columns {
    /// The columns, indexed by *column number*. They are in the order in which their types were
    /// first seen, so a column's number never changes.
    pub(super) list: Vec<SharedColumn>,
    /// The column number of each type.
    pub(super) types: TypeTable,
    pub(super) unknown: UnknownColumns,
}

impl Columns {
    /// The column of `T`, if there is one. Panics with advice if `T` is query syntax such as
    /// `&Pos`, written in place of a type that has a column.
    #[inline]
    #[track_caller]
    pub fn get<T: Component>(&self) -> Option<&Column<T>> {
        if UnknownComponents::is::<T>() {
            return self.unknown.as_column();
        }
        self.list.get(self.types.number::<T>()?)?.downcast()
    }

    /// The column of `T`, for changing and removing values. The caller must not add any, since the
    /// entity's signature would miss them. Panics if `T` is [`UnknownComponents`].
    #[inline]
    #[track_caller]
    pub fn get_mut<T: Component>(&mut self) -> Option<&mut Column<T>> {
        let number = self.types.number::<T>()?;
        make_mut(self.list.get_mut(number)?).downcast_mut()
    }

    /// The column of the type with this id, if there is one.
    pub fn by_id(&self, component: TypeId) -> Option<&dyn AnyColumn> {
        Some(&***self.shared_by_id(component)?)
    }

    /// Like [`by_id`](Self::by_id), but gives the pointer.
    pub fn shared_by_id(&self, component: TypeId) -> Option<&SharedColumn> {
        Some(&self.list[self.types.get(component)?.number])
    }

    /// Removes the `T` at `key` and returns it.
    #[inline]
    #[track_caller]
    pub fn take<T: Component>(&mut self, key: Key) -> Option<T> {
        if UnknownComponents::is::<T>() {
            return self.unknown.take_all(key);
        }
        self.get_mut()?.take(key)
    }

    /// Removes the `T` at `key`. Unlike [`take`](Self::take), this does not clone the value.
    #[inline]
    #[track_caller]
    pub fn remove<T: Component>(&mut self, key: Key) {
        if UnknownComponents::is::<T>() {
            self.unknown.remove_all(key);
        } else if let Some(column) = self.get_mut::<T>() {
            column.remove(key);
        }
    }

    /// The column of `T`, for adding a value. Creates it if needed, and adds it to `signature`.
    #[inline(always)]
    pub(super) fn for_adding<T: Component>(&mut self, signature: &mut Signature) -> &mut Column<T> {
        let create = || -> Box<dyn AnyColumn> { Box::new(Column::<T>::default()) };
        let column = self.for_adding_any(TypeId::of::<T>(), signature, &create);
        column.downcast_mut().expect("a type's number is its column's")
    }

    /// Like [`for_adding`](Self::for_adding), for a type that is known only at run time. `create`
    /// makes an empty column of that type.
    #[inline(always)]
    pub(super) fn for_adding_any(
        &mut self,
        component: TypeId,
        signature: &mut Signature,
        create: &dyn Fn() -> Box<dyn AnyColumn>,
    ) -> &mut dyn AnyColumn {
        let number = self.number_for(component, signature, create);
        &mut **make_mut(&mut self.list[number])
    }

    /// Like [`for_adding_any`](Self::for_adding_any), but gives the column's number, and copies
    /// nothing.
    #[inline(always)]
    pub(super) fn number_for(
        &mut self,
        component: TypeId,
        signature: &mut Signature,
        create: &dyn Fn() -> Box<dyn AnyColumn>,
    ) -> usize {
        let (number, own_signature) = match self.types.get(component) {
            Some(slot) => (slot.number, slot.signature),
            None => self.push(create()),
        };
        *signature = *signature | own_signature;
        number
    }

    /// Appends the column of a new type. Returns its number, and the signature of just that column.
    #[cold]
    fn push(&mut self, column: Box<dyn AnyColumn>) -> (usize, Signature) {
        let number = self.list.len();
        self.list.push(Arc::new(column));
        let types = Vec::from_iter(self.list.iter().map(|column| column.component()));
        self.types = TypeTable::new(&types);
        (number, Signature::of(number))
    }

    /// The columns that are not empty, in the order of their type names.
    pub fn iter(&self) -> impl Iterator<Item = &dyn AnyColumn> {
        self.shared().map(|column| &***column)
    }

    /// Like [`iter`](Self::iter), but yields the pointers, so that a caller can keep a column.
    pub fn shared(&self) -> impl Iterator<Item = &SharedColumn> {
        let columns = self.types.numbers_by_name().map(|number| &self.list[number]);
        columns.filter(|column| !column.is_empty())
    }

    /// Panics with advice if `T`, which is about to be stored as one component, looks like a tuple
    /// of several components.
    #[inline]
    #[track_caller]
    pub fn reject_bundle<T: Component>(&self) {
        reject_bundle::<T>(|| self.types.get(TypeId::of::<T>()).is_some(), || self.types.names());
    }

    /// The values at `key`, in the order of their type names. Any unknown values come last,
    /// gathered into one [`UnknownComponents`].
    pub fn values(&self, key: Key) -> impl Iterator<Item = BoxedValue> {
        let numbers = self.types.numbers_by_name();
        let typed = numbers.filter_map(move |number| self.list[number].value(key));
        typed.chain(self.unknown.gather(key).map(BoxedValue::new))
    }

    /// Like [`values`](Self::values), in any order. It visits only the columns of `signature`.
    pub fn values_in(&self, key: Key, signature: Signature) -> Vec<BoxedValue> {
        let mut values = Vec::with_capacity(self.list.len().min(16));
        signature.for_each(self.list.len(), |number| values.extend(self.list[number].value(key)));
        values.extend(self.unknown.gather(key).map(BoxedValue::new));
        values
    }

    /// Removes all values at `key`: those in the columns of `signature`, and the unknown values.
    #[inline(always)]
    pub fn discard(&mut self, key: Key, signature: Signature) {
        self.unknown.remove_all(key);
        signature.for_each(self.list.len(), move |number| self.discard_one(number, key));
    }

    /// Removes the value at `key` from column `number`, if there is a value.
    #[inline]
    pub(super) fn discard_one(&mut self, number: usize, key: Key) {
        let column = &mut self.list[number];
        if let Some(column) = Arc::get_mut(column) {
            column.discard(key);
        } else if column.get_any(key).is_some() {
            // A column that another version shares is copied only if it really changes.
            make_mut(column).discard(key);
        }
    }

    pub fn measure(&self, meter: &mut Meter) {
        self.types.measure(meter);
        self.unknown.measure(meter);
        meter.add(self.list.capacity() * size_of::<SharedColumn>());
        for column in &self.list {
            if meter.enter(&**column) {
                meter.add(size_of_val(&***column));
                column.tree().measure(meter);
            }
        }
    }
}

/// Compares the values, and ignores empty columns and column numbers.
impl PartialEq for Columns {
    fn eq(&self, other: &Self) -> bool {
        self.iter().count() == other.iter().count()
            && self.iter().zip(other.iter()).all(|(ours, theirs)| ours.same(theirs))
            && self.unknown == other.unknown
    }
}
