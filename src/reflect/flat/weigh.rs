//! An estimate of what a value owns, from what it serializes.

use serde::Serialize;

use super::walk::{Fed, Kind, Result, Shape, Sink};
use crate::paged::exchange::{accept, offered};
use crate::storage::Meter;

/// Every item of a list is as large as the largest variant. One that is larger by more than this is
/// taken to lie in a `Box`.
const MAX_PADDING: usize = 256;

/// Counts the contents of its texts, lists and maps, and whatever does not fit into the value.
pub fn weigh<T: Serialize>(value: &T, depth: usize, meter: &mut Meter) {
    let mut fed = Fed::new(Scale { meter, part: Part::EMPTY, owned: 0 });
    // A value that cannot be encoded counts up to where it fails.
    _ = fed.feed(value, depth);
    let Scale { part, owned, .. } = fed.sink;
    meter.add(owned + part.size.saturating_sub(size_of::<T>()));
}

struct Scale<'a> {
    meter: &'a mut Meter,
    /// The value, or the item of its innermost list.
    part: Part,
    owned: usize,
}

/// Fields that lie together.
#[derive(Clone, Copy)]
struct Part {
    size: usize,
    align: usize,
}

impl Part {
    const EMPTY: Self = Self { size: 0, align: 1 };

    #[inline]
    fn with(self, size: usize, align: usize) -> Self {
        Self { size: self.size + size, align: self.align.max(align) }
    }

    fn with_collection(self) -> Self {
        self.with(size_of::<Vec<()>>(), align_of::<Vec<()>>())
    }
}

struct Open {
    outer: Part,
    kind: Kind,
    /// Its pages count themselves, and only what their items own is left.
    is_paged: bool,
    count: usize,
    total: usize,
    largest: usize,
}

impl Sink for Scale<'_> {
    type Open = Open;

    #[inline(always)]
    fn heeds_order_of(_: Kind) -> bool {
        false
    }

    #[inline]
    fn number(&mut self, _: Kind, size: usize, _: u64) -> Result<()> {
        self.part = self.part.with(size, size);
        Ok(())
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        (self.part, self.owned) = (self.part.with_collection(), self.owned + bytes.len());
        Ok(())
    }

    #[inline]
    fn choice(&mut self, _: u32) -> Result<()> {
        self.number(Kind::Unsigned, 1, 0)
    }

    fn open(&mut self, kind: Kind, len: Option<usize>) -> Result<Open> {
        let is_paged = offered(len)
            .map(|list| accept(self.meter.apart(|it| list.pages_to_weigh(it))))
            .is_some();
        let outer = std::mem::replace(&mut self.part, Part::EMPTY);
        Ok(Open { outer, kind, is_paged, count: 0, total: 0, largest: 0 })
    }

    #[inline]
    fn item(&mut self, open: &mut Open, _: Shape) -> Result<()> {
        let Part { size, align } = std::mem::replace(&mut self.part, Part::EMPTY);
        let size = size.next_multiple_of(align);
        (open.count, open.total) = (open.count + 1, open.total + size);
        open.largest = open.largest.max(size);
        Ok(())
    }

    fn close(
        &mut self,
        Open { outer, kind, is_paged, count, total, largest }: Open,
    ) -> Result<Shape> {
        let padded = total.saturating_add(count.saturating_mul(MAX_PADDING));
        let items = count.saturating_mul(largest).min(padded);
        self.owned += match kind {
            _ if is_paged => 0,
            // Hash tables and B-trees are about half full.
            Kind::Map => 2 * items,
            _ => items,
        };
        self.part = outer.with_collection();
        Ok(0)
    }
}
