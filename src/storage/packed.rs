//! Some values of one page, with no gaps between them.

use std::mem;
use std::sync::Arc as Boxed;

use super::cow::{Array, array_from, empty_array, make_mut};
use super::mask::Mask;
use super::meter::Meter;
use super::slice::{Slice, SliceMut, is_inline};
use super::spread::Spread;
use crate::component::Component;
use crate::id::{Key, PAGE_LEN};

/// A page with room for no more values than this is never made smaller.
const LITTLE: usize = 8;

/// At least one value. Each lies at the *rank* of its offset: the number of lower offsets in use.
///
/// Inline values follow the header, and stale ones follow those. A clone shares the values, and a
/// panic in `T::clone` leaves the page valid.
#[derive(Clone)]
pub struct Packed<T>(Array<Header<T>, T>);

struct Header<T> {
    offsets: Mask,
    /// The values of a type that is not inline. An `Entity` shares the boxes.
    boxes: Vec<Boxed<T>>,
}

impl<T> Clone for Header<T> {
    fn clone(&self) -> Self {
        let boxes = if const { is_inline::<T>() } { Vec::new() } else { self.boxes.clone() };
        Self { offsets: self.offsets, boxes }
    }
}

impl<T> Packed<T> {
    #[inline]
    pub fn offsets(&self) -> &Mask {
        &self.0.header.offsets
    }

    #[inline]
    pub fn values(&self) -> Slice<'_, T> {
        Slice { inline: &self.0.slice, boxed: &self.0.header.boxes }
    }

    /// The value of an offset that is in use.
    #[inline]
    pub fn value(&self, offset: usize) -> &T {
        self.values().at(self.offsets().rank(offset))
    }

    pub fn address(&self) -> usize {
        self.0.heap_ptr().addr()
    }
}

impl<T: Component> Packed<T> {
    /// Unshares the page, but not the boxes in it.
    #[inline]
    pub fn open(&mut self) -> (&Mask, SliceMut<'_, T>) {
        let page = make_mut(&mut self.0);
        (&page.header.offsets, SliceMut { inline: &mut page.slice, boxed: &mut page.header.boxes })
    }

    /// Writes clones of the inline values into the list of their block. `number` is that of this
    /// page.
    pub fn copy_to(&self, spread: &mut Spread<T>, number: u64) {
        for (rank, offset) in self.offsets().offsets().enumerate() {
            spread.set(Key::new(number, offset), self.0.slice[rank].clone());
        }
    }

    /// Sets an inline value in a page, which is made if it is `None`.
    pub fn set(page: &mut Option<Self>, offset: usize, mut value: T) {
        let Some(page) = page else {
            let header = Header { offsets: Mask::only(offset), boxes: Vec::new() };
            let mut value = Some(value);
            *page = Some(Self(array_from(header, 1, &mut |_| value.take().expect("it is one"))));
            return;
        };
        let offsets = *page.offsets();
        let rank = offsets.rank(offset);
        let last = if offsets.contains(offset) { rank } else { offsets.len() };
        if last == page.0.slice.len() {
            page.resize(if last < LITTLE { 4 * last } else { 2 * last });
        }
        // Each later value moves up by one.
        let page = make_mut(&mut page.0);
        for stored in &mut page.slice[rank..last + 1] {
            mem::swap(stored, &mut value);
        }
        page.header.offsets.insert(offset);
    }

    /// Sets a boxed value in a page, which is made if it is `None`. Returns the value that it
    /// replaces.
    pub fn set_box(page: &mut Option<Self>, offset: usize, value: Boxed<T>) -> Option<Boxed<T>> {
        let empty = || Self(empty_array(Header { offsets: Mask::EMPTY, boxes: Vec::new() }));
        let Header { offsets, boxes } = &mut make_mut(&mut page.get_or_insert_with(empty).0).header;
        let rank = offsets.rank(offset);
        if offsets.contains(offset) {
            return Some(mem::replace(&mut boxes[rank], value));
        }
        boxes.insert(rank, value);
        offsets.insert(offset);
        None
    }

    /// Empties an offset that is in use, and leaves `None` if it was the last. A boxed value is
    /// returned, for the caller to drop once all else is in order, since its destructor may panic.
    pub fn remove(slot: &mut Option<Self>, offset: usize) -> Option<Boxed<T>> {
        let page = slot.as_mut()?;
        let rank = page.offsets().rank(offset);
        let len = page.offsets().len();
        if len == 1 {
            let page = slot.take()?;
            return if const { is_inline::<T>() } {
                None
            } else {
                page.0.header.boxes.first().cloned()
            };
        }
        if const { is_inline::<T>() } && is_wasteful(len, page.0.slice.len()) {
            page.resize(len);
        }
        let page = make_mut(&mut page.0);
        page.header.offsets.remove(offset);
        if const { is_inline::<T>() } {
            for at in rank + 1..len {
                page.slice.swap(at - 1, at);
            }
            return None;
        }
        let boxes = &mut page.header.boxes;
        let removed = boxes.remove(rank);
        if is_wasteful(boxes.len(), boxes.capacity()) {
            boxes.shrink_to_fit();
        }
        Some(removed)
    }

    /// Moves inline values to a new allocation that has room for `len`, or for a whole page.
    #[inline(never)]
    fn resize(&mut self, len: usize) {
        let values = &self.0.slice;
        let value = &mut |at: usize| values[at.min(values.len() - 1)].clone();
        self.0 = array_from(self.0.header.clone(), len.min(PAGE_LEN), value);
    }

    pub fn measure(&self, meter: &mut Meter) {
        let is_entered = meter.enter_at(self.address(), size_of_val(&*self.0));
        if const { !is_inline::<T>() } && is_entered {
            let boxes = &self.0.header.boxes;
            meter.add(boxes.capacity() * size_of::<Boxed<T>>());
            for value in boxes {
                if meter.enter_box(&**value) {
                    meter.weigh::<T>(value);
                }
            }
        }
    }

    /// Panics unless the page has a value for each of its offsets.
    #[cfg(test)]
    pub fn check(&self) {
        let len = self.offsets().len();
        let Slice { inline, boxed } = self.values();
        assert!(len > 0, "an empty page is kept");
        match is_inline::<T>() {
            true => assert!(boxed.is_empty() && (len..=PAGE_LEN).contains(&inline.len())),
            false => assert!(inline.is_empty() && boxed.len() == len),
        }
    }
}

/// Memory is given back once over four fifths of it are unused, unless it is little.
fn is_wasteful(len: usize, room: usize) -> bool {
    5 * len < room && room > LITTLE
}
