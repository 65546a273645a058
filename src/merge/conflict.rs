//! What stops a merge by field.

use std::fmt::{self, Display};

use crate::change::{Conflict, Side, summary};
use crate::id::EntityId;
use crate::reflect::fields::full_name;
use crate::reflect::{RegistryError, Value};

/// Two changes that cannot both land in [`Registry::merge`](crate::Registry::merge).
///
/// ```
/// use stillframe::{FieldConflict, Transform};
///
/// # let registry = stillframe::Registry::new();
/// # let mut draft = stillframe::Draft::new();
/// let lamp = draft.spawn((Transform::IDENTITY,));
/// let lifted = |y| draft.snapshot().set(lamp, Transform::from_translation([0.0, y, 0.0]));
/// let error = registry.merge(&draft, &lifted(1.0)?, &lifted(2.0)?).unwrap_err();
/// let [FieldConflict::Field { path, .. }] = error.conflicts() else { panic!() };
/// assert_eq!(path, "translation");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum FieldConflict {
    /// Both sides changed a field, differently. The chosen side's value or removal stands.
    #[non_exhaustive]
    Field {
        /// The entity. `None` for a resource.
        id: Option<EntityId>,
        /// The registered name.
        component: String,
        /// As for [`Registry::field`](crate::Registry::field). It is empty if the component cannot
        /// be taken apart, or if its type refuses the parts of both sides together.
        path: String,
        /// The field in the base, if it was there.
        base: Option<Value>,
        /// The same on our side.
        ours: Option<Value>,
        /// The same on their side.
        theirs: Option<Value>,
    },
    /// One side despawned an entity, and the other has made a value refer to it. If the first is
    /// chosen, those ids lead nowhere. If the other is, the entity is kept, and each ancestor that
    /// went with it is a [`Conflict::Despawned`].
    #[non_exhaustive]
    Dangling {
        /// The entity.
        target: EntityId,
        /// The side that despawned it.
        by: Side,
        /// What refers to it.
        references: Vec<FieldReference>,
    },
    /// A conflict over entities, GUIDs or the hierarchy. Their ids are the renumbered ones.
    Structure(Conflict),
}

/// A field that holds an id.
///
/// ```
/// use stillframe::FieldConflict;
///
/// # let registry = stillframe::Registry::new();
/// # let mut draft = stillframe::Draft::new();
/// let door = draft.spawn(());
/// let switch = draft.spawn(());
/// let ours = draft.snapshot().despawn(door)?;
/// let theirs = draft.snapshot().set(switch, door)?;
/// let error = registry.merge(&draft, &ours, &theirs).unwrap_err();
/// let [FieldConflict::Dangling { references, .. }] = error.conflicts() else { panic!() };
/// assert_eq!(references[0].id, Some(switch));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct FieldReference {
    /// The entity that has it. `None` for a resource.
    pub id: Option<EntityId>,
    /// The registered name.
    pub component: String,
    /// As for [`Registry::field`](crate::Registry::field).
    pub path: String,
}

impl FieldConflict {
    /// The entity that one side has despawned while the other needs it, and the side that did so.
    pub(crate) fn despawned(&self) -> Option<(EntityId, Side)> {
        match *self {
            Self::Structure(Conflict::Despawned { id, by })
            | Self::Dangling { target: id, by, .. } => Some((id, by)),
            _ => None,
        }
    }

    /// The same for one conflict, whatever its values.
    pub(super) fn key(&self) -> String {
        match self {
            Self::Field { id, component, path, .. } => format!("{id:?} {component:?} {path}"),
            Self::Dangling { target, .. } => target.to_string(),
            Self::Structure(conflict) => conflict.to_string(),
        }
    }
}

impl Display for FieldConflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field { id, component, path, base, ours, theirs } => {
                let [base, ours, theirs] = [base, ours, theirs]
                    .map(|it| it.as_ref().map_or("(none)".into(), Value::to_string));
                let field =
                    FieldReference { id: *id, component: component.clone(), path: path.clone() };
                write!(
                    f,
                    "both sides changed {field}: it was {base}, ours is {ours}, and theirs is {theirs}"
                )
            }
            Self::Dangling { target, by, references } => {
                let (side, other) =
                    if *by == Side::Ours { ("our", "theirs") } else { ("their", "ours") };
                let references =
                    Vec::from_iter(references.iter().map(FieldReference::to_string)).join(", ");
                write!(
                    f,
                    "{side} side despawned entity {target}, to which {other} refers in {references}"
                )
            }
            Self::Structure(conflict) => conflict.fmt(f),
        }
    }
}

impl Display for FieldReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = full_name(&self.component, &self.path);
        match self.id {
            Some(id) => write!(f, "`{name}` of entity {id}"),
            None => write!(f, "the resource `{name}`"),
        }
    }
}

/// Why worlds could not be merged by field.
///
/// ```
/// use stillframe::{FieldMergeError, IdPolicy, Registry, World};
///
/// let unique = World::builder().ids(IdPolicy::Unique).build();
/// let error = Registry::new().merge(&World::new(), &World::new(), &unique).unwrap_err();
/// assert!(matches!(error, FieldMergeError::Refused(_)));
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FieldMergeError {
    /// There are conflicts that no resolver settled.
    #[error("cannot merge: {}", summary(conflicts))]
    #[non_exhaustive]
    Conflicts {
        /// All of them, as found when each is taken to go our way.
        conflicts: Vec<FieldConflict>,
    },
    /// The worlds differ in their id policy or in the version of a type, or a value is not
    /// registered or cannot be encoded.
    #[error(transparent)]
    Refused(#[from] RegistryError),
}

impl FieldMergeError {
    /// The conflicts. There are none if the merge failed for another reason.
    pub fn conflicts(&self) -> &[FieldConflict] {
        match self {
            Self::Conflicts { conflicts } => conflicts,
            Self::Refused(_) => &[],
        }
    }
}
