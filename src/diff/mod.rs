//! What differs between two worlds.

mod difference;
mod order;

use std::fmt::{self, Debug, Display};

pub use difference::Difference;
use uuid::Uuid;

use crate::component::{Component, same};
use crate::entity::ComponentRef;
use crate::id::{EntityId, Key};
use crate::storage::{Column, Likeness, Link, keys_unlike};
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
}

/// A component that was added, changed or removed.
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
    pub fn diff(&self, newer: &Self) -> Diff {
        let occupants = self.state().roster.differences(&newer.state().roster).collect();
        Diff { older: self.clone(), newer: newer.clone(), occupants }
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
    #[track_caller]
    pub fn changes<T: Component>(&self) -> impl Iterator<Item = Change<'_, T>> {
        self.column_changes(self.older.state().columns.get(), self.newer.state().columns.get())
    }

    /// The resource of type `T` before and after, if it differs.
    #[track_caller]
    pub fn resource<T: Component>(&self) -> Option<(Option<&T>, Option<&T>)> {
        match (self.older.resource(), self.newer.resource()) {
            (None, None) => None,
            (Some(before), Some(after)) if same(before, after) => None,
            both => Some(both),
        }
    }

    /// Everything that differs, whatever its type: entity by entity in ascending id order, and
    /// then the resources.
    pub fn differences(&self) -> impl Iterator<Item = Difference<'_>> {
        let (older, newer) = (self.older.state(), self.newer.state());
        let mut all = Vec::from_iter(self.spawned().map(|id| Difference::Spawned { id }));
        all.extend(self.despawned().map(|id| Difference::Despawned { id }));

        all.extend(self.guid_changes().map(|Change { id, before, after }| Difference::Guid {
            id,
            before: before.copied(),
            after: after.copied(),
        }));
        all.extend(self.hierarchy_differences());

        for (a, b) in older.columns.pairs(&newer.columns) {
            let keys = keys_unlike(a, b, Likeness::Equal);
            let values = self.by_entity(keys, |key| a?.get_any(key), move |key| b?.get_any(key));
            all.extend(values.map(|(id, before, after)| Difference::Component {
                id,
                before: before.map(ComponentRef),
                after: after.map(ComponentRef),
            }));
        }
        all.sort_by_key(Difference::id);

        let resources = older.resources.differences(&newer.resources).map(|(before, after)| {
            let [before, after] = [before, after].map(|value| Some(ComponentRef(value?.as_dyn())));
            Difference::Resource { before, after }
        });
        all.into_iter().chain(resources)
    }

    pub(crate) fn guid_changes(&self) -> impl Iterator<Item = Change<'_, Uuid>> {
        let [a, b] = [&self.older, &self.newer].map(|it| Some(it.state().guids.column()));
        self.column_changes(a, b)
    }

    pub(crate) fn link_changes(&self) -> impl Iterator<Item = Change<'_, Link>> {
        let [a, b] = [&self.older, &self.newer].map(|it| Some(it.state().hierarchy.links()));
        self.column_changes(a, b)
    }

    fn column_changes<'a, T: Component>(
        &'a self,
        a: Option<&'a Column<T>>,
        b: Option<&'a Column<T>>,
    ) -> impl Iterator<Item = Change<'a, T>> {
        let keys = keys_unlike(a.map(Column::as_any), b.map(Column::as_any), Likeness::Equal);
        let values = self.by_entity(keys, move |key| a?.get(key), move |key| b?.get(key));
        values.map(|(id, before, after)| Change { id, before, after })
    }

    /// Turns the keys at which a column differs into entities. A recycled index counts even where
    /// its value is the same, and stands for two entities.
    pub(crate) fn by_entity<V>(
        &self,
        mut keys: Vec<Key>,
        before: impl Fn(Key) -> Option<V>,
        after: impl Fn(Key) -> Option<V>,
    ) -> impl Iterator<Item = (EntityId, Option<V>, Option<V>)> {
        keys.extend(
            self.occupants.iter().filter_map(|&(older, newer)| Some(older.and(newer)?.key())),
        );
        keys.sort();
        keys.dedup();
        keys.into_iter().flat_map(move |key| {
            let [old, new] = [&self.older, &self.newer].map(|it| it.state().roster.occupant(key));
            let (before, after) = (before(key), after(key));
            let changes = if old == new {
                [old.map(|id| (id, before, after)), None]
            } else {
                let lost = old.zip(before).map(|(id, value)| (id, Some(value), None));
                let gained = new.zip(after).map(|(id, value)| (id, None, Some(value)));
                if old < new { [lost, gained] } else { [gained, lost] }
            };
            changes.into_iter().flatten()
        })
    }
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
