//! What differs between two worlds.

use std::any::TypeId;
use std::fmt::{self, Debug, Display};

use uuid::Uuid;

use super::difference::Difference;
use super::order::{Orders, Relinked};
use super::unknown::UnknownWalk;
use super::walk::{Pair, Walk};
use crate::component::{Component, same};
use crate::entity::ComponentRef;
use crate::id::{EntityId, WORLD};
use crate::state::{EncodedRef, Link, State, ValueRef};
use crate::storage::{AnyColumn, AnyValue, Likeness, Mask};
use crate::world::World;

/// What differs between two worlds, from [`World::diff`]. It holds both of them.
///
/// Values compare as in a [`World`]'s `==`, so writing an equal value is no change. Each method
/// costs the pages that the worlds do not share, of the columns that it reads. `Display` prints a
/// line per [`Difference`].
///
/// ```
/// # let mut draft = stillframe::Draft::new();
/// let ship = draft.spawn((100_u32, "ship"));
/// let before = draft.finish();
/// let diff = before.diff(&before.set(ship, 40_u32)?);
///
/// let change = diff.changes::<u32>().next().unwrap();
/// assert_eq!((change.id, change.before, change.after), (ship, Some(&100), Some(&40)));
/// assert_eq!(diff.to_string(), "0v0 u32: 100 -> 40\n");
/// # Ok::<(), stillframe::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Diff {
    older: World,
    newer: World,
    /// The occupants of the indexes that changed hands, in ascending order.
    occupants: Vec<(Option<EntityId>, Option<EntityId>)>,
    /// Those indexes that have an occupant on both sides, each as a page and an offset.
    recycled: Vec<(u64, Mask)>,
}

/// A component that was added, changed or removed.
///
/// ```
/// use stillframe::Change;
///
/// # let mut draft = stillframe::Draft::new();
/// let lamp = draft.spawn((60_u32,));
/// let diff = draft.diff(&draft.snapshot().remove::<u32>(lamp)?);
/// let Change { id, before, after, .. } = diff.changes::<u32>().next().unwrap();
/// assert_eq!((id, before, after), (lamp, Some(&60), None));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub struct Change<'a, T> {
    /// The entity.
    pub id: EntityId,
    /// The value in the older world. `None` if it was added, or the entity was spawned.
    pub before: Option<&'a T>,
    /// The value in the newer world. `None` if it was removed, or the entity was despawned.
    pub after: Option<&'a T>,
}

impl<T> Clone for Change<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Change<'_, T> {}

impl World {
    /// What differs from this world to `newer`, which may be any other. Costs the spawns and
    /// despawns between them; the rest is worked out when asked for.
    ///
    /// ```
    /// use stillframe::World;
    ///
    /// let before = World::new();
    /// let after = before.edit(|draft| _ = draft.spawn((60_u32,)));
    /// assert_eq!(before.diff(&after).to_string(), "0v0 spawned\n0v0 u32: (none) -> 60\n");
    /// ```
    pub fn diff(&self, newer: &Self) -> Diff {
        let occupants = Vec::from_iter(self.state().roster().differences(newer.state().roster()));
        let recycled = occupants.iter().filter_map(|&(older, newer)| Some(older.and(newer)?.key()));
        let recycled = recycled.map(|key| (key.page(), Mask::only(key.offset()))).collect();
        Diff { older: self.clone(), newer: newer.clone(), occupants, recycled }
    }
}

impl Diff {
    /// The world that `diff` was called on.
    pub fn older(&self) -> &World {
        &self.older
    }

    /// The world that `diff` was given.
    pub fn newer(&self) -> &World {
        &self.newer
    }

    /// Whether the worlds are equal. It stops at the first difference.
    pub fn is_empty(&self) -> bool {
        self.older == self.newer
    }

    /// The entities that only the newer world has, in ascending order.
    pub fn spawned(&self) -> impl Iterator<Item = EntityId> {
        self.occupants.iter().filter_map(|&(_, newer)| newer)
    }

    /// The entities that only the older world has, in ascending order.
    pub fn despawned(&self) -> impl Iterator<Item = EntityId> {
        self.occupants.iter().filter_map(|&(older, _)| older)
    }

    /// The `T`s that differ, in ascending id order, with those of spawned and despawned entities.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let ids = draft.spawn_batch([(5_u32,), (0,)]);
    /// let before = draft.snapshot();
    /// draft.query_mut::<&mut u32>().for_each(|n| *n *= 2);
    /// assert!(before.diff(&draft).changes::<u32>().map(|change| change.id).eq([ids[0]]));
    /// ```
    #[track_caller]
    pub fn changes<T: Component>(&self) -> impl Iterator<Item = Change<'_, T>> {
        let mut columns = self.states().map(|state| state.columns().by_id(TypeId::of::<T>()));
        if columns.iter().all(Option::is_none) {
            // The look-up by type finds `UnknownComponents`, and panics for a query's syntax.
            columns = self.states().map(|state| Some(state.columns().get::<T>()?.as_any()));
        }
        self.column_changes(columns)
    }

    /// The resource of type `T` before and after, if it differs.
    ///
    /// ```
    /// use stillframe::World;
    ///
    /// let day = World::new().edit(|draft| draft.set_resource("day"));
    /// let night = day.edit(|draft| draft.set_resource("night"));
    /// assert_eq!(day.diff(&night).resource(), Some((Some(&"day"), Some(&"night"))));
    /// ```
    #[track_caller]
    pub fn resource<T: Component>(&self) -> Option<(Option<&T>, Option<&T>)> {
        let mut values =
            self.states().map(|state| state.typed_value(WORLD, TypeId::of::<T>())?.downcast());
        if values.iter().all(Option::is_none) {
            // The look-up by type finds `UnknownComponents`, and panics for a query's syntax.
            values = [self.older.resource(), self.newer.resource()];
        }
        match values {
            [None, None] => None,
            [Some(before), Some(after)] if same(before, after) => None,
            [before, after] => Some((before, after)),
        }
    }

    /// Everything that differs, whatever its type: entity by entity in ascending id order, and
    /// then the resources.
    pub fn differences(&self) -> impl Iterator<Item = Difference<'_>> {
        let mut all = Vec::from_iter(self.structural_differences());
        for (id, before, after) in self.values(Likeness::Equal) {
            let [before, after] = [before, after].map(|value| value.map(ComponentRef));
            all.push(match id {
                WORLD => Difference::Resource { before, after },
                _ => Difference::Component { id, before, after },
            });
        }
        all.sort_by_key(|it| (it.id().is_none(), it.id()));
        all.into_iter()
    }

    /// The [`differences`](Self::differences) in all but components and resources, which it does
    /// not look at: spawns, despawns, GUIDs, parents and the order of children.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let hand = draft.spawn(("hand",));
    /// let sword = draft.spawn(("sword",));
    /// let before = draft.snapshot();
    /// draft.attach(sword, hand, stillframe::Keep::Local)?;
    /// draft.set(sword, "drawn sword")?;
    ///
    /// let diff = before.diff(&draft);
    /// let lines = Vec::from_iter(diff.structural_differences().map(|it| it.to_string()));
    /// assert_eq!(lines, ["1v0 parent: (none) -> 0v0"]);
    /// # Ok::<(), stillframe::Error>(())
    /// ```
    pub fn structural_differences(&self) -> impl Iterator<Item = Difference<'_>> {
        let mut all = Vec::from_iter(self.spawned().map(|id| Difference::Spawned { id }));
        all.extend(self.despawned().map(|id| Difference::Despawned { id }));

        all.extend(self.guid_changes().map(|Change { id, before, after }| Difference::Guid {
            id,
            before: before.copied(),
            after: after.copied(),
        }));
        let moved = |(id, before, after)| Difference::Parent { id, before, after };
        all.extend(self.parent_changes().map(moved));
        all.extend(self.reorderings().map(|(id, _)| Difference::Order { id }));
        all.sort_by_key(Difference::id);
        all.into_iter()
    }

    /// The components and resources that are not alike: by type, and then by unknown name.
    pub(crate) fn values(&self, likeness: Likeness) -> impl Iterator<Item = Pair<ValueRef<'_>>> {
        let unknown = self.unknown_values().filter_map(move |(owner, before, after)| {
            let [before, after] = [before, after].map(|value| value.map(ValueRef::Unknown));
            let are_alike = before.zip(after).is_some_and(|(a, b)| a.is_like(b, likeness));
            (!are_alike).then_some((owner, before, after))
        });
        let typed = self.typed_values(likeness).map(|(owner, before, after)| {
            (owner, before.map(ValueRef::Typed), after.map(ValueRef::Typed))
        });
        typed.chain(unknown)
    }

    /// The typed components and resources that are not alike, type by type.
    pub(crate) fn typed_values(
        &self,
        likeness: Likeness,
    ) -> impl Iterator<Item = Pair<&dyn AnyValue>> {
        let types = self.types().into_iter();
        types.flat_map(move |(_, component)| self.walk(component, likeness).values())
    }

    /// The unknown components and resources whose bytes or versions differ, name by name.
    pub(crate) fn unknown_values(&self) -> impl Iterator<Item = Pair<EncodedRef<'_>>> {
        let [older, newer] = self.states();
        let pages = older.unknown().unshared_pages(newer.unknown());
        UnknownWalk::over([older, newer], pages).flat_map(UnknownWalk::values)
    }

    /// The types of the components and resources that either world has, in the order of names.
    pub(crate) fn types(&self) -> Vec<(&'static str, TypeId)> {
        let mut types = Vec::new();
        for state in self.states() {
            types.extend(state.columns().iter().map(AnyColumn::component));
            types.extend(state.resources().values().map(|it| (it.type_name(), it.component_id())));
        }
        types.sort();
        types.dedup();
        types
    }

    /// Where the components and the resource of one type differ.
    pub(crate) fn walk(&self, component: TypeId, likeness: Likeness) -> Walk<'_> {
        let columns = self.states().map(|state| state.columns().by_id(component));
        let resources = self.states().map(|state| state.typed_value(WORLD, component));
        Walk::new(self.states().map(State::roster), columns, resources, &self.recycled, likeness)
    }

    pub(crate) fn guid_changes(&self) -> impl Iterator<Item = Change<'_, Uuid>> {
        self.column_changes(self.states().map(|state| Some(state.guids().column().as_any())))
    }

    pub(crate) fn link_changes(&self) -> impl Iterator<Item = Change<'_, Link>> {
        self.column_changes(self.states().map(|state| Some(state.hierarchy().links().as_any())))
    }

    /// The entities whose parents differ, with that in each world.
    pub(crate) fn parent_changes(&self) -> impl Iterator<Item = Pair<EntityId>> {
        let parent = |link: Option<&Link>| link.map(|link| link.parent);
        let parents =
            self.link_changes().map(move |it| (it.id, parent(it.before), parent(it.after)));
        parents.filter(|(_, before, after)| before != after)
    }

    /// The parents whose children in both worlds are in another order.
    pub(crate) fn reorderings(
        &self,
    ) -> impl Iterator<Item = (EntityId, Orders<'_, impl Fn(EntityId) -> bool>)> {
        let worlds = [&self.older, &self.newer];
        let relinked = relinked([self]);
        let stays = move |id| worlds[0].parent(id) == worlds[1].parent(id);
        let parents = Vec::from_iter(relinked.keys().copied()).into_iter();
        let all = parents.map(move |id| (id, Orders::new(worlds, id, &relinked, stays)));
        all.filter(|(_, orders)| orders.differ())
    }

    fn column_changes<'a, T: Component>(
        &'a self,
        columns: [Option<&'a dyn AnyColumn>; 2],
    ) -> impl Iterator<Item = Change<'a, T>> {
        let rosters = self.states().map(State::roster);
        let walk = Walk::new(rosters, columns, [None; 2], &self.recycled, Likeness::Equal);
        walk.typed().map(|(id, before, after)| Change { id, before, after })
    }

    pub(crate) fn states(&self) -> [&State; 2] {
        [self.older.state(), self.newer.state()]
    }
}

/// The links that differ in any of these diffs.
pub(super) fn relinked<const N: usize>(diffs: [&Diff; N]) -> Relinked {
    let mut relinked = Relinked::new();
    for Change { id, before, after } in diffs.into_iter().flat_map(Diff::link_changes) {
        for link in before.into_iter().chain(after) {
            relinked.entry(link.parent).or_default().insert(id);
        }
    }
    relinked
}

impl Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.differences().try_for_each(|difference| writeln!(f, "{difference}"))
    }
}

impl Debug for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.differences()).finish()
    }
}
