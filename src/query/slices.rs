//! A query as plain slices.

use std::{iter, slice};

use super::run::Run;
use super::{Query, QueryIter, RunOf};
use crate::component::Component;
use crate::storage::is_inline;
use crate::tuples::for_each_tuple;

/// A [`Query`] whose items lie side by side in memory. The trait is sealed.
///
/// Its terms are `&T` and `&mut T` for a `Copy` type of at most 512 bytes, and options and tuples
/// of those. A larger type fails in `cargo build`, though not in `cargo check`.
///
/// ```
/// stillframe::World::new().query::<&[u8; 512]>().slices().count();
/// ```
///
/// ```compile_fail,E0080
/// stillframe::World::new().query::<&[u8; 513]>().slices().count();
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be fetched as slices",
    note = "slices take `&T` and `&mut T` where `T: Copy`, and options and tuples of those"
)]
pub trait SliceQuery: Query {
    /// What the query gives for consecutive entities: `&[T]` for `&T`, and so on.
    type Slices<'w>;

    #[doc(hidden)]
    fn slices<'w>(run: RunOf<'w, Self>) -> Self::Slices<'w>;

    #[doc(hidden)]
    fn slices_of_one<'w>(item: Self::Item<'w>) -> Self::Slices<'w>;
}

impl<'w, Q: SliceQuery> QueryIter<'w, Q> {
    /// The remaining items as slices, for SIMD kernels and GPU uploads. O(1) each.
    ///
    /// The slices of one item have the same length, which is at most 4,096 and never 0. They end
    /// where an entity does not match, so do not rely on where they are cut.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// draft.spawn_batch((0..1000).map(|n| ([n as f32; 3],)));
    /// let mut vertices = Vec::new();
    /// for positions in draft.query::<&[f32; 3]>().slices() {
    ///     vertices.extend_from_slice(positions.as_flattened());
    /// }
    /// assert_eq!(vertices.len(), 3000);
    /// ```
    #[inline]
    pub fn slices(self) -> impl Iterator<Item = Q::Slices<'w>> {
        let (started, mut rest) = self.into_parts();
        let later = iter::from_fn(move || {
            let whole = if rest.page.is_empty() { rest.open_next()? } else { None };
            Some(whole.unwrap_or_else(|| rest.page.next_run()))
        });
        started.map(Q::slices_of_one).chain(later.map(Q::slices))
    }
}

const fn assert_inline<T>() {
    assert!(is_inline::<T>(), "a type of over 512 bytes is stored value by value, not in slices");
}

impl<T: Component + Copy> SliceQuery for &T {
    type Slices<'w> = &'w [T];

    #[inline]
    fn slices<'w>(run: RunOf<'w, Self>) -> &'w [T] {
        const { assert_inline::<T>() };
        run
    }

    fn slices_of_one<'w>(item: Self::Item<'w>) -> Self::Slices<'w> {
        slice::from_ref(item)
    }
}

impl<T: Component + Copy> SliceQuery for &mut T {
    type Slices<'w> = &'w mut [T];

    #[inline]
    fn slices<'w>(run: RunOf<'w, Self>) -> &'w mut [T] {
        const { assert_inline::<T>() };
        run
    }

    fn slices_of_one<'w>(item: Self::Item<'w>) -> Self::Slices<'w> {
        slice::from_mut(item)
    }
}

impl<Q: SliceQuery> SliceQuery for Option<Q> {
    type Slices<'w> = Option<Q::Slices<'w>>;

    #[inline]
    fn slices<'w>(run: RunOf<'w, Self>) -> Self::Slices<'w> {
        (run.inner.len() > 0).then(|| Q::slices(run.inner))
    }

    fn slices_of_one<'w>(item: Self::Item<'w>) -> Self::Slices<'w> {
        item.map(Q::slices_of_one)
    }
}

macro_rules! slice_query {
    ($($Q:ident $q:ident),+) => {
        impl<$($Q: SliceQuery),+> SliceQuery for ($($Q,)+) {
            type Slices<'w> = ($($Q::Slices<'w>,)+);

            #[inline]
            fn slices<'w>(($($q,)+): RunOf<'w, Self>) -> Self::Slices<'w> {
                ($($Q::slices($q),)+)
            }

            fn slices_of_one<'w>(($($q,)+): Self::Item<'w>) -> Self::Slices<'w> {
                ($($Q::slices_of_one($q),)+)
            }
        }
    };
}

for_each_tuple!(slice_query);
