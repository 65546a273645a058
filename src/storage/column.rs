//! All the values of one component type, by key.

use std::mem;
use std::sync::Arc as Boxed;

use super::mask::Mask;
use super::page::{Page, Room};
use super::slice::is_inline;
use super::tree::{FANOUT, Leaf, Tree};
use crate::component::Component;
use crate::id::{EntityId, Key, PAGE_LEN};

/// A persistent map from keys to values of `T`.
pub type Column<T> = Tree<Page<T>>;

impl<T: Component> Column<T> {
    #[inline]
    pub fn get(&self, key: Key) -> Option<&T> {
        self.page(key.page())?.get(key.offset())
    }

    pub fn mask(&self, number: u64) -> Mask {
        self.page(number).map_or(Mask::EMPTY, |page| *page.mask())
    }

    #[inline]
    pub fn get_mut(&mut self, key: Key) -> Option<&mut T> {
        Some(self.page_containing_mut(key)?.value_mut(key.offset()))
    }

    #[inline]
    pub fn set(&mut self, key: Key, value: T) {
        if const { is_inline::<T>() } {
            match self.page_in_place(key.page()).and_then(|page| page.claim_in_place(key.offset()))
            {
                Some(room) => *room = value,
                None => self.set_anywhere(key, value),
            }
        } else {
            self.set_box(key, Boxed::new(value));
        }
    }

    #[inline(never)]
    fn set_anywhere(&mut self, key: Key, value: T) {
        let first = key.page();
        if self.page(first).is_some_and(|page| page.is_dense() || !page.is_empty()) {
            return self.entry(first).set(key.offset(), value);
        }
        // Each page is made before its node, so that a panic in `clone` leaves no empty one.
        let dense = pages_to_reserve(&|number| self.mask(number), first);
        let mut page =
            Page::new(if dense == 0 { Room::One } else { Room::All }, key.offset(), &value);
        for number in first..first + dense.max(1) {
            let next = if number + 1 < first + dense { page.spare() } else { Page::default() };
            *self.entry(number) = mem::replace(&mut page, next);
        }
    }

    /// Sets a value, or removes it.
    pub fn put(&mut self, key: Key, value: Option<T>) {
        match value {
            Some(value) => self.set(key, value),
            None => drop(self.remove(key)),
        }
    }

    /// Sets a value for each id, and empties `values`. Whole pages are copied in at once.
    pub fn set_each(&mut self, mut ids: &[EntityId], values: &mut Vec<T>) {
        let mut values = values.drain(..);
        while let Some(first) = ids.first().map(|id| id.key()) {
            if const { is_inline::<T>() }
                && let Some(page) = values.as_slice().first_chunk()
                && begin_with_a_page(ids)
            {
                let page = Page::full(page);
                *self.entry(first.page()) = page;
                values.nth(PAGE_LEN - 1);
                ids = &ids[PAGE_LEN..];
            } else {
                self.set(first, values.next().expect("there is a value for each id"));
                ids = &ids[1..];
            }
        }
    }

    /// Like [`set`](Self::set), for a boxed type.
    pub fn set_box(&mut self, key: Key, value: Boxed<T>) {
        self.entry(key.page()).set_box(key.offset(), value);
    }

    /// Removes a value without cloning it. Returns its box, if it has one.
    #[inline]
    pub fn remove(&mut self, key: Key) -> Option<Boxed<T>> {
        let page = self.page_in_place(key.page());
        if page.is_some_and(|page| page.leave_hole(key.offset())) {
            None
        } else {
            self.remove_anywhere(key)
        }
    }

    #[inline(never)]
    fn remove_anywhere(&mut self, key: Key) -> Option<Boxed<T>> {
        let page = self.page_containing_mut(key)?;
        let removed = page.remove(key.offset());
        if page.is_empty() {
            self.prune(key.page());
        }
        removed
    }

    /// Removes a value and returns it, cloned if it is inline or still shared.
    #[inline]
    pub fn take(&mut self, key: Key) -> Option<T> {
        if const { is_inline::<T>() } {
            let page = self.page_containing_mut(key)?;
            let value = page.get(key.offset())?.clone();
            if !page.leave_hole(key.offset()) {
                self.remove_anywhere(key);
            }
            Some(value)
        } else {
            self.remove(key).map(Boxed::unwrap_or_clone)
        }
    }
}

/// How many pages to make dense from `first` on, which is about to get its first value.
///
/// After several full pages, as many more are allocated at once, up to the end of the twig: side
/// by side in memory, they iterate several times faster.
fn pages_to_reserve(mask: &dyn Fn(u64) -> Mask, first: u64) -> u64 {
    let room = FANOUT as u64 - first % FANOUT as u64;
    let is_wanted = |&ahead: &u64| {
        mask(first.wrapping_sub(ahead + 1)).is_full()
            && (ahead == 0 || mask(first + ahead).is_empty())
    };
    (0..room).take_while(is_wanted).count() as u64
}

/// Whether the first ids are all those of one page, in order.
fn begin_with_a_page(ids: &[EntityId]) -> bool {
    let Some(ids) = ids.first_chunk::<PAGE_LEN>() else { return false };
    let number = ids[0].key().page();
    (0..PAGE_LEN).all(|offset| ids[offset].key() == Key::new(number, offset))
}
