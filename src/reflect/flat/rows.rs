//! The values of one page, word by word.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::reread::Reread;
use super::walk::{Fed, Kind, Result, Shape, Sink, Stop, mix};
use crate::id::{GENERATION_BITS, PAGE_LEN};
use crate::storage::Mask;

/// A value of more words has no row.
pub const MOST_WORDS: usize = 64;
/// Nor has one with more options, variants and lengths.
const MOST_CHOICES: usize = 32;

/// One word of each value of a page, by offset.
pub type Lane = [u32; PAGE_LEN];

/// The words and shapes of some values of a page.
pub struct Rows {
    pub lanes: [Lane; MOST_WORDS],
    /// How many words each has.
    pub lens: Lane,
    pub shapes: [Shape; PAGE_LEN],
    /// Those that have no row: they hold text, or are too long.
    pub unfit: Mask,
    /// Those that were not seen to come back from their words. Only a full decoding can tell.
    pub unproven: Mask,
}

struct Row<'a> {
    lanes: &'a mut [Lane; MOST_WORDS],
    offset: usize,
    len: usize,
    choices: &'a mut [u32; MOST_CHOICES],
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
        let (lanes, lens, shapes) = ([[0; PAGE_LEN]; MOST_WORDS], [0; PAGE_LEN], [0; PAGE_LEN]);
        Box::new(Self { lanes, lens, shapes, unfit: Mask::EMPTY, unproven: Mask::EMPTY })
    }

    /// Takes these values by their offsets, and forgets the earlier ones.
    #[inline(always)]
    pub fn fill<'a, T: Serialize + DeserializeOwned + PartialEq + 'a>(
        &mut self,
        values: impl Iterator<Item = (usize, &'a T)>,
        depth: usize,
    ) {
        (self.lens, self.unfit, self.unproven) = ([0; PAGE_LEN], Mask::EMPTY, Mask::EMPTY);
        let choices = &mut [0; MOST_CHOICES];
        for (offset, value) in values {
            let (lanes, offset) = (&mut self.lanes, offset % PAGE_LEN);
            let mut fed =
                Fed::new(Row { lanes, offset, len: 0, choices, chosen: 0, has_skipped: false });
            let Ok(shape) = fed.feed(value, depth) else {
                self.unfit.insert(offset);
                continue;
            };
            let Row { len, chosen, has_skipped, .. } = fed.sink;
            (self.shapes[offset], self.lens[offset]) = (shape, len as u32);
            let mut words = Reread::new(&self.lanes[..len], offset, &choices[..chosen]);
            if has_skipped || !matches!(T::deserialize(&mut words), Ok(ref it) if it == value) {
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
    fn number(&mut self, kind: Kind, _: usize, bits: u64) -> Result<()> {
        let bits = if kind == Kind::Id { bits.rotate_right(GENERATION_BITS) } else { bits };
        self.push(bits as u32)?;
        if kind.is_wide() { self.push((bits >> 32) as u32) } else { Ok(()) }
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
        if len > Some(MOST_WORDS) {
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
