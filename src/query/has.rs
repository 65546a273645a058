//! The term that tells whether an entity has a type, in each phase of a query.

use std::ops::Range;

use super::lane::Lane;
use super::opened::{Among, Opened};
use super::run::Run;
use super::term::{Access, Borrows, Maybe, Read, Term};
use crate::component::Component;
use crate::id::{Key, PAGE_LEN};
use crate::state::{Columns, Writes};
use crate::storage::{BlockMask, Mask};

/// The term of `Has<T>`.
pub struct Presence<'w, T>(Maybe<Read<'w, T>>);

impl<'w, T: Component> Term<'w> for Presence<'w, T> {
    type Block = Option<Among>;
    type Opened = Option<Among>;
    type Writes = ();

    const REQUIRES_VALUE: bool = false;

    #[inline]
    fn accesses(visit: &mut impl FnMut(Access)) {
        Read::<T>::accesses(visit);
    }

    fn writes(_: &Columns) {}

    #[inline]
    fn new(source: &mut Borrows<'w, impl Writes<'w>>) -> Self {
        Self(Maybe::new(source))
    }

    #[inline]
    fn seek(&mut self, number: u64) -> u64 {
        self.0.seek(number)
    }

    #[inline]
    fn restrict(&self, _: &mut BlockMask) {}

    #[inline]
    fn take(&mut self, wanted: &BlockMask) -> Option<Among> {
        self.0.among(wanted)
    }

    #[inline]
    fn open(block: Option<Among>, _: &BlockMask) -> Option<Among> {
        block
    }

    #[inline]
    fn find(source: &mut Borrows<'w, impl Writes<'w>>, key: Key) -> Option<Option<Among>> {
        Some(Read::<T>::find(source, key).map(|_| Among::All))
    }

    #[inline]
    fn item(block: Option<Among>, _: Key) -> bool {
        block.is_some()
    }
}

/// The matches of a block that have the type.
impl Opened for Option<Among> {
    type Lane = Mask;

    #[inline]
    fn has_long_runs(&self) -> bool {
        !matches!(self, Some(Among::Some(_)))
    }

    #[inline]
    fn run(&mut self, first: Key, len: usize) -> MaskRun {
        // All matches of the block give the same answer, so any offset will do.
        self.page(first.page()).run(0, len)
    }

    #[inline]
    fn page(&mut self, number: u64) -> Mask {
        self.as_ref().map_or(Mask::EMPTY, |among| among.page(number))
    }
}

/// The offsets of a page that have the type.
impl Lane for Mask {
    type Run = MaskRun;
    type Tables = ();

    const IS_INLINE: bool = true;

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
        mask.contains(offset % PAGE_LEN)
    }

    fn lend(&mut self) {}
    fn restore(&mut self, (): ()) {}
}
