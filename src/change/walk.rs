//! Finds where the values of one type differ between two worlds.
//!
//! A column stores its values in copy-on-write *pages* of 128, so only the pages that the worlds do
//! not share need comparing. An *offset* is a position in a page, and a [`Mask`] is a set of
//! offsets. A *key* is an id without its generation, and is *recycled* if a different entity
//! occupies it in each world.
//!
//! A [`Likeness`] says when two values count as unchanged: if they are equal, if they also print
//! alike, or only if they are shared in memory. In every array of two, the older world comes first.

use crate::component::Component;
use crate::id::{EntityId, Key, WORLD};
use crate::state::{PageOccupants, Roster};
use crate::storage::{AnyColumn, AnyValue, Likeness, Mask, Page};

/// The owner of a value, its value in the older world, and its value in the newer world. The owner
/// is an entity, or [`WORLD`] for a resource.
pub type Pair<V> = (EntityId, Option<V>, Option<V>);

/// The places where the components and the resource of one type differ between two worlds.
pub struct ColumnWalk<'a> {
    /// In ascending order of page numbers.
    pages: Vec<PageChange<'a>>,
    /// The resource, if it differs.
    resource: Option<Pair<&'a dyn AnyValue>>,
}

/// One page of a [`ColumnWalk`].
pub struct PageChange<'a> {
    pub number: u64,
    /// The offsets at which the values differ, or the key is recycled.
    pub offsets: Mask,
    /// The living entities of this page in each world.
    occupants: [PageOccupants<'a>; 2],
    /// The whole column in each world that has one.
    pub columns: [Option<&'a dyn AnyColumn>; 2],
}

impl<'a> ColumnWalk<'a> {
    /// Compares two columns and two resources by `likeness`. The cost is proportional to the pages
    /// that the columns do not share, plus the `recycled` keys.
    ///
    /// `rosters` are the sets of living entities, which give each value its owner. `recycled` holds
    /// page numbers with offsets. Those keys count as changed even where the values are alike,
    /// since the values belong to different entities.
    pub fn new(
        rosters: [&'a Roster; 2],
        columns: [Option<&'a dyn AnyColumn>; 2],
        resources: [Option<&'a dyn AnyValue>; 2],
        recycled: &[(u64, Mask)],
        likeness: Likeness,
    ) -> Self {
        let mut masks: Vec<_> = match columns {
            [Some(older), Some(newer)] => older.pages_unlike(newer, likeness).collect(),
            [Some(only), None] | [None, Some(only)] => only.tree().masks().collect(),
            [None, None] => Vec::new(),
        };
        masks.extend(recycled);
        masks.sort_by_key(|&(number, _)| number);
        // A page may be listed several times now, so the masks of each page are united.
        let pages = masks.chunk_by(|(a, _), (b, _)| a == b).map(|same_page| {
            let (number, _) = same_page[0];
            let offsets = same_page.iter().fold(Mask::EMPTY, |all, &(_, mask)| all | mask);
            let occupants = rosters.map(|roster| roster.occupants().page(number));
            PageChange { number, offsets, occupants, columns }
        });
        let resource = match resources {
            [None, None] => None,
            [Some(before), Some(after)] if likeness.holds_for(before, after) => None,
            [before, after] => Some((WORLD, before, after)),
        };
        Self { pages: pages.collect(), resource }
    }

    /// The pages in ascending order, for a caller that processes a page at a time.
    pub fn pages(self) -> impl Iterator<Item = PageChange<'a>> {
        self.pages.into_iter()
    }

    /// The components that differ, by ascending owner. The columns must be of type `T`.
    pub fn typed<T: Component>(self) -> impl Iterator<Item = Pair<&'a T>> {
        self.pages().flat_map(|page| {
            let values = page.typed::<T>();
            page.by_entity(move |side, key| {
                let (mask, values) = values[side]?;
                mask.contains(key.offset()).then(|| values.value(key.offset()))
            })
        })
    }

    /// The values that differ: first the resource, and then the components by ascending owner.
    pub fn values(self) -> impl Iterator<Item = Pair<&'a dyn AnyValue>> {
        self.resource.into_iter().chain(self.pages().flat_map(|page| {
            let columns = page.columns;
            page.by_entity(move |side, key| columns[side]?.get_any(key))
        }))
    }
}

impl<'a> PageChange<'a> {
    /// This page's mask and values in each world that has the column, which must be of type `T`.
    fn typed<T: Component>(&self) -> [Option<(Mask, Page<'a, T>)>; 2] {
        let typed = self.columns.map(|column| column?.downcast::<T>());
        typed.map(|column| Some((column?.mask(self.number), column?.page(self.number))))
    }

    /// The changes in this page by owner. `value(side, key)` reads a value from the older world for
    /// side 0, and from the newer world for side 1.
    fn by_entity<V>(
        self,
        value: impl Fn(usize, Key) -> Option<V>,
    ) -> impl Iterator<Item = Pair<V>> {
        self.offsets.keys(self.number).flat_map(move |key| {
            let with_owner =
                |side: usize| value(side, key).map(|value| (self.occupants[side].id(key), value));
            pairs([with_owner(0), with_owner(1)])
        })
    }
}

#[cfg(feature = "files")]
impl ColumnWalk<'_> {
    /// The numbers of the pages that differ. A resource counts as lying in the page of [`WORLD`].
    /// `reflect::streams` searches these pages for unknown values that a typed value has hidden or
    /// revealed.
    pub fn page_numbers(&self) -> impl Iterator<Item = u64> {
        let resource = self.resource.map(|_| WORLD.key().page());
        self.pages.iter().map(|page| page.number).chain(resource)
    }

    /// Lets the caller handle some values itself. Calls `take` with each page, and removes the
    /// offsets that it returns from the walk. Recordings use this for the values that they pack.
    pub fn divert<E>(
        &mut self,
        mut take: impl FnMut(&PageChange) -> Result<Mask, E>,
    ) -> Result<(), E> {
        for page in &mut self.pages {
            page.offsets = page.offsets & !take(page)?;
        }
        self.pages.retain(|page| !page.offsets.is_empty());
        Ok(())
    }
}

/// What only the writer of recordings needs.
#[cfg(feature = "files")]
impl PageChange<'_> {
    /// The offsets that have a value, in each world.
    pub fn masks(&self) -> [Mask; 2] {
        self.columns.map(|column| column.map_or(Mask::EMPTY, |column| column.mask(self.number)))
    }

    /// The offsets that a different entity occupies in each world.
    pub fn recycled(&self) -> Mask {
        let [older, newer] = &self.occupants;
        older.offsets_unlike(newer) & older.mask & newer.mask
    }

    /// The entity at `offset` in the newer world, which must have a value there.
    pub fn newer_id(&self, offset: usize) -> EntityId {
        self.occupants[1].id(Key::new(self.number, offset))
    }
}

/// Turns the owner and the value at one key, in each world, into changes by ascending owner. If the
/// key is recycled there can be two: the old owner loses its value, and the new owner gains one.
#[inline]
pub fn pairs<V>(held: [Option<(EntityId, V)>; 2]) -> impl Iterator<Item = Pair<V>> {
    let pairs = match held {
        [Some((old, a)), Some((new, b))] if old == new => [Some((old, Some(a), Some(b))), None],
        [before, after] => {
            let owner = |held: &(EntityId, V)| held.0;
            let is_in_order = before.as_ref().map(owner) < after.as_ref().map(owner);
            let lost = before.map(|(id, value)| (id, Some(value), None));
            let gained = after.map(|(id, value)| (id, None, Some(value)));
            if is_in_order { [lost, gained] } else { [gained, lost] }
        }
    };
    pairs.into_iter().flatten()
}
