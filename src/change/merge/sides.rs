//! The three worlds of a merge, and which of their entities are in the result.

use std::collections::BTreeMap;

use super::conflict::Side;
use crate::id::{EntityId, Key};
use crate::world::World;

/// Parents that are to replace those that our side has.
pub type Moves = BTreeMap<EntityId, Option<EntityId>>;

pub struct Sides<'a> {
    pub base: &'a World,
    pub ours: &'a World,
    pub theirs: &'a World,
    /// The indexes that come whole from one side.
    pub winners: BTreeMap<Key, Side>,
}

impl<'a> Sides<'a> {
    pub fn side(&self, side: Side) -> &'a World {
        match side {
            Side::Ours => self.ours,
            Side::Theirs => self.theirs,
        }
    }

    /// Whether the entity that `id` means on this side is in the result.
    pub fn survives(&self, side: Side, id: EntityId) -> bool {
        match self.winners.get(&id.key()) {
            Some(&winner) => winner == side && self.side(side).contains(id),
            None => self.ours.contains(id),
        }
    }

    /// Whether the entity is in the result, with the changes of both sides.
    pub fn is_merged(&self, id: EntityId) -> bool {
        self.ours.contains(id) && !self.winners.contains_key(&id.key())
    }

    /// The entity's parent on one side, if that is in the result.
    pub fn parent_on(&self, side: Side, id: EntityId) -> Option<EntityId> {
        self.side(side).parent(id).filter(|&parent| self.survives(side, parent))
    }

    pub fn planned_parent(&self, id: EntityId, moves: &Moves) -> Option<EntityId> {
        moves.get(&id).copied().unwrap_or_else(|| self.parent_on(Side::Ours, id))
    }
}
