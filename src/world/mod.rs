//! A world as a value, and the draft through which it is edited.

mod advice;
mod builder;
mod debug;
mod draft;
mod edits;
mod memory;
mod resources;
mod spawn;
mod view;

use std::panic::{RefUnwindSafe, UnwindSafe};

pub use builder::WorldBuilder;
pub use draft::Draft;
pub use memory::Weights;
pub(crate) use memory::{Budget, Measured};
use triomphe::Arc;
pub use view::{View, ViewMut, ViewQuery};

use crate::component::Component;
use crate::entity::{ComponentRef, Entity};
use crate::id::{EntityId, IdPolicy};
use crate::query::{self, BorrowsOf, QueryIter, ReadOnlyQuery, Term};
use crate::state::{State, UnknownComponents};
use crate::storage::{AnyValue, BoxedValue, make_mut};

/// An immutable set of entities, plus resources: values of which a world has at most one per type.
///
/// `clone` is O(1) and allocates nothing. An edit returns a new version, which shares all but the
/// pages that it changed. To make many edits, use a [`Draft`].
///
/// ```
/// use stillframe::World;
///
/// let mut draft = World::new().draft();
/// let ship = draft.spawn((100_u32, "ship"));
/// let before = draft.finish();
/// let after = before.set(ship, 40_u32)?;
///
/// assert_eq!(before.get::<u32>(ship), Some(&100));
/// assert_eq!(after.get::<u32>(ship), Some(&40));
/// # Ok::<(), stillframe::Error>(())
/// ```
///
/// # Costs
///
/// A *look-up* walks a tree that is 3 levels deep for a million consecutive ids, and never more
/// than 13. A *write* is a look-up that also copies, where another version still shares them, the
/// page of up to 128 values, the path to it, and one pointer per component type.
///
/// # Equality
///
/// Worlds are equal when their ids, components, resources, GUIDs and hierarchies are, whatever
/// their past or their policies. Components compare by `PartialEq`, with [a rule for
/// NaNs](Component#equality). Shared pages are skipped, so comparing related versions costs what
/// differs.
#[derive(Clone)]
#[must_use = "a world is immutable: an edit returns the new version"]
pub struct World(Arc<State>);

impl World {
    /// An empty world under [`IdPolicy::Generational`].
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// Starts an empty world with other settings.
    ///
    /// ```
    /// use stillframe::{GuidPolicy, World};
    ///
    /// let mut draft = World::builder().guids(GuidPolicy::Seeded(1)).build().draft();
    /// let door = draft.spawn(("door",));
    /// assert!(draft.guid(door).is_some());
    /// ```
    pub fn builder() -> WorldBuilder {
        WorldBuilder::default()
    }

    /// The policy by which this world issues ids. O(1).
    pub fn id_policy(&self) -> IdPolicy {
        self.0.roster().policy()
    }

    /// Whether the two worlds have the same policies, and have come equally far in issuing ids and
    /// seeded GUIDs. Costs the spawns between them.
    ///
    /// `==` leaves that out: an entity that is spawned and despawned again changes no content, but
    /// it does change the ids of later ones.
    pub fn issues_same_ids(&self, other: &Self) -> bool {
        let guids = |world: &Self| (world.0.guids().policy(), world.0.guids().drawn());
        guids(self) == guids(other)
            && self.0.roster().allocator().agrees_with(other.0.roster().allocator())
    }

    /// The number of entities. O(1).
    pub fn len(&self) -> usize {
        self.0.roster().len()
    }

    /// Whether there are no entities. There may still be resources. O(1).
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether `id` is alive here. A look-up.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let old = draft.spawn(("shot",));
    /// draft.despawn(old)?;
    /// let new = draft.spawn(("shot",)); // it has the same index
    /// assert!(draft.contains(new) && !draft.contains(old));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn contains(&self, id: EntityId) -> bool {
        self.0.roster().contains(id)
    }

    /// Whether `id` is alive and has a `T`. A look-up.
    #[inline]
    #[track_caller]
    pub fn has<T: Component>(&self, id: EntityId) -> bool {
        self.get::<T>(id).is_some()
    }

    /// The entity's `T`. `None` if it has none, or if `id` is not alive. A look-up.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let lamp = draft.spawn((60_u32,));
    /// let world = draft.finish();
    /// assert_eq!(world.get::<u32>(lamp), Some(&60));
    /// assert_eq!(world.get::<bool>(lamp), None);
    /// ```
    #[inline]
    #[track_caller]
    pub fn get<T: Component>(&self, id: EntityId) -> Option<&T> {
        self.view().get(id)
    }

    /// The `T`s of this world, for many look-ups by id: it finds their column once. O(1).
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let ids = draft.spawn_batch([(10_u32,), (20,), (30,)]);
    /// let health = draft.view::<u32>();
    /// assert_eq!([ids[2], ids[0]].map(|id| health.get(id)), [Some(&30), Some(&10)]);
    /// ```
    #[inline]
    #[track_caller]
    pub fn view<T: Component>(&self) -> View<'_, T> {
        View { roster: self.0.roster(), column: self.0.columns().get() }
    }

    /// The entity as a value. A look-up per component type; inline components are cloned.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let lamp = draft.spawn(("lamp", 60_u32));
    /// let taken = draft.finish().entity(lamp).unwrap();
    /// assert_eq!((taken.id(), taken.len()), (lamp, 2));
    /// ```
    pub fn entity(&self, id: EntityId) -> Option<Entity> {
        let values = self.0.columns().values(self.living(id)?.key());
        Some(Entity::from_parts(id, self.0.guids().of(id), values.collect()))
    }

    /// Every id, in ascending order. O(1) each.
    pub fn ids(&self) -> impl Iterator<Item = EntityId> {
        self.query::<EntityId>()
    }

    /// Every entity, in ascending id order. Each costs what [`entity`](Self::entity) does, so
    /// prefer a [`query`](Self::query) where speed matters.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.ids().filter_map(|id| self.entity(id))
    }

    /// The resource of type `T`. O(log r) among `r` resources.
    ///
    /// ```
    /// use stillframe::World;
    ///
    /// let world = World::new().edit(|draft| draft.set_resource("night"));
    /// assert_eq!(world.resource::<&str>(), Some(&"night"));
    /// ```
    #[track_caller]
    pub fn resource<T: Component>(&self) -> Option<&T> {
        if UnknownComponents::is::<T>() {
            return <dyn AnyValue>::downcast(self.0.unknown().as_resource()?);
        }
        self.0.resources().get()
    }

    /// Every resource, in the order of their types' names. O(r log r).
    ///
    /// ```
    /// let world = stillframe::World::new().edit(|draft| draft.set_resource(9.81_f32));
    /// assert!(world.resources().map(|it| it.type_name()).eq(["f32"]));
    /// ```
    pub fn resources(&self) -> impl ExactSizeIterator<Item = ComponentRef<'_>> {
        let typed = self.0.resources().sorted().into_iter().map(BoxedValue::as_dyn);
        let unknown = self.0.unknown().as_resource().map(|all| all as &dyn AnyValue);
        Vec::from_iter(typed.chain(unknown)).into_iter().map(ComponentRef::typed)
    }

    /// Visits the entities that match a [`Query`](crate::Query), in ascending id order. The time
    /// follows the pages of its rarest required component.
    ///
    /// ```
    /// use stillframe::{Draft, EntityId};
    ///
    /// let mut draft = Draft::new();
    /// let ship = draft.spawn((100_u32, "ship"));
    /// draft.spawn((0_u32, "wreck", 'x'));
    /// let world = draft.finish();
    ///
    /// let found: Vec<_> = world.query::<(EntityId, &u32)>().without::<char>().collect();
    /// assert_eq!(found, [(ship, &100)]);
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn query<Q: ReadOnlyQuery>(&self) -> QueryIter<'_, Q> {
        QueryIter::new(self.source::<Q>())
    }

    /// What a query gives for one entity. `None` if `id` is not alive or does not match. A look-up
    /// per term.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let lamp = draft.spawn((60_u32,));
    /// assert_eq!(draft.query_one::<(&u32, Option<&bool>)>(lamp), Some((&60, None)));
    /// assert_eq!(draft.query_one::<(&u32, &bool)>(lamp), None);
    /// ```
    #[inline]
    #[track_caller]
    pub fn query_one<Q: ReadOnlyQuery>(&self, id: EntityId) -> Option<Q::Item<'_>> {
        query::one::<Q>(self.source::<Q>(), id)
    }

    /// A draft that starts as this world. O(1).
    ///
    /// ```
    /// use stillframe::World;
    ///
    /// let empty = World::new();
    /// let mut draft = empty.draft();
    /// draft.spawn(("lamp",));
    /// assert_eq!((empty.len(), draft.finish().len()), (0, 1));
    /// ```
    pub fn draft(&self) -> Draft {
        self.clone().into()
    }

    #[inline]
    fn source<Q: ReadOnlyQuery>(&self) -> BorrowsOf<'_, Q> {
        Q::Term::share(self.0.roster(), self.0.columns())
    }

    #[inline]
    pub(crate) fn state(&self) -> &State {
        &self.0
    }

    /// `id`, if it is alive.
    #[inline]
    pub(crate) fn living(&self, id: EntityId) -> Option<EntityId> {
        self.contains(id).then_some(id)
    }

    /// The one way into a world's state for writing.
    #[inline]
    pub(crate) fn state_mut(&mut self) -> &mut State {
        make_mut(&mut self.0)
    }

    /// The same for two handles exactly if they are one version in memory.
    pub(crate) fn address(&self) -> usize {
        self.0.heap_ptr().addr()
    }

    /// Whether this is the only handle to its version.
    pub(crate) fn is_last_handle(&self) -> bool {
        self.0.is_unique()
    }

    pub(crate) fn without_values(&self) -> Self {
        Self(Arc::new(self.0.without_values()))
    }
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}

impl PartialEq for World {
    fn eq(&self, other: &Self) -> bool {
        self.address() == other.address() || *self.0 == *other.0
    }
}

impl FromIterator<Entity> for World {
    /// A world under the default policy. Panics where [`Draft::insert`] fails.
    fn from_iter<I: IntoIterator<Item = Entity>>(entities: I) -> Self {
        Draft::from_iter(entities).finish()
    }
}

impl Extend<Entity> for World {
    /// Replaces this handle by a version with the entities. Panics where [`Draft::insert`] fails.
    fn extend<I: IntoIterator<Item = Entity>>(&mut self, entities: I) {
        *self = self.edit(|draft| draft.extend(entities));
    }
}

// No panic can leave an immutable value half changed.
impl UnwindSafe for World {}
impl RefUnwindSafe for World {}
