//! All the values of one component type, by key.

use std::any::{Any, TypeId, type_name};
use std::sync::Arc as Boxed;

use super::mask::Mask;
use super::meter::Meter;
use super::page::{Page, is_inline};
use super::tree::{FANOUT, Leaf, Tree};
use super::value::{AnyValue, BoxedValue};
use crate::component::{Component, same};
use crate::id::{EntityId, Key, PAGE_SLOTS};

/// A persistent map from keys to values of `T`.
pub type Column<T> = Tree<Page<T>>;

impl<T: Component> Column<T> {
    #[inline]
    pub fn get(&self, key: Key) -> Option<&T> {
        self.page(key.page())?.get(key.slot())
    }

    #[inline]
    pub fn get_mut(&mut self, key: Key) -> Option<&mut T> {
        Some(self.page_holding(key.page(), key.slot())?.value_mut(key.slot()))
    }

    #[inline]
    pub fn set(&mut self, key: Key, value: T) {
        match self.page_in_place(key.page()) {
            Some(page) if page.is_dense() => page.set(key.slot(), value),
            _ => self.set_anywhere(key, value),
        }
    }

    #[inline(never)]
    fn set_anywhere(&mut self, key: Key, value: T) {
        let page = self.entry(key.page());
        if const { is_inline::<T>() } && page.is_empty() && !page.is_dense() {
            self.begin_page(key, value);
        } else {
            page.set(key.slot(), value);
        }
    }

    /// Sets a value, or removes it.
    pub fn put(&mut self, key: Key, value: Option<T>) {
        match value {
            Some(value) => self.set(key, value),
            None => drop(self.remove(key)),
        }
    }

    /// Sets the first value of a page. After a row of full pages, as many more are allocated at
    /// once, up to the end of the twig: side by side in memory, they iterate several times faster.
    #[cold]
    fn begin_page(&mut self, key: Key, value: T) {
        let number = key.page();
        let room = FANOUT as u64 - number % FANOUT as u64;
        let is_full = |number| self.page(number).is_some_and(|page| page.mask().is_full());
        let full = (1..=room).take_while(|&back| is_full(number.wrapping_sub(back))).count();
        // The slot is filled first, so that a panic in `clone` leaves no empty node behind.
        self.entry(number).set(key.slot(), value);
        for number in number..number + full as u64 {
            let filler = self.get(key).expect("it was just set");
            let mut spare = Page::spare(filler);
            if number == key.page() {
                spare.set(key.slot(), filler.clone());
            } else if self.page(number).is_some_and(|page| !page.is_empty()) {
                break;
            }
            *self.entry(number) = spare;
        }
    }

    /// Sets a value for each id, and empties `values`. Whole pages are copied in at once.
    pub fn set_each(&mut self, mut ids: &[EntityId], values: &mut Vec<T>) {
        let mut values = values.drain(..);
        while let Some(first) = ids.first().map(|id| id.key()) {
            if const { is_inline::<T>() }
                && ids.len() >= PAGE_SLOTS
                && let Some(page) = values.as_slice().first_chunk()
                && (0..PAGE_SLOTS).all(|slot| ids[slot].key() == Key::new(first.page(), slot))
            {
                let page = Page::full(page);
                *self.entry(first.page()) = page;
                values.nth(PAGE_SLOTS - 1);
                ids = &ids[PAGE_SLOTS..];
            } else {
                self.set(first, values.next().expect("there is a value for each id"));
                ids = &ids[1..];
            }
        }
    }

    /// Like [`set`](Self::set), sharing the box if the type is a boxed one.
    pub fn set_box(&mut self, key: Key, value: Boxed<T>) {
        if const { is_inline::<T>() } {
            self.set(key, T::clone(&value));
        } else {
            self.entry(key.page()).set_box(key.slot(), value);
        }
    }

    /// Removes a value without cloning it. Returns its box, if it has one.
    #[inline]
    pub fn remove(&mut self, key: Key) -> Option<Boxed<T>> {
        let (page, slot) = (self.page_in_place(key.page()), key.slot());
        let is_done = page.is_some_and(|page| !page.mask().contains(slot) || page.leave_hole(slot));
        if is_done { None } else { self.remove_anywhere(key) }
    }

    #[inline(never)]
    fn remove_anywhere(&mut self, key: Key) -> Option<Boxed<T>> {
        let page = self.page_holding(key.page(), key.slot())?;
        let removed = page.remove(key.slot());
        if page.is_empty() {
            self.prune(key.page());
        }
        removed
    }

    /// Removes a value and returns it, cloned if it is inline or still shared.
    #[inline]
    pub fn take(&mut self, key: Key) -> Option<T> {
        if const { is_inline::<T>() } {
            let value = self.get(key)?.clone();
            self.remove(key);
            Some(value)
        } else {
            self.remove(key).map(Boxed::unwrap_or_clone)
        }
    }

    /// The keys whose values differ, in ascending order, with the value on each side.
    pub fn differences<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (Key, Option<&'a T>, Option<&'a T>)> {
        self.unshared_values(other).filter(|&(_, a, b)| !a.zip(b).is_some_and(|(a, b)| same(a, b)))
    }

    /// Like [`differences`](Self::differences), with equal values too unless they are one in
    /// memory.
    fn unshared_values<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (Key, Option<&'a T>, Option<&'a T>)> {
        let mask = |page: Option<&Page<T>>| page.map_or(Mask::EMPTY, |page| *page.mask());
        self.unshared(other)
            .filter(|&(_, a, b)| !a.zip(b).is_some_and(|(a, b)| a.ptr_eq(b)))
            .flat_map(move |(number, a, b)| {
                (mask(a) | mask(b)).slots().map(move |slot| {
                    let get = |page: Option<&'a Page<T>>| page?.get(slot);
                    (Key::new(number, slot), get(a), get(b))
                })
            })
            .filter(|&(_, a, b)| !a.zip(b).is_some_and(|(a, b)| std::ptr::eq(a, b)))
    }

    /// The keys of the [`differences`](Self::differences). `None` stands for an empty column.
    pub fn keys_unlike(&self, other: Option<&Self>) -> Vec<Key> {
        self.differences(other.unwrap_or(&Self::Empty)).map(|(key, ..)| key).collect()
    }

    /// Like [`AnyColumn::measure`], for a column that has an inverse index.
    pub fn measure_indexed(&self, meter: &mut Meter, index_bytes: usize) {
        self.measure_with(meter, &|page, meter| page.measure(meter, index_bytes));
    }
}

/// A column of any component type.
pub trait AnyColumn: Any + Send + Sync {
    /// The name and the id of the component type.
    fn component(&self) -> (&'static str, TypeId);
    fn clone_box(&self) -> Box<dyn AnyColumn>;
    /// Counts the values, in time linear in the pages.
    fn count(&self) -> usize;
    fn is_empty(&self) -> bool;
    fn contains(&self, key: Key) -> bool;
    /// A value for an `Entity` to hold: the same box, or a clone of an inline value.
    fn value(&self, key: Key) -> Option<BoxedValue>;
    fn get_any(&self, key: Key) -> Option<&dyn AnyValue>;
    fn discard(&mut self, key: Key);
    /// As [`Column::keys_unlike`].
    fn differing_keys(&self, other: Option<&dyn AnyColumn>) -> Vec<Key>;
    /// The same, with those of equal values that are not one in memory.
    fn unshared_keys(&self, other: Option<&dyn AnyColumn>) -> Vec<Key>;
    fn measure(&self, meter: &mut Meter);
    /// Whether `other` is a column of this type with the same values at the same keys.
    fn same(&self, other: &dyn AnyColumn) -> bool;
    /// Panics unless the column is well formed. Returns its keys.
    #[cfg(test)]
    fn check(&self) -> Vec<Key>;
}

impl<T: Component> AnyColumn for Column<T> {
    fn component(&self) -> (&'static str, TypeId) {
        (type_name::<T>(), TypeId::of::<T>())
    }

    fn clone_box(&self) -> Box<dyn AnyColumn> {
        Box::new(self.clone())
    }

    fn count(&self) -> usize {
        self.iter().map(|(_, page)| page.mask().len()).sum()
    }

    fn is_empty(&self) -> bool {
        Tree::is_empty(self)
    }

    fn contains(&self, key: Key) -> bool {
        self.page(key.page()).is_some_and(|page| page.mask().contains(key.slot()))
    }

    fn value(&self, key: Key) -> Option<BoxedValue> {
        if const { is_inline::<T>() } {
            self.get(key).cloned().map(BoxedValue::new)
        } else {
            self.page(key.page())?.get_box(key.slot()).cloned().map(BoxedValue::from)
        }
    }

    fn get_any(&self, key: Key) -> Option<&dyn AnyValue> {
        Some(self.get(key)?)
    }

    fn differing_keys(&self, other: Option<&dyn AnyColumn>) -> Vec<Key> {
        self.keys_unlike(other.and_then(<dyn AnyColumn>::downcast))
    }

    fn unshared_keys(&self, other: Option<&dyn AnyColumn>) -> Vec<Key> {
        match other.and_then(<dyn AnyColumn>::downcast) {
            Some(other) => self.unshared_values(other).map(|(key, ..)| key).collect(),
            None => self.keys().collect(),
        }
    }

    fn measure(&self, meter: &mut Meter) {
        self.measure_indexed(meter, 0);
    }

    fn discard(&mut self, key: Key) {
        self.remove(key);
    }

    fn same(&self, other: &dyn AnyColumn) -> bool {
        other.downcast().is_some_and(|other| self.differences(other).next().is_none())
    }

    #[cfg(test)]
    fn check(&self) -> Vec<Key> {
        Tree::check(self);
        self.iter().for_each(|(_, page)| page.check());
        self.keys().collect()
    }
}

impl dyn AnyColumn {
    #[inline]
    pub fn downcast<T: Component>(&self) -> Option<&Column<T>> {
        (self as &dyn Any).downcast_ref()
    }

    #[inline]
    pub fn downcast_mut<T: Component>(&mut self) -> Option<&mut Column<T>> {
        (self as &mut dyn Any).downcast_mut()
    }
}

impl Clone for Box<dyn AnyColumn> {
    fn clone(&self) -> Self {
        self.clone_box()
    }
}
