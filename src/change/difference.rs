//! [`Difference`], which is one entry in the list of what differs between two worlds, and its text.

use std::fmt::{self, Debug, Display};

use uuid::Uuid;

use crate::entity::ComponentRef;
use crate::id::EntityId;

/// One thing that differs between two worlds, from [`Diff::differences`](crate::Diff::differences).
///
/// The entry for a spawned or despawned entity is followed by entries for its GUID, its parent and
/// its components. Each of those has `None` for the world in which the entity is not alive.
///
/// ```
/// use stillframe::Difference;
///
/// # let mut draft = stillframe::Draft::new();
/// let before = draft.snapshot();
/// let lamp = draft.spawn(("lamp",));
/// let diff = before.diff(&draft);
/// let first = diff.differences().next();
/// assert!(matches!(first, Some(Difference::Spawned { id, .. }) if id == lamp));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Difference<'a> {
    /// Only the newer world has the entity.
    #[non_exhaustive]
    Spawned {
        /// The entity.
        id: EntityId,
    },
    /// Only the older world has the entity.
    #[non_exhaustive]
    Despawned {
        /// The entity.
        id: EntityId,
    },
    /// The entity has a different GUID.
    #[non_exhaustive]
    Guid {
        /// The entity.
        id: EntityId,
        /// Its GUID in the older world.
        before: Option<Uuid>,
        /// Its GUID in the newer world.
        after: Option<Uuid>,
    },
    /// The entity has a different parent.
    #[non_exhaustive]
    Parent {
        /// The entity.
        id: EntityId,
        /// Its parent in the older world.
        before: Option<EntityId>,
        /// Its parent in the newer world.
        after: Option<EntityId>,
    },
    /// The children that the entity has in both worlds are in a different order.
    #[non_exhaustive]
    Order {
        /// The parent.
        id: EntityId,
    },
    /// A component was added, changed or removed.
    #[non_exhaustive]
    Component {
        /// The entity.
        id: EntityId,
        /// The value in the older world.
        before: Option<ComponentRef<'a>>,
        /// The value in the newer world.
        after: Option<ComponentRef<'a>>,
    },
    /// A resource was added, changed or removed.
    #[non_exhaustive]
    Resource {
        /// The value in the older world.
        before: Option<ComponentRef<'a>>,
        /// The value in the newer world.
        after: Option<ComponentRef<'a>>,
    },
}

impl Difference<'_> {
    /// The entity that the difference is about, or `None` for a resource.
    pub fn id(&self) -> Option<EntityId> {
        match *self {
            Self::Spawned { id }
            | Self::Despawned { id }
            | Self::Guid { id, .. }
            | Self::Parent { id, .. }
            | Self::Order { id }
            | Self::Component { id, .. } => Some(id),
            Self::Resource { .. } => None,
        }
    }
}

impl Display for Difference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.id() {
            Some(id) => write!(f, "{id} ")?,
            None => f.write_str("resource ")?,
        }
        match *self {
            Self::Spawned { .. } => f.write_str("spawned"),
            Self::Despawned { .. } => f.write_str("despawned"),
            Self::Order { .. } => f.write_str("children reordered"),
            Self::Guid { before, after, .. } => transition(f, "GUID", before, after),
            Self::Parent { before, after, .. } => transition(f, "parent", before, after),
            Self::Component { before, after, .. } | Self::Resource { before, after } => {
                transition(f, before.or(after).map_or("", ComponentRef::name), before, after)
            }
        }
    }
}

/// Writes `name: before -> after`, with `(none)` for an absent value.
fn transition<T: Debug>(
    f: &mut fmt::Formatter<'_>,
    name: &str,
    before: Option<T>,
    after: Option<T>,
) -> fmt::Result {
    let text = |value: Option<T>| value.map_or("(none)".into(), |value| format!("{value:?}"));
    write!(f, "{name}: {} -> {}", text(before), text(after))
}
