//! [`Parts`]: a draft that lends several of its types at once.

use std::fmt::{self, Debug};

use super::{Draft, View, ViewMut};
use crate::component::Component;
use crate::id::EntityId;
use crate::query::{Borrows, Query, QueryIter, ReadOnlyQuery};
use crate::state::Lending;

/// A [`Draft`] whose queries, views and resources can be used at the same time, from
/// [`Draft::parts`].
///
/// The components of one type, or one resource, can be lent to any number of readers or to one
/// writer. A loan lasts until the `Parts` is dropped, so ask for what you write once, before the
/// loop. A call that breaks this rule panics, and names the type. A filter such as `with` counts as
/// a reader.
///
/// ```
/// use stillframe::EntityId;
///
/// #[derive(Clone, Debug, PartialEq)]
/// struct Health(u32);
/// #[derive(Clone, Debug, PartialEq)]
/// struct Bow { target: EntityId, arrows: u32 }
/// #[derive(Clone, Debug, PartialEq)]
/// struct Hits(u32);
///
/// # let mut draft = stillframe::Draft::new();
/// let deer = draft.spawn((Health(10),));
/// draft.spawn((Bow { target: deer, arrows: 3 },));
/// draft.set_resource(Hits(0));
///
/// let parts = draft.parts();
/// let mut health = parts.view_mut::<Health>();
/// let hits = parts.resource_mut::<Hits>().unwrap();
/// for bow in parts.query_mut::<&mut Bow>() {
///     if let Some(health) = health.get_mut(bow.target) {
///         bow.arrows -= 1;
///         health.0 -= 4;
///         hits.0 += 1;
///     }
/// }
/// # drop(parts);
/// assert_eq!((draft.get(deer), draft.resource()), (Some(&Health(6)), Some(&Hits(1))));
/// ```
pub struct Parts<'w>(Lending<'w>);

impl Draft {
    /// Splits the draft by type, so that a query can run beside views, resources and other queries.
    /// This call and each loan take time linear in the number of types, and copy no values.
    pub fn parts(&mut self) -> Parts<'_> {
        Parts(self.state_mut().lend_parts())
    }
}

impl Parts<'_> {
    /// Like [`World::query`](super::World::query).
    #[inline(always)]
    #[track_caller]
    pub fn query<Q: ReadOnlyQuery>(&self) -> QueryIter<'_, Q> {
        self.query_mut()
    }

    /// Like [`Draft::query_mut`].
    #[inline(always)]
    #[track_caller]
    pub fn query_mut<Q: Query>(&self) -> QueryIter<'_, Q> {
        QueryIter::new(Borrows { roster: self.0.roster, claims: self.0.claims() })
    }

    /// Like [`World::view`](super::World::view).
    #[track_caller]
    pub fn view<T: Component>(&self) -> View<'_, T> {
        View { roster: self.0.roster, column: self.0.claims::<()>().read() }
    }

    /// Like [`Draft::view_mut`].
    #[track_caller]
    pub fn view_mut<T: Component>(&self) -> ViewMut<'_, T> {
        ViewMut { roster: self.0.roster, column: self.0.claims::<()>().write() }
    }

    /// Like [`World::resource`](super::World::resource).
    #[track_caller]
    pub fn resource<T: Component>(&self) -> Option<&T> {
        self.0.resource()
    }

    /// Like [`Draft::resource_mut`].
    #[track_caller]
    pub fn resource_mut<T: Component>(&self) -> Option<&mut T> {
        self.0.resource_mut()
    }

    /// Like [`World::contains`](super::World::contains). It needs no loan.
    #[inline]
    pub fn contains(&self, id: EntityId) -> bool {
        self.0.roster.contains(id)
    }

    /// Like [`World::parent`](super::World::parent). It needs no loan.
    #[inline]
    pub fn parent(&self, id: EntityId) -> Option<EntityId> {
        self.0.hierarchy.parent(self.contains(id).then_some(id)?)
    }

    /// Like [`World::children`](super::World::children). It needs no loan.
    pub fn children(&self, id: EntityId) -> impl Iterator<Item = EntityId> {
        self.contains(id).then(|| self.0.hierarchy.children(id)).into_iter().flatten()
    }
}

impl Debug for Parts<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Parts").finish_non_exhaustive()
    }
}
