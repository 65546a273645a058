//! One column as it was, for whatever follows a single type from version to version.

use crate::component::Component;
use crate::id::{EntityId, Key};
use crate::state::Occupants;
use crate::storage::{AnyTree, Column, Likeness, Mask, Tree};
use crate::world::World;

/// The `T`s of a world, and who owns them. Unlike a world, it makes no other column copy its pages.
pub struct ColumnVersion<T> {
    column: Column<T>,
    occupants: Tree<Occupants>,
}

impl<T: Component> ColumnVersion<T> {
    /// O(1).
    #[track_caller]
    pub fn of(world: &World) -> Self {
        let column = world.state().columns().get().cloned().unwrap_or_default();
        Self { column, occupants: world.state().roster().occupants().clone() }
    }

    /// The numbers of the pages of values, and then of owners, that the two do not share.
    pub fn unshared<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = u64> {
        let values = <dyn AnyTree>::unshared(&self.column, &other.column);
        values.chain(<dyn AnyTree>::unshared(&self.occupants, &other.occupants))
    }

    /// Those pages in ascending order, each with the offsets whose values or owners are unlike.
    pub fn pages_unlike<'a>(
        &'a self,
        other: &'a Self,
        likeness: Likeness,
    ) -> impl Iterator<Item = (u64, Mask)> {
        let mut numbers = Vec::from_iter(self.unshared(other));
        numbers.sort();
        numbers.dedup();
        numbers.into_iter().map(move |number| {
            let [ours, theirs] = [self, other].map(|it| it.column.mask(number));
            let mut unlike = ours ^ theirs;
            if let [Some(a), Some(b)] = [self, other].map(|it| it.occupants.page(number))
                && !(ours & theirs).is_empty()
            {
                let values = self.column.as_any().offsets_unlike(&other.column, number, likeness);
                unlike = unlike | values | a.offsets_unlike(b) & ours;
            }
            (number, unlike)
        })
    }

    /// A function from each offset of a page to its value, if it has one, with the owner.
    pub fn page<'a>(&'a self, number: u64) -> impl Fn(usize) -> Option<(EntityId, &'a T)> {
        let pages = self.column.page(number).zip(self.occupants.page(number));
        move |offset| {
            let (values, occupants) = pages?;
            Some((occupants.id(Key::new(number, offset)), values.get(offset)?))
        }
    }
}
