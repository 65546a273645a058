//! Hashes flattened values for fingerprints, as `docs/format.md` specifies.
//!
//! The *short* values of a page are hashed together, in one call. A value is *long* if it has more
//! than [`MAX_SHORT_WORDS`] words, or contains a map or a sequence of at least [`BATCH`] items.
//! Each long value is hashed alone.
//!
//! A fingerprint is the hash of a world that detects a desync. *Flattening* turns a value into
//! 32-bit *words*, which are its numbers and bytes, and a *shape*, which is a hash of all the rest:
//! kinds, names, lengths and variants. A *page* holds up to 128 values, of a component type or of a
//! `PagedVec`.

use std::{mem, vec};

use serde::Serialize;
use twox_hash::XxHash3_128;

use super::walk::{Flattener, Result, Shape, ShapeKind, Sink, mix};
use crate::id::PAGE_LEN;
use crate::paged::exchange::{List, accept, offered};
use crate::reflect::serde_support::Abort;

/// How many items of a sequence are hashed together.
const BATCH: usize = 128;
// A `PagedVec` caches the hash of each page, which is only of use if a page is exactly one batch.
const _: () = assert!(BATCH == PAGE_LEN);
/// A value of more words is hashed alone, so that it need not be rehashed when its neighbours
/// change.
const MAX_SHORT_WORDS: usize = 64;

/// Collects the words of several values, and hashes them together.
#[derive(Clone)]
pub struct Hasher {
    flattener: Flattener<WordBuffer>,
    /// How many levels a value may nest.
    depth: usize,
    /// The shapes of the short values that have been added, mixed together.
    shapes: Shape,
}

/// A long value, which is still to be hashed. Its words are the last ones in the buffer.
pub struct LongValue {
    /// The position of its first word.
    start: usize,
    shape: Shape,
}

/// A sink that collects words for hashing.
///
/// The buffer never grows while words are written, which keeps calls out of the hot loops. Words
/// that do not fit are dropped, or the serialization is aborted, and [`Hasher::run`] starts again
/// with a larger buffer.
#[derive(Clone, Default)]
struct WordBuffer {
    buffer: Vec<[u8; 4]>,
    /// How many words have been pushed, including those that did not fit.
    len: usize,
    /// The length that the buffer must have for no word to be dropped.
    needed: usize,
    /// Whether a sequence or a map was replaced by its hash, which makes the current value long.
    has_nested_hash: bool,
}

/// A sequence or a map whose items are being hashed.
struct OpenCollection {
    kind: ShapeKind,
    /// The position of its first word in the buffer.
    start: usize,
    /// How many items have been seen.
    count: usize,
    /// The shapes of the items in the current batch, mixed together.
    shapes: Shape,
    /// The sum of the hashes of a sequence's finished batches, or of a map's entries.
    sum: u128,
    /// For a `PagedVec`: the list, and the numbers of the pages whose items are still to come.
    paged: Option<(List, vec::IntoIter<usize>)>,
}

impl Hasher {
    pub fn new(depth: usize) -> Self {
        Self { flattener: Flattener::new(WordBuffer::default()), depth, shapes: 0 }
    }

    /// Clears the hasher and calls `hash`. Repeats that with a larger buffer until all words have
    /// fitted, so `hash` must be repeatable.
    pub fn run<T>(&mut self, mut hash: impl FnMut(&mut Self) -> T) -> T {
        loop {
            let mut buffer = mem::take(&mut self.flattener.sink.buffer);
            buffer.resize(self.flattener.sink.needed.max(buffer.len()), [0; 4]);
            self.flattener = Flattener::new(WordBuffer { buffer, ..WordBuffer::default() });
            self.shapes = 0;
            let result = hash(self);
            if self.flattener.sink.is_large_enough() {
                return result;
            }
        }
    }

    /// Adds values up to the first that is long or fails to serialize, and sets `added` to the
    /// number of short values before that. Pass a long value to [`finish_long`](Self::finish_long)
    /// before adding more.
    #[inline(always)]
    pub fn add<'a, T: Serialize + 'a>(
        &mut self,
        values: impl Iterator<Item = &'a T>,
        added: &mut usize,
    ) -> Result<Option<LongValue>> {
        // Move the state into locals, which can stay in registers.
        let sink = WordBuffer { has_nested_hash: false, ..mem::take(&mut self.flattener.sink) };
        let mut flattener = Flattener::new(sink);
        let mut shapes = self.shapes;
        let mut count = 0;
        let depth = self.depth;
        let add = || {
            for value in values {
                flattener.sink.reserve(MAX_SHORT_WORDS)?;
                let start = flattener.sink.len;
                let shape = flattener.flatten(value, depth)?;
                if flattener.sink.len - start > MAX_SHORT_WORDS || flattener.sink.has_nested_hash {
                    return Ok(Some(LongValue { start, shape }));
                }
                shapes = mix(shapes, shape);
                count += 1;
            }
            Ok(None)
        };
        let outcome = add();
        self.flattener = flattener;
        self.shapes = shapes;
        *added = count;
        outcome
    }

    /// Removes a long value from the buffer, and returns the hash of its words, its shape and
    /// `place`, which says where the value is stored.
    pub fn finish_long(&mut self, value: LongValue, place: [u64; 3]) -> u128 {
        self.flattener.sink.pop_hash(value.start, value.shape, &place)
    }

    /// Returns the hash of the short values' words, their shapes and `place`, which says where the
    /// values are stored.
    pub fn finish(&mut self, place: [u64; 3]) -> u128 {
        self.flattener.sink.pop_hash(0, self.shapes, &place)
    }
}

impl WordBuffer {
    /// Appends a word. One that does not fit is only counted.
    #[inline(always)]
    fn push(&mut self, word: u32) {
        if let Some(slot) = self.buffer.get_mut(self.len) {
            *slot = word.to_le_bytes();
        }
        self.len += 1;
    }

    /// Appends a 64-bit number as two words, the low one first.
    #[inline(always)]
    fn push_wide(&mut self, bits: u64) {
        self.push(bits as u32);
        self.push((bits >> 32) as u32);
    }

    /// Whether all words have fitted. If not, the hashes so far are wrong.
    fn is_large_enough(&self) -> bool {
        self.needed <= self.buffer.len()
    }

    /// Removes the words from `start` on, and returns the hash of those words, `shape` and
    /// `numbers`.
    fn pop_hash(&mut self, start: usize, shape: Shape, numbers: &[u64]) -> u128 {
        self.push_wide(shape);
        numbers.iter().for_each(|&number| self.push_wide(number));
        let words = self.buffer.get(start..self.len).unwrap_or_default();
        self.needed = self.needed.max(self.len);
        self.len = start;
        self.has_nested_hash = true;
        XxHash3_128::oneshot(words.as_flattened())
    }

    /// Hashes the current batch of a sequence, adds the hash to the sum, and begins a new batch.
    fn hash_batch(&mut self, open: &mut OpenCollection) {
        // A `PagedVec` sends only some of its pages, so `count` does not give the batch's number.
        let number = open.paged.as_mut().and_then(|(_, pages)| pages.next());
        let number = number.unwrap_or((open.count - 1) / BATCH);
        let hash = self.pop_hash(open.start, open.shapes, &[number as u64]);
        open.sum = open.sum.wrapping_add(hash);
        open.shapes = open.kind as Shape;
        // A hash is wrong if words were dropped, and must not be cached then.
        if let Some((list, _)) = &open.paged
            && self.is_large_enough()
        {
            list.set_page_hash(number, hash);
        }
    }
}

impl Sink for WordBuffer {
    type Collection = OpenCollection;

    // A map's entries are hashed one by one and summed, so their order does not matter.
    const SORTS_HASH_MAPS: bool = false;

    #[inline(always)]
    fn number(&mut self, kind: ShapeKind, _: usize, bits: u64) -> Result<()> {
        // Every NaN is hashed as all ones.
        let is_nan = kind == ShapeKind::F32 && f32::from_bits(bits as u32).is_nan()
            || kind == ShapeKind::F64 && f64::from_bits(bits).is_nan();
        if kind.is_wide() {
            self.push_wide(if is_nan { u64::MAX } else { bits });
        } else {
            self.push(bits as u32 | u32::from(is_nan).wrapping_neg());
        }
        Ok(())
    }

    #[inline(always)]
    fn reserve(&mut self, parts: usize) -> Result<()> {
        // A field that is a number takes at most two words.
        let words = 2 * parts.min(MAX_SHORT_WORDS);
        // The first comparison shows the compiler that no sum overflows. If there is no room,
        // abort, and have `Hasher::run` try again with twice the length that is needed here, so
        // that there are few retries.
        if self.len > usize::MAX / 8 || self.len + words > self.buffer.len() {
            self.needed = self.needed.max(self.len.saturating_add(words).saturating_mul(2));
            return Err(Abort);
        }
        Ok(())
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let start = self.len;
        let end = self.len + bytes.len().div_ceil(4);
        if let Some(words) = self.buffer.get_mut(start..end) {
            let (contents, padding) = words.as_flattened_mut().split_at_mut(bytes.len());
            contents.copy_from_slice(bytes);
            padding.fill(0);
        }
        self.len = end;
        Ok(())
    }

    #[inline]
    fn open(&mut self, kind: ShapeKind, len: Option<usize>) -> Result<OpenCollection> {
        // Ask a `PagedVec` for only the pages that have no cached hash. `offered` returns the list
        // if this sequence is one, and the error of `sum_of_hashes` lists those pages.
        let paged = offered(len).map(|list| {
            let pages = list.sum_of_hashes().err().unwrap_or_default();
            accept(pages.clone());
            (list, pages.into_iter())
        });
        Ok(OpenCollection { kind, start: self.len, count: 0, shapes: kind as Shape, sum: 0, paged })
    }

    #[inline(always)]
    fn item(&mut self, open: &mut OpenCollection, shape: Shape) -> Result<()> {
        open.count += 1;
        if open.kind == ShapeKind::Map {
            open.sum = open.sum.wrapping_add(self.pop_hash(open.start, shape, &[]));
            return Ok(());
        }
        open.shapes = mix(open.shapes, shape);
        if open.count.is_multiple_of(BATCH) {
            self.hash_batch(open);
        }
        Ok(())
    }

    fn close(&mut self, mut open: OpenCollection) -> Result<Shape> {
        let len = open.paged.as_ref().map_or(open.count, |(list, _)| list.item_count());
        // The words of a short sequence stay in the buffer, like those of a tuple.
        if open.kind == ShapeKind::Sequence && len < BATCH {
            return Ok(open.shapes);
        }
        if open.kind == ShapeKind::Sequence && !open.count.is_multiple_of(BATCH) {
            self.hash_batch(&mut open);
        }
        // Any other collection is replaced by its sum. A `PagedVec` has cached the hash of every
        // page by now, unless the buffer was too small, and then this attempt is discarded.
        let sum = open.paged.map_or(open.sum, |(list, _)| list.sum_of_hashes().unwrap_or(0));
        self.push_wide(sum as u64);
        self.push_wide((sum >> 64) as u64);
        self.has_nested_hash = true;
        Ok(mix(mix(0, open.kind as u64), len as u64))
    }
}
