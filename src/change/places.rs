//! The moves that turn one hierarchy into another.

use std::collections::BTreeSet;
use std::iter::successors;

use super::apply::Placement;
use super::diff::Diff;
use crate::id::EntityId;

/// A child, its parent, and the sibling before it.
pub type Place = (EntityId, Option<EntityId>, Option<EntityId>);

impl Diff {
    /// The entities that changed their parent, and the siblings that it takes to make each new
    /// order. Each comes after the sibling that it names, if that is listed too.
    pub(crate) fn places(&self) -> Vec<Place> {
        let newer = self.newer();
        let hierarchy = self.newer().state().hierarchy();
        let reparented = self.parent_changes().map(|(id, ..)| id).filter(|&id| newer.contains(id));
        let displaced = self.reorderings().flat_map(|(_, orders)| orders.displaced());
        let moved = BTreeSet::from_iter(reparented.chain(displaced));
        let previous = |id| hierarchy.link(id)?.previous;
        let firsts = moved.iter().filter(|&&id| previous(id).is_none_or(|it| !moved.contains(&it)));
        let runs = firsts.flat_map(|&first| {
            successors(Some(first), |&id| {
                hierarchy.next_sibling(id).filter(|it| moved.contains(it))
            })
        });
        runs.map(|id| (id, hierarchy.parent(id), previous(id))).collect()
    }
}

impl From<Place> for Placement {
    fn from((child, parent, previous): Place) -> Self {
        Self::new(child, parent, previous)
    }
}
