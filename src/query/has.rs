//! The term that tells whether an entity has a type, in each phase of a query.

use std::ops::Range;

use super::lane::Lane;
use super::run::Run;
use super::term::{ANYWHERE, Access, Borrows, Read, Term};
use crate::component::Component;
use crate::id::{Key, PAGE_LEN};
use crate::state::{Columns, Writes};
use crate::storage::Mask;

/// The term of `Has<T>`.
pub struct Presence<'w, T>(Read<'w, T>);

impl<'w, T: Component> Term<'w> for Presence<'w, T> {
    type Page = Mask;
    type Lane = Mask;
    type Writes = ();

    const REQUIRES_VALUE: bool = false;

    #[inline]
    fn accesses(visit: &mut impl FnMut(Access)) {
        Read::<T>::accesses(visit);
    }

    fn writes(_: &Columns) {}

    #[inline]
    fn new(source: &mut Borrows<'w, impl Writes<'w>>) -> Self {
        Self(Read::new(source))
    }

    #[inline]
    fn seek(&mut self, number: u64) -> Range<u64> {
        self.0.seek(number);
        ANYWHERE
    }

    #[inline]
    fn mask(&self, _: u64) -> Mask {
        Mask::FULL
    }

    #[inline]
    fn take(&mut self, number: u64, _: Mask) -> Mask {
        self.0.mask(number)
    }

    #[inline]
    fn open(page: Mask) -> Mask {
        page
    }

    #[inline]
    fn find(source: &mut Borrows<'w, impl Writes<'w>>, key: Key) -> Option<Mask> {
        Some(Read::<T>::find(source, key).map_or(Mask::EMPTY, |_| Mask::FULL))
    }

    #[inline]
    fn item(page: Mask, offset: usize) -> bool {
        page.contains(offset)
    }
}

impl Lane for Mask {
    type Run = MaskRun;
    type Tables = ();

    const IS_INLINE: bool = true;

    #[inline]
    fn whole(mut self) -> MaskRun {
        self.run(0, PAGE_LEN)
    }

    #[inline]
    fn run(&mut self, start: usize, len: usize) -> MaskRun {
        MaskRun { mask: *self, offsets: start..start + len }
    }

    #[inline]
    fn single(&mut self, offset: usize) -> bool {
        self.contains(offset)
    }

    fn fill_tables(&self, (): &mut ()) {}

    #[inline(always)]
    fn listed(&mut self, offset: usize, (): &()) -> MaskRun {
        self.run(offset, 1)
    }
}

#[derive(Default)]
pub struct MaskRun {
    mask: Mask,
    offsets: Range<usize>,
}

impl Run for MaskRun {
    type Item = bool;
    type Zipped = Range<usize>;
    type Aside = Mask;
    type Loan = ();

    const WIDTH: usize = size_of::<bool>();

    #[inline]
    fn len(&self) -> usize {
        self.offsets.len()
    }

    #[inline]
    fn split_off(&mut self, len: usize) -> Self {
        self.offsets.start += len;
        self.mask.run(self.offsets.start - len, len)
    }

    #[inline(always)]
    fn into_parts(self) -> (Range<usize>, Mask) {
        (self.offsets, self.mask)
    }

    #[inline(always)]
    fn item(offset: usize, mask: &mut Mask) -> bool {
        mask.contains(offset)
    }

    fn lend(&mut self) {}
    fn restore(&mut self, (): ()) {}
}
