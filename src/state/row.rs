//! Adds components to the entities of a [`State`]. The only other way is `State::column_to_fill`.
//!
//! A despawn visits only the columns in the entity's [`Signature`], the set of columns in which it
//! may have a value. So every column that gains a value must enter that signature. [`Row`] and
//! [`Rows`] collect those columns, and store the signature once, when they are dropped. That
//! happens even if a user's `Clone` or `Drop` panics.
//!
//! The *roster*, the set of living ids, stores the signatures by *key*, which is an id without its
//! generation. [`UnknownComponents`] stands for all of an entity's values that were loaded without
//! their types. It has no column, so it is handled separately.

use std::any::TypeId;
use std::sync::Arc;

use super::unknown::UnknownComponents;
use super::{Signature, State};
use crate::component::Component;
use crate::error::Error;
use crate::id::{EntityId, Key};
use crate::storage::BoxedValue;

/// A guard for writing the components of one living entity.
pub struct Row<'a> {
    state: &'a mut State,
    key: Key,
    /// The signature that the roster has for `key`.
    stored: Signature,
    /// The signature that the roster must have once this guard is dropped.
    signature: Signature,
}

impl State {
    /// A guard for writing the components of `id`. Fails if the entity is not alive.
    #[inline]
    pub fn row(&mut self, id: EntityId) -> Result<Row<'_>, Error> {
        let stored = self.roster.signature(id).ok_or(Error::NoSuchEntity { id })?;
        Ok(Row { state: self, key: id.key(), stored, signature: stored })
    }
}

impl<'a> Row<'a> {
    /// A guard for a new entity, which has no components yet.
    ///
    /// `stored` is the signature that a neighbour or an earlier occupant left at the entity's key.
    /// Entities of one block tend to have the same types, so it usually needs no update.
    #[inline]
    pub(super) fn of_new(state: &'a mut State, id: EntityId, stored: Signature) -> Self {
        Self { state, key: id.key(), stored, signature: Signature::default() }
    }

    /// Adds or replaces the entity's `T`.
    ///
    /// This is not inlined: one copy for each type keeps builds short, at the price of a call.
    #[inline(never)]
    pub fn set<T: Component>(&mut self, value: T) {
        self.state.columns.for_adding(&mut self.signature).set(self.key, value);
    }

    /// Like [`set`](Self::set), for a type whose column keeps each value in an `Arc` of its own.
    #[inline(never)]
    pub fn set_box<T: Component>(&mut self, value: Arc<T>) {
        if UnknownComponents::is::<T>() {
            return self.set_any(value.into());
        }
        self.state.columns.for_adding(&mut self.signature).set_box(self.key, value);
    }

    /// Adds a `T`, unless the entity already has one. Returns whether the value was added.
    #[inline]
    pub fn add<T: Component>(&mut self, value: T) -> bool {
        if UnknownComponents::is::<T>() {
            let unknown = &mut self.state.columns.unknown;
            let has_none = unknown.values(self.key).next().is_none();
            return has_none && unknown.try_replace_all(self.key, &value);
        }
        let column = self.state.columns.for_adding(&mut self.signature);
        if column.contains(self.key) {
            return false;
        }
        column.set(self.key, value);
        true
    }

    /// Like [`set`](Self::set), for a value whose type is known only at run time.
    pub fn set_any(&mut self, value: BoxedValue) {
        let columns = &mut self.state.columns;
        if !columns.unknown.try_replace_all(self.key, value.as_dyn()) {
            let create = || value.as_dyn().new_column();
            let column = columns.for_adding_any(value.component_id(), &mut self.signature, &create);
            value.store(column, self.key);
        }
    }

    /// Removes each component of the entity whose type `keeps` does not accept.
    pub fn retain(&mut self, keeps: impl Fn(TypeId) -> bool) {
        let columns = &mut self.state.columns;
        if !keeps(TypeId::of::<UnknownComponents>()) {
            columns.unknown.remove_all(self.key);
        }
        self.signature.for_each(columns.list.len(), |number| {
            if !keeps(columns.list[number].component().1) {
                columns.discard_one(number, self.key);
            }
        });
    }
}

impl Drop for Row<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.signature != self.stored {
            self.state.roster.set_signature(self.key, self.signature);
        }
    }
}

/// A guard for writing the components of a batch of new entities.
pub struct Rows<'a> {
    pub(super) state: &'a mut State,
    pub(super) ids: &'a [EntityId],
    /// The columns that `set_each` has written, which become the signature of every entity.
    pub(super) signature: Signature,
}

impl Rows<'_> {
    /// Gives each entity the value at its position in `values`, and leaves `values` empty.
    pub fn set_each<T: Component>(&mut self, values: &mut Vec<T>) {
        if UnknownComponents::is::<T>() {
            for (id, value) in self.ids.iter().zip(values.drain(..)) {
                // This returns `false` only for another type, so the result needs no check.
                self.state.columns.unknown.try_replace_all(id.key(), &value);
            }
        } else {
            self.state.columns.for_adding(&mut self.signature).set_each(self.ids, values);
        }
    }
}

impl Drop for Rows<'_> {
    fn drop(&mut self) {
        if self.signature != Signature::default() {
            self.state.roster.set_signatures(self.ids, self.signature);
        }
    }
}
