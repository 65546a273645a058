//! A snapshot of the components of one type, for the indexes and observers that follow that type
//! from one version of a world to the next.
//!
//! Components are compared in *pages* of 128, and an *offset* is a position in a page.
//! A value's *owner* is the entity that has it.

use crate::component::Component;
use crate::id::{EntityId, Key};
use crate::state::Occupants;
use crate::storage::{AnyTree, Column, Likeness, Mask};
use crate::world::World;

/// The `T`s of one version of a world, and the entities that own them.
///
/// Keeping a whole world would make later writes to every column copy their values. This shares
/// only the column of `T` and the set of living entities.
pub struct ColumnVersion<T> {
    column: Column<T>,
    /// The living entities, which give each position in `column` its full id.
    occupants: Occupants,
}

impl<T: Component> ColumnVersion<T> {
    /// Takes the snapshot. O(1).
    #[track_caller]
    pub fn of(world: &World) -> Self {
        let column = world.state().columns().get().cloned().unwrap_or_default();
        Self { column, occupants: world.state().roster().occupants().clone() }
    }

    /// The numbers of the pages that the two versions do not share: first the pages of values, and
    /// then the pages of owners. A number may appear in both parts. An index counts them to
    /// estimate how different two versions are.
    pub fn unshared<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = u64> {
        let values = <dyn AnyTree>::unshared(&self.column, &other.column);
        values.chain(<dyn AnyTree>::unshared(&self.occupants, &other.occupants))
    }

    /// The [`unshared`](Self::unshared) pages in ascending order, each with the offsets at which a
    /// value was added or removed, has a different owner, or has changed. `likeness` says how alike
    /// two values must be to count as unchanged.
    pub fn pages_unlike<'a>(
        &'a self,
        other: &'a Self,
        likeness: Likeness,
    ) -> impl Iterator<Item = (u64, Mask)> {
        let mut numbers = Vec::from_iter(self.unshared(other));
        numbers.sort();
        numbers.dedup();
        numbers.into_iter().map(move |number| {
            let ours = self.column.mask(number);
            let theirs = other.column.mask(number);
            let mut unlike = ours ^ theirs;
            // Values and owners need comparing only if some offset has a value in both versions.
            if !(ours & theirs).is_empty() {
                let owners =
                    self.occupants.page(number).offsets_unlike(&other.occupants.page(number));
                let values = self.column.as_any().offsets_unlike(&other.column, number, likeness);
                unlike = unlike | values | (owners & ours);
            }
            (number, unlike)
        })
    }

    /// How many values there are. It takes time linear in the blocks.
    pub fn len(&self) -> usize {
        self.column.as_any().count()
    }

    /// The pages in which this version has values that it does not share with `older`, each with
    /// their offsets.
    pub fn written_since<'a>(&'a self, older: &'a Self) -> impl Iterator<Item = (u64, Mask)> {
        let pages = self.column.as_any().pages_unlike(&older.column, Likeness::Shared);
        pages.map(|(number, unlike)| (number, unlike & self.column.mask(number)))
    }

    /// The entities that are alive in this version and not in `other`, whether or not they have a
    /// `T`. Only the pages whose numbers `is_wanted` accepts are compared.
    pub fn entities_not_in<'a>(
        &'a self,
        other: &'a Self,
        is_wanted: impl Fn(u64) -> bool,
    ) -> impl Iterator<Item = EntityId> {
        let unshared = <dyn AnyTree>::unshared(&self.occupants, &other.occupants);
        unshared.filter(move |&number| is_wanted(number)).flat_map(|number| {
            let ours = self.occupants.page(number);
            let gone = ours.offsets_unlike(&other.occupants.page(number)) & ours.mask;
            gone.keys(number).map(move |key| ours.id(key))
        })
    }

    /// Looks up a page once, and returns a function from an offset to the owner and the value
    /// there.
    pub fn page<'a>(&'a self, number: u64) -> impl Fn(usize) -> Option<(EntityId, &'a T)> {
        let mask = self.column.mask(number);
        let values = self.column.page(number);
        let occupants = self.occupants.page(number);
        move |offset| {
            let key = Key::new(number, offset);
            mask.contains(offset).then(|| (occupants.id(key), values.value(offset)))
        }
    }
}
