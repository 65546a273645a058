//! A save or a recording, seen alike as worlds by tick.

use std::fmt::{self, Display};
use std::ops::RangeBounds;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use stillframe::{
    EncodedValue, EntityId, FileError, FileErrorKind, Frame, Recording, Registry, Uuid, World,
};

/// Knows none of the user's types, and so keeps all their values as they are.
pub static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::new);

pub struct Source {
    pub path: PathBuf,
    pub content: Content,
}

pub enum Content {
    Save(World),
    Recording(Box<Recording>),
}

impl Source {
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let content = match Recording::open(&REGISTRY, path) {
            Err(error) if error.kind() == FileErrorKind::Invalid => {
                Content::Save(REGISTRY.load(path)?)
            }
            opened => Content::Recording(opened?.into()),
        };
        Ok(Self { path: path.into(), content })
    }

    pub fn recording(&mut self) -> Option<&mut Recording> {
        match &mut self.content {
            Content::Save(_) => None,
            Content::Recording(recording) => Some(recording),
        }
    }

    pub fn ticks(&self, range: impl RangeBounds<u64>) -> Vec<u64> {
        let mut ticks = match &self.content {
            Content::Save(_) => vec![0],
            Content::Recording(recording) => recording.frames().map(|it| it.tick).collect(),
        };
        ticks.retain(|tick| range.contains(tick));
        ticks
    }

    /// Like [`ticks`](Self::ticks), but there must be some.
    pub fn some_ticks(&self, range: impl RangeBounds<u64>) -> Result<Vec<u64>> {
        Some(self.ticks(range))
            .filter(|it| !it.is_empty())
            .with_context(|| self.lacks("tick in that range"))
    }

    pub fn or_last(&self, tick: Option<u64>) -> Result<u64> {
        tick.or_else(|| self.ticks(..).pop()).with_context(|| self.lacks("complete tick"))
    }

    pub fn frame(&mut self, tick: u64) -> Result<Frame> {
        let frame = match &mut self.content {
            Content::Save(world) => Ok((tick == 0).then(|| Frame::new(0, world.clone()))),
            Content::Recording(recording) => recording.frame(tick),
        };
        let frame = frame.with_context(|| self.path.display().to_string())?;
        frame.with_context(|| self.lacks(&format!("tick {tick}")))
    }

    pub fn world(&mut self, tick: u64) -> Result<World> {
        Ok(self.frame(tick)?.world)
    }

    fn lacks(&self, what: &str) -> String {
        let (path, ticks) = (self.path.display(), self.ticks(..));
        match ticks.first().zip(ticks.last()) {
            Some((first, last)) => {
                format!("{path} has no {what}: its ticks go from {first} to {last}")
            }
            None => format!("{path} has no complete tick"),
        }
    }
}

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
            Some(id) => REGISTRY.encode_components(world, id)?,
            None if self == Self::World => REGISTRY.encode_resources(world)?,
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
