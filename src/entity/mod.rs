//! [`Entity`]: one entity as an immutable value, outside any world.
//!
//! A world stores components in one column per type, not in `Entity`s. It builds an `Entity` on
//! request, and takes it apart again on insertion.

mod bundle;
mod component_ref;

use std::any::{TypeId, type_name};
use std::fmt::{self, Debug};
use std::num::NonZeroU64;
use std::panic::{RefUnwindSafe, UnwindSafe};

pub(crate) use bundle::SealedBundle;
pub use bundle::{Bundle, ComponentTuple};
pub use component_ref::ComponentRef;
use uuid::Uuid;

use crate::component::{Component, reject_bundle};
use crate::error::Error;
use crate::id::{EntityId, Group};
use crate::state::TypeMap;
use crate::storage::BoxedValue;

/// An entity as an immutable value: an id, and at most one component of each type.
///
/// Every edit returns a new version that has the same id and shares the untouched components. With
/// `c` components, reads take O(log c) time, edits copy `c` pointers, and `clone` takes O(1). None
/// of them clones a component. Two entities are equal if their ids, GUIDs and components are.
///
/// ```
/// use stillframe::Entity;
///
/// let first = Entity::new().add(23)?.add("text")?;
/// let second = first.set(56);
///
/// assert_eq!(first.id(), second.id());
/// assert_eq!(first.get::<i32>(), Some(&23));
/// assert_eq!(second.get::<i32>(), Some(&56));
/// # Ok::<(), stillframe::Error>(())
/// ```
#[derive(Clone, PartialEq)]
#[must_use = "an entity is immutable: an edit returns the new version"]
pub struct Entity {
    id: EntityId,
    guid: Option<Uuid>,
    pub(crate) components: TypeMap,
    pub(crate) source: Source,
}

/// The stamp of the state that an entity's components were collected from, under its id.
#[derive(Clone, Copy)]
pub(crate) struct Source(pub Option<NonZeroU64>);

/// Where an entity came from is no part of its value.
impl PartialEq for Source {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Entity {
    /// An entity without components, with a new unique id.
    ///
    /// The id is never repeated in this process, nor in practice in any other. It therefore differs
    /// from run to run.
    pub fn new() -> Self {
        Self::with_id(EntityId::unique(Group::default()))
    }

    /// An entity without components, with the given id.
    pub fn with_id(id: EntityId) -> Self {
        Self::from_parts(id, None, TypeMap::default())
    }

    /// An entity with the same components, a new unique id as from [`Entity::new`], and no GUID.
    /// O(1).
    pub fn duplicate(&self) -> Self {
        Self::from_parts(EntityId::unique(Group::default()), None, self.components.clone())
    }

    /// The id, which all versions of this entity share.
    pub fn id(&self) -> EntityId {
        self.id
    }

    /// The GUID that the entity had in the world that it was taken from, if any.
    ///
    /// The entity keeps this GUID when it is inserted into a world. It does not keep its parent or
    /// its children.
    pub fn guid(&self) -> Option<Uuid> {
        self.guid
    }

    /// The number of components. O(1).
    pub fn len(&self) -> usize {
        self.components.len()
    }

    /// Whether there are no components. O(1).
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the entity has a component of type `T`.
    #[track_caller]
    pub fn has<T: Component>(&self) -> bool {
        self.get::<T>().is_some()
    }

    /// The entity's component of type `T`, if it has one.
    #[track_caller]
    pub fn get<T: Component>(&self) -> Option<&T> {
        self.components.get()
    }

    /// Every component, sorted by type name. O(c log c) for `c` components.
    pub fn components(&self) -> impl ExactSizeIterator<Item = ComponentRef<'_>> {
        self.components.sorted().into_iter().map(|value| ComponentRef::typed(value.as_dyn()))
    }

    /// Returns a version that also has `value`, whose type the entity must not have yet.
    ///
    /// ```
    /// use stillframe::Entity;
    ///
    /// let lamp = Entity::new().add("lamp")?.add(60_u32)?;
    /// assert!(lamp.add(100_u32).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::DuplicateComponent`] if the entity already has a `T`.
    #[must_use = "an entity is immutable: an edit returns the new version"]
    #[track_caller]
    pub fn add<T: Component>(&self, value: T) -> Result<Self, Error> {
        if self.components.by_id(TypeId::of::<T>()).is_some() {
            return Err(Error::DuplicateComponent { id: self.id, component: type_name::<T>() });
        }
        Ok(self.set(value))
    }

    /// Returns a version that has `value`, in place of any earlier `T`.
    ///
    /// ```
    /// use stillframe::Entity;
    ///
    /// let dim = Entity::new().set(40_u32);
    /// let bright = dim.set(100_u32);
    /// assert_eq!((dim.get(), bright.get()), (Some(&40_u32), Some(&100_u32)));
    /// assert_eq!(dim.id(), bright.id());
    /// ```
    #[track_caller]
    pub fn set<T: Component>(&self, value: T) -> Self {
        // Panic if `T` is a tuple that seems meant as several components.
        let is_held = || self.components.by_id(TypeId::of::<T>()).is_some();
        reject_bundle::<T>(is_held, || self.components.type_names());
        let mut next = self.clone();
        next.components.set(BoxedValue::new(value));
        next
    }

    /// Returns a version in which each component of `bundle` is [`set`](Self::set).
    pub fn set_all(&self, bundle: impl Bundle) -> Self {
        let mut next = self.clone();
        bundle.put_in(&mut next.components);
        next
    }

    /// Returns a version without a `T`. If the entity had none, the result is equal to `self`.
    pub fn remove<T: Component>(&self) -> Self {
        self.remove_all::<(T,)>()
    }

    /// Returns a version without any of the types in the tuple `C`, as in
    /// `entity.remove_all::<(Pos, Vel)>()`.
    pub fn remove_all<C: ComponentTuple>(&self) -> Self {
        let mut next = self.clone();
        C::remove_from(&mut next.components);
        next
    }

    /// An entity with exactly this id, GUID and components.
    pub(crate) fn from_parts(id: EntityId, guid: Option<Uuid>, components: TypeMap) -> Self {
        Self { id, guid, components, source: Source(None) }
    }
}

impl Debug for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut entity = f.debug_struct("Entity");
        entity.field("id", &self.id).field("guid", &self.guid);
        entity.field("components", &self.components).finish()
    }
}

impl Default for Entity {
    /// The same as [`Entity::new`], so each call gives a different id.
    fn default() -> Self {
        Self::new()
    }
}

// No panic can leave an immutable value half changed.
impl UnwindSafe for Entity {}
impl RefUnwindSafe for Entity {}
