//! The term that matches where any of several does.

use std::any::TypeId;

use super::term::{Access, Borrows, ItemIn, Maybe, Term};
use crate::id::Key;
use crate::state::{Columns, Writes};
use crate::storage::{BlockMask, END, MaskCursor};
use crate::tuples::for_each_tuple;

/// The term of `AnyOf`. It fetches what a tuple of optional terms does, and only matches less.
pub struct Union<T>(T);

/// A tuple of optional terms, seen as alternatives.
pub trait Alternatives<'w>: Term<'w> {
    const EACH_REQUIRES_VALUE: bool;

    /// Like `seek` and `restrict`, for the keys that any of the inner terms matches.
    fn seek_any(&mut self, number: u64) -> u64;
    fn restrict_to_any(&self, keys: &mut BlockMask);
    fn has_any(block: &Self::Block) -> bool;
}

impl<'w, T: Alternatives<'w>> Term<'w> for Union<T> {
    type Block = T::Block;
    type Opened = T::Opened;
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
    fn seek(&mut self, number: u64) -> u64 {
        self.0.seek_any(number)
    }

    #[inline]
    fn restrict(&self, keys: &mut BlockMask) {
        self.0.restrict_to_any(keys);
    }

    #[inline]
    fn written(&mut self, component: TypeId) -> Option<&mut dyn MaskCursor> {
        self.0.written(component)
    }

    #[inline]
    fn take(&mut self, wanted: &BlockMask) -> Self::Block {
        self.0.take(wanted)
    }

    #[inline]
    fn open(block: Self::Block, wanted: &BlockMask) -> Self::Opened {
        T::open(block, wanted)
    }

    #[inline]
    fn find(source: &mut Borrows<'w, impl Writes<'w>>, key: Key) -> Option<Self::Block> {
        T::find(source, key).filter(T::has_any)
    }

    #[inline]
    fn item(block: Self::Block, key: Key) -> ItemIn<Self::Opened> {
        T::item(block, key)
    }
}

macro_rules! alternatives {
    ($($T:ident $t:ident),+) => {
        impl<'w, $($T: Term<'w>),+> Alternatives<'w> for ($(Maybe<$T>,)+) {
            const EACH_REQUIRES_VALUE: bool = $($T::REQUIRES_VALUE)&&+;

            #[inline]
            fn seek_any(&mut self, number: u64) -> u64 {
                let ($($t,)+) = self;
                END$(.min($t.seek_inner(number)))+
            }

            #[inline]
            fn restrict_to_any(&self, keys: &mut BlockMask) {
                let ($($t,)+) = self;
                let wanted = keys.clone();
                keys.clear();
                $(if $t.is_near {
                    let mut present = wanted.clone();
                    $t.term.restrict(&mut present);
                    keys.add(&present);
                })+
            }

            #[inline]
            fn has_any(($($t,)+): &Self::Block) -> bool {
                $($t.is_some())||+
            }
        }
    };
}

for_each_tuple!(alternatives);
