//! Finding the entity ids inside components, so that copies can remap them and dangling ones can be
//! listed.
//!
//! A *holder* is a component or resource type whose values contain ids. Its *visitor* is a function
//! that passes each id in such a value to a callback.

use std::any::{TypeId, type_name};
use std::collections::BTreeMap;
use std::fmt::{self, Debug};
use std::sync::Arc;

use crate::component::Component;
use crate::error::{Error, Result};
use crate::id::EntityId;
use crate::state::UnknownComponents;
use crate::storage::BoxedValue;
use crate::world::World;

/// A component that contains entity ids. A [copy](crate::Draft::copy) has to remap such ids, and
/// they can be left [dangling](World::dangling).
///
/// ```
/// use stillframe::{Draft, EntityId, HoldsIds, IdHolders};
///
/// #[derive(Clone, Debug, PartialEq)]
/// struct Opens(EntityId);
///
/// impl HoldsIds for Opens {
///     fn visit_ids(&mut self, visit: &mut dyn FnMut(&mut EntityId)) {
///         visit(&mut self.0);
///     }
/// }
///
/// let mut draft = Draft::new();
/// let door = draft.spawn(("door",));
/// let lever = draft.spawn((Opens(door),));
/// let copied = draft.copy([door, lever], &IdHolders::new().with::<Opens>())?;
/// assert_eq!(draft.get(copied.ids[&lever]), Some(&Opens(copied.ids[&door])));
/// # Ok::<(), stillframe::Error>(())
/// ```
pub trait HoldsIds {
    /// Calls `visit` on each id in the value. `visit` may replace the id.
    fn visit_ids(&mut self, visit: &mut dyn FnMut(&mut EntityId));
}

impl HoldsIds for EntityId {
    fn visit_ids(&mut self, visit: &mut dyn FnMut(&mut EntityId)) {
        visit(self);
    }
}

impl<T: HoldsIds + ?Sized> HoldsIds for Box<T> {
    fn visit_ids(&mut self, visit: &mut dyn FnMut(&mut EntityId)) {
        T::visit_ids(self, visit);
    }
}

/// Implements [`HoldsIds`] for collections that have `iter_mut`. An entry that ends in `where N`
/// gets the parameter `const N: usize`, which an array needs for its length.
macro_rules! holds_ids_in_items {
    ($($Collection:ty $(where $N:ident)?),*) => {$(
        impl<T: HoldsIds $(, const $N: usize)?> HoldsIds for $Collection {
            fn visit_ids(&mut self, visit: &mut dyn FnMut(&mut EntityId)) {
                self.iter_mut().for_each(|item| item.visit_ids(visit));
            }
        }
    )*};
}

holds_ids_in_items!(Option<T>, Vec<T>, [T], [T; N] where N);

/// A set of component types that contain entity ids. A [copy](crate::Draft::copy) remaps the ids in
/// these types, and [`World::dangling`] checks them.
///
/// Other types are copied unchanged, so in another world their ids refer to unrelated entities.
/// `Registry::id_holders` gives a set of all registered types.
///
/// ```
/// use stillframe::{EntityId, IdHolders};
///
/// # let mut draft = stillframe::Draft::new();
/// let knight = draft.spawn(("knight",));
/// let squire = draft.spawn((knight,)); // an id is a component too
/// let copies = draft.copy([knight, squire], &IdHolders::new().with::<EntityId>())?.ids;
/// assert_eq!(draft.get(copies[&squire]), Some(&copies[&knight]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct IdHolders(BTreeMap<TypeId, Arc<VisitValue>>);

/// Calls a [`VisitId`] on each id in a value of one type, or returns the reason why it cannot.
type VisitValue = dyn Fn(&mut BoxedValue, &mut VisitId) -> Result<(), String> + Send + Sync;
/// A callback that gets the name of a component, and an id inside it that it may replace.
pub(crate) type VisitId<'a> = dyn FnMut(&str, &mut EntityId) + 'a;

impl IdHolders {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `T` to the set.
    pub fn with<T: Component + HoldsIds>(mut self) -> Self {
        self.insert(TypeId::of::<T>(), |value, visit| {
            let value = value.downcast_mut::<T>().expect("holders are found by type");
            value.visit_ids(&mut |id| visit(type_name::<T>(), id));
            Ok(())
        });
        self
    }

    /// The function that visits the ids in values of this type. `None` if the type is not in the
    /// set.
    pub(super) fn get(&self, component: TypeId) -> Option<&VisitValue> {
        self.0.get(&component).map(|visitor| &**visitor)
    }

    /// Adds a type to the set, with its visitor. A registry uses this to add visitors that find the
    /// ids by encoding the value, which can fail.
    pub(crate) fn insert(
        &mut self,
        component: TypeId,
        visit: impl Fn(&mut BoxedValue, &mut VisitId) -> Result<(), String> + Send + Sync + 'static,
    ) {
        self.0.insert(component, Arc::new(visit));
    }
}

impl Debug for IdHolders {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IdHolders").field("types", &self.0.len()).finish()
    }
}

/// An id inside a value that refers to no living entity, as found by [`World::dangling`].
///
/// ```
/// use stillframe::{EntityId, IdHolders};
///
/// # let mut draft = stillframe::Draft::new();
/// let door = draft.spawn(("door",));
/// let key = draft.spawn((door,));
/// draft.despawn(door)?;
/// let found = draft.dangling(&IdHolders::new().with::<EntityId>())?;
/// assert_eq!((found[0].id, found[0].target), (Some(key), door));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Dangling {
    /// The entity whose component contains the id. `None` if a resource contains it.
    pub id: Option<EntityId>,
    /// The name of that component or resource, as in
    /// [`Severed::component`](crate::Severed::component).
    pub component: String,
    /// The id that is not alive.
    pub target: EntityId,
}

impl World {
    /// Finds the ids that are not alive in this world, inside all components and resources whose
    /// types are in `holders`.
    ///
    /// The result is sorted, and lists an id once for each value that contains it.
    /// [`EntityId::DEAD`] refers to nothing on purpose, and is not listed.
    ///
    /// This clones or encodes every value of those types. To find what refers to one particular
    /// entity, use a [`ValueIndex`](crate::ValueIndex).
    ///
    /// ```
    /// use stillframe::{Draft, EntityId, IdHolders};
    ///
    /// let mut draft = Draft::new();
    /// let door = draft.spawn(("door",));
    /// let lever = draft.spawn((vec![door],));
    /// draft.despawn(door)?;
    ///
    /// let dangling = draft.dangling(&IdHolders::new().with::<Vec<EntityId>>())?;
    /// assert_eq!((dangling.len(), dangling[0].id, dangling[0].target), (1, Some(lever), door));
    /// # Ok::<(), stillframe::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NotSearchable`] if `holders` came from a registry, and a value cannot be encoded.
    pub fn dangling(&self, holders: &IdHolders) -> Result<Vec<Dangling>> {
        let state = self.state();
        let mut found = Vec::new();
        // Searches one value of the entity `id`, or a resource if that is `None`. The value is a
        // copy, because a visitor needs `&mut` access even though no id is replaced here.
        let mut search = |id, mut value: BoxedValue| {
            let Some(visitor) = holders.get(value.component_id()) else { return Ok(()) };
            let mut check = |component: &str, &mut target: &mut EntityId| {
                if !target.is_never_alive() && !self.contains(target) {
                    found.push(Dangling { id, component: component.into(), target });
                }
            };
            visitor(&mut value, &mut check).map_err(|cause| Error::NotSearchable { id, cause })
        };
        state.resources().sorted().into_iter().try_for_each(|value| search(None, value.clone()))?;
        let is_holder = |component| holders.get(component).is_some();
        // A column holds the values of one type, whose `TypeId` is `component().1`. It stores them
        // by key, which is an id without its generation. A key's occupant is the living entity
        // there.
        for column in state.columns().iter().filter(|column| is_holder(column.component().1)) {
            for key in column.tree().keys() {
                search(state.roster().occupant(key), column.value(key).expect("the key is held"))?;
            }
        }
        // Values that were loaded without their types are stored apart from the columns.
        if is_holder(TypeId::of::<UnknownComponents>()) {
            for key in state.unknown().keys() {
                let values = state.unknown().gather(key).expect("the key has values");
                search(state.roster().occupant(key), BoxedValue::new(values))?;
            }
        }
        found.sort();
        found.dedup();
        Ok(found)
    }
}
