//! The one way for values into the columns of a world.

use std::any::TypeId;
use std::sync::Arc as Boxed;

use super::column::Column;
use super::columns::Columns;
use super::roster::Roster;
use super::signature::Signature;
use super::slice::is_inline;
use super::value::BoxedValue;
use crate::component::Component;
use crate::id::{EntityId, Key};

/// The way to write one living entity's values. When it is dropped, even by a panic, it brings the
/// entity's signature up to date.
pub struct Row<'a> {
    roster: &'a mut Roster,
    columns: &'a mut Columns,
    key: Key,
    /// The signature that the roster has.
    stored: Signature,
    signature: Signature,
}

impl<'a> Row<'a> {
    /// `None` if the entity is not alive.
    #[inline]
    pub fn of(roster: &'a mut Roster, columns: &'a mut Columns, id: EntityId) -> Option<Self> {
        let stored = roster.signature(id)?;
        Some(Self { roster, columns, key: id.key(), stored, signature: stored })
    }

    /// For an entity that has no values yet, where the roster has the signature `stored`. That is
    /// a neighbour's or a forerunner's, so within a group it usually turns out right.
    #[inline]
    pub fn of_new(
        roster: &'a mut Roster,
        columns: &'a mut Columns,
        id: EntityId,
        stored: Signature,
    ) -> Self {
        Self { roster, columns, key: id.key(), stored, signature: Signature::default() }
    }

    /// Not inlined: one copy for each type keeps builds short, and costs a call.
    #[inline(never)]
    pub fn set<T: Component>(&mut self, value: T) {
        let key = self.key;
        self.column().set(key, value);
    }

    /// Like [`set`](Self::set), unless the entity has a `T`. Tells whether it had none.
    #[inline]
    pub fn add<T: Component>(&mut self, value: T) -> bool {
        let key = self.key;
        let column = self.column();
        !column.contains(key) && {
            column.set(key, value);
            true
        }
    }

    /// Like [`set`](Self::set), sharing the box if the type is a boxed one.
    pub fn set_box<T: Component>(&mut self, value: Boxed<T>) {
        if const { is_inline::<T>() } {
            self.set(T::clone(&value));
        } else {
            let key = self.key;
            self.column().set_box(key, value);
        }
    }

    /// Sets a value of this type, or removes it.
    pub fn put(&mut self, component: TypeId, value: Option<BoxedValue>) {
        match (value, self.columns.number_of(component)) {
            (Some(value), _) => value.store(self),
            (None, Some(number)) => self.columns.discard_one(number, self.key),
            (None, None) => {}
        }
    }

    /// Removes every value.
    pub fn clear(&mut self) {
        self.columns.discard(self.key, self.signature);
        self.signature = Signature::default();
    }

    #[inline(always)]
    fn column<T: Component>(&mut self) -> &mut Column<T> {
        let (signature, column) = self.columns.entry();
        self.signature = self.signature | signature;
        column
    }
}

impl Drop for Row<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.signature != self.stored {
            self.roster.set_signature(self.key, self.signature);
        }
    }
}

/// Like [`Row`], for new entities that all get the same types.
pub struct Rows<'a> {
    roster: &'a mut Roster,
    columns: &'a mut Columns,
    ids: &'a [EntityId],
    signature: Signature,
}

impl<'a> Rows<'a> {
    pub fn new(roster: &'a mut Roster, columns: &'a mut Columns, ids: &'a [EntityId]) -> Self {
        Self { roster, columns, ids, signature: Signature::default() }
    }

    /// Sets a value for each entity, and empties `values`.
    pub fn set_each<T: Component>(&mut self, values: &mut Vec<T>) {
        let (signature, column) = self.columns.entry();
        self.signature = self.signature | signature;
        column.set_each(self.ids, values);
    }

    /// For entities that differ after all. `None` after the last.
    pub fn row(&mut self, at: usize) -> Option<Row<'_>> {
        let id = *self.ids.get(at)?;
        let stored = self.roster.signature(id)?;
        Some(Row::of_new(self.roster, self.columns, id, stored))
    }
}

impl Drop for Rows<'_> {
    fn drop(&mut self) {
        if self.signature != Signature::default() {
            self.roster.set_signatures(self.ids, self.signature);
        }
    }
}
