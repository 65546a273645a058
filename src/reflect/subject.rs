//! [`Subject`], which names the entity or the world that a tool asks about, and lists its values
//! without knowing their types.

use std::fmt::{self, Display};
use std::str::FromStr;

use uuid::Uuid;

use super::error::{FileErrorKind, Result};
use super::registry::Registry;
use crate::id::{EntityId, WORLD};
use crate::state::{EncodedValue, ValueRef};
use crate::world::World;

/// An entity's components, encoded and sorted by name. Empty if the entity is not alive.
pub fn inspect_components(
    registry: &Registry,
    world: &World,
    id: EntityId,
) -> Result<Vec<EncodedValue>> {
    Subject::Id(id).values(registry, world)
}

/// An owner of values, as a user names it. It need not exist in any particular world.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// The world itself, whose values are its resources.
    World,
    Id(EntityId),
    Guid(Uuid),
}

impl Subject {
    /// The entity that this names, if it is alive. `None` for the world itself.
    pub fn entity(self, world: &World) -> Option<EntityId> {
        match self {
            Self::World => None,
            Self::Id(id) => world.contains(id).then_some(id),
            Self::Guid(guid) => world.find_guid(guid),
        }
    }

    /// The subject for an entity's id, or for [`WORLD`].
    pub fn of(owner: EntityId) -> Self {
        if owner == WORLD { Self::World } else { Self::Id(owner) }
    }

    /// The id under which the subject's values are stored: its entity's if that is alive, or
    /// [`WORLD`] for the world itself.
    pub fn owner(self, world: &World) -> Option<EntityId> {
        if self == Self::World { Some(WORLD) } else { self.entity(world) }
    }

    /// Like [`owner`](Self::owner), but a missing entity is an error.
    pub fn require(self, world: &World) -> Result<EntityId> {
        let missing = || FileErrorKind::Missing.because(format!("there is no entity {self}"));
        self.owner(world).ok_or_else(missing)
    }

    pub fn exists(self, world: &World) -> bool {
        self.owner(world).is_some()
    }

    /// The encoding of the subject's value of this name. `None` if the subject or the value is
    /// missing.
    #[cfg(feature = "live")]
    pub fn encoded<'a>(
        self,
        registry: &'a Registry,
        world: &'a World,
        name: &str,
    ) -> Result<Option<std::borrow::Cow<'a, [u8]>>> {
        let Some(owner) = self.owner(world) else { return Ok(None) };
        let Some(stored) = registry.encodable(world, owner, name) else { return Ok(None) };
        stored.bytes(registry.limits.depth).map(Some).map_err(|error| error.in_value(owner, name))
    }

    /// The subject's components or resources, encoded and sorted by name. Transient types, which
    /// files do not store, are left out. Empty if the subject does not exist.
    pub fn values(self, registry: &Registry, world: &World) -> Result<Vec<EncodedValue>> {
        let Some(owner) = self.owner(world) else { return Ok(Vec::new()) };
        let state = world.state();
        let typed: Vec<_> = match self {
            Self::World => state.resources().values().map(|value| value.as_dyn()).collect(),
            _ => state.columns().iter().filter_map(|column| column.get_any(owner.key())).collect(),
        };
        let unknown = state.unknown().values(owner.key()).map(ValueRef::Unknown);
        let mut encoded = Vec::new();
        for value in typed.into_iter().map(ValueRef::Typed).chain(unknown) {
            encoded.extend(registry.encode_value(owner, value)?);
        }
        // A name can have both a typed value and an unknown one, which was loaded before the name
        // was registered. The sort is stable, so the typed one is kept.
        encoded.sort_by(|a, b| a.name.cmp(&b.name));
        encoded.dedup_by(|a, b| a.name == b.name);
        Ok(encoded)
    }

    /// The world itself, and then each of its entities.
    #[cfg(feature = "cli")]
    pub fn all(world: &World) -> impl Iterator<Item = Self> {
        [Self::World].into_iter().chain(world.ids().map(Self::Id))
    }
}

impl FromStr for Subject {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text.parse(), text.parse()) {
            _ if text == "world" => Ok(Self::World),
            (Ok(id), _) => Ok(Self::Id(id)),
            (_, Ok(guid)) => Ok(Self::Guid(guid)),
            _ => Err("expected an id such as 7v0 or custom:42, a GUID, or `world`"),
        }
    }
}

impl Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::World => f.write_str("world"),
            Self::Id(id) => id.fmt(f),
            Self::Guid(guid) => guid.fmt(f),
        }
    }
}
