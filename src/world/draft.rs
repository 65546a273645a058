//! A world being edited in place.

use std::any::type_name;
use std::ops::Deref;
use std::sync::Arc;

use super::{ViewMut, ViewQuery, World};
use crate::component::Component;
use crate::entity::{Bundle, ComponentTuple, Contents, Entity};
use crate::error::Error;
use crate::id::EntityId;
use crate::query::{self, BorrowsOf, Query, QueryIter, Term};
use crate::state::State;
use crate::storage::is_inline;

/// A world being edited: the only thing in this crate that changes in place.
///
/// A draft copies a page the first time that it writes to it, if another version shares it, and
/// after that writes in place. It derefs to [`World`] for reading, where the costs *look-up* and
/// *write* are defined. It has each edit of a world under the same name, and many more.
///
/// An edit that returns an error has changed nothing. One that panics in your `Clone` or `Drop`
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
    /// The tick whose systems are editing it, if any are. New GUIDs are then derived from that.
    pub(crate) tick: Option<u64>,
}

impl Draft {
    /// A draft of [`World::new`].
    pub fn new() -> Self {
        Self::default()
    }

    /// The world as it stands. O(1). The draft goes on, and copies what it next writes.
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

    /// The finished world. O(1).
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

    /// Keeps the edits of `f` only if it succeeds. It copies the pages that it writes.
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
    /// That of `f`. The draft is then as it was before.
    pub fn try_edit<R, E>(&mut self, f: impl FnOnce(&mut Self) -> Result<R, E>) -> Result<R, E> {
        let mut trial = self.clone();
        let result = f(&mut trial)?;
        *self = trial;
        Ok(result)
    }

    /// Adds an entity under its own id, and returns that. A write per component. To give
    /// components to a living entity, use [`set`](Self::set) or [`set_all`](Self::set_all).
    ///
    /// This also brings back an entity from an older version, if its index is vacant. It comes with
    /// its GUID, as a root.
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
    /// [`Error::IdTaken`] if a living entity has the id or another generation of it,
    /// [`Error::InvalidId`] if the world's policy cannot hold it, and [`Error::DuplicateGuid`].
    pub fn insert(&mut self, entity: Entity) -> Result<EntityId, Error> {
        entity.put_in(&mut self.state_mut().insert(entity.id(), entity.guid())?);
        Ok(entity.id())
    }

    /// Gives the living entity with this id exactly the components of `entity`, and its GUID if it
    /// carries one. The hierarchy stays. A write per component, old and new.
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
    /// [`Error::NoSuchEntity`] if the id is not alive, and [`Error::DuplicateGuid`].
    pub fn replace(&mut self, entity: Entity) -> Result<(), Error> {
        let state = self.state_of(entity.id())?;
        entity.guid().map_or(Ok(()), |guid| state.set_guid(entity.id(), guid))?;
        let mut row = state.row(entity.id())?;
        row.clear();
        entity.put_in(&mut row);
        Ok(())
    }

    /// Removes an entity and its descendants. For each, a write per component that it has or had.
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

    /// Despawns the entities for which `keep` returns `false`, and with them their descendants. It
    /// is called once for each entity, in ascending id order, with the world as it was before.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// draft.spawn_batch([(0_u32,), (5,), (0,)]);
    /// draft.retain(|world, id| world.get(id) != Some(&0_u32));
    /// assert_eq!(draft.len(), 1);
    /// ```
    pub fn retain(&mut self, mut keep: impl FnMut(&World, EntityId) -> bool) {
        let doomed: Vec<_> = self.ids().filter(|&id| !keep(self, id)).collect();
        for id in doomed {
            self.state_mut().despawn(id);
        }
    }

    /// Gives the entity a component of a type that it lacks. A write.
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

    /// Adds `value` to the entity, or replaces its `T`. A write.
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
        if const { is_inline::<T>() } {
            row.set(value);
        } else {
            row.set_box(Arc::new(value));
        }
        Ok(())
    }

    /// [Sets](Self::set) each component of `bundle`. A write for each.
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

    /// [Sets](Self::set_all) a bundle for each of many entities, in the order given. A write for
    /// each component.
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
    /// [`Error::NoSuchEntity`] for the first id that is not alive. Nothing is set then.
    pub fn set_batch<B: Bundle>(
        &mut self,
        bundles: impl IntoIterator<Item = (EntityId, B)>,
    ) -> Result<(), Error> {
        let bundles = Vec::from_iter(bundles);
        bundles.iter().try_for_each(|&(id, _)| self.state().require(id))?;
        bundles.into_iter().try_for_each(|(id, bundle)| self.set_all(id, bundle))
    }

    /// Takes the entity's `T` away, if it has one. A write. The value is cloned if another
    /// version holds it.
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
        Ok(self.state_of(id)?.lend().1.take(id.key()))
    }

    /// Removes each type in a tuple, cloning none: `draft.remove_all::<(Pos, Vel)>(id)`. A write
    /// for each that the entity has.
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
        C::discard(self.state_of(id)?.lend().1, id.key());
        Ok(())
    }

    /// The entity's `T`, for writing. `None` if it has none, or if `id` is not alive. A write.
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

    /// Like [`World::view`], for writing too. It copies no values until they are asked for.
    #[inline]
    #[track_caller]
    pub fn view_mut<T: Component>(&mut self) -> ViewMut<'_, T> {
        let (roster, columns) = self.state_mut().lend();
        ViewMut { roster, column: columns.get_mut() }
    }

    /// Views of several component types at once, for code that follows ids: a [`ViewMut`] for each
    /// `&mut T`, and a [`View`](super::View) for each `&T`. O(1) each.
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
    ///     health.get_mut(target).unwrap().0 -= blow - armour.get(target).map_or(0, |it| it.0);
    /// }
    /// assert_eq!(draft.get(knight), Some(&Health(36)));
    /// ```
    ///
    /// # Panics
    ///
    /// As [`query_mut`](Self::query_mut).
    #[inline]
    #[track_caller]
    pub fn views<Q: ViewQuery>(&mut self) -> Q::Views<'_> {
        Q::views(&mut self.source_mut::<Q>())
    }

    /// Like [`World::query`], with `&mut T` and `Option<&mut T>` as further terms.
    ///
    /// It copies only the shared pages that it visits, of the columns that it writes.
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
    /// If the query has a type both as `&mut T` and in another term.
    #[inline(always)]
    #[track_caller]
    pub fn query_mut<Q: Query>(&mut self) -> QueryIter<'_, Q> {
        QueryIter::new(self.source_mut::<Q>())
    }

    /// Several components of one entity at once. `None` if `id` is not alive or does not match. A
    /// look-up or a write per term.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let ship = draft.spawn((100_u32, 0.5_f32));
    /// let (hull, shield) = draft.query_one_mut::<(&mut u32, &mut f32)>(ship).unwrap();
    /// (*hull, *shield) = (90, 0.0);
    /// ```
    ///
    /// # Panics
    ///
    /// As [`query_mut`](Self::query_mut).
    #[inline]
    #[track_caller]
    pub fn query_one_mut<Q: Query>(&mut self, id: EntityId) -> Option<Q::Item<'_>> {
        query::one::<Q>(self.source_mut::<Q>(), id)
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
    /// [`Error::NoSuchEntity`], [`Error::SameEntity`] or [`Error::QueryMismatch`].
    ///
    /// # Panics
    ///
    /// As [`query_mut`](Self::query_mut).
    #[track_caller]
    pub fn query_pair_mut<Q: Query>(
        &mut self,
        a: EntityId,
        b: EntityId,
    ) -> Result<(Q::Item<'_>, Q::Item<'_>), Error> {
        query::pair::<Q>(self.source_mut::<Q>(), a, b)
    }

    #[inline]
    #[track_caller]
    fn source_mut<Q: Query>(&mut self) -> BorrowsOf<'_, Q> {
        let (roster, columns) = self.state_mut().lend();
        Q::Term::borrow(roster, columns)
    }

    #[inline]
    pub(crate) fn state_mut(&mut self) -> &mut State {
        self.world.state_mut()
    }

    /// The state for writing, if `id` is alive.
    #[inline]
    fn state_of(&mut self, id: EntityId) -> Result<&mut State, Error> {
        self.state().require(id)?;
        Ok(self.state_mut())
    }
}

/// Like `unwrap`, with the error's message.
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
    /// Edits the world in place, as far as no other version shares it. O(1).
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
    /// A draft under the default policy. Panics where [`Draft::insert`] fails.
    fn from_iter<I: IntoIterator<Item = Entity>>(entities: I) -> Self {
        let mut draft = Self::new();
        draft.extend(entities);
        draft
    }
}

impl Extend<Entity> for Draft {
    /// Inserts each entity. Panics where [`Draft::insert`] fails, rather than lose one of two
    /// entities with the same id.
    fn extend<I: IntoIterator<Item = Entity>>(&mut self, entities: I) {
        for entity in entities {
            or_panic(self.insert(entity));
        }
    }
}
