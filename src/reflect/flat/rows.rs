//! The values of one page, word by word.

use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::lanes::{Lanes, MAX_WORDS};
use super::reread::Reread;
use super::walk::{Fed, Kind, Result, Shape, Sink, Stop, mix};
use crate::id::{GENERATION_BITS, PAGE_LEN};
use crate::storage::Mask;

/// A value with more options, variants and lengths has no row.
const MAX_CHOICES: usize = 32;

/// The words and shapes of some values of a page.
pub struct Rows {
    pub lanes: Lanes,
    /// Those whose shape is not that of the row before.
    starts: Mask,
    /// For each of those, its shape and how many words it has.
    shapes: [(Shape, usize); PAGE_LEN],
    /// Those that have no row: they hold text, or are too long.
    pub unfit: Mask,
    /// Those that were not seen to come back from their words. Only a full decoding can tell.
    pub unproven: Mask,
}

struct Row<'a> {
    lanes: &'a mut Lanes,
    offset: usize,
    len: usize,
    choices: &'a mut [u32; MAX_CHOICES],
    chosen: usize,
    has_skipped: bool,
}

struct Open {
    /// Which choice is its length.
    choice: usize,
    shape: Shape,
}

impl Rows {
    pub fn new() -> Box<Self> {
        let lanes = [[0; PAGE_LEN]; _];
        let shapes = [(0, 0); PAGE_LEN];
        let [starts, unfit, unproven] = [Mask::EMPTY; 3];
        Box::new(Self { lanes, starts, shapes, unfit, unproven })
    }

    /// Ranges of offsets whose rows have one shape, and so many words. Each begins with a row.
    pub fn stretches(&self) -> impl Iterator<Item = (Range<usize>, (Shape, usize))> {
        let ends = self.starts.offsets().skip(1).chain([PAGE_LEN]);
        self.starts.offsets().zip(ends).map(|(start, end)| (start..end, self.shapes[start]))
    }

    /// Takes these values by their ascending offsets, and forgets the earlier ones.
    #[inline(always)]
    pub fn fill<'a, T: Serialize + DeserializeOwned + PartialEq + 'a>(
        &mut self,
        values: impl Iterator<Item = (usize, &'a T)>,
        depth: usize,
    ) {
        [self.starts, self.unfit, self.unproven] = [Mask::EMPTY; 3];
        let choices = &mut [0; MAX_CHOICES];
        let mut last = None;
        for (offset, value) in values {
            let lanes = &mut self.lanes;
            let offset = offset % PAGE_LEN;
            let mut fed =
                Fed::new(Row { lanes, offset, len: 0, choices, chosen: 0, has_skipped: false });
            let Some(shape) = fed.feed(value, depth).ok().filter(|_| fed.sink.len <= MAX_WORDS)
            else {
                self.unfit.insert(offset);
                continue;
            };
            let Row { len, chosen, has_skipped, .. } = fed.sink;
            if last.replace(shape) != Some(shape) {
                self.starts.insert(offset);
                self.shapes[offset] = (shape, len);
            }
            let mut words = Reread::new(&self.lanes, offset, &choices[..chosen]);
            let is_same = matches!(T::deserialize(&mut words), Ok(ref it) if it == value);
            if has_skipped || !is_same || words.taken != len {
                self.unproven.insert(offset);
            }
        }
    }
}

impl Row<'_> {
    #[inline(always)]
    fn push(&mut self, word: u32) -> Result<()> {
        self.lanes.get_mut(self.len).ok_or(Stop)?[self.offset % PAGE_LEN] = word;
        self.len += 1;
        Ok(())
    }
}

impl Sink for Row<'_> {
    type Open = Open;

    #[inline(always)]
    fn heeds_order_of(_: Kind) -> bool {
        true
    }

    #[inline(always)]
    fn number(&mut self, kind: Kind, _: usize, bits: u64) -> Result<()> {
        let bits = if kind == Kind::Id { bits.rotate_right(GENERATION_BITS) } else { bits };
        self.push(bits as u32)?;
        if kind.is_wide() { self.push((bits >> 32) as u32) } else { Ok(()) }
    }

    #[inline(always)]
    fn expect(&mut self, _: usize) -> Result<()> {
        if self.len > MAX_WORDS { Err(Stop) } else { Ok(()) }
    }

    #[inline(always)]
    fn bytes(&mut self, _: &[u8]) -> Result<()> {
        Err(Stop)
    }

    #[inline(always)]
    fn choice(&mut self, choice: u32) -> Result<()> {
        *self.choices.get_mut(self.chosen).ok_or(Stop)? = choice;
        self.chosen += 1;
        Ok(())
    }

    fn skip(&mut self) {
        self.has_skipped = true;
    }

    #[inline]
    fn open(&mut self, kind: Kind, len: Option<usize>) -> Result<Open> {
        if len > Some(MAX_WORDS) {
            return Err(Stop);
        }
        let choice = self.chosen;
        self.choice(0).map(|()| Open { choice, shape: kind as Shape })
    }

    #[inline]
    fn item(&mut self, open: &mut Open, shape: Shape) -> Result<()> {
        open.shape = mix(open.shape, shape);
        self.choices[open.choice] += 1;
        Ok(())
    }

    #[inline]
    fn close(&mut self, open: Open) -> Result<Shape> {
        Ok(open.shape)
    }
}
