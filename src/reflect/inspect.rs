//! A world's values without their types, for tools.

use std::fmt::{self, Display};
use std::str::FromStr;

use uuid::Uuid;

use super::columns::UnknownColumns;
use super::error::{FileErrorKind, Result};
use super::registry::Registry;
use super::unknown::{EncodedValue, UnknownComponents};
use crate::change::WORLD;
use crate::id::EntityId;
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
    let values = world.state().columns().iter().filter_map(|column| column.get_any(id.key()));
    let mut all = registry.encode_values(id, values)?;
    let columns = world.resource::<UnknownColumns>();
    columns.into_iter().flat_map(|it| it.values(id.key())).for_each(|value| all.set(value));
    Ok(all.0)
}

/// See [`Registry::inspect_resources`].
pub fn inspect_resources(registry: &Registry, world: &World) -> Result<Vec<EncodedValue>> {
    let values = world.state().resources().values().map(|value| value.as_dyn());
    let values = values.filter(|it| it.downcast::<UnknownColumns>().is_none());
    Ok(registry.encode_values(WORLD, values)?.0)
}

impl Registry {
    pub(crate) fn encode_values<'a>(
        &self,
        owner: EntityId,
        values: impl Iterator<Item = &'a dyn AnyValue>,
    ) -> Result<UnknownComponents> {
        let (mut all, mut typed) = (UnknownComponents(Vec::new()), Vec::new());
        for value in values {
            if let Some(unknown) = value.downcast() {
                all.clone_from(unknown);
            } else if let Some(entry) =
                self.by_type((AnyValue::type_name(value), value.component_id()))?
            {
                let mut bytes = Vec::new();
                let encoded = entry.codec.encode(value, &mut bytes, self.limits.depth);
                encoded.map_err(|error| error.of(owner).named(&entry.name))?;
                let (name, version) = (entry.name.clone(), entry.version);
                typed.push(EncodedValue { name, version, bytes: bytes.into() });
            }
        }
        typed.into_iter().for_each(|value| all.set(value));
        Ok(all)
    }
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

    pub fn exists(self, world: &World) -> bool {
        self.owner(world).is_some()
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
