//! The one walk over what two worlds do not share: for one column, page by page.

use crate::component::Component;
use crate::id::{EntityId, Key, WORLD};
use crate::state::{Occupants, Roster};
#[cfg(feature = "files")]
use crate::storage::Leaf;
use crate::storage::{AnyColumn, AnyValue, Likeness, Mask, Page};

/// An owner, with its value in the older world and in the newer.
pub type Pair<V> = (EntityId, Option<V>, Option<V>);

/// Where the values of one type differ between two worlds. In each array the older comes first.
pub struct Walk<'a> {
    rosters: [&'a Roster; 2],
    columns: [Option<&'a dyn AnyColumn>; 2],
    /// Ascending page numbers, each with the offsets to visit.
    pages: Vec<(u64, Mask)>,
    resources: [Option<&'a dyn AnyValue>; 2],
    visits_resource: bool,
}

/// One page of a [`Walk`].
pub struct PageChange<'a> {
    pub number: u64,
    /// Where the values are unlike, or belong to different entities.
    pub offsets: Mask,
    occupants: [Option<&'a Occupants>; 2],
    pub columns: [Option<&'a dyn AnyColumn>; 2],
}

impl<'a> Walk<'a> {
    /// Costs the pages that the columns do not share, and the `recycled` keys. Those have another
    /// occupant in each world, and so count even where the value is the same.
    pub fn new(
        rosters: [&'a Roster; 2],
        columns: [Option<&'a dyn AnyColumn>; 2],
        resources: [Option<&'a dyn AnyValue>; 2],
        recycled: &[(u64, Mask)],
        likeness: Likeness,
    ) -> Self {
        let pages = match columns {
            [Some(a), Some(b)] => a.pages_unlike(b, likeness).collect(),
            [a, b] => a.or(b).map_or(Vec::new(), |only| only.tree().masks().collect()),
        };
        let visits_resource = match resources {
            [Some(a), Some(b)] => !likeness.holds_for(a, b),
            [a, b] => a.or(b).is_some(),
        };
        let mut walk = Self { rosters, columns, pages, resources, visits_resource };
        walk.add(recycled);
        walk
    }

    /// The numbers of the pages that it visits. A resource lies in the page of [`WORLD`].
    #[cfg(feature = "files")]
    pub fn page_numbers(&self) -> impl Iterator<Item = u64> {
        let resource = self.visits_resource.then_some(WORLD.key().page());
        self.pages.iter().map(|&(number, _)| number).chain(resource)
    }

    /// The pages in ascending order, for a consumer that takes each whole.
    pub fn pages(self) -> impl Iterator<Item = PageChange<'a>> {
        let Self { rosters, columns, pages, .. } = self;
        pages.into_iter().map(move |page| PageChange::new(rosters, columns, page))
    }

    /// Shows each page to `take`, and no longer visits the offsets that it returns.
    #[cfg(feature = "files")]
    pub fn divert<E>(
        &mut self,
        mut take: impl FnMut(&PageChange) -> Result<Mask, E>,
    ) -> Result<(), E> {
        for page in &mut self.pages {
            page.1 = page.1 & !take(&PageChange::new(self.rosters, self.columns, *page))?;
        }
        self.pages.retain(|(_, offsets)| !offsets.is_empty());
        Ok(())
    }

    /// The components, by ascending owner, where they are of type `T`.
    pub fn typed<T: Component>(self) -> impl Iterator<Item = Pair<&'a T>> {
        self.pages().flat_map(|page| {
            let pages = page.typed::<T>();
            page.by_entity(move |side, key| pages[side]?.get(key.offset()))
        })
    }

    /// The resource, and then the components by ascending owner.
    pub fn values(self) -> impl Iterator<Item = Pair<&'a dyn AnyValue>> {
        let [before, after] = self.resources;
        let columns = self.columns;
        let resource = self.visits_resource.then_some((WORLD, before, after));
        let value = move |side: usize, key| columns[side]?.get_any(key);
        resource.into_iter().chain(self.pages().flat_map(move |page| page.by_entity(value)))
    }

    fn add(&mut self, pages: &[(u64, Mask)]) {
        self.pages.extend(pages);
        self.pages.sort_by_key(|&(number, _)| number);
        let union = |all: &[(u64, Mask)]| (all[0].0, all.iter().fold(Mask::EMPTY, |a, b| a | b.1));
        self.pages = self.pages.chunk_by(|a, b| a.0 == b.0).map(union).collect();
    }
}

impl<'a> PageChange<'a> {
    fn new(
        rosters: [&'a Roster; 2],
        columns: [Option<&'a dyn AnyColumn>; 2],
        (number, offsets): (u64, Mask),
    ) -> Self {
        Self { number, offsets, occupants: rosters.map(|it| it.occupants().page(number)), columns }
    }

    /// Where each world has values.
    #[cfg(feature = "files")]
    pub fn masks(&self) -> [Mask; 2] {
        self.columns.map(|column| column.map_or(Mask::EMPTY, |it| it.mask(self.number)))
    }

    /// The offsets that have another occupant in each world.
    #[cfg(feature = "files")]
    pub fn recycled(&self) -> Mask {
        let [Some(older), Some(newer)] = self.occupants else { return Mask::EMPTY };
        older.offsets_unlike(newer) & *older.mask() & *newer.mask()
    }

    /// The occupant of an offset that has a value in the newer world.
    #[cfg(feature = "files")]
    pub fn newer_id(&self, offset: usize) -> EntityId {
        self.occupants[1].expect("a value has an owner").id(Key::new(self.number, offset))
    }

    /// The whole page in each world that has it, if the column is one of `T`.
    pub fn typed<T: Component>(&self) -> [Option<&'a Page<T>>; 2] {
        self.columns.map(|column| column?.downcast()?.page(self.number))
    }

    /// Turns offsets into entities. A recycled key stands for two.
    fn by_entity<V>(
        self,
        value: impl Fn(usize, Key) -> Option<V>,
    ) -> impl Iterator<Item = Pair<V>> {
        self.offsets.keys(self.number).flat_map(move |key| {
            let held = |side: usize| {
                value(side, key).and_then(|value| Some((self.occupants[side]?.id(key), value)))
            };
            pairs([held(0), held(1)])
        })
    }
}

/// What one key holds in the older world and in the newer, by ascending owner.
#[inline]
pub fn pairs<V>(held: [Option<(EntityId, V)>; 2]) -> impl Iterator<Item = Pair<V>> {
    let pairs = match held {
        [Some((old, a)), Some((new, b))] if old == new => [Some((old, Some(a), Some(b))), None],
        [before, after] => {
            let is_in_order = before.as_ref().map(|it| it.0) < after.as_ref().map(|it| it.0);
            let lost = before.map(|(id, value)| (id, Some(value), None));
            let gained = after.map(|(id, value)| (id, None, Some(value)));
            if is_in_order { [lost, gained] } else { [gained, lost] }
        }
    };
    pairs.into_iter().flatten()
}
