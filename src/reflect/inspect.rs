//! A world's values without their types, for tools.

#[cfg(feature = "live")]
use std::borrow::Cow;
use std::fmt::{self, Display};
use std::str::FromStr;

use uuid::Uuid;

use super::error::{FileErrorKind, Result};
use super::registry::Registry;
use crate::id::{EntityId, WORLD};
use crate::state::{EncodedValue, ValueRef};
use crate::storage::AnyValue;
use crate::world::World;

/// See [`Registry::inspect_components`].
pub fn inspect_components(
    registry: &Registry,
    world: &World,
    id: EntityId,
) -> Result<Vec<EncodedValue>> {
    if !world.contains(id) {
        return Ok(Vec::new());
    }
    let typed = world.state().columns().iter().filter_map(|column| column.get_any(id.key()));
    encode_with_unknown(registry, world, id, typed)
}

/// See [`Registry::inspect_resources`].
pub fn inspect_resources(registry: &Registry, world: &World) -> Result<Vec<EncodedValue>> {
    let typed = world.state().resources().values().map(|value| value.as_dyn());
    encode_with_unknown(registry, world, WORLD, typed)
}

/// An owner's `typed` values and its unknown ones, sorted by name.
fn encode_with_unknown<'w>(
    registry: &Registry,
    world: &'w World,
    owner: EntityId,
    typed: impl Iterator<Item = &'w dyn AnyValue>,
) -> Result<Vec<EncodedValue>> {
    let unknown = world.state().unknown().values(owner.key());
    let mut encoded = Vec::new();
    for value in typed.map(ValueRef::Typed).chain(unknown.map(ValueRef::Unknown)) {
        encoded.extend(registry.encode_value(owner, value)?);
    }
    // The sort is stable, so a typed value stays in place of an unknown one of its name.
    encoded.sort_by(|a, b| a.name.cmp(&b.name));
    encoded.dedup_by(|a, b| a.name == b.name);
    Ok(encoded)
}

/// What a question is about.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// The world itself, whose values are its resources.
    World,
    Id(EntityId),
    Guid(Uuid),
}

impl Subject {
    /// The living entity that is meant.
    pub fn entity(self, world: &World) -> Option<EntityId> {
        match self {
            Self::World => None,
            Self::Id(id) => world.contains(id).then_some(id),
            Self::Guid(guid) => world.find_guid(guid),
        }
    }

    pub fn of(owner: EntityId) -> Self {
        if owner == WORLD { Self::World } else { Self::Id(owner) }
    }

    /// That entity, or [`WORLD`].
    pub fn owner(self, world: &World) -> Option<EntityId> {
        if self == Self::World { Some(WORLD) } else { self.entity(world) }
    }

    pub fn require(self, world: &World) -> Result<EntityId> {
        let lacking = || FileErrorKind::Missing.because(format!("there is no entity {self}"));
        self.owner(world).ok_or_else(lacking)
    }

    #[cfg(feature = "live")]
    pub fn exists(self, world: &World) -> bool {
        self.owner(world).is_some()
    }

    /// The encoding of its value of this name, if it is there and has one.
    #[cfg(feature = "live")]
    pub fn encoded<'a>(
        self,
        registry: &'a Registry,
        world: &'a World,
        name: &str,
    ) -> Result<Option<Cow<'a, [u8]>>> {
        let Some(owner) = self.owner(world) else { return Ok(None) };
        let bytes =
            registry.encodable(world, owner, name).map(|held| held.bytes(registry.limits.depth));
        bytes.transpose().map_err(|error| error.in_entity(owner).in_component(name))
    }

    /// Sorted by name.
    pub fn values(self, registry: &Registry, world: &World) -> Result<Vec<EncodedValue>> {
        match self.entity(world) {
            Some(id) => inspect_components(registry, world, id),
            None if self == Self::World => inspect_resources(registry, world),
            None => Ok(Vec::new()),
        }
    }

    /// The world, and then each entity.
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
