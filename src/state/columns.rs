//! The columns of a world, found by type or, if that is unknown, by name.

use std::any::TypeId;

use triomphe::Arc;

use super::signature::Signature;
use super::type_table::TypeTable;
use super::unknown::{UnknownColumns, UnknownComponents};
use crate::component::{Component, reject_bundle, reject_query_syntax};
use crate::id::Key;
use crate::storage::{AnyColumn, BoxedValue, Column, Meter, make_mut};

/// A thin pointer, because every kept edit copies one for each type.
pub type SharedColumn = Arc<Box<dyn AnyColumn>>;

/// One column for each component type that the world has held. Values go in through a
/// [`Row`](super::Row).
#[derive(Clone, Default)]
pub struct Columns {
    /// In the order in which their types were first seen, so that a column keeps its number.
    pub(super) list: Vec<SharedColumn>,
    // These two are shared apart from the list, since they change only when a type is first seen.
    pub(super) numbers: TypeTable,
    /// The numbers in the order of type names, which is the only one that may show.
    by_name: Arc<Vec<usize>>,
    pub(super) unknown: UnknownColumns,
}

impl Columns {
    #[inline]
    #[track_caller]
    pub fn get<T: Component>(&self) -> Option<&Column<T>> {
        if UnknownComponents::is::<T>() {
            return self.unknown.as_column();
        }
        self.list.get(self.number::<T>()?)?.downcast()
    }

    /// For changing and removing values, but not for adding any.
    #[inline]
    #[track_caller]
    pub fn get_mut<T: Component>(&mut self) -> Option<&mut Column<T>> {
        let number = self.number::<T>()?;
        make_mut(self.list.get_mut(number)?).downcast_mut()
    }

    /// Removes a value and returns it.
    #[inline]
    #[track_caller]
    pub fn take<T: Component>(&mut self, key: Key) -> Option<T> {
        if UnknownComponents::is::<T>() {
            return self.unknown.take_all(key);
        }
        self.get_mut()?.take(key)
    }

    /// Removes a value without cloning it.
    #[inline]
    #[track_caller]
    pub fn remove<T: Component>(&mut self, key: Key) {
        if UnknownComponents::is::<T>() {
            self.unknown.remove_all(key);
        } else if let Some(column) = self.get_mut::<T>() {
            column.remove(key);
        }
    }

    /// The column of `T`, which is made if need be, and added to `signature`.
    #[inline(always)]
    pub(super) fn for_adding<T: Component>(&mut self, signature: &mut Signature) -> &mut Column<T> {
        let (own, column) = self.entry(TypeId::of::<T>(), &|| Box::new(Column::<T>::default()));
        *signature = *signature | own;
        column.downcast_mut().expect("a type's number is its column's")
    }

    /// The column of any type, which is made if need be, and its signature.
    #[inline(always)]
    pub(super) fn entry(
        &mut self,
        component: TypeId,
        make: &dyn Fn() -> Box<dyn AnyColumn>,
    ) -> (Signature, &mut dyn AnyColumn) {
        let (number, signature) = match self.numbers.get(component) {
            Some(entry) => (entry.number, entry.signature),
            None => self.add(make()),
        };
        (signature, &mut **make_mut(&mut self.list[number]))
    }

    #[inline]
    pub fn number_of(&self, component: TypeId) -> Option<usize> {
        Some(self.numbers.get(component)?.number)
    }

    /// The columns that are not empty, in the order of type names.
    pub fn iter(&self) -> impl Iterator<Item = &dyn AnyColumn> {
        self.shared().map(|column| &***column)
    }

    /// The same, for a caller that is to hold one.
    pub fn shared(&self) -> impl Iterator<Item = &SharedColumn> {
        self.by_name.iter().map(|&number| &self.list[number]).filter(|column| !column.is_empty())
    }

    /// Panics if `T` is a tuple of components, which is about to be stored as one.
    #[inline]
    #[track_caller]
    pub fn reject_bundle<T: Component>(&self) {
        reject_bundle::<T>(|| self.number_of(TypeId::of::<T>()).is_some(), || self.type_names());
    }

    /// The name of each type that has a column, even an empty one.
    fn type_names(&self) -> Vec<&'static str> {
        self.list.iter().map(|column| column.component().0).collect()
    }

    pub fn by_id(&self, component: TypeId) -> Option<&dyn AnyColumn> {
        Some(&**self.list[self.number_of(component)?])
    }

    pub fn measure(&self, meter: &mut Meter) {
        self.numbers.measure(meter);
        self.unknown.measure(meter);
        if meter.enter(&*self.by_name) {
            meter.add(self.by_name.capacity() * size_of::<usize>());
        }
        meter.add(self.list.capacity() * size_of::<SharedColumn>());
        for column in &self.list {
            if meter.enter(&**column) {
                meter.add(size_of_val(&***column));
                column.tree().measure(meter);
            }
        }
    }

    /// The values at `key`, in the order of type names, and then all unknown ones as one.
    pub fn values(&self, key: Key) -> impl Iterator<Item = BoxedValue> {
        let typed = self.by_name.iter().filter_map(move |&number| self.list[number].value(key));
        typed.chain(self.unknown.gather(key).map(BoxedValue::new))
    }

    /// Removes the values at `key` from the columns that `signature` names, and all unknown ones.
    #[inline(always)]
    pub fn discard(&mut self, key: Key, signature: Signature) {
        self.unknown.remove_all(key);
        signature.for_each(self.list.len(), move |number| self.discard_one(number, key));
    }

    #[inline]
    pub(super) fn discard_one(&mut self, number: usize, key: Key) {
        let column = &mut self.list[number];
        if let Some(column) = Arc::get_mut(column) {
            column.discard(key);
        } else if column.get_any(key).is_some() {
            make_mut(column).discard(key);
        }
    }

    #[inline]
    #[track_caller]
    pub(super) fn number<T: Component>(&self) -> Option<usize> {
        UnknownComponents::reject_mutable_borrow::<T>();
        let number = self.number_of(TypeId::of::<T>());
        if number.is_none() {
            reject_query_syntax::<T>(|| self.type_names());
        }
        number
    }

    #[cold]
    fn add(&mut self, column: Box<dyn AnyColumn>) -> (usize, Signature) {
        let number = self.list.len();
        let is_before = |&other: &usize| self.list[other].component() < column.component();
        let at = self.by_name.partition_point(is_before);
        make_mut(&mut self.by_name).insert(at, number);
        self.list.push(Arc::new(column));
        self.numbers = TypeTable::new(&Vec::from_iter(self.list.iter().map(|it| it.component().1)));
        (number, Signature::of(number))
    }
}

impl PartialEq for Columns {
    fn eq(&self, other: &Self) -> bool {
        self.iter().count() == other.iter().count()
            && self.iter().zip(other.iter()).all(|(a, b)| a.same(b))
            && self.unknown == other.unknown
    }
}
