//! An entity or the world itself, and its values without their types.

use std::fmt::{self, Display};
use std::str::FromStr;

use anyhow::{Result, bail};
use stillframe::{EncodedValue, EntityId, Uuid, World};

use crate::source::REGISTRY;

/// What a command asks about.
#[derive(Clone, Copy, PartialEq)]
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

    pub fn exists(self, world: &World) -> bool {
        self == Self::World || self.entity(world).is_some()
    }

    /// Sorted by name.
    pub fn values(self, world: &World) -> Result<Vec<EncodedValue>> {
        Ok(match self.entity(world) {
            Some(id) => REGISTRY.inspect_components(world, id)?,
            None if self == Self::World => REGISTRY.inspect_resources(world)?,
            None => Vec::new(),
        })
    }

    pub fn value(self, world: &World, name: &str) -> Result<Option<EncodedValue>> {
        Ok(self.values(world)?.into_iter().find(|value| value.name() == name))
    }

    /// The world, and then each entity.
    pub fn all(world: &World) -> impl Iterator<Item = Self> {
        [Self::World].into_iter().chain(world.ids().map(Self::Id))
    }
}

impl FromStr for Subject {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match (text.parse(), text.parse()) {
            _ if text == "world" => Ok(Self::World),
            (Ok(id), _) => Ok(Self::Id(id)),
            (_, Ok(guid)) => Ok(Self::Guid(guid)),
            _ => bail!("expected an id such as 7v0 or custom:42, a GUID, or `world`"),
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
