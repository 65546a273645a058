//! The last phase of a query: the inline values of consecutive entities, as plain slices.

use std::iter::Zip;
use std::mem;
use std::ops::Range;
use std::slice::{Iter, IterMut};

use crate::component::Component;
use crate::id::{EntityId, IdSequence, Key};
use crate::tuples::for_each_tuple;

/// What the terms of a query hold for some consecutive entities.
pub trait Run: Default + Send + Sync {
    type Item: Send;
    /// A slice iterator, a range, or a `Zip` of those. The standard library steps through such a
    /// `Zip` with one counter and no bounds checks, which safe code can get in no other way.
    type Zipped: ExactSizeIterator + Send + Sync;
    /// What else it takes to make the items.
    type Aside: Send + Sync;
    /// The run's slice, if it is one. See [`lend`](Self::lend).
    type Loan;

    /// The bytes of the largest value.
    const WIDTH: usize;

    fn len(&self) -> usize;

    /// Takes the first `len` items.
    fn split_off(&mut self, len: usize) -> Self;

    fn into_parts(self) -> (Self::Zipped, Self::Aside);
    fn item(zipped: <Self::Zipped as Iterator>::Item, aside: &mut Self::Aside) -> Self::Item;

    /// Takes the slice out, to be passed as an argument of its own. Only of arguments does the
    /// compiler assume that they do not overlap, and without that it cannot vectorise.
    fn lend(&mut self) -> Self::Loan;
    fn restore(&mut self, loan: Self::Loan);

    #[inline(always)]
    fn items(self) -> Items<Self> {
        let (zipped, aside) = self.into_parts();
        Items { zipped: zipped.zip(0..usize::MAX), aside }
    }

    #[inline]
    fn fold<B>(self, acc: B, f: &mut impl FnMut(B, Self::Item) -> B) -> B {
        fold_in_blocks(self, acc, f)
    }
}

/// The items of a run.
pub struct Items<R: Run> {
    /// A lone slice iterator would test its pointer for null at each step. In a `Zip` it does not.
    zipped: Zip<R::Zipped, Range<usize>>,
    aside: R::Aside,
}

impl<R: Run> Items<R> {
    #[inline]
    pub fn len(&self) -> usize {
        self.zipped.len()
    }
}

impl<R: Run> Iterator for Items<R> {
    type Item = R::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<R::Item> {
        Some(R::item(self.zipped.next()?.0, &mut self.aside))
    }
}

/// The compiler unrolls a loop of fixed length, and can then fill its vectors across entities even
/// with a three-float component.
#[inline(always)]
fn fold_in_blocks<R: Run, B>(mut run: R, mut acc: B, f: &mut impl FnMut(B, R::Item) -> B) -> B {
    let block = if R::WIDTH <= 4 {
        32
    } else if R::WIDTH <= 8 {
        16
    } else {
        8
    };
    let mut run = run.split_off(run.len());
    while run.len() >= block {
        for item in run.split_off(block).items() {
            acc = f(acc, item);
        }
    }
    for item in run.items() {
        acc = f(acc, item);
    }
    acc
}

/// A slice is a run, whether it is shared or `mut`.
macro_rules! slice {
    ($Iter:ident, $split_at:ident, $iter:ident $(, $mut:tt)?) => {
        impl<'w, T: Component> Run for &'w $($mut)? [T] {
            type Item = &'w $($mut)? T;
            type Zipped = $Iter<'w, T>;
            type Aside = ();
            type Loan = Self;

            const WIDTH: usize = size_of::<T>();

            #[inline]
            fn len(&self) -> usize {
                <[T]>::len(self)
            }

            #[inline]
            fn split_off(&mut self, len: usize) -> Self {
                let front;
                (front, *self) = mem::take(self).$split_at(len);
                front
            }

            #[inline(always)]
            fn into_parts(self) -> (Self::Zipped, ()) {
                (self.$iter(), ())
            }

            #[inline(always)]
            fn item(value: Self::Item, (): &mut ()) -> Self::Item {
                value
            }

            #[inline]
            fn lend(&mut self) -> Self {
                mem::take(self)
            }

            #[inline]
            fn restore(&mut self, loan: Self) {
                *self = loan;
            }
        }
    };
}

slice!(Iter, split_at, iter);
slice!(IterMut, split_at_mut, iter_mut, mut);

/// The ids of consecutive occupants.
#[derive(Clone, Copy)]
pub struct IdRun<'w> {
    pub ids: IdSequence,
    pub generations: &'w [u32],
}

impl Default for IdRun<'_> {
    #[inline]
    fn default() -> Self {
        Self { ids: IdSequence::starting_at(Key(0)), generations: &[] }
    }
}

impl<'w> Run for IdRun<'w> {
    type Item = EntityId;
    type Zipped = Iter<'w, u32>;
    type Aside = IdSequence;
    type Loan = ();

    const WIDTH: usize = size_of::<EntityId>();

    #[inline]
    fn len(&self) -> usize {
        self.generations.len()
    }

    #[inline]
    fn split_off(&mut self, len: usize) -> Self {
        let front = Self { ids: self.ids, generations: Run::split_off(&mut self.generations, len) };
        self.ids.skip(len);
        front
    }

    #[inline(always)]
    fn into_parts(self) -> (Iter<'w, u32>, IdSequence) {
        (self.generations.iter(), self.ids)
    }

    #[inline(always)]
    fn item(generation: &u32, ids: &mut IdSequence) -> EntityId {
        ids.next(*generation)
    }

    fn lend(&mut self) {}
    fn restore(&mut self, (): ()) {}
}

/// Entities that all match an optional term, or of which none does.
#[derive(Default)]
pub struct MaybeRun<R> {
    pub len: usize,
    /// Empty if none does.
    pub inner: R,
}

impl<R: Run> Run for MaybeRun<R> {
    type Item = Option<R::Item>;
    type Zipped = Range<usize>;
    type Aside = Items<R>;
    type Loan = ();

    const WIDTH: usize = R::WIDTH;

    #[inline]
    fn len(&self) -> usize {
        self.len
    }

    #[inline]
    fn split_off(&mut self, len: usize) -> Self {
        self.len -= len;
        Self { len, inner: self.inner.split_off(len.min(self.inner.len())) }
    }

    #[inline(always)]
    fn into_parts(self) -> (Range<usize>, Items<R>) {
        (0..self.len, self.inner.items())
    }

    #[inline(always)]
    fn item(_: usize, inner: &mut Items<R>) -> Self::Item {
        inner.next()
    }

    fn lend(&mut self) {}
    fn restore(&mut self, (): ()) {}
}

/// Nests a list to the right: as the type of a `Zip`, as that `Zip`, and as a pattern of its item.
macro_rules! nest {
    ($_form:ident $last:tt) => { $last };
    (type $first:tt $($rest:tt)+) => { Zip<$first, nest!(type $($rest)+)> };
    (zip $first:tt $($rest:tt)+) => { $first.zip(nest!(zip $($rest)+)) };
    (pattern $first:tt $($rest:tt)+) => { ($first, nest!(pattern $($rest)+)) };
}

macro_rules! run {
    ($($R:ident $r:ident),+) => {
        #[allow(non_snake_case, unused_parens)]
        impl<$($R: Run),+> Run for ($($R,)+) {
            type Item = ($($R::Item,)+);
            type Zipped = nest!(type $(($R::Zipped))+);
            type Aside = ($($R::Aside,)+);
            type Loan = ();

            const WIDTH: usize = {
                let mut width = 0;
                $(if $R::WIDTH > width { width = $R::WIDTH })+
                width
            };

            #[inline]
            fn len(&self) -> usize {
                self.0.len()
            }

            #[inline]
            fn split_off(&mut self, len: usize) -> Self {
                let ($($r,)+) = self;
                ($($r.split_off(len),)+)
            }

            #[inline(always)]
            fn into_parts(self) -> (Self::Zipped, Self::Aside) {
                let ($($r,)+) = self;
                $(let ($r, $R) = $r.into_parts();)+
                (nest!(zip $($r)+), ($($R,)+))
            }

            #[inline(always)]
            fn item(
                nest!(pattern $($r)+): <Self::Zipped as Iterator>::Item,
                ($($R,)+): &mut Self::Aside,
            ) -> Self::Item {
                ($(<$R>::item($r, $R),)+)
            }

            fn lend(&mut self) {}
            fn restore(&mut self, (): ()) {}

            #[inline]
            fn fold<Acc>(mut self, acc: Acc, visit: &mut impl FnMut(Acc, Self::Item) -> Acc) -> Acc {
                #[inline(never)]
                #[allow(clippy::too_many_arguments)]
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
