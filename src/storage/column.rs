//! All the values of one component type, by key.

use std::sync::Arc as Boxed;

use super::page::Page;
use super::slice::is_inline;
use super::tree::{Block, Tree};
use super::values::Values;
use crate::component::Component;
use crate::id::{EntityId, Key};

/// A persistent map from keys to values of `T`.
pub type Column<T> = Tree<Values<T>>;

impl<T: Component> Column<T> {
    #[inline]
    pub fn get(&self, key: Key) -> Option<&T> {
        Some(self.block_containing(key)?.payload.get(key))
    }

    /// The box of a value, if the type is a boxed one.
    pub fn get_box(&self, key: Key) -> Option<&Boxed<T>> {
        self.block_containing(key)?.payload.get_box(key)
    }

    /// The values of the offsets that [`mask`](Self::mask) gives for a page.
    #[inline]
    pub fn page(&self, number: u64) -> Page<'_, T> {
        self.block_of_page(number).map(|block| block.payload.page(number)).unwrap_or_default()
    }

    #[inline]
    pub fn get_mut(&mut self, key: Key) -> Option<&mut T> {
        let Block { masks, payload } = self.block_containing_mut(key)?;
        Some(payload.get_mut(masks, key))
    }

    #[inline(always)]
    pub fn set(&mut self, key: Key, value: T) {
        if const { !is_inline::<T>() } {
            return self.set_box(key, Boxed::new(value));
        }
        if let Some(Block { masks, payload }) = self.block_in_place(key)
            && let Some(spread) = payload.plain_in_place().filter(|spread| spread.has_room_for(key))
            && (masks.insert_in_place(key) || masks.contains(key))
        {
            return spread.set_in_room(key, value);
        }
        self.set_anywhere(key, value);
    }

    /// Like [`set`](Self::set) for an inline type, without the short cut that is inlined.
    #[inline(never)]
    pub fn set_anywhere(&mut self, key: Key, value: T) {
        let Block { masks, payload } = self.entry(key);
        payload.set(masks, key, value);
    }

    /// Sets a value, or removes it.
    pub fn put(&mut self, key: Key, value: Option<T>) {
        match value {
            Some(value) => self.set(key, value),
            None => drop(self.remove(key)),
        }
    }

    /// Sets a value for each id, and empties `values`. Neighbours are written together.
    pub fn set_each(&mut self, mut ids: &[EntityId], values: &mut Vec<T>) {
        let mut values = values.drain(..);
        while let Some(first) = ids.first().map(|id| id.key()) {
            let block = self.block_in_place(first).filter(|_| const { is_inline::<T>() });
            let written = block.map_or(0, |Block { masks, payload }| {
                payload.set_some(masks, ids, values.as_slice())
            });
            match written {
                0 => self.set(first, values.next().expect("there is a value for each id")),
                _ => drop(values.nth(written - 1)),
            }
            ids = &ids[written.max(1)..];
        }
    }

    /// Like [`set`](Self::set), for a boxed type.
    pub fn set_box(&mut self, key: Key, value: Boxed<T>) {
        let Block { masks, payload } = self.entry(key);
        payload.set_box(masks, key, value);
    }

    /// Removes a value without cloning it. Returns its box, if it has one.
    #[inline]
    pub fn remove(&mut self, key: Key) -> Option<Boxed<T>> {
        if let Some(Block { masks, payload }) = self.block_in_place(key)
            && payload.needs_no_removal(masks)
            && masks.remove_in_place(key)
        {
            return None;
        }
        self.remove_anywhere(key)
    }

    #[inline(never)]
    fn remove_anywhere(&mut self, key: Key) -> Option<Boxed<T>> {
        let Block { masks, payload } = self.block_containing_mut(key)?;
        let removed = payload.remove(masks, key);
        if masks.count() == 0 {
            self.prune(key.block());
        }
        removed
    }

    /// Removes a value and returns it, cloned if it is inline or still shared.
    #[inline]
    pub fn take(&mut self, key: Key) -> Option<T> {
        if const { !is_inline::<T>() } {
            return self.remove(key).map(Boxed::unwrap_or_clone);
        }
        let Block { masks, payload } = self.block_containing_mut(key)?;
        let value = payload.get(key).clone();
        payload.remove(masks, key);
        if masks.count() == 0 {
            self.prune(key.block());
        }
        Some(value)
    }
}
