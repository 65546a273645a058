//! The last stage of a query: the items of consecutive entities.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use crate::component::Component;
use crate::id::{EntityId, Key};
use crate::storage::{Page, Slice, SliceMut, is_inline};
use crate::tuples::for_each_tuple;

/// An iterator over consecutive entities. It is a trait of its own so that tuples can be one.
pub trait Run: Send + Sync + Sized {
    type Item: Send;

    fn empty() -> Self;
    fn len(&self) -> usize;
    fn next(&mut self) -> Option<Self::Item>;

    #[inline]
    fn fold<B>(mut self, mut acc: B, f: &mut impl FnMut(B, Self::Item) -> B) -> B {
        while let Some(item) = self.next() {
            acc = f(acc, item);
        }
        acc
    }
}

/// A run of component values.
pub trait Values: Run {
    /// Drops `skip` values from the front, and returns the next `len`.
    fn split_off(&mut self, skip: usize, len: usize) -> Self;
}

impl<'w, T: Component> Run for Slice<'w, T> {
    type Item = &'w T;

    #[inline]
    fn empty() -> Self {
        Self { inline: &[], boxed: &[] }
    }

    #[inline]
    fn len(&self) -> usize {
        if const { is_inline::<T>() } { self.inline.len() } else { self.boxed.len() }
    }

    #[inline]
    fn next(&mut self) -> Option<&'w T> {
        if const { is_inline::<T>() } {
            self.inline.split_off_first()
        } else {
            self.boxed.split_off_first().map(|value| &**value)
        }
    }
}

impl<T: Component> Values for Slice<'_, T> {
    #[inline]
    fn split_off(&mut self, skip: usize, len: usize) -> Self {
        let mut front = Self::empty();
        if const { is_inline::<T>() } {
            (front.inline, self.inline) = self.inline[skip..].split_at(len);
        } else {
            (front.boxed, self.boxed) = self.boxed[skip..].split_at(len);
        }
        front
    }
}

impl<'w, T: Component> Run for SliceMut<'w, T> {
    type Item = &'w mut T;

    #[inline]
    fn empty() -> Self {
        Self { inline: &mut [], boxed: &mut [] }
    }

    #[inline]
    fn len(&self) -> usize {
        if const { is_inline::<T>() } { self.inline.len() } else { self.boxed.len() }
    }

    #[inline]
    fn next(&mut self) -> Option<&'w mut T> {
        if const { is_inline::<T>() } {
            self.inline.split_off_first_mut()
        } else {
            self.boxed.split_off_first_mut().map(Arc::make_mut)
        }
    }
}

impl<T: Component> Values for SliceMut<'_, T> {
    #[inline]
    fn split_off(&mut self, skip: usize, len: usize) -> Self {
        let mut front = Self::empty();
        if const { is_inline::<T>() } {
            (front.inline, self.inline) = mem::take(&mut self.inline)[skip..].split_at_mut(len);
        } else {
            (front.boxed, self.boxed) = mem::take(&mut self.boxed)[skip..].split_at_mut(len);
        }
        front
    }
}

pub struct IdRun<'w> {
    pub number: u64,
    pub slots: Range<usize>,
    pub generations: Option<&'w Page<u32>>,
}

impl Run for IdRun<'_> {
    type Item = EntityId;

    #[inline]
    fn empty() -> Self {
        Self { number: 0, slots: 0..0, generations: None }
    }

    #[inline]
    fn len(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    fn next(&mut self) -> Option<EntityId> {
        let slot = self.slots.next()?;
        let generation = self.generations.and_then(|page| page.get(slot));
        Some(Key::new(self.number, slot).id(generation.copied().unwrap_or(0)))
    }
}

pub enum MaybeRun<R> {
    Present(R),
    /// So many entities without a match.
    Absent(usize),
}

impl<R: Run> Run for MaybeRun<R> {
    type Item = Option<R::Item>;

    #[inline]
    fn empty() -> Self {
        Self::Absent(0)
    }

    #[inline]
    fn len(&self) -> usize {
        match self {
            Self::Present(run) => run.len(),
            Self::Absent(len) => *len,
        }
    }

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::Present(run) => run.next().map(Some),
            Self::Absent(len) => {
                *len = len.checked_sub(1)?;
                Some(None)
            }
        }
    }
}

macro_rules! run {
    ($($R:ident $r:ident),+) => {
        impl<$($R: Run),+> Run for ($($R,)+) {
            type Item = ($($R::Item,)+);

            #[inline]
            fn empty() -> Self {
                ($($R::empty(),)+)
            }

            #[inline]
            fn len(&self) -> usize {
                self.0.len()
            }

            #[inline]
            fn next(&mut self) -> Option<Self::Item> {
                let ($($r,)+) = self;
                Some(($($r.next()?,)+))
            }
        }
    };
}

for_each_tuple!(run);
