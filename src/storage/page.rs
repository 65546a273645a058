//! The values of one component type for 128 consecutive keys.

use std::sync::Arc as Boxed;
use std::{array, mem};

use triomphe::Arc;

use super::cow::make_mut;
use super::mask::Mask;
use super::meter::Meter;
use super::tree::Leaf;
use crate::id::PAGE_SLOTS;

/// A larger value is boxed, so that copying a page never moves more than 16 KiB.
const MAX_INLINE_BYTES: usize = 128;
/// A packed page turns dense above this many values: inserting and removing shift its tail.
const MAX_PACKED: usize = PAGE_SLOTS / 4;
/// A removal packs a dense page that it leaves with fewer values than this. The gap to
/// [`MAX_PACKED`] stops a page from converting back and forth.
const MIN_DENSE: u8 = (PAGE_SLOTS / 16) as u8;

/// Whether values of `T` lie in their page. Other values are boxed, so that copying a page never
/// clones them, and so that the holes of a dense page never keep anything alive.
pub const fn is_inline<T>() -> bool {
    !mem::needs_drop::<T>() && size_of::<T>() <= MAX_INLINE_BYTES
}

/// A mask of the slots in use, and their values.
///
/// Cloning a page shares its values. A panic in `T::clone` leaves the page valid.
#[derive(Clone)]
pub struct Page<T> {
    mask: Mask,
    values: Values<T>,
}

#[derive(Clone)]
enum Values<T> {
    None,
    /// Inline values, indexed by slot. The holes hold stale values. The mask's count is kept too,
    /// since the default x86 target has no instruction for it.
    Dense(Arc<Aligned<T>>, u8),
    /// Inline values, indexed by rank in the mask.
    Packed(Arc<Vec<T>>),
    /// Boxed values, indexed by rank in the mask. An `Entity` shares the same boxes.
    Boxed(Arc<Vec<Boxed<T>>>),
}

/// Values that begin 16 bytes into their allocation. Straight after an `Arc`'s count, every fourth
/// vector load and store would span two cache lines. `repr(align)` would do the same, but its
/// padding makes the compiler copy a page twice, by way of the stack.
#[derive(Clone)]
#[repr(C)]
struct Aligned<T> {
    padding: u64,
    slots: [T; PAGE_SLOTS],
}

impl<T> Aligned<T> {
    #[inline]
    fn new(slots: [T; PAGE_SLOTS]) -> Arc<Self> {
        Arc::new(Self { padding: 0, slots })
    }
}

/// Consecutive values of a page. Only the field that [`is_inline`] selects is in use.
pub struct Slice<'a, T> {
    pub inline: &'a [T],
    pub boxed: &'a [Boxed<T>],
}

/// The mutable form of [`Slice`].
pub struct SliceMut<'a, T> {
    pub inline: &'a mut [T],
    pub boxed: &'a mut [Boxed<T>],
}

impl<T> Default for Page<T> {
    fn default() -> Self {
        Self { mask: Mask::EMPTY, values: Values::None }
    }
}

impl<T: Clone> Leaf for Page<T> {
    #[inline]
    fn mask(&self) -> &Mask {
        &self.mask
    }
}

impl<T: Clone> Page<T> {
    /// A page of inline values with every slot in use.
    #[inline(never)]
    pub fn full(values: &[T; PAGE_SLOTS]) -> Self {
        let values = Aligned::new(values.clone());
        Self { mask: Mask::FULL, values: Values::Dense(values, PAGE_SLOTS as u8) }
    }

    /// An empty page with room for inline values, which `filler` stands in for.
    pub fn spare(filler: &T) -> Self {
        let values = Aligned::new(array::from_fn(|_| filler.clone()));
        Self { mask: Mask::EMPTY, values: Values::Dense(values, 0) }
    }

    /// Whether the values are indexed by slot, rather than by rank.
    #[inline]
    pub fn is_dense(&self) -> bool {
        matches!(self.values, Values::Dense(..))
    }

    #[inline]
    pub fn get(&self, slot: usize) -> Option<&T> {
        if !self.mask.contains(slot) {
            return None;
        }
        match &self.values {
            Values::Dense(values, _) => values.slots.get(slot),
            _ => self.get_by_rank(slot),
        }
    }

    #[inline(never)]
    fn get_by_rank(&self, slot: usize) -> Option<&T> {
        match &self.values {
            Values::Packed(values) => values.get(self.mask.rank(slot)),
            _ => self.get_box(slot).map(|value| &**value),
        }
    }

    /// The box of a value, if the type is a boxed one.
    pub fn get_box(&self, slot: usize) -> Option<&Boxed<T>> {
        let boxes = self.values().boxed;
        boxes.get(self.mask.rank(slot)).filter(|_| self.mask.contains(slot))
    }

    /// The value of a slot that is in use.
    #[inline]
    pub fn value_mut(&mut self, slot: usize) -> &mut T {
        if self.is_dense() {
            &mut self.values_mut().inline[slot]
        } else {
            self.value_mut_by_rank(slot)
        }
    }

    #[inline(never)]
    fn value_mut_by_rank(&mut self, slot: usize) -> &mut T {
        let rank = self.mask.rank(slot);
        let values = self.values_mut();
        if const { is_inline::<T>() } {
            &mut values.inline[rank]
        } else {
            Boxed::make_mut(&mut values.boxed[rank])
        }
    }

    #[inline]
    pub fn values(&self) -> Slice<'_, T> {
        let (inline, boxed): (&[T], &[Boxed<T>]) = match &self.values {
            Values::Dense(values, _) => (&values.slots, &[]),
            Values::Packed(values) => (values, &[]),
            Values::Boxed(boxes) => (&[], boxes),
            Values::None => (&[], &[]),
        };
        Slice { inline, boxed }
    }

    /// Unshares the page, but not the boxes in it.
    #[inline]
    pub fn values_mut(&mut self) -> SliceMut<'_, T> {
        let mut slice = SliceMut { inline: &mut [], boxed: &mut [] };
        match &mut self.values {
            Values::Dense(values, _) if const { is_inline::<T>() } => {
                slice.inline = &mut make_mut(values).slots;
            }
            Values::Packed(values) => slice.inline = make_mut(values).as_mut_slice(),
            Values::Boxed(boxes) => slice.boxed = make_mut(boxes).as_mut_slice(),
            _ => {}
        }
        slice
    }

    #[inline]
    pub fn set(&mut self, slot: usize, value: T) {
        if const { !is_inline::<T>() } {
            self.set_box(slot, Boxed::new(value));
        } else if let Values::Dense(values, count) = &mut self.values {
            make_mut(values).slots[slot] = value;
            *count += u8::from(!self.mask.contains(slot));
            self.mask.insert(slot);
        } else {
            self.set_packed(slot, value);
        }
    }

    #[inline(never)]
    fn set_packed(&mut self, slot: usize, value: T) {
        let Values::Packed(values) = &mut self.values else {
            self.values = Values::Packed(Arc::new(vec![value]));
            self.mask = Mask::only(slot);
            return;
        };
        let values = make_mut(values);
        set_by_rank(&mut self.mask, values, slot, value);
        if values.len() > MAX_PACKED {
            self.spread();
        }
    }

    /// Like [`set`](Self::set), for a boxed type.
    pub fn set_box(&mut self, slot: usize, value: Boxed<T>) {
        debug_assert!(!is_inline::<T>());
        if let Values::Boxed(boxes) = &mut self.values {
            set_by_rank(&mut self.mask, make_mut(boxes), slot, value);
        } else {
            self.values = Values::Boxed(Arc::new(vec![value]));
            self.mask = Mask::only(slot);
        }
    }

    /// Empties a slot that is in use. A boxed value is returned, for the caller to drop once all
    /// else is in order, since its destructor may panic.
    #[inline]
    pub fn remove(&mut self, slot: usize) -> Option<Boxed<T>> {
        if self.leave_hole(slot) { None } else { self.remove_by_rank(slot) }
    }

    /// Empties a slot that is in use, if the page is dense and can stay so. Tells whether it could.
    #[inline]
    pub fn leave_hole(&mut self, slot: usize) -> bool {
        match &mut self.values {
            Values::Dense(_, count) if *count > MIN_DENSE => {
                *count -= 1;
                self.mask.remove(slot);
                true
            }
            _ => false,
        }
    }

    #[inline(never)]
    fn remove_by_rank(&mut self, slot: usize) -> Option<Boxed<T>> {
        let rank = self.mask.rank(slot);
        let mut removed = None;
        match &mut self.values {
            Values::Packed(values) => drop(remove_at(make_mut(values), rank)),
            Values::Boxed(boxes) => removed = Some(remove_at(make_mut(boxes), rank)),
            Values::Dense(..) => self.pack(self.mask & !Mask::only(slot)),
            Values::None => {}
        }
        self.mask.remove(slot);
        if self.mask.is_empty() {
            self.values = Values::None;
        }
        removed
    }

    /// Turns a packed page into a dense one.
    #[cold]
    fn spread(&mut self) {
        let packed = self.values().inline;
        let mut rank = 0;
        let dense = array::from_fn(|slot| {
            let value = packed.get(rank).unwrap_or(&packed[0]);
            rank += usize::from(self.mask.contains(slot));
            value.clone()
        });
        self.values = Values::Dense(Aligned::new(dense), self.mask.len() as u8);
    }

    /// Turns a dense page into a packed one that holds the slots of `kept`.
    #[cold]
    fn pack(&mut self, kept: Mask) {
        let dense = self.values().inline;
        let mut packed = Vec::with_capacity(kept.len());
        packed.extend(kept.slots().map(|slot| dense[slot].clone()));
        self.values = Values::Packed(Arc::new(packed));
    }

    /// Whether the two are certain to be equal, because they share their values.
    pub fn ptr_eq(&self, other: &Self) -> bool {
        self.mask == other.mask
            && match (&self.values, &other.values) {
                (Values::Dense(a, _), Values::Dense(b, _)) => Arc::ptr_eq(a, b),
                (Values::Packed(a), Values::Packed(b)) => Arc::ptr_eq(a, b),
                (Values::Boxed(a), Values::Boxed(b)) => Arc::ptr_eq(a, b),
                _ => false,
            }
    }

    /// Visits the values. Each stands for `index_bytes` more, in an index that cannot be visited.
    pub fn measure(&self, meter: &mut Meter, index_bytes: usize) {
        match &self.values {
            Values::Dense(values, _) if meter.enter(&**values) => {
                meter.add(PAGE_SLOTS * index_bytes);
            }
            Values::Packed(values) if meter.enter(&**values) => {
                meter.add(values.capacity() * size_of::<T>() + values.len() * index_bytes);
            }
            Values::Boxed(boxes) if meter.enter(&**boxes) => {
                meter.add(boxes.capacity() * size_of::<Boxed<T>>());
                boxes.iter().for_each(|value| _ = meter.enter_box(&**value));
            }
            _ => {}
        }
    }

    /// Panics unless the layout suits the type and the mask.
    #[cfg(test)]
    pub fn check(&self) {
        let len = self.mask.len();
        match &self.values {
            Values::None => assert_eq!(len, 0),
            Values::Dense(_, count) => assert!(is_inline::<T>() && len == usize::from(*count)),
            Values::Packed(values) => assert!(is_inline::<T>() && values.len() == len),
            Values::Boxed(boxes) => assert!(!is_inline::<T>() && boxes.len() == len),
        }
    }
}

fn set_by_rank<V>(mask: &mut Mask, values: &mut Vec<V>, slot: usize, value: V) {
    let rank = mask.rank(slot);
    if mask.contains(slot) {
        values[rank] = value;
    } else {
        values.insert(rank, value);
        mask.insert(slot);
    }
}

/// Gives memory back once two thirds of it are unused.
fn remove_at<V>(values: &mut Vec<V>, rank: usize) -> V {
    let removed = values.remove(rank);
    if values.len() < values.capacity() / 3 {
        values.shrink_to_fit();
    }
    removed
}
