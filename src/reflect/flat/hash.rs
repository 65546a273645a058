//! The hashes of values, as `docs/format.md` specifies them for fingerprints.

use std::{mem, vec};

use serde::Serialize;
use twox_hash::XxHash3_128;

use super::walk::{Fed, Kind, Result, Shape, Sink, Stop, mix};
use crate::id::PAGE_LEN;
use crate::paged::exchange::{List, accept, offered};

/// How many items of a sequence are hashed together.
const BATCH: usize = 128;
/// A paged list notes the hash of each page, which is of use only if that is a batch.
const _: () = assert!(BATCH == PAGE_LEN);
/// A value of more words is hashed alone, so that a change to its neighbours does not cost it.
const MAX_SHORT_WORDS: usize = 64;

/// Gathers the words of several values, and hashes them together.
#[derive(Clone)]
pub struct Hasher {
    fed: Fed<Words>,
    depth: usize,
    /// The shapes of the short values that have been added.
    shapes: Shape,
}

/// A value that is not hashed with its neighbours. Its words are the last that were gathered.
pub struct Long {
    start: usize,
    shape: Shape,
}

#[derive(Clone, Default)]
struct Words {
    room: Vec<[u8; 4]>,
    /// It counts on past the room. Growing that only afterwards keeps calls out of the loops.
    len: usize,
    /// The room that there should have been.
    needed: usize,
    /// Whether a sequence or a map was replaced by its hash.
    has_folded: bool,
}

struct Open {
    kind: Kind,
    start: usize,
    count: usize,
    shapes: Shape,
    sum: u128,
    /// A paged list, and which of its pages are still to come.
    paged: Option<(List, vec::IntoIter<usize>)>,
}

impl Hasher {
    pub fn new(depth: usize) -> Self {
        Self { fed: Fed::new(Words::default()), depth, shapes: 0 }
    }

    /// Starts afresh, and calls `hash` until the room is enough for it.
    pub fn run<T>(&mut self, mut hash: impl FnMut(&mut Self) -> T) -> T {
        loop {
            let mut room = mem::take(&mut self.fed.sink.room);
            room.resize(self.fed.sink.needed.max(room.len()), [0; 4]);
            (self.fed, self.shapes) = (Fed::new(Words { room, ..Words::default() }), 0);
            let result = hash(self);
            if self.fed.sink.has_room() {
                return result;
            }
        }
    }

    /// Adds values until one is long or fails, and counts the others in `added`.
    #[inline(always)]
    pub fn add<'a, T: Serialize + 'a>(
        &mut self,
        values: impl Iterator<Item = &'a T>,
        added: &mut usize,
    ) -> Result<Option<Long>> {
        // As locals, these can stay in registers.
        let sink = Words { has_folded: false, ..mem::take(&mut self.fed.sink) };
        let mut fed = Fed::new(sink);
        let mut shapes = self.shapes;
        let mut count = 0;
        let depth = self.depth;
        let add = || {
            for value in values {
                fed.sink.expect(MAX_SHORT_WORDS)?;
                let start = fed.sink.len;
                let shape = fed.feed(value, depth)?;
                if fed.sink.len - start > MAX_SHORT_WORDS || fed.sink.has_folded {
                    return Ok(Some(Long { start, shape }));
                }
                (shapes, count) = (mix(shapes, shape), count + 1);
            }
            Ok(None)
        };
        let stop = add();
        (self.fed, self.shapes, *added) = (fed, shapes, count);
        stop
    }

    /// Takes a long value out again, and hashes it with these numbers after its shape.
    pub fn finish_long(&mut self, Long { start, shape }: Long, numbers: [u64; 3]) -> u128 {
        self.fed.sink.fold(start, shape, &numbers)
    }

    /// Hashes the short values, with these numbers after their shapes.
    pub fn finish(&mut self, numbers: [u64; 3]) -> u128 {
        self.fed.sink.fold(0, self.shapes, &numbers)
    }
}

impl Words {
    #[inline(always)]
    fn push(&mut self, word: u32) {
        if let Some(room) = self.room.get_mut(self.len) {
            *room = word.to_le_bytes();
        }
        self.len += 1;
    }

    #[inline(always)]
    fn push_wide(&mut self, bits: u64) {
        self.push(bits as u32);
        self.push((bits >> 32) as u32);
    }

    /// If not, the hashes so far are wrong.
    fn has_room(&self) -> bool {
        self.needed <= self.room.len()
    }

    /// Takes out the words from `start` on, and hashes them, a shape and some numbers.
    fn fold(&mut self, start: usize, shape: Shape, numbers: &[u64]) -> u128 {
        self.push_wide(shape);
        numbers.iter().for_each(|&number| self.push_wide(number));
        let words = self.room.get(start..self.len).unwrap_or_default();
        (self.needed, self.len, self.has_folded) = (self.needed.max(self.len), start, true);
        XxHash3_128::oneshot(words.as_flattened())
    }

    fn fold_batch(&mut self, open: &mut Open) {
        let number = open.paged.as_mut().and_then(|(_, pages)| pages.next());
        let number = number.unwrap_or((open.count - 1) / BATCH);
        let hash = self.fold(open.start, open.shapes, &[number as u64]);
        (open.sum, open.shapes) = (open.sum.wrapping_add(hash), open.kind as Shape);
        if let Some((list, _)) = open.paged.as_ref().filter(|_| self.has_room()) {
            list.set_note(number, hash);
        }
    }
}

impl Sink for Words {
    type Open = Open;

    #[inline(always)]
    fn heeds_order_of(kind: Kind) -> bool {
        kind == Kind::Sequence
    }

    #[inline(always)]
    fn number(&mut self, kind: Kind, _: usize, bits: u64) -> Result<()> {
        let is_nan = kind == Kind::F32 && f32::from_bits(bits as u32).is_nan()
            || kind == Kind::F64 && f64::from_bits(bits).is_nan();
        if kind.is_wide() {
            self.push_wide(if is_nan { u64::MAX } else { bits });
        } else {
            self.push(bits as u32 | u32::from(is_nan).wrapping_neg());
        }
        Ok(())
    }

    #[inline(always)]
    fn expect(&mut self, parts: usize) -> Result<()> {
        let words = 2 * parts.min(MAX_SHORT_WORDS);
        // The first comparison shows the compiler that no sum overflows.
        if self.len > usize::MAX / 8 || self.len + words > self.room.len() {
            self.needed = self.needed.max(self.len.saturating_add(words).saturating_mul(2));
            return Err(Stop);
        }
        Ok(())
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let start = self.len;
        let end = self.len + bytes.len().div_ceil(4);
        if let Some(room) = self.room.get_mut(start..end) {
            let (contents, padding) = room.as_flattened_mut().split_at_mut(bytes.len());
            contents.copy_from_slice(bytes);
            padding.fill(0);
        }
        self.len = end;
        Ok(())
    }

    #[inline]
    fn open(&mut self, kind: Kind, len: Option<usize>) -> Result<Open> {
        let paged = offered(len).map(|list| {
            let pages = list.sum_of_notes().err().unwrap_or_default();
            accept(pages.clone());
            (list, pages.into_iter())
        });
        Ok(Open { kind, start: self.len, count: 0, shapes: kind as Shape, sum: 0, paged })
    }

    #[inline(always)]
    fn item(&mut self, open: &mut Open, shape: Shape) -> Result<()> {
        open.count += 1;
        if open.kind == Kind::Map {
            open.sum = open.sum.wrapping_add(self.fold(open.start, shape, &[]));
            return Ok(());
        }
        open.shapes = mix(open.shapes, shape);
        if open.count.is_multiple_of(BATCH) {
            self.fold_batch(open);
        }
        Ok(())
    }

    fn close(&mut self, mut open: Open) -> Result<Shape> {
        let len = open.paged.as_ref().map_or(open.count, |(list, _)| list.item_count());
        if open.kind == Kind::Sequence && len < BATCH {
            return Ok(open.shapes);
        }
        if open.kind == Kind::Sequence && !open.count.is_multiple_of(BATCH) {
            self.fold_batch(&mut open);
        }
        let sum = open.paged.map_or(open.sum, |(list, _)| list.sum_of_notes().unwrap_or(0));
        self.push_wide(sum as u64);
        self.push_wide((sum >> 64) as u64);
        self.has_folded = true;
        Ok(mix(mix(0, open.kind as u64), len as u64))
    }
}
