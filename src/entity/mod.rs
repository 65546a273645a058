//! An entity as a value.

mod bundle;
mod component_ref;

use std::any::{TypeId, type_name};
use std::panic::{RefUnwindSafe, UnwindSafe};

pub(crate) use bundle::Contents;
pub use bundle::{Bundle, ComponentTuple};
pub use component_ref::ComponentRef;
use uuid::Uuid;

use crate::component::{Component, reject_bundle};
use crate::error::Error;
use crate::id::{EntityId, Group};
use crate::state::TypeMap;
use crate::storage::BoxedValue;

/// An immutable value: an id, and at most one component of each type.
///
/// Every edit returns a new version with the same id, which shares the untouched components. With
/// `c` components, reads and edits take O(log c), `clone` takes O(1), and none of them clones a
/// component. Entities are equal when their ids, their GUIDs and their components are.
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
#[derive(Clone, Debug, PartialEq)]
#[must_use = "an entity is immutable: an edit returns the new version"]
pub struct Entity {
    id: EntityId,
    guid: Option<Uuid>,
    components: TypeMap,
}

impl Entity {
    /// An entity without components. Its id repeats nowhere in this process, nor in practice in
    /// any other, and so differs from run to run.
    pub fn new() -> Self {
        Self::with_id(EntityId::unique(Group::default()))
    }

    /// An entity without components, with the given id.
    pub fn with_id(id: EntityId) -> Self {
        Self::from_parts(id, None, TypeMap::default())
    }

    /// The same components under a new id, like that of [`Entity::new`], and without a GUID. O(1).
    pub fn duplicate(&self) -> Self {
        Self::from_parts(EntityId::unique(Group::default()), None, self.components.clone())
    }

    /// The id, which all versions of this entity share.
    pub fn id(&self) -> EntityId {
        self.id
    }

    /// The GUID that the entity had in the world that it was taken from. It brings that along when
    /// it is inserted. Its parent and its children stay behind.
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

    /// Whether there is a `T`.
    #[track_caller]
    pub fn has<T: Component>(&self) -> bool {
        self.get::<T>().is_some()
    }

    /// The `T`, if there is one.
    #[track_caller]
    pub fn get<T: Component>(&self) -> Option<&T> {
        self.components.get()
    }

    /// Every component, in the order of their type names. O(c log c).
    pub fn components(&self) -> impl ExactSizeIterator<Item = ComponentRef<'_>> {
        self.components.sorted().into_iter().map(|value| ComponentRef::typed(value.as_dyn()))
    }

    /// A version that has `value` as well.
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
    /// [`Error::DuplicateComponent`] if there is a `T` already.
    #[must_use = "an entity is immutable: an edit returns the new version"]
    #[track_caller]
    pub fn add<T: Component>(&self, value: T) -> Result<Self, Error> {
        if self.components.by_id(TypeId::of::<T>()).is_some() {
            let id = self.id;
            let component = type_name::<T>();
            return Err(Error::DuplicateComponent { id, component });
        }
        Ok(self.set(value))
    }

    /// A version in which `value` is added, or replaces the `T`.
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
        let is_held = || self.components.by_id(TypeId::of::<T>()).is_some();
        reject_bundle::<T>(is_held, || self.components.type_names());
        let mut next = self.clone();
        next.components.set(BoxedValue::new(value));
        next
    }

    /// A version in which each component of `bundle` is [`set`](Self::set).
    pub fn set_all(&self, bundle: impl Bundle) -> Self {
        let mut next = self.clone();
        bundle.put_in(&mut next.components);
        next
    }

    /// A version without a `T`. It is equal to this one if there was none.
    pub fn remove<T: Component>(&self) -> Self {
        self.remove_all::<(T,)>()
    }

    /// A version without any of the types in a tuple: `entity.remove_all::<(Pos, Vel)>()`.
    pub fn remove_all<C: ComponentTuple>(&self) -> Self {
        let mut next = self.clone();
        C::remove_from(&mut next.components);
        next
    }

    pub(crate) fn from_parts(id: EntityId, guid: Option<Uuid>, components: TypeMap) -> Self {
        Self { id, guid, components }
    }
}

impl Default for Entity {
    /// The same as [`Entity::new`]: each call gives another id.
    fn default() -> Self {
        Self::new()
    }
}

// No panic can leave an immutable value half changed.
impl UnwindSafe for Entity {}
impl RefUnwindSafe for Entity {}
