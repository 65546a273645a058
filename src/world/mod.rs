//! [`World`], an immutable version of all entities and resources, and [`Draft`], which edits one.
//!
//! This file has the methods that read a world. A new edit is a method of `State` that keeps the
//! invariants, and a method of `Draft` that calls it. If `World` should have the edit too,
//! `edits.rs` gets a wrapper around the draft's method.
//!
//! A world is a shared pointer to a `State`. In that, the *roster* is the set of living ids with
//! the allocator of new ones, and a *column* holds the values of one component type. *Unknown*
//! values were loaded from a file without their Rust types, and stay encoded.

mod advice;
mod builder;
mod debug;
mod draft;
mod edits;
mod events;
mod memory;
mod parts;
mod resources;
mod spawn;
mod view;

use std::panic::{RefUnwindSafe, UnwindSafe};

pub use builder::WorldBuilder;
pub use draft::Draft;
pub(crate) use events::NewEvents;
pub use memory::Weights;
pub(crate) use memory::{Budget, Measured};
pub use parts::Parts;
use triomphe::Arc;
pub use view::{View, ViewMut, ViewQuery};

use crate::component::Component;
use crate::entity::{ComponentRef, Entity};
use crate::id::{EntityId, IdPolicy};
use crate::query::{self, QueryIter, ReadOnlyQuery, Term};
use crate::state::{State, UnknownComponents};
use crate::storage::{AnyValue, BoxedValue, make_mut};

/// An immutable set of entities and resources. A *resource* is a value that belongs to the world
/// itself, which has at most one of each type.
///
/// `clone` is O(1) and allocates nothing. An edit returns a new version, which shares everything
/// with the old version except what it changed. To make many edits, use a [`Draft`].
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
/// The values of each component type lie in a tree of *blocks*, each with up to 4,096 values. The
/// methods of `World` and [`Draft`] state their costs in two units:
///
/// - A *look-up* walks one such tree. The tree is 2 levels deep for a million consecutive ids, and
///   never more than 11.
/// - A *write* is a look-up that also copies whatever another version still shares: the tree nodes
///   above the block, and one pointer per component type. The new value is kept beside a shared
///   block, until that has had so many writes that a copy of it is cheaper.
///
/// Diffs and hashes go through a block in *pages* of 128 values.
///
/// # Equality
///
/// Two worlds are equal if their ids, components, resources, GUIDs and hierarchies are. Their
/// policies, and the edits that led to them, do not matter. Components compare by `PartialEq`, with
/// [a rule for NaNs](Component#equality). Shared pages are skipped, so comparing related versions
/// takes time only for what differs.
#[derive(Clone)]
#[must_use = "a world is immutable: an edit returns the new version"]
pub struct World(Arc<State>);

impl World {
    /// An empty world under [`IdPolicy::ByKind`].
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// Starts building an empty world with other policies than the defaults.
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

    /// The policy by which this world issues ids. O(1). A [`History`](crate::History) overrules the
    /// default policy for as long as it holds a world, and this method does not show that.
    pub fn id_policy(&self) -> IdPolicy {
        self.0.roster().policy()
    }

    /// Whether a spawn takes a unique id: under `IdPolicy::Unique`, or in a world from a `History`.
    pub(crate) fn spawns_unique_ids(&self) -> bool {
        self.0.roster().allocator().is_unique()
    }

    /// Whether the world comes from a `History`, and has not been through a `Schedule` since.
    pub(crate) fn prefers_unique_ids(&self) -> bool {
        self.0.roster().allocator().prefers_unique()
    }

    /// Makes spawns take unique ids or counted ones, as far as the id policy leaves the choice.
    /// Whoever owns the time calls it: a `History` with `true`, and a `Schedule` with `false`. It
    /// passes on to derived worlds, but is not saved. If nothing changes, nothing is copied.
    pub(crate) fn prefer_unique_ids(&mut self, is_preferred: bool) {
        if self.prefers_unique_ids() != is_preferred {
            self.state_mut().prefer_unique_ids(is_preferred);
        }
    }

    /// Whether the two worlds will issue the same ids and seeded GUIDs: they have the same
    /// policies, and their allocators are in the same state. For related versions, the time depends
    /// only on how many spawns and despawns lie between them.
    ///
    /// `==` does not check this. Spawning an entity and despawning it again leaves the contents
    /// equal, but changes the ids that later entities get.
    pub fn issues_same_ids(&self, other: &Self) -> bool {
        // `drawn` is how many GUIDs have been taken from the seeded sequence.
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

    /// Whether `id` is alive in this world. Costs one look-up.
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

    /// Whether `id` is alive and has a `T`. Costs one look-up.
    #[inline]
    #[track_caller]
    pub fn has<T: Component>(&self, id: EntityId) -> bool {
        self.get::<T>(id).is_some()
    }

    /// The entity's `T`. `None` if it has none, or if `id` is not alive. Costs one look-up.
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

    /// A view of all values of type `T`, which makes many look-ups by id faster than
    /// [`get`](Self::get) by finding the type's column only once. O(1).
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

    /// The entity as a standalone value, or `None` if `id` is not alive. Costs one look-up per
    /// component type. [Inline](Component#when-values-are-cloned) components are cloned.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let lamp = draft.spawn(("lamp", 60_u32));
    /// let taken = draft.finish().entity(lamp).unwrap();
    /// assert_eq!((taken.id(), taken.len()), (lamp, 2));
    /// ```
    pub fn entity(&self, id: EntityId) -> Option<Entity> {
        let values = self.0.columns().values_in(id.key(), self.0.roster().signature(id)?);
        let mut entity = Entity::from_parts(id, self.0.guids().of(id), values.into());
        entity.source.0 = self.0.stamp().get_or_assign();
        Some(entity)
    }

    /// The id of every entity, in ascending order. O(1) per id.
    pub fn ids(&self) -> impl Iterator<Item = EntityId> {
        self.query::<EntityId>()
    }

    /// Every entity, in ascending id order. Each costs as much as [`entity`](Self::entity), so
    /// prefer a [`query`](Self::query) where speed matters.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.ids().filter_map(|id| self.entity(id))
    }

    /// The resource of type `T`, if there is one. O(log r) for `r` resources.
    ///
    /// ```
    /// use stillframe::World;
    ///
    /// let world = World::new().edit(|draft| draft.set_resource("night"));
    /// assert_eq!(world.resource::<&str>(), Some(&"night"));
    /// ```
    #[track_caller]
    pub fn resource<T: Component>(&self) -> Option<&T> {
        // Resources that were loaded without their types are stored apart from the typed ones.
        if UnknownComponents::is::<T>() {
            return <dyn AnyValue>::downcast(self.0.unknown().as_resource()?);
        }
        self.0.resources().get()
    }

    /// Every resource, sorted by type name. Any that were loaded without their types come last,
    /// together as one `UnknownComponents`. O(r log r) for `r` resources.
    ///
    /// ```
    /// let world = stillframe::World::new().edit(|draft| draft.set_resource(9.81_f32));
    /// assert!(world.resources().map(|resource| resource.type_name()).eq(["f32"]));
    /// ```
    pub fn resources(&self) -> impl ExactSizeIterator<Item = ComponentRef<'_>> {
        let typed = self.0.resources().sorted().into_iter().map(BoxedValue::as_dyn);
        let unknown = self.0.unknown().as_resource().map(|all| all as &dyn AnyValue);
        // A `Chain` does not know its exact length, but a `Vec` does.
        Vec::from_iter(typed.chain(unknown)).into_iter().map(ComponentRef::typed)
    }

    /// Iterates over the entities that match a [`Query`](crate::Query), in ascending id order. The
    /// time is proportional to the number of pages of the rarest component that the query requires.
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
        // `share` borrows the roster and the columns for reading.
        QueryIter::new(Q::Term::share(self.0.roster(), self.0.columns()))
    }

    /// Runs a query on one entity. `None` if `id` is not alive or does not match. Costs one look-up
    /// per term of the query.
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
        query::one::<Q>(Q::Term::share(self.0.roster(), self.0.columns()), id)
    }

    /// A draft that starts with this world's contents. O(1).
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

    /// The world's contents, for reading.
    #[inline]
    pub(crate) fn state(&self) -> &State {
        &self.0
    }

    /// Returns `id` if it is alive, for use with `?`.
    #[inline]
    pub(crate) fn living(&self, id: EntityId) -> Option<EntityId> {
        self.contains(id).then_some(id)
    }

    /// The only way to write a world's state. If another handle shares the state, it is first
    /// copied, which copies pointers but no values.
    #[inline]
    pub(crate) fn state_mut(&mut self) -> &mut State {
        let state = make_mut(&mut self.0);
        state.clear_stamp();
        state
    }

    /// Identifies the version in memory: two handles have the same address exactly if they share
    /// one state. It is a quick test for "the same version", and a key for sets of versions.
    pub(crate) fn address(&self) -> usize {
        self.0.heap_ptr().addr()
    }

    /// Whether this is the only handle to its version. A store asks before it frees a replaced
    /// world, and a recording asks whether its user still holds a world that it has read.
    pub(crate) fn is_last_handle(&self) -> bool {
        self.0.is_unique()
    }

    /// A world with the same entities, GUIDs and hierarchy, but no components and no resources. The
    /// check for determinism uses it to compare only those parts. A fingerprinter caches it instead
    /// of the whole world, which would force a draft to copy the values that it writes.
    pub(crate) fn without_values(&self) -> Self {
        Self(Arc::new(self.0.without_values()))
    }

    /// Like [`without_values`](Self::without_values), but with the values that were loaded without
    /// their types.
    pub(crate) fn without_typed_values(&self) -> Self {
        let mut state = self.0.without_values();
        *state.unknown_mut() = self.0.unknown().clone();
        Self(Arc::new(state))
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
    /// Collects the entities into a world with the default policies. Panics if [`Draft::insert`]
    /// refuses one.
    fn from_iter<I: IntoIterator<Item = Entity>>(entities: I) -> Self {
        Draft::from_iter(entities).finish()
    }
}

impl Extend<Entity> for World {
    /// Replaces `self` with a version that also has the entities. Panics if [`Draft::insert`]
    /// refuses one.
    fn extend<I: IntoIterator<Item = Entity>>(&mut self, entities: I) {
        *self = self.edit(|draft| draft.extend(entities));
    }
}

// No panic can leave an immutable value half changed.
impl UnwindSafe for World {}
impl RefUnwindSafe for World {}
