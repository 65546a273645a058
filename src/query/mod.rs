//! Queries: which types they are written with, and how they run.
//!
//! A [`Term`] walks its column and yields the blocks that match. As a rule, a block that is
//! [`Opened`] is cut into [`Run`]s of consecutive entities: plain slices. If its matches are
//! scattered, or its values do not lie in one list, it is visited page by page instead. Such a page
//! is a [`Lane`], which is cut into shorter runs, or whose matches are listed and taken one by one.
//!
//! To add a term, implement [`Term`] in a file beside `has.rs`, with the other three traits if no
//! existing types fit. Here, implement `Sealed`, [`Query`] and, unless the term writes,
//! [`ReadOnlyQuery`], and list the term in the docs and the diagnostic of [`Query`]. Then export it
//! from `lib.rs`. A filter such as `with` is not a term: see `join.rs`.

mod any_of;
mod has;
mod iter;
mod join;
mod lane;
mod lookup;
mod matches;
mod opened;
#[cfg(feature = "rayon")]
mod parallel;
mod run;
mod several;
mod slices;
mod term;

use std::marker::PhantomData;

pub use iter::QueryIter;
pub(crate) use lookup::{one, pair};
#[cfg(feature = "rayon")]
pub use parallel::ParQueryIter;
pub use slices::SliceQuery;
pub(crate) use term::{Borrows, Term};

use self::any_of::Union;
use self::has::Presence;
use self::lane::Lane;
use self::opened::Opened;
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
/// | [`Has<T>`] | every entity | whether it has a `T` |
/// | [`AnyOf<(A, B)>`](AnyOf) | those that any of the queries matches | a tuple of `Option`s |
/// | a tuple of 1 to 12 queries | those that all match | a tuple |
///
/// ```
/// use stillframe::EntityId;
///
/// # let mut draft = stillframe::Draft::new();
/// let ship = draft.spawn((0.0_f32, 2_u8));
/// for (id, x, speed) in draft.query_mut::<(EntityId, &mut f32, Option<&u8>)>() {
///     *x += f32::from(*speed.unwrap_or(&1));
///     assert_eq!((id, *x), (ship, 2.0));
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a query",
    note = "a query is `EntityId`, `&T`, `&mut T`, `Has<T>`, an `Option` of a query, or a tuple of up to 12, which may be in an `AnyOf`",
    note = "write `&T` for a component `T`, which must derive `Clone`, `Debug` and `PartialEq`"
)]
pub trait Query: Sealed {
    /// What the query gives for one entity.
    type Item<'w>: Send;

    #[doc(hidden)]
    type Term<'w>: Term<'w, Opened: Opened<Lane: Lane<Run: Run<Item = Self::Item<'w>>>>>;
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

/// A [`Query`] that gives whether an entity has a `T`. It counts as reading `T`, so the same query
/// cannot write that.
///
/// ```
/// use stillframe::{Draft, Has};
///
/// let mut draft = Draft::new();
/// draft.spawn_batch([(10_u32,), (20_u32,)]);
/// draft.spawn((30_u32, "armoured"));
/// for (hull, is_armoured) in draft.query_mut::<(&mut u32, Has<&str>)>() {
///     *hull -= if is_armoured { 1 } else { 5 };
/// }
/// assert!(draft.query::<&u32>().eq(&[5, 15, 29]));
/// ```
#[derive(Debug)]
pub struct Has<T>(PhantomData<fn() -> T>);

/// A [`Query`] for the entities that match at least one in a tuple of queries. It gives an `Option`
/// for each. Unlike a tuple of `Option`s, it takes no time for the entities that match none.
///
/// ```
/// use stillframe::{AnyOf, Draft};
///
/// let mut draft = Draft::new();
/// draft.spawn((1_u32,));
/// draft.spawn(("neither",));
/// draft.spawn(('c',));
/// assert!(draft.query::<AnyOf<(&u32, &char)>>().eq([(Some(&1), None), (None, Some(&'c'))]));
/// ```
#[derive(Debug)]
pub struct AnyOf<T>(PhantomData<fn() -> T>);

pub trait Sealed {}

pub(crate) type BorrowsOf<'w, Q> = Borrows<'w, <<Q as Query>::Term<'w> as Term<'w>>::Writes>;
type OpenedOf<'w, Q> = <<Q as Query>::Term<'w> as Term<'w>>::Opened;
type LaneOf<'w, Q> = <OpenedOf<'w, Q> as Opened>::Lane;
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

impl<T: Component> Sealed for Has<T> {}
impl<T: Component> ReadOnlyQuery for Has<T> {}
impl<T: Component> Query for Has<T> {
    type Item<'w> = bool;
    type Term<'w> = Presence<'w, T>;
}

macro_rules! query {
    ($($Q:ident $_q:ident),+) => {
        impl<$($Q: Query),+> Sealed for ($($Q,)+) {}
        impl<$($Q: ReadOnlyQuery),+> ReadOnlyQuery for ($($Q,)+) {}
        impl<$($Q: Query),+> Query for ($($Q,)+) {
            type Item<'w> = ($($Q::Item<'w>,)+);
            type Term<'w> = ($($Q::Term<'w>,)+);
        }

        impl<$($Q: Query),+> Sealed for AnyOf<($($Q,)+)> {}
        impl<$($Q: ReadOnlyQuery),+> ReadOnlyQuery for AnyOf<($($Q,)+)> {}
        impl<$($Q: Query),+> Query for AnyOf<($($Q,)+)> {
            type Item<'w> = ($(Option<$Q::Item<'w>>,)+);
            type Term<'w> = Union<($(Maybe<$Q::Term<'w>>,)+)>;
        }
    };
}

for_each_tuple!(query);
