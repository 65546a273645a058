//! The term that matches where any of several does.

use std::any::TypeId;
use std::ops::Range;

use super::lane::ItemOf;
use super::term::{Access, Borrows, Maybe, Term};
use crate::id::Key;
use crate::state::{Columns, Writes};
use crate::storage::{END, Mask, Masks};
use crate::tuples::for_each_tuple;

/// The term of `AnyOf`. It fetches what a tuple of optional terms does, and only matches less.
pub struct Union<T>(T);

/// A tuple of optional terms, seen as alternatives.
pub trait Alternatives<'w>: Term<'w> {
    const EACH_REQUIRES_VALUE: bool;

    /// Returns the span that begins first. No other twig begins and ends within it unseen, since a
    /// column has at most one twig where the largest would lie.
    fn seek_any(&mut self, number: u64) -> Range<u64>;
    fn mask_of_any(&self, number: u64) -> Mask;
    fn has_any(page: &Self::Page) -> bool;
}

impl<'w, T: Alternatives<'w>> Term<'w> for Union<T> {
    type Page = T::Page;
    type Lane = T::Lane;
    type Writes = T::Writes;

    const REQUIRES_VALUE: bool = T::EACH_REQUIRES_VALUE;

    #[inline]
    fn accesses(visit: &mut impl FnMut(Access)) {
        T::accesses(visit);
    }

    #[inline]
    fn writes(columns: &Columns) -> Self::Writes {
        T::writes(columns)
    }

    #[inline]
    fn new(source: &mut Borrows<'w, impl Writes<'w>>) -> Self {
        Self(T::new(source))
    }

    #[inline]
    fn seek(&mut self, number: u64) -> Range<u64> {
        self.0.seek_any(number)
    }

    #[inline]
    fn mask(&self, number: u64) -> Mask {
        self.0.mask_of_any(number)
    }

    #[inline]
    fn written(&mut self, component: TypeId) -> Option<&mut dyn Masks> {
        self.0.written(component)
    }

    #[inline]
    fn take(&mut self, number: u64, wanted: Mask) -> Self::Page {
        self.0.take(number, wanted)
    }

    #[inline]
    fn open(page: Self::Page) -> Self::Lane {
        T::open(page)
    }

    #[inline]
    fn find(source: &mut Borrows<'w, impl Writes<'w>>, key: Key) -> Option<Self::Page> {
        T::find(source, key).filter(T::has_any)
    }

    #[inline]
    fn item(page: Self::Page, offset: usize) -> ItemOf<Self::Lane> {
        T::item(page, offset)
    }
}

#[inline]
fn earlier(a: Range<u64>, b: Range<u64>) -> Range<u64> {
    if b.start < a.start { b } else { a }
}

macro_rules! alternatives {
    ($($T:ident $t:ident),+) => {
        impl<'w, $($T: Term<'w>),+> Alternatives<'w> for ($(Maybe<$T>,)+) {
            const EACH_REQUIRES_VALUE: bool = $($T::REQUIRES_VALUE)&&+;

            #[inline]
            fn seek_any(&mut self, number: u64) -> Range<u64> {
                let (($($t,)+), mut span) = (self, END);
                $(span = earlier(span, $t.0.seek(number));)+
                span
            }

            #[inline]
            fn mask_of_any(&self, number: u64) -> Mask {
                let ($($t,)+) = self;
                $($t.0.mask(number))|+
            }

            #[inline]
            fn has_any(($($t,)+): &Self::Page) -> bool {
                $($t.is_some())||+
            }
        }
    };
}

for_each_tuple!(alternatives);
