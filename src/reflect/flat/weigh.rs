//! Estimates the heap memory that a value owns, from what it serializes.
//!
//! A serializer passes the value's numbers, strings and collections to the [`Sink`] here. The
//! [`Meter`] keeps the total, and counts memory that several values share only once.

use serde::Serialize;

use super::walk::{Flattener, Result, Shape, ShapeKind, Sink};
use crate::paged::exchange::{accept, offered};
use crate::storage::Meter;

/// In a list of enums, every item is as large as the largest variant. If that would pad the average
/// item by more than this many bytes, the large variant is assumed to be boxed.
const MAX_PADDING: usize = 256;

/// Adds a value's heap bytes to `meter`: the contents of its strings, lists and maps, and whatever
/// it serializes beyond `size_of::<T>()`, which must lie behind a pointer.
pub fn weigh<T: Serialize>(value: &T, depth: usize, meter: &mut Meter) {
    let mut flattener = Flattener::new(WeightSink { meter, current: Footprint::EMPTY, owned: 0 });
    // A value that cannot be encoded counts up to where it fails.
    _ = flattener.flatten(value, depth);
    let WeightSink { current, owned, .. } = flattener.sink;
    meter.add(owned + current.size.saturating_sub(size_of::<T>()));
}

/// A sink that adds up sizes.
struct WeightSink<'a> {
    meter: &'a mut Meter,
    /// The fields so far of the current item of the innermost open collection, or of the value
    /// itself if no collection is open.
    current: Footprint,
    /// The heap bytes of the strings and collections that have ended.
    owned: usize,
}

/// The size and alignment of fields that are stored inline, side by side.
#[derive(Clone, Copy)]
struct Footprint {
    size: usize,
    align: usize,
}

impl Footprint {
    const EMPTY: Self = Self { size: 0, align: 1 };

    /// Adds a field.
    #[inline]
    fn with(self, size: usize, align: usize) -> Self {
        Self { size: self.size + size, align: self.align.max(align) }
    }

    /// Adds the inline part of a string, a list or a map, taken to be as large as a `Vec`.
    fn with_collection(self) -> Self {
        self.with(size_of::<Vec<()>>(), align_of::<Vec<()>>())
    }
}

/// A sequence or a map whose items are being weighed.
struct OpenCollection {
    /// The fields that came before the collection, in the item or value that contains it.
    outer: Footprint,
    kind: ShapeKind,
    /// Whether it is a `PagedVec`, a list whose versions share their pages. Such a list adds its
    /// own pages to the meter, so only what its items own is counted here.
    is_paged: bool,
    count: usize,
    /// The sum of the items' inline sizes.
    total: usize,
    /// The inline size of the largest item.
    largest: usize,
}

impl Sink for WeightSink<'_> {
    type Collection = OpenCollection;

    const SORTS_HASH_SETS: bool = false;
    const SORTS_HASH_MAPS: bool = false;

    #[inline]
    fn number(&mut self, _: ShapeKind, size: usize, _: u64) -> Result<()> {
        self.current = self.current.with(size, size);
        Ok(())
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.current = self.current.with_collection();
        self.owned += bytes.len();
        Ok(())
    }

    #[inline]
    fn choice(&mut self, _: u32) -> Result<()> {
        // Assume a discriminant of one byte.
        self.number(ShapeKind::Unsigned, 1, 0)
    }

    fn open(&mut self, kind: ShapeKind, len: Option<usize>) -> Result<OpenCollection> {
        let paged = offered(len);
        if let Some(list) = &paged {
            // This sequence is a `PagedVec`. Ask it for only the items of pages that the meter has
            // not seen before.
            accept(self.meter.apart(|meter| list.pages_to_weigh(meter)));
        }
        let outer = std::mem::replace(&mut self.current, Footprint::EMPTY);
        Ok(OpenCollection {
            outer,
            kind,
            is_paged: paged.is_some(),
            count: 0,
            total: 0,
            largest: 0,
        })
    }

    #[inline]
    fn item(&mut self, open: &mut OpenCollection, _: Shape) -> Result<()> {
        let Footprint { size, align } = std::mem::replace(&mut self.current, Footprint::EMPTY);
        let size = size.next_multiple_of(align);
        open.count += 1;
        open.total += size;
        open.largest = open.largest.max(size);
        Ok(())
    }

    fn close(&mut self, open: OpenCollection) -> Result<Shape> {
        // Count each item as large as the largest, but with no more than `MAX_PADDING` bytes of
        // padding on average.
        let padded = open.total.saturating_add(open.count.saturating_mul(MAX_PADDING));
        let items = open.count.saturating_mul(open.largest).min(padded);
        self.owned += match open.kind {
            _ if open.is_paged => 0,
            // Hash tables and B-trees are about half full.
            ShapeKind::Map => 2 * items,
            _ => items,
        };
        self.current = open.outer.with_collection();
        // Weighing has no use for shapes.
        Ok(0)
    }
}
