//! The three worlds of a merge, and which of their entities end up in the result.
//!
//! A *key* is an id without its generation. The same key, and even the same id, can mean a
//! different entity on each side, so several methods ask which side is meant.

use std::collections::BTreeMap;

use super::conflict::Side;
use crate::id::{EntityId, Key};
use crate::world::World;

/// For each entity that the merge moves, its parent in the result, or `None` for a root. Every
/// other entity keeps the parent that it has on our side.
pub type NewParents = BTreeMap<EntityId, Option<EntityId>>;

/// The inputs of a merge, and its decisions about which entity each key gets.
pub struct Sides<'a> {
    /// The common ancestor of the other two worlds.
    pub base: &'a World,
    pub ours: &'a World,
    pub theirs: &'a World,
    /// The keys that the result takes whole from one side: that side's entity with all its values,
    /// or no entity if that side has none. At any other key, the changes of both sides are
    /// combined.
    pub winners: BTreeMap<Key, Side>,
}

impl<'a> Sides<'a> {
    pub fn world(&self, side: Side) -> &'a World {
        match side {
            Side::Ours => self.ours,
            Side::Theirs => self.theirs,
        }
    }

    /// Whether the entity that `id` means on `side` is in the result.
    ///
    /// A key has no winner only if both sides agree on it: neither changed its entity, both
    /// despawned it, or both inserted the same one. Then `side` makes no difference.
    pub fn survives(&self, side: Side, id: EntityId) -> bool {
        match self.winners.get(&id.key()) {
            Some(&winner) => winner == side && self.world(side).contains(id),
            None => self.ours.contains(id),
        }
    }

    /// Whether the entity is in the result with the changes of both sides combined.
    pub fn is_merged(&self, id: EntityId) -> bool {
        self.ours.contains(id) && !self.winners.contains_key(&id.key())
    }

    /// The entity's parent on `side`, provided that the parent is in the result.
    pub fn parent_on(&self, side: Side, id: EntityId) -> Option<EntityId> {
        self.world(side).parent(id).filter(|&parent| self.survives(side, parent))
    }

    /// The parent that the entity will have in the result, given the `moves` planned so far.
    pub fn planned_parent(&self, id: EntityId, moves: &NewParents) -> Option<EntityId> {
        moves.get(&id).copied().unwrap_or_else(|| self.parent_on(Side::Ours, id))
    }
}
