//! The last stage of a query: the items of consecutive entities.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use crate::component::Component;
use crate::id::{EntityId, Key};
use crate::storage::{Page, Slice, SliceMut, is_inline};
use crate::tuples::for_each_tuple;

/// Items that `fold` visits in one loop of fixed length. The compiler unrolls that, and can then
/// fill its vectors across entities even with a three-float component.
const BLOCK: usize = 8;

/// An iterator over consecutive entities. It is a trait of its own so that tuples can be one.
pub trait Run: Send + Sync + Sized {
    type Item: Send;
    /// The run's slice of inline values, if it has one. See [`lend`](Self::lend).
    type Loan;

    fn empty() -> Self;
    fn len(&self) -> usize;
    fn next(&mut self) -> Option<Self::Item>;

    /// Drops `skip` items from the front, and returns the next `len`.
    fn split_off(&mut self, skip: usize, len: usize) -> Self;

    /// Takes the slice out, to be passed as an argument of its own. Only of arguments does the
    /// compiler assume that they do not overlap, and without that it cannot vectorise.
    fn lend(&mut self) -> Self::Loan;
    fn restore(&mut self, loan: Self::Loan);

    #[inline]
    fn fold<B>(self, acc: B, f: &mut impl FnMut(B, Self::Item) -> B) -> B {
        fold_in_blocks(self, acc, f)
    }
}

#[inline(always)]
fn fold_in_blocks<R: Run, B>(mut run: R, mut acc: B, f: &mut impl FnMut(B, R::Item) -> B) -> B {
    let mut run = run.split_off(0, run.len());
    while run.len() >= BLOCK {
        let mut block = run.split_off(0, BLOCK);
        for _ in 0..BLOCK {
            acc = f(acc, block.next().expect("a block is whole"));
        }
    }
    while let Some(item) = run.next() {
        acc = f(acc, item);
    }
    acc
}

impl<'w, T: Component> Run for Slice<'w, T> {
    type Item = &'w T;
    type Loan = &'w [T];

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

    #[inline]
    fn lend(&mut self) -> &'w [T] {
        self.inline
    }

    #[inline]
    fn restore(&mut self, loan: &'w [T]) {
        self.inline = loan;
    }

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
    type Loan = &'w mut [T];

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

    #[inline]
    fn lend(&mut self) -> &'w mut [T] {
        mem::take(&mut self.inline)
    }

    #[inline]
    fn restore(&mut self, loan: &'w mut [T]) {
        self.inline = loan;
    }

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
    type Loan = ();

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

    #[inline]
    fn split_off(&mut self, skip: usize, len: usize) -> Self {
        let start = self.slots.start + skip;
        self.slots.start = start + len;
        Self { slots: start..start + len, ..*self }
    }

    fn lend(&mut self) {}
    fn restore(&mut self, (): ()) {}
}

pub enum MaybeRun<R> {
    Present(R),
    /// So many entities without a match.
    Absent(usize),
}

impl<R: Run> Run for MaybeRun<R> {
    type Item = Option<R::Item>;
    type Loan = ();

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

    #[inline]
    fn split_off(&mut self, skip: usize, len: usize) -> Self {
        match self {
            Self::Present(run) => Self::Present(run.split_off(skip, len)),
            Self::Absent(left) => {
                *left -= skip + len;
                Self::Absent(len)
            }
        }
    }

    fn lend(&mut self) {}
    fn restore(&mut self, (): ()) {}
}

macro_rules! run {
    ($($R:ident $r:ident),+) => {
        impl<$($R: Run),+> Run for ($($R,)+) {
            type Item = ($($R::Item,)+);
            type Loan = ();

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

            #[inline]
            fn split_off(&mut self, skip: usize, len: usize) -> Self {
                let ($($r,)+) = self;
                ($($r.split_off(skip, len),)+)
            }

            fn lend(&mut self) {}
            fn restore(&mut self, (): ()) {}

            #[inline]
            fn fold<Acc>(mut self, acc: Acc, visit: &mut impl FnMut(Acc, Self::Item) -> Acc) -> Acc {
                #[inline(never)]
                #[allow(non_snake_case, clippy::too_many_arguments)]
                fn apart<$($R: Run,)+ Acc>(
                    $($r: $R::Loan,)+
                    mut run: ($($R,)+),
                    acc: Acc,
                    visit: &mut impl FnMut(Acc, ($($R::Item,)+)) -> Acc,
                ) -> Acc {
                    let ($($R,)+) = &mut run;
                    $($R.restore($r);)+
                    fold_in_blocks(run, acc, visit)
                }

                let ($($r,)+) = &mut self;
                apart($($r.lend(),)+ self, acc, visit)
            }
        }
    };
}

for_each_tuple!(run);
