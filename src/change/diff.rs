//! [`Diff`], which answers questions about what differs between two worlds.
//!
//! Spawns and despawns are found when the diff is made. Everything else is found on demand, by
//! comparing only the copy-on-write *pages* that the worlds do not share. The *owner* of a value is
//! its entity, or the id [`WORLD`] for a resource. In every array of two, the older world is first.
//!
//! A [`Likeness`] says when two values count as unchanged: if they are equal, if they also print
//! alike, or only if they are shared in memory. A [`Pair`] is an owner with its older and its newer
//! value.

use std::any::TypeId;
use std::fmt::{self, Debug, Display};

use uuid::Uuid;

use super::difference::Difference;
use super::order::{Relinked, SiblingOrders};
use super::unknown::UnknownWalk;
use super::walk::{ColumnWalk, Pair};
use crate::component::{Component, same};
use crate::entity::ComponentRef;
use crate::id::{EntityId, WORLD};
use crate::state::{EncodedRef, Link, State, ValueRef};
use crate::storage::{AnyColumn, AnyValue, Likeness, Mask};
use crate::world::World;

/// What differs between two worlds, from [`World::diff`]. It holds both worlds.
///
/// Values compare as they do in `==` on a [`World`], so writing an equal value is not a change.
/// Each method takes time proportional to the pages that the worlds do not share, counting only the
/// columns that the method reads. `Display` prints one line for each [`Difference`].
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
    /// For each index whose entity differs, in ascending order: the older entity and the newer.
    occupants: Vec<(Option<EntityId>, Option<EntityId>)>,
    /// The indexes that have a different entity in each world, each as a page number and a mask
    /// with just its position in that page. Their components count as changed even if the values
    /// are equal.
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

// Deriving these two would require `T: Clone` and `T: Copy`.
impl<T> Clone for Change<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Change<'_, T> {}

impl World {
    /// What differs between this world and `newer`, which may be any world. This call takes time
    /// proportional to the spawns and despawns between them. The rest is worked out when asked for.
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

    /// The components of type `T` that differ, in ascending id order. That includes the components
    /// of spawned and despawned entities.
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
            // Only the generic look-up finds `UnknownComponents`, and it panics with advice if `T`
            // is query syntax such as `&Pos`. It must not panic if either world really has such a
            // type.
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
            // As in `changes`, only the generic look-up handles `UnknownComponents` and query
            // syntax.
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
        // The sort is stable, so an entity's structural differences stay ahead of its components.
        all.sort_by_key(|difference| (difference.id().is_none(), difference.id()));
        all.into_iter()
    }

    /// The [`differences`](Self::differences) in spawns, despawns, GUIDs, parents and the order of
    /// children. It does not look at components or resources.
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
    /// let lines = Vec::from_iter(diff.structural_differences().map(|line| line.to_string()));
    /// assert_eq!(lines, ["1v0 parent: (none) -> 0v0"]);
    /// # Ok::<(), stillframe::Error>(())
    /// ```
    pub fn structural_differences(&self) -> impl Iterator<Item = Difference<'_>> {
        let mut all = Vec::from_iter(self.spawned().map(|id| Difference::Spawned { id }));
        all.extend(self.despawned().map(|id| Difference::Despawned { id }));
        for Change { id, before, after } in self.guid_changes() {
            all.push(Difference::Guid { id, before: before.copied(), after: after.copied() });
        }
        for (id, before, after) in self.parent_changes() {
            all.push(Difference::Parent { id, before, after });
        }
        all.extend(self.reorderings().map(|(id, _)| Difference::Order { id }));
        all.sort_by_key(Difference::id);
        all.into_iter()
    }

    /// The components and resources that differ by `likeness`: first the typed values, type by
    /// type, and then the values that were loaded without their types, name by name.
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

    /// The typed components and resources that differ by `likeness`, type by type.
    pub(crate) fn typed_values(
        &self,
        likeness: Likeness,
    ) -> impl Iterator<Item = Pair<&dyn AnyValue>> {
        let types = self.types().into_iter();
        types.flat_map(move |(_, component)| self.walk(component, likeness).values())
    }

    /// The values that were loaded without their types and whose bytes or versions differ, name by
    /// name.
    pub(crate) fn unknown_values(&self) -> impl Iterator<Item = Pair<EncodedRef<'_>>> {
        let [older, newer] = self.states();
        let pages = older.unknown().unshared_pages(newer.unknown());
        UnknownWalk::over([older, newer], pages).flat_map(UnknownWalk::values)
    }

    /// The name and the id of each component and resource type that either world has, sorted by
    /// name.
    pub(crate) fn types(&self) -> Vec<(&'static str, TypeId)> {
        let mut types = Vec::new();
        for state in self.states() {
            types.extend(state.columns().iter().map(AnyColumn::component));
            let resources = state.resources().values();
            types.extend(resources.map(|value| (value.type_name(), value.component_id())));
        }
        types.sort();
        types.dedup();
        types
    }

    /// Where the components and the resource of the type `component` differ by `likeness`.
    pub(crate) fn walk(&self, component: TypeId, likeness: Likeness) -> ColumnWalk<'_> {
        let columns = self.states().map(|state| state.columns().by_id(component));
        let resources = self.states().map(|state| state.typed_value(WORLD, component));
        let rosters = self.states().map(State::roster);
        ColumnWalk::new(rosters, columns, resources, &self.recycled, likeness)
    }

    /// The GUIDs that differ, including those of spawned and despawned entities.
    pub(crate) fn guid_changes(&self) -> impl Iterator<Item = Change<'_, Uuid>> {
        self.column_changes(self.states().map(|state| Some(state.guids().column().as_any())))
    }

    /// The entities whose parent or previous sibling differs.
    pub(crate) fn link_changes(&self) -> impl Iterator<Item = Change<'_, Link>> {
        self.column_changes(self.states().map(|state| Some(state.hierarchy().links().as_any())))
    }

    /// The entities whose parent differs, each with its older and its newer parent.
    pub(crate) fn parent_changes(&self) -> impl Iterator<Item = Pair<EntityId>> {
        self.link_changes().filter_map(|Change { id, before, after }| {
            let [before, after] = [before, after].map(|link| Some(link?.parent));
            (before != after).then_some((id, before, after))
        })
    }

    /// The parents whose children have been reordered, each with the comparison of the two orders.
    /// Only the children that a parent has in both worlds count.
    pub(super) fn reorderings(
        &self,
    ) -> impl Iterator<Item = (EntityId, SiblingOrders<'_, impl Fn(EntityId) -> bool>)> {
        let worlds = [&self.older, &self.newer];
        let relinked = relinked([self]);
        let stays = move |id| self.older.parent(id) == self.newer.parent(id);
        let parents = Vec::from_iter(relinked.keys().copied()).into_iter();
        let all = parents.map(move |id| (id, SiblingOrders::new(worlds, id, &relinked, stays)));
        all.filter(|(_, orders)| orders.differ())
    }

    /// The values that are unequal between the older and the newer of two columns of `T`.
    fn column_changes<'a, T: Component>(
        &'a self,
        columns: [Option<&'a dyn AnyColumn>; 2],
    ) -> impl Iterator<Item = Change<'a, T>> {
        let rosters = self.states().map(State::roster);
        let walk = ColumnWalk::new(rosters, columns, [None; 2], &self.recycled, Likeness::Equal);
        walk.typed().map(|(id, before, after)| Change { id, before, after })
    }

    pub(crate) fn states(&self) -> [&State; 2] {
        [self.older.state(), self.newer.state()]
    }
}

/// The entities whose parent or previous sibling differs in any of these diffs, grouped by parent.
/// An entity that has moved is listed under both its parents.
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
