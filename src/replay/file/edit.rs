//! The encoding of a replay's edits, as the log in its file stores them.
//!
//! An *edit* is a change made to a tick's world after its systems have run. The *owner* of a value
//! is its entity, or `WORLD` for a resource.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::change::{Pair, Structure, WorldEdit};
use crate::entity::Entity;
use crate::files::{Bytes, Delta};
use crate::id::{EntityId, WORLD};
use crate::reflect::{Policies, Registry, Result, StoredKinds, invalid};
use crate::replay::edits::ReplayEdit;
use crate::state::{OwnedValue, ValueRef};
use crate::storage::Likeness;
use crate::world::{Draft, World};

/// A [`ReplayEdit`] with its values encoded. The names of the fields are part of the file format.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedEdit {
    /// The tick that was edited.
    pub tick: u64,
    /// Whether observers, which are the schedule's callbacks for changes, see the edit.
    observed: bool,
    /// If the edit replaced the world by one with other id or GUID policies, the new policies. This
    /// is `WorldEdit::restart`, under the name that it has in the file.
    start: Option<Policies>,
    /// The spawns, the despawns, the changes of GUIDs, and the moves in the hierarchy.
    structure: Structure,
    /// The kinds of entity that the edit changes, before and after.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    kinds: Option<[StoredKinds; 2]>,
    /// The values that the edit sets, encoded as a whole world that has just these values and their
    /// entities. That way they are decoded, migrated and checked like the values of any save.
    #[serde(deserialize_with = "owned")]
    set: Bytes<'static>,
    /// The values that the edit removes, encoded like `set`.
    #[serde(deserialize_with = "owned")]
    removed: Bytes<'static>,
}

/// Deserializes bytes into a copy, since an edit outlives the block that it is read from.
fn owned<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Bytes<'static>, D::Error> {
    Bytes::deserialize(deserializer).map(|Bytes(bytes)| Bytes(bytes.into_owned().into()))
}

impl SavedEdit {
    /// Encodes an edit of `tick`. Fails if the registry cannot save one of its values.
    pub fn new(registry: &Registry, tick: u64, edit: &ReplayEdit) -> Result<Self> {
        let WorldEdit { restart, structure, kinds, set, removed } = &*edit.changes;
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
            kinds: kinds
                .as_ref()
                .map(|both| both.each_ref().map(|kinds| StoredKinds::of(registry, kinds))),
            set: encode(set)?,
            removed: encode(removed)?,
        })
    }

    /// Decodes the edit. Fails if the registry cannot load one of its values.
    pub fn load(self, registry: &Registry) -> Result<ReplayEdit> {
        let decode = |bytes: &[u8]| {
            let world = Delta::from_bytes(bytes).and_then(|delta| delta.apply(registry, None));
            let within = format_args!("the edit of tick {}", self.tick);
            world.map(|world| values_of(&world)).map_err(|error| error.in_context(within))
        };
        // Making an empty world of the policies validates them.
        let start = self.start.as_ref().map(Policies::empty_world).transpose()?;
        let changes = WorldEdit {
            restart: start.map(|world| (world.id_policy(), world.guid_policy())),
            set: decode(&self.set)?,
            removed: decode(&self.removed)?,
            structure: self.structure,
            kinds: self.kinds.map(|both| both.map(|stored| stored.load(registry))),
        };
        Ok(ReplayEdit { changes: Arc::new(changes), is_observed: self.observed, redo: None })
    }
}

/// Builds a world that has just these values and their entities. The owner of a resource is
/// [`WORLD`].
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

/// Lists all components and resources of a world with their owners: the inverse of [`world_of`].
fn values_of(world: &World) -> Vec<(EntityId, OwnedValue)> {
    // A diff from the empty world visits every value, whatever its type. The likeness says which
    // old and new values count as unchanged. There are no old values here, so the cheapest one will
    // do.
    let additions = World::new().diff(world);
    let owned = |(owner, _, value): Pair<ValueRef>| {
        Some((owner, world.state().owned_value(owner, value?.key())?))
    };
    additions.values(Likeness::Shared).filter_map(owned).collect()
}
