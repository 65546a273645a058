//! Applies structural changes to a world: despawns, spawns, GUIDs and the hierarchy.
//!
//! Loading a file, merging and replaying an edit all build a [`Plan`] and apply it here. A plan may
//! come from a damaged file, so nothing in it is trusted: any plan gives a [`PlanError`] or a valid
//! world. Plans name most entities by [`Key`], which is an id without its generation.

use uuid::Uuid;

use crate::id::{EntityId, Key};
use crate::state::{KindChanges, Link, State};
use crate::world::{Draft, World};

/// The changes to a world other than those to components and resources, which the caller sets
/// afterwards.
#[derive(Default)]
pub struct Plan<'a> {
    /// The changes to the kinds of entity, and to the blocks of indexes that they own.
    pub kinds: Option<&'a KindChanges>,
    /// The entities to despawn. Their children are not despawned, but become roots.
    pub despawned: &'a [Key],
    /// Entity indexes in ascending order, each with the highest generation that it has ever had.
    /// `None` marks an index as never used.
    pub latest: &'a [(u32, Option<u32>)],
    /// The entities to insert, without components.
    pub spawned: &'a [EntityId],
    /// Free indexes to move to the front of the allocator's reuse queue, one after another. Only
    /// the id policy `Packed24x8` has such a queue.
    pub front: &'a [u32],
    /// Free indexes to move to the back of the allocator's reuse queue, one after another.
    pub queue: &'a [u32],
    /// How many GUIDs the world has generated from its seed, if that number changes.
    pub guids_drawn: Option<u64>,
    /// The GUIDs to set or remove. Two entities may swap theirs.
    pub guids: &'a [(Key, Option<Uuid>)],
    /// The entities to move in the hierarchy. If one names another as its previous sibling, that
    /// sibling must be listed first.
    pub places: &'a [Placement],
}

/// The new position of an entity in the hierarchy.
pub struct Placement {
    pub child: Key,
    /// `None` makes the entity a root.
    pub parent: Option<Key>,
    /// The sibling just before the entity. `None` makes it the first child.
    pub previous: Option<Key>,
}

/// Why a plan does not fit a world.
#[derive(Debug)]
pub struct PlanError {
    /// The entity that the refusal is about, if there is one.
    #[cfg_attr(not(feature = "files"), expect(dead_code, reason = "only errors of files name it"))]
    pub entity: Option<EntityId>,
    pub cause: String,
}

impl Plan<'_> {
    /// Makes the changes to `world`, and returns a draft in which the caller can set the values.
    pub fn apply(&self, world: World) -> Result<Draft, PlanError> {
        let mut draft = Draft::from(world);
        let state = draft.state_mut();
        // No checksum covers the kinds, so the right world may still have other ones than a patch
        // expects. It then keeps them, since they only decide where its own spawns go.
        if let Some(changes) = self.kinds
            && let Err(cause) = state.restore_kinds(changes)
            && changes.is_complete()
        {
            return Err(refusal(None, cause));
        }
        for &key in self.despawned {
            state.despawn_alone(occupant(state, key)?);
        }

        // Marking an index as never used visits the used indexes above it. Ascending order keeps a
        // damaged file from causing that work again and again.
        if !self.latest.is_sorted_by(|(a, _), (b, _)| a < b) {
            return Err(refusal(None, "the allocator lists an index twice, or out of order"));
        }
        for &(index, latest) in self.latest {
            if !state.restore_latest(index, latest) {
                let cause = format!("the id policy has no index {index} of that generation");
                return Err(refusal(None, cause));
            }
        }

        let restored = state.restore_entities(self.spawned, self.guids, self.guids_drawn);
        restored.map_err(|(id, error)| refusal(Some(id), error))?;
        // `restore_entities` has skipped any GUID whose entity does not exist. Refuse those now.
        for &(key, _) in self.guids {
            occupant(state, key)?;
        }
        state.requeue(self.front, self.queue);

        // All moved entities become roots first, so that no cycle arises halfway through the moves.
        for placement in self.places {
            state.detach(occupant(state, placement.child)?);
        }
        self.places.iter().try_for_each(|placement| placement.apply(state))?;
        Ok(draft)
    }
}

impl Placement {
    pub fn new(child: EntityId, parent: Option<EntityId>, previous: Option<EntityId>) -> Self {
        let [parent, previous] = [parent, previous].map(|id| id.map(EntityId::key));
        Self { child: child.key(), parent, previous }
    }

    /// Attaches the child, which the plan has already made a root, if it is to have a parent.
    fn apply(&self, state: &mut State) -> Result<(), PlanError> {
        let Some(parent) = self.parent else { return Ok(()) };
        let child = occupant(state, self.child)?;
        let parent = occupant(state, parent)?;
        let previous = self.previous.map(|key| occupant(state, key)).transpose()?;
        // `attach` would panic for a wrong sibling, so that is checked here.
        let parent_of = |id| state.hierarchy().parent(id);
        if parent_of(child).is_some() || previous.is_some_and(|id| parent_of(id) != Some(parent)) {
            let cause = "it is placed twice, or after one that is not its sibling";
            return Err(refusal(Some(child), cause));
        }
        state.attach(child, Link { parent, previous }).map_err(|error| refusal(Some(child), error))
    }
}

/// The living entity at `key`, or a refusal if there is none.
#[inline]
pub fn occupant(state: &State, key: Key) -> Result<EntityId, PlanError> {
    let occupant = state.roster().occupant(key);
    occupant.ok_or_else(|| refusal(None, format!("no entity has the key {}", key.0)))
}

fn refusal(entity: Option<EntityId>, cause: impl ToString) -> PlanError {
    PlanError { entity, cause: cause.to_string() }
}
