//! The public types that describe why a merge of worlds failed, and how to resolve its conflicts.

use std::fmt::{self, Display};

use uuid::Uuid;

use crate::entity::ComponentRef;
use crate::error::Cycle;
use crate::id::{EntityId, IdPolicy, Origin, WORLD};
use crate::state::ComponentKey;
use crate::world::World;

/// One of the two worlds that are merged.
///
/// ```
/// use stillframe::{Side, World};
///
/// let base = World::new();
/// let [ours, theirs] = ["day", "night"].map(|time| base.edit(|draft| draft.set_resource(time)));
/// let merged = World::merge_with(&base, &ours, &theirs, |_| Some(Side::Theirs))?;
/// assert_eq!(merged.resource(), Some(&"night"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The world given as `ours`.
    Ours,
    /// The world given as `theirs`.
    Theirs,
}

impl Side {
    pub(crate) fn other(self) -> Self {
        match self {
            Self::Ours => Self::Theirs,
            Self::Theirs => Self::Ours,
        }
    }
}

/// Two changes that a merge cannot both apply. Each variant says what choosing a [`Side`] does.
///
/// ```
/// use stillframe::{Conflict, Side, World};
///
/// # let mut draft = stillframe::Draft::new();
/// let lamp = draft.spawn((60_u32,));
/// let ours = draft.snapshot().set(lamp, 40_u32)?;
/// let theirs = draft.snapshot().despawn(lamp)?;
/// let error = World::merge(&draft, &ours, &theirs).unwrap_err();
/// assert!(matches!(error.conflicts(), [Conflict::Despawned { by: Side::Theirs, .. }]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conflict {
    /// The sides changed a component differently. The result has the chosen side's value, or none
    /// if that side removed it.
    #[non_exhaustive]
    Component {
        /// The entity.
        id: EntityId,
        /// The name of the type.
        component: &'static str,
        /// The name in the file, if the value was loaded without its type.
        unknown_name: Option<String>,
    },
    /// The sides changed a resource differently. The result has the chosen side's value, or none if
    /// that side removed it.
    #[non_exhaustive]
    Resource {
        /// The name of the type.
        resource: &'static str,
        /// The name in the file, if the value was loaded without its type.
        unknown_name: Option<String>,
    },
    /// The sides gave an entity different GUIDs. It gets the chosen side's GUID.
    #[non_exhaustive]
    Guid {
        /// The entity.
        id: EntityId,
    },
    /// The sides gave an entity different parents. It gets the chosen side's parent.
    #[non_exhaustive]
    Parent {
        /// The entity.
        id: EntityId,
    },
    /// The sides put the same children in different new orders. They get the chosen side's order.
    #[non_exhaustive]
    Order {
        /// The parent.
        id: EntityId,
    },
    /// One side despawned an entity that the other side edited, moved or gave a child. Each
    /// ancestor that was despawned along with the entity is a conflict of this kind too.
    ///
    /// The entity's index ends up as the chosen side has it. So keeping the entity drops any entity
    /// that the despawning side has since spawned at that index.
    ///
    /// If the entity is kept, so are the descendants that were despawned with it, unless they are
    /// conflicts of their own or their indexes have been reused. If it is not kept, a child that
    /// loses its parent becomes a root, with the same local transform.
    #[non_exhaustive]
    Despawned {
        /// The entity.
        id: EntityId,
        /// The side that despawned it.
        by: Side,
    },
    /// Both sides spawned an entity at the same index, even if they have despawned it since, or
    /// they inserted different entities under the same id. Worlds from a
    /// [`History`](crate::History) spawn unique ids, and never clash.
    ///
    /// The index ends up as the chosen side has it. The other side's entity is dropped and its
    /// children become roots. Components that hold the dropped entity's id are not rewritten.
    #[non_exhaustive]
    IdClash {
        /// An id that was issued or inserted at that index.
        id: EntityId,
    },
    /// The sides gave one GUID to different entities. The chosen side's entity keeps it. The other
    /// entity gets no GUID, or a new one if the policy gives a GUID to every entity.
    #[non_exhaustive]
    DuplicateGuid {
        /// The GUID.
        guid: Uuid,
        /// The entity that has it on our side.
        ours: EntityId,
        /// The entity that has it on their side.
        theirs: EntityId,
    },
    /// The moves of both sides together form a cycle. Its entities get the chosen side's parents.
    #[non_exhaustive]
    Cycle {
        /// Each entity would be a child of the next, and the last a child of the first.
        ids: Vec<EntityId>,
    },
}

impl Conflict {
    /// The entity that the conflict is about, or `None` for a resource. For a duplicate GUID it is
    /// our entity, and for a cycle the first entity.
    pub fn id(&self) -> Option<EntityId> {
        match self {
            Self::Component { id, .. }
            | Self::Guid { id }
            | Self::Parent { id }
            | Self::Order { id }
            | Self::Despawned { id, .. }
            | Self::IdClash { id }
            | Self::DuplicateGuid { ours: id, .. } => Some(*id),
            Self::Cycle { ids } => ids.first().copied(),
            Self::Resource { .. } => None,
        }
    }

    /// The disputed component or resource in `world`, which is one of the worlds being merged. Use
    /// it to show the choice to a user. It takes time linear in the number of types in `world`.
    ///
    /// Returns `None` if `world` lacks the value, or if the conflict is not about a value.
    pub fn value_in<'w>(&self, world: &'w World) -> Option<ComponentRef<'w>> {
        let state = world.state();
        // A conflict records only the name of the type, so the `TypeId` has to be searched for.
        let component = match self {
            Self::Component { unknown_name: Some(name), .. }
            | Self::Resource { unknown_name: Some(name), .. } => ComponentKey::Unknown(name),
            Self::Component { component, .. } => {
                let mut types = state.columns().iter().map(|column| column.component());
                ComponentKey::Type(types.find(|(name, _)| name == component)?.1)
            }
            Self::Resource { resource, .. } => {
                let mut resources = state.resources().values();
                let value = resources.find(|value| value.type_name() == *resource)?;
                ComponentKey::Type(value.component_id())
            }
            _ => return None,
        };
        let owner = self.id().map_or(Some(WORLD), |id| world.living(id))?;
        state.value(owner, component).map(ComponentRef)
    }

    /// What the conflict is about, in words that name no side.
    pub(crate) fn place(&self) -> String {
        match self {
            Self::Component { id, component, unknown_name } => {
                format!("the `{}` of entity {id}", unknown_name.as_deref().unwrap_or(component))
            }
            Self::Resource { resource, unknown_name } => {
                format!("the resource `{}`", unknown_name.as_deref().unwrap_or(resource))
            }
            Self::Guid { id } => format!("the GUID of entity {id}"),
            Self::Parent { id } => format!("the parent of entity {id}"),
            Self::Order { id } => format!("the order of the children of entity {id}"),
            Self::Despawned { id, .. } | Self::IdClash { id } => format!("entity {id}"),
            Self::DuplicateGuid { guid, .. } => format!("which entity has the GUID {guid}"),
            Self::Cycle { ids } => format!("the parents in the cycle {}", Cycle(ids)),
        }
    }
}

impl Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Component { .. }
            | Self::Resource { .. }
            | Self::Guid { .. }
            | Self::Parent { .. } => {
                write!(f, "both sides changed {}", self.place())
            }
            Self::Order { id } => write!(f, "both sides reordered the children of entity {id}"),
            Self::Despawned { id, by: Side::Ours } => {
                write!(f, "our side despawned entity {id}, which theirs changed")
            }
            Self::Despawned { id, by: Side::Theirs } => {
                write!(f, "their side despawned entity {id}, which ours changed")
            }
            Self::IdClash { id } if id.origin() != Origin::Spawned => {
                write!(f, "the sides inserted different entities as {id}")
            }
            Self::IdClash { id } => {
                write!(f, "both sides spawned an entity as {id}")
            }
            Self::DuplicateGuid { guid, ours, theirs } => {
                write!(f, "our entity {ours} and their entity {theirs} both have the GUID {guid}")
            }
            Self::Cycle { ids } => write!(f, "the parents would form a cycle: {}", Cycle(ids)),
        }
    }
}

/// Why worlds could not be merged.
///
/// ```
/// use stillframe::{MergeError, World};
///
/// let base = World::new();
/// let [ours, theirs] = ["day", "night"].map(|time| base.edit(|draft| draft.set_resource(time)));
/// let error = World::merge(&base, &ours, &theirs).unwrap_err();
/// assert!(matches!(error, MergeError::Conflicts { .. }));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MergeError {
    /// There are conflicts that no resolver settled.
    #[error("cannot merge: {}", summary(conflicts))]
    #[non_exhaustive]
    Conflicts {
        /// All unresolved conflicts. After each, the search went on as if our side had won it.
        conflicts: Vec<Conflict>,
    },
    /// The sides have different id policies, or one that cannot hold the ids of the base.
    #[error(
        "cannot merge a world under the {base:?} id policy with one under {other:?}: \
         give both sides the same, with `set_id_policy`"
    )]
    #[non_exhaustive]
    IdPolicies {
        /// The policy of the base.
        base: IdPolicy,
        /// The policy of a side that differs from the base.
        other: IdPolicy,
    },
}

impl MergeError {
    /// The conflicts. There are none if the merge failed for another reason.
    pub fn conflicts(&self) -> &[Conflict] {
        match self {
            Self::Conflicts { conflicts } => conflicts,
            Self::IdPolicies { .. } => &[],
        }
    }
}

/// The first few conflicts as one line for an error message, with a count of the rest.
pub fn summary(conflicts: &[impl Display]) -> String {
    /// Enough to show what kind of trouble it is, while a merge may have thousands of conflicts.
    const SHOWN: usize = 5;

    let mut lines: Vec<_> = conflicts.iter().take(SHOWN).map(ToString::to_string).collect();
    if conflicts.len() > SHOWN {
        lines.push(format!("and {} more", conflicts.len() - SHOWN));
    }
    lines.join("; ")
}
