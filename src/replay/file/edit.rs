//! An edit as a replay's log holds it.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::change::{Edit, Pair, Structure};
use crate::entity::Entity;
use crate::files::{Bytes, Delta};
use crate::id::{EntityId, WORLD};
use crate::reflect::{Policies, Registry, Result, invalid};
use crate::replay::edits::KeptEdit;
use crate::state::{OwnedValue, ValueRef};
use crate::storage::Likeness;
use crate::world::{Draft, World};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedEdit {
    pub tick: u64,
    observed: bool,
    start: Option<Policies>,
    structure: Structure,
    /// Each of these is the delta of a whole world that has just those values and their owners. So
    /// they are read back, migrated and checked as all others are.
    #[serde(deserialize_with = "owned")]
    set: Bytes<'static>,
    #[serde(deserialize_with = "owned")]
    removed: Bytes<'static>,
}

fn owned<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Bytes<'static>, D::Error> {
    Bytes::deserialize(deserializer).map(|Bytes(bytes)| Bytes(bytes.into_owned().into()))
}

impl SavedEdit {
    pub fn new(registry: &Registry, tick: u64, edit: &KeptEdit) -> Result<Self> {
        let Edit { restart, structure, set, removed } = &*edit.changes;
        let encode = |values| {
            let bytes =
                world_of(values).and_then(|world| Delta::whole(registry, &world)?.to_bytes());
            let within = format_args!("the edit of tick {tick}");
            bytes.map(|bytes| Bytes(bytes.into())).map_err(|error| error.in_context(within))
        };
        Ok(Self {
            tick,
            observed: edit.is_observed,
            start: restart.map(|(ids, guids)| Policies::new(ids, guids)),
            structure: structure.clone(),
            set: encode(set)?,
            removed: encode(removed)?,
        })
    }

    pub fn load(self, registry: &Registry) -> Result<KeptEdit> {
        let decode = |bytes: &[u8]| {
            let world = Delta::from_bytes(bytes).and_then(|delta| delta.apply(registry, None));
            let within = format_args!("the edit of tick {}", self.tick);
            world.map(|world| values_of(&world)).map_err(|error| error.in_context(within))
        };
        let start = self.start.as_ref().map(Policies::empty_world).transpose()?;
        let changes = Edit {
            restart: start.map(|world| (world.id_policy(), world.guid_policy())),
            set: decode(&self.set)?,
            removed: decode(&self.removed)?,
            structure: self.structure,
        };
        Ok(KeptEdit { changes: Arc::new(changes), is_observed: self.observed })
    }
}

fn world_of(values: &[(EntityId, OwnedValue)]) -> Result<World> {
    let mut draft = Draft::new();
    let owners = BTreeSet::from_iter(values.iter().map(|&(owner, _)| owner));
    for owner in owners.into_iter().filter(|&owner| owner != WORLD) {
        draft.insert(Entity::with_id(owner)).map_err(invalid)?;
    }
    for (owner, value) in values {
        draft.state_mut().set_value(*owner, value.clone());
    }
    Ok(draft.finish())
}

fn values_of(world: &World) -> Vec<(EntityId, OwnedValue)> {
    let additions = World::new().diff(world);
    let owned = |(owner, _, value): Pair<ValueRef>| {
        Some((owner, world.state().owned_value(owner, value?.key())?))
    };
    additions.values(Likeness::Shared).filter_map(owned).collect()
}
