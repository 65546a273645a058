//! The values of one component type for 128 consecutive keys.

use std::sync::Arc as Boxed;
use std::{array, mem, slice};

use triomphe::{Arc, HeaderSlice};

use super::cow::{Duplicate, make_mut};
use super::mask::{ByteList, Mask};
use super::meter::Meter;
use super::slice::{Slice, SliceMut, is_inline};
use super::tree::Leaf;
use crate::component::Component;
use crate::id::PAGE_LEN;

/// A packed page turns dense above this many values: inserting and removing shift its tail.
const MAX_PACKED: usize = PAGE_LEN / 4;
/// A removal packs a dense page that it leaves with fewer values than this. The gap to
/// [`MAX_PACKED`] stops a page from converting back and forth.
const MIN_DENSE: usize = 4;
/// A page with room for no more values than this is never made smaller.
const LITTLE: usize = 8;

/// A mask of the offsets in use, and their values.
///
/// Cloning a page shares its values. A panic in `T::clone` leaves the page valid.
#[derive(Clone)]
pub struct Page<T> {
    mask: Mask,
    values: Values<T>,
}

/// Two variants, since a third would add a word to every page.
#[derive(Clone)]
enum Values<T> {
    /// A value lies at its offset. `None` is an empty page of any type.
    Dense(Option<Arc<Dense<T>>>),
    /// A value lies at its offset's rank in the mask.
    Packed(Arc<Packed<T>>),
}

/// An inline value for every offset. Holes hold stale ones.
///
/// As an array it is copied by `memcpy`, three times as quickly as a slice of 12-byte values.
#[derive(Clone)]
#[repr(C)]
struct Dense<T> {
    /// Straight after an `Arc`'s count, every fourth vector load would span two cache lines.
    padding: u64,
    values: [T; PAGE_LEN],
}

/// Boxed values, which an `Entity` shares, or else inline ones followed by stale ones. Only the
/// part that [`is_inline`] selects is in use.
type Packed<T> = HeaderSlice<Vec<Boxed<T>>, [T]>;

impl<T: Clone> Duplicate for Packed<T> {
    fn duplicate(&self) -> Arc<Self> {
        if const { is_inline::<T>() } {
            packed(&self.slice, &ByteList::new(self.slice.len(), |rank| rank))
        } else {
            boxed(self.header.clone())
        }
    }
}

/// How many values a new page has room for.
#[derive(Clone, Copy)]
pub enum Room {
    One = 1,
    All = PAGE_LEN as isize,
}

impl<T> Default for Page<T> {
    fn default() -> Self {
        Self { mask: Mask::EMPTY, values: Values::Dense(None) }
    }
}

impl<T: Component> Leaf for Page<T> {
    #[inline]
    fn mask(&self) -> &Mask {
        &self.mask
    }

    fn address(&self) -> usize {
        match &self.values {
            Values::Dense(dense) => dense.as_ref().map_or(0, |dense| dense.heap_ptr().addr()),
            Values::Packed(packed) => packed.heap_ptr().addr(),
        }
    }

    fn measure(&self, meter: &mut Meter) {
        let (bytes, boxes) = match &self.values {
            Values::Dense(None) => return,
            Values::Dense(Some(_)) => (size_of::<Dense<T>>(), &Vec::new()),
            Values::Packed(packed) => (size_of_val(&**packed), &packed.header),
        };
        if meter.enter_at(self.address(), bytes) && const { !is_inline::<T>() } {
            meter.add(boxes.capacity() * size_of::<Boxed<T>>());
            for value in boxes {
                if meter.enter_box(&**value) {
                    meter.weigh::<T>(value);
                }
            }
        }
    }
}

impl<T: PartialEq> Page<T> {
    /// Rules out the offsets at which two dense pages are equal, in one loop with no calls.
    pub fn maybe_unequal(&self, other: &Self) -> Mask {
        match (self.dense(), other.dense()) {
            (Some(ours), Some(theirs)) => Mask::from_fn(|offset| ours[offset] != theirs[offset]),
            _ => Mask::FULL,
        }
    }
}

impl<T> Page<T> {
    #[inline]
    pub fn is_dense(&self) -> bool {
        self.dense().is_some()
    }

    #[inline]
    fn dense(&self) -> Option<&[T; PAGE_LEN]> {
        match &self.values {
            Values::Dense(Some(dense)) if const { is_inline::<T>() } => Some(&dense.values),
            _ => None,
        }
    }

    /// The offsets for which [`values`](Self::values) has an item, each at its rank in this mask.
    #[inline]
    pub fn stored(&self) -> &Mask {
        if self.is_dense() { &Mask::FULL } else { &self.mask }
    }

    /// Where among the [`values`](Self::values) that of an offset lies.
    #[inline]
    fn rank(&self, offset: usize) -> usize {
        if self.is_dense() { offset } else { self.mask.rank(offset) }
    }

    #[inline]
    pub fn values(&self) -> Slice<'_, T> {
        let mut slice = Slice::default();
        match &self.values {
            Values::Dense(Some(dense)) => slice.inline = &dense.values,
            Values::Dense(None) => {}
            Values::Packed(packed) => (slice.boxed, slice.inline) = (&packed.header, &packed.slice),
        }
        slice
    }

    #[inline]
    pub fn get(&self, offset: usize) -> Option<&T> {
        self.mask.contains(offset).then(|| self.value(offset))
    }

    /// The value of an offset that is in use.
    #[inline]
    pub fn value(&self, offset: usize) -> &T {
        match self.dense() {
            Some(values) => &values[offset],
            None => self.value_by_rank(offset),
        }
    }

    #[inline(never)]
    fn value_by_rank(&self, offset: usize) -> &T {
        self.values().at(self.mask.rank(offset))
    }

    /// The box of an offset that is in use, if the type is a boxed one.
    #[inline]
    pub fn get_box(&self, offset: usize) -> Option<&Boxed<T>> {
        self.values().boxed.get(self.mask.rank(offset))
    }

    /// Empties an offset, if the page is dense and can stay so. Tells whether it could.
    #[inline]
    pub fn leave_hole(&mut self, offset: usize) -> bool {
        let can = self.is_dense() && self.mask.surely_has_over_four();
        if can {
            self.mask.remove(offset);
        }
        can
    }

    /// Panics unless the layout suits the type and the mask.
    #[cfg(test)]
    pub fn check(&self) {
        let len = self.mask.len();
        match &self.values {
            Values::Dense(Some(_)) => assert!(is_inline::<T>()),
            Values::Dense(None) => assert_eq!(len, 0),
            Values::Packed(packed) if is_inline::<T>() => {
                assert!(packed.header.is_empty() && len > 0);
                assert!((len..=MAX_PACKED).contains(&packed.slice.len()));
            }
            Values::Packed(packed) => {
                assert!(packed.slice.is_empty() && packed.header.len() == len);
            }
        }
    }
}

impl<T: Clone> Page<T> {
    /// A page of inline values with every offset in use.
    pub fn full(values: &[T; PAGE_LEN]) -> Self {
        let dense = Arc::new(Dense { padding: 0, values: values.clone() });
        Self { mask: Mask::FULL, values: Values::Dense(Some(dense)) }
    }

    /// A page with room for one inline value or for all, which holds `value` at `offset`.
    pub fn new(room: Room, offset: usize, value: &T) -> Self {
        let ranks = &[0; PAGE_LEN][..room as usize];
        Self { mask: Mask::only(offset), values: gather(slice::from_ref(value), ranks) }
    }

    /// An empty page with as much room as this dense one. Copying is the quickest way to fill it.
    pub fn spare(&self) -> Self {
        let mut spare = Self { mask: Mask::EMPTY, values: self.values.clone() };
        spare.open();
        spare
    }

    /// Unshares the page, but not the boxes in it.
    #[inline]
    pub fn values_mut(&mut self) -> SliceMut<'_, T> {
        self.open().1
    }

    /// The same, with the mask.
    #[inline]
    pub fn open(&mut self) -> (&Mask, SliceMut<'_, T>) {
        let mut slice = SliceMut::default();
        match &mut self.values {
            Values::Dense(dense) => {
                if const { is_inline::<T>() }
                    && let Some(dense) = dense
                {
                    slice.inline = &mut make_mut(dense).values;
                }
            }
            Values::Packed(packed) => {
                let packed = make_mut(packed);
                (slice.boxed, slice.inline) = (&mut packed.header, &mut packed.slice);
            }
        }
        (&self.mask, slice)
    }

    /// The value of an offset that is in use.
    #[inline]
    pub fn value_mut(&mut self, offset: usize) -> &mut T {
        if self.is_dense() {
            &mut self.values_mut().inline[offset]
        } else {
            self.value_mut_by_rank(offset)
        }
    }

    #[inline(never)]
    fn value_mut_by_rank(&mut self, offset: usize) -> &mut T {
        let rank = self.mask.rank(offset);
        self.values_mut().take_nth(rank)
    }

    /// If the page is dense and not shared, takes an offset into use and lends its room.
    #[inline]
    pub fn claim_in_place(&mut self, offset: usize) -> Option<&mut T> {
        let Values::Dense(Some(dense)) = &mut self.values else { return None };
        let values = &mut Arc::get_mut(dense)?.values;
        self.mask.insert(offset);
        Some(&mut values[offset])
    }

    /// Sets an inline value in a page that has others, or is dense.
    pub fn set(&mut self, offset: usize, mut value: T) {
        let (len, is_new) = (self.mask.len(), !self.mask.contains(offset));
        let values = self.values().inline;
        if is_new && len == values.len() {
            self.values = gather(values, &grown(self.mask));
        }
        // In a packed page, each later value moves up by one.
        let rank = self.rank(offset);
        let last = if is_new && !self.is_dense() { len } else { rank };
        for stored in &mut self.values_mut().inline[rank..last + 1] {
            mem::swap(stored, &mut value);
        }
        self.mask.insert(offset);
    }

    /// Sets a boxed value.
    pub fn set_box(&mut self, offset: usize, value: Boxed<T>) {
        let rank = self.mask.rank(offset);
        if self.mask.contains(offset) {
            self.boxes_mut()[rank] = value;
        } else {
            self.boxes_mut().insert(rank, value);
            self.mask.insert(offset);
        }
    }

    fn boxes_mut(&mut self) -> &mut Vec<Boxed<T>> {
        if let Values::Dense(_) = self.values {
            self.values = Values::Packed(boxed(Vec::new()));
        }
        let Values::Packed(packed) = &mut self.values else { unreachable!("it was just made") };
        &mut make_mut(packed).header
    }

    /// Empties an offset that is in use. A boxed value is returned, for the caller to drop once all
    /// else is in order, since its destructor may panic.
    pub fn remove(&mut self, offset: usize) -> Option<Boxed<T>> {
        let (kept, mut removed) = (self.mask & !Mask::only(offset), None);
        if const { is_inline::<T>() } {
            self.remove_inline(offset, kept);
        } else {
            let (rank, boxes) = (self.mask.rank(offset), self.boxes_mut());
            removed = Some(boxes.remove(rank));
            if is_wasteful(boxes.len(), boxes.capacity()) {
                boxes.shrink_to_fit();
            }
        }
        self.mask = kept;
        if kept.is_empty() {
            self.values = Values::Dense(None);
        }
        removed
    }

    fn remove_inline(&mut self, offset: usize, kept: Mask) {
        let (len, values) = (kept.len(), self.values().inline);
        if len == 0 || self.is_dense() && len >= MIN_DENSE {
            return;
        }
        if is_wasteful(len, values.len()) {
            self.values = gather(values, &self.stored().ranks_of(kept));
            return;
        }
        let rank = self.mask.rank(offset);
        let values = self.values_mut().inline;
        (rank..len).for_each(|at| values.swap(at, at + 1));
    }
}

/// New room, filled from these ranks of `values`.
#[inline(never)]
fn gather<T: Clone>(values: &[T], ranks: &[u8]) -> Values<T> {
    let Some(ranks) = ranks.first_chunk::<PAGE_LEN>() else {
        return Values::Packed(packed(values, ranks));
    };
    let values = array::from_fn(|offset| values[usize::from(ranks[offset])].clone());
    Values::Dense(Some(Arc::new(Dense { padding: 0, values })))
}

#[inline(never)]
fn packed<T: Clone>(values: &[T], ranks: &[u8]) -> Arc<Packed<T>> {
    let value = &mut |at: usize| values[usize::from(ranks[at])].clone();
    Arc::from_header_and_iter(Vec::new(), (0..ranks.len()).map(value))
}

/// Not from an empty iterator, for whose items an unoptimised build makes room on the stack.
fn boxed<T>(boxes: Vec<Boxed<T>>) -> Arc<Packed<T>> {
    Arc::from_header_and_vec(boxes, Vec::new())
}

/// Where the next size of a packed page takes its values from.
fn grown(mask: Mask) -> ByteList {
    let len = mask.len();
    if len < MAX_PACKED {
        return ByteList::new((4 * len).min(MAX_PACKED), |rank| rank.min(len - 1));
    }
    let ranks = mask.ranks();
    ByteList::new(PAGE_LEN, |offset| usize::from(ranks[offset]).min(len - 1))
}

/// Memory is given back once over four fifths of it are unused, unless it is little.
fn is_wasteful(len: usize, room: usize) -> bool {
    5 * len < room && room > LITTLE
}
