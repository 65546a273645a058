//! The edits of an immutable [`World`].
//!
//! Each edit makes a [`Draft`], calls the draft's method of the same name, and returns the new
//! version. The docs of `World` define the cost of a *write*.

use super::{Draft, World};
use crate::component::Component;
use crate::entity::Entity;
use crate::error::Error;
use crate::id::EntityId;

impl World {
    /// Calls `f` on a draft of this world, and returns the new version. It costs as much as the
    /// edits do.
    ///
    /// Use this for the edits that only a [`Draft`] has, such as `spawn` and `query_mut`.
    ///
    /// ```
    /// use stillframe::World;
    ///
    /// let day = World::new();
    /// let night = day.edit(|draft| _ = draft.spawn(("moon",)));
    /// assert_eq!((day.len(), night.len()), (0, 1));
    /// ```
    pub fn edit(&self, f: impl FnOnce(&mut Draft)) -> Self {
        let mut draft = self.draft();
        f(&mut draft);
        draft.finish()
    }

    /// Like [`edit`](Self::edit), for edits that may fail. To also get a value out of the edits,
    /// make a [`draft`](Self::draft) instead.
    ///
    /// ```
    /// let world = stillframe::World::new().try_edit(|draft| {
    ///     let ship = draft.spawn(("ship",));
    ///     draft.set(ship, 100_u32)?;
    ///     Ok::<_, stillframe::Error>(()) // `?` alone does not determine the error type
    /// })?;
    /// # Ok::<(), stillframe::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Returns the error of `f`, and discards its edits.
    #[must_use = "a world is immutable: an edit returns the new version"]
    pub fn try_edit<E>(&self, f: impl FnOnce(&mut Draft) -> Result<(), E>) -> Result<Self, E> {
        let mut draft = self.draft();
        f(&mut draft)?;
        Ok(draft.finish())
    }

    /// Returns a version that contains `entity`, under the entity's own id. Costs one write per
    /// component.
    ///
    /// # Errors
    ///
    /// The same as [`Draft::insert`].
    #[must_use = "a world is immutable: an edit returns the new version"]
    pub fn insert(&self, entity: Entity) -> Result<Self, Error> {
        self.try_edit(|draft| draft.insert(entity).map(drop))
    }

    /// Returns a version in which `entity` replaces the living entity that has the same id. Costs
    /// one write per component.
    ///
    /// # Errors
    ///
    /// The same as [`Draft::replace`].
    #[must_use = "a world is immutable: an edit returns the new version"]
    pub fn replace(&self, entity: Entity) -> Result<Self, Error> {
        self.try_edit(|draft| draft.replace(entity))
    }

    /// Returns a version without the entity and its descendants. Costs the same as
    /// [`Draft::despawn`].
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] if `id` is not alive.
    #[must_use = "a world is immutable: an edit returns the new version"]
    pub fn despawn(&self, id: EntityId) -> Result<Self, Error> {
        self.try_edit(|draft| draft.despawn(id))
    }

    /// Returns a version in which the entity also has `value`, whose type it must not have yet.
    /// Costs one write.
    ///
    /// # Errors
    ///
    /// The same as [`Draft::add`].
    #[must_use = "a world is immutable: an edit returns the new version"]
    #[track_caller]
    pub fn add<T: Component>(&self, id: EntityId, value: T) -> Result<Self, Error> {
        // `add` and `set` do not use `try_edit`, because `#[track_caller]` does not reach into a
        // closure.
        let mut draft = self.draft();
        draft.add(id, value).map(|()| draft.finish())
    }

    /// Returns a version in which the entity has `value`, in place of any earlier `T`. Costs one
    /// write.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let lamp = draft.spawn((60_u32,));
    /// let dim = draft.finish();
    /// let bright = dim.set(lamp, 100_u32)?;
    /// assert_eq!((dim.get(lamp), bright.get(lamp)), (Some(&60_u32), Some(&100_u32)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] if `id` is not alive.
    #[must_use = "a world is immutable: an edit returns the new version"]
    #[track_caller]
    pub fn set<T: Component>(&self, id: EntityId, value: T) -> Result<Self, Error> {
        let mut draft = self.draft();
        draft.set(id, value).map(|()| draft.finish())
    }

    /// Returns a version in which the entity has no `T`. If it had none, the result is equal to
    /// `self`. Costs one write.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] if `id` is not alive.
    #[must_use = "a world is immutable: an edit returns the new version"]
    pub fn remove<T: Component>(&self, id: EntityId) -> Result<Self, Error> {
        // Unlike `Draft::remove`, this does not clone the value in order to return it.
        self.try_edit(|draft| draft.remove_all::<(T,)>(id))
    }
}
