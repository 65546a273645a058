//! Flattens the values of one page into [lanes](super::lanes), for a recording to compress.
//!
//! A *page* holds the values of one type for up to 128 entities, each at an *offset*. The numbers
//! of one value, as 32-bit *words*, are its *row*, and *lane* n has the nth word of every row. A
//! value's *shape* is a hash of all that its words leave out. Its *choices* are what is needed to
//! read its row back: the index of each variant, whether each option is `Some`, and the length of
//! each collection.

use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::lanes::{Lanes, MAX_WORDS};
use super::row_reader::RowReader;
use super::walk::{Flattener, Result, Shape, ShapeKind, Sink, mix};
use crate::id::{GENERATION_BITS, PAGE_LEN};
use crate::reflect::serde_support::Abort;
use crate::storage::Mask;

/// A value with more choices gets no row. The limit lets the choices live in an array on the stack.
const MAX_CHOICES: usize = 32;

/// The words and shapes of some values of a page.
pub struct Rows {
    pub lanes: Lanes,
    /// The offsets of the rows whose shape differs from that of the previous row.
    starts: Mask,
    /// At each offset in `starts`: the row's shape, and its number of words.
    shapes: [(Shape, usize); PAGE_LEN],
    /// The offsets of the values that have no row, because they contain text or are too long.
    pub without_row: Mask,
    /// The offsets of the values whose round trip has not been verified. Only decoding their CBOR
    /// encoding can tell whether they load unchanged.
    pub unverified: Mask,
}

/// A sink that writes the words of one value into its row.
struct RowSink<'a> {
    lanes: &'a mut Lanes,
    /// The value's offset in its page.
    offset: usize,
    /// How many words have been written.
    len: usize,
    choices: &'a mut [u32; MAX_CHOICES],
    choice_count: usize,
    /// Whether a struct has left out a field, as `skip_serializing_if` does.
    has_skipped: bool,
}

/// A sequence or a map whose items are being written.
struct OpenCollection {
    /// The index of the choice that counts its items.
    length_choice: usize,
    /// The shapes of its items so far, mixed together.
    shape: Shape,
}

impl Rows {
    /// An empty table. It is boxed because the lanes take 64 KiB.
    pub fn new() -> Box<Self> {
        Box::new(Self {
            lanes: [[0; PAGE_LEN]; _],
            starts: Mask::EMPTY,
            shapes: [(0, 0); PAGE_LEN],
            without_row: Mask::EMPTY,
            unverified: Mask::EMPTY,
        })
    }

    /// The ranges of offsets in which all rows have the same shape, each with that shape and its
    /// number of words. A range begins at a row, but may include offsets that have none. A
    /// recording looks up a template of the encoding once for each range.
    pub fn shape_runs(&self) -> impl Iterator<Item = (Range<usize>, (Shape, usize))> {
        let ends = self.starts.offsets().skip(1).chain([PAGE_LEN]);
        self.starts.offsets().zip(ends).map(|(start, end)| (start..end, self.shapes[start]))
    }

    /// Replaces the table's contents with `values`, which come with their offsets in ascending
    /// order.
    #[inline(always)]
    pub fn fill<'a, T: Serialize + DeserializeOwned + PartialEq + 'a>(
        &mut self,
        values: impl Iterator<Item = (usize, &'a T)>,
        depth: usize,
    ) {
        self.starts = Mask::EMPTY;
        self.without_row = Mask::EMPTY;
        self.unverified = Mask::EMPTY;
        let choices = &mut [0; MAX_CHOICES];
        let mut last_shape = None;
        for (offset, value) in values {
            let lanes = &mut self.lanes;
            // The remainder changes nothing, but lets the compiler drop bounds checks.
            let offset = offset % PAGE_LEN;
            let sink =
                RowSink { lanes, offset, len: 0, choices, choice_count: 0, has_skipped: false };
            let mut flattener = Flattener::new(sink);
            let shape = match flattener.flatten(value, depth) {
                Ok(shape) if flattener.sink.len <= MAX_WORDS => shape,
                _ => {
                    self.without_row.insert(offset);
                    continue;
                }
            };
            let RowSink { len, choice_count, has_skipped, .. } = flattener.sink;
            if last_shape.replace(shape) != Some(shape) {
                self.starts.insert(offset);
                self.shapes[offset] = (shape, len);
            }
            // Verify the round trip: read the row back, and compare the result with the value.
            let mut reader = RowReader::new(&self.lanes, offset, &choices[..choice_count]);
            let is_same = matches!(T::deserialize(&mut reader), Ok(ref loaded) if loaded == value);
            if has_skipped || !is_same || reader.words_read != len {
                self.unverified.insert(offset);
            }
        }
    }
}

impl RowSink<'_> {
    /// Appends a word to the row, or fails if there is no lane for it.
    #[inline(always)]
    fn push(&mut self, word: u32) -> Result<()> {
        self.lanes.get_mut(self.len).ok_or(Abort)?[self.offset % PAGE_LEN] = word;
        self.len += 1;
        Ok(())
    }
}

impl Sink for RowSink<'_> {
    type Collection = OpenCollection;

    #[inline(always)]
    fn number(&mut self, kind: ShapeKind, _: usize, bits: u64) -> Result<()> {
        // Rotate an id so that its index fills the first word, and its generation lies in the
        // second.
        let bits = if kind == ShapeKind::Id { bits.rotate_right(GENERATION_BITS) } else { bits };
        self.push(bits as u32)?;
        if kind.is_wide() { self.push((bits >> 32) as u32) } else { Ok(()) }
    }

    #[inline(always)]
    fn reserve(&mut self, _: usize) -> Result<()> {
        if self.len > MAX_WORDS { Err(Abort) } else { Ok(()) }
    }

    #[inline(always)]
    fn bytes(&mut self, _: &[u8]) -> Result<()> {
        Err(Abort)
    }

    #[inline(always)]
    fn choice(&mut self, choice: u32) -> Result<()> {
        *self.choices.get_mut(self.choice_count).ok_or(Abort)? = choice;
        self.choice_count += 1;
        Ok(())
    }

    fn skip(&mut self) {
        self.has_skipped = true;
    }

    #[inline]
    fn open(&mut self, kind: ShapeKind, len: Option<usize>) -> Result<OpenCollection> {
        if len > Some(MAX_WORDS) {
            return Err(Abort);
        }
        let length_choice = self.choice_count;
        // The length starts at 0, and `item` counts it up.
        self.choice(0)?;
        Ok(OpenCollection { length_choice, shape: kind as Shape })
    }

    #[inline]
    fn item(&mut self, open: &mut OpenCollection, shape: Shape) -> Result<()> {
        open.shape = mix(open.shape, shape);
        self.choices[open.length_choice] += 1;
        Ok(())
    }

    #[inline]
    fn close(&mut self, open: OpenCollection) -> Result<Shape> {
        Ok(open.shape)
    }
}
