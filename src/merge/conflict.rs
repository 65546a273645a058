//! The conflicts and errors of a merge that looks inside components, field by field.
//!
//! A merge combines two *sides*, ours and theirs, that were derived from one *base*. The caller's
//! *resolver* chooses the side that wins each conflict.

use std::fmt::{self, Display};

use crate::change::{Conflict, Side, summary};
use crate::id::EntityId;
use crate::reflect::fields::full_name;
use crate::reflect::{RegistryError, Value};

/// Two changes, one from each side, that [`Registry::merge`](crate::Registry::merge) cannot both
/// apply. Each variant says what choosing a [`Side`] does.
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
    /// Both sides changed a field in different ways. The field gets the chosen side's value, or is
    /// removed if that side removed it.
    #[non_exhaustive]
    Field {
        /// The entity that has the component. `None` for a resource.
        id: Option<EntityId>,
        /// The registered name of the component or resource.
        component: String,
        /// The path of the field, as [`Registry::field`](crate::Registry::field) takes it. It is
        /// empty if the conflict is over the whole component, because the component cannot be split
        /// into fields, or because its type rejects the combination of both sides' fields.
        path: String,
        /// The field's value in the base, or `None` if the base lacks the field.
        base: Option<Value>,
        /// The field's value on our side, or `None` if our side lacks the field.
        ours: Option<Value>,
        /// The field's value on their side, or `None` if their side lacks the field.
        theirs: Option<Value>,
    },
    /// One side despawned an entity, and the other side added a reference to it.
    ///
    /// If the despawning side is chosen, the references are left dangling. If the other side is
    /// chosen, the entity is kept, and each ancestor that was despawned with it becomes a
    /// [`Conflict::Despawned`].
    #[non_exhaustive]
    Dangling {
        /// The despawned entity.
        target: EntityId,
        /// The side that despawned it.
        by: Side,
        /// The fields that refer to it.
        references: Vec<FieldReference>,
    },
    /// A conflict over entities, GUIDs or the hierarchy.
    ///
    /// After a [`Conflict::IdClash`], the references that the other side has made to its own entity
    /// become [`EntityId::DEAD`].
    Structure(Conflict),
    /// A conflict between the changes that the sides have made to a prefab. It is raised once, and
    /// all instances follow the result.
    #[non_exhaustive]
    InPrefab {
        /// The name of the prefab.
        prefab: String,
        /// The conflict, with the ids that the entities have in the prefab.
        conflict: Box<FieldConflict>,
    },
}

/// A way to [settle](crate::Registry::settle) an [`OpenConflict`](crate::OpenConflict).
///
/// ```
/// use stillframe::{Choice, Side};
///
/// assert_eq!(Choice::from(Side::Theirs), Choice::Theirs);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Choice {
    /// Our side wins.
    Ours,
    /// Their side wins.
    Theirs,
    /// The work of both sides stays: two entities that were spawned under one id, or both sides'
    /// changes to an entity that may be two. Only [some
    /// conflicts](crate::OpenConflict::can_keep_both) allow it.
    Both,
}

impl From<Side> for Choice {
    fn from(side: Side) -> Self {
        match side {
            Side::Ours => Self::Ours,
            Side::Theirs => Self::Theirs,
        }
    }
}

/// A field that holds an entity id, as listed by [`FieldConflict::Dangling`].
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
    /// The entity that has the component. `None` for a resource.
    pub id: Option<EntityId>,
    /// The registered name of the component or resource.
    pub component: String,
    /// The path of the field, as [`Registry::field`](crate::Registry::field) takes it.
    pub path: String,
}

impl FieldConflict {
    /// For a conflict over a despawn, returns the entity and the side that despawned it.
    pub(crate) fn despawned(&self) -> Option<(EntityId, Side)> {
        match *self {
            Self::Structure(Conflict::Despawned { id, by })
            | Self::Dangling { target: id, by, .. } => Some((id, by)),
            _ => None,
        }
    }

    /// The conflict itself, without the prefabs that it lies in.
    pub(super) fn innermost(&self) -> &Self {
        let mut conflict = self;
        while let Self::InPrefab { conflict: inner, .. } = conflict {
            conflict = inner;
        }
        conflict
    }

    /// The key under which the resolver's answer is cached. A merge starts a new round when an
    /// answer changes its input, and must not ask about the same conflict again. The key leaves out
    /// the conflicting values and references, which may change from round to round.
    pub(super) fn cache_key(&self) -> String {
        match self {
            Self::Field { id, component, path, .. } => format!("{id:?} {component:?} {path}"),
            Self::Dangling { target, .. } => target.to_string(),
            Self::Structure(conflict) => conflict.to_string(),
            Self::InPrefab { prefab, conflict } => format!("{prefab:?} {}", conflict.cache_key()),
        }
    }
}

impl Display for FieldConflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field { id, component, path, base, ours, theirs } => {
                let show = Value::text_or_none;
                let [base, ours, theirs] = [base, ours, theirs].map(Option::as_ref).map(show);
                let field =
                    FieldReference { id: *id, component: component.clone(), path: path.clone() };
                write!(f, "both sides changed {field}: ")?;
                write!(f, "it was {base}, ours is {ours}, and theirs is {theirs}")
            }
            Self::Dangling { target, by, references } => {
                let (side, other) =
                    if *by == Side::Ours { ("our", "theirs") } else { ("their", "ours") };
                let fields = Vec::from_iter(references.iter().map(ToString::to_string)).join(", ");
                write!(f, "{side} side despawned entity {target}, ")?;
                write!(f, "to which {other} refers in {fields}")
            }
            Self::Structure(conflict) => conflict.fmt(f),
            Self::InPrefab { prefab, conflict } => {
                write!(f, "in the prefab {prefab:?}, {conflict}")
            }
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
        /// All unsettled conflicts. The merge finds them by assuming that our side wins each.
        conflicts: Vec<FieldConflict>,
    },
    /// The sides differ in their id policy or in the version of an
    /// [unknown](crate::UnknownComponents) component, or a type is not registered, or a value
    /// cannot be encoded.
    #[error(transparent)]
    Refused(#[from] RegistryError),
}

impl FieldMergeError {
    /// The unsettled conflicts. The slice is empty if the merge failed for another reason.
    pub fn conflicts(&self) -> &[FieldConflict] {
        match self {
            Self::Conflicts { conflicts } => conflicts,
            Self::Refused(_) => &[],
        }
    }
}
