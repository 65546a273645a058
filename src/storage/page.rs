//! The values of one component type for 128 consecutive keys.

use std::sync::Arc as Boxed;
use std::{array, mem};

use triomphe::Arc;

use super::mask::Mask;
use super::tree::Leaf;
use crate::id::PAGE_SLOTS;

/// A larger value is boxed, so that copying a page never moves more than 16 KiB.
const MAX_INLINE_BYTES: usize = 128;
/// A packed page turns dense above this many values: inserting and removing shift its tail.
const MAX_PACKED: usize = PAGE_SLOTS / 4;
/// A dense page is packed below this many values. The gap to [`MAX_PACKED`] stops a page from
/// converting back and forth.
const MIN_DENSE: usize = PAGE_SLOTS / 8;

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
    /// Inline values, indexed by slot. The holes hold stale values.
    Dense(Arc<[T; PAGE_SLOTS]>),
    /// Inline values, indexed by rank in the mask.
    Packed(Arc<Vec<T>>),
    /// Boxed values, indexed by rank in the mask. An `Entity` shares the same boxes.
    Boxed(Arc<Vec<Boxed<T>>>),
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
    fn mask(&self) -> Mask {
        self.mask
    }
}

impl<T: Clone> Page<T> {
    /// Whether the values are indexed by slot, rather than by rank.
    #[inline]
    pub fn is_dense(&self) -> bool {
        matches!(self.values, Values::Dense(_))
    }

    #[inline]
    pub fn get(&self, slot: usize) -> Option<&T> {
        if !self.mask.contains(slot) {
            return None;
        }
        match &self.values {
            Values::Dense(values) => values.get(slot),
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
        let index = if self.is_dense() { slot } else { self.mask.rank(slot) };
        let values = self.values_mut();
        if const { is_inline::<T>() } {
            &mut values.inline[index]
        } else {
            Boxed::make_mut(&mut values.boxed[index])
        }
    }

    #[inline]
    pub fn values(&self) -> Slice<'_, T> {
        let (inline, boxed): (&[T], &[Boxed<T>]) = match &self.values {
            Values::Dense(values) => (&**values, &[]),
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
            Values::Dense(values) if const { is_inline::<T>() } => {
                slice.inline = Arc::make_mut(values).as_mut_slice();
            }
            Values::Packed(values) => slice.inline = Arc::make_mut(values).as_mut_slice(),
            Values::Boxed(boxes) => slice.boxed = Arc::make_mut(boxes).as_mut_slice(),
            _ => {}
        }
        slice
    }

    #[inline]
    pub fn set(&mut self, slot: usize, value: T) {
        if const { !is_inline::<T>() } {
            self.set_box(slot, Boxed::new(value));
        } else if let Values::Dense(values) = &mut self.values {
            Arc::make_mut(values)[slot] = value;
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
        let values = Arc::make_mut(values);
        set_by_rank(&mut self.mask, values, slot, value);
        if values.len() > MAX_PACKED {
            self.spread();
        }
    }

    /// Like [`set`](Self::set), for a boxed type.
    pub fn set_box(&mut self, slot: usize, value: Boxed<T>) {
        debug_assert!(!is_inline::<T>());
        if let Values::Boxed(boxes) = &mut self.values {
            set_by_rank(&mut self.mask, Arc::make_mut(boxes), slot, value);
        } else {
            self.values = Values::Boxed(Arc::new(vec![value]));
            self.mask = Mask::only(slot);
        }
    }

    /// Empties a slot that is in use. A boxed value is returned, for the caller to drop once all
    /// else is in order, since its destructor may panic.
    #[inline]
    pub fn remove(&mut self, slot: usize) -> Option<Boxed<T>> {
        if !self.is_dense() {
            return self.remove_by_rank(slot);
        }
        let left = self.mask & !Mask::only(slot);
        if left.len() < MIN_DENSE {
            self.pack(left);
        }
        self.mask = left;
        None
    }

    #[inline(never)]
    fn remove_by_rank(&mut self, slot: usize) -> Option<Boxed<T>> {
        let rank = self.mask.rank(slot);
        let mut removed = None;
        match &mut self.values {
            Values::Packed(values) => drop(remove_at(Arc::make_mut(values), rank)),
            Values::Boxed(boxes) => removed = Some(remove_at(Arc::make_mut(boxes), rank)),
            Values::None | Values::Dense(_) => {}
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
        self.values = Values::Dense(Arc::new(dense));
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
                (Values::Dense(a), Values::Dense(b)) => Arc::ptr_eq(a, b),
                (Values::Packed(a), Values::Packed(b)) => Arc::ptr_eq(a, b),
                (Values::Boxed(a), Values::Boxed(b)) => Arc::ptr_eq(a, b),
                _ => false,
            }
    }

    /// Panics unless the layout suits the type and the mask.
    #[cfg(test)]
    pub fn check(&self) {
        let len = self.mask.len();
        match &self.values {
            Values::None => assert_eq!(len, 0),
            Values::Dense(_) => assert!(is_inline::<T>() && len >= MIN_DENSE),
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
