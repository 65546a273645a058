//! The edits of a world: each makes a draft, and calls the draft's edit of the same name.

use super::{Draft, World};
use crate::component::Component;
use crate::entity::Entity;
use crate::error::Error;
use crate::id::EntityId;

impl World {
    /// The version that `f` makes of a draft of this one. Costs what its edits do.
    ///
    /// This is the way to the edits that only a [`Draft`] has, such as `spawn` and `query_mut`.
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

    /// Like [`edit`](Self::edit), for edits that may fail. To get a value out as well, edit a
    /// [`draft`](Self::draft).
    ///
    /// ```
    /// let world = stillframe::World::new().try_edit(|draft| {
    ///     let ship = draft.spawn(("ship",));
    ///     draft.set(ship, 100_u32)?;
    ///     Ok::<_, stillframe::Error>(()) // a `?` does not tell the closure's error type
    /// })?;
    /// # Ok::<(), stillframe::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// That of `f`, whose edits are then dropped.
    #[must_use = "a world is immutable: an edit returns the new version"]
    pub fn try_edit<E>(&self, f: impl FnOnce(&mut Draft) -> Result<(), E>) -> Result<Self, E> {
        let mut draft = self.draft();
        f(&mut draft)?;
        Ok(draft.finish())
    }

    /// A version with `entity` in it, under its own id. A write per component.
    ///
    /// # Errors
    ///
    /// As [`Draft::insert`].
    #[must_use = "a world is immutable: an edit returns the new version"]
    pub fn insert(&self, entity: Entity) -> Result<Self, Error> {
        self.try_edit(|draft| draft.insert(entity).map(drop))
    }

    /// A version in which `entity` replaces the one with its id. A write per component.
    ///
    /// # Errors
    ///
    /// As [`Draft::replace`].
    #[must_use = "a world is immutable: an edit returns the new version"]
    pub fn replace(&self, entity: Entity) -> Result<Self, Error> {
        self.try_edit(|draft| draft.replace(entity))
    }

    /// A version without the entity and its descendants. Costs what [`Draft::despawn`] does.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] if `id` is not alive.
    #[must_use = "a world is immutable: an edit returns the new version"]
    pub fn despawn(&self, id: EntityId) -> Result<Self, Error> {
        self.try_edit(|draft| draft.despawn(id))
    }

    /// A version in which the entity has `value` as well. A write.
    ///
    /// # Errors
    ///
    /// As [`Draft::add`].
    #[must_use = "a world is immutable: an edit returns the new version"]
    #[track_caller]
    pub fn add<T: Component>(&self, id: EntityId, value: T) -> Result<Self, Error> {
        let mut draft = self.draft();
        draft.add(id, value).map(|()| draft.finish())
    }

    /// A version in which `value` is added to the entity, or replaces its `T`. A write.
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

    /// A version in which the entity has no `T`. It is equal to this one if it had none. A write.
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
