//! The one applier of changes. It trusts nothing: any plan gives a refusal or a valid world.

use uuid::Uuid;

use crate::error::Error;
use crate::id::{EntityId, Key};
use crate::state::{Link, State};
use crate::world::{Draft, World};

/// The changes to a world, except those of values, which are set afterwards.
#[derive(Default)]
pub struct Plan<'a> {
    /// Their children become roots.
    pub despawned: &'a [Key],
    /// Ascending indexes, each with the latest generation that it has had.
    pub latest: &'a [(u32, Option<u32>)],
    pub spawned: &'a [EntityId],
    /// Free indexes that go to the front of the queue, in turn.
    pub front: &'a [u32],
    /// Free indexes that go to the back of the queue, in this order.
    pub queue: &'a [u32],
    pub guids_drawn: Option<u64>,
    /// All are removed before any is set, so that two entities can trade theirs.
    pub guids: &'a [(Key, Option<Uuid>)],
    /// All become roots before any is placed. Each comes after the sibling that it names.
    pub places: &'a [Placement],
}

/// Where an entity is to stand in the hierarchy.
pub struct Placement {
    pub child: Key,
    pub parent: Option<Key>,
    pub previous: Option<Key>,
}

/// Why a plan does not fit a world.
#[derive(Debug)]
pub struct Refusal {
    #[cfg_attr(not(feature = "files"), expect(dead_code, reason = "only errors of files name it"))]
    pub entity: Option<EntityId>,
    pub cause: String,
}

impl From<(EntityId, Error)> for Refusal {
    fn from((id, error): (EntityId, Error)) -> Self {
        Self { entity: Some(id), cause: error.to_string() }
    }
}

impl Plan<'_> {
    pub fn apply(&self, world: World) -> Result<Draft, Refusal> {
        let mut draft = Draft::from(world);
        let state = draft.state_mut();
        for &key in self.despawned {
            state.despawn_alone(occupant(state, key)?);
        }
        // An entry without a generation visits the used indexes above it, so order bounds the time.
        if !self.latest.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(refusal("the allocator lists an index twice, or out of order".into()));
        }
        if let Some((index, _)) = self.latest.iter().find(|it| !state.restore_latest(it.0, it.1)) {
            return Err(refusal(format!("the id policy has no index {index} of that generation")));
        }
        state.restore_entities(self.spawned, self.guids.iter().map(|it| it.0), |state| {
            state.restore_progress([self.front, self.queue], self.guids_drawn);
            self.guids.iter().try_for_each(|&(key, guid)| {
                let id = occupant(state, key)?;
                guid.map_or(Ok(()), |guid| state.set_guid(id, guid))
                    .map_err(|it| Refusal::from((id, it)))
            })
        })?;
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

    fn apply(&self, state: &mut State) -> Result<(), Refusal> {
        let Some(parent) = self.parent else { return Ok(()) };
        let child = occupant(state, self.child)?;
        let parent = occupant(state, parent)?;
        let previous = self.previous.map(|key| occupant(state, key)).transpose()?;
        let parent_of = |id| state.hierarchy().parent(id);
        if parent_of(child).is_some() || previous.is_some_and(|it| parent_of(it) != Some(parent)) {
            let cause = "it is placed twice, or after one that is not its sibling".into();
            return Err(Refusal { entity: Some(child), cause });
        }
        Ok(state.attach(child, Link { parent, previous }).map_err(|error| (child, error))?)
    }
}

#[inline]
pub fn occupant(state: &State, key: Key) -> Result<EntityId, Refusal> {
    let occupant = state.roster().occupant(key);
    occupant.ok_or_else(|| refusal(format!("no entity has the key {}", key.0)))
}

fn refusal(cause: String) -> Refusal {
    Refusal { entity: None, cause }
}
