//! The columns of a world, found by type.

use std::any::TypeId;
use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use triomphe::Arc;

use super::column::{AnyColumn, Column};
use super::value::Value;
use crate::component::{Component, reject_reference};
use crate::id::Key;

/// A thin pointer, because every kept edit copies one for each type.
pub(super) type SharedColumn = Arc<Box<dyn AnyColumn>>;

/// The place of each type's column.
pub(super) type Places = HashMap<TypeId, usize, BuildHasherDefault<TypeIdHasher>>;

/// One column for each component type that the world has held.
#[derive(Clone, Default)]
pub struct Columns {
    /// Shared apart from the list, since it changes only when a type is first seen.
    pub(super) places: Arc<Places>,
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
        Arc::make_mut(&mut self.list[place]).downcast_mut()
    }

    /// The column of `T`, made if need be.
    #[inline]
    pub fn entry<T: Component>(&mut self) -> &mut Column<T> {
        let place = match self.places.get(&TypeId::of::<T>()) {
            Some(&place) => place,
            None => self.add(Box::new(Column::<T>::default())),
        };
        let column = Arc::make_mut(&mut self.list[place]).downcast_mut();
        column.expect("a type's place holds its column")
    }

    /// The columns that are not empty.
    pub fn iter(&self) -> impl Iterator<Item = &dyn AnyColumn> {
        self.list.iter().map(|column| &***column).filter(|column| !column.is_empty())
    }

    /// The values at `key`.
    pub fn row(&self, key: Key) -> impl Iterator<Item = Value> {
        self.list.iter().filter_map(move |column| column.value(key))
    }

    /// Removes every value at `key`.
    #[inline]
    pub fn discard_row(&mut self, key: Key) {
        for column in &mut self.list {
            if column.is_unique() || column.contains(key) {
                Arc::make_mut(column).discard(key);
            }
        }
    }

    #[inline]
    #[track_caller]
    fn place<T: Component>(&self) -> Option<usize> {
        let place = self.places.get(&TypeId::of::<T>()).copied();
        if place.is_none() {
            reject_reference::<T>(|name| self.iter().any(|column| column.component().0 == name));
        }
        place
    }

    #[cold]
    fn add(&mut self, column: Box<dyn AnyColumn>) -> usize {
        let component = column.component();
        let place = self.list.partition_point(|other| other.component() < component);
        self.list.insert(place, Arc::new(column));
        let types = self.list.iter().map(|column| column.component().1);
        self.places = Arc::new(types.zip(0..).collect());
        place
    }
}

impl PartialEq for Columns {
    fn eq(&self, other: &Self) -> bool {
        self.iter().count() == other.iter().count()
            && self.iter().zip(other.iter()).all(|(a, b)| a.same(b))
    }
}

/// A `TypeId` is a hash already. Passing it through lets the compiler work it out in advance.
#[derive(Default)]
pub struct TypeIdHasher(u64);

impl Hasher for TypeIdHasher {
    #[inline]
    fn write_u64(&mut self, hash: u64) {
        self.0 ^= hash;
    }

    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = self.0.rotate_left(8) ^ u64::from(byte);
        }
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}
