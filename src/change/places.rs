//! Works out the moves that turn the hierarchy of one world into that of another.

use std::collections::BTreeSet;
use std::iter::successors;

use super::apply::Placement;
use super::diff::Diff;
use crate::id::EntityId;

/// A child, its new parent (`None` for a root), and the sibling just before it (`None` for a first
/// child). Unlike a [`Placement`] it holds whole ids, with their generations. It is a tuple because
/// saved replays store it as one.
pub type Move = (EntityId, Option<EntityId>, Option<EntityId>);

impl Diff {
    /// The moves that give the older world the newer world's hierarchy: one for each entity whose
    /// parent has changed, and one for each sibling that must move to make a new order.
    ///
    /// If the previous sibling of a moved entity is moved too, that sibling is listed first.
    pub(crate) fn places(&self) -> Vec<Move> {
        let newer = self.newer();
        let hierarchy = newer.state().hierarchy();
        let reparented = self.parent_changes().map(|(id, ..)| id).filter(|&id| newer.contains(id));
        let displaced = self.reorderings().flat_map(|(_, orders)| orders.displaced());
        let moved = BTreeSet::from_iter(reparented.chain(displaced));

        // The moved entities form runs of adjacent siblings. List each run from its start.
        let previous = |id| hierarchy.link(id)?.previous;
        let next_moved = |&id: &_| hierarchy.next_sibling(id).filter(|next| moved.contains(next));
        let starts = moved.iter().filter(|&&id| previous(id).is_none_or(|id| !moved.contains(&id)));
        let in_order = starts.flat_map(|&start| successors(Some(start), next_moved));
        in_order.map(|id| (id, hierarchy.parent(id), previous(id))).collect()
    }
}

impl From<Move> for Placement {
    fn from((child, parent, previous): Move) -> Self {
        Self::new(child, parent, previous)
    }
}
