//! The columns of a world, found by type.

use std::any::TypeId;

use triomphe::Arc;

use super::column::{AnyColumn, Column};
use super::cow::{make_mut, make_mut_if};
use super::meter::Meter;
use super::places::Places;
use super::value::BoxedValue;
use crate::component::{Component, reject_query_syntax};
use crate::id::Key;

/// A thin pointer, because every kept edit copies one for each type.
pub(super) type SharedColumn = Arc<Box<dyn AnyColumn>>;

/// One column for each component type that the world has held.
#[derive(Clone, Default)]
pub struct Columns {
    /// Shared apart from the list, since it changes only when a type is first seen.
    pub(super) places: Places,
    /// Sorted by type name, so that the order in which types were first seen never shows.
    pub(super) list: Vec<SharedColumn>,
}

impl Columns {
    #[inline]
    #[track_caller]
    pub fn get<T: Component>(&self) -> Option<&Column<T>> {
        self.list[self.place::<T>()?].downcast()
    }

    #[inline]
    #[track_caller]
    pub fn get_mut<T: Component>(&mut self) -> Option<&mut Column<T>> {
        let place = self.place::<T>()?;
        make_mut(&mut self.list[place]).downcast_mut()
    }

    /// The column of `T`, made if need be.
    #[inline]
    pub fn entry<T: Component>(&mut self) -> &mut Column<T> {
        let place = match self.places.get(TypeId::of::<T>()) {
            Some(place) => place,
            None => self.add(Box::new(Column::<T>::default())),
        };
        let column = make_mut(&mut self.list[place]).downcast_mut();
        column.expect("a type's place holds its column")
    }

    /// The columns that are not empty.
    pub fn iter(&self) -> impl Iterator<Item = &dyn AnyColumn> {
        self.list.iter().map(|column| &***column).filter(|column| !column.is_empty())
    }

    pub fn by_id(&self, component: TypeId) -> Option<&dyn AnyColumn> {
        Some(&**self.list[self.places.get(component)?])
    }

    /// The columns of each type that either side has, in the order of type names.
    pub fn pairs<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (Option<&'a dyn AnyColumn>, Option<&'a dyn AnyColumn>)> {
        let mut types: Vec<_> = self.iter().chain(other.iter()).map(AnyColumn::component).collect();
        types.sort();
        types.dedup();
        types.into_iter().map(|(_, component)| (self.by_id(component), other.by_id(component)))
    }

    /// Sets a value of this type, or removes it.
    pub fn put(&mut self, component: TypeId, key: Key, value: Option<BoxedValue>) {
        match (value, self.places.get(component)) {
            (Some(value), _) => value.store(self, key),
            (None, Some(place)) => make_mut(&mut self.list[place]).discard(key),
            (None, None) => {}
        }
    }

    pub fn measure(&self, meter: &mut Meter) {
        self.places.measure(meter);
        meter.add(self.list.capacity() * size_of::<SharedColumn>());
        for column in &self.list {
            if meter.enter(&**column) {
                meter.add(size_of_val(&***column));
                column.measure(meter);
            }
        }
    }

    /// The values at `key`.
    pub fn row(&self, key: Key) -> impl Iterator<Item = BoxedValue> {
        self.list.iter().filter_map(move |column| column.value(key))
    }

    /// Removes every value at `key`.
    #[inline]
    pub fn discard_row(&mut self, key: Key) {
        for column in &mut self.list {
            if let Some(column) = make_mut_if(column, move |column| column.contains(key)) {
                column.discard(key);
            }
        }
    }

    #[inline]
    #[track_caller]
    fn place<T: Component>(&self) -> Option<usize> {
        let place = self.places.get(TypeId::of::<T>());
        if place.is_none() {
            reject_query_syntax::<T>(|name| self.iter().any(|column| column.component().0 == name));
        }
        place
    }

    #[cold]
    fn add(&mut self, column: Box<dyn AnyColumn>) -> usize {
        let component = column.component();
        let place = self.list.partition_point(|other| other.component() < component);
        self.list.insert(place, Arc::new(column));
        self.places = Places::new(self.list.iter().map(|column| column.component().1));
        place
    }
}

impl PartialEq for Columns {
    fn eq(&self, other: &Self) -> bool {
        self.iter().count() == other.iter().count()
            && self.iter().zip(other.iter()).all(|(a, b)| a.same(b))
    }
}
