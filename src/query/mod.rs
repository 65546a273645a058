//! Queries: which types they are written with, and how they run.
//!
//! A query runs in three phases. A [`Term`] walks its column and yields the pages that match. An
//! opened page is a [`Lane`], which is cut into [`Run`]s of consecutive entities: plain slices.
//! Where matches are scattered, they are listed and taken from the lane one by one.

mod iter;
mod join;
mod lane;
mod lookup;
mod matches;
#[cfg(feature = "rayon")]
mod parallel;
mod run;
mod slices;
mod term;

pub use iter::QueryIter;
pub(crate) use lookup::{one, pair};
#[cfg(feature = "rayon")]
pub use parallel::ParQueryIter;
pub use slices::SliceQuery;
pub(crate) use term::{Borrows, Term};

use self::lane::Lane;
use self::run::Run;
use self::term::{Ids, Maybe, Read, Write};
use crate::component::Component;
use crate::id::EntityId;
use crate::tuples::for_each_tuple;

/// A type that says what to fetch from each entity. The trait is sealed.
///
/// | Term | Matches | Gives |
/// |---|---|---|
/// | [`EntityId`] | every entity | its id |
/// | `&T` | those with a `T` | the value |
/// | `&mut T` | those with a `T`, in a [`Draft`](crate::Draft) | the value, for writing |
/// | `Option<Q>` | every entity | what `Q` gives, if it matches |
/// | a tuple of 1 to 12 queries | those that all match | a tuple |
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a query",
    note = "a query is `EntityId`, `&T`, `&mut T`, an `Option` of a query, or a tuple of up to 12",
    note = "write `&T` for a component `T`, which must derive `Clone`, `Debug` and `PartialEq`"
)]
pub trait Query: Sealed {
    /// What the query gives for one entity.
    type Item<'w>: Send;

    #[doc(hidden)]
    type Term<'w>: Term<'w, Lane: Lane<Run: Run<Item = Self::Item<'w>>>>;
}

/// A [`Query`] without `&mut`, which can therefore run on a [`World`](crate::World).
///
/// ```
/// # let mut draft = stillframe::Draft::new();
/// draft.query_mut::<&mut u32>().for_each(|n| *n += 1);
/// ```
///
/// The same on a world does not compile:
///
/// ```compile_fail,E0277
/// # let world = stillframe::World::new();
/// world.query::<&mut u32>().for_each(|n| *n += 1);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a read-only query",
    note = "a world is immutable: for `&mut T`, call `query_mut` on a draft",
    note = "write `&T` for a component `T`, which must derive `Clone`, `Debug` and `PartialEq`",
    note = "for the entity's id, write `EntityId`, without `&`"
)]
pub trait ReadOnlyQuery: Query {}

pub trait Sealed {}

pub(crate) type BorrowsOf<'w, Q> = Borrows<'w, <<Q as Query>::Term<'w> as Term<'w>>::Writes>;
type LaneOf<'w, Q> = <<Q as Query>::Term<'w> as Term<'w>>::Lane;
type RunOf<'w, Q> = <LaneOf<'w, Q> as Lane>::Run;

impl Sealed for EntityId {}
impl ReadOnlyQuery for EntityId {}
impl Query for EntityId {
    type Item<'w> = EntityId;
    type Term<'w> = Ids<'w>;
}

impl<T: Component> Sealed for &T {}
impl<T: Component> ReadOnlyQuery for &T {}
impl<T: Component> Query for &T {
    type Item<'w> = &'w T;
    type Term<'w> = Read<'w, T>;
}

impl<T: Component> Sealed for &mut T {}
impl<T: Component> Query for &mut T {
    type Item<'w> = &'w mut T;
    type Term<'w> = Write<'w, T>;
}

impl<Q: Query> Sealed for Option<Q> {}
impl<Q: ReadOnlyQuery> ReadOnlyQuery for Option<Q> {}
impl<Q: Query> Query for Option<Q> {
    type Item<'w> = Option<Q::Item<'w>>;
    type Term<'w> = Maybe<Q::Term<'w>>;
}

macro_rules! query {
    ($($Q:ident $_q:ident),+) => {
        impl<$($Q: Query),+> Sealed for ($($Q,)+) {}
        impl<$($Q: ReadOnlyQuery),+> ReadOnlyQuery for ($($Q,)+) {}
        impl<$($Q: Query),+> Query for ($($Q,)+) {
            type Item<'w> = ($($Q::Item<'w>,)+);
            type Term<'w> = ($($Q::Term<'w>,)+);
        }
    };
}

for_each_tuple!(query);
