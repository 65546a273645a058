//! The one way for values into the columns of a world.

use std::sync::Arc;

use super::unknown::UnknownComponents;
use super::{Signature, State};
use crate::component::Component;
use crate::id::{EntityId, Key};
use crate::storage::BoxedValue;

/// The way to write one living entity's values. When it is dropped, even by a panic, it brings the
/// entity's signature up to date.
pub struct Row<'a> {
    state: &'a mut State,
    key: Key,
    /// The signature that the roster has.
    stored: Signature,
    signature: Signature,
}

impl<'a> Row<'a> {
    /// `None` if the entity is not alive.
    #[inline]
    pub(super) fn of(state: &'a mut State, id: EntityId) -> Option<Self> {
        let stored = state.roster.signature(id)?;
        Some(Self { state, key: id.key(), stored, signature: stored })
    }

    /// For an entity without values. Its key still has the signature `stored` of a neighbour or an
    /// earlier occupant, which within a group is usually right already.
    #[inline]
    pub(super) fn of_new(state: &'a mut State, id: EntityId, stored: Signature) -> Self {
        Self { state, key: id.key(), stored, signature: Signature::default() }
    }

    /// Not inlined: one copy for each type keeps builds short, and costs a call.
    #[inline(never)]
    pub fn set<T: Component>(&mut self, value: T) {
        self.state.columns.for_adding(&mut self.signature).set(self.key, value);
    }

    /// Like [`set`](Self::set), for a type that is not inline.
    #[inline(never)]
    pub fn set_box<T: Component>(&mut self, value: Arc<T>) {
        if UnknownComponents::is::<T>() {
            return self.set_any(value.into());
        }
        self.state.columns.for_adding(&mut self.signature).set_box(self.key, value);
    }

    /// Like [`set`](Self::set), unless the entity has a `T`. Tells whether it had none.
    #[inline]
    pub fn add<T: Component>(&mut self, value: T) -> bool {
        if UnknownComponents::is::<T>() {
            let unknown = &mut self.state.columns.unknown;
            let has_none = unknown.values(self.key).next().is_none();
            return has_none && unknown.try_replace_all(self.key, &value);
        }
        let column = self.state.columns.for_adding(&mut self.signature);
        !column.contains(self.key) && {
            column.set(self.key, value);
            true
        }
    }

    /// Like [`set`](Self::set), for a value of any type.
    pub fn set_any(&mut self, value: BoxedValue) {
        if self.state.columns.unknown.try_replace_all(self.key, value.as_dyn()) {
            return;
        }
        let make = || value.as_dyn().new_column();
        let (signature, column) = self.state.columns.entry(value.component_id(), &make);
        self.signature = self.signature | signature;
        value.store(column, self.key);
    }

    /// Removes every value.
    pub fn clear(&mut self) {
        self.state.columns.discard(self.key, self.signature);
        self.signature = Signature::default();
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

/// Like [`Row`], for new entities that all get the same types.
pub struct Rows<'a> {
    pub(super) state: &'a mut State,
    pub(super) ids: &'a [EntityId],
    pub(super) signature: Signature,
}

impl Rows<'_> {
    /// Sets a value for each entity, and empties `values`.
    pub fn set_each<T: Component>(&mut self, values: &mut Vec<T>) {
        if UnknownComponents::is::<T>() {
            for (id, value) in self.ids.iter().zip(values.drain(..)) {
                self.state.columns.unknown.try_replace_all(id.key(), &value);
            }
            return;
        }
        self.state.columns.for_adding(&mut self.signature).set_each(self.ids, values);
    }

    /// For entities that differ after all. `None` after the last.
    pub fn row(&mut self, at: usize) -> Option<Row<'_>> {
        let id = *self.ids.get(at)?;
        let stored = self.state.roster.signature(id)?;
        Some(Row::of_new(self.state, id, stored))
    }
}

impl Drop for Rows<'_> {
    fn drop(&mut self) {
        if self.signature != Signature::default() {
            self.state.roster.set_signatures(self.ids, self.signature);
        }
    }
}
