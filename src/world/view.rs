//! Views: access to all values of one component type, for many look-ups by id.
//!
//! A view finds the type's *column*, which holds all its values, only once, whereas `World::get`
//! finds it on every call. The docs of [`World`](super::World) define the costs of a *look-up* and
//! a *write*.

use std::any::type_name;
use std::fmt::{self, Debug};

use crate::component::Component;
use crate::id::EntityId;
use crate::query::{Borrows, Query};
use crate::state::{Roster, Writes};
use crate::storage::Column;
use crate::tuples::for_each_tuple;

/// Reads the values of one component type by id. Get one from [`World::view`](crate::World::view).
///
/// ```
/// # let mut draft = stillframe::Draft::new();
/// let crew = draft.spawn_batch([(70_u32,), (85_u32,)]);
/// let masses = draft.view::<u32>();
/// assert_eq!(crew.iter().filter_map(|&id| masses.get(id)).sum::<u32>(), 155);
/// ```
pub struct View<'w, T> {
    /// The world's living ids. They turn an id into its *key* in the column, and refuse an id whose
    /// index has passed to another entity. A dead id may still get a key, but no value lies there.
    pub(super) roster: &'w Roster,
    /// `None` if the world has no column of this type.
    pub(super) column: Option<&'w Column<T>>,
}

impl<'w, T: Component> View<'w, T> {
    /// The entity's `T`. `None` if it has none, or if `id` is not alive. Costs one look-up.
    #[inline]
    pub fn get(&self, id: EntityId) -> Option<&'w T> {
        self.column?.get(self.roster.key_of(id)?)
    }
}

// The derives would require `T: Clone` and `T: Copy`.
impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<T> Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "View<{}>", type_name::<T>())
    }
}

/// Reads and writes the values of one component type by id. Get one from
/// [`Draft::view_mut`](crate::Draft::view_mut).
///
/// ```
/// # let mut draft = stillframe::Draft::new();
/// let ids = draft.spawn_batch([(10_u32,), (20,)]);
/// let mut health = draft.view_mut::<u32>();
/// for hit in [ids[1], ids[0], ids[1]] {
///     *health.get_mut(hit).unwrap() -= 1;
/// }
/// assert!(draft.query::<&u32>().eq(&[9, 18]));
/// ```
pub struct ViewMut<'w, T> {
    pub(super) roster: &'w Roster,
    pub(super) column: Option<&'w mut Column<T>>,
}

impl<'w, T: Component> ViewMut<'w, T> {
    /// The entity's `T`. `None` if it has none, or if `id` is not alive. Costs one look-up.
    #[inline]
    pub fn get(&self, id: EntityId) -> Option<&T> {
        View { roster: self.roster, column: self.column.as_deref() }.get(id)
    }

    /// Like [`get`](Self::get), for writing. Costs one write.
    #[inline]
    pub fn get_mut(&mut self, id: EntityId) -> Option<&mut T> {
        ViewMut { roster: self.roster, column: self.column.as_deref_mut() }.into_mut(id)
    }

    /// Like [`get_mut`](Self::get_mut), but consumes the view, so that the result can outlive it,
    /// as `Draft::get_mut` needs.
    #[inline]
    pub(super) fn into_mut(self, id: EntityId) -> Option<&'w mut T> {
        self.column?.get_mut(self.roster.key_of(id)?)
    }
}

impl<T> Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ViewMut<{}>", type_name::<T>())
    }
}

/// A [`Query`] that tells [`Draft::views`](crate::Draft::views) which views to return: `&T`,
/// `&mut T`, or a tuple of those. The trait is sealed.
///
/// ```
/// # let mut draft = stillframe::Draft::new();
/// let knight = draft.spawn((50_u32, 8_u8));
/// let (mut health, armour) = draft.views::<(&mut u32, &u8)>();
/// *health.get_mut(knight).unwrap() -= 10 - u32::from(*armour.get(knight).unwrap());
/// assert_eq!(draft.get(knight), Some(&48_u32));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name views",
    note = "write a tuple of `&T` and `&mut T`. A view needs no `Option`: its `get` returns one"
)]
pub trait ViewQuery: Query {
    /// A [`View`] for `&T`, a [`ViewMut`] for `&mut T`, and a tuple for a tuple.
    type Views<'w>;

    /// Makes the views. `source` has borrowed all the world's columns, and lends each one to any
    /// number of readers or to one writer.
    #[doc(hidden)]
    fn views<'w>(source: &mut Borrows<'w, impl Writes<'w>>) -> Self::Views<'w>;
}

impl<T: Component> ViewQuery for &T {
    type Views<'w> = View<'w, T>;

    #[inline]
    fn views<'w>(source: &mut Borrows<'w, impl Writes<'w>>) -> View<'w, T> {
        View { roster: source.roster, column: source.claims.read() }
    }
}

impl<T: Component> ViewQuery for &mut T {
    type Views<'w> = ViewMut<'w, T>;

    #[inline]
    fn views<'w>(source: &mut Borrows<'w, impl Writes<'w>>) -> ViewMut<'w, T> {
        ViewMut { roster: source.roster, column: source.claims.write() }
    }
}

/// Implements [`ViewQuery`] for one length of tuple.
macro_rules! view_query {
    ($($Q:ident $_q:ident),+) => {
        impl<$($Q: ViewQuery),+> ViewQuery for ($($Q,)+) {
            type Views<'w> = ($($Q::Views<'w>,)+);

            #[inline]
            fn views<'w>(source: &mut Borrows<'w, impl Writes<'w>>) -> Self::Views<'w> {
                ($($Q::views(source),)+)
            }
        }
    };
}

for_each_tuple!(view_query);
