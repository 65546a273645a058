//! All the values of one component type, by key.

use std::any::{Any, TypeId, type_name};
use std::sync::Arc as Boxed;
use std::{mem, ptr};

use super::any_tree::AnyTree;
use super::mask::Mask;
use super::page::{Page, Room};
use super::slice::is_inline;
use super::tree::{FANOUT, Leaf, Tree};
use super::value::{AnyValue, BoxedValue};
use crate::component::{Component, same};
use crate::id::{EntityId, Key, PAGE_LEN};

/// A persistent map from keys to values of `T`.
pub type Column<T> = Tree<Page<T>>;

impl<T: Component> Column<T> {
    #[inline]
    pub fn get(&self, key: Key) -> Option<&T> {
        self.page(key.page())?.get(key.offset())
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
        let dense = pages_to_reserve(self, first);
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

    /// This column with its type erased, which has the operations that walk all of it.
    pub fn as_any(&self) -> &dyn AnyColumn {
        self
    }
}

/// How many pages to make dense from `first` on, which is about to get its first value.
///
/// After a row of full pages, as many more are allocated at once, up to the end of the twig: side
/// by side in memory, they iterate several times faster.
fn pages_to_reserve(column: &dyn AnyColumn, first: u64) -> u64 {
    let mask = |number| column.mask(number);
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

/// When two values count as alike.
#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    /// They are one in memory.
    Shared,
    /// They are the [`same`].
    Equal,
}

/// A column of any component type.
///
/// Each method is compiled for every type in a user's crate. So they only reach single values and
/// pages, and the walks over whole columns are built on them once.
pub trait AnyColumn: Any + Send + Sync + AnyTree {
    /// The name and the id of the component type.
    fn component(&self) -> (&'static str, TypeId);
    fn clone_box(&self) -> Box<dyn AnyColumn>;
    fn is_empty(&self) -> bool;
    fn mask(&self, number: u64) -> Mask;
    /// A value for an `Entity` to hold: the same box, or a clone of an inline value.
    fn value(&self, key: Key) -> Option<BoxedValue>;
    fn get_any(&self, key: Key) -> Option<&dyn AnyValue>;
    fn discard(&mut self, key: Key);
    /// The offsets of a page in which this column and `other`, which is of the same type, both have
    /// a value, but not alike.
    fn offsets_unlike(&self, other: &dyn AnyColumn, number: u64, likeness: Likeness) -> Mask;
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

    fn is_empty(&self) -> bool {
        Tree::is_empty(self)
    }

    fn mask(&self, number: u64) -> Mask {
        self.page(number).map_or(Mask::EMPTY, |page| *page.mask())
    }

    fn value(&self, key: Key) -> Option<BoxedValue> {
        if const { is_inline::<T>() } {
            self.get(key).cloned().map(BoxedValue::new)
        } else {
            self.page_containing(key)?.get_box(key.offset()).cloned().map(BoxedValue::from)
        }
    }

    fn get_any(&self, key: Key) -> Option<&dyn AnyValue> {
        Some(self.get(key)?)
    }

    fn discard(&mut self, key: Key) {
        self.remove(key);
    }

    fn offsets_unlike(&self, other: &dyn AnyColumn, number: u64, likeness: Likeness) -> Mask {
        let other = other.downcast::<T>().expect("columns are compared within one type");
        let (Some(a), Some(b)) = (self.page(number), other.page(number)) else {
            return Mask::EMPTY;
        };
        let (ours, theirs) = (a.values(), b.values());
        let in_both = *a.mask() & *b.mask();
        in_both.select([a.stored(), b.stored()], &mut |[a, b]| {
            let (a, b) = (ours.at(a), theirs.at(b));
            !ptr::eq(a, b) && (likeness == Likeness::Shared || !same(a, b))
        })
    }

    #[cfg(test)]
    fn check(&self) -> Vec<Key> {
        <dyn AnyTree>::check(self);
        self.pages_from(0).for_each(|(_, page)| page.check());
        let keys = Vec::from_iter(<dyn AnyTree>::keys(self));
        assert!(keys.iter().all(|&key| self.contains(key)), "a look-up misses a key");
        keys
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

    pub fn tree(&self) -> &dyn AnyTree {
        self
    }

    /// Counts the values, in time linear in the pages.
    pub fn count(&self) -> usize {
        self.tree().masks().map(|(_, mask)| mask.len()).sum()
    }

    /// The keys at which this column is unlike another of its type, in ascending order. Costs the
    /// pages that they do not share.
    pub fn keys_unlike<'a>(
        &'a self,
        other: &'a Self,
        likeness: Likeness,
    ) -> impl Iterator<Item = Key> {
        let pages = self.tree().unshared(other);
        pages.flat_map(move |number| {
            let in_one = self.mask(number) ^ other.mask(number);
            (in_one | self.offsets_unlike(other, number, likeness)).keys(number)
        })
    }

    /// Whether `other` is a column of this type with the same values at the same keys.
    pub fn same(&self, other: &Self) -> bool {
        self.component() == other.component()
            && self.keys_unlike(other, Likeness::Equal).next().is_none()
    }
}

/// The keys at which two columns of one type are unlike. `None` stands for an empty column.
pub fn keys_unlike(
    a: Option<&dyn AnyColumn>,
    b: Option<&dyn AnyColumn>,
    likeness: Likeness,
) -> Vec<Key> {
    match (a, b) {
        (Some(a), Some(b)) => a.keys_unlike(b, likeness).collect(),
        _ => a.or(b).map_or(Vec::new(), |column| column.tree().keys().collect()),
    }
}

impl Clone for Box<dyn AnyColumn> {
    fn clone(&self) -> Self {
        self.clone_box()
    }
}
