//! The ids inside components.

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

/// A component that holds entity ids, which a [copy](crate::Draft::copy) has to remap, and which
/// can [dangle](World::dangling).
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
    /// Calls `visit` on each id, which may replace it.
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

/// The component types whose ids a [copy](crate::Draft::copy) remaps, and [`World::dangling`]
/// checks. Others are copied as they are, so in another world their ids lead to strangers.
/// `Registry::id_holders` covers all registered types.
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
pub struct IdHolders(BTreeMap<TypeId, Arc<Holder>>);

/// Visits the ids in a value, or says why it cannot.
type Holder = dyn Fn(&mut BoxedValue, &mut VisitId) -> Result<(), String> + Send + Sync;
/// Is given an id, with the name of the component that holds it.
pub(crate) type VisitId<'a> = dyn FnMut(&str, &mut EntityId) + 'a;

impl IdHolders {
    /// No types.
    pub fn new() -> Self {
        Self::default()
    }

    /// These types and `T`.
    pub fn with<T: Component + HoldsIds>(mut self) -> Self {
        self.insert(TypeId::of::<T>(), |value, visit| {
            let value = value.downcast_mut::<T>().expect("holders are found by type");
            value.visit_ids(&mut |id| visit(type_name::<T>(), id));
            Ok(())
        });
        self
    }

    pub(super) fn get(&self, component: TypeId) -> Option<&Holder> {
        self.0.get(&component).map(|holder| &**holder)
    }

    pub(crate) fn insert(
        &mut self,
        component: TypeId,
        holder: impl Fn(&mut BoxedValue, &mut VisitId) -> Result<(), String> + Send + Sync + 'static,
    ) {
        self.0.insert(component, Arc::new(holder));
    }
}

impl Debug for IdHolders {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IdHolders").field("types", &self.0.len()).finish()
    }
}

/// An id that leads to no living entity, from [`World::dangling`].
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
    /// The entity that holds it. `None` for a resource.
    pub id: Option<EntityId>,
    /// The component that holds it, named as in [`Severed`](crate::Severed).
    pub component: String,
    /// The id that leads nowhere.
    pub target: EntityId,
}

impl World {
    /// The ids in the components and resources of `holders` that are not alive here: sorted, and
    /// once for each value. [`EntityId::DEAD`] is meant to lead nowhere, and is not listed.
    ///
    /// It clones or encodes every value of those types. To find who refers to one entity, use a
    /// [`ValueIndex`](crate::ValueIndex).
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
    /// [`Error::NotSearchable`], if the holders are a registry's.
    pub fn dangling(&self, holders: &IdHolders) -> Result<Vec<Dangling>> {
        let state = self.state();
        let mut found = Vec::new();
        let mut search = |id, mut value: BoxedValue| {
            let Some(holder) = holders.get(value.component_id()) else { return Ok(()) };
            let mut check = |component: &str, &mut target: &mut EntityId| {
                if !target.is_never_alive() && !self.contains(target) {
                    found.push(Dangling { id, component: component.into(), target });
                }
            };
            holder(&mut value, &mut check).map_err(|cause| Error::NotSearchable { id, cause })
        };
        state.resources().sorted().into_iter().try_for_each(|value| search(None, value.clone()))?;
        for column in state.columns().iter().filter(|it| holders.get(it.component().1).is_some()) {
            for key in column.tree().keys() {
                search(state.roster().occupant(key), column.value(key).expect("the key is held"))?;
            }
        }
        if holders.get(TypeId::of::<UnknownComponents>()).is_some() {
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
