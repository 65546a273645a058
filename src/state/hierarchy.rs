//! The parent of each entity, and the order of each parent's children, as doubly linked lists.
//!
//! Unlike a sort key on each child, links represent a hierarchy in exactly one way, whatever edits
//! led to it. So equal hierarchies have equal columns, and no edit ever renumbers siblings.

use std::iter::successors;

use super::roster::Roster;
use crate::error::Error;
use crate::id::EntityId;
use crate::storage::{AnyTree, Column, Meter};

/// The position of a child in the hierarchy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub parent: EntityId,
    /// The sibling just before the child, or `None` for a first child.
    pub previous: Option<EntityId>,
}

/// A forest of entities. Each of its columns maps an entity to a value by the *key*, which is the
/// id without its generation. A dead id could thus find the data of another entity, so every id
/// passed in must be alive.
///
/// `links` defines the forest. The other columns are derived from it, so `==` ignores them.
#[derive(Clone, Default)]
pub struct Hierarchy {
    /// The link of each entity that has a parent.
    links: Column<Link>,
    /// The next sibling of each child but the last.
    next: Column<EntityId>,
    /// The first child of each parent.
    first: Column<EntityId>,
    /// The last child of each parent.
    last: Column<EntityId>,
}

impl Hierarchy {
    #[inline]
    pub fn links(&self) -> &Column<Link> {
        &self.links
    }

    #[inline]
    pub fn link(&self, id: EntityId) -> Option<Link> {
        self.links.get(id.key()).copied()
    }

    #[inline]
    pub fn parent(&self, id: EntityId) -> Option<EntityId> {
        Some(self.link(id)?.parent)
    }

    #[inline]
    pub fn last_child(&self, id: EntityId) -> Option<EntityId> {
        self.last.get(id.key()).copied()
    }

    #[inline]
    pub fn first_child(&self, id: EntityId) -> Option<EntityId> {
        self.first.get(id.key()).copied()
    }

    #[inline]
    pub fn next_sibling(&self, id: EntityId) -> Option<EntityId> {
        self.next.get(id.key()).copied()
    }

    /// Whether the entity has a parent or a child.
    #[inline(always)]
    pub fn involves(&self, id: EntityId) -> bool {
        !self.links.is_empty() && (self.links.contains(id.key()) || self.last.contains(id.key()))
    }

    /// The children of `id`, in order.
    pub fn children(&self, id: EntityId) -> impl Iterator<Item = EntityId> {
        successors(self.first.get(id.key()), |child| self.next.get(child.key())).copied()
    }

    /// The entities in `roster`, the set of living ids, that have no parent. They are found a page
    /// of 128 at a time, by subtracting bit masks.
    pub fn roots<'a>(&'a self, roster: &'a Roster) -> impl Iterator<Item = EntityId> {
        <dyn AnyTree>::masks(roster.occupants()).flat_map(move |(number, alive)| {
            let occupants = roster.occupants().page(number);
            (alive & !self.links.mask(number)).keys(number).map(move |key| occupants.id(key))
        })
    }

    /// `id`, its parent, and so on up to the root.
    pub fn lineage(&self, id: EntityId) -> impl Iterator<Item = EntityId> {
        successors(Some(id), |&id| self.parent(id))
    }

    /// `root` and its descendants in depth-first pre-order, each with its depth below `root`.
    #[inline]
    pub fn subtree(&self, root: EntityId) -> impl Iterator<Item = (EntityId, usize)> {
        successors(Some((root, 0)), |&(mut id, depth)| {
            if let Some(child) = self.first_child(id) {
                return Some((child, depth + 1));
            }
            // Climb to the nearest entity that has a next sibling, but stay below `root`.
            for depth in (1..=depth).rev() {
                if let Some(&sibling) = self.next.get(id.key()) {
                    return Some((sibling, depth));
                }
                id = self.parent(id)?;
            }
            None
        })
    }

    /// Returns an error if `parent` is `child` or one of its descendants, so that attaching `child`
    /// to it would make a cycle.
    pub fn check_acyclic(&self, child: EntityId, parent: EntityId) -> Result<(), Error> {
        // A descendant cannot lie deeper below `child` than the subtree has entities, so the `zip`
        // may end the climb there. That lets a long chain be built in linear time from either end.
        if self.lineage(parent).zip(self.subtree(child)).all(|(ancestor, _)| ancestor != child) {
            return Ok(());
        }
        let below = self.lineage(parent).take_while(|&id| id != child);
        Err(Error::Cycle { ids: [child].into_iter().chain(below).collect() })
    }

    /// Puts the root `id` at the position `link`. The new parent must not be in the subtree of
    /// `id`.
    pub fn insert(&mut self, id: EntityId, link: Link) {
        let next = match link.previous {
            Some(previous) => self.next_sibling(previous),
            None => self.first_child(link.parent),
        };
        self.join(link.parent, link.previous, Some(id));
        self.join(link.parent, Some(id), next);
    }

    /// Makes the entity a root. It keeps its children.
    pub fn unlink(&mut self, id: EntityId) {
        if let Some(link) = self.links.take(id.key()) {
            let next = self.next.take(id.key());
            self.join(link.parent, link.previous, next);
        }
    }

    pub fn measure(&self, meter: &mut Meter) {
        for column in [self.links.as_any(), &self.next, &self.first, &self.last] {
            column.tree().measure(meter);
        }
    }

    /// Makes `right` follow `left` among the children of `parent`. A `left` of `None` makes `right`
    /// the first child, and a `right` of `None` makes `left` the last.
    fn join(&mut self, parent: EntityId, left: Option<EntityId>, right: Option<EntityId>) {
        match left {
            Some(left) => self.next.put(left.key(), right),
            None => self.first.put(parent.key(), right),
        }
        match right {
            Some(right) => self.links.set(right.key(), Link { parent, previous: left }),
            None => self.last.put(parent.key(), left),
        }
    }

    /// Panics unless the links form a forest of living entities, and the derived columns agree.
    #[cfg(test)]
    pub fn check(&self, roster: &Roster) {
        let parents = self.first.as_any().check();
        assert_eq!(parents, self.last.as_any().check());
        let mut listed = 0;
        let mut reachable = 0;
        for &key in &parents {
            let parent = roster.occupant(key).expect("a living parent");
            let mut previous = None;
            for child in self.children(parent) {
                assert!(roster.contains(child));
                assert_eq!(self.link(child), Some(Link { parent, previous }));
                previous = Some(child);
                listed += 1;
            }
            assert_eq!(self.last_child(parent), previous);
            if self.parent(parent).is_none() {
                reachable += self.subtree(parent).count() - 1;
            }
        }
        assert_eq!(self.links.as_any().check().len(), listed);
        assert_eq!(self.next.as_any().check().len(), listed - parents.len());
        assert_eq!(reachable, listed, "there is a cycle");
    }
}

impl PartialEq for Hierarchy {
    fn eq(&self, other: &Self) -> bool {
        self.links.as_any().same(&other.links)
    }
}
