//! [`Draft`]: a world that is being edited in place.
//!
//! This file has the edits of existing entities and their components, and the mutable queries.
//! Spawning is in `spawn.rs`, and resources are in `resources.rs`. The docs of [`World`] define the
//! costs of a *look-up* and a *write*.
//!
//! A *column* holds the values of one component type, under each entity's *key*, which is its id
//! without the generation. A *row* is a guard that writes one entity's components into their
//! columns. The *roster* is the set of living ids. `State::lend` borrows the roster and the columns
//! together.

use std::any::type_name;
use std::ops::Deref;
use std::sync::Arc;

use super::{ViewMut, ViewQuery, World};
use crate::component::Component;
use crate::entity::{Bundle, ComponentTuple, Entity, SealedBundle};
use crate::error::Error;
use crate::id::EntityId;
use crate::query::{self, BorrowsOf, Query, QueryIter, Term};
use crate::state::State;
use crate::storage::is_inline;

/// A world that is being edited in place.
///
/// Values that another version shares are never written. A few new values are kept beside them, and
/// for more their [block](World#costs) is copied. Later writes to that block happen in place.
///
/// A draft derefs to [`World`] for reading. It has every edit that `World` has, under the same
/// name, and many more. The costs *look-up* and *write* are [defined there](World#costs).
///
/// An edit that returns an error has changed nothing, except as
/// [`lend_resource`](Self::lend_resource) describes. An edit that panics in your `Clone` or `Drop`
/// may be partly done, but leaves the draft valid.
///
/// ```
/// use stillframe::Draft;
///
/// let mut draft = Draft::new();
/// let ship = draft.spawn((100_u32, "ship"));
/// let before = draft.snapshot();
/// for hull in draft.query_mut::<&mut u32>() {
///     *hull -= 10;
/// }
///
/// assert_eq!(before.get::<u32>(ship), Some(&100));
/// assert_eq!(draft.get::<u32>(ship), Some(&90));
/// ```
#[derive(Clone, Default)]
#[must_use = "a draft's edits are lost unless you call `finish` or `snapshot`"]
pub struct Draft {
    world: World,
    /// The tick that is being simulated, while a schedule's systems edit the draft. `ensure_guid`
    /// derives GUIDs from it, so that a replay gets the same GUIDs.
    pub(crate) tick: Option<u64>,
}

impl Draft {
    /// A draft of an empty world, as from [`World::new`].
    pub fn new() -> Self {
        Self::default()
    }

    /// The world as it is now. O(1). The draft stays usable, and copies what it writes from
    /// here on, so that the snapshot does not change.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let lamp = draft.spawn((60_u32,));
    /// let before = draft.snapshot();
    /// draft.set(lamp, 100_u32)?;
    /// assert_eq!((before.get(lamp), draft.get(lamp)), (Some(&60_u32), Some(&100_u32)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn snapshot(&self) -> World {
        self.world.clone()
    }

    /// Ends the editing, and returns the world. O(1).
    ///
    /// ```
    /// use stillframe::{Draft, World};
    ///
    /// let mut draft = Draft::new();
    /// draft.spawn(("lamp",));
    /// let world: World = draft.finish();
    /// assert_eq!(std::thread::spawn(move || world.len()).join().unwrap(), 1);
    /// ```
    pub fn finish(self) -> World {
        self.world
    }

    /// Calls `f` with this draft: the in-place form of [`World::edit`].
    pub fn edit<R>(&mut self, f: impl FnOnce(&mut Self) -> R) -> R {
        f(self)
    }

    /// Calls `f` with the draft, and keeps its edits only if it succeeds. To be able to roll back,
    /// this copies whatever `f` writes.
    ///
    /// ```
    /// use stillframe::EntityId;
    ///
    /// # let mut draft = stillframe::Draft::new();
    /// let failed = draft.try_edit(|draft| {
    ///     draft.spawn(("half done",));
    ///     draft.despawn(EntityId::DEAD)
    /// });
    /// assert!(failed.is_err() && draft.is_empty());
    /// ```
    ///
    /// # Errors
    ///
    /// Returns the error of `f`, and leaves the draft as it was before the call.
    pub fn try_edit<R, E>(&mut self, f: impl FnOnce(&mut Self) -> Result<R, E>) -> Result<R, E> {
        let mut trial = self.clone();
        let result = f(&mut trial)?;
        *self = trial;
        Ok(result)
    }

    /// Adds an entity under its own id, and returns that id. Costs one write per component. To give
    /// components to a living entity, use [`set`](Self::set) or [`set_all`](Self::set_all).
    ///
    /// This can also restore an entity from an older version, if its index is vacant. The entity
    /// keeps its GUID, and becomes a root of the hierarchy.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let lamp = draft.spawn(("lamp",));
    /// let taken = draft.entity(lamp).unwrap();
    /// draft.despawn(lamp)?;
    /// assert_eq!(draft.insert(taken)?, lamp);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - [`Error::IdTaken`] if a living entity has the id, or another generation of its index.
    /// - [`Error::InvalidId`] if the world's policy cannot hold the id.
    /// - [`Error::DuplicateGuid`] if another entity has the GUID.
    pub fn insert(&mut self, entity: Entity) -> Result<EntityId, Error> {
        entity.put_in(&mut self.state_mut().insert(entity.id(), entity.guid())?);
        Ok(entity.id())
    }

    /// Replaces all components of the living entity that has the id of `entity` with those of
    /// `entity`. If `entity` has a GUID, that is set too. The hierarchy does not change. Costs one
    /// write per old and per new component. If `entity` was taken from this very version, only
    /// those that differ are written, as a rule.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let lamp = draft.spawn(("lamp", 60_u32));
    /// draft.replace(draft.entity(lamp).unwrap().remove::<u32>().set(true))?;
    /// assert!(draft.has::<bool>(lamp) && !draft.has::<u32>(lamp));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] if the id is not alive, and [`Error::DuplicateGuid`] if another
    /// entity has the GUID.
    pub fn replace(&mut self, entity: Entity) -> Result<(), Error> {
        let is_from_here =
            entity.source.0.is_some() && entity.source.0 == self.state().stamp().get();
        let state = self.state_if_alive(entity.id())?;
        // Set the GUID first, since that is the last step that can fail.
        if let Some(guid) = entity.guid().filter(|_| !is_from_here) {
            state.set_guid(entity.id(), guid)?;
        }
        let mut row = state.row(entity.id())?;
        let components = &entity.components;
        row.retain(|component| components.by_id(component).is_some());
        for value in components.values() {
            if !is_from_here || components.may_have_written(value.component_id()) {
                row.set_any(value.clone());
            }
        }
        Ok(())
    }

    /// Removes an entity and its descendants. For each of them, it costs one write per component
    /// that the entity has or once had.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let table = draft.spawn(("table",));
    /// draft.spawn_child(table, ("cup",))?;
    /// draft.despawn(table)?;
    /// assert!(draft.is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] if `id` is not alive.
    #[inline]
    pub fn despawn(&mut self, id: EntityId) -> Result<(), Error> {
        if self.state_mut().despawn(id) { Ok(()) } else { Err(Error::NoSuchEntity { id }) }
    }

    /// Despawns each entity for which `keep` returns `false`, along with its descendants.
    ///
    /// `keep` is called once for each entity, in ascending id order. It sees the world as it was
    /// before any of the despawns.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// draft.spawn_batch([(0_u32,), (5,), (0,)]);
    /// draft.retain(|world, id| world.get(id) != Some(&0_u32));
    /// assert_eq!(draft.len(), 1);
    /// ```
    pub fn retain(&mut self, mut keep: impl FnMut(&World, EntityId) -> bool) {
        let rejected: Vec<_> = self.ids().filter(|&id| !keep(self, id)).collect();
        for id in rejected {
            // This does nothing if the entity has already gone with an ancestor.
            self.state_mut().despawn(id);
        }
    }

    /// Gives the entity a component of a type that it does not have yet. Costs one write.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let lamp = draft.spawn(("lamp",));
    /// draft.add(lamp, 60_u32)?;
    /// assert!(draft.add(lamp, 100_u32).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] if `id` is not alive, and [`Error::DuplicateComponent`] if the
    /// entity has a `T` already.
    #[inline]
    #[track_caller]
    pub fn add<T: Component>(&mut self, id: EntityId, value: T) -> Result<(), Error> {
        self.state().columns().reject_bundle::<T>();
        let is_added = self.state_mut().row(id)?.add(value);
        is_added.then_some(()).ok_or(Error::DuplicateComponent { id, component: type_name::<T>() })
    }

    /// Gives the entity `value`, in place of any earlier `T`. Costs one write.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let lamp = draft.spawn((60_u32,));
    /// draft.set(lamp, 100_u32)?;
    /// draft.set(lamp, "lit")?;
    /// assert_eq!(draft.query_one::<(&u32, &&str)>(lamp), Some((&100, &"lit")));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] if `id` is not alive.
    #[inline]
    #[track_caller]
    pub fn set<T: Component>(&mut self, id: EntityId, value: T) -> Result<(), Error> {
        self.state().columns().reject_bundle::<T>();
        let mut row = self.state_mut().row(id)?;
        // An unoptimised build copies a value on the stack for each call that passes it on. So box
        // a large value at once.
        if const { is_inline::<T>() } {
            row.set(value);
        } else {
            row.set_box(Arc::new(value));
        }
        Ok(())
    }

    /// [Sets](Self::set) each component of `bundle` on the entity. Costs one write per component.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let lamp = draft.spawn((60_u32,));
    /// draft.set_all(lamp, (100_u32, "lit"))?;
    /// assert_eq!(draft.query_one::<(&u32, &&str)>(lamp), Some((&100, &"lit")));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] if `id` is not alive.
    #[inline]
    pub fn set_all(&mut self, id: EntityId, bundle: impl Bundle) -> Result<(), Error> {
        bundle.put_in(&mut self.state_mut().row(id)?);
        Ok(())
    }

    /// Calls [`set_all`](Self::set_all) for each id and bundle, in the order given. Costs one write
    /// per component.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let ids = draft.spawn_batch([("ship",), ("raft",)]);
    /// draft.set_batch(ids.iter().map(|&id| (id, (100_u32,))))?;
    /// assert_eq!(draft.query::<(&&str, &u32)>().count(), 2);
    /// # Ok::<(), stillframe::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] for the first id that is not alive. In that case nothing is set.
    pub fn set_batch<B: Bundle>(
        &mut self,
        bundles: impl IntoIterator<Item = (EntityId, B)>,
    ) -> Result<(), Error> {
        let bundles = Vec::from_iter(bundles);
        // Check every id before the first write, so that an error leaves the draft unchanged.
        bundles.iter().try_for_each(|&(id, _)| self.state().require(id))?;
        bundles.into_iter().try_for_each(|(id, bundle)| self.set_all(id, bundle))
    }

    /// Removes and returns the entity's `T`, if it has one. Costs one write. The value is cloned if
    /// another version holds it.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let lamp = draft.spawn((60_u32,));
    /// assert_eq!(draft.remove::<u32>(lamp)?, Some(60));
    /// assert_eq!(draft.remove::<u32>(lamp)?, None);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] if `id` is not alive.
    #[inline]
    #[track_caller]
    pub fn remove<T: Component>(&mut self, id: EntityId) -> Result<Option<T>, Error> {
        let (_, columns) = self.state_if_alive(id)?.lend();
        Ok(columns.take(id.key()))
    }

    /// Removes each type in the tuple `C` from the entity, as in
    /// `draft.remove_all::<(Pos, Vel)>(id)`. Costs one write for each type that the entity has. The
    /// removed values are not returned, and so are not cloned.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let knight = draft.spawn(("knight", 50_u32, true));
    /// draft.remove_all::<(u32, bool)>(knight)?;
    /// assert_eq!(draft.entity(knight).unwrap().len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] if `id` is not alive.
    pub fn remove_all<C: ComponentTuple>(&mut self, id: EntityId) -> Result<(), Error> {
        let (_, columns) = self.state_if_alive(id)?.lend();
        C::discard(columns, id.key());
        Ok(())
    }

    /// The entity's `T`, for writing. `None` if it has none, or if `id` is not alive. Costs one
    /// write.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let knight = draft.spawn((50_u32,));
    /// if let Some(health) = draft.get_mut::<u32>(knight) {
    ///     *health -= 10;
    /// }
    /// assert_eq!(draft.get(knight), Some(&40_u32));
    /// ```
    #[inline]
    #[track_caller]
    pub fn get_mut<T: Component>(&mut self, id: EntityId) -> Option<&mut T> {
        self.view_mut().into_mut(id)
    }

    /// Like [`World::view`], but the view can also write. It copies nothing until a value is
    /// borrowed for writing.
    #[inline]
    #[track_caller]
    pub fn view_mut<T: Component>(&mut self) -> ViewMut<'_, T> {
        let (roster, columns) = self.state_mut().lend();
        ViewMut { roster, column: columns.get_mut() }
    }

    /// Views of several component types at once, for code that follows ids from entity to entity.
    /// Returns a [`ViewMut`] for each `&mut T` in `Q`, and a [`View`](super::View) for each `&T`.
    /// O(1) per view.
    ///
    /// ```
    /// #[derive(Clone, Debug, PartialEq)]
    /// struct Health(u32);
    /// #[derive(Clone, Debug, PartialEq)]
    /// struct Armour(u32);
    ///
    /// # let mut draft = stillframe::Draft::new();
    /// let knight = draft.spawn((Health(50), Armour(8)));
    /// let (mut health, armour) = draft.views::<(&mut Health, &Armour)>();
    /// for (target, blow) in [(knight, 10), (knight, 20)] {
    ///     let absorbed = armour.get(target).map_or(0, |armour| armour.0);
    ///     health.get_mut(target).unwrap().0 -= blow - absorbed;
    /// }
    /// assert_eq!(draft.get(knight), Some(&Health(36)));
    /// ```
    ///
    /// # Panics
    ///
    /// If `Q` has a type both as `&mut T` and in another term.
    #[inline]
    #[track_caller]
    pub fn views<Q: ViewQuery>(&mut self) -> Q::Views<'_> {
        Q::views(&mut self.borrow_columns::<Q>())
    }

    /// Like [`World::query`], but the query may also have the terms `&mut T` and `Option<&mut T>`.
    ///
    /// It copies a [block](World#costs) only if it visits the block, writes that component type,
    /// and shares the block with another version. If it has few matches there, it copies just
    /// those.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let ship = draft.spawn((1.0_f32, 2_u8));
    /// for (x, &speed) in draft.query_mut::<(&mut f32, &u8)>() {
    ///     *x += f32::from(speed);
    /// }
    /// assert_eq!(draft.get(ship), Some(&3.0_f32));
    /// ```
    ///
    /// # Panics
    ///
    /// If `Q` has a type both as `&mut T` and in another term.
    #[inline(always)]
    #[track_caller]
    pub fn query_mut<Q: Query>(&mut self) -> QueryIter<'_, Q> {
        QueryIter::new(self.borrow_columns::<Q>())
    }

    /// Runs a mutable query on one entity, to borrow several of its components at once. `None` if
    /// `id` is not alive or does not match. Costs one look-up or one write per term.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let ship = draft.spawn((100_u32, 0.5_f32));
    /// let (hull, shield) = draft.query_one_mut::<(&mut u32, &mut f32)>(ship).unwrap();
    /// *hull = 90;
    /// *shield = 0.0;
    /// ```
    ///
    /// # Panics
    ///
    /// If `Q` has a type both as `&mut T` and in another term.
    #[inline]
    #[track_caller]
    pub fn query_one_mut<Q: Query>(&mut self, id: EntityId) -> Option<Q::Item<'_>> {
        query::one::<Q>(self.borrow_columns::<Q>(), id)
    }

    /// Like [`query_one_mut`](Self::query_one_mut), for two entities at once.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let buyer = draft.spawn((10_u32,));
    /// let seller = draft.spawn((0_u32,));
    /// let (from, to) = draft.query_pair_mut::<&mut u32>(buyer, seller)?;
    /// *to += std::mem::take(from);
    /// # Ok::<(), stillframe::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - [`Error::NoSuchEntity`] if either id is not alive.
    /// - [`Error::SameEntity`] if `a` and `b` are the same id.
    /// - [`Error::QueryMismatch`] if either entity does not match the query.
    ///
    /// # Panics
    ///
    /// If `Q` has a type both as `&mut T` and in another term.
    #[track_caller]
    pub fn query_pair_mut<Q: Query>(
        &mut self,
        a: EntityId,
        b: EntityId,
    ) -> Result<(Q::Item<'_>, Q::Item<'_>), Error> {
        query::pair::<Q>(self.borrow_columns::<Q>(), a, b)
    }

    /// Borrows the columns for the terms of `Q` to read and write.
    #[inline]
    #[track_caller]
    fn borrow_columns<Q: Query>(&mut self) -> BorrowsOf<'_, Q> {
        let (roster, columns) = self.state_mut().lend();
        Q::Term::borrow(roster, columns)
    }

    /// Makes this the draft of a simulation's tick, whose ids and GUIDs are the same in every run.
    pub(crate) fn enter_tick(&mut self, number: u64) {
        self.tick = Some(number);
        self.world.prefer_unique_ids(false);
    }

    /// The world's state, for writing. It is first copied if another version shares it.
    #[inline]
    pub(crate) fn state_mut(&mut self) -> &mut State {
        self.world.state_mut()
    }

    /// Like [`state_mut`](Self::state_mut), but fails, without copying anything, if `id` is not
    /// alive.
    #[inline]
    fn state_if_alive(&mut self, id: EntityId) -> Result<&mut State, Error> {
        self.state().require(id)?;
        Ok(self.state_mut())
    }
}

/// Like `unwrap`, but panics with the error's `Display` message.
#[inline]
#[track_caller]
pub(super) fn or_panic<T>(result: Result<T, Error>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

impl Deref for Draft {
    type Target = World;

    #[inline]
    fn deref(&self) -> &World {
        &self.world
    }
}

impl From<World> for Draft {
    /// Turns the world into a draft, which writes in place to whatever no other version shares.
    /// O(1).
    fn from(world: World) -> Self {
        Self { world, tick: None }
    }
}

impl From<Draft> for World {
    fn from(draft: Draft) -> Self {
        draft.finish()
    }
}

impl FromIterator<Entity> for Draft {
    /// Collects the entities into a draft with the default policies. Panics if [`Draft::insert`]
    /// refuses one.
    fn from_iter<I: IntoIterator<Item = Entity>>(entities: I) -> Self {
        let mut draft = Self::new();
        draft.extend(entities);
        draft
    }
}

impl Extend<Entity> for Draft {
    /// Inserts each entity. Panics if [`Draft::insert`] refuses one, rather than silently lose one
    /// of two entities that have the same id.
    fn extend<I: IntoIterator<Item = Entity>>(&mut self, entities: I) {
        for entity in entities {
            or_panic(self.insert(entity));
        }
    }
}
