//! The one way for values into the columns of a world.

use std::any::TypeId;

use super::columns::Columns;
use super::roster::Roster;
use super::signature::Signature;
use crate::component::Component;
use crate::id::{EntityId, Key};
use crate::storage::{BoxedValue, Column};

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
    pub(super) fn of(
        roster: &'a mut Roster,
        columns: &'a mut Columns,
        id: EntityId,
    ) -> Option<Self> {
        let stored = roster.signature(id)?;
        Some(Self { roster, columns, key: id.key(), stored, signature: stored })
    }

    /// For an entity that has no values yet, whose key still has the signature `stored` of a
    /// neighbour or an earlier occupant. Within a group that is usually right, and is not rewritten.
    #[inline]
    pub(super) fn of_new(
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
        column(self.columns, &mut self.signature).set(self.key, value);
    }

    /// Like [`set`](Self::set), unless the entity has a `T`. Tells whether it had none.
    #[inline]
    pub fn add<T: Component>(&mut self, value: T) -> bool {
        let column = column(self.columns, &mut self.signature);
        !column.contains(self.key) && {
            column.set(self.key, value);
            true
        }
    }

    /// Like [`set`](Self::set), for a value of any type.
    pub fn set_boxed(&mut self, value: BoxedValue) {
        let make = || value.as_dyn().new_column();
        let (signature, column) = self.columns.entry(value.component_id(), &make);
        self.signature = self.signature | signature;
        value.store(column, self.key);
    }

    /// Sets a value of this type, or removes it.
    pub fn put(&mut self, component: TypeId, value: Option<BoxedValue>) {
        match (value, self.columns.number_of(component)) {
            (Some(value), _) => self.set_boxed(value),
            (None, Some(number)) => self.columns.discard_one(number, self.key),
            (None, None) => {}
        }
    }

    /// Removes every value.
    pub fn clear(&mut self) {
        self.columns.discard(self.key, self.signature);
        self.signature = Signature::default();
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
    pub(super) fn new(
        roster: &'a mut Roster,
        columns: &'a mut Columns,
        ids: &'a [EntityId],
    ) -> Self {
        Self { roster, columns, ids, signature: Signature::default() }
    }

    /// Sets a value for each entity, and empties `values`.
    pub fn set_each<T: Component>(&mut self, values: &mut Vec<T>) {
        column(self.columns, &mut self.signature).set_each(self.ids, values);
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

/// The column of `T`, which is added to `signature`.
#[inline(always)]
fn column<'a, T: Component>(
    columns: &'a mut Columns,
    signature: &mut Signature,
) -> &'a mut Column<T> {
    let (own, column) = columns.entry(TypeId::of::<T>(), &|| Box::new(Column::<T>::default()));
    *signature = *signature | own;
    column.downcast_mut().expect("a type's number is its column's")
}
