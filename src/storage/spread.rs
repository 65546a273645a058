//! The values of a block in one list, each at the position of its key.

use super::slice::distance;
use crate::id::{BLOCK_LEN, Key};

/// An inline value for each of some consecutive keys. Those that the block does not hold have stale
/// values, which own nothing.
pub struct Spread<T> {
    /// The key of the first value. It is the first of a page.
    pub first: u64,
    pub values: Vec<T>,
    /// Whether the list was last copied because one version made many single writes to it. The next
    /// version is then likely to do the same.
    pub is_busy: bool,
}

impl<T> Spread<T> {
    pub fn new(first: u64, values: Vec<T>) -> Self {
        Self { first, values, is_busy: false }
    }

    /// The key after the last.
    #[inline]
    pub fn end(&self) -> u64 {
        self.first + self.values.len() as u64
    }

    /// Where the value of a key lies. Out of bounds if the list does not reach it.
    #[inline]
    pub fn index(&self, key: Key) -> usize {
        distance(self.first, key.0)
    }

    /// Whether the list reaches a key, or can take it as its next without growing.
    #[inline]
    pub fn has_room_for(&self, key: Key) -> bool {
        self.index(key) <= self.values.len() && self.index(key) < self.values.capacity()
    }

    /// Sets the value of a key that the list [has room for](Self::has_room_for).
    #[inline]
    pub fn set_in_room(&mut self, key: Key, value: T) {
        let index = self.index(key);
        if index < self.values.len() { self.values[index] = value } else { self.values.push(value) }
    }

    /// Makes room for `len` values in all. It doubles as a `Vec` does, but not past the block's
    /// end.
    pub fn reserve(&mut self, len: usize) {
        if len > self.values.capacity() {
            let capacity = len.max(2 * self.values.len()).min(self.room());
            self.values.reserve_exact(capacity - self.values.len());
        }
    }

    /// The number of keys from the first to the end of the block.
    fn room(&self) -> usize {
        BLOCK_LEN - (self.first % BLOCK_LEN as u64) as usize
    }
}

impl<T: Clone> Spread<T> {
    /// Sets the value of a key that lies at or after the first. Any gap is filled with clones.
    #[inline(never)]
    pub fn set(&mut self, key: Key, value: T) {
        let index = self.index(key);
        if index < self.values.len() {
            self.values[index] = value;
        } else {
            self.reserve(index + 1);
            while self.values.len() < index {
                self.values.push(value.clone());
            }
            self.values.push(value);
        }
    }
}

impl<T: Clone> Clone for Spread<T> {
    /// A copy is made in order to be written, so it has room for the spawns of a frame.
    fn clone(&self) -> Self {
        let len = self.values.len();
        let mut values = Vec::with_capacity((len + len / 16).min(self.room()));
        values.extend_from_slice(&self.values);
        Self { values, ..*self }
    }
}
